// Depthwise convolution, with the pointwise products that may come before and after it.
//
// An inverted residual block widens its input several times, filters that, and narrows it again.
// Here the wide tensors never exist: a slice of their channels is expanded a few lines at a time
// into a ring and filtered into a band, both in cache. A band is projected once it is full.
#include "exec/contract/contraction.h"
#include "exec/steps/kinds.h"

enum { INPUT, FILTER, EXPAND };
enum { SLICE = 64 };

typedef struct compiled_block {
    rw_window window;
    bool expands, projects;
    const rw_compiled_body *after_expand, *after_filter, *after;
    const rw_attr *sizes;
    rw_right_side expand, project; // If they are constant.
} compiled_block;

typedef struct block {
    const rw_view *input, *filter, *output;
    rw_windows windows; // On the expanded input.
    size_t multiplier;  // How many times each channel of the input is repeated to expand it.
    bool expands, projects;
    rw_right_side expand, project;
    rw_epilogue after_expand, after_filter, after_project;
    rw_tiling tiling;   // Its rows are the output lines of all images, its columns the channels.
    size_t slice;       // channels
    size_t ring;        // lines; 0 if the input is read where it lies
    size_t round, band; // output lines
    rw_foresight foresight;
} block;

typedef struct worker {
    const rw_run *run;
    const block *step;
    rw_placed_epilogue after_expand, after_filter, after_project;
    float *rings, *band;
    size_t image;
    size_t channels_end;
    rw_memory foreseen;
} worker;

static size_t ring_size(const block *step) {
    return rw_round_up(step->ring * step->windows.x.input * step->slice, 16);
}

static size_t band_stride(const block *step) {
    return rw_round_up(step->windows.channels, 16);
}

// The multiplications for one output of the filter.
static size_t filter_depth(const block *step) {
    return rw_window_taps(&step->windows) * rw_greater(step->windows.group, 1);
}

static size_t reach(const rw_slide *slide) {
    return (slide->taps - 1) * slide->dilation + 1;
}

// The input line, within the image, that lies `offset` below the top of an output line's window.
static size_t line_at(const rw_slide *y, size_t output, size_t offset) {
    ptrdiff_t line = (ptrdiff_t)(output * y->stride + offset) - y->padding;
    return line < 0 ? 0 : rw_lesser((size_t)line, y->input);
}

static void repeat_channels(const block *step, const rw_tile *from, const rw_tile *to) {
    for (size_t c = 0; c < to->columns; c++) {
        const float *source = from->output + (to->first_column + c) / step->multiplier;
        for (size_t row = 0; row < to->rows; row++)
            to->output[row * to->output_stride + c] = source[row * from->output_stride];
    }
}

// The weights that come after those of the last slice.
static rw_memory after_slices(const worker *work) {
    if (!work->step->projects)
        return work->foreseen;
    rw_packed project = rw_right_matrix(work->run, &work->step->project, 0);
    return rw_panel_memory(&project, 0);
}

static void expand_lines(const worker *work, float *ring, rw_span channels, size_t line, size_t end,
                         bool is_last) {
    const block *step = work->step;
    size_t width = step->windows.x.input, next = channels.first + channels.count;
    while (line < end) {
        size_t slot = line % step->ring, count = rw_lesser(end - line, step->ring - slot);
        rw_span pixels = {(work->image * step->windows.y.input + line) * width, count * width};
        rw_tile from = rw_output_tile(work->run, step->input, pixels, (rw_span){0});
        rw_tile to = {.output = ring + slot * width * step->slice,
                      .output_stride = step->slice,
                      .rows = pixels.count,
                      .columns = channels.count,
                      .first_row = pixels.first,
                      .first_column = channels.first};
        line += count;
        if (!step->expands) {
            repeat_channels(step, &from, &to);
            continue;
        }
        rw_gemm gemm = {from.output, from.output_stride,
                        .right = rw_right_matrix(work->run, &step->expand, 0)};
        if (is_last)
            gemm.next =
                next < work->channels_end ? rw_panel_memory(&gemm.right, next) : after_slices(work);
        rw_multiply_tile(&work->after_expand, &gemm, channels.first, to);
    }
}

// `fresh` says that the ring holds nothing of the lines above.
static void filter_slice(const worker *work, float *ring, rw_span channels, rw_span band,
                         bool fresh) {
    const block *step = work->step;
    const rw_slide *y = &step->windows.y, *x = &step->windows.x;
    rw_depthwise job = {.windows = step->windows,
                        .ring = step->ring ? step->ring : y->input,
                        .weights = (float *)rw_view_data(work->run, step->filter) + channels.first,
                        .weight_stride =
                            step->windows.channels * rw_greater(step->windows.group, 1)};
    job.windows.channels = channels.count;
    job.windows.data = ring;
    job.windows.pixel_stride = step->slice;
    if (!step->ring) {
        rw_span image = {work->image * y->input * x->input, 0};
        rw_tile input = rw_output_tile(work->run, step->input, image, channels);
        job.windows.data = input.output;
        job.windows.pixel_stride = input.output_stride;
    }
    size_t ready = fresh ? 0 : line_at(y, band.first - 1, reach(y));
    for (rw_span lines = {0}; rw_next_chunk(band, step->round, 1, &lines);) {
        size_t last = lines.first + lines.count - 1, needed = line_at(y, last, reach(y));
        if (step->ring)
            expand_lines(work, ring, channels, rw_greater(ready, line_at(y, lines.first, 0)),
                         needed, last + 1 == band.first + band.count);
        ready = needed;
        rw_span pixels = {(work->image * y->output + lines.first) * x->output,
                          lines.count * x->output};
        rw_tile tile = rw_output_tile(work->run, step->output, pixels,
                                      step->projects ? (rw_span){0} : channels);
        if (step->projects) {
            tile.output_stride = band_stride(step);
            tile.output = work->band + (lines.first - band.first) * x->output * tile.output_stride +
                          channels.first;
            tile.first_column = channels.first;
            tile.columns = channels.count;
        }
        job.sink = rw_tile_sink(&work->after_filter, &tile);
        work->run->kernels->depthwise(&job, lines);
        rw_finish_tile(&work->after_filter, tile);
    }
}

static void project_band(const worker *work, rw_span band) {
    const block *step = work->step;
    size_t width = step->windows.x.output;
    rw_span pixels = {(work->image * step->windows.y.output + band.first) * width,
                      band.count * width};
    rw_gemm gemm = {work->band, band_stride(step),
                    .right = rw_right_matrix(work->run, &step->project, 0), .next = work->foreseen};
    if (gemm.right.in_pairs)
        work->run->kernels->pair_rows(work->band, gemm.left_stride, work->band, gemm.left_stride,
                                      pixels.count, gemm.right.depth);
    rw_multiply_tile(
        &work->after_project, &gemm, 0,
        rw_output_tile(work->run, step->output, pixels, (rw_span){0, gemm.right.columns}));
}

static void filter_lines(const worker *work, rw_span lines, rw_span channels) {
    const block *step = work->step;
    for (rw_span band = {0}; rw_next_chunk(lines, step->band, 1, &band);) {
        // Each slice keeps its own ring from band to band, so that no line is expanded twice.
        float *ring = work->rings;
        for (size_t c = channels.first, end = c + channels.count; c < end; c += step->slice) {
            filter_slice(work, ring, (rw_span){c, rw_lesser(step->slice, end - c)}, band,
                         band.first == lines.first);
            if (ring && lines.count > step->band)
                ring += ring_size(step);
        }
        if (step->projects)
            project_band(work, band);
    }
}

static size_t band_size(const block *step) {
    return step->projects ? step->band * step->windows.x.output * band_stride(step) : 0;
}

static void filter_part(const rw_run *run, const void *state, size_t task, void *scratch) {
    const block *step = state;
    worker work;
    work.run = run;
    work.step = step;
    work.band = scratch;
    work.rings = step->ring ? work.band + band_size(step) : NULL;
    rw_place_epilogue(run, &step->after_expand, &work.after_expand);
    rw_place_epilogue(run, &step->after_filter, &work.after_filter);
    rw_place_epilogue(run, &step->after_project, &work.after_project);
    rw_span all = rw_task_rows(&step->tiling, task);
    rw_span channels = rw_task_columns(&step->tiling, task);
    work.channels_end = channels.first + channels.count;
    work.foreseen = step->foresight.next ? rw_foreseen(&step->foresight, task) : (rw_memory){0};
    size_t height = step->windows.y.output;
    for (size_t line = all.first, end = line + all.count; line < end;) {
        rw_span lines = {line % height, rw_lesser(height - line % height, end - line)};
        work.image = line / height;
        filter_lines(&work, lines, channels);
        line += lines.count;
    }
}

static double part_cycles(const rw_binder *binder, const void *context, size_t lines,
                          size_t channels) {
    const block *step = context;
    const rw_slide *y = &step->windows.y, *x = &step->windows.x;
    size_t pixels = lines * x->output, depth = step->expands ? step->expand.layout.depth : 0;
    size_t halo = lines % y->output ? reach(y) / 2 : 0, width = 0;
    size_t inputs = (lines * y->stride + halo) * x->input;
    double cycles = rw_product_cycles(binder, inputs, depth + 6, channels) +
                    rw_product_cycles(binder, pixels, filter_depth(step) + 10, channels);
    if (step->projects) {
        width = step->project.layout.columns;
        cycles += rw_product_cycles(binder, pixels, channels, width);
    }
    if (channels < step->windows.channels) // Its input and output then cross between cores.
        cycles += 0.4 * (double)(inputs * (depth ? depth : channels) + pixels * channels);
    return cycles + 0.3 * (double)channels * (double)(depth + width);
}

static double choose_parts(const rw_binder *binder, block *step, size_t images) {
    size_t channels = step->windows.channels;
    size_t unit = step->projects ? channels : step->expands ? step->slice : 16;
    step->tiling = (rw_tiling){images * step->windows.y.output, channels, .column_unit = unit};
    rw_choose_parts(binder, &step->tiling, part_cycles, step);
    return step->tiling.cycles;
}

// On small images, threads do better with a share of the channels each and a separate projection.
static bool projection_fuses(const rw_binder *binder, block step, size_t images) {
    double fused = choose_parts(binder, &step, images);
    const rw_packed *layout = &step.project.layout;
    size_t pixels = images * rw_window_outputs(&step.windows);
    step.projects = false;
    double apart = choose_parts(binder, &step, images) +
                   (rw_product_cycles(binder, pixels, layout->depth, layout->columns) +
                    0.3 * (double)layout->size) /
                       (double)binder->threads +
                   0.2 * (double)pixels * (double)layout->depth + 3000;
    // One line of a long signal can be more than the cache holds.
    return fused <= apart && step.windows.x.output * band_stride(&step) <= binder->cache_size;
}

static void choose_rounds(rw_binder *binder, block *step) {
    const rw_slide *y = &step->windows.y, *x = &step->windows.x;
    size_t fitting = binder->cache_size / 12 / sizeof(float) / (x->input * step->slice);
    step->round = fitting > reach(y) ? (fitting - reach(y)) / y->stride + 1 : 1;
    if (step->expands || step->multiplier > 1)
        step->ring = rw_lesser((step->round - 1) * y->stride + reach(y), y->input);
    size_t most = rw_lesser(rw_parts(step->tiling.rows, step->tiling.row_parts), y->output);
    size_t line_bytes = x->output * band_stride(step) * sizeof(float);
    step->band =
        step->projects ? rw_lesser(rw_parts(binder->cache_size / 4, line_bytes), most) : most;
    size_t rings = step->band < most ? rw_parts(step->windows.channels, step->slice) : 1;
    rw_bind_scratch(binder, (band_size(step) + rings * ring_size(step)) * sizeof(float));
}

static double block_flops(const block *step, size_t images) {
    const rw_windows *windows = &step->windows;
    size_t expanding =
        step->expands ? step->expand.layout.depth << step->expand.layout.in_pairs : 0;
    size_t filtering = filter_depth(step) + (step->projects ? step->project.layout.columns : 0);
    return 2.0 * (double)(images * windows->channels) *
           (double)(windows->y.input * windows->x.input * expanding +
                    rw_window_outputs(windows) * filtering);
}

static rw_matrices weights_in(const rw_binder *binder, int index) {
    return rw_product_matrix(binder->kernels, binder->precision,
                             rw_input_shape(binder, index)->dims, false);
}

static void bind_expansion(rw_binder *binder, block *step, const rw_shape *expanded) {
    const compiled_block *compiled = binder->compiled;
    size_t channels = step->windows.channels;
    step->slice = step->multiplier > 1 ? SLICE : channels;
    if (step->expands) {
        step->expand =
            rw_bind_right_side(binder, EXPAND, &compiled->expand, weights_in(binder, EXPAND));
        if (step->expand.layout.in_pairs)
            step->input = rw_bind_pairing(binder, step->input);
        size_t panel = step->expand.layout.panel;
        step->slice = rw_lesser(SLICE / panel * panel, rw_round_up(channels, 16));
    }
    step->after_expand = rw_bind_epilogue(binder, step->expands ? compiled->after_expand : NULL,
                                          expanded, RW_SINK_ADDS);
}

static void leave_step(rw_binder *binder, block *step, size_t images) {
    choose_parts(binder, step, images);
    rw_refine_parts(binder, &step->tiling,
                    step->expands ? rw_greater(64, step->windows.y.output) : 8);
    choose_rounds(binder, step);
    if (step->expands || step->projects)
        step->foresight = rw_bind_foresight(binder, &step->tiling,
                                            step->expands ? &step->expand : &step->project, 1);
    rw_add_step(binder, (rw_step){.task = filter_part,
                                  .tasks = rw_tiling_tasks(&step->tiling),
                                  .state = step,
                                  .flops = block_flops(step, images)});
}

static void bind_with_projection(rw_binder *binder, block *step, const rw_geometry *geometry) {
    const compiled_block *compiled = binder->compiled;
    const rw_shape *output = rw_output_shape(binder, 0),
                   filtered = rw_shape_of_type(&geometry->output);
    int index = EXPAND + step->expands;
    rw_matrices weights = weights_in(binder, index);
    step->after_filter =
        rw_bind_epilogue(binder, compiled->after_filter, &filtered, RW_SINK_BIASES);
    step->project.layout = binder->kernels->packed_layout(
        step->windows.channels >> weights.in_pairs, weights.columns, 1);
    step->projects = projection_fuses(binder, *step, geometry->batch);
    if (step->projects) {
        step->project = rw_bind_right_side(binder, index, &compiled->project, weights);
        step->after_project = rw_bind_epilogue(binder, compiled->after, output, RW_SINK_ADDS);
        step->output = rw_bind_output(binder, 0, RW_ROWS);
    } else {
        step->output = rw_bind_dense(binder, RW_F32, filtered.rank, filtered.dims);
    }
    leave_step(binder, step, geometry->batch);
    if (step->projects)
        return;
    rw_contraction rest = {.input = step->output,
                           .right = rw_bind_right_side(binder, index, &compiled->project, weights)};
    rw_bind_rows(binder, &rest, compiled->after);
}

static rw_tensor expanded_type(const rw_shape *input, const rw_shape *weights) {
    rw_tensor type = rw_tensor_header(RW_F32, input->rank, input->dims);
    if (weights)
        type.sizes[type.rank - 1] = weights->dims[1];
    return type;
}

static void bind_alone(rw_binder *binder, block *step, size_t images,
                       const rw_compiled_body *after) {
    step->after_filter =
        rw_bind_epilogue(binder, after, rw_output_shape(binder, 0), RW_SINK_BIASES);
    step->output = rw_bind_output(binder, 0, RW_ROWS);
    leave_step(binder, step, images);
}

void rw_bind_narrow_groups(rw_binder *binder, const rw_geometry *geometry,
                           const rw_compiled_body *after) {
    block *step = RW_NEW(binder->arena, block, 1);
    step->windows = geometry->windows;
    step->windows.group = geometry->columns;
    step->slice = step->windows.channels = geometry->groups * step->windows.group;
    step->input = rw_bind_input(binder, INPUT, RW_ROWS);
    step->filter = rw_bind_input(binder, FILTER, RW_DENSE);
    bind_alone(binder, step, geometry->batch, after);
}

static bool bind_depthwise(rw_binder *binder) {
    const compiled_block *compiled = binder->compiled;
    block *step = RW_NEW(binder->arena, block, 1);
    step->expands = compiled->expands;
    step->projects = compiled->projects;
    step->multiplier = rw_last_size(rw_input_shape(binder, FILTER));
    const rw_tensor type = expanded_type(rw_input_shape(binder, INPUT),
                                         step->expands ? rw_input_shape(binder, EXPAND) : NULL);
    const rw_shape expanded = rw_shape_of_type(&type);
    rw_geometry geometry;
    rw_find_geometry(&compiled->window, &expanded, rw_input_shape(binder, FILTER), true, &geometry);
    step->windows = geometry.windows;
    step->windows.channels = rw_last_size(&expanded) * step->multiplier;
    step->input = rw_bind_input(binder, INPUT, RW_ROWS);
    step->filter = rw_bind_input(binder, FILTER, RW_DENSE);
    bind_expansion(binder, step, &expanded);
    if (step->projects)
        bind_with_projection(binder, step, &geometry);
    else
        bind_alone(binder, step, geometry.batch, compiled->after);
    return true;
}

// The matrix in that input, if it takes so many channels.
static const rw_shape *matrix_for(const rw_inference *call, int index, int64_t channels) {
    const rw_shape *shape = call->inputs[index]->shape;
    return shape->rank == 2 && shape->dims[0] == channels ? shape : NULL;
}

static bool infer_depthwise(rw_inference *call, const void *opaque) {
    const compiled_block *compiled = opaque;
    const rw_shape *input = call->inputs[INPUT]->shape, *weights = NULL;
    if (input->rank != 4 ||
        (compiled->expands && !(weights = matrix_for(call, EXPAND, input->dims[3]))))
        return false;
    const rw_tensor type = expanded_type(input, weights);
    const rw_shape expanded = rw_shape_of_type(&type);
    rw_geometry geometry;
    if ((compiled->expands && !rw_body_keeps_shape(call, compiled->after_expand, &expanded)) ||
        !rw_find_geometry(&compiled->window, &expanded, call->inputs[FILTER]->shape, true,
                          &geometry))
        return false;
    if (compiled->projects) {
        const rw_shape filtered = rw_shape_of_type(&geometry.output);
        weights = matrix_for(call, EXPAND + compiled->expands, filtered.dims[3]);
        if (!weights || !rw_body_keeps_shape(call, compiled->after_filter, &filtered))
            return false;
        geometry.output.sizes[3] = weights->dims[1];
    }
    call->outputs->shape =
        rw_finished_shape(call, &geometry.output, compiled->sizes, compiled->after);
    return call->outputs->shape;
}

static rw_right_side pack_matrix(rw_compilation *compilation, int index) {
    const rw_tensor *weights = rw_constant_weights(compilation, index, 2);
    return weights
               ? rw_pack_right_side(compilation, index,
                                    rw_product_matrix(compilation->kernels, compilation->precision,
                                                      weights->sizes, false))
               : (rw_right_side){0};
}

static const void *compile_depthwise(rw_compilation *compilation) {
    const rw_node *node = compilation->node;
    const rw_shape *filter = node->inputs[FILTER].value->facts.shape;
    compiled_block *compiled = RW_NEW(compilation->arena, compiled_block, 1);
    compiled->expands = rw_node_int(node, "expands");
    compiled->projects = rw_node_int(node, "projects");
    compiled->sizes = rw_node_list(node, "sizes", RW_ATTR_INT);
    int end = EXPAND + compiled->expands + compiled->projects;
    for (int i = EXPAND; i < end; i++)
        if (!rw_node_input(node, i) || node->inputs[i].value->facts.dtype != RW_F32)
            return NULL;
    if (!rw_is_f32(node) || !rw_compile_window(node, &compiled->window) ||
        compiled->window.rank != 4 ||
        (compiled->expands && (filter->rank != 4 || filter->dims[3] != 1)) ||
        !rw_compile_body(compilation, "after_expand", &compiled->after_expand) ||
        !rw_compile_body(compilation, "after_filter", &compiled->after_filter) ||
        !rw_compile_body(compilation, "after", &compiled->after))
        return NULL;
    if (compiled->expands)
        compiled->expand = pack_matrix(compilation, EXPAND);
    if (compiled->projects)
        compiled->project = pack_matrix(compilation, end - 1);
    return compiled;
}

const rw_step_kind rw_depthwise_step = {
    .compile = compile_depthwise, .infer = infer_depthwise, .bind = bind_depthwise};
