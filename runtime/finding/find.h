// `rwgraph find`: a compiled pattern, tried at every node of a model as its file has it.
#pragma once

#include <glib.h>
#include <rwc/rules.h>

// ---- vocabulary.c

// The dialect whose ops a pattern may name without it, or NULL.
const char *rw_search_dialect(const rw_graph *graph);

// A rule file that declares those of the model's ops which the pattern names and the context lacks,
// and gives the ops of further dialects their bare names. g_free it.
char *rw_search_declarations(const rw_graph *graph, const char *pattern);

// ---- find.c

// Lasts only during the call that reports it.
typedef struct rw_match {
    const char *place; // The function or subgraph; NULL in the main graph.
    rw_scope *scope;
    rw_term roots;
    const rw_variable *variables; // A NULL name ends them.
    const rw_term *slots;
} rw_match;

typedef struct rw_search {
    const rw_rule_set *declarations;
    bool (*match)(rw_scope *scope, rw_term root);
    void (*report)(const rw_match *match); // May be NULL.
    size_t count;                          // The result.
} rw_search;

// Reports each match once, graph by graph. The model is then only fit to be freed.
bool rw_search_model(rw_graph *graph, rw_search *search, rw_error *error);

// What `match` calls. Returns true.
RW_API bool rw_found(rw_scope *scope, rw_term roots, bool are_siblings,
                     const rw_variable *variables, const void *frame);

// ---- report.c. Each appends one line.

void rw_append_match(GString *text, const rw_match *match);
void rw_append_match_as_json(GString *text, const rw_match *match);
