#include "io/staging.h"

#include "io/interrupts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

// An interrupt waits for no more than this to be written.
enum { WORTH_FLUSHING = 1 << 17, LARGEST_WRITE = 16 << 20 };

static bool fail_with(int cause) {
    errno = cause;
    return false;
}

// ---- Interrupts

// Those that the application handles, ignores or blocks are its own affair.
void rw_hold_interrupts(sigset_t *held) {
    sigset_t interrupts, blocked;
    rw_list_interrupts(&interrupts);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < SIGRTMIN; number++) {
        struct sigaction action;
        if (sigismember(&interrupts, number) == 1 && !sigismember(&blocked, number) &&
            !sigaction(number, NULL, &action) && action.sa_handler == SIG_DFL)
            sigaddset(held, number);
    }
    pthread_sigmask(SIG_BLOCK, held, NULL);
}

void rw_release_interrupts(const sigset_t *held) {
    pthread_sigmask(SIG_UNBLOCK, held, NULL);
}

bool rw_check_interrupts(const sigset_t *held) {
    sigset_t pending;
    sigemptyset(&pending);
    sigpending(&pending);
    sigandset(&pending, &pending, held);
    return sigisemptyset(&pending) || fail_with(EINTR);
}

// ---- Paths

// `result` becomes `name` in the folder of `path`, and may be `path`.
static bool name_beside(const char *path, const char *name, char result[PATH_MAX]) {
    const char *slash = *name == '/' ? NULL : strrchr(path, '/');
    size_t folder = slash ? (size_t)(slash + 1 - path) : 0, size = strlen(name) + 1;
    if (folder + size > PATH_MAX)
        return fail_with(ENAMETOOLONG);
    memmove(result, path, folder);
    memcpy(result + folder, name, size);
    return true;
}

bool rw_follow_links(const char *path, char target[PATH_MAX]) {
    enum { MOST_LINKS = 40 };
    if (!name_beside("", path, target))
        return false;
    for (int i = 0; i < MOST_LINKS; i++) {
        char next[PATH_MAX];
        ssize_t length = readlink(target, next, sizeof next - 1);
        if (length <= 0)
            return true;
        next[length] = '\0';
        if (!name_beside(target, next, target))
            return false;
    }
    return fail_with(ELOOP);
}

bool rw_name_temporary(const char *path, char temporary[PATH_MAX]) {
    unsigned long long random;
    char name[32];
    if (getentropy(&random, sizeof random))
        return false;
    snprintf(name, sizeof name, ".rwc-%016llx", random);
    return name_beside(path, name, temporary);
}

static int open_folder_of(const char *path, int flags, mode_t mode) {
    char folder[PATH_MAX];
    return name_beside(path, ".", folder) ? open(folder, flags | O_CLOEXEC, mode) : -1;
}

// Not every file system can sync a folder.
bool rw_rename_durably(const char *temporary, const char *path) {
    if (rename(temporary, path))
        return false;
    int folder = open_folder_of(path, O_RDONLY | O_DIRECTORY, 0);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    return true;
}

// ---- Files

// A file with no name leaves nothing behind however the process ends, but naming it later takes
// /proc, and network file systems have no such files.
static bool open_temporary(rw_staged_file *file) {
    enum { MODE = 0666 };
    if (!access("/proc/self/fd", X_OK))
        file->descriptor = open_folder_of(file->path, O_TMPFILE | O_WRONLY, MODE);
    if (file->descriptor >= 0)
        return true;
    file->descriptor = open(file->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, MODE);
    return file->is_linked = file->descriptor >= 0;
}

bool rw_staged_open(rw_staged_file *file, const char *path, sigset_t *held) {
    *file = (rw_staged_file){.descriptor = -1, .held = held};
    struct stat earlier;
    bool exists = !stat(path, &earlier);
    if (exists && !S_ISREG(earlier.st_mode))
        return (file->descriptor = open(path, O_WRONLY | O_CLOEXEC)) >= 0;
    rw_hold_interrupts(held);
    if (!rw_follow_links(path, file->path) || !rw_name_temporary(file->path, file->temporary) ||
        !open_temporary(file))
        return false;
    if (exists)
        fchmod(file->descriptor, earlier.st_mode & ACCESSPERMS);
    return true;
}

// Writing is faster then.
void rw_staged_reserve(rw_staged_file *file, size_t offset, size_t size) {
    if (*file->temporary)
        fallocate(file->descriptor, FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}

bool rw_staged_write(rw_staged_file *file, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        if (!rw_check_interrupts(file->held))
            return false;
        ssize_t count = write(file->descriptor, (const char *)data + done,
                              size - done < LARGEST_WRITE ? size - done : LARGEST_WRITE);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return false;
        // The disk works while we do, and closing has less to wait for.
        if (*file->temporary && count >= WORTH_FLUSHING)
            sync_file_range(file->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    }
    return true;
}

bool rw_staged_close(rw_staged_file *file) {
    if (file->descriptor < 0)
        return true;
    // Or a crash could leave the name on a file that is cut short.
    if (*file->temporary && fdatasync(file->descriptor) && errno != EINVAL)
        return false;
    if (*file->temporary && !file->is_linked) {
        char handle[32];
        snprintf(handle, sizeof handle, "/proc/self/fd/%d", file->descriptor);
        if (linkat(AT_FDCWD, handle, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW))
            return false;
        file->is_linked = true;
    }
    int descriptor = file->descriptor;
    file->descriptor = -1;
    return !close(descriptor);
}

bool rw_staged_commit(rw_staged_file *file) {
    if (*file->temporary && !rw_rename_durably(file->temporary, file->path))
        return false;
    file->is_linked = false;
    return true;
}

void rw_staged_discard(rw_staged_file *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->is_linked)
        unlink(file->temporary);
}
