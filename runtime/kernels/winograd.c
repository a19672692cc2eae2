// Winograd's F(4x4, 3x3): 36 multiplications for 16 outputs instead of 144.
//
// Transformed weights take four times the memory, and on small images fetching that takes as long
// as computing it. So they can also be transformed block by block as they are used.
//
// The transforms spread each input's rounding error over the whole patch, also to outputs that do
// not read it. So a patch is computed directly unless two tests show that this error is small
// beside the terms of every output: see measure_patch and is_trusted.
#include "kernels/tile.h"

// The polynomials are evaluated at 0, +-NEAR, +-FAR and infinity. With NEAR * FAR = 1 the
// transforms are well scaled, and round several times less than with 1 and 2.
#define NEAR 0.70710678118654752f
#define FAR 1.41421356237309505f
#define NEAR_SQUARED 0.5f
#define FAR_SQUARED 2.0f
// Lagrange's denominators, applied to the outputs, which are fewer than the weights.
#define NEAR_SCALE (1 / (2 * NEAR_SQUARED * (NEAR_SQUARED - FAR_SQUARED)))
#define FAR_SCALE (1 / (2 * FAR_SQUARED * (FAR_SQUARED - NEAR_SQUARED)))

enum { SIDE = 6, TAPS = 3 };

// The most by which a patch's largest input may exceed that of one of its windows, and a filter's
// strongest tap its weakest; and the fewest weights of its largest size that a filter must sum to.
#define WIDEST_RANGE 16.0f

// The error is up to 2e-6 of the patch's largest input times the filter's norm. An output's terms
// must reach this share of that product. With an even filter and an even patch they are far larger,
// so a low bar, which is cheap to check, suffices to catch the exceptions.
#define EVEN_MARGIN (1.0f / 2048)
#define UNEVEN_MARGIN (1.0f / 8)

#define EACH(i, count) UNROLL for (size_t i = 0; (i) < (count); (i)++)

INLINE void transform_inputs(const vec d[SIDE], vec out[SIDE]) {
    vec near_even = d[4] - FAR_SQUARED * d[2], near_odd = d[3] - FAR_SQUARED * d[1];
    vec far_even = d[4] - NEAR_SQUARED * d[2], far_odd = d[3] - NEAR_SQUARED * d[1];
    out[0] = d[0] + d[4] - (NEAR_SQUARED + FAR_SQUARED) * d[2];
    out[1] = near_even + NEAR * near_odd;
    out[2] = near_even - NEAR * near_odd;
    out[3] = far_even + FAR * far_odd;
    out[4] = far_even - FAR * far_odd;
    out[5] = d[1] + d[5] - (NEAR_SQUARED + FAR_SQUARED) * d[3];
}

INLINE vec transform_taps(vec g0, vec g1, vec g2, size_t point) {
    switch (point) {
    case 0: return g0;
    case 1: return g0 + NEAR_SQUARED * g2 + NEAR * g1;
    case 2: return g0 + NEAR_SQUARED * g2 - NEAR * g1;
    case 3: return g0 + FAR_SQUARED * g2 + FAR * g1;
    case 4: return g0 + FAR_SQUARED * g2 - FAR * g1;
    default: return g2;
    }
}

INLINE void transform_products(const vec m[SIDE], vec out[RW_PATCH]) {
    vec near_even = m[1] + m[2], near_odd = m[1] - m[2];
    vec far_even = m[3] + m[4], far_odd = m[3] - m[4];
    out[0] = m[0] + NEAR_SCALE * near_even + FAR_SCALE * far_even;
    out[1] = NEAR_SCALE * NEAR * near_odd + FAR_SCALE * FAR * far_odd;
    out[2] = NEAR_SCALE * NEAR_SQUARED * near_even + FAR_SCALE * FAR_SQUARED * far_even;
    out[3] = m[5] + NEAR_SCALE * NEAR_SQUARED * NEAR * near_odd +
             FAR_SCALE * FAR_SQUARED * FAR * far_odd;
}

typedef struct task {
    const rw_winograd *job;
    rw_span patches;
    // [channel / block][point][patch][block], [point][patch][panel], and [SIDE][block][panel]. The
    // points lie an odd number of cache lines apart, so that they fall in different sets.
    float *inputs, *products, *weights;
    size_t block, input_step, product_step;
    float *peaks; // From measure_patch.
} task;

typedef struct patch {
    size_t image, y, x; // of its first output
} patch;

static patch locate(const rw_windows *windows, size_t number) {
    size_t across = rw_parts(windows->x.output, RW_PATCH);
    size_t down = rw_parts(windows->y.output, RW_PATCH), row = number / across;
    return (patch){row / down, row % down * RW_PATCH, number % across * RW_PATCH};
}

// The input pixel at (i, j) under a patch; NULL for padding.
INLINE const float *pixel_at(const rw_windows *windows, patch at, size_t i, size_t j) {
    size_t y = at.y + i - (size_t)windows->y.padding, x = at.x + j - (size_t)windows->x.padding;
    size_t line = (at.image * windows->y.input + y) * windows->x.input;
    return y < windows->y.input && x < windows->x.input
               ? windows->data + (line + x) * windows->pixel_stride
               : NULL;
}

static void find_pixels(const rw_windows *windows, patch at, const float *pixels[SIDE][SIDE]) {
    EACH (i, SIDE)
        EACH (j, SIDE)
            pixels[i][j] = pixel_at(windows, at, i, j);
}

INLINE float peak_of_pixel(const float *pixel, size_t channels) {
    vec even = {0}, odd = {0};
    size_t c = 0;
    for (; c + 2 * (size_t)LANES <= channels; c += 2 * (size_t)LANES) {
        even = vec_max(even, vec_abs(vec_load(pixel + c)));
        odd = vec_max(odd, vec_abs(vec_load(pixel + c + LANES)));
    }
    for (; c < channels; c += LANES)
        even = vec_max(even, vec_abs(vec_load_partial(pixel + c, rw_lesser(LANES, channels - c))));
    return vec_greatest(vec_max(even, odd));
}

INLINE float larger(float a, float b) {
    return a > b ? a : b;
}

// The size of the patch's largest input, or infinity if that dwarfs all that some output reads.
static float measure_patch(const rw_windows *windows, patch at, const float *pixels[SIDE][SIDE]) {
    float peaks[SIDE][SIDE], peak = 0, least = INFINITY;
    for (size_t i = 0; i < SIDE; i++)
        for (size_t j = 0; j < SIDE; j++)
            peaks[i][j] = pixels[i][j] ? peak_of_pixel(pixels[i][j], windows->channels) : 0;
    EACH (i, RW_PATCH) {
        float tall[SIDE];
        EACH (j, SIDE)
            tall[j] = larger(peaks[i][j], larger(peaks[i + 1][j], peaks[i + 2][j]));
        EACH (j, RW_PATCH) {
            float window = larger(tall[j], larger(tall[j + 1], tall[j + 2]));
            peak = larger(peak, window);
            if (at.y + i < windows->y.output && at.x + j < windows->x.output)
                least = window < least ? window : least;
        }
    }
    return peak > WIDEST_RANGE * least ? INFINITY : peak;
}

static void spread_patch(const task *work, size_t index) {
    const rw_windows *windows = &work->job->windows;
    const float *pixels[SIDE][SIDE];
    patch at = locate(windows, work->patches.first + index);
    find_pixels(windows, at, pixels);
    size_t step = work->input_step;
    for (size_t c = 0; c < windows->channels; c += LANES) {
        size_t lanes = rw_lesser(LANES, windows->channels - c);
        vec half[SIDE][SIDE], line[SIDE], out[SIDE];
        EACH (i, SIDE) {
            EACH (j, SIDE)
                line[j] = pixels[i][j] ? vec_load_partial(pixels[i][j] + c, lanes) : (vec){0};
            transform_inputs(line, half[i]);
        }
        float *to = work->inputs + c / RW_WINOGRAD_BLOCK * RW_PATCH_POINTS * step +
                    index * work->block + c % RW_WINOGRAD_BLOCK;
        EACH (j, SIDE) {
            EACH (i, SIDE)
                line[i] = half[i][j];
            transform_inputs(line, out);
            EACH (i, SIDE)
                vec_store(to + (i * SIDE + j) * step, out[i]);
        }
    }
    work->peaks[index] = measure_patch(windows, at, pixels);
}

// One row of points, for `count` floats of each tap.
INLINE void spread_weights_at(const float *from, size_t tap_step, size_t count, float *to,
                              size_t row) {
    for (size_t k = 0; k < count; k += LANES) {
        vec g[TAPS];
        EACH (j, TAPS)
            g[j] = transform_taps(vec_load(from + j * tap_step + k),
                                  vec_load(from + (TAPS + j) * tap_step + k),
                                  vec_load(from + (TAPS + TAPS + j) * tap_step + k), row);
        EACH (j, SIDE)
            vec_store(to + j * count + k, transform_taps(g[0], g[1], g[2], j));
    }
}

static void spread_weights(const float *from, size_t tap_step, size_t count, float *to,
                           size_t row) {
    EACH (i, SIDE)
        if (i == row)
            spread_weights_at(from, tap_step, count, to, i);
}

// The result is [panel][block][point][channel in the block][width].
void KERNEL(winograd_weights)(const rw_packed *weights, float *transformed) {
    size_t channels = weights->depth / TAPS / TAPS;
    for (size_t j = 0; j < weights->columns; j += weights->panel) {
        size_t width = panel_width_at(weights, j);
        float *to = transformed + j * channels * RW_PATCH_POINTS;
        for (size_t c = 0; c < channels; c += RW_WINOGRAD_BLOCK) {
            size_t count = rw_lesser(RW_WINOGRAD_BLOCK, channels - c) * width;
            for (size_t row = 0; row < SIDE; row++, to += SIDE * count)
                spread_weights(weights->data + j * weights->depth + c * width, channels * width,
                               count, to, row);
        }
    }
}

void KERNEL(winograd_margins)(const float *filter, size_t channels, size_t columns,
                              float *margins) {
    for (size_t j = 0; j < columns; j += LANES) {
        size_t lanes = rw_lesser(LANES, columns - j);
        vec total = {0}, peak = {0}, strongest = {0}, weakest = vec_splat(INFINITY);
        ivec zeros = {0};
        for (size_t tap = 0; tap < (size_t)TAPS * TAPS; tap++) {
            vec sum = {0};
            for (size_t c = 0; c < channels; c++) {
                vec size =
                    vec_abs(vec_load_partial(filter + (tap * channels + c) * columns + j, lanes));
                sum += size;
                peak = vec_max(peak, size);
                zeros -= size == 0;
            }
            total += sum;
            strongest = vec_max(strongest, sum);
            weakest = vec_min(weakest, sum);
        }
        ivec is_even = (strongest <= WIDEST_RANGE * weakest) & (total >= WIDEST_RANGE * peak) &
                       (zeros <= (int32_t)(channels * TAPS * TAPS / 4));
        vec norm = vec_sqrt(total) * vec_sqrt(peak); // A bound on it, which cannot underflow.
        vec share = vec_select(is_even, vec_splat(EVEN_MARGIN), vec_splat(UNEVEN_MARGIN));
        vec_store_partial(margins + j, norm * share, lanes);
    }
}

// The products of one block of channels.
typedef struct block {
    const task *work;
    rw_panel_job job;
    size_t channel;
} block;

static void multiply_point(block *at, size_t point, const float *weights, rw_memory next) {
    const task *work = at->work;
    rw_panel_job *job = &at->job;
    const rw_packed *packed = &work->job->weights;
    job->left = work->inputs +
                (at->channel / RW_WINOGRAD_BLOCK * RW_PATCH_POINTS + point) * work->input_step;
    job->right = weights;
    job->sink.data = work->products + point * work->product_step;
    job->sink.addend = at->channel ? job->sink.data : NULL;
    fetch_meanwhile(job, next, packed, work->patches.count, job->run_length, job->columns);
    multiplier_for(packed)(job, work->patches.count);
}

// `after` is what to fetch during the last block.
static void multiply_points(const task *work, size_t column, size_t width, rw_memory after) {
    const rw_packed *packed = &work->job->weights;
    size_t channels = work->job->windows.channels, tap_step = channels * width;
    block at = {work, {.left_stride = work->block, .runs = 1, .columns = width}, 0};
    at.job.sink.stride = at.job.sink.addend_stride = rw_round_up(width, LANES);
    for (; at.channel < channels; at.channel += work->block) {
        at.job.run_length = rw_lesser(work->block, channels - at.channel);
        size_t count = at.job.run_length * width, bytes = count * sizeof(float);
        const float *raw = packed->data + column * packed->depth + at.channel * width;
        bool is_last = at.channel + work->block >= channels;
        for (size_t point = 0; point < RW_PATCH_POINTS; point++) {
            if (work->job->transformed) {
                const float *weights = work->job->transformed + point * count +
                                       (column * channels + at.channel * width) * RW_PATCH_POINTS;
                bool ends = is_last && point + 1 == RW_PATCH_POINTS && after.bytes;
                multiply_point(&at, point, weights,
                               ends ? after : (rw_memory){weights + count, bytes});
                continue;
            }
            if (point % SIDE == 0)
                spread_weights(raw, tap_step, count, work->weights, point / SIDE);
            // Each of the 36 products fetches a quarter of one tap of the next block.
            multiply_point(
                &at, point, work->weights + point % SIDE * count,
                is_last ? rw_memory_part(after, RW_PATCH_POINTS, point)
                        : rw_memory_part((rw_memory){raw + count + point / 4 * tap_step, bytes}, 4,
                                         point % 4));
        }
    }
}

// A vector of one patch's columns, from `column` on in a panel of the direct convolution's weights.
typedef struct patch_vector {
    const rw_winograd *job;
    patch at;
    size_t height, length; // Of the part that lies in the image.
    const float *panel;
    size_t width, column;
} patch_vector;

INLINE vec weights_at(const patch_vector *part, size_t step) {
    size_t width = part->width, column = part->column;
    if (!HAS_INTERLEAVED_TILES || !part->job->weights.interleaved)
        return vec_load(part->panel + step * width + column);
    const float *from = part->panel + (step - step % 2) * width + 2 * column;
    vec a = vec_load(from), b = width - column > LANES / 2 ? vec_load(from + LANES) : a;
    return step % 2 ? __builtin_shufflevector(a, b, EVERY_OTHER(1))
                    : __builtin_shufflevector(a, b, EVERY_OTHER(0));
}

static void convolve_directly(const patch_vector *part, vec out[RW_PATCH][RW_PATCH]) {
    const float *pixels[SIDE][SIDE];
    find_pixels(&part->job->windows, part->at, pixels);
    size_t channels = part->job->windows.channels;
    for (size_t i = 0; i < RW_PATCH; i++) {
        vec sums[RW_PATCH] = {0};
        for (size_t tap = 0; tap < (size_t)TAPS * TAPS; tap++) {
            const float **line = &pixels[i + tap / TAPS][tap % TAPS];
            for (size_t c = 0; c < channels; c++) {
                vec weights = weights_at(part, tap * channels + c);
                EACH (j, RW_PATCH)
                    if (line[j])
                        sums[j] += line[j][c] * weights;
            }
        }
        memcpy(out[i], sums, sizeof sums);
    }
}

// Whether the sizes of the terms of output (i, j) add up to `needed`. The first few usually do.
static bool terms_reach(const patch_vector *part, size_t i, size_t j, vec needed) {
    enum { STRETCH = 8, CENTER = 4 };
    const rw_windows *windows = &part->job->windows;
    for (size_t turn = 0; turn < (size_t)TAPS * TAPS; turn++) {
        size_t tap = (CENTER + turn) % ((size_t)TAPS * TAPS);
        const float *pixel = pixel_at(windows, part->at, i + tap / TAPS, j + tap % TAPS);
        for (size_t c = 0; pixel && c < windows->channels;) {
            for (size_t end = rw_lesser(c + STRETCH, windows->channels); c < end; c++)
                needed -= vec_abs(pixel[c] * weights_at(part, tap * windows->channels + c));
            if (!vec_any(needed > 0))
                return true;
        }
    }
    return false;
}

// Whether the terms of every output reach `bar`. An output that does so itself proves it.
static bool is_trusted(const patch_vector *part, vec out[RW_PATCH][RW_PATCH], vec bar) {
    unsigned doubted = 0;
    EACH (i, RW_PATCH)
        EACH (j, RW_PATCH)
            doubted |= (unsigned)vec_any(vec_abs(out[i][j]) < bar) << (i * RW_PATCH + j);
    for (; doubted; doubted &= doubted - 1) {
        size_t place = (size_t)__builtin_ctz(doubted), i = place / RW_PATCH, j = place % RW_PATCH;
        if (i < part->height && j < part->length &&
            !terms_reach(part, i, j, vec_select(vec_abs(out[i][j]) < bar, bar, (vec){0})))
            return false;
    }
    return true;
}

// Returns whether all the outputs are finite.
INLINE bool gather_vector(const float *from, size_t step, vec out[RW_PATCH][RW_PATCH]) {
    vec half[SIDE][RW_PATCH], line[SIDE], total = {0};
    EACH (j, SIDE) {
        EACH (i, SIDE)
            line[i] = vec_load(from + (i * SIDE + j) * step);
        transform_products(line, half[j]);
    }
    EACH (i, RW_PATCH) {
        EACH (j, SIDE)
            line[j] = half[j][i];
        transform_products(line, out[i]);
        total += (out[i][0] + out[i][1]) + (out[i][2] + out[i][3]);
    }
    return isfinite(vec_sum(total));
}

static void gather_patch(const task *work, size_t index, const float *panel, size_t width,
                         rw_span columns) {
    const rw_windows *windows = &work->job->windows;
    patch at = locate(windows, work->patches.first + index);
    size_t across = windows->x.output, down = windows->y.output;
    size_t height = rw_lesser(RW_PATCH, down - at.y), length = rw_lesser(RW_PATCH, across - at.x);
    rw_sink sink =
        rw_sink_at(work->job->sink, (at.image * down + at.y) * across + at.x, columns.first);
    float peak = work->peaks[index];
    for (size_t c = 0; c < columns.count; c += LANES) {
        vec out[RW_PATCH][RW_PATCH];
        size_t lanes = rw_lesser(LANES, columns.count - c);
        const patch_vector part = {work->job, at, height, length, panel, width, c};
        vec bar = peak * vec_load_partial(work->job->margins + columns.first + c, lanes);
        if (isinf(peak) ||
            !gather_vector(work->products + index * rw_round_up(width, LANES) + c,
                           work->product_step, out) ||
            !is_trusted(&part, out, bar))
            convolve_directly(&part, out);
        vec bias = sink.bias ? vec_load_partial(sink.bias + c, lanes) : (vec){0};
        for (size_t i = 0; i < height; i++) {
            EACH (j, RW_PATCH)
                if (j < length)
                    sink_vector(&sink, i * across + j, c, out[i][j] + bias, lanes);
        }
    }
}

void KERNEL(winograd)(const rw_winograd *job, rw_span patches, rw_span columns, void *scratch) {
    const rw_packed *packed = &job->weights;
    task work = {.job = job, .patches = patches, .peaks = scratch};
    work.weights = work.peaks + rw_round_up(patches.count, LINE_FLOATS);
    work.block = rw_winograd_block(job);
    work.input_step = patches.count * work.block + LINE_FLOATS;
    work.product_step = patches.count * rw_round_up(packed->panel, LANES) + LINE_FLOATS;
    work.products = work.weights + packed->panel * SIDE * work.block;
    work.inputs = work.products + RW_PATCH_POINTS * work.product_step;
    if (packed->panel % LANES) // The lanes that no product fills must look finite.
        memset(work.products, 0, RW_PATCH_POINTS * work.product_step * sizeof(float));
    for (size_t i = 0; i < patches.count; i++)
        spread_patch(&work, i);
    size_t end = columns.first + columns.count;
    for (size_t column = columns.first; column < end; column += packed->panel) {
        const float *panel = packed->data + column * packed->depth;
        size_t width = panel_width_at(packed, column);
        size_t next = column + packed->panel;
        rw_memory after = job->next;
        if (next < end)
            after = job->transformed ? (rw_memory){0} : rw_panel_memory(packed, next);
        multiply_points(&work, column, width, after);
        for (size_t i = 0; i < patches.count; i++)
            gather_patch(&work, i, panel, width, (rw_span){column, rw_lesser(width, end - column)});
    }
}
