#include "ops/support/wide.h"

#include "ops/support/vectorize.h"
#include "ops/support/walk.h"

rw_dtype rw_wide_dtype(rw_dtype dtype) {
    if (dtype == RW_F64 || dtype == RW_U64)
        return dtype;
    if (rw_dtype_is_float(dtype))
        return RW_F32;
    return rw_dtype_is_integer(dtype) || dtype == RW_BOOL ? RW_I64 : RW_UNKNOWN_DTYPE;
}

// C leaves a cast out of range undefined. These give what x86-64 does, and so TensorFlow there.
static int64_t real_to_i64(double x) {
    return x >= -0x1p63 && x < 0x1p63 ? (int64_t)x : INT64_MIN;
}

static int32_t real_to_i32(double x) {
    return x > -0x1p31 - 1 && x < 0x1p31 ? (int32_t)x : INT32_MIN;
}

static uint64_t real_to_u64(double x) {
    return x >= 0x1p63 && x < 0x1p64 ? (uint64_t)x : (uint64_t)real_to_i64(x);
}

#define EACH(target_type, source_type, expression)                                                 \
    for (int64_t i = 0; i < count; i++) {                                                          \
        source_type x = ((const source_type *)source)[i];                                          \
        ((target_type *)target)[i] = (target_type)(expression);                                    \
    }                                                                                              \
    break

static void widen(void *target, rw_dtype dtype, const void *source, int64_t count) {
    switch (dtype) {
    case RW_F16: EACH (float, uint16_t, rw_f16_to_float(x)) ;
    case RW_BF16: EACH (float, uint16_t, rw_bf16_to_float(x)) ;
    case RW_I8: EACH (int64_t, int8_t, x) ;
    case RW_I16: EACH (int64_t, int16_t, x) ;
    case RW_I32: EACH (int64_t, int32_t, x) ;
    case RW_U16: EACH (int64_t, uint16_t, x) ;
    case RW_U32: EACH (int64_t, uint32_t, x) ;
    case RW_U8: EACH (int64_t, uint8_t, x) ;
    default: EACH (int64_t, uint8_t, x != 0) ;
    }
}

#define NARROW(name, type, as_i32, as_i64, as_u64, as_bool)                                        \
    static void name(rw_dtype dtype, void *target, const void *source, int64_t count) {            \
        switch (dtype) {                                                                           \
        case RW_F32: EACH (float, type, x) ;                                                       \
        case RW_F64: EACH (double, type, x) ;                                                      \
        case RW_F16: EACH (uint16_t, type, rw_f16_from_real((float)x)) ;                           \
        case RW_BF16: EACH (uint16_t, type, rw_bf16_from_float((float)x)) ;                        \
        case RW_I8:                                                                                \
        case RW_U8: EACH (uint8_t, type, as_i32) ;                                                 \
        case RW_I16:                                                                               \
        case RW_U16: EACH (uint16_t, type, as_i32) ;                                               \
        case RW_I32: EACH (uint32_t, type, as_i32) ;                                               \
        case RW_U32: EACH (uint32_t, type, as_i64) ;                                               \
        case RW_I64: EACH (int64_t, type, as_i64) ;                                                \
        case RW_U64: EACH (uint64_t, type, as_u64) ;                                               \
        default: EACH (uint8_t, type, as_bool) ;                                                   \
        }                                                                                          \
    }
NARROW(from_f32, float, real_to_i32(x), real_to_i64(x), real_to_u64(x), x != 0)
NARROW(from_f64, double, real_to_i32(x), real_to_i64(x), real_to_u64(x), x != 0)
NARROW(from_i64, int64_t, x, x, x, rw_has_bits(x))
NARROW(from_u64, uint64_t, x, x, x, rw_has_bits(x))

enum { RUN = 256 };

typedef union run {
    float f32[RUN];
    double f64[RUN];
    int64_t i64[RUN];
} run;

static void convert_run(rw_dtype target_dtype, void *target, rw_dtype source_dtype,
                        const void *source, int64_t count) {
    rw_dtype wide = rw_wide_dtype(source_dtype);
    run widened;
    if (source_dtype != wide) {
        widen(target_dtype == wide ? target : &widened, source_dtype, source, count);
        if (target_dtype == wide)
            return;
        source = &widened;
    }
    switch (wide) {
    case RW_F32: from_f32(target_dtype, target, source, count); return;
    case RW_F64: from_f64(target_dtype, target, source, count); return;
    case RW_U64: from_u64(target_dtype, target, source, count); return;
    default: from_i64(target_dtype, target, source, count); return;
    }
}

void rw_convert(rw_dtype target_dtype, void *target, rw_dtype source_dtype, const void *source,
                int64_t step, int64_t count) {
    int64_t source_size = (int64_t)rw_dtype_size(source_dtype);
    int64_t target_size = (int64_t)rw_dtype_size(target_dtype);
    run gathered;
    for (int64_t done = 0; done < count; done += RUN) {
        int64_t length = count - done < RUN ? count - done : RUN;
        const void *from = (const char *)source + done * step * source_size;
        if (step != 1)
            rw_copy_elements(&gathered, 1, from, step, length, source_size);
        convert_run(target_dtype, (char *)target + done * target_size, source_dtype,
                    step == 1 ? from : &gathered, length);
    }
}

const void *rw_read_as(rw_arena *scratch, const rw_tensor *tensor, rw_dtype dtype) {
    if (tensor->dtype == dtype)
        return tensor->data;
    int64_t count = rw_tensor_count(tensor);
    void *elements = rw_alloc(scratch, count, rw_dtype_size(dtype));
    rw_convert(dtype, elements, tensor->dtype, tensor->data, 1, count);
    return elements;
}

void *rw_write_as(rw_arena *scratch, rw_tensor *tensor, rw_dtype dtype) {
    if (tensor->dtype == dtype)
        return tensor->data;
    return rw_alloc(scratch, rw_tensor_count(tensor), rw_dtype_size(dtype));
}

void rw_commit(rw_tensor *tensor, rw_dtype dtype, const void *elements) {
    if (elements != tensor->data)
        rw_convert(tensor->dtype, tensor->data, dtype, elements, 1, rw_tensor_count(tensor));
}

int64_t rw_wrap_integer(rw_dtype dtype, int64_t integer) {
    rw_tensor scalar = {.dtype = dtype, .data = &(int64_t){0}};
    rw_tensor_set_integer(&scalar, 0, integer);
    return rw_tensor_integer(&scalar, 0);
}

void rw_conjugate(rw_tensor *tensor) {
    int64_t parts = 2 * rw_tensor_count(tensor);
    for (int64_t i = 1; tensor->dtype == RW_C64 && i < parts; i += 2)
        ((float *)tensor->data)[i] *= -1;
    for (int64_t i = 1; tensor->dtype == RW_C128 && i < parts; i += 2)
        ((double *)tensor->data)[i] *= -1;
}

bool rw_lacks_dtype(rw_evaluation *call, rw_dtype dtype) {
    return rw_fail(call->error, RW_UNSUPPORTED, "%s is not implemented for %s",
                   call->node->op->name, rw_dtype_name(dtype));
}

bool rw_require_number(rw_evaluation *call, rw_dtype dtype) {
    return rw_wide_dtype(dtype) != RW_UNKNOWN_DTYPE || rw_lacks_dtype(call, dtype);
}

bool rw_require_float(rw_evaluation *call, rw_dtype dtype) {
    return rw_dtype_is_float(dtype) || rw_lacks_dtype(call, dtype);
}
