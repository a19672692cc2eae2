#include "dsl/render.h"

#include <string.h>

// Of a longer line, only the part around the caret is shown.
enum { CONTEXT_BYTES = 120 };

// Appends one character in a form that a terminal cannot take for a command, and returns the
// columns it fills.
static int append_character(GString *text, const char **at, const char *end) {
    gunichar character = g_utf8_get_char_validated(*at, end - *at);
    bool valid = g_unichar_validate(character);
    *at = valid ? g_utf8_next_char(*at) : *at + 1;
    if (character == '\t')
        character = ' ';
    else if (!valid || !g_unichar_isprint(character))
        character = '?';
    g_string_append_unichar(text, character);
    return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

static int append_printable(GString *text, const char *at, const char *end) {
    int width = 0;
    while (at < end)
        width += append_character(text, &at, end);
    return width;
}

static void append_excerpt(GString *text, location place) {
    const source *file = place.source;
    const char *line =
        file->text + g_array_index(file->line_starts, uint32_t, location_line(place) - 1);
    const char *caret = file->text + place.offset, *file_end = file->text + file->length;
    const char *line_end = memchr(caret, '\n', file_end - caret);
    line_end = line_end ? line_end : file_end;
    const char *start = caret - MIN(caret - line, CONTEXT_BYTES);
    const char *end = caret + MIN(line_end - caret, CONTEXT_BYTES);
    const char *marked_end = caret + MIN(end - caret, place.length);

    const char *margin = start > line ? "    ..." : "    ";
    g_string_append(text, margin);
    int indent = (int)strlen(margin) + append_printable(text, start, caret);
    int width = append_printable(text, caret, marked_end);
    append_printable(text, marked_end, end);
    g_string_append_printf(text, "%s\n%*s^", end < line_end ? "..." : "", indent, "");
    for (int i = 1; i < width; i++)
        g_string_append_c(text, '~');
    g_string_append_c(text, '\n');
}

static void append_diagnostic(GString *text, const diagnostic *record) {
    static const char *const severities[] = {"error", "warning", "note"};
    location place = record->place;
    g_autoptr(GString) heading = g_string_new(place.source ? place.source->path : "rwc");
    if (place.source)
        g_string_append_printf(heading, ":%d:%d", location_line(place), location_column(place));
    g_string_append_printf(heading, ": %s: %s", severities[record->severity], record->message);
    append_printable(text, heading->str, heading->str + heading->len);
    g_string_append_c(text, '\n');
    if (place.source)
        append_excerpt(text, place);
    for (guint i = 0; i < record->notes->len; i++)
        append_diagnostic(text, record->notes->pdata[i]);
}

char *render_diagnostics(const diagnostics *report) {
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < report->records->len; i++)
        append_diagnostic(text, report->records->pdata[i]);
    if (report->error_count > MAX_KEPT_DIAGNOSTICS)
        g_string_append(text, "rwc: further errors are not shown\n");
    if (report->warning_count > MAX_KEPT_DIAGNOSTICS)
        g_string_append(text, "rwc: further warnings are not shown\n");
    return g_string_free(text, false);
}
