// x86's intrinsics for a processor that has only AVX2: SIMDe's, and the few that it lacks.
#pragma once
#pragma GCC system_header

#include_next <immintrin.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#define EACH_LANE(type, lanes, value)                                                              \
    __extension__({                                                                                \
        type each __attribute__((vector_size(sizeof(type) * (lanes))));                            \
        for (int i = 0; i < (lanes); i++)                                                          \
            each[i] = (value);                                                                     \
        each;                                                                                      \
    })
#define STORE_LANES(to, mask, value)                                                               \
    for (int i = 0; i < 16; i++)                                                                   \
        if ((mask) >> i & 1)                                                                       \
    (to)[i] = (value)[i]

#undef _mm512_madd_epi16 // SIMDe 0.7 gives this alias a mask.
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm256_dpwssd_avx_epi32 simde_mm256_dpwssd_epi32
#define _mm512_maskz_loadu_ps(mask, from) EACH_LANE(float, 16, (mask) >> i & 1 ? (from)[i] : 0)
#define _mm_maskz_loadu_epi8(mask, from) EACH_LANE(uint8_t, 16, (mask) >> i & 1 ? (from)[i] : 0)
#define _mm512_mask_storeu_ps STORE_LANES
#define _mm_mask_storeu_epi8(to, mask, value) STORE_LANES(to, mask, (__v16qu)(value))
#define _mm512_cvtepu8_epi32(bytes) __builtin_convertvector(bytes, __v16si)
#define _mm512_cvtepi32_epi8(words) __builtin_convertvector((__v16si)(words), __v16qu)
#define _mm512_cvtps_epi32 round_lanes
#define _mm512_cvtph_ps(halves) EACH_LANE(float, 16, _cvtsh_ss(((__v16hu)(halves))[i]))
#define _mm512_rcp14_ps(value) (1 / (value))
#undef _mm512_reduce_ps // Only ever toward minus infinity.
#define _mm512_reduce_ps(x, rounding) EACH_LANE(float, 16, (x)[i] - __builtin_floorf((x)[i]))
#define _mm512_reduce_add_ps(value) fold_lanes(value, 0)
#define _mm512_reduce_max_ps(value) fold_lanes(value, 1)

static inline float fold_lanes(__m512 value, int takes_greatest) {
    float result = value[0];
    for (int i = 1; i < 16; i++)
        result = !takes_greatest ? result + value[i] : result > value[i] ? result : value[i];
    return result;
}

static inline __m512i round_lanes(__m512 value) {
    return (__m512i)EACH_LANE(int32_t, 16, _mm_cvtss_si32(_mm_set_ss(value[i])));
}
