// Following the elements of small integer tensors, so that an unknown batch size flows through the
// arithmetic that graphs do on shapes.
#pragma once

#include "ops/semantics.h"

// Whether the value is a small tensor of integers or truth values of which something is known.
bool rw_has_elements(const rw_facts *facts);

// Gives the outputs of an op with `moved_inputs` their elements, if it can.
void rw_move_elements(rw_inference *call, const rw_semantics *semantics);

// Sets each element of the output from those of the inputs, which broadcast to it, if all inputs
// have elements.
typedef rw_dim rw_element_function(rw_shapes *shapes, const rw_dim *operands);
void rw_map_elements(rw_inference *call, rw_element_function *function);

// Makes a value whose elements are all known a constant, and forgets those that its dtype cannot
// hold.
void rw_settle_elements(rw_arena *arena, rw_facts *facts);
