// The vector vocabulary: all that a kernel knows of its instruction set.
//
// Arithmetic, comparisons, shifts and subscripts are the compiler's own operators. A comparison
// gives an ivec of 0 and -1, a cast between vec and ivec keeps the bits, and
// __builtin_convertvector converts values. No load or store needs alignment.
#pragma once

#include "kernels/kernels.h"

#include <stdint.h>
#include <string.h>

#if defined(RW_FOR_AVX512)
#include <immintrin.h>
#define KERNEL(name) rw_##name##_avx512
#define ISA_NAME "avx512"
#define DOT_ISA_NAME "avx512vnni"
#define LANES 16
#define REGISTERS 32
#define X86(operation) _mm512_##operation
#elif defined(RW_FOR_AVX2)
#include <immintrin.h>
#define KERNEL(name) rw_##name##_avx2
#define ISA_NAME "avx2"
#define DOT_ISA_NAME "avxvnni"
#define LANES 8
#define REGISTERS 16
#define X86(operation) _mm256_##operation
#elif defined(RW_FOR_NEON)
#include <arm_neon.h>
#define KERNEL(name) rw_##name##_neon
#define ISA_NAME "neon"
#define DOT_ISA_NAME "neondot"
#define LANES 4
#define REGISTERS 32
#else
#define KERNEL(name) rw_##name##_baseline
#define ISA_NAME "baseline"
#define LANES 4
#define REGISTERS 16
#if defined(__x86_64__)
#include <xmmintrin.h>
#define X86(operation) _mm_##operation
#endif
#endif

#define IS_BASELINE (LANES == 4 && REGISTERS == 16)

#define RW_KERNEL_PROTOTYPE(result, name, parameters) result KERNEL(name) parameters;
RW_KERNELS(RW_KERNEL_PROTOTYPE)

// A level with dot products of bytes shares all other kernels with the one that it extends.
#if defined(RW_FOR_DOT)
#define JOINED(a, b) a##b
#define WITH_DOT(name) JOINED(name, _dot)
#define INTEGER_KERNEL(name) WITH_DOT(KERNEL(name))
#else
#define INTEGER_KERNEL(name) KERNEL(name)
#endif
#define RW_INTEGER_PROTOTYPE(result, name, parameters) result INTEGER_KERNEL(name) parameters;
RW_INTEGER_KERNELS(RW_INTEGER_PROTOTYPE)

#define INLINE static inline __attribute__((always_inline))
// Before a loop with a constant count, so that arrays of vectors live in registers.
#if !defined(__clang__)
#define UNROLL _Pragma("GCC unroll 32")
#elif __has_feature(address_sanitizer) || __has_feature(thread_sanitizer) ||                       \
    defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
#define UNROLL // With all its instrumentation, unrolled code takes minutes to compile.
#else
#define UNROLL _Pragma("clang loop unroll(full)")
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

typedef float vec __attribute__((vector_size(LANES * 4)));
typedef int32_t ivec __attribute__((vector_size(LANES * 4)));
typedef uint32_t uvec __attribute__((vector_size(LANES * 4)));
typedef float unaligned_vec __attribute__((vector_size(LANES * 4), aligned(4)));

INLINE vec vec_splat(float value) {
    return value - (vec){0}; // unlike adding zero, this keeps -0 and so costs nothing
}

// from[0], from[1], from[0], from[1], ...
INLINE vec vec_repeat_two(const float *from) {
    typedef uint64_t twos __attribute__((vector_size(LANES * 4)));
    uint64_t bits;
    memcpy(&bits, from, sizeof bits);
    return (vec)(bits + (twos){0});
}

INLINE vec vec_load(const float *from) {
    return *(const unaligned_vec *)from;
}

INLINE void vec_store(float *to, vec value) {
    *(unaligned_vec *)to = value;
}

// An operand of `asm`, unless the intrinsics are emulated and no register is so wide.
#if defined(X86) && (LANES == 4 || defined(__AVX2__)) && (LANES < 16 || defined(__AVX512F__))
#define VECTOR_REGISTER "+v"
#elif defined(__aarch64__)
#define VECTOR_REGISTER "+w"
#endif

// Keeps the compiler from loading a value again at each use, as x86's memory operands tempt it to,
// and from fusing the product that made it with a sum.
INLINE vec vec_in_register(vec value) {
#if defined(VECTOR_REGISTER)
    __asm__("" : VECTOR_REGISTER(value));
#endif
    return value;
}

// 0, 1, 2, ...
INLINE ivec vec_lane_numbers(void) {
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    ivec result;
    memcpy(&result, numbers, sizeof result);
    return result;
}

// Reads only the first `count` <= LANES floats; the other lanes are zero.
INLINE vec vec_load_partial(const float *from, size_t count) {
#if defined(RW_FOR_AVX512)
    return _mm512_maskz_loadu_ps((__mmask16)((1u << count) - 1), from);
#elif defined(RW_FOR_AVX2)
    return _mm256_maskload_ps(from, (__m256i)(vec_lane_numbers() < (int32_t)count));
#else
    if (count == LANES)
        return vec_load(from);
    return (vec){count > 0 ? from[0] : 0, count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
#endif
}

// Writes only the first `count` <= LANES floats.
INLINE void vec_store_partial(float *to, vec value, size_t count) {
#if defined(RW_FOR_AVX512)
    _mm512_mask_storeu_ps(to, (__mmask16)((1u << count) - 1), value);
#else
    if (count == LANES) {
        vec_store(to, value);
        return;
    }
#if defined(RW_FOR_AVX2)
    // A masked store takes AMD's processors a dozen cycles.
    __m128 rest = _mm256_castps256_ps128(value);
    if (count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(value, 1);
        to += 4;
    }
    if (count & 2) {
        _mm_storeu_si64(to, (__m128i)rest);
        rest = _mm_movehl_ps(rest, rest);
        to += 2;
    }
    if (count & 1)
        _mm_store_ss(to, rest);
#else
    for (size_t i = 0; i < count; i++)
        to[i] = value[i];
#endif
#endif
}

// Runs `body` with `j` at each vector of a row, and `lanes` saying how much of it is there.
#define ALONG_ROW(count, body)                                                                     \
    do {                                                                                           \
        size_t j = 0;                                                                              \
        for (const size_t lanes = LANES; j + lanes <= (count); j += lanes)                         \
            body;                                                                                  \
        for (const size_t lanes = (count)-j; j < (count); j += lanes)                              \
            body;                                                                                  \
    } while (0)

// For code that is inlined twice, as by ALONG_ROW, so that whole vectors pay for no mask.
INLINE vec vec_load_lanes(const float *from, size_t lanes) {
    return __builtin_constant_p(lanes) && lanes == LANES ? vec_load(from)
                                                         : vec_load_partial(from, lanes);
}

INLINE void vec_store_lanes(float *to, vec value, size_t lanes) {
    if (__builtin_constant_p(lanes) && lanes == LANES)
        vec_store(to, value);
    else
        vec_store_partial(to, value, lanes);
}

// a * b + c
INLINE vec vec_fma(vec a, vec b, vec c) {
#if defined(RW_FOR_AVX512) || defined(RW_FOR_AVX2)
    return X86(fmadd_ps)(a, b, c);
#elif defined(RW_FOR_NEON)
    return vfmaq_f32(c, a, b);
#else
    return a * b + c;
#endif
}

// sums + the dot product of the pair of bfloat16 at `pair` with the pair in each lane of `pairs`
INLINE vec vec_dot_pairs(const float *pair, vec pairs, vec sums) {
    uint32_t bits;
    memcpy(&bits, pair, sizeof bits);
    uvec a = bits + (uvec){0}, b = (uvec)pairs;
#if defined(RW_FOR_AVX512) && defined(RW_FOR_PAIRS)
    return _mm512_dpbf16_ps(sums, (__m512bh)a, (__m512bh)b);
#else
    sums = vec_fma((vec)(a & 0xffff0000), (vec)(b & 0xffff0000), sums);
    return vec_fma((vec)(a << 16), (vec)(b << 16), sums);
#endif
}

// `mask` comes from a comparison.
INLINE vec vec_select(ivec mask, vec if_set, vec if_clear) {
    return (vec)((mask & (ivec)if_set) | (~mask & (ivec)if_clear));
}

// Lane i of the result is lane picks[i] of the value, which must lie in the same half as i.
INLINE vec vec_pick_nearby(vec value, ivec picks) {
#if defined(RW_FOR_AVX512)
    return _mm512_permutexvar_ps((__m512i)picks, value);
#elif defined(RW_FOR_AVX2)
    return _mm256_permutevar_ps(value, (__m256i)picks);
#else
    return (vec){value[picks[0]], value[picks[1]], value[picks[2]], value[picks[3]]};
#endif
}

// Whether any lane of a comparison is set.
INLINE bool vec_any(ivec mask) {
#if defined(RW_FOR_AVX512)
    return _mm512_movepi32_mask((__m512i)mask);
#elif defined(X86)
    return X86(movemask_ps)((vec)mask);
#else
    return (mask[0] | mask[1]) | (mask[2] | mask[3]);
#endif
}

// A NaN in `b` is kept and one in `a` may be lost, so vec_max(bound, x) keeps the NaNs of x.
INLINE vec vec_max(vec a, vec b) {
#if defined(X86)
    return X86(max_ps)(a, b);
#elif defined(RW_FOR_NEON)
    return vmaxq_f32(a, b);
#else
    return vec_select(a > b, a, b);
#endif
}

// Treats NaN as vec_max does.
INLINE vec vec_min(vec a, vec b) {
#if defined(X86)
    return X86(min_ps)(a, b);
#elif defined(RW_FOR_NEON)
    return vminq_f32(a, b);
#else
    return vec_select(a < b, a, b);
#endif
}

INLINE ivec vec_is_nan(vec value) {
    return value != value; // NOLINT(misc-redundant-expression)
}

// These two keep a NaN on either side.
INLINE vec vec_maximum(vec a, vec b) {
    return vec_select(vec_is_nan(a), a, vec_max(a, b));
}

INLINE vec vec_minimum(vec a, vec b) {
    return vec_select(vec_is_nan(a), a, vec_min(a, b));
}

// The greatest lane, unless one is NaN.
INLINE float vec_greatest(vec value) {
#if defined(RW_FOR_AVX512)
    return _mm512_reduce_max_ps(value);
#else
#if LANES == 8
    value = vec_max(value, __builtin_shufflevector(value, value, 4, 5, 6, 7, 0, 1, 2, 3));
#endif
    float low = value[0] > value[1] ? value[0] : value[1];
    float high = value[2] > value[3] ? value[2] : value[3];
    return low > high ? low : high;
#endif
}

// As vec_load_partial, with `padding` in the other lanes.
INLINE vec vec_load_padded(const float *from, size_t count, float padding) {
    return vec_select(vec_lane_numbers() < (int32_t)count, vec_load_partial(from, count),
                      vec_splat(padding));
}

INLINE vec vec_abs(vec value) {
    return (vec)((ivec)value & INT32_MAX);
}

INLINE vec vec_sqrt(vec value) {
#if defined(X86)
    return X86(sqrt_ps)(value);
#elif defined(RW_FOR_NEON)
    return vsqrtq_f32(value);
#else
    UNROLL for (int i = 0; i < LANES; i++) value[i] = __builtin_sqrtf(value[i]);
    return value;
#endif
}

INLINE float vec_sum(vec value) {
#if defined(RW_FOR_AVX512)
    return _mm512_reduce_add_ps(value);
#elif defined(RW_FOR_AVX2)
    __m128 half = _mm256_castps256_ps128(value) + _mm256_extractf128_ps(value, 1);
    return (half[0] + half[2]) + (half[1] + half[3]);
#else
    return (value[0] + value[2]) + (value[1] + value[3]);
#endif
}

// Every other lane of two vectors, from lane i on, for __builtin_shufflevector.
#define EVERY_OTHER_4(i) (i), (i) + 2, (i) + 4, (i) + 6
#if LANES == 16
#define EVERY_OTHER(i)                                                                             \
    EVERY_OTHER_4(i), EVERY_OTHER_4((i) + 8), EVERY_OTHER_4((i) + 16), EVERY_OTHER_4((i) + 24)
#elif LANES == 8
#define EVERY_OTHER(i) EVERY_OTHER_4(i), EVERY_OTHER_4((i) + 8)
#else
#define EVERY_OTHER(i) EVERY_OTHER_4(i)
#endif

// Lanes 0 to LANES/2 of `a` and `b` in turn, and the same for their upper halves.
#define ZIP_2(i) (i), (i) + LANES, (i) + 1, (i) + 1 + LANES
#if LANES == 16
#define ZIP(i) ZIP_2(i), ZIP_2((i) + 2), ZIP_2((i) + 4), ZIP_2((i) + 6)
#elif LANES == 8
#define ZIP(i) ZIP_2(i), ZIP_2((i) + 2)
#else
#define ZIP(i) ZIP_2(i)
#endif

INLINE void vec_transpose(vec square[LANES]) {
#if LANES == 8
    // AVX2 is slow across the halves of a vector, so only the last round goes that way.
    vec twos[8], fours[8];
    UNROLL for (size_t i = 0; i < 8; i += 2) {
        twos[i] = __builtin_shufflevector(square[i], square[i + 1], ZIP_2(0), ZIP_2(4));
        twos[i + 1] = __builtin_shufflevector(square[i], square[i + 1], ZIP_2(2), ZIP_2(6));
    }
    UNROLL for (size_t i = 0; i < 8; i += 2) {
        vec a = twos[i / 4 * 4 + i / 2 % 2], b = twos[i / 4 * 4 + i / 2 % 2 + 2];
        fours[i] = __builtin_shufflevector(a, b, 0, 1, 8, 9, 4, 5, 12, 13);
        fours[i + 1] = __builtin_shufflevector(a, b, 2, 3, 10, 11, 6, 7, 14, 15);
    }
    UNROLL for (size_t i = 0; i < 4; i++) {
        square[i] = __builtin_shufflevector(fours[i], fours[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
        square[i + 4] = __builtin_shufflevector(fours[i], fours[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
#else
    UNROLL for (int round = 0; round < __builtin_ctz(LANES); round++) {
        vec zipped[LANES];
        UNROLL for (size_t i = 0; i < LANES / 2; i++) {
            vec a = square[i], b = square[i + LANES / 2];
            zipped[2 * i] = __builtin_shufflevector(a, b, ZIP(0));
            zipped[2 * i + 1] = __builtin_shufflevector(a, b, ZIP(LANES / 2));
        }
        UNROLL for (size_t i = 0; i < LANES; i++) square[i] = zipped[i];
    }
#endif
}

enum { LINE_BYTES = 64, LINE_FLOATS = 16 }; // of a cache line

// Starts to fetch a line into L2. The address need not be valid.
INLINE void prefetch_far(uintptr_t address) {
    __builtin_prefetch((const void *)address, 0, 2); // NOLINT(performance-no-int-to-ptr)
}

// The same into L1.
INLINE void prefetch_near(uintptr_t address) {
    __builtin_prefetch((const void *)address); // NOLINT(performance-no-int-to-ptr)
}
