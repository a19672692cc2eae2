// Tensors and attributes as the files in cases/ write them.
#pragma once

#include "graph/graph.h"

// `f32[2,2]:1,2,3,4`, where one element can stand for all. With no colon there is no data, a size
// may be `?` and the sizes `...`.
rw_tensor parse_tensor(rw_arena *arena, const char *text);

// `name=value`, of the kind that the op declares. A list has commas, and a shape brackets.
rw_attr parse_attr(rw_arena *arena, const rw_op *op, const char *text);
