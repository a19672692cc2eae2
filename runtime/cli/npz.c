#include "cli/npz.h"

#include <errno.h>
#include <minizip/unzip.h>
#include <minizip/zip.h>
#include <rwc/graph.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char suffix[] = ".npy";

// Past this NumPy writes sizes of 64 bits, which minizip 1.1 misreads.
enum { MOST_BYTES = INT32_MAX, LONGEST_NAME = 0xffff };
static const char too_large[] = "it is past the 2 GB that a .npz file may have; use .npy files";

G_GNUC_PRINTF(4, 5)
static bool refuse(rw_error *error, rw_status status, const char *path, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    error->status = status;
    g_snprintf(error->message, sizeof error->message, "%s: %s", path, cause);
    return false;
}

static void clear_named_tensor(void *item) {
    g_free(((named_tensor *)item)->name);
    rw_tensor_free(((named_tensor *)item)->tensor);
}

GArray *named_tensors_new(void) {
    GArray *tensors = g_array_new(FALSE, TRUE, sizeof(named_tensor));
    g_array_set_clear_func(tensors, clear_named_tensor);
    return tensors;
}

bool is_npz_path(const char *path) {
    const char *extension = strrchr(path, '.');
    return extension && !g_ascii_strcasecmp(extension, ".npz");
}

// ---- Reading

static rw_tensor *load_entry(unzFile archive, const unz_file_info64 *info, const char *place,
                             rw_error *error) {
    enum { ENCRYPTED = 1, BEST_DEFLATION = 1032 };
    if ((info->flag & ENCRYPTED) ||
        (info->compression_method && info->compression_method != Z_DEFLATED)) {
        refuse(error, RW_INVALID, place, "it is encrypted, or not compressed as NumPy does it");
        return NULL;
    }
    size_t size = info->uncompressed_size;
    if (size > MOST_BYTES) {
        refuse(error, RW_INVALID, place, "%s", too_large);
        return NULL;
    }
    bool is_sound = size / BEST_DEFLATION <= info->compressed_size;
    g_autofree char *data = is_sound ? g_try_malloc(MAX(size, 1)) : NULL;
    if (is_sound && !data) {
        refuse(error, RW_NO_MEMORY, place, "its %zu bytes do not fit in memory", size);
        return NULL;
    }
    // Closing compares the checksum.
    if (!is_sound || unzOpenCurrentFile(archive) != UNZ_OK ||
        unzReadCurrentFile(archive, data, (unsigned)size) != (int)size ||
        unzCloseCurrentFile(archive) != UNZ_OK) {
        refuse(error, RW_INVALID, place, "it is damaged");
        return NULL;
    }
    rw_tensor *tensor = rw_tensor_load_bytes(data, size, error);
    if (!tensor)
        refuse(error, error->status, place, "%s", error->message);
    return tensor;
}

// Archivers add folders, and on macOS the files' attributes.
static bool is_clutter(const char *entry) {
    return g_str_has_suffix(entry, "/") || g_str_has_prefix(entry, "__MACOSX/");
}

// Appends the current entry, unless another name is wanted.
static bool take_entry(unzFile archive, const char *path, const char *wanted, char *name,
                       GArray *tensors, rw_error *error) {
    unz_file_info64 info;
    if (unzGetCurrentFileInfo64(archive, &info, name, LONGEST_NAME + 1, NULL, 0, NULL, 0) != UNZ_OK)
        return refuse(error, RW_INVALID, path, "its list of files is damaged");
    if (is_clutter(name))
        return true;
    if (g_str_has_suffix(name, suffix))
        name[strlen(name) - strlen(suffix)] = '\0';
    if (wanted && strcmp(name, wanted) != 0)
        return true;
    g_autofree char *place = g_strdup_printf("%s: `%s`", path, name);
    named_tensor entry = {.tensor = load_entry(archive, &info, place, error)};
    if (!entry.tensor)
        return false;
    entry.name = g_strdup(name);
    g_array_append_val(tensors, entry);
    return true;
}

static bool take_entries(unzFile archive, const char *path, const char *wanted, GArray *tensors,
                         rw_error *error) {
    unz_global_info64 contents = {0};
    unzGetGlobalInfo64(archive, &contents);
    g_autofree char *name = g_malloc0(LONGEST_NAME + 1);
    for (uint64_t i = 0; i < contents.number_entry; i++) {
        if ((i ? unzGoToNextFile(archive) : unzGoToFirstFile(archive)) != UNZ_OK)
            return refuse(error, RW_INVALID, path, "its list of files is damaged");
        if (!take_entry(archive, path, contents.number_entry > 1 ? wanted : NULL, name, tensors,
                        error))
            return false;
    }
    if (wanted && tensors->len != 1)
        return refuse(error, RW_INVALID, path, "it has %s tensor named `%s`",
                      tensors->len ? "more than one" : "no", wanted);
    return tensors->len || refuse(error, RW_INVALID, path, "it holds no tensors");
}

GArray *load_npz(const char *path, const char *wanted, rw_error *error) {
    struct stat status;
    if (!stat(path, &status) && status.st_size > MOST_BYTES) {
        refuse(error, RW_INVALID, path, "%s", too_large);
        return NULL;
    }
    errno = 0;
    unzFile archive = unzOpen64(path);
    if (!archive && (errno == ENOENT || errno == EACCES))
        refuse(error, RW_SYSTEM, path, "cannot open it: %s", g_strerror(errno));
    else if (!archive)
        refuse(error, RW_INVALID, path, "it is not a .npz file, or it is empty or cut short");
    if (!archive)
        return NULL;
    g_autoptr(GArray) tensors = named_tensors_new();
    bool loaded = take_entries(archive, path, wanted, tensors, error);
    unzClose(archive);
    return loaded ? g_steal_pointer(&tensors) : NULL;
}

// ---- Writing

typedef struct memory {
    char *data;
    size_t size;
} memory;

static void *open_memory(void *opaque, const void *path, int mode) {
    (void)path, (void)mode;
    return open_memstream(&((memory *)opaque)->data, &((memory *)opaque)->size);
}

static bool put_entry(zipFile archive, const char *name, const char *data, size_t size) {
    enum { NAME_IS_UTF8 = 1 << 11 };
    g_autofree char *file = g_strconcat(name, suffix, NULL);
    // The earliest date, so that equal tensors make equal files.
    const zip_fileinfo info = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
    int flags = g_utf8_validate(file, -1, NULL) ? NAME_IS_UTF8 : 0;
    return zipOpenNewFileInZip4(archive, file, &info, NULL, 0, NULL, 0, NULL, 0, 0, 0, 0, 0, 0,
                                NULL, 0, 0, flags) == ZIP_OK &&
           zipWriteInFileInZip(archive, data, (unsigned)size) == ZIP_OK &&
           zipCloseFileInZip(archive) == ZIP_OK;
}

static bool put_tensor(zipFile archive, const char *path, named_tensor entry, rw_error *error) {
    if (strlen(entry.name) + strlen(suffix) > LONGEST_NAME)
        return refuse(error, RW_INVALID, path, "a tensor's name is too long for a .npz file");
    size_t size;
    char *data = rw_tensor_save_bytes(entry.tensor, &size, error);
    if (!data)
        return refuse(error, error->status, path, "`%s`: %s", entry.name, error->message);
    bool written = put_entry(archive, entry.name, data, size);
    free(data);
    return written || refuse(error, RW_NO_MEMORY, path, "it does not fit in memory");
}

bool save_npz(const char *path, const named_tensor *tensors, size_t count, rw_error *error) {
    enum { MOST_OVERHEAD = 512 }; // Of an entry's headers, without its name.
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += rw_tensor_bytes(tensors[i].tensor) + 2 * strlen(tensors[i].name) + MOST_OVERHEAD;
    if (total > MOST_BYTES)
        return refuse(error, RW_INVALID, path, "%s", too_large);
    memory bytes = {0};
    zlib_filefunc64_def streams;
    fill_fopen64_filefunc(&streams);
    streams.zopen64_file = open_memory;
    streams.opaque = &bytes;
    zipFile archive = zipOpen2_64(path, APPEND_STATUS_CREATE, NULL, &streams);
    bool saved = true;
    for (size_t i = 0; archive && saved && i < count; i++)
        saved = put_tensor(archive, path, tensors[i], error);
    if ((!archive || zipClose(archive, NULL) != ZIP_OK) && saved)
        saved = refuse(error, RW_NO_MEMORY, path, "it does not fit in memory");
    saved = saved && rw_bytes_save(bytes.data, bytes.size, path, error);
    free(bytes.data);
    return saved;
}
