// 3x3 convolutions of bytes by Winograd's algorithm, which is exact in whole numbers.
#include "exec/contract/foresight.h"
#include "exec/contract/integer.h"

typedef struct convolving {
    rw_integer_input input;
    const rw_packed_bytes *right;
    rw_integer_epilogue epilogue;
    rw_tiling tiling; // Its rows are patches.
    rw_foresight foresight;
    size_t chunk_patches, chunk_columns;
    size_t sums_at, points_at; // In the scratch, which starts with the kernel's.
} convolving;

// A line of neighbouring patches is a stretch of the output's rows.
static void finish_patches(const rw_run *run, const convolving *step,
                           const rw_placed_epilogue *placed, rw_span patches, rw_span columns,
                           int32_t *sums) {
    const rw_slide *y = &step->input.windows.y, *x = &step->input.windows.x;
    size_t across = rw_parts(x->output, RW_PATCH), down = rw_parts(y->output, RW_PATCH);
    size_t stride = rw_round_up(columns.count, 16);
    for (size_t done = 0, count; done < patches.count; done += count) {
        size_t band = (patches.first + done) / across, place = (patches.first + done) % across;
        size_t top = band % down * RW_PATCH, left = place * RW_PATCH;
        count = rw_lesser(across - place, patches.count - done);
        for (size_t line = 0; line < RW_PATCH && top + line < y->output; line++) {
            rw_span pixels = {(band / down * y->output + top + line) * x->output + left,
                              rw_lesser(count * RW_PATCH, x->output - left)};
            int32_t *own = sums + (line * patches.count + done) * RW_PATCH * stride;
            rw_finish_sums(run, &step->epilogue, placed, pixels, columns, own);
        }
    }
}

static void convolve_part(const rw_run *run, const void *state, size_t task, void *scratch) {
    const convolving *step = state;
    const rw_packed_bytes *right = step->right;
    rw_placed_epilogue placed;
    rw_place_epilogue(run, &step->epilogue.floats, &placed);
    const rw_byte_windows windows = rw_place_bytes(run, &step->input, 0);
    rw_span all = rw_task_rows(&step->tiling, task), part = rw_task_columns(&step->tiling, task);
    int32_t *sums = (int32_t *)((char *)scratch + step->sums_at);
    for (rw_span patches = {0}; rw_next_chunk(all, step->chunk_patches, 6, &patches);) {
        const rw_byte_points points = {(uint32_t *)((char *)scratch + step->points_at),
                                       patches.count, windows.shape.channels};
        run->kernels->transform_patches(&windows, patches.first, &points);
        rw_memory last = patches.first + patches.count == all.first + all.count
                             ? rw_foreseen(&step->foresight, task)
                             : rw_byte_panel_memory(right, part.first);
        for (rw_span columns = {0};
             rw_next_chunk(part, step->chunk_columns, right->panel, &columns);) {
            size_t end = columns.first + columns.count;
            run->kernels->multiply_points(
                &points, right, columns, sums, rw_round_up(columns.count, 16),
                end < part.first + part.count ? rw_byte_panel_memory(right, end) : last, scratch);
            finish_patches(run, step, &placed, patches, columns, sums);
        }
    }
}

enum { FEWEST_IN_CHUNK = 18, MOST_IN_CHUNK = 48 };

static size_t patches_in_chunk(const rw_binder *binder, size_t channels) {
    size_t fitting = binder->cache_size / 2 / (RW_PATCH_POINTS * channels * sizeof(int16_t));
    return rw_lesser(rw_greater(fitting / 6 * 6, FEWEST_IN_CHUNK), MOST_IN_CHUNK);
}

static double part_cycles(const rw_binder *binder, const void *context, size_t patches,
                          size_t columns) {
    // The transforms' cycles for a vector: of weights, of words of inputs, and of outputs.
    enum { WEIGHTS = 70, INPUTS = 250, OUTPUTS = 130 };
    const rw_packed_bytes *right = context;
    size_t channels = right->depth / 9, lanes = binder->kernels->lanes;
    double pairs = (double)channels / 2, vectors = (double)rw_parts(columns, lanes);
    double chunks = (double)rw_parts(patches, patches_in_chunk(binder, channels));
    double products = RW_PATCH_POINTS * (double)rw_greater(patches, 4) * pairs * right->pair_cycles;
    return vectors * (products + WEIGHTS * chunks * pairs + OUTPUTS * (double)patches) +
           INPUTS * (double)(patches * rw_parts(channels, 4 * lanes));
}

static bool has_unit_steps(const rw_slide *slide) {
    return slide->taps == 3 && slide->stride == 1 && slide->dilation == 1;
}

bool rw_bind_integer_winograd(rw_binder *binder, const rw_integer_input *input,
                              const rw_packed_bytes *right, const rw_compiled_body *after) {
    const rw_slide *y = &input->windows.y, *x = &input->windows.x;
    if (!has_unit_steps(y) || !has_unit_steps(x))
        return false;
    size_t images = (size_t)rw_output_shape(binder, 0)->dims[0], lanes = binder->kernels->lanes;
    size_t patches = images * rw_parts(y->output, RW_PATCH) * rw_parts(x->output, RW_PATCH);
    double direct =
        (double)(images * y->output * x->output * right->words) *
        ((double)rw_parts(right->columns, lanes) * right->word_cycles + 2.0 / (double)lanes);
    if (1.1 * part_cycles(binder, right, patches, right->columns) > direct)
        return false;
    convolving *step = RW_NEW(binder->arena, convolving, 1);
    *step = (convolving){*input, right, rw_bind_integer_epilogue(binder, after),
                         .tiling = {patches, right->columns, .column_unit = right->panel}};
    rw_choose_parts(binder, &step->tiling, part_cycles, right);
    size_t channels = input->windows.channels;
    step->chunk_patches = patches_in_chunk(binder, channels);
    step->chunk_columns = rw_round_up(4 * lanes, right->panel);
    size_t most = rw_lesser(step->chunk_patches, patches),
           stride = rw_round_up(step->chunk_columns, 16);
    step->sums_at = rw_points_scratch(right, most);
    step->points_at = step->sums_at + most * RW_PATCH * RW_PATCH * stride * sizeof(int32_t);
    rw_bind_scratch(binder, step->points_at + RW_PATCH_POINTS * sizeof(uint32_t) *
                                                  rw_point_stride(most, channels));
    step->foresight =
        rw_bind_foresight_by_columns(binder, &step->tiling, (rw_memory){right->data, right->bytes});
    rw_note_bytes(binder, right->bytes);
    rw_add_step(binder, (rw_step){.task = convolve_part,
                                  .tasks = rw_tiling_tasks(&step->tiling),
                                  .state = step,
                                  .flops = 2.0 * (double)rw_view_count(step->epilogue.output) *
                                           (double)right->depth,
                                  .label = "_IntegerConvolution (Winograd)"});
    return true;
}
