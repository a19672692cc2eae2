// Compiling rule files on the spot and loading them, for rwgraph and for the Python package. It is
// no part of librwc, which starts no programs and does without GLib.
#pragma once

#include <glib.h>
#include <rwc/rules.h>

typedef struct load_request {
    char **paths;       // Of .rw and .c files.
    char **texts;       // Further rule files, as text; may be NULL.
    const char *home;   // The folder that rwc is in.
    const char *folder; // Where rwc looks for .rw files with relative paths; NULL means here.
    // The shared object that holds librwc. NULL if the program itself does, and exports it.
    const char *host;
    bool optimizes;
    GString *messages; // Gathers what rwc and the C compiler say. NULL leaves it on standard error.
} load_request;

// Compiles the files into one library, loads it for good, and adds its rules and kernels to the
// context. `*rules` is NULL if there was no .rw file.
bool load_rule_files(rw_context *context, const load_request *request, const rw_rule_set **rules,
                     rw_error *error);

// A pattern for `rwgraph find`, and what it needs to know of the graph.
typedef struct search_request {
    const char *pattern;
    const char *dialect;      // Whose ops go by their bare names; may be NULL.
    const char *declarations; // As a rule file that it imports, beside the request's.
    // The results. The set has only declarations, and is added to no context.
    const rw_rule_set *set;
    bool (*match)(rw_scope *scope, rw_term root);
} search_request;

bool load_search(const load_request *request, search_request *search, rw_error *error);

// What `rwc --statements` prints of the .rw files, or NULL.
char *read_statements(const load_request *request, rw_error *error);
