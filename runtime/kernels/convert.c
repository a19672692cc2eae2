// Converting between floats and narrower numbers.
#include "kernels/halves.h"

#define LANES_OF(type) type __attribute__((vector_size(LANES * sizeof(type))))
#define CONVERT(value, type) __builtin_convertvector(value, LANES_OF(type))

// GCC has vector code only for conversions that double or halve the size, so bytes take two.
#define LOAD(type, between)                                                                        \
    __extension__({                                                                                \
        LANES_OF(type) loaded = {0};                                                               \
        memcpy(&loaded, (const type *)from + first, lanes * sizeof(type));                         \
        CONVERT(CONVERT(loaded, between), int32_t);                                                \
    })
#define STORE(type, between, value)                                                                \
    do {                                                                                           \
        LANES_OF(type) stored = CONVERT(CONVERT(value, between), type);                            \
        memcpy((type *)to + first, &stored, lanes * sizeof(type));                                 \
    } while (0)

INLINE ivec choose(ivec mask, ivec if_set, ivec if_clear) {
    return (ivec)vec_select(mask, (vec)if_set, (vec)if_clear);
}

INLINE vec from_halves(const uint16_t *from, size_t lanes) {
    uint16_t halves[LANES] = {0};
    return vec_load_halves(lanes == LANES ? from : memcpy(halves, from, lanes * sizeof *from));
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
    case RW_NARROW_F16: return from_halves((const uint16_t *)from + first, lanes);
    case RW_NARROW_BF16: return (vec)((uvec)LOAD(uint16_t, uint16_t) << 16);
    case RW_NARROW_BOOL: return __builtin_convertvector((LOAD(uint8_t, uint16_t) != 0) & 1, vec);
    case RW_NARROW_U8: return __builtin_convertvector(LOAD(uint8_t, uint16_t), vec);
    case RW_NARROW_I8: return __builtin_convertvector(LOAD(int8_t, int16_t), vec);
    default: return __builtin_convertvector(LOAD(int32_t, int32_t), vec);
    }
}

void KERNEL(widen)(float *to, const void *from, rw_narrow kind, size_t count) {
    ALONG_ROW(count, vec_store_lanes(to + j, widened(from, kind, j, lanes), lanes));
}

// What is out of range becomes the least integer, as on x86-64.
INLINE ivec truncated(vec value) {
    return CONVERT(vec_select(vec_abs(value) < 0x1p31f, value, vec_splat(-0x1p31f)), int32_t);
}

INLINE void store_narrowed(void *to, vec value, rw_narrow kind, size_t first, size_t lanes) {
    if (kind == RW_NARROW_F16 || kind == RW_NARROW_BF16)
        STORE(uint16_t, uint16_t, kind == RW_NARROW_F16 ? to_halves(value) : to_bfloats(value));
    else if (kind == RW_NARROW_I32)
        STORE(int32_t, int32_t, truncated(value));
    else
        STORE(uint8_t, uint16_t, truncated(value));
}

void KERNEL(narrow)(void *to, const float *from, rw_narrow kind, size_t count) {
    ALONG_ROW(count, store_narrowed(to, vec_load_lanes(from + j, lanes), kind, j, lanes));
}
