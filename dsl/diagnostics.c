#include "dsl/diagnostics.h"

#include <string.h>

enum { MAX_SUGGESTED_LENGTH = 64 };

static void free_record(void *item) {
    diagnostic *record = item;
    if (record->place.source)
        source_unref((source *)record->place.source);
    g_free(record->message);
    g_free(record->replacement);
    g_ptr_array_unref(record->notes);
    g_free(record);
}

diagnostics *diagnostics_new(void) {
    diagnostics *report = g_new0(diagnostics, 1);
    report->records = g_ptr_array_new_with_free_func(free_record);
    return report;
}

void diagnostics_free(diagnostics *report) {
    g_ptr_array_unref(report->records);
    g_free(report);
}

G_GNUC_PRINTF(4, 0)
static diagnostic *add_record(GPtrArray *records, severity level, location place,
                              const char *format, va_list arguments) {
    diagnostic *record = g_new(diagnostic, 1);
    *record = (diagnostic){level, place, g_strdup_vprintf(format, arguments),
                           .notes = g_ptr_array_new_with_free_func(free_record)};
    if (place.source)
        source_ref(place.source);
    g_ptr_array_add(records, record);
    return record;
}

void report_error(diagnostics *report, location place, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report->latest = ++report->error_count <= MAX_KEPT_DIAGNOSTICS
                         ? add_record(report->records, SEVERITY_ERROR, place, format, arguments)
                         : NULL;
    va_end(arguments);
}

void report_warning(diagnostics *report, location place, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report->latest = ++report->warning_count <= MAX_KEPT_DIAGNOSTICS
                         ? add_record(report->records, SEVERITY_WARNING, place, format, arguments)
                         : NULL;
    va_end(arguments);
}

void report_note(diagnostics *report, location place, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (report->latest)
        add_record(report->latest->notes, SEVERITY_NOTE, place, format, arguments);
    va_end(arguments);
}

void report_replacement(diagnostics *report, const char *replacement) {
    if (report->latest)
        report->latest->replacement = g_strdup(replacement);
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

void report_suggestion(diagnostics *report, const suggestion *search) {
    if (!search->best || !report->latest)
        return;
    g_autofree char *fault = report->latest->message;
    report->latest->message = g_strdup_printf("%s; did you mean `%s`?", fault, search->best);
    report_replacement(report, search->best);
}
