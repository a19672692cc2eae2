// What is known of a value before the graph runs.
#pragma once

#include "graph/shape.h"

// Longer integer tensors are not followed element by element.
enum { RW_MAX_SYMBOLIC_ELEMENTS = 64 };

typedef struct rw_facts {
    rw_dtype dtype;
    uint32_t identity;         // Unique to the value; its own symbols are functions of this.
    const rw_shape *shape;     // NULL only before inference.
    const rw_tensor *constant; // The value itself, with data, or NULL.
    const rw_dim *elements;    // Of a small integer or bool tensor that is partly known, or NULL.
} rw_facts;

// A shape of which nothing is known, and a size of which nothing is known but its axis.
const rw_shape *rw_facts_own_shape(rw_shapes *shapes, const rw_facts *facts);
rw_dim rw_facts_own_size(rw_shapes *shapes, const rw_facts *facts, int axis);

// Element `index` of an integer or bool tensor: known, or a symbol that is the same each time.
rw_dim rw_facts_element(rw_shapes *shapes, const rw_facts *facts, int64_t index);

rw_facts rw_facts_of_tensor(rw_shapes *shapes, const rw_tensor *tensor);
