// Preloaded by writers.sh. At call number $MISHAP_AT of those that write files, it sends the signal
// $MISHAP_SIGNAL, or with 0 finds the disk full. $MISHAP_NAMED takes away files that have no name.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int setting(const char *name) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

static bool finds_disk_full(void) {
    static int calls;
    if (++calls != setting("MISHAP_AT"))
        return false;
    syscall(SYS_mkdirat, AT_FDCWD, "../happened", ACCESSPERMS);
    kill(getpid(), setting("MISHAP_SIGNAL"));
    errno = ENOSPC;
    return !setting("MISHAP_SIGNAL");
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t write(int file, const void *data, size_t size) {
    struct stat status;
    bool is_on_disk = !fstat(file, &status) && S_ISREG(status.st_mode);
    return is_on_disk && finds_disk_full() ? -1 : syscall(SYS_write, file, data, size);
}

static bool is_synced;

int fdatasync(int file) {
    (void)file;
    is_synced = true;
    return -finds_disk_full();
}

int mkdir(const char *path, mode_t mode) {
    return finds_disk_full() ? -1 : (int)syscall(SYS_mkdirat, AT_FDCWD, path, mode);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    return finds_disk_full() ? -1
                             : (int)syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
}

// Renaming over a file needs no room. What is renamed must be on the disk.
int rename(const char *from, const char *to) {
    if (!is_synced)
        abort();
    if (setting("MISHAP_SIGNAL"))
        finds_disk_full();
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int access(const char *path, int mode) {
    return setting("MISHAP_NAMED") && !strcmp(path, "/proc/self/fd")
               ? -1
               : faccessat(AT_FDCWD, path, mode, 0);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
