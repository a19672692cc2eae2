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

double rw_number_near(rw_tester *tester, double number, bool is_whole) {
    static const double factors[] = {1 + 0x1p-22, 1 - 0x1p-22, 1.01, 0.99, 2, 0.5, 10, 0.1, 1e-3};
    static const double beside_zero[] = {1e-7, 1e-3, 0.25, 1};
    if (rw_chance(tester, 40))
        return is_whole ? round(number) : number;
    double sign = rw_chance(tester, 50) ? 1 : -1;
    if (is_whole)
        return round(rw_chance(tester, 80) ? number + sign : 2 * number + sign);
    return number == 0 ? sign * RW_PICK(tester, beside_zero) : number * RW_PICK(tester, factors);
}

double rw_rules_number(rw_tester *tester) {
    int count = (int)tester->numbers.count;
    return count ? tester->numbers.items[rw_random(tester, count)] : 1;
}

rw_dtype rw_random_dtype(rw_tester *tester) {
    static const rw_dtype dtypes[] = {RW_F32, RW_F32, RW_F64, RW_F64, RW_F16, RW_BF16,
                                      RW_I32, RW_I32, RW_I64, RW_I64, RW_I8,  RW_I16,
                                      RW_U8,  RW_U16, RW_U32, RW_BOOL};
    if (tester->dtypes.count && rw_chance(tester, 30))
        return tester->dtypes.items[rw_random(tester, (int)tester->dtypes.count)];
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

// What all the elements of one tensor share.
typedef struct source {
    rw_regime regime;
    rw_dtype dtype;
    double scale;
    int64_t count;
} source;

static double boundary(rw_tester *tester) {
    static const double limits[] = {0.5,  1.5,   2.5,   0,     1,      6,      127,    255,
                                    2048, 32767, 65504, 65535, 0x1p24, 0x1p31, 0x1p32, 0x1p53};
    double number = tester->nearby_count && rw_chance(tester, 35)
                        ? tester->nearby[rw_random(tester, tester->nearby_count)]
                    : tester->numbers.count && rw_chance(tester, 60) ? rw_rules_number(tester)
                                                                     : RW_PICK(tester, limits);
    return rw_chance(tester, 30) ? -number : number;
}

// Tenths and hundredths are short to print, and round as real data does.
static double draw_real(rw_tester *tester, const source *from, int64_t index) {
    static const double non_finite[] = {NAN, INFINITY, -INFINITY, 0};
    static const double scales[] = {1e-7, 1e-4, 0.01, 1, 1, 10, 30, 100, 3000};
    double plain = rw_random_between(tester, -300, 300) / 100.0;
    switch (from->regime) {
    case RW_POSITIVE: return rw_random_between(tester, 50, 200) / 100.0;
    case RW_NEGATIVE: return -fabs(plain) - 0.01;
    case RW_TIED: return rw_random_between(tester, -2, 2);
    case RW_TINY: return plain / (from->scale * from->scale / 10);
    case RW_LARGE: return plain * from->scale;
    case RW_OFFSET: return plain + 3 * from->scale;
    case RW_MIXED: return plain * RW_PICK(tester, scales);
    case RW_RISING: return 4.0 * (double)index / (double)from->count - 1;
    default: break;
    }
    if (from->regime == RW_SIGNED || rw_chance(tester, from->regime == RW_BOUNDARY ? 30 : 70))
        return rw_chance(tester, 10) ? plain * 10 / 3 : plain;
    if (from->regime == RW_BOUNDARY)
        return rw_number_near(tester, boundary(tester), false);
    return from->regime == RW_NON_FINITE ? RW_PICK(tester, non_finite)
                                         : extreme_real(tester, from->dtype);
}

static int64_t draw_integer(rw_tester *tester, const source *from, int64_t index) {
    if (from->dtype == RW_BOOL)
        return from->regime == RW_POSITIVE && from->count > RW_SMALL_TENSOR ? 1
                                                                            : rw_random(tester, 2);
    bool is_unsigned = rw_dtype_is_unsigned(from->dtype);
    int64_t largest = INT64_MAX >> (64 - 8 * rw_dtype_size(from->dtype));
    const int64_t extremes[] = {largest, -largest - 1, -1, largest / 2 + 2};
    int limit = from->regime == RW_TIED ? 2 : 9;
    switch (from->regime) {
    case RW_POSITIVE: return rw_random_between(tester, 1, 3);
    case RW_NEGATIVE: return -rw_random_between(tester, 1, 9);
    case RW_RISING: return index;
    case RW_LARGE:
    case RW_OFFSET:
    case RW_MIXED: limit = 3 * (int)from->scale; break;
    case RW_BOUNDARY:
        if (rw_chance(tester, 60)) {
            int64_t number = (int64_t)fmax(-0x1p62, fmin(boundary(tester), 0x1p62));
            return number + rw_random_between(tester, -1, 1);
        }
        break;
    case RW_EXTREME:
        if (rw_chance(tester, 40))
            return RW_PICK(tester, extremes);
        break;
    default: break;
    }
    return rw_random_between(tester, is_unsigned ? 0 : -limit, limit);
}

static bool allocate(rw_tester *tester, rw_tensor *tensor) {
    *tensor = *rw_tensor_new(tester->arena, tensor->dtype, tensor->rank, tensor->sizes);
    return rw_dtype_is_float(tensor->dtype) || rw_dtype_is_integer(tensor->dtype) ||
           tensor->dtype == RW_BOOL;
}

void rw_draw_data(rw_tester *tester, rw_tensor *tensor, rw_regime regime) {
    static const double scales[] = {10, 33, 100, 1000, 3000};
    int64_t count = allocate(tester, tensor) ? rw_tensor_count(tensor) : 0;
    source from = {regime, tensor->dtype, RW_PICK(tester, scales), count};
    tester->work += count;
    for (int64_t i = 0; i < count; i++) {
        if (rw_dtype_is_float(tensor->dtype))
            rw_tensor_set_real(tensor, i, draw_real(tester, &from, i));
        else
            rw_tensor_set_integer(tensor, i, draw_integer(tester, &from, i));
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
        int64_t place = index_in(from, tensor, i, shift);
        if (rw_dtype_is_float(from->dtype))
            rw_tensor_set_real(tensor, i, rw_tensor_real(from, place));
        else
            rw_tensor_set_integer(tensor, i, rw_tensor_integer(from, place));
    }
}
