// Depthwise convolution: the vectors lie along the channels, and a strip of neighbouring outputs
// shares each input that it loads.
#include "kernels/vector.h"

enum { STRIP = 8, MAX_TAPS = 7, LINES_AT_ONCE = 16 };

// The input lines under one output line, without those that are padding.
typedef struct lines {
    size_t count;
    const float *data[LINES_AT_ONCE], *weights[LINES_AT_ONCE];
    bool starts, ends; // whether these are the window's first lines, and its last
    float *output;
} lines;

// A strip of `width` outputs whose first input is at `x`. Bit i of `inside` says whether input
// x + i is needed and is not padding.
typedef struct strip {
    size_t x, width;
    uint32_t inside;
    float *output;
} strip;

INLINE void add_line(vec sums[STRIP], const rw_depthwise *job, const strip *at, const float *line,
                     const float *weights, size_t lanes, size_t taps, size_t stride) {
    vec weight[MAX_TAPS];
    UNROLL for (size_t tap = 0; tap < taps; tap++) weight[tap] =
        vec_load_partial(weights + tap * job->weight_stride, lanes);
    size_t step = job->windows.pixel_stride, offset = at->x * step;
    uint32_t inside = at->inside;
    __asm__("" : "+r"(inside), "+r"(offset)); // or every test and offset is hoisted and spilled
    UNROLL for (size_t i = 0; i < (STRIP - 1) * stride + taps; i++, offset += step) {
        if (__builtin_expect(!(inside & 1u << i), 0))
            continue;
        vec value = vec_load_partial(line + offset, lanes);
        UNROLL for (size_t tap = 0; tap < taps; tap++) {
            size_t output = (i - tap) / stride;
            if (tap <= i && (i - tap) % stride == 0 && output < STRIP)
                sums[output] = vec_fma(value, weight[tap], sums[output]);
        }
    }
}

INLINE void add_any_line(vec sums[STRIP], const rw_depthwise *job, const strip *at,
                         const float *line, const float *weights, size_t lanes) {
    const rw_slide *slide = &job->windows.x;
    for (size_t tap = 0; tap < slide->taps; tap++) {
        vec weight = vec_load_partial(weights + tap * job->weight_stride, lanes);
        size_t x = at->x + tap * slide->dilation;
        UNROLL for (size_t i = 0; i < STRIP;
                    i++, x += slide->stride) if (x < slide->input) sums[i] =
            vec_fma(vec_load_partial(line + x * job->windows.pixel_stride, lanes), weight, sums[i]);
    }
}

// `taps` is 0 for a window of any shape.
INLINE void convolve_vector(const rw_depthwise *job, const lines *from, const strip *at,
                            size_t channel, size_t lanes, size_t taps, size_t stride) {
    const rw_sink *sink = &job->sink;
    vec sums[STRIP], bias = sink->bias ? vec_load_partial(sink->bias + channel, lanes) : (vec){0};
    UNROLL for (size_t i = 0; i < STRIP; i++) sums[i] =
        taps || from->starts || i >= at->width
            ? bias
            : vec_load_partial(at->output + i * sink->stride + channel, lanes);
    for (size_t line = 0; line < from->count; line++) {
        const float *data = from->data[line] + channel, *weights = from->weights[line] + channel;
        if (taps)
            add_line(sums, job, at, data, weights, lanes, taps, stride);
        else
            add_any_line(sums, job, at, data, weights, lanes);
    }
    if (sink->clamps && from->ends) {
        vec low = vec_splat(sink->low), high = vec_splat(sink->high);
        UNROLL for (size_t i = 0; i < STRIP; i++) sums[i] = vec_min(high, vec_max(low, sums[i]));
    }
    float *to = at->output + channel;
    size_t width = at->width, step = sink->stride;
    UNROLL for (size_t i = 0; i < STRIP; i++) if (i < width)
        vec_store_partial(to + i * step, sums[i], lanes);
}

INLINE uint32_t bits_below(ptrdiff_t end) {
    return end <= 0 ? 0 : end >= 32 ? UINT32_MAX : (1u << end) - 1;
}

INLINE void convolve_line(const rw_depthwise *job, const lines *from, size_t taps, size_t stride) {
    const rw_slide *slide = &job->windows.x;
    size_t channels = job->windows.channels, whole = channels / LANES * LANES;
    for (size_t x = 0; x < slide->output; x += STRIP) {
        strip at = {.x = rw_slide_position(slide, x, 0),
                    .width = rw_lesser(STRIP, slide->output - x),
                    .output = from->output + x * job->sink.stride};
        at.inside = bits_below((ptrdiff_t)(slide->input - at.x)) & ~bits_below(-(ptrdiff_t)at.x);
        for (size_t channel = 0; channel < whole; channel += LANES)
            convolve_vector(job, from, &at, channel, LANES, taps, stride);
        if (whole < channels)
            convolve_vector(job, from, &at, whole, channels - whole, taps, stride);
    }
}

typedef void line_function(const rw_depthwise *job, const lines *from);

#define DEFINE_WINDOW(taps, stride)                                                                \
    static void convolve_##taps##_by_##stride(const rw_depthwise *job, const lines *from) {        \
        convolve_line(job, from, taps, stride);                                                    \
    }
DEFINE_WINDOW(0, 0)
DEFINE_WINDOW(3, 1)
DEFINE_WINDOW(3, 2)
DEFINE_WINDOW(5, 1)
DEFINE_WINDOW(5, 2)
DEFINE_WINDOW(7, 1)

static line_function *choose_function(const rw_windows *windows) {
    const rw_slide *x = &windows->x;
    if (x->dilation != 1 || x->stride > 2 || windows->y.taps > LINES_AT_ONCE)
        return convolve_0_by_0;
    switch (x->taps) {
    case 3: return x->stride == 1 ? convolve_3_by_1 : convolve_3_by_2;
    case 5: return x->stride == 1 ? convolve_5_by_1 : convolve_5_by_2;
    case 7: return x->stride == 1 ? convolve_7_by_1 : convolve_0_by_0;
    default: return convolve_0_by_0;
    }
}

void KERNEL(depthwise)(const rw_depthwise *job, rw_span output_lines) {
    const rw_windows *windows = &job->windows;
    line_function *convolve = choose_function(windows);
    for (size_t line = 0; line < output_lines.count; line++)
        for (size_t first = 0; first < windows->y.taps; first += LINES_AT_ONCE) {
            size_t end = rw_lesser(first + LINES_AT_ONCE, windows->y.taps);
            lines from;
            from.count = 0;
            from.starts = first == 0;
            from.ends = end == windows->y.taps;
            from.output = job->sink.data + line * windows->x.output * job->sink.stride;
            for (size_t tap = first; tap < end; tap++) {
                size_t y = rw_slide_position(&windows->y, output_lines.first + line, tap);
                if (y >= windows->y.input)
                    continue;
                from.data[from.count] =
                    windows->data + y % job->ring * windows->x.input * windows->pixel_stride;
                from.weights[from.count++] =
                    job->weights + tap * windows->x.taps * job->weight_stride;
            }
            convolve(job, &from);
        }
}
