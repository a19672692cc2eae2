// S-expressions, in which rwc states rules and this folder writes formulas.
#pragma once

#include "graph/arena.h"

// A word or a string has no items. A list's `head` is its first word, which is not among them.
typedef struct rw_sexpr {
    const char *head;
    bool is_list;
    int count;
    const struct rw_sexpr *items;
} rw_sexpr;

// All that the text holds, as a list with an empty head. Unwinds if it is malformed.
rw_sexpr rw_read_sexprs(rw_arena *arena, const char *text);

bool rw_sexpr_is(const rw_sexpr *of, const char *head); // And is a list.
int64_t rw_sexpr_integer(const rw_sexpr *of);           // An unsigned one wraps.
