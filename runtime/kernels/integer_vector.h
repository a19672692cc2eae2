// The vector vocabulary for bytes. Each instruction set's own code for them is all here.
#pragma once

#include "kernels/transcendental.h"

#if LANES == 16
typedef __m512i x86_integers;
#elif LANES == 8
typedef __m256i x86_integers;
#elif defined(X86)
#include <emmintrin.h>
typedef __m128i x86_integers;
#endif

typedef uint8_t byte_vec __attribute__((vector_size(LANES * 4)));
typedef int16_t short_vec __attribute__((vector_size(LANES * 4)));
typedef uint16_t ushort_vec __attribute__((vector_size(LANES * 4)));

INLINE ivec ivec_load(const void *from) {
    ivec result;
    memcpy(&result, from, sizeof result);
    return result;
}

INLINE void ivec_store(void *to, ivec value) {
    memcpy(to, &value, sizeof value);
}

INLINE ivec ivec_repeat(const void *word) {
    int32_t bits;
    memcpy(&bits, word, sizeof bits);
    return bits + (ivec){0};
}

// As vec_in_register.
INLINE ivec ivec_in_register(ivec value) {
#if defined(VECTOR_REGISTER)
    __asm__("" : VECTOR_REGISTER(value));
#endif
    return value;
}

// These wrap, as ONNX's integer products may.
INLINE ivec ivec_add(ivec a, ivec b) {
    return (ivec)((uvec)a + (uvec)b);
}

INLINE ivec ivec_less_product(ivec a, ivec b, int32_t c) {
    return (ivec)((uvec)a - (uvec)b * (uint32_t)c);
}

// Each of `count` <= LANES unsigned bytes in a lane of its own; the other lanes are zero.
INLINE ivec vec_load_bytes(const uint8_t *from, size_t count) {
#if defined(RW_FOR_AVX512)
    return (ivec)_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8((__mmask16)((1u << count) - 1), from));
#else
    uint8_t bytes __attribute__((vector_size(LANES))) = {0};
    if (count == LANES)
        memcpy(&bytes, from, LANES);
    else
        for (size_t i = 0; i < count; i++)
            bytes[i] = from[i];
#if defined(RW_FOR_AVX2)
    return (ivec)_mm256_cvtepu8_epi32(_mm_set_epi64x(0, (long long)bytes));
#else
    return __builtin_convertvector(bytes, ivec);
#endif
#endif
}

INLINE ivec vec_load_signed_bytes(const uint8_t *from, size_t count) {
    return (vec_load_bytes(from, count) ^ 0x80) - 0x80;
}

// Writes the low bytes of the first `count` <= LANES lanes.
INLINE void vec_store_bytes(uint8_t *to, ivec value, size_t count) {
#if defined(RW_FOR_AVX512)
    _mm_mask_storeu_epi8(to, (__mmask16)((1u << count) - 1), _mm512_cvtepi32_epi8((__m512i)value));
#else
#if defined(RW_FOR_AVX2)
    ivec halves = (ivec)_mm256_shuffle_epi8((__m256i)value, _mm256_set1_epi32(0x0c080400));
    byte_vec bytes = (byte_vec)__builtin_shufflevector(halves, halves, 0, 4, 0, 4, 0, 4, 0, 4);
#else
    uint8_t bytes __attribute__((vector_size(LANES))) =
        __builtin_convertvector(value, __typeof__(bytes));
#endif
    if (count == LANES)
        memcpy(to, &bytes, LANES);
    else
        for (size_t i = 0; i < count; i++)
            to[i] = bytes[i];
#endif
}

// 2 * LANES signed bytes, each widened to 16 bits.
INLINE short_vec vec_load_byte_pairs(const void *from) {
    int8_t bytes __attribute__((vector_size(LANES * 2)));
    memcpy(&bytes, from, sizeof bytes);
#if defined(RW_FOR_AVX512)
    return (short_vec)_mm512_cvtepi8_epi16((__m256i)bytes);
#elif defined(RW_FOR_AVX2)
    return (short_vec)_mm256_cvtepi8_epi16((__m128i)bytes);
#else
    return __builtin_convertvector(bytes, short_vec);
#endif
}

// In each lane, the dot product of two pairs of signed 16-bit numbers.
INLINE ivec vec_dot_shorts(ivec a, ivec b) {
#if defined(X86)
    return (ivec)X86(madd_epi16)((x86_integers)a, (x86_integers)b);
#elif defined(RW_FOR_NEON)
    return vpaddq_s32(vmull_s16(vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b)),
                      vmull_high_s16((int16x8_t)a, (int16x8_t)b));
#else
    return ((ivec)((uvec)a << 16) >> 16) * ((ivec)((uvec)b << 16) >> 16) + (a >> 16) * (b >> 16);
#endif
}

// A word is what one lane multiplies at once: four bytes where there is an instruction for that,
// and else two, which are widened to 16 bits. (x86's older product of bytes saturates.)
#if defined(RW_FOR_DOT)
#define WORD_ITEMS 4
#else
#define WORD_ITEMS 2
#endif
// Whether the first operand of vec_dot_words is signed. The second always is.
#if defined(RW_FOR_DOT) && defined(X86)
#define LEFT_IS_SIGNED false
#else
#define LEFT_IS_SIGNED true
#endif

// A vector of words from WORD_ITEMS * LANES signed bytes.
INLINE ivec vec_load_words(const void *from) {
    return WORD_ITEMS == 4 ? ivec_load(from) : (ivec)vec_load_byte_pairs(from);
}

// sums + the dot product of the words in each lane
INLINE ivec vec_dot_words(ivec left, ivec right, ivec sums) {
#if !defined(RW_FOR_DOT)
    return ivec_add(sums, vec_dot_shorts(left, right));
#elif defined(RW_FOR_AVX512)
    return (ivec)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)left, (__m512i)right);
#elif defined(RW_FOR_AVX2)
    return (ivec)_mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)left, (__m256i)right);
#else
    return vdotq_s32(sums, (int8x16_t)left, (int8x16_t)right);
#endif
}

// Adds the dot products of four numbers below 16 with four signed bytes above -128. Where `parts`
// are pairs of 16-bit sums, eight calls still fit; vec_sum_parts then gives each lane's total.
INLINE ivec vec_dot_nibbles(ivec nibbles, ivec bytes, ivec parts) {
#if defined(RW_FOR_DOT)
    return vec_dot_words(nibbles, bytes, parts);
#elif defined(X86) && LANES > 4
    return (ivec)((short_vec)parts +
                  (short_vec)X86(maddubs_epi16)((x86_integers)nibbles, (x86_integers)bytes));
#else
    short_vec a = (short_vec)nibbles, b = (short_vec)bytes;
    short_vec even = (a & 0xff) * ((short_vec)((ushort_vec)b << 8) >> 8);
    return (ivec)((short_vec)parts + even + (a >> 8) * (b >> 8));
#endif
}

INLINE ivec vec_sum_parts(ivec parts) {
    return WORD_ITEMS == 4 ? parts : vec_dot_shorts(parts, 0x10001 + (ivec){0});
}

INLINE byte_vec vec_max_bytes(byte_vec a, byte_vec b) {
#if defined(X86)
    return (byte_vec)X86(max_epu8)((x86_integers)a, (x86_integers)b);
#else
    return ((byte_vec)(a > b) & a) | ((byte_vec)(a <= b) & b);
#endif
}

// ---- Quantizing

// ROUNDER plus the nearest whole number to x in [low, high], or plus `low` for NaN. So the low bits
// are that number, and taking ROUNDER away leaves it as a float.
INLINE vec vec_round_within(vec x, float low, float high) {
#if defined(X86)
    x = vec_max(x, vec_splat(low));
#else
    x = vec_select(x > low, x, vec_splat(low));
#endif
    return vec_min(x, vec_splat(high)) + ROUNDER;
}

// What is left when the zero point is taken away, as vec_round_within gives it.
INLINE vec vec_round_steps(vec steps, float zero, bool is_signed) {
    float least = is_signed ? -128 : 0;
    return vec_round_within(steps, least - zero, least + 255 - zero);
}

// The result is in the low byte of each lane.
INLINE ivec vec_quantize(vec steps, float zero, bool is_signed) {
    return (ivec)vec_round_steps(steps, zero, is_signed) + (int32_t)zero;
}
