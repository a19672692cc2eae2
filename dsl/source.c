#include "dsl/source.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const char byte_order_mark[] = "\xef\xbb\xbf";

source *source_from_text(const char *path, const char *text, size_t length, GError **error) {
    if (length > MAX_SOURCE_BYTES) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                    "%s is larger than the limit of %d MiB", path, MAX_SOURCE_BYTES >> 20);
        return NULL;
    }
    const char *end = text + length;
    if (length >= 3 && memcmp(text, byte_order_mark, 3) == 0)
        text += 3;

    source *file = g_atomic_rc_box_new0(source);
    file->path = g_strdup(path);
    file->text = g_malloc(length + 2);
    file->line_starts = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_val(file->line_starts, file->length);
    for (; text < end; text++) {
        if (*text == '\r' && text + 1 < end && text[1] == '\n')
            continue;
        char byte = *text == '\r' ? '\n' : *text;
        file->text[file->length++] = byte;
        if (byte == '\n' && text + 1 < end)
            g_array_append_val(file->line_starts, file->length);
    }
    if (file->length > 0 && file->text[file->length - 1] != '\n')
        file->text[file->length++] = '\n';
    file->text[file->length] = '\0';
    return file;
}

// Unlike g_file_get_contents, this stops at the limit, even on an endless stream. Returns an errno.
static int read_bounded(const char *path, GString *text) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return errno;
    char block[1 << 16];
    size_t size;
    while (text->len <= MAX_SOURCE_BYTES && (size = fread(block, 1, sizeof block, stream)) > 0)
        g_string_append_len(text, block, (gssize)size);
    int failure = ferror(stream) ? errno : 0;
    fclose(stream);
    return failure;
}

source *source_read(const char *path, GError **error) {
    g_autoptr(GString) text = g_string_new(NULL);
    int failure = read_bounded(path, text);
    if (failure) {
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(failure), "cannot read %s: %s",
                    path, strerror(failure));
        return NULL;
    }
    return source_from_text(path, text->str, text->len, error);
}

source *source_ref(const source *file) {
    return g_atomic_rc_box_acquire((source *)file);
}

static void clear_source(void *box) {
    source *file = box;
    g_free(file->path);
    g_free(file->text);
    g_array_unref(file->line_starts);
}

void source_unref(source *file) {
    g_atomic_rc_box_release_full(file, clear_source);
}

int location_line(location place) {
    const GArray *starts = place.source->line_starts;
    guint low = 0, high = starts->len;
    while (high - low > 1) {
        guint middle = (low + high) / 2;
        if (g_array_index(starts, uint32_t, middle) <= place.offset)
            low = middle;
        else
            high = middle;
    }
    return (int)low + 1;
}

int location_column(location place) {
    uint32_t start = g_array_index(place.source->line_starts, uint32_t, location_line(place) - 1);
    int column = 1;
    for (uint32_t i = start; i < place.offset; i++)
        column += (place.source->text[i] & 0xc0) != 0x80;
    return column;
}

location location_end(location place) {
    return (location){place.source, place.offset + place.length, 0};
}

location location_join(location first, location last) {
    first.length = last.offset + last.length - first.offset;
    return first;
}

char *location_text(location place) {
    GString *text = g_string_new(NULL);
    const char *at = place.source->text + place.offset, *end = at + place.length;
    bool quoted = false, spaced = false;
    for (; at < end; at++) {
        if (!quoted && *at == '#')
            at += strcspn(at, "\n");
        if (!quoted && g_ascii_isspace(*at)) {
            spaced = true;
            continue;
        }
        if (spaced)
            g_string_append_c(text, ' ');
        spaced = false;
        quoted ^= *at == '"';
        if (quoted && *at == '\\' && at + 1 < end)
            g_string_append_c(text, *at++);
        g_string_append_c(text, *at);
    }
    return g_string_free(text, false);
}
