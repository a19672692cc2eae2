// The one list of kernels, and the choice of an instruction set at run time.
//
// To add a kernel: give it a line in RW_KERNELS, define `KERNEL(name)` in a file that includes
// kernels/vector.h, and list that file in vector_kernels in local.mk. Call it as
// `kernels->name(...)`.
#pragma once

#include "kernels/attention.h"
#include "kernels/convolution.h"
#include "kernels/gemm.h"
#include "kernels/program.h"
#include "kernels/quantized.h"
#include "kernels/rows.h"

#include <stdbool.h>
#include <stddef.h>

// X(result, name, parameters)
// clang-format off
#define RW_KERNELS(X) \
    X(void, program, (const rw_program *program, const rw_operand *operands, const rw_tile *tile)) \
    /* Of each row times `scale`, which is positive. */ \
    X(void, softmax, (const rw_rows *job, float scale)) \
    X(void, log_softmax, (const rw_rows *job)) \
    X(void, normalize, (const rw_rows *job, rw_norm norm)) \
    X(void, rotate, (const rw_rows *job, rw_rotation rotation)) \
    X(void, thin_product, (const rw_thin_product *job)) \
    X(void, weigh_scores, (const rw_score_block *job)) \
    X(void, weighted_means, (const rw_weighted_means *job)) \
    /* Of the input. No NaN is. */ \
    X(bool, all_within, (const rw_rows *job, float low, float high)) \
    /* One result for each row, or one row of results for the columns, over `divisor`. */ \
    X(void, fold_rows, (const rw_rows *job, rw_fold fold, float divisor)) \
    X(void, fold_columns, (const rw_rows *job, rw_fold fold, float divisor)) \
    X(void, pool, (const rw_pool_line *job)) \
    /* The output has the job's rows and columns, and the input is its transpose. */ \
    X(void, transpose, (const rw_rows *job)) \
    X(void, widen, (float *to, const void *from, rw_narrow kind, size_t count)) \
    /* Rounds to nearest even for the 16-bit floats, and toward zero for integers. No bool. */ \
    X(void, narrow, (void *to, const float *from, rw_narrow kind, size_t count)) \
    X(void, resize, (const rw_resize_line *job)) \
    /* The layout of a right side; the caller supplies its `data`. Its depth is cut, here and in \
       rw_gemm, only at the ends of `runs` equal runs or at multiples of 16. */ \
    X(rw_packed, packed_layout, (size_t depth, size_t columns, size_t runs)) \
    /* Fills a span of the depth from [depth.count][columns], or from its transpose. */ \
    X(void, pack, (const rw_packed *packed, rw_span depth, const float *from, size_t stride, \
                   bool transposed)) \
    /* The first `rows` rows of a product; `columns` starts at a panel. */ \
    X(void, gemm, (const rw_gemm *gemm, size_t rows, rw_span columns)) \
    X(void, rescale, (const rw_rescale *job, const rw_tile *tile)) \
    /* Whether `gemm` takes pairs of bfloat16; and their makers, whose depths count pairs. */ \
    X(bool, multiplies_pairs, (void)) \
    X(void, pair_rows, (float *to, size_t to_stride, const float *from, size_t from_stride, \
                        size_t rows, size_t pairs)) \
    X(void, pack_pairs, (const rw_packed *packed, rw_span depth, const float *from, \
                         size_t stride, bool transposed)) \
    /* Makes the windows of some output pixels the left side of `gemm`. */ \
    X(void, point_at_windows, (rw_gemm *gemm, const rw_windows *windows, rw_span pixels, \
                               void *scratch)) \
    X(void, depthwise, (const rw_depthwise *job, rw_span output_lines)) \
    /* Fills 4 * weights->size floats. */ \
    X(void, winograd_weights, (const rw_packed *weights, float *transformed)) \
    /* For each column of a [9][channels][columns] filter, how large an output's terms must be, \
       as a multiple of its patch's largest input, for the transforms to round it no worse. */ \
    X(void, winograd_margins, (const float *filter, size_t channels, size_t columns, \
                               float *margins)) \
    X(void, winograd, (const rw_winograd *job, rw_span patches, rw_span columns, void *scratch)) \
    /* The least and the greatest of these floats and 0; or NaN, if one is. */ \
    X(rw_range, find_range, (const float *from, size_t count)) \
    /* To unsigned bytes, as an rw_quantizer does, but dividing by `scale`. */ \
    X(void, quantize, (uint8_t *to, const float *from, size_t count, float scale, float zero)) \
    X(void, finish_sums, (const rw_sums *sums, const rw_integer_sink *sink)) \
    /* Fills the tile's `bytes` with the entries for as many others, which may be the same. */ \
    X(void, look_up_bytes, (const uint8_t *table, const uint8_t *from, size_t stride, \
                            const rw_tile *tile)) \
    /* Whether Winograd's algorithm gives exact sums with this 3x3 filter. */ \
    X(bool, suits_points, (const rw_packed_bytes *right)) \
    X(void, transform_patches, (const rw_byte_windows *from, size_t first_patch, \
                                const rw_byte_points *to)) \
    /* For each channel, the sum over some pixels of its bytes less the zero point, divided. */ \
    X(void, sum_bytes, (float *to, const rw_byte_windows *from, rw_span pixels, float divisor)) \
    /* Makes pixels of three planes of bytes. */ \
    X(void, interleave_colours, (uint8_t *to, const uint8_t *from, size_t plane_stride, \
                                 size_t pixels)) \
    X(void, pool_bytes, (const rw_byte_pool_line *job)) \
    /* With several blocks, each is whole words. Spans of columns start at a panel. */ \
    X(rw_packed_blocks, block_layout, (size_t depth, size_t columns, size_t bits, size_t block, \
                                       bool has_zeros)) \
    X(void, pack_blocks, (const rw_packed_blocks *right, rw_span columns, \
                          const rw_block_source *from)) \
    X(void, multiply_blocks, (const rw_block_product *product, rw_span columns, void *scratch)) \
    /* Runs `rounds` rounds of independent multiply-adds and returns the FLOPs done. */ \
    X(double, peak_flops, (size_t rounds))

// These are compiled once more for each level that adds an instruction for dot products of bytes.
#define RW_INTEGER_KERNELS(X) \
    X(rw_packed_bytes, byte_layout, (size_t depth, size_t columns, bool has_zeros)) \
    X(void, pack_bytes, (const rw_packed_bytes *right, rw_span columns, \
                         const rw_byte_source *from)) \
    /* The windows of some output pixels, as the left side for `right`. */ \
    X(rw_byte_rows, gather_bytes, (const rw_byte_windows *from, rw_span pixels, \
                                   const rw_packed_bytes *right, void *scratch)) \
    /* The sums are exact. `next` is as in rw_gemm. */ \
    X(void, multiply_bytes, (const rw_byte_rows *left, const rw_packed_bytes *right, \
                             rw_span columns, const rw_integer_sink *sink, rw_memory next, \
                             void *scratch)) \
    /* The sums are [line of a patch][patch][pixel of the line][stride], in whole vectors. */ \
    X(void, multiply_points, (const rw_byte_points *left, const rw_packed_bytes *right, \
                              rw_span columns, int32_t *sums, size_t stride, rw_memory next, \
                              void *scratch)) \
    X(rw_packed_taps, tap_layout, (size_t lines, size_t taps, size_t channels, bool has_zeros)) \
    X(void, pack_taps, (const rw_packed_taps *filter, const rw_byte_source *from)) \
    /* The depthwise sums of some pixels of one line, in rows of the channels rounded up to 16. \
       It may write a strip of rows past them. `first_channel` is a multiple of 16. */ \
    X(void, filter_bytes, (const rw_byte_windows *from, const rw_packed_taps *filter, \
                           size_t first_channel, rw_span pixels, int32_t *sums, void *scratch)) \
    /* Rounds a product's left side to bytes, and multiplies a left side that was so rounded. */ \
    X(void, round_rows, (float *to, const rw_block_product *product)) \
    X(void, multiply_nibbles, (const rw_block_product *product, rw_span columns))
// clang-format on

typedef struct rw_kernels {
    const char *name;
    size_t lanes; // floats in a vector
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declarator
#define RW_KERNEL_FIELD(result, name, parameters) result(*name) parameters;
    RW_KERNELS(RW_KERNEL_FIELD)
    RW_INTEGER_KERNELS(RW_KERNEL_FIELD)
#undef RW_KERNEL_FIELD
} rw_kernels;

extern const rw_kernels rw_kernels_baseline, rw_kernels_avx2, rw_kernels_avx512, rw_kernels_neon;
extern const rw_kernels rw_kernels_avx2_dot, rw_kernels_avx512_dot, rw_kernels_neon_dot;

// The levels that this processor runs, from the baseline (0) up; NULL past the last.
const rw_kernels *rw_kernels_level(size_t index);

// The highest level, capped by the environment variable RWC_ISA. NULL if that names no level.
const rw_kernels *rw_kernels_select(void);

// What RWC_ISA may be, for messages.
#if defined(__x86_64__)
#define RW_ISA_NAMES "baseline, avx2, avxvnni, avx512 or avx512vnni"
#elif defined(__aarch64__)
#define RW_ISA_NAMES "baseline, neon or neondot"
#else
#define RW_ISA_NAMES "baseline"
#endif
