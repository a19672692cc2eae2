#include "formats/output.h"

#include "formats/file.h"
#include "graph/interrupts.h"

#include <errno.h>
#include <fcntl.h>
#include <rwc/graph.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

// An interrupt waits for no more than this to be written.
enum { LARGEST_WRITE = 16 << 20 };

struct rw_outputs {
    rw_arena *arena;
    RW_ARRAY(rw_output *) files;
    sigset_t held; // The interrupts that we have blocked.
};

struct rw_output {
    rw_outputs *outputs;
    const char *path;
    const char *temporary; // NULL if we write in place, as to a pipe or a device.
    bool is_linked;        // The temporary name exists.
    int descriptor;
};

// ---- Interrupts

static void release_interrupts(void *held) {
    pthread_sigmask(SIG_UNBLOCK, held, NULL);
}

rw_outputs *rw_outputs_new(rw_arena *arena) {
    rw_outputs *outputs = RW_NEW(arena, rw_outputs, 1);
    outputs->arena = arena;
    sigemptyset(&outputs->held);
    rw_arena_defer(arena, release_interrupts, &outputs->held);
    return outputs;
}

// Those that the application handles, ignores or blocks are its own affair.
static void hold_interrupts(rw_outputs *outputs) {
    sigset_t interrupts, blocked;
    rw_list_interrupts(&interrupts);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < SIGRTMIN; number++) {
        struct sigaction action;
        if (sigismember(&interrupts, number) == 1 && !sigismember(&blocked, number) &&
            !sigaction(number, NULL, &action) && action.sa_handler == SIG_DFL)
            sigaddset(&outputs->held, number);
    }
    pthread_sigmask(SIG_BLOCK, &outputs->held, NULL);
}

static void stop_if_interrupted(const rw_outputs *outputs) {
    sigset_t pending;
    sigemptyset(&pending);
    sigpending(&pending);
    sigandset(&pending, &pending, &outputs->held);
    if (!sigisemptyset(&pending))
        rw_unwind(outputs->arena, RW_SYSTEM, "saving was interrupted");
}

// ---- Files

const char *rw_outputs_temporary(rw_outputs *outputs, const char *path) {
    unsigned long long random;
    if (getentropy(&random, sizeof random))
        rw_unwind_errno(outputs->arena, "name a temporary file");
    hold_interrupts(outputs);
    return rw_format(outputs->arena, "%s/.rwc-%016llx", rw_path_folder(outputs->arena, path),
                     random);
}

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
        output->descriptor = open(rw_path_folder(output->outputs->arena, output->path),
                                  O_TMPFILE | O_WRONLY | O_CLOEXEC, MODE);
    if (output->descriptor >= 0)
        return;
    output->descriptor = open(output->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, MODE);
    output->is_linked = output->descriptor >= 0;
}

rw_output *rw_output_open(rw_outputs *outputs, const char *path) {
    rw_arena *arena = outputs->arena;
    rw_output *output = RW_NEW(arena, rw_output, 1);
    *output = (rw_output){.outputs = outputs, .path = path, .descriptor = -1};
    rw_arena_defer(arena, discard_output, output);
    RW_PUSH(arena, outputs->files, output);
    struct stat status;
    bool exists = !stat(path, &status);
    bool replaces = exists && S_ISREG(status.st_mode);
    if (exists && !replaces) {
        output->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    } else {
        // A symbolic link stays one.
        output->path = rw_path_followed(arena, path);
        output->temporary = rw_outputs_temporary(outputs, output->path);
        open_temporary(output);
    }
    if (output->descriptor < 0)
        rw_unwind_errno(arena, "create it");
    if (replaces)
        fchmod(output->descriptor, status.st_mode & ACCESSPERMS);
    return output;
}

// Writing is faster then.
void rw_output_reserve(rw_output *output, size_t offset, size_t size) {
    if (output->temporary)
        fallocate(output->descriptor, FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}

void rw_output_write(rw_output *output, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        stop_if_interrupted(output->outputs);
        ssize_t count = write(output->descriptor, (const char *)data + done,
                              size - done < LARGEST_WRITE ? size - done : LARGEST_WRITE);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            rw_unwind_errno(output->outputs->arena, "write it");
    }
}

void rw_output_close(rw_output *output) {
    rw_arena *arena = output->outputs->arena;
    if (output->descriptor < 0)
        return;
    // Or a crash could leave the name on a file that is cut short.
    if (output->temporary && fdatasync(output->descriptor) && errno != EINVAL)
        rw_unwind_errno(arena, "write it");
    if (output->temporary && !output->is_linked) {
        const char *handle = rw_format(arena, "/proc/self/fd/%d", output->descriptor);
        if (linkat(AT_FDCWD, handle, AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW))
            rw_unwind_errno(arena, "create it");
        output->is_linked = true;
    }
    int failed = close(output->descriptor);
    output->descriptor = -1;
    if (failed)
        rw_unwind_errno(arena, "write it");
}

void rw_sync_folder(const char *path) {
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    fsync(descriptor);
    close(descriptor);
}

void rw_outputs_commit(rw_outputs *outputs) {
    for (size_t i = 0; i < outputs->files.count; i++)
        rw_output_close(outputs->files.items[i]);
    stop_if_interrupted(outputs);
    for (size_t i = 0; i < outputs->files.count; i++) {
        rw_output *output = outputs->files.items[i];
        if (output->temporary && rename(output->temporary, output->path))
            rw_unwind_errno(outputs->arena, "write it");
        output->is_linked = false;
        if (output->temporary)
            rw_sync_folder(rw_path_folder(outputs->arena, output->path));
    }
}

static bool save_bytes(rw_arena *arena, const void *data, size_t size, const char *path) {
    rw_outputs *outputs = rw_outputs_new(arena);
    rw_output_write(rw_output_open(outputs, path), data, size);
    rw_outputs_commit(outputs);
    return true;
}

bool rw_bytes_save(const void *data, size_t size, const char *path, rw_error *error) {
    rw_arena *arena = rw_arena_create(error);
    bool saved = arena && RW_TRY(arena, error, save_bytes(arena, data, size, path));
    rw_arena_free(arena);
    return saved || rw_fail_within(error, "%s", path);
}
