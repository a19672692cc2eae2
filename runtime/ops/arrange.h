// What the ops that size, move and pick elements share. Each function that returns false has filled
// in the error.
#pragma once

#include "ops/operands.h"
#include "ops/walk.h"
#include "ops/wide.h"

#include <inttypes.h>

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

// Refuses an index outside [0, size).
bool rw_check_index(rw_evaluation *call, int64_t index, int64_t size);

// The product of the sizes of axes first <= axis < end.
int64_t rw_count_axes(const rw_tensor *tensor, int first, int end);

// Copies `count` consecutive elements between tensors of one dtype.
void rw_copy_run(rw_tensor *target, int64_t to, const rw_tensor *source, int64_t from,
                 int64_t count);

// Sets every element to a scalar, or to zero if that is NULL.
void rw_fill(rw_tensor *target, const rw_tensor *scalar);

// Copies all of `part` into, or out of, the box of `whole` that starts at `corner`.
void rw_paste(rw_tensor *whole, const int64_t *corner, const rw_tensor *part);
void rw_crop(rw_tensor *part, const rw_tensor *whole, const int64_t *corner);

// Axis i of `target` is axis order[i] of the source, which is seen as having `sizes`.
void rw_permute(void *target, const void *source, size_t element_size, int rank,
                const int64_t *sizes, const int *order);

// Fills the first output from the first input: along each axis, position i comes from position
// source_of(call, axis, i).
void rw_remap(rw_evaluation *call,
              int64_t (*source_of)(const rw_evaluation *call, int axis, int64_t position));
