#include "formats/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SMALLEST_DIRECT_READ = 16 << 10 };

void rw_unwind_errno(rw_arena *arena, const char *action) {
    char text[128];
    rw_unwind(arena, RW_SYSTEM, "cannot %s: %s", action, strerror_r(errno, text, sizeof text));
}

const char *rw_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *rw_path_folder(rw_arena *arena, const char *path) {
    size_t length = (size_t)(rw_path_name(path) - path);
    return length ? rw_copy_text(arena, path, length > 1 ? length - 1 : 1) : ".";
}

static const char *resolve(rw_arena *arena, const char *path) {
    char real[PATH_MAX];
    if (!realpath(path, real))
        rw_unwind_errno(arena, "open it");
    return rw_copy_text(arena, real, strlen(real));
}

static bool is_below(const char *path, const char *folder) {
    size_t length = strcmp(folder, "/") ? strlen(folder) : 0;
    return !strncmp(path, folder, length) && path[length] == '/';
}

const char *rw_path_inside(rw_arena *arena, const char *model, const char *relative) {
    const char *folder = resolve(arena, rw_path_folder(arena, model));
    // Refused by its spelling first, so that the answer says nothing of what is out there.
    bool escapes = *relative == '/' || strstr(rw_format(arena, "/%s/", relative), "/../");
    const char *real = escapes ? NULL : resolve(arena, rw_format(arena, "%s/%s", folder, relative));
    // A model that is itself a link, as in a download cache, has two folders.
    if (!real ||
        (!is_below(real, folder) && !is_below(real, rw_path_folder(arena, resolve(arena, model)))))
        rw_unwind(arena, RW_INVALID, "it is outside the model's folder");
    struct stat status;
    if (stat(real, &status) || !S_ISREG(status.st_mode))
        rw_unwind(arena, RW_INVALID, "it is not a regular file");
    return real;
}

const char *rw_path_temporary(rw_arena *arena, const char *path) {
    unsigned long long random;
    if (getentropy(&random, sizeof random))
        rw_unwind_errno(arena, "name a temporary file");
    return rw_format(arena, "%s/.rwc-%016llx", rw_path_folder(arena, path), random);
}

static void close_file(void *resource) {
    rw_file *file = resource;
    if (file->bytes.size)
        munmap((void *)file->bytes.data, file->bytes.size);
    if (file->descriptor >= 0)
        close(file->descriptor);
}

static rw_bytes read_stream(rw_arena *arena, int descriptor) {
    RW_ARRAY(char) buffer = {0};
    for (;;) {
        if (buffer.count == buffer.capacity)
            buffer.items = rw_block_grow(arena, buffer.items, &buffer.capacity, 1);
        ssize_t count =
            read(descriptor, buffer.items + buffer.count, buffer.capacity - buffer.count);
        if (count == 0)
            return (rw_bytes){buffer.items, buffer.count};
        if (count > 0)
            buffer.count += (size_t)count;
        else if (errno != EINTR)
            rw_unwind_errno(arena, "read it");
    }
}

rw_file rw_file_open(rw_arena *arena, const char *path) {
    rw_file *file = RW_NEW(arena, rw_file, 1);
    file->descriptor = -1;
    rw_arena_defer(arena, close_file, file);
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (file->descriptor < 0 || fstat(file->descriptor, &status))
        rw_unwind_errno(arena, "open it");
    if (S_ISFIFO(status.st_mode) || S_ISDIR(status.st_mode))
        return (rw_file){read_stream(arena, file->descriptor), -1};
    if (!status.st_size)
        return (rw_file){{"", 0}, -1};
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
    if (data == MAP_FAILED)
        rw_unwind_errno(arena, "map it");
    file->bytes = (rw_bytes){data, (size_t)status.st_size};
    return *file;
}

void rw_file_copy(rw_arena *arena, const rw_file *file, rw_bytes part, void *destination) {
    size_t start = (uintptr_t)part.data - (uintptr_t)file->bytes.data;
    if (file->descriptor < 0 || part.size < SMALLEST_DIRECT_READ || start >= file->bytes.size) {
        if (part.size)
            memcpy(destination, part.data, part.size);
        return;
    }
    for (size_t done = 0; done < part.size;) {
        ssize_t count = pread(file->descriptor, (char *)destination + done, part.size - done,
                              (off_t)(start + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0)
            rw_unwind(arena, RW_INVALID, "the file shrank while it was read");
        else if (errno != EINTR)
            rw_unwind_errno(arena, "read it");
    }
}

struct rw_output {
    rw_arena *arena;
    const char *path;
    const char *temporary; // NULL if we write in place, as to a pipe or a device.
    bool is_linked;        // The temporary name exists.
    int descriptor;
};

static void discard_output(void *resource) {
    rw_output *output = resource;
    if (output->descriptor >= 0)
        close(output->descriptor);
    if (output->is_linked)
        unlink(output->temporary);
}

// A file with no name leaves nothing behind however the process ends, but naming it later takes
// /proc, and network file systems have no such files.
static void open_temporary(rw_output *output) {
    enum { MODE = 0666 };
    if (!access("/proc/self/fd", X_OK))
        output->descriptor = open(rw_path_folder(output->arena, output->path),
                                  O_TMPFILE | O_WRONLY | O_CLOEXEC, MODE);
    if (output->descriptor >= 0)
        return;
    output->descriptor = open(output->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, MODE);
    output->is_linked = output->descriptor >= 0;
}

rw_output *rw_output_open(rw_arena *arena, const char *path) {
    rw_output *output = RW_NEW(arena, rw_output, 1);
    *output = (rw_output){.arena = arena, .path = path, .descriptor = -1};
    rw_arena_defer(arena, discard_output, output);
    struct stat status;
    bool exists = !stat(path, &status);
    if (exists && !S_ISREG(status.st_mode)) {
        output->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    } else {
        // A symbolic link stays one.
        output->path = exists ? resolve(arena, path) : path;
        output->temporary = rw_path_temporary(arena, output->path);
        open_temporary(output);
    }
    if (output->descriptor < 0)
        rw_unwind_errno(arena, "create it");
    if (exists && output->temporary)
        fchmod(output->descriptor, status.st_mode & ACCESSPERMS);
    return output;
}

// Writing is faster then, and ext4 does not wait for the disk when the file replaces another.
void rw_output_reserve(rw_output *output, size_t offset, size_t size) {
    if (output->temporary)
        fallocate(output->descriptor, FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}

void rw_output_write(rw_output *output, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = write(output->descriptor, (const char *)data + done, size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            rw_unwind_errno(output->arena, "write it");
    }
}

void rw_output_commit(rw_output *output) {
    if (output->temporary && !output->is_linked) {
        const char *handle = rw_format(output->arena, "/proc/self/fd/%d", output->descriptor);
        if (linkat(AT_FDCWD, handle, AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW))
            rw_unwind_errno(output->arena, "create it");
        output->is_linked = true;
    }
    int failed = close(output->descriptor);
    output->descriptor = -1;
    if (failed || (output->temporary && rename(output->temporary, output->path)))
        rw_unwind_errno(output->arena, "write it");
    output->is_linked = false;
}
