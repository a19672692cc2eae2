// A model's constants while it is compiled. Equal ones become one, each form is packed once, and
// the memory of one that is needed only packed goes to those still to be packed.
#pragma once

#include "exec/step.h"

typedef struct rw_weights rw_weights;

// `run` is for packing.
rw_weights *rw_weights_create(rw_module *module, const rw_run *run, rw_arena *scratch);

// Once the node is compiled. It reads its constants as they are, but for these.
void rw_weights_note_reader(rw_weights *weights, const rw_node *node, uint32_t packed_inputs);

// Once all nodes are compiled.
void rw_weights_finish(rw_weights *weights);

// A packing of a constant that is `items` equal parts, which it takes in order. `pack` fills in all
// that follows from a span of them. It is called later on, so the context must last.
typedef struct rw_gradual_packing {
    const char *form;
    size_t bytes, items, unit; // Spans start at multiples of the last.
    void (*pack)(void *packed, const void *context, rw_span items);
    const void *context;
} rw_gradual_packing;

// Whether the input is so large a part of all weights that it should not be held twice.
bool rw_is_bulky_input(const rw_compilation *compilation, int index);

// As rw_pack_input, but the result is filled in only once the constant's last reader is compiled.
// If none of them needs the constant, its memory is given up as the packed form's grows.
const void *rw_pack_input_gradually(rw_compilation *compilation, int index,
                                    rw_gradual_packing packing);

bool rw_is_large_constant(const rw_value *value); // Takes NULL.

// The module's products with large constant weights, in turn; NULL past the last.
const rw_node *rw_weights_large_product(const rw_weights *weights, size_t index);
