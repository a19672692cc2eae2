// Between the compiler's places, which count bytes, and the protocol's, which count lines and
// UTF-16 code units. A source has the lines of its document, but no BOM, and an end to its last
// line.
#include "compiler/lsp/server.h"

#include <string.h>

static int units_of(char byte) {
    return (byte & 0xc0) == 0x80 ? 0 : (byte & 0xf8) == 0xf0 ? 2 : 1;
}

size_t utf16_length(const char *text, size_t length) {
    size_t units = 0;
    for (size_t i = 0; i < length; i++)
        units += units_of(text[i]);
    return units;
}

uint32_t line_start_of(location place) {
    return g_array_index(place.source->line_starts, uint32_t, location_line(place) - 1);
}

static bool has_bom(const document *in) {
    return in && strncmp(in->text->str, "\xef\xbb\xbf", 3) == 0;
}

static int64_t find_offset(const char *text, size_t length, GVariant *object, const char *path,
                           bool lost_bom) {
    g_autoptr(GVariant) position = get_value(object, path, NULL);
    int64_t line = get_number(position, "line"), units = get_number(position, "character");
    if (line < 0 || units < 0)
        return -1;
    units -= lost_bom && line == 0;
    size_t at = 0;
    for (; at < length && line > 0; at++)
        line -= text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n');
    for (; at < length && text[at] != '\n' && text[at] != '\r' && units >= units_of(text[at]); at++)
        units -= units_of(text[at]);
    return (int64_t)at;
}

int64_t text_offset(const char *text, size_t length, GVariant *object, const char *path) {
    return find_offset(text, length, object, path, false);
}

int64_t source_offset(const document *in, GVariant *object, const char *path) {
    return find_offset(in->source->text, in->source->length, object, path, has_bom(in));
}

// `in` is the file's document, if it is open.
static GVariant *position_value(const source *file, const document *in, uint32_t offset) {
    bool is_past_last_line = file->length > 0 && offset >= file->length;
    if (is_past_last_line && (!in || strchr("\r\n", in->text->str[in->text->len - 1])))
        return OBJECT("line", number_value(file->line_starts->len), "character", number_value(0));
    offset = is_past_last_line ? file->length - 1 : MIN(offset, file->length);
    int line = location_line((location){file, offset, 0}) - 1;
    uint32_t start = g_array_index(file->line_starts, uint32_t, line);
    size_t units = utf16_length(file->text + start, offset - start) + (line == 0 && has_bom(in));
    return OBJECT("line", number_value(line), "character", number_value((int64_t)units));
}

static GVariant *source_range(const source *file, const document *in, uint32_t start,
                              uint32_t end) {
    return OBJECT("start", position_value(file, in, start), "end", position_value(file, in, end));
}

GVariant *document_range(const document *in, uint32_t start, uint32_t end) {
    return source_range(in->source, in, start, end);
}

static char *path_on_disk(const server *self, const source *file) {
    // Only the prelude's paths are relative.
    g_autofree char *path = g_path_is_absolute(file->path)
                                ? g_strdup(file->path)
                                : g_build_filename(self->setup.data_folder, file->path, NULL);
    return strstr(path, "/..") ? real_path_of(path) : g_canonicalize_filename(path, NULL);
}

// The document that stood in for the file, if one did.
static const document *document_of(const server *self, const source *file) {
    g_autofree char *real_path = g_path_is_absolute(file->path) ? real_path_of(file->path) : NULL;
    EACH (const document, each, self->documents)
        if (g_strcmp0(each->real_path, real_path) == 0)
            return each;
    return NULL;
}

GVariant *range_value(const server *self, const document *of, const view *seen, location place) {
    uint32_t start = place.offset, end = place.offset + place.length;
    if (place.source == seen->file->source)
        return document_range(of, original_offset(seen->insertions, start),
                              original_offset(seen->insertions, end));
    return source_range(place.source, document_of(self, place.source), start, end);
}

GVariant *location_value(const server *self, const document *of, const view *seen, location place) {
    const document *in = place.source == seen->file->source ? of : document_of(self, place.source);
    g_autofree char *path = path_on_disk(self, place.source);
    g_autofree char *uri = in ? g_strdup(in->uri) : g_filename_to_uri(path, NULL, NULL);
    return OBJECT("uri", text_value(uri), "range", range_value(self, of, seen, place));
}
