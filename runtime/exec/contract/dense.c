// Products with one right side, and convolutions that are not depthwise.
#include "exec/contract/contraction.h"
#include "exec/steps/kinds.h"

typedef struct dense {
    const rw_compiled_body *before, *after;
    const rw_attr *sizes;
    rw_right_side right; // If it is constant.
    bool transposes_left, transposes_right;
    rw_window window;
    rw_winograd_filter winograd;
} dense;

static dense *compile_dense(rw_compilation *compilation) {
    const rw_node *node = compilation->node;
    dense *compiled = RW_NEW(compilation->arena, dense, 1);
    compiled->sizes = rw_node_list(node, "sizes", RW_ATTR_INT);
    return rw_is_f32(node) && rw_compile_body(compilation, "before", &compiled->before) &&
                   rw_compile_body(compilation, "after", &compiled->after)
               ? compiled
               : NULL;
}

// ---- Products

rw_matrices rw_product_matrix(const rw_kernels *kernels, rw_precision precision,
                              const int64_t *sizes, bool transposed) {
    size_t depth = (size_t)sizes[transposed], columns = (size_t)sizes[!transposed];
    return (rw_matrices){.columns = columns,
                         .transposed = transposed,
                         .in_pairs = rw_suits_pairs(kernels, precision, depth, columns)};
}

rw_right_side rw_pack_product(rw_compilation *compilation) {
    const rw_tensor *weights = rw_constant_weights(compilation, 1, 2);
    if (!weights)
        return (rw_right_side){0};
    return rw_pack_right_side(compilation, 1,
                              rw_product_matrix(compilation->kernels, compilation->precision,
                                                weights->sizes,
                                                rw_node_int(compilation->node, "transpose_b")));
}

static const void *compile_product(rw_compilation *compilation) {
    dense *compiled = compile_dense(compilation);
    if (!compiled)
        return NULL;
    compiled->transposes_left = rw_node_int(compilation->node, "transpose_a");
    compiled->transposes_right = rw_node_int(compilation->node, "transpose_b");
    compiled->right = rw_pack_product(compilation);
    return compiled;
}

static bool infer_product(rw_inference *call, const void *opaque) {
    const dense *compiled = opaque;
    const rw_shape *left = call->inputs[0]->shape, *right = call->inputs[1]->shape;
    if (left->rank < 2 || right->rank != 2 ||
        left->dims[left->rank - 1] != right->dims[compiled->transposes_right] ||
        !rw_body_keeps_shape(call, compiled->before, left))
        return false;
    rw_tensor made = rw_tensor_header(RW_F32, left->rank, left->dims);
    made.sizes[made.rank - 1] = right->dims[!compiled->transposes_right];
    call->outputs->shape = rw_finished_shape(call, &made, compiled->sizes, compiled->after);
    return call->outputs->shape;
}

static bool bind_product(rw_binder *binder) {
    const dense *compiled = binder->compiled;
    const rw_view *input = rw_bind_input(binder, 0, RW_STRIDED);
    if (compiled->transposes_left) {
        rw_view flipped = rw_view_flip(input);
        input = rw_keep_view(binder, &flipped);
    }
    rw_contraction of = {.input = rw_view_has_layout(input, RW_ROWS)
                                      ? input
                                      : rw_bind_arrange(binder, input, RW_ROWS)};
    // Image by image, so that a gate for each image need not be spread over its pixels.
    int plane_axes = input->rank > 3;
    of.prologue = rw_bind_body(binder, compiled->before, rw_input_shape(binder, 0), plane_axes);
    of.plane_rows = rw_view_rows(input) / (plane_axes ? (size_t)input->sizes[0] : 1);
    of.right = rw_bind_right_side(binder, 1, &compiled->right,
                                  rw_product_matrix(binder->kernels, binder->precision,
                                                    rw_input_shape(binder, 1)->dims,
                                                    compiled->transposes_right));
    rw_bind_rows(binder, &of, compiled->after);
    return true;
}

// ---- Convolutions

typedef struct pairing {
    const rw_view *from;
    const rw_view *to;
    size_t tasks;
} pairing;

static void pair_share(const rw_run *run, const void *state, size_t task, void *scratch) {
    (void)scratch;
    const pairing *step = state;
    rw_span rows = rw_share(rw_view_rows(step->from), 1, step->tasks, task);
    rw_tile from = rw_output_tile(run, step->from, rows, (rw_span){0});
    rw_tile to = rw_output_tile(run, step->to, rows, (rw_span){0});
    run->kernels->pair_rows(to.output, to.output_stride, from.output, from.output_stride,
                            rows.count, rw_view_columns(step->to));
}

const rw_view *rw_bind_pairing(rw_binder *binder, const rw_view *image) {
    pairing *step = RW_NEW(binder->arena, pairing, 1);
    size_t rows = rw_view_rows(image);
    step->from = image;
    step->to = rw_bind_dense(binder, RW_F32, 2,
                             (const int64_t[]){(int64_t)rows, (int64_t)rw_view_columns(image) / 2});
    step->tasks = rw_count_tasks(binder, (double)rw_view_count(image) / 4, rows);
    rw_add_step(binder, (rw_step){.task = pair_share,
                                  .tasks = step->tasks,
                                  .state = step,
                                  .label = "(to bfloat16)"});
    return step->to;
}

static rw_matrices filter_matrices(const rw_kernels *kernels, rw_precision precision,
                                   const rw_shape *filter, size_t groups) {
    size_t channels = (size_t)filter->dims[filter->rank - 2], outputs = rw_last_size(filter);
    return (rw_matrices){outputs / groups, groups, (size_t)filter->count / channels / outputs,
                         .in_pairs =
                             rw_suits_pairs(kernels, precision, channels, outputs / groups)};
}

static bool has_narrow_groups(const rw_window *window, const int64_t *filter, int64_t channels) {
    const rw_window_axis *x = &window->axes[2];
    return window->rank == 4 && channels > filter[2] && channels == filter[3] &&
           rw_is_narrow_group(
               (size_t)filter[2], &(rw_slide){.taps = (size_t)filter[0]},
               &(rw_slide){.taps = (size_t)filter[1], (size_t)x->stride, (size_t)x->dilation});
}

// The groups, and so the packing, follow from the input's channels. If those are open, it is
// packed for one group, and stays as it is for any other number.
static const void *compile_convolution(rw_compilation *compilation) {
    dense *compiled = compile_dense(compilation);
    if (!compiled || !rw_compile_window(compilation->node, &compiled->window))
        return NULL;
    int rank = compiled->window.rank;
    const rw_tensor *filter = rw_constant_weights(compilation, 1, rank);
    const rw_shape *input = compilation->node->inputs->value->facts.shape;
    int64_t channels = input->rank == rank ? input->dims[rank - 1] : 0;
    bool is_guess = filter && channels <= 0;
    channels = is_guess ? filter->sizes[rank - 2] : channels;
    if (!filter || channels % filter->sizes[rank - 2] ||
        filter->sizes[rank - 1] % (channels / filter->sizes[rank - 2]) ||
        has_narrow_groups(&compiled->window, filter->sizes, channels))
        return compiled;
    rw_shape shape = rw_shape_of_type(filter);
    compiled->right =
        rw_pack_right_side(compilation, 1,
                           filter_matrices(compilation->kernels, compilation->precision, &shape,
                                           (size_t)(channels / filter->sizes[rank - 2])));
    compiled->winograd = rw_compile_winograd(compilation, &compiled->window, &compiled->right);
    if (is_guess)
        compilation->packed_inputs = 0;
    return compiled;
}

static bool infer_convolution(rw_inference *call, const void *opaque) {
    const dense *compiled = opaque;
    rw_geometry geometry;
    if (!rw_find_geometry(&compiled->window, call->inputs[0]->shape, call->inputs[1]->shape, false,
                          &geometry))
        return false;
    call->outputs->shape =
        rw_finished_shape(call, &geometry.output, compiled->sizes, compiled->after);
    return call->outputs->shape;
}

static bool bind_convolution(rw_binder *binder) {
    const dense *compiled = binder->compiled;
    const rw_shape *filter = rw_input_shape(binder, 1);
    rw_geometry geometry;
    rw_find_geometry(&compiled->window, rw_input_shape(binder, 0), filter, false, &geometry);
    if (has_narrow_groups(&compiled->window, filter->dims,
                          (int64_t)rw_last_size(rw_input_shape(binder, 0)))) {
        rw_bind_narrow_groups(binder, &geometry, compiled->after);
        return true;
    }
    rw_contraction of = {.windows = geometry.windows, .groups = geometry.groups};
    of.has_windows = !rw_slide_is_identity(&of.windows.z) || !rw_slide_is_identity(&of.windows.y) ||
                     !rw_slide_is_identity(&of.windows.x);
    of.input = rw_bind_input(binder, 0, RW_ROWS);
    rw_matrices weights = filter_matrices(binder->kernels, binder->precision, filter, of.groups);
    if (weights.in_pairs && of.has_windows) {
        of.input = rw_bind_pairing(binder, of.input);
        of.windows.channels /= 2;
    }
    of.windows.pixel_stride = rw_view_row_stride(of.input);
    of.windows.later_groups = of.groups - 1;
    bool is_packed = compiled->right.layout.columns == geometry.columns;
    of.right =
        rw_bind_right_side(binder, 1, is_packed ? &compiled->right : &(rw_right_side){0}, weights);
    of.epilogue =
        rw_bind_epilogue(binder, compiled->after, rw_output_shape(binder, 0), RW_SINK_ADDS);
    of.output = rw_bind_epilogue_output(binder, &of.epilogue);
    of.rows = rw_view_rows(of.output);
    if (!is_packed || !rw_bind_winograd(binder, &of, &compiled->winograd))
        rw_bind_direct(binder, &of);
    return true;
}

const rw_step_kind rw_matmul_step = {.compile = compile_product, .bind = bind_product};
const rw_step_kind rw_product_step = {
    .compile = compile_product, .infer = infer_product, .bind = bind_product};
const rw_step_kind rw_convolution_step = {
    .compile = compile_convolution, .infer = infer_convolution, .bind = bind_convolution};
