// Errors and warnings, as records.
#pragma once

#include "dsl/source.h"

// Later errors, and later warnings, are only counted.
enum { MAX_KEPT_DIAGNOSTICS = 50 };

typedef enum severity { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_NOTE } severity;

typedef struct diagnostic {
    severity severity;
    location place;    // May be none. The record keeps its source alive.
    char *message;     // What it quotes of a file or a path may be any bytes.
    char *replacement; // Text to put in `place`, which would mend the fault; or NULL.
    GPtrArray *notes;  // Of diagnostic.
} diagnostic;

typedef struct diagnostics {
    GPtrArray *records; // Of diagnostic.
    int error_count, warning_count;
    diagnostic *latest; // NULL if it was not kept.
} diagnostics;

diagnostics *diagnostics_new(void);
void diagnostics_free(diagnostics *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(diagnostics, diagnostics_free)

// Quote users' words in `backticks`.
G_GNUC_PRINTF(3, 4) void report_error(diagnostics *report, location place, const char *format, ...);
G_GNUC_PRINTF(3, 4)
void report_warning(diagnostics *report, location place, const char *format, ...);

// These add to the latest error or warning.
G_GNUC_PRINTF(3, 4) void report_note(diagnostics *report, location place, const char *format, ...);
void report_replacement(diagnostics *report, const char *replacement);

// Finds the name that a misspelt one was meant to be. Start with `{.written = name}`.
typedef struct suggestion {
    const char *written;
    const char *best; // NULL while nothing comes close.
    int distance;
} suggestion;

// Ties go to the first in the alphabet, so the order of the calls does not matter.
void suggestion_consider(suggestion *search, const char *candidate);
void suggestion_consider_keys(suggestion *search, GHashTable *by_name);

// If there is a best, adds "; did you mean `best`?" to the latest diagnostic, as its replacement.
void report_suggestion(diagnostics *report, const suggestion *search);
