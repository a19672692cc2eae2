// Reading float16.
#pragma once

#include "kernels/vector.h"

enum { HALF_SHIFT = 13, HALF_REBIAS = (127 - 15) << 23, HALF_INFINITY = 0x7c00 };

// LANES of them, subnormal ones too.
INLINE vec vec_load_halves(const void *from) {
    uint16_t halves __attribute__((vector_size(LANES * 2)));
    memcpy(&halves, from, sizeof halves);
#if defined(RW_FOR_AVX512)
    return _mm512_cvtph_ps((__m256i)halves);
#elif defined(RW_FOR_AVX2)
    return _mm256_cvtph_ps((__m128i)halves);
#elif defined(RW_FOR_NEON)
    return vcvt_f32_f16((float16x4_t)halves);
#else
    ivec bits = __builtin_convertvector(halves, ivec), magnitude = bits & 0x7fff;
    ivec normal = (magnitude << HALF_SHIFT) + HALF_REBIAS;
    normal |= (magnitude >= HALF_INFINITY) & (ivec)vec_splat(INFINITY);
    vec subnormal = __builtin_convertvector(magnitude, vec) * 0x1p-24f;
    return (vec)((uvec)vec_select(magnitude < 0x400, subnormal, (vec)normal) | (uvec)(bits & 0x8000)
                                                                                   << 16);
#endif
}
