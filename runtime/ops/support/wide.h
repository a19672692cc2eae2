// The one dtype dispatch. Ops compute in four wide types, and these functions convert to and from
// the rest. Integer arithmetic that wraps in 64 bits also wraps rightly once narrowed.
#pragma once

#include "ops/semantics.h"

// RW_F32 for it and the 16-bit floats, RW_F64, RW_U64 for itself, and RW_I64 for other integers and
// bool. RW_UNKNOWN_DTYPE for complex numbers, strings and foreign types.
rw_dtype rw_wide_dtype(rw_dtype dtype);

// Casts `count` elements that lie `step` apart into a dense run. Both dtypes have a wide one.
void rw_convert(rw_dtype target_dtype, void *target, rw_dtype source_dtype, const void *source,
                int64_t step, int64_t count);

// All of a tensor's elements as `dtype`: its own data if it has that type, or else a copy.
const void *rw_read_as(rw_arena *scratch, const rw_tensor *tensor, rw_dtype dtype);

// Room for all of an output's elements as `dtype`, not zeroed. Fill it, then commit it.
void *rw_write_as(rw_arena *scratch, rw_tensor *tensor, rw_dtype dtype);
void rw_commit(rw_tensor *tensor, rw_dtype dtype, const void *elements);

// What is left of an integer once it is stored in a narrower dtype.
int64_t rw_wrap_integer(rw_dtype dtype, int64_t integer);

// Negates the imaginary parts in place, if the tensor is complex.
void rw_conjugate(rw_tensor *tensor);

static inline void *rw_element_at(const rw_tensor *tensor, int64_t index) {
    return (char *)tensor->data + index * (int64_t)rw_dtype_size(tensor->dtype);
}

// These fail with RW_UNSUPPORTED. The last two do so unless the dtype has a wide one, or is a
// float.
bool rw_lacks_dtype(rw_evaluation *call, rw_dtype dtype);
bool rw_require_number(rw_evaluation *call, rw_dtype dtype);
bool rw_require_float(rw_evaluation *call, rw_dtype dtype);
