// Cuts a product into panels and stretches of depth that stay in cache.
#include "kernels/tile.h"

// A stretch of a panel, the next one as it is fetched, and the rows of the left side share L2.
#define STRETCH 1024

// A column against a few rows at a time, with the vectors along the depth.
static void multiply_column(const rw_panel_job *job, size_t rows) {
    enum { HEIGHT = 4 };
    size_t whole = job->run_length / LANES * LANES, rest = job->run_length - whole;
    for (size_t row = 0; row < rows; row += HEIGHT) {
        vec sums[HEIGHT] = {0};
        const float *right = job->right;
        for (size_t run = 0; run < job->runs; run++, right += job->run_length) {
            const float *left[HEIGHT];
            UNROLL for (size_t r = 0; r < HEIGHT; r++) left[r] =
                run_of_row(job, run, rw_lesser(row + r, rows - 1));
            for (size_t k = 0; k < whole; k += LANES) {
                UNROLL for (size_t r = 0; r < HEIGHT; r++) sums[r] =
                    vec_fma(vec_load(left[r] + k), vec_load(right + k), sums[r]);
            }
            if (rest) {
                UNROLL for (size_t r = 0; r < HEIGHT; r++) sums[r] =
                    vec_fma(vec_load_partial(left[r] + whole, rest),
                            vec_load_partial(right + whole, rest), sums[r]);
            }
        }
        float bias = job->sink.bias ? *job->sink.bias : 0;
        UNROLL for (size_t r = 0; r < HEIGHT; r++) if (row + r < rows)
            sink_vector(&job->sink, row + r, 0, vec_splat(vec_sum(sums[r]) + bias), 1);
    }
}

static rw_memory stretch_of(const rw_packed *right, size_t column, size_t start, size_t length) {
    size_t width = panel_width_at(right, column);
    return (rw_memory){right->data + column * (right->depth + right->depth_beside) +
                           (right->depth_before + start) * width,
                       length * width * sizeof(float)};
}

// One row leaves a tile too few sums to hide the latency of its multiply-adds, and one stream of
// weights leaves the memory idle. So it takes several panels at once, which lie `apart` floats
// apart.
enum { STREAMS = 4, FETCHED_AHEAD = 128 };

INLINE void multiply_streams(const float *left, const float *right, size_t apart, size_t depth,
                             vec sums[STREAMS][TILE_VECTORS]) {
    for (size_t k = 0; k < depth; k++, right += (size_t)TILE_VECTORS * LANES) {
        vec factor = vec_splat(left[k]);
        UNROLL for (size_t s = 0; s < STREAMS; s++)
            UNROLL for (size_t v = 0; v < TILE_VECTORS; v++) {
            const float *weights = right + s * apart + v * LANES;
            if (v * LANES % LINE_FLOATS == 0)
                prefetch_near((uintptr_t)weights + FETCHED_AHEAD * sizeof(float));
            sums[s][v] = vec_fma(factor, vec_load(weights), sums[s][v]);
        }
    }
}

// Returns how many of the columns it has done.
static size_t multiply_row(const rw_gemm *gemm, rw_span columns) {
    const rw_packed *right = &gemm->right;
    const rw_sink *sink = &gemm->sink;
    const size_t panel = (size_t)TILE_VECTORS * LANES;
    if (gemm->table || right->panel != panel || right->interleaved || right->in_pairs)
        return 0;
    size_t share = columns.count / panel / STREAMS * panel;
    size_t apart = share * (right->depth + right->depth_beside);
    for (size_t done = 0; done < share; done += panel) {
        size_t j = gemm->goes_backwards ? share - panel - done : done;
        vec sums[STREAMS][TILE_VECTORS];
        UNROLL for (size_t s = 0; s < STREAMS; s++) UNROLL for (size_t v = 0; v < TILE_VECTORS; v++)
            sums[s][v] = sink->bias ? vec_load(sink->bias + s * share + j + v * LANES) : (vec){0};
        multiply_streams(gemm->left, stretch_of(right, columns.first + j, 0, 0).start, apart,
                         right->depth, sums);
        UNROLL for (size_t s = 0; s < STREAMS; s++) UNROLL for (size_t v = 0; v < TILE_VECTORS; v++)
            sink_vector(sink, 0, s * share + j + v * LANES, sums[s][v], LANES);
    }
    return STREAMS * share;
}

// Runs `job`, which says what stretch of the depth it covers, on each panel of `columns`.
static void multiply_stretch(const rw_gemm *gemm, rw_panel_job *job, size_t start, size_t rows,
                             rw_span columns) {
    const rw_packed *right = &gemm->right;
    size_t length = job->runs * job->run_length, end = columns.first + columns.count;
    bool is_last = start + length == right->depth;
    rw_sink sink = sink_of_stretch(gemm->sink, start == 0, is_last);
    for (size_t column = columns.first; column < end; column += right->panel) {
        job->right = stretch_of(right, column, start, length).start;
        job->columns = rw_lesser(right->panel, end - column);
        job->sink = rw_sink_at(sink, 0, column - columns.first);
        if (right->panel == 1) {
            multiply_column(job, rows);
            continue;
        }
        // Weights come from memory, so each job fetches those of the next as it goes.
        rw_memory next = gemm->next;
        if (column + right->panel < end)
            next = stretch_of(right, column + right->panel, start, length);
        else if (!is_last)
            next = stretch_of(right, columns.first, start + length, length);
        if (!gemm->right_is_cached)
            fetch_meanwhile(job, next, right, rows, length, job->columns);
        multiplier_for(right)(job, rows);
    }
}

static void multiply_tiles(const rw_gemm *gemm, size_t rows, rw_span columns) {
    if (rows == 0 || columns.count == 0)
        return;
    size_t runs = gemm->table ? gemm->runs : 1, length = gemm->right.depth / runs;
    // One tile of rows reads each weight once, so it has nothing to keep in cache.
    size_t limit = tile_count(rows, gemm->right.panel) == 1 ? SIZE_MAX / 2 : STRETCH;
    size_t cuts = rw_greater(1, rw_parts(length, limit));
    size_t runs_at_once = rw_parts(runs, rw_greater(1, rw_parts(runs * length, limit)));
    rw_panel_job job = {.left = gemm->left, .left_stride = gemm->left_stride};
    if (gemm->right_is_cached)
        fetch_meanwhile(&job, gemm->next, &gemm->right, rows, gemm->right.depth, columns.count);
    for (size_t run = 0; run < runs; run += runs_at_once)
        for (size_t cut = 0; cut < cuts; cut++) {
            rw_span part = rw_share(length, LINE_FLOATS, cuts, cut);
            job.table = gemm->table ? gemm->table + run * gemm->left_stride : NULL;
            job.runs = rw_lesser(runs_at_once, runs - run);
            job.run_start = gemm->run_offset + part.first;
            job.run_length = part.count;
            multiply_stretch(gemm, &job, run * length + part.first, rows, columns);
        }
}

void KERNEL(gemm)(const rw_gemm *gemm, size_t rows, rw_span columns) {
    size_t done = rows == 1 ? multiply_row(gemm, columns) : 0;
    if (!done) {
        multiply_tiles(gemm, rows, columns);
        return;
    }
    rw_gemm rest = *gemm;
    rest.sink = rw_sink_at(gemm->sink, 0, done);
    multiply_tiles(&rest, rows, (rw_span){columns.first + done, columns.count - done});
}
