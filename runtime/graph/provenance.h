// Which of a graph's first nodes a node stands for. A format may give a node a note, and an
// application a tag, and the nodes that replace it inherit both. Joining takes constant time, since
// nodes share parts.
#pragma once

#include "graph/arena.h"

// NULL is the empty one.
typedef struct rw_provenance {
    // The nearest of each that it holds. Where one is NULL, those of its parts do not count.
    const void *note, *tag;
    const struct rw_provenance *nearer, *further; // Either may be NULL.
    bool owns_tag;                                // It has this tag alone, whatever its parts have.
} rw_provenance;

const rw_provenance *rw_provenance_new(rw_arena *arena, const void *note);
const rw_provenance *rw_provenance_join(rw_arena *arena, const rw_provenance *nearer,
                                        const rw_provenance *further);

// Takes only the tags of `further`, whose notes describe other work.
const rw_provenance *rw_provenance_join_tags(rw_arena *arena, const rw_provenance *nearer,
                                             const rw_provenance *further);

// The same notes, and this tag alone.
const rw_provenance *rw_provenance_with_tag(rw_arena *arena, const rw_provenance *old,
                                            const void *tag);

// Each tag once, the nearest first, and then NULL.
const void *const *rw_provenance_tags(rw_arena *arena, const rw_provenance *provenance);
