// Converting between floats and narrower numbers.
#include "kernels/vector.h"

#define LANES_OF(type) type __attribute__((vector_size(LANES * sizeof(type))))
#define LOAD(type)                                                                                 \
    __extension__({                                                                                \
        LANES_OF(type) loaded = {0};                                                               \
        memcpy(&loaded, (const type *)from + first, lanes * sizeof(type));                         \
        __builtin_convertvector(loaded, ivec);                                                     \
    })

enum { HALF_SHIFT = 13, HALF_REBIAS = (127 - 15) << 23, HALF_INFINITY = 0x7c00 };
enum { FLOAT_INFINITY = 0x7f800000 };

INLINE ivec choose(ivec mask, ivec if_set, ivec if_clear) {
    return (ivec)vec_select(mask, (vec)if_set, (vec)if_clear);
}

INLINE vec from_halves(ivec bits) {
    ivec magnitude = bits & 0x7fff, normal = (magnitude << HALF_SHIFT) + HALF_REBIAS;
    ivec subnormal = (ivec)(__builtin_convertvector(magnitude, vec) * 0x1p-24f);
    normal |= (magnitude >= HALF_INFINITY) & FLOAT_INFINITY;
    return (vec)(choose(magnitude < 0x400, subnormal, normal) |
                 (ivec)((uvec)(bits & 0x8000) << 16));
}

// Shifts right, rounding to nearest even.
INLINE ivec round_off(uvec bits, int count) {
    return (ivec)((bits + ((1u << (count - 1)) - 1) + (bits >> count & 1)) >> count);
}

INLINE ivec to_halves(vec value) {
    vec magnitude = vec_abs(value);
    // Beside 0.5, a float's last place is that of a subnormal half, so the sum does the rounding.
    ivec bits = choose(magnitude < 0x1p-14f, (ivec)(magnitude + 0.5f) - (ivec)vec_splat(0.5f),
                       round_off((uvec)magnitude - HALF_REBIAS, HALF_SHIFT));
    bits = choose(magnitude < 65520.0f, bits, HALF_INFINITY | (vec_is_nan(value) & 0x200));
    return bits | ((ivec)value >> 16 & 0x8000);
}

INLINE ivec to_bfloats(vec value) {
    return choose(vec_is_nan(value), (ivec)value >> 16 | 0x40, round_off((uvec)value, 16));
}

INLINE vec widened(const void *from, rw_narrow kind, size_t first, size_t lanes) {
    switch (kind) {
    case RW_NARROW_F16: return from_halves(LOAD(uint16_t));
    case RW_NARROW_BF16: return (vec)((uvec)LOAD(uint16_t) << 16);
    case RW_NARROW_BOOL: return __builtin_convertvector((LOAD(uint8_t) != 0) & 1, vec);
    case RW_NARROW_U8: return __builtin_convertvector(LOAD(uint8_t), vec);
    case RW_NARROW_I8: return __builtin_convertvector(LOAD(int8_t), vec);
    default: return __builtin_convertvector(LOAD(int32_t), vec);
    }
}

void KERNEL(widen)(float *to, const void *from, rw_narrow kind, size_t count) {
    ALONG_ROW(count, vec_store_lanes(to + j, widened(from, kind, j, lanes), lanes));
}

INLINE void narrow_lanes(uint16_t *to, const float *from, rw_narrow kind, size_t lanes) {
    vec value = vec_load_lanes(from, lanes);
    LANES_OF(uint16_t)
    bits = __builtin_convertvector(kind == RW_NARROW_F16 ? to_halves(value) : to_bfloats(value),
                                   LANES_OF(uint16_t));
    memcpy(to, &bits, lanes * sizeof *to);
}

void KERNEL(narrow)(void *to, const float *from, rw_narrow kind, size_t count) {
    ALONG_ROW(count, narrow_lanes((uint16_t *)to + j, from + j, kind, lanes));
}
