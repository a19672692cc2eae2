// Seeded choices, and data for tensors. No expression in this folder makes two choices, since C
// leaves their order to the compiler.
#include "testing/tester.h"

#include <float.h>
#include <math.h>

int rw_random(rw_tester *tester, int limit) {
    tester->random++;
    return limit > 0 ? (int)(rw_hash(&tester->random, sizeof tester->random, 0) % (unsigned)limit)
                     : 0;
}

int rw_random_between(rw_tester *tester, int low, int high) {
    return low + rw_random(tester, high - low + 1);
}

bool rw_chance(rw_tester *tester, int percent) {
    return rw_random(tester, 100) < percent;
}

rw_dtype rw_random_dtype(rw_tester *tester) {
    static const rw_dtype dtypes[] = {RW_F32, RW_F32, RW_F64, RW_F64, RW_F16, RW_BF16, RW_I32,
                                      RW_I32, RW_I64, RW_I8,  RW_I16, RW_U8,  RW_U32,  RW_BOOL};
    return RW_PICK(tester, dtypes);
}

rw_tensor rw_random_type(rw_tester *tester) {
    static const int ranks[] = {0, 1, 1, 2, 2, 2, 2, 3, 3, 4, 4, 4, 5};
    rw_tensor type = {.dtype = rw_chance(tester, 60) ? RW_F32 : rw_random_dtype(tester)};
    type.rank = RW_PICK(tester, ranks);
    int square = rw_chance(tester, 40) ? rw_random_between(tester, 2, 3) : 0;
    for (int axis = 0; axis < type.rank; axis++)
        type.sizes[axis] = square ? square : rw_random_between(tester, 1, 4);
    if (type.rank && rw_chance(tester, 6))
        type.sizes[rw_random(tester, type.rank)] = 0;
    return type;
}

static double extreme_real(rw_tester *tester, rw_dtype dtype) {
    int exponent = dtype == RW_F64 ? DBL_MAX_EXP : dtype == RW_F16 ? 16 : FLT_MAX_EXP;
    const double sizes[] = {ldexp(1.75, exponent - 1),
                            ldexp(1.25, exponent / 2),
                            ldexp(1.5, -exponent / 2),
                            ldexp(1, -exponent),
                            0,
                            100,
                            1e-4};
    double size = RW_PICK(tester, sizes);
    return rw_chance(tester, 50) ? size : -size;
}

// Tenths and hundredths are short to print, and round as real data does.
static double draw_real(rw_tester *tester, rw_dtype dtype, rw_regime regime) {
    static const double non_finite[] = {NAN, INFINITY, -INFINITY, 0};
    if (regime == RW_POSITIVE)
        return rw_random_between(tester, 50, 200) / 100.0;
    if (regime == RW_TIED)
        return rw_random_between(tester, -2, 2);
    if (regime == RW_SIGNED || rw_chance(tester, 70)) {
        double divisor = rw_chance(tester, 10) ? 30 : 100;
        return rw_random_between(tester, -300, 300) / divisor;
    }
    return regime == RW_NON_FINITE ? RW_PICK(tester, non_finite) : extreme_real(tester, dtype);
}

static int64_t draw_integer(rw_tester *tester, rw_dtype dtype, rw_regime regime) {
    if (dtype == RW_BOOL)
        return rw_random(tester, 2);
    int64_t largest = INT64_MAX >> (64 - 8 * rw_dtype_size(dtype));
    const int64_t extremes[] = {largest, -largest - 1, -1, largest / 2 + 2};
    if (regime == RW_EXTREME && rw_chance(tester, 40))
        return RW_PICK(tester, extremes);
    if (regime == RW_POSITIVE)
        return rw_random_between(tester, 1, 3);
    int limit = regime == RW_TIED ? 2 : 9;
    return rw_random_between(tester, rw_dtype_is_unsigned(dtype) ? 0 : -limit, limit);
}

static bool allocate(rw_tester *tester, rw_tensor *tensor) {
    *tensor = *rw_tensor_new(tester->arena, tensor->dtype, tensor->rank, tensor->sizes);
    return rw_dtype_is_float(tensor->dtype) || rw_dtype_is_integer(tensor->dtype) ||
           tensor->dtype == RW_BOOL;
}

void rw_draw_data(rw_tester *tester, rw_tensor *tensor, rw_regime regime) {
    int64_t count = allocate(tester, tensor) ? rw_tensor_count(tensor) : 0;
    for (int64_t i = 0; i < count; i++) {
        if (rw_dtype_is_float(tensor->dtype))
            rw_tensor_set_real(tensor, i, draw_real(tester, tensor->dtype, regime));
        else
            rw_tensor_set_integer(tensor, i, draw_integer(tester, tensor->dtype, regime));
    }
}

void rw_copy_data(rw_tester *tester, rw_tensor *tensor) {
    tensor->data = rw_duplicate(tester->arena, tensor->data, rw_tensor_bytes(tensor), 1);
}

// Axes are paired from the last, as in broadcasting.
static int64_t index_in(const rw_tensor *from, const rw_tensor *tensor, int64_t index, int shift) {
    int64_t source = 0, stride = 1;
    for (int axis = from->rank, own = tensor->rank; axis-- > 0; stride *= from->sizes[axis]) {
        int64_t size = --own >= 0 ? tensor->sizes[own] : 1;
        source +=
            (index % size + (size < from->sizes[axis] ? shift : 0)) % from->sizes[axis] * stride;
        index /= size;
    }
    return source;
}

void rw_refit_data(rw_tester *tester, rw_tensor *tensor, const rw_tensor *from, int shift) {
    int64_t count = allocate(tester, tensor) && rw_tensor_count(from) ? rw_tensor_count(tensor) : 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t source = index_in(from, tensor, i, shift);
        if (rw_dtype_is_float(from->dtype))
            rw_tensor_set_real(tensor, i, rw_tensor_real(from, source));
        else
            rw_tensor_set_integer(tensor, i, rw_tensor_integer(from, source));
    }
}
