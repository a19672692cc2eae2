// Errors and warnings, as `file:line:column: error: ...` with the source line and a caret.
#pragma once

#include "dsl/source.h"

// Later errors, and later warnings, are counted but not shown.
enum { MAX_SHOWN_DIAGNOSTICS = 50 };

typedef struct diagnostics {
    GString *text; // All that was reported, ready to print.
    int error_count, warning_count;
    bool last_was_shown;
} diagnostics;

diagnostics *diagnostics_new(void);
void diagnostics_free(diagnostics *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(diagnostics, diagnostics_free)

// A note belongs to the error or warning before it. Quote users' words in `backticks`.
G_GNUC_PRINTF(3, 4) void report_error(diagnostics *report, location place, const char *format, ...);
G_GNUC_PRINTF(3, 4)
void report_warning(diagnostics *report, location place, const char *format, ...);
G_GNUC_PRINTF(3, 4) void report_note(diagnostics *report, location place, const char *format, ...);

// Finds the name that a misspelt one was meant to be. Start with `{.written = name}`.
typedef struct suggestion {
    const char *written;
    const char *best; // NULL while nothing comes close.
    int distance;
} suggestion;

// Ties go to the first in the alphabet, so the order of the calls does not matter.
void suggestion_consider(suggestion *search, const char *candidate);
void suggestion_consider_keys(suggestion *search, GHashTable *by_name);

// The error "unknown KIND `written`", then "; did you mean `best`?" if there is one.
void report_unknown(diagnostics *report, location place, const char *kind,
                    const suggestion *search);
