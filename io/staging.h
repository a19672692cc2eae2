// Writing a file whole or not at all. It is staged beside its place, and gets its name once it is
// on the disk. These return false with the cause in errno, which is EINTR after an interrupt.
#pragma once

#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

// Blocks the interrupts that would end the process, and adds them to `held`. One that arrives makes
// writing fail, and takes effect when they are released.
void rw_hold_interrupts(sigset_t *held);
void rw_release_interrupts(const sigset_t *held);
bool rw_check_interrupts(const sigset_t *held);

// Where writing to `path` would write: it may be a symbolic link to something that is not there.
bool rw_follow_links(const char *path, char target[PATH_MAX]);

// A free name beside `path`, for something that will be renamed to it.
bool rw_name_temporary(const char *path, char temporary[PATH_MAX]);

// Renames, and sends the folder's new list of names to the disk.
bool rw_rename_durably(const char *temporary, const char *path);

typedef struct rw_staged_file {
    char path[PATH_MAX];
    char temporary[PATH_MAX]; // Empty if we write in place, as to a pipe or a device.
    bool is_linked;           // The temporary name exists.
    int descriptor;
    const sigset_t *held;
} rw_staged_file;

// Holds the interrupts, unless it writes in place. Whatever it returns, discard the file in the
// end.
bool rw_staged_open(rw_staged_file *file, const char *path, sigset_t *held);
void rw_staged_reserve(rw_staged_file *file, size_t offset, size_t size); // Only a hint.
bool rw_staged_write(rw_staged_file *file, const void *data, size_t size);

// Files that belong together are all closed before the first is committed.
bool rw_staged_close(rw_staged_file *file);
bool rw_staged_commit(rw_staged_file *file);

// Takes back all that is not committed.
void rw_staged_discard(rw_staged_file *file);
