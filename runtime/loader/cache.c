#include "loader/cache.h"

#include <glib/gstdio.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <utime.h>

enum { MOST_BYTES = 64 << 20, LONGEST_BUILD_SECONDS = 24 * 60 * 60 };

static bool is_private(const char *folder) {
    struct stat status;
    return !g_mkdir_with_parents(folder, 0700) && !lstat(folder, &status) &&
           S_ISDIR(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & 077) &&
           !access(folder, W_OK);
}

char *find_cache(void) {
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "rwc", NULL);
    return g_path_is_absolute(folder) && is_private(folder) ? g_steal_pointer(&folder) : NULL;
}

static char *checksum_of(const char *data, size_t size) {
    return g_compute_checksum_for_data(G_CHECKSUM_MD5, (const guchar *)data, size);
}

bool seal_for_cache(const char *path) {
    g_autofree char *data = NULL;
    size_t size;
    FILE *file = g_file_get_contents(path, &data, &size, NULL) ? fopen(path, "abe") : NULL;
    if (!file)
        return false;
    g_autofree char *checksum = checksum_of(data, size);
    bool written = fputs(checksum, file) >= 0;
    return !fclose(file) && written;
}

bool use_cached(const char *path) {
    g_autofree char *data = NULL;
    size_t size, seal_size = 2 * (size_t)g_checksum_type_get_length(G_CHECKSUM_MD5);
    if (!g_file_get_contents(path, &data, &size, NULL) || size < seal_size)
        return false;
    g_autofree char *checksum = checksum_of(data, size - seal_size);
    return !strcmp(data + size - seal_size, checksum) && !g_utime(path, NULL);
}

void remove_folder(const char *folder) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_remove(path);
    }
    g_rmdir(folder);
}

typedef struct entry {
    char *path;
    struct stat status;
} entry;

static int latest_first(const void *left, const void *right) {
    time_t a = ((const entry *)left)->status.st_mtime, b = ((const entry *)right)->status.st_mtime;
    return (a < b) - (a > b);
}

void trim_cache(const char *cache) {
    g_autoptr(GArray) entries = g_array_new(false, true, sizeof(entry));
    g_autoptr(GDir) listing = g_dir_open(cache, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        entry found = {.path = g_build_filename(cache, name, NULL)};
        lstat(found.path, &found.status);
        g_array_append_val(entries, found);
    }
    g_array_sort(entries, latest_first);
    off_t bytes = 0;
    for (guint i = 0; i < entries->len; i++) {
        const entry *each = &g_array_index(entries, entry, i);
        bytes += each->status.st_size;
        if (S_ISREG(each->status.st_mode) && bytes > MOST_BYTES)
            g_remove(each->path);
        if (S_ISDIR(each->status.st_mode) &&
            time(NULL) - each->status.st_mtime > LONGEST_BUILD_SECONDS)
            remove_folder(each->path);
        g_free(each->path);
    }
}
