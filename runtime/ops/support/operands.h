// Reading operands during inference, and the inference and evaluation that many ops share. Each
// function that returns false or NULL has filled in the error, unless it says otherwise.
#pragma once

#include "ops/semantics.h"

#define RW_REJECT(call, ...) rw_fail((call)->error, RW_INVALID, __VA_ARGS__)

// For a dtype on which the op has no meaning.
bool rw_reject_dtype(rw_inference *call, rw_dtype dtype);

// Turns an axis in [-rank, rank) into one in [0, rank).
bool rw_resolve_axis(int64_t axis, int rank, int *result, rw_error *error);

// The set of axes that an integer tensor names: bit i for axis i. One may be named twice only if
// `may_repeat`.
bool rw_resolve_axes(const rw_tensor *axes, int rank, bool may_repeat, uint32_t *set,
                     rw_error *error);

// The shape of an input that must have this rank, with symbols if its own rank is unknown.
const rw_shape *rw_input_with_rank(rw_inference *call, int input, int rank);

// The elements of an integer input, known or symbolic, and their count. Gives -1, which is no
// error, if the count is unknown or above `capacity`.
int rw_input_integers(rw_inference *call, int input, rw_dim *integers, int capacity);

// Whether the input is a constant of one integer. False is no error.
bool rw_input_integer(const rw_inference *call, int input, int64_t *integer);

// The shape that an integer input spells, as for Fill. Fails on a negative size.
const rw_shape *rw_input_as_shape(rw_inference *call, int input);

// The shape that an attribute states, with the output's own symbols where it is silent.
const rw_shape *rw_stated_shape(rw_shapes *shapes, const rw_facts *output, const rw_sizes *sizes);

// An element of an operand that holds positions, sizes or steps. One that is beyond any tensor is
// cut down to a value that still is, so that sums of a few cannot overflow.
int64_t rw_index_at(const rw_tensor *tensor, int64_t index);

// As rw_input_integers, with constants read as by rw_index_at.
int rw_input_indices(rw_inference *call, int input, rw_dim *indices, int capacity);

// As rw_input_indices, for an operand that must have `count` elements. Where their number is
// unknown, they are symbols.
bool rw_input_counted(rw_inference *call, int input, rw_dim *indices, int count);

// Sets `axis` from an operand of one integer, or to -1 if that or `rank` is unknown.
bool rw_input_axis(rw_inference *call, int input, int rank, int *axis);

// The axis that an operand or the attribute `axis` names, once inference has accepted it.
int rw_checked_axis(int64_t axis, int rank);

// Narrows `size` by another that must equal it. `what` names them in the message.
bool rw_agree(rw_inference *call, rw_dim *size, rw_dim other, const char *what);
bool rw_agree_shapes(rw_inference *call, const rw_shape **shape, const rw_shape *other);

// Refuses a value that is known to be less than `least`.
bool rw_require_at_least(rw_inference *call, rw_dim value, int64_t least, const char *what);

// Divides `size`, and refuses a remainder.
bool rw_divide_evenly(rw_inference *call, rw_dim *size, rw_dim divisor);

// Refuses an input whose rank is known to be less than `least`.
bool rw_require_rank(rw_inference *call, int input, int least);

// Refuses arithmetic on truth values.
bool rw_require_arithmetic(rw_inference *call);

// Gives every output this rank, which may be unknown, and no more. Returns true.
bool rw_set_rank(rw_inference *call, int rank);

// Sizes collected for a shape, with room for those of any two shapes and a few more.
typedef struct rw_dims {
    int rank;
    rw_dim dims[2 * RW_MAX_RANK + 2];
} rw_dims;

// Appends the sizes of axes first <= axis < end.
void rw_dims_append(rw_dims *dims, const rw_shape *shape, int first, int end);
bool rw_set_dims(rw_inference *call, int output, const rw_dims *dims);

// Refuses sizes that are too many for a shape. Where a shape is only compared with another, one of
// unknown rank would agree with anything.
bool rw_require_few_dims(rw_inference *call, const rw_dims *dims);

// Sets an output's shape, and returns true.
bool rw_set_shape(rw_inference *call, int output, int rank, const rw_dim *dims);

// Gives an output, whose shape is set and small, a copy of these elements. If all are known, the
// driver makes it a constant. Returns true.
bool rw_set_elements(rw_inference *call, int output, const rw_dim *elements);

// Each output has the shape of the first input.
bool rw_infer_same_shape(rw_inference *call);

// The output has the shape that all inputs broadcast to.
bool rw_infer_broadcast(rw_inference *call);

// TensorFlow's conditions: a scalar is true unless it is zero, and any other tensor unless it is
// empty.
bool rw_read_truth(const rw_tensor *tensor, bool *truth, rw_error *error);

// ONNX's conditions and counts, which have one element.
bool rw_read_single(const rw_tensor *tensor, int64_t *value, rw_error *error);

// A copy of the data in the arena; but a handle stays as it is.
void *rw_keep_data(rw_arena *arena, const rw_tensor *tensor);

// Output i gets the bytes of input i.
bool rw_evaluate_copy(rw_evaluation *call);
