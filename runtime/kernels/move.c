// Transposing and resizing.
#include "kernels/vector.h"

enum { MOST_WOVEN = 4 };

INLINE void transpose_square(float *to, size_t to_stride, const float *from, size_t from_stride,
                             size_t rows, size_t columns) {
    vec square[LANES];
    UNROLL for (size_t j = 0; j < LANES; j++) square[j] =
        j < columns ? vec_load_lanes(from + j * from_stride, rows) : (vec){0};
    vec_transpose(square);
    UNROLL for (size_t i = 0; i < LANES; i++) if (i < rows)
        vec_store_partial(to + i * to_stride, square[i], columns);
}

// Pixels of a few channels would leave most of a square empty. The compiler finds shuffles for
// these loops, whose counts it knows.
INLINE void weave(float *restrict pixels, const float *restrict planes, size_t plane_stride,
                  size_t channels) {
    for (size_t i = 0; i < LANES; i++)
        UNROLL for (size_t c = 0; c < channels; c++) pixels[i * channels + c] =
            planes[c * plane_stride + i];
}

INLINE void unweave(float *restrict planes, size_t plane_stride, const float *restrict pixels,
                    size_t channels) {
    float parts[MOST_WOVEN][LANES];
    for (size_t i = 0; i < LANES; i++)
        UNROLL for (size_t c = 0; c < channels; c++) parts[c][i] = pixels[i * channels + c];
    UNROLL for (size_t c = 0; c < channels; c++)
        vec_store(planes + c * plane_stride, vec_load(parts[c]));
}

// The last vector of pixels overlaps the one before it.
INLINE bool transpose_pixels(rw_rows job, size_t channels) {
    bool weaves = job.columns == channels && job.output_stride == channels && job.rows >= LANES;
    bool unweaves = job.rows == channels && job.input_stride == channels && job.columns >= LANES;
    for (size_t next = 0; weaves && next < job.rows; next += LANES) {
        size_t i = rw_lesser(next, job.rows - LANES);
        weave(job.output + i * channels, job.input + i, job.input_stride, channels);
    }
    for (size_t next = 0; unweaves && next < job.columns; next += LANES) {
        size_t j = rw_lesser(next, job.columns - LANES);
        unweave(job.output + j, job.output_stride, job.input + j * channels, channels);
    }
    return weaves || unweaves;
}

void KERNEL(transpose)(const rw_rows *job) {
    UNROLL for (size_t channels = 2; channels <= MOST_WOVEN;
                channels++) if (transpose_pixels(*job, channels)) return;
    // A band of rows takes whole cache lines from the input. A last square overlaps the one before
    // it, if there is one.
    size_t height = rw_lesser(LANES, job->rows), width = rw_lesser(LANES, job->columns);
    for (size_t band = 0; band < job->rows; band += LINE_FLOATS)
        for (size_t j = 0; j < job->columns; j += LANES)
            for (size_t i = band; i < rw_lesser(band + LINE_FLOATS, job->rows); i += LANES) {
                size_t row = rw_lesser(i, job->rows - height),
                       column = rw_lesser(j, job->columns - width);
                float *to = job->output + row * job->output_stride + column;
                const float *from = job->input + column * job->input_stride + row;
                if (height == LANES && width == LANES)
                    transpose_square(to, job->output_stride, from, job->input_stride, LANES, LANES);
                else
                    transpose_square(to, job->output_stride, from, job->input_stride, height,
                                     width);
            }
}

INLINE vec mix(vec low, vec high, float share) {
    return vec_fma(high - low, vec_splat(share), low);
}

INLINE vec mix_pixels(const float *line, rw_mix pixel, size_t lanes) {
    return mix(vec_load_lanes(line + pixel.low, lanes), vec_load_lanes(line + pixel.high, lanes),
               pixel.share);
}

void KERNEL(resize)(const rw_resize_line *given) {
    const rw_resize_line job = *given; // No store can change this copy.
    const float *top = job.image + job.line.low, *bottom = job.image + job.line.high;
    for (size_t x = 0; x < job.output_width; x++) {
        const rw_mix pixel = job.pixels[x];
        float *to = job.output + x * job.output_stride;
        ALONG_ROW(job.channels,
                  vec_store_lanes(to + j,
                                  mix(mix_pixels(top + j, pixel, lanes),
                                      mix_pixels(bottom + j, pixel, lanes), job.line.share),
                                  lanes));
    }
}
