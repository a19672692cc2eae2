// Which of a graph's first nodes a node stands for. Whoever makes a graph may give a node a note,
// and the nodes that replace it inherit that. Joining takes constant time, since nodes share parts.
#pragma once

#include "graph/arena.h"

// NULL is the empty one.
typedef struct rw_provenance {
    const void *note;                             // The nearest of all that it holds.
    const struct rw_provenance *nearer, *further; // Both NULL if it holds just that.
} rw_provenance;

const rw_provenance *rw_provenance_new(rw_arena *arena, const void *note);
const rw_provenance *rw_provenance_join(rw_arena *arena, const rw_provenance *nearer,
                                        const rw_provenance *further);
