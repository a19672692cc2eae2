// Depthwise convolution: the vectors lie along the channels, and a strip of neighbouring outputs
// shares each input that it loads. Narrow groups run the same way, once for each of their channels.
#include "kernels/vector.h"

enum { STRIP = 8, MAX_VECTORS = 2, MAX_TAPS = 7, LINES_AT_ONCE = 16 };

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

// What the compiler must know to keep the sums in registers.
typedef struct form {
    size_t taps, stride; // along x; no taps stands for any window
    // Which channel of the input a lane reads: its own, or one of its group, which may fill the
    // vector or be a part of it.
    enum reading { OWN, OF_WIDE_GROUP, OF_SHORT_GROUP } reads;
    size_t vectors, lanes;
} form;

typedef vec strip_sums[STRIP][MAX_VECTORS];
#define EACH_OUTPUT UNROLL for (size_t i = 0; i < STRIP; i++)
#define EACH_TAP UNROLL for (size_t tap = 0; tap < is.taps; tap++)
#define EACH_VECTOR UNROLL for (size_t v = 0; v < is.vectors; v++)
#define LOAD(from) vec_load_partial((from) + v * LANES, is.lanes)

INLINE vec load_input(const float *pixel, size_t v, ivec members, form is) {
    if (is.reads == OF_WIDE_GROUP)
        return vec_splat(*pixel);
    return is.reads == OWN ? LOAD(pixel) : vec_pick_nearby(LOAD(pixel), members);
}

INLINE void add_line(strip_sums sums, const rw_depthwise *job, const strip *at, const float *line,
                     const float *weights, ivec members, form is) {
    vec weight[MAX_TAPS][MAX_VECTORS];
    EACH_TAP EACH_VECTOR weight[tap][v] = LOAD(weights + tap * job->weight_stride);
    // An integer, since it may start before the line.
    size_t step = job->windows.pixel_stride * sizeof(float);
    uintptr_t address = (uintptr_t)line + at->x * step;
    uint32_t inside = at->inside;
    __asm__("" : "+r"(inside), "+r"(step)); // or every test and offset is hoisted and spilled
    UNROLL for (size_t i = 0; i < (STRIP - 1) * is.stride + is.taps; i++, address += step) {
        if (__builtin_expect(!(inside & 1u << i), 0))
            continue;
        EACH_VECTOR {
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            vec value = vec_in_register(load_input((const float *)address, v, members, is));
            EACH_TAP {
                size_t output = (i - tap) / is.stride;
                if (tap <= i && (i - tap) % is.stride == 0 && output < STRIP)
                    sums[output][v] = vec_fma(value, weight[tap][v], sums[output][v]);
            }
        }
    }
}

INLINE void add_group_line(strip_sums sums, const rw_depthwise *job, const strip *at,
                           const float *line, const float *weights, size_t channel, form is) {
    size_t group = job->windows.group, row = job->weight_stride >> __builtin_ctzl(group);
    ivec members = vec_lane_numbers() & -(int32_t)group;
    line += is.reads == OF_WIDE_GROUP ? channel & -group : channel;
    for (size_t i = 0; i < group; i++, members += 1, weights += row)
        add_line(sums, job, at, line + (is.reads == OF_WIDE_GROUP ? i : 0), weights, members, is);
}

INLINE void add_any_line(strip_sums sums, const rw_depthwise *job, const strip *at,
                         const float *line, const float *weights, form is) {
    const rw_slide *slide = &job->windows.x;
    for (size_t tap = 0; tap < slide->taps; tap++) {
        vec weight[MAX_VECTORS];
        EACH_VECTOR weight[v] = LOAD(weights + tap * job->weight_stride);
        size_t x = at->x + tap * slide->dilation;
        EACH_OUTPUT {
            if (x < slide->input) {
                const float *pixel = line + x * job->windows.pixel_stride;
                EACH_VECTOR sums[i][v] = vec_fma(LOAD(pixel), weight[v], sums[i][v]);
            }
            x += slide->stride;
        }
    }
}

INLINE void convolve_strip(const rw_depthwise *job, const lines *from, const strip *at,
                           size_t channel, form is) {
    const rw_sink *sink = &job->sink;
    size_t width = at->width, step = sink->stride;
    float *to = at->output + channel;
    strip_sums sums;
    EACH_VECTOR {
        vec bias = sink->bias ? LOAD(sink->bias + channel) : (vec){0};
        EACH_OUTPUT sums[i][v] = is.taps || from->starts || i >= width ? bias : LOAD(to + i * step);
    }
    for (size_t line = 0; line < from->count; line++) {
        const float *data = from->data[line] + channel, *weights = from->weights[line] + channel;
        if (is.reads != OWN)
            add_group_line(sums, job, at, from->data[line], weights, channel, is);
        else if (is.taps)
            add_line(sums, job, at, data, weights, (ivec){0}, is);
        else
            add_any_line(sums, job, at, data, weights, is);
    }
    if (sink->clamps && from->ends) {
        vec low = vec_splat(sink->low), high = vec_splat(sink->high);
        EACH_OUTPUT EACH_VECTOR sums[i][v] = vec_min(high, vec_max(low, sums[i][v]));
    }
    EACH_OUTPUT if (i < width) {
        EACH_VECTOR vec_store_partial(to + i * step + v * LANES, sums[i][v], is.lanes);
    }
}

INLINE uint32_t bits_below(ptrdiff_t end) {
    return end <= 0 ? 0 : end >= 32 ? UINT32_MAX : (1u << end) - 1;
}

INLINE void convolve_line(const rw_depthwise *job, const lines *from, size_t taps, size_t stride,
                          enum reading reads) {
    const rw_slide *slide = &job->windows.x;
    size_t channels = job->windows.channels;
    size_t vectors =
        (STRIP + taps + 1) * MAX_VECTORS <= REGISTERS && reads == OWN ? MAX_VECTORS : 1;
    for (size_t x = 0; x < slide->output; x += STRIP) {
        strip at = {.x = rw_slide_position(slide, x, 0),
                    .width = rw_lesser(STRIP, slide->output - x),
                    .output = from->output + x * job->sink.stride};
        at.inside = bits_below((ptrdiff_t)(slide->input - at.x)) & ~bits_below(-(ptrdiff_t)at.x);
        size_t channel = 0;
        for (; reads != OF_SHORT_GROUP && channel + vectors * LANES <= channels;
             channel += vectors * LANES)
            convolve_strip(job, from, &at, channel, (form){taps, stride, reads, vectors, LANES});
        for (; reads != OF_WIDE_GROUP && channel < channels; channel += LANES)
            convolve_strip(job, from, &at, channel,
                           (form){taps, stride, reads, 1, rw_lesser(LANES, channels - channel)});
    }
}

typedef void line_function(const rw_depthwise *job, const lines *from);

#define DEFINE_WINDOW(taps, stride)                                                                \
    static void convolve_##taps##_by_##stride(const rw_depthwise *job, const lines *from) {        \
        convolve_line(job, from, taps, stride, OWN);                                               \
    }
DEFINE_WINDOW(0, 0)
DEFINE_WINDOW(3, 1)
DEFINE_WINDOW(3, 2)
DEFINE_WINDOW(5, 1)
DEFINE_WINDOW(5, 2)
DEFINE_WINDOW(7, 1)

#define DEFINE_GROUPS(stride)                                                                      \
    static void convolve_groups_by_##stride(const rw_depthwise *job, const lines *from) {          \
        if (LANES == 4 || (LANES == 8 && job->windows.group == 8))                                 \
            convolve_line(job, from, 3, stride, OF_WIDE_GROUP);                                    \
        else                                                                                       \
            convolve_line(job, from, 3, stride, OF_SHORT_GROUP);                                   \
    }
DEFINE_GROUPS(1)
DEFINE_GROUPS(2)

static line_function *choose_function(const rw_depthwise *job) {
    const rw_windows *windows = &job->windows;
    const rw_slide *x = &windows->x;
    if (job->windows.group)
        return x->stride == 1 ? convolve_groups_by_1 : convolve_groups_by_2;
    // The baseline is not worth the size of a function for each window.
    if (IS_BASELINE || x->dilation != 1 || x->stride > 2 || windows->y.taps > LINES_AT_ONCE)
        return convolve_0_by_0;
    switch (x->taps) {
    case 3: return x->stride == 1 ? convolve_3_by_1 : convolve_3_by_2;
    case 5: return x->stride == 1 ? convolve_5_by_1 : convolve_5_by_2;
    case 7: return x->stride == 1 ? convolve_7_by_1 : convolve_0_by_0;
    default: return convolve_0_by_0;
    }
}

// Outputs that lie a dilation apart read inputs that do, with no gaps between their taps.
static void convolve_dilated(const rw_depthwise *job, const lines *from) {
    const rw_slide *x = &job->windows.x;
    ptrdiff_t apart = (ptrdiff_t)x->dilation;
    rw_depthwise part = *job;
    part.windows.pixel_stride *= x->dilation;
    part.sink.stride *= x->dilation;
    for (size_t first = 0; first < x->dilation; first++) {
        ptrdiff_t start = (ptrdiff_t)first - x->padding, pixel = (start % apart + apart) % apart;
        size_t skipped = rw_lesser((size_t)pixel, x->input);
        part.windows.x = (rw_slide){rw_parts(x->input - skipped, x->dilation),
                                    rw_parts(x->output - first, x->dilation),
                                    x->taps,
                                    1,
                                    1,
                                    (pixel - start) / apart};
        lines own = *from;
        own.output += first * job->sink.stride;
        for (size_t line = 0; skipped < x->input && line < own.count; line++)
            own.data[line] += skipped * job->windows.pixel_stride;
        choose_function (&part)(&part, &own);
    }
}

void KERNEL(depthwise)(const rw_depthwise *job, rw_span output_lines) {
    const rw_windows *windows = &job->windows;
    const rw_slide *x = &windows->x;
    bool fills_strips = x->dilation > 1 && x->stride == 1 && x->output >= x->dilation * STRIP / 2;
    line_function *convolve = fills_strips ? convolve_dilated : choose_function(job);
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
