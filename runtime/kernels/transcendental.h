// Transcendental functions of vectors, inline so that they fuse with their callers' loops.
//
// Each is within a few units in the last place, keeps NaN and has the right limits at both
// infinities. Results too small to be normal are zero. Coefficients are minimax fits, highest
// degree first.
#pragma once

#include "kernels/vector.h"

#include <math.h>

#define POLYNOMIAL(x, ...)                                                                         \
    vec_polynomial(x, (const float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float))

INLINE vec vec_polynomial(vec x, const float *coefficients, size_t count) {
    vec sum = vec_splat(coefficients[0]);
    UNROLL for (size_t i = 1; i < count; i++) sum = vec_fma(sum, x, vec_splat(coefficients[i]));
    return sum;
}

INLINE vec vec_clamp(vec x, float low, float high) {
    return vec_min(vec_splat(high), vec_max(vec_splat(low), x));
}

// Adding this leaves a small number's nearest integer in the low bits of the sum.
#define ROUNDER 0x1.8p23f
#define LN2_HIGH 0x1.62e4p-1f // Short, so that its products with exponents are exact.
#define LN2_LOW 0x1.7f7d1cp-20f

// x * 2^n, for x near 1 and a whole n in [-126, 129].
INLINE vec vec_scale(vec x, vec n) {
#if defined(RW_FOR_AVX512)
    return _mm512_scalef_ps(x, n);
#else
    // Two factors, since 2^128 is no float.
    ivec whole = (ivec)((uvec)(n + ROUNDER) - (uvec)vec_splat(ROUNDER)), half = whole >> 1;
    return x * (vec)((uvec)(half + 127) << 23) * (vec)((uvec)(whole - half + 127) << 23);
#endif
}

// The same in fewer steps, for n in [-126, 127]; 128 overflows. `rounded` is n + ROUNDER.
INLINE vec vec_scale_moderately(vec x, vec rounded) {
#if defined(RW_FOR_AVX512)
    return _mm512_scalef_ps(x, rounded - ROUNDER);
#else
    return x * (vec)(((uvec)rounded + 127) << 23);
#endif
}

// Splits x into n * ln 2 + r, and returns r.
INLINE vec vec_reduce_by_ln2(vec x, vec *rounded) {
    *rounded = vec_fma(x, vec_splat((float)M_LOG2E), vec_splat(ROUNDER));
    vec n = *rounded - ROUNDER;
    return vec_fma(n, vec_splat(-LN2_LOW), vec_fma(n, vec_splat(-LN2_HIGH), x));
}

INLINE vec vec_exp_of_remainder(vec r) {
    return POLYNOMIAL(r, 0.0082903076f, 0.0418979637f, 0.166676372f, 0.499991506f, 0.999999702f, 1);
}

// 2^x, for x in [-127, 128], as two factors, so that a sum can take it in with one instruction.
// The ends give 0 and infinity.
typedef struct power_of_two {
    vec fraction, whole;
} power_of_two;

INLINE power_of_two vec_exp2(vec x) {
    const float rounder = ROUNDER + 127;
    vec rounded = x + rounder, r = x - (rounded - rounder);
    return (power_of_two){
        POLYNOMIAL(r, 0.00132647273f, 0.00967151299f, 0.0555073358f, 0.240222424f, 0.693147004f, 1),
        (vec)((uvec)rounded << 23)};
}

#define LEAST_EXPONENT (-87.3365f) // The logarithm of the least normal float.

INLINE vec vec_exp(vec x) {
    vec rounded, r = vec_reduce_by_ln2(vec_clamp(x, LEAST_EXPONENT, 89), &rounded);
    vec result = vec_scale(vec_exp_of_remainder(r), rounded - ROUNDER);
    return vec_select(x < LEAST_EXPONENT, vec_splat(0), result);
}

// For x <= 0, as in a softmax.
INLINE vec vec_exp_nonpositive(vec x) {
    vec rounded, r = vec_reduce_by_ln2(vec_max(vec_splat(LEAST_EXPONENT), x), &rounded);
    vec result = vec_scale_moderately(vec_exp_of_remainder(r), rounded);
    return vec_select(x < LEAST_EXPONENT, vec_splat(0), result);
}

// e^x - 1, for x in [-87, 87].
INLINE vec vec_expm1_moderate(vec x) {
    vec rounded, r = vec_reduce_by_ln2(x, &rounded);
    vec small = vec_fma(
        POLYNOMIAL(r, 0.00138825213f, 0.00836651865f, 0.0416672006f, 0.166665435f, 0.49999997f),
        r * r, r);
    vec power = vec_scale_moderately(vec_splat(1), rounded);
    return vec_fma(small, power, power - 1);
}

INLINE vec vec_log(vec x) {
    ivec subnormal = x < 0x1p-126f;
    uvec bits = (uvec)vec_select(subnormal, x * 0x1p23f, x);
    // x = 2^n * (1 + r), with 1 + r between the square roots of 1/2 and 2.
    ivec exponent = (ivec)(bits - (uvec)vec_splat((float)M_SQRT1_2)) >> 23;
    vec r = (vec)(bits - ((uvec)exponent << 23)) - 1;
    vec n = __builtin_convertvector(exponent - (subnormal & 23), vec);
    vec curve = POLYNOMIAL(r, 0.0873483643f, -0.143075183f, 0.149179742f, -0.165705085f,
                           0.199620724f, -0.250017554f, 0.333339512f, -0.499999911f);
    vec result = vec_fma(n, vec_splat(LN2_HIGH), vec_fma(curve, r * r, n * LN2_LOW) + r);
    result = vec_select(x < INFINITY, result, x);
    return vec_select(x <= 0, vec_select(x == 0, vec_splat(-INFINITY), vec_splat(NAN)), result);
}

// For an exponent that is no integer. The error grows with the logarithm of the result.
INLINE vec vec_power(vec x, float exponent) {
    return vec_exp(vec_log(vec_select(x == -INFINITY, -x, x)) * exponent);
}

INLINE vec vec_round(vec x) {
    const float whole = 0x1p23f; // From here on there are no fractions.
    vec size = vec_abs(x), rounded = vec_select(size < whole, size + whole - whole, size);
    return (vec)((ivec)rounded | ((ivec)x & INT32_MIN));
}

INLINE vec vec_floor(vec x) {
    vec rounded = vec_round(x);
    return vec_select(rounded > x, rounded - 1, rounded);
}

// Its error is small beside 1. Large angles need more digits of pi than fit here, and go to libm.
static inline vec vec_sinusoid(vec x, bool cosine) {
    if (vec_any(vec_abs(x) > 8192)) {
        for (int i = 0; i < LANES; i++)
            x[i] = cosine ? cosf(x[i]) : sinf(x[i]);
        return x;
    }
    // x = turns * pi + r. The leading parts of pi are short, so that their products are exact.
    float phase = cosine ? 0.5f : 0;
    vec rounded = vec_fma(x, vec_splat((float)M_1_PI), vec_splat(phase)) + ROUNDER;
    vec turns = rounded - ROUNDER - phase;
    vec r = x - turns * 0x1.92p1f - turns * 0x1.fb4p-11f - turns * 0x1.4442d2p-23f;
    vec sine =
        r * POLYNOMIAL(r * r, 2.60402385e-06f, -0.00019808847f, 0.00833305623f, -0.166666597f, 1);
    // At its peaks it must be 1, and never more: Acos or a square root may follow.
    sine = vec_clamp(vec_select(vec_abs(r) > 1.5706f, r, sine), -1, 1);
    return (vec)((uvec)sine ^ (uvec)rounded << 31);
}

INLINE vec vec_tanh(vec x) {
    vec e = vec_expm1_moderate(vec_clamp(x + x, -20, 20));
    return e / (e + 2);
}

// 1 + e^-x. It needs no care for underflow, which the 1 hides.
INLINE vec vec_sigmoid_denominator(vec x) {
    vec rounded, r = vec_reduce_by_ln2(vec_clamp(-x, -20, 89), &rounded);
    return 1 + vec_scale_moderately(vec_exp_of_remainder(r), rounded);
}

INLINE vec vec_sigmoid(vec x) {
    return 1 / vec_sigmoid_denominator(x);
}

// x * sigmoid(gate), with an error that is small beside x.
INLINE vec vec_gated(vec x, vec gate) {
#if defined(RW_FOR_AVX512)
    // These instructions are right at the infinities, and together cheaper than a division.
    vec exponent = gate * (float)-M_LOG2E;
    vec fraction = _mm512_reduce_ps(exponent, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
    vec power = POLYNOMIAL(fraction, 0.00186713017f, 0.00901702978f, 0.0557999127f, 0.240164444f,
                           0.693151295f, 1);
    vec denominator = 1 + (vec)_mm512_scalef_ps(power, exponent);
    vec guess = _mm512_rcp14_ps(denominator);
    vec error = vec_min(vec_fma(-guess, denominator, vec_splat(1)), vec_splat(1)); // Not 0 * inf.
    return x * vec_fma(guess, error, guess);
#else
    power_of_two power = vec_exp2(vec_clamp(gate * (float)-M_LOG2E, -30, 128));
    return x / vec_fma(power.fraction, power.whole, vec_splat(1));
#endif
}

INLINE vec vec_swish(vec x) {
    return vec_gated(x, x);
}

INLINE vec vec_hard_swish(vec x) {
    return x * (vec_clamp(x + 3, 0, 6) * (1.0f / 6));
}

INLINE vec vec_elu(vec x) {
    return vec_select(x < 0, vec_expm1_moderate(vec_clamp(x, -20, 0)), x);
}

INLINE vec vec_softplus(vec x) {
    vec small = vec_exp_nonpositive(-vec_abs(x)), sum = 1 + small;
    vec lost_in_sum = (small - (sum - 1)) / sum;
    return vec_max(vec_splat(0), x) + (vec_log(sum) + lost_in_sum);
}

INLINE vec vec_erfc(vec x) {
    vec size = vec_min(vec_splat(10), vec_abs(x)),
        t = 1 / vec_fma(size, vec_splat(0.5f), vec_splat(1));
    vec ratio =
        t * POLYNOMIAL(t, -0.0588906743f, 0.28370145f, -0.485382617f, 0.275976866f, -0.0251767561f,
                       0.202069432f, 0.243261114f, 0.282353461f, 0.282087684f);
    // The square of the leading half of the bits is exact; e^-x² would magnify its rounding.
    vec leading = (vec)((ivec)size & ~0xfff), rest = (leading - size) * (leading + size);
    vec tail = vec_exp_nonpositive(-leading * leading) * (vec_exp_of_remainder(rest) * ratio);
    return vec_select(x < 0, 2 - tail, tail);
}

// The normal distribution's mass between 0 and x >= 0, with an absolute error below 2e-7. From 6
// on, it is one half.
INLINE vec vec_normal_mass(vec x) {
    power_of_two tail = vec_exp2(POLYNOMIAL(vec_min(vec_splat(6), x), 2.50348476e-05f,
                                            -0.000699172204f, 0.00785383396f, -0.0530703701f,
                                            -0.459014028f, -1.15112889f, -0.999999523f));
    return vec_fma(-tail.fraction, tail.whole, vec_splat(0.5f));
}

// `size`, negated where x has its sign set.
INLINE vec vec_signed_as(vec size, vec x) {
    return (vec)((ivec)size ^ ((ivec)x & INT32_MIN));
}

INLINE vec vec_erf(vec x) {
    vec size = vec_abs(x), far = 2 * vec_normal_mass(size * (float)M_SQRT2);
    vec near = x * POLYNOMIAL(x * x, 7.8539073e-05f, -0.000801020884f, 0.00518832961f,
                              -0.0268538129f, 0.112835854f, -0.37612626f, 1.12837911f);
    return vec_select(size < 1, near, vec_signed_as(far, x));
}

// Both GELUs, like swish, give NaN at minus infinity, as their formulas do.
INLINE vec vec_gelu(vec x) {
    return x * (0.5f + vec_signed_as(vec_normal_mass(vec_abs(x)), x));
}

INLINE vec vec_gelu_tanh(vec x) {
    const float factor = (float)(M_2_SQRTPI * M_SQRT2); // Twice the square root of 2/pi.
    return vec_gated(x, x * POLYNOMIAL(x * x, 0.044715f * factor, factor));
}
