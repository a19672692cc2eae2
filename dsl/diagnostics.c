#include "dsl/diagnostics.h"

#include <string.h>

// Of a longer line, only the part around the caret is shown.
enum { CONTEXT_BYTES = 120 };
enum { MAX_SUGGESTED_LENGTH = 64 };

diagnostics *diagnostics_new(void) {
    diagnostics *report = g_new0(diagnostics, 1);
    report->text = g_string_new(NULL);
    return report;
}

void diagnostics_free(diagnostics *report) {
    g_string_free(report->text, true);
    g_free(report);
}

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

G_GNUC_PRINTF(4, 0)
static void append_diagnostic(diagnostics *report, location place, const char *severity,
                              const char *format, va_list arguments) {
    if (!report->last_was_shown)
        return;
    g_autoptr(GString) heading = g_string_new(place.source ? place.source->path : "rwc");
    if (place.source)
        g_string_append_printf(heading, ":%d:%d", location_line(place), location_column(place));
    g_string_append_printf(heading, ": %s: ", severity);
    g_string_append_vprintf(heading, format, arguments);
    append_printable(report->text, heading->str, heading->str + heading->len);
    g_string_append_c(report->text, '\n');
    if (place.source)
        append_excerpt(report->text, place);
}

static void count_diagnostic(diagnostics *report, int *count, const char *severity) {
    report->last_was_shown = ++*count <= MAX_SHOWN_DIAGNOSTICS;
    if (*count == MAX_SHOWN_DIAGNOSTICS + 1)
        g_string_append_printf(report->text, "rwc: further %ss are not shown\n", severity);
}

void report_error(diagnostics *report, location place, const char *format, ...) {
    count_diagnostic(report, &report->error_count, "error");
    va_list arguments;
    va_start(arguments, format);
    append_diagnostic(report, place, "error", format, arguments);
    va_end(arguments);
}

void report_warning(diagnostics *report, location place, const char *format, ...) {
    count_diagnostic(report, &report->warning_count, "warning");
    va_list arguments;
    va_start(arguments, format);
    append_diagnostic(report, place, "warning", format, arguments);
    va_end(arguments);
}

void report_note(diagnostics *report, location place, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_diagnostic(report, place, "note", format, arguments);
    va_end(arguments);
}

// Counts insertions, deletions, substitutions and swaps of neighbours, and ignores case.
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    uint8_t cost[MAX_SUGGESTED_LENGTH + 1][MAX_SUGGESTED_LENGTH + 1];
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            int best = i + j;
            if (i > 0 && j > 0) {
                bool differ = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
                best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differ);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_length][b_length];
}

void suggestion_consider(suggestion *search, const char *candidate) {
    int written_length = (int)strnlen(search->written, MAX_SUGGESTED_LENGTH + 1);
    int length = (int)strnlen(candidate, MAX_SUGGESTED_LENGTH + 1);
    int longer = MAX(written_length, length), tolerance = (longer + 1) / 3;
    if (longer > MAX_SUGGESTED_LENGTH || ABS(written_length - length) > tolerance)
        return;
    int distance = edit_distance(search->written, written_length, candidate, length);
    if (distance > tolerance || strcmp(candidate, search->written) == 0)
        return;
    if (!search->best || distance < search->distance ||
        (distance == search->distance && strcmp(candidate, search->best) < 0)) {
        search->best = candidate;
        search->distance = distance;
    }
}

void suggestion_consider_keys(suggestion *search, GHashTable *by_name) {
    GHashTableIter entries;
    void *name;
    g_hash_table_iter_init(&entries, by_name);
    while (g_hash_table_iter_next(&entries, &name, NULL))
        suggestion_consider(search, name);
}

void report_unknown(diagnostics *report, location place, const char *kind,
                    const suggestion *search) {
    if (search->best)
        report_error(report, place, "unknown %s `%s`; did you mean `%s`?", kind, search->written,
                     search->best);
    else
        report_error(report, place, "unknown %s `%s`", kind, search->written);
}
