#include "graph/facts.h"

const rw_shape *rw_facts_own_shape(rw_shapes *shapes, const rw_facts *facts) {
    return rw_shape_unknown(shapes, "own shape", (rw_dim[]){facts->identity}, 1);
}

rw_dim rw_facts_own_size(rw_shapes *shapes, const rw_facts *facts, int axis) {
    return rw_dim_unknown_size(shapes, "own size", (rw_dim[]){facts->identity, axis}, 2);
}

rw_dim rw_facts_element(rw_shapes *shapes, const rw_facts *facts, int64_t index) {
    if (facts->constant)
        return rw_dim_of(shapes, rw_tensor_integer(facts->constant, index));
    if (facts->elements)
        return facts->elements[index];
    return rw_dim_unknown_integer(shapes, "element", (rw_dim[]){facts->identity, index}, 2);
}

rw_facts rw_facts_of_tensor(rw_shapes *shapes, const rw_tensor *tensor) {
    return (rw_facts){
        .dtype = tensor->dtype,
        .shape = tensor->rank < 0
                     ? rw_shape_unknown(shapes, "tensor", (rw_dim[]){(intptr_t)tensor}, 1)
                     : rw_shape_of(shapes, tensor->rank, tensor->sizes),
        .constant = tensor->data ? tensor : NULL,
    };
}
