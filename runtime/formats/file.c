#include "formats/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SMALLEST_DIRECT_READ = 16 << 10, HUGE_PAGE = 2 << 20 };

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

const char *rw_path_real(rw_arena *arena, const char *path) {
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
    const char *folder = rw_path_real(arena, rw_path_folder(arena, model));
    // Refused by its spelling first, so that the answer says nothing of what is out there.
    bool escapes = *relative == '/' || strstr(rw_format(arena, "/%s/", relative), "/../");
    const char *real =
        escapes ? NULL : rw_path_real(arena, rw_format(arena, "%s/%s", folder, relative));
    // A model that is itself a link, as in a download cache, has two folders.
    const char *other_folder =
        real && *rw_path_name(model) ? rw_path_folder(arena, rw_path_real(arena, model)) : folder;
    if (!real || (!is_below(real, folder) && !is_below(real, other_folder)))
        rw_unwind(arena, RW_INVALID, "it is outside the model's folder");
    struct stat status;
    if (stat(real, &status) || !S_ISREG(status.st_mode))
        rw_unwind(arena, RW_INVALID, "it is not a regular file");
    return real;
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
    // Reading a header maps as much as a huge page around it, which counts as the process's.
    if (start / HUGE_PAGE != (start + part.size) / HUGE_PAGE)
        madvise((void *)file->bytes.data, file->bytes.size, MADV_DONTNEED);
}
