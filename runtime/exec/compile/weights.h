// A model's constants while it is compiled. Equal ones become one, each form is packed once, and
// the memory of one that is needed only packed goes to those still to be packed.
#pragma once

#include "exec/step.h"

typedef struct rw_weights rw_weights;

rw_weights *rw_weights_create(rw_module *module, rw_arena *scratch);

// Once the node is compiled. It reads its constants as they are, but for these.
void rw_weights_note_reader(rw_weights *weights, const rw_node *node, uint32_t packed_inputs);

// The module's products with large constant weights, in turn; NULL past the last.
const rw_node *rw_weights_large_product(const rw_weights *weights, size_t index);
