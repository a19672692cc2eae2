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

// Reads only the first `count` <= LANES words, from any address.
INLINE ivec ivec_load_words(const void *from, size_t count) {
#if LANES > 4 && defined(VECTOR_REGISTER)
    return count == LANES ? ivec_load(from) : (ivec)vec_load_partial(from, count);
#else
    ivec result = {0};
    if (count == LANES)
        return ivec_load(from);
    memcpy(&result, from, 4 * count);
    return result;
#endif
}

// Reads only the first `count` bytes of a vector; the others are zero.
INLINE byte_vec vec_load_some_bytes(const uint8_t *from, size_t count) {
    if (__builtin_constant_p(count) && count == sizeof(byte_vec))
        return (byte_vec)ivec_load(from);
#if defined(RW_FOR_AVX512) && defined(VECTOR_REGISTER)
    return (byte_vec)_mm512_maskz_loadu_epi8(UINT64_MAX >> (64 - count), from);
#else
    if (count % 4 == 0)
        return (byte_vec)ivec_load_words(from, count / 4);
    byte_vec bytes = {0};
    memcpy(&bytes, from, count);
    return bytes;
#endif
}

// Writes the first `count` bytes of one of 1, 2 or 4 equal parts.
INLINE void vec_store_part(uint8_t *to, byte_vec bytes, size_t part, size_t parts, size_t count) {
#if LANES == 16 && defined(VECTOR_REGISTER) // The compiler would go through memory.
    __m256i half = 2 * part < parts ? _mm512_castsi512_si256((__m512i)bytes)
                                    : _mm512_extracti64x4_epi64((__m512i)bytes, 1);
    __m128i quarter = part % 2 ? _mm256_extracti128_si256(half, 1) : _mm256_castsi256_si128(half);
    if (parts == 1)
        memcpy(to, &bytes, count);
    else if (parts == 2)
        memcpy(to, &half, count);
    else
        _mm_mask_storeu_epi8(to, (__mmask16)((1U << count) - 1), quarter);
#else
    memcpy(to, (const uint8_t *)&bytes + part * sizeof bytes / parts, count);
#endif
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

// For a tile's sums, of 32 or 16 bits. Left alone, the compiler reorders integer sums and runs out
// of registers, or moves each to another register at every step.
INLINE ivec ivec_accumulate(ivec sums, ivec more, int bits) {
#if defined(X86) && LANES > 4 && defined(VECTOR_REGISTER)
    if (bits == 32)
        __asm__("vpaddd %1, %0, %0" : "+v"(sums) : "v"(more));
    else
        __asm__("vpaddw %1, %0, %0" : "+v"(sums) : "v"(more));
    return sums;
#else
    return ivec_in_register(bits == 32 ? ivec_add(sums, more)
                                       : (ivec)((ushort_vec)sums + (ushort_vec)more));
#endif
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

// A word is the four bytes of one lane. A level either has an instruction for the dot product of
// two words, or takes their even and their odd bytes in turn, widened to 16 bits.
#if defined(RW_FOR_DOT)
#define HAS_DOT true
#else
#define HAS_DOT false
#endif
// x86's older product of bytes is twice as fast as that, but its sums have only 16 bits.
#if !defined(RW_FOR_DOT) && defined(X86) && LANES > 4
#define HAS_SHORT_SUMS true
#else
#define HAS_SHORT_SUMS false
#endif
// Whether the left side's bytes are signed. The right side's always are.
#if defined(RW_FOR_DOT) && !defined(X86)
#define LEFT_IS_SIGNED true
#else
#define LEFT_IS_SIGNED false
#endif

// The even (0) or the odd (1) bytes of words, as 16-bit numbers.
INLINE ivec vec_half_of_words(ivec words, size_t half, bool is_signed) {
    if (!is_signed)
        return (ivec)(half ? (ushort_vec)words >> 8 : (ushort_vec)words & 0xff);
    return (ivec)((short_vec)((ushort_vec)words << (half ? 0 : 8)) >> 8);
}

// The first or the second halves of each 16 bytes of `a` and `b`, by turns, in items of `size`.
INLINE byte_vec vec_zip_halves(byte_vec a, byte_vec b, size_t half, size_t size) {
#if defined(X86)
    x86_integers x = (x86_integers)a, y = (x86_integers)b;
    return (byte_vec)(size == 1 ? (half ? X86(unpackhi_epi8)(x, y) : X86(unpacklo_epi8)(x, y))
                                : (half ? X86(unpackhi_epi16)(x, y) : X86(unpacklo_epi16)(x, y)));
#elif defined(RW_FOR_NEON)
    uint16x8_t x = (uint16x8_t)a, y = (uint16x8_t)b;
    return size == 1 ? (byte_vec)(half ? vzip2q_u8(a, b) : vzip1q_u8(a, b))
                     : (byte_vec)(half ? vzip2q_u16(x, y) : vzip1q_u16(x, y));
#else
    byte_vec zipped = {0};
    UNROLL for (size_t i = 0; i < 16; i++) zipped[i] =
        (i / size % 2 ? b : a)[8 * half + i / size / 2 * size + i % size];
    return zipped;
#endif
}

// Word i of the four results has byte i of each of the four vectors.
INLINE void vec_interleave_bytes(const byte_vec bytes[4], ivec words[4]) {
    byte_vec spread[4];
    UNROLL for (size_t i = 0; i < 4; i++) {
        ivec own = (ivec)bytes[i];
#if LANES == 16
        own =
            __builtin_shufflevector(own, own, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
#elif LANES == 8
        own = __builtin_shufflevector(own, own, 0, 2, 4, 6, 1, 3, 5, 7);
#endif
        spread[i] = (byte_vec)own;
    }
    UNROLL for (size_t i = 0; i < 4; i++) words[i] =
        (ivec)vec_zip_halves(vec_zip_halves(spread[0], spread[1], i / 2, 1),
                             vec_zip_halves(spread[2], spread[3], i / 2, 1), i % 2, 2);
}

// sums + the dot product of the words in each lane
INLINE ivec vec_dot_words(ivec left, ivec right, ivec sums) {
#if !defined(RW_FOR_DOT)
    UNROLL for (size_t half = 0; half < 2; half++) sums =
        ivec_add(sums, vec_dot_shorts(vec_half_of_words(left, half, false),
                                      vec_half_of_words(right, half, true)));
    return sums;
#elif defined(RW_FOR_AVX512) && defined(VECTOR_REGISTER) // As in ivec_accumulate.
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(left), "v"(right));
    return sums;
#elif defined(RW_FOR_AVX512)
    return (ivec)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)left, (__m512i)right);
#elif defined(RW_FOR_AVX2)
    return (ivec)_mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)left, (__m256i)right);
#else
    return vdotq_s32(sums, (int8x16_t)left, (int8x16_t)right);
#endif
}

// sums + vec_dot_shorts(left, right)
INLINE ivec vec_add_dot_shorts(ivec left, ivec right, ivec sums) {
#if defined(RW_FOR_DOT) && defined(RW_FOR_AVX512)
    return ivec_in_register(
        (ivec)_mm512_dpwssd_epi32((__m512i)sums, (__m512i)left, (__m512i)right));
#elif defined(RW_FOR_DOT) && defined(RW_FOR_AVX2)
    return ivec_in_register(
        (ivec)_mm256_dpwssd_avx_epi32((__m256i)sums, (__m256i)left, (__m256i)right));
#else
    return ivec_accumulate(sums, vec_dot_shorts(left, right), 32);
#endif
}

// The dot products of pairs of bytes below 128 with pairs of signed ones, which fit 16 bits.
INLINE ivec vec_dot_to_shorts(ivec small, ivec bytes) {
#if defined(X86) && LANES > 4
    return (ivec)X86(maddubs_epi16)((x86_integers)small, (x86_integers)bytes);
#else
    ushort_vec total = {0};
    UNROLL for (size_t half = 0; half < 2; half++) total +=
        (ushort_vec)vec_half_of_words(small, half, false) *
        (ushort_vec)vec_half_of_words(bytes, half, true);
    return (ivec)total;
#endif
}

INLINE ivec vec_sum_shorts(ivec shorts) {
    return vec_dot_shorts(shorts, 0x10001 + (ivec){0});
}

// Adds the dot products of four numbers below 16 with four signed bytes above -128. Where `parts`
// are pairs of 16-bit sums, eight calls still fit; vec_sum_parts then gives each lane's total.
INLINE ivec vec_dot_nibbles(ivec nibbles, ivec bytes, ivec parts) {
    return HAS_DOT ? vec_dot_words(nibbles, bytes, parts)
                   : ivec_accumulate(parts, vec_dot_to_shorts(nibbles, bytes), 16);
}

INLINE ivec vec_sum_parts(ivec parts) {
    return HAS_DOT ? parts : vec_sum_shorts(parts);
}

#if HAS_SHORT_SUMS
// A bit for each lane of a comparison.
INLINE uint32_t vec_lane_bits(ivec mask) {
#if defined(RW_FOR_AVX512)
    return _mm512_movepi32_mask((__m512i)mask);
#else
    return (uint32_t)_mm256_movemask_ps((vec)mask);
#endif
}
#endif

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

// The bytes of four vectors, in order.
INLINE byte_vec vec_quantize_four(const vec steps[4], float zero, bool is_signed) {
#if defined(X86)
    // The conversion makes the least integer of NaN, and of all that is too large.
    x86_integers whole[4], halves[2];
    UNROLL for (size_t i = 0; i < 4; i++) whole[i] =
        X86(cvtps_epi32)(vec_min(vec_splat(1024), steps[i]));
    int16_t middle = (int16_t)((int32_t)zero + (is_signed ? 128 : 0));
    UNROLL for (size_t i = 0; i < 2; i++) halves[i] = X86(adds_epi16)(
        X86(packs_epi32)(whole[2 * i], whole[2 * i + 1]), (x86_integers)((short_vec){0} + middle));
    // Each 16 bytes are packed on their own.
    ivec words =
        (ivec)((byte_vec)X86(packus_epi16)(halves[0], halves[1]) ^ (uint8_t)(is_signed ? 0x80 : 0));
#if LANES == 16
    words =
        __builtin_shufflevector(words, words, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
#elif LANES == 8 // Zen is slow to permute a whole vector.
    __m128i low = _mm256_castsi256_si128((__m256i)words);
    __m128i high = _mm256_extracti128_si256((__m256i)words, 1);
    words = __builtin_shufflevector((__v4si)_mm_unpacklo_epi32(low, high),
                                    (__v4si)_mm_unpackhi_epi32(low, high), 0, 1, 2, 3, 4, 5, 6, 7);
#endif
    return (byte_vec)words;
#else
    ivec whole[4];
    UNROLL for (size_t i = 0; i < 4; i++) whole[i] = vec_quantize(steps[i], zero, is_signed);
    byte_vec halves[2];
    UNROLL for (size_t i = 0; i < 2; i++) halves[i] = (byte_vec)__builtin_shufflevector(
        (short_vec)whole[2 * i], (short_vec)whole[2 * i + 1], EVERY_OTHER_4(0), EVERY_OTHER_4(8));
    return __builtin_shufflevector(halves[0], halves[1], EVERY_OTHER_4(0), EVERY_OTHER_4(8),
                                   EVERY_OTHER_4(16), EVERY_OTHER_4(24));
#endif
}
