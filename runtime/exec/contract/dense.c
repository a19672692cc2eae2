// Plans products with one right side, and convolutions that are not depthwise.
#include "exec/contract/contraction.h"
#include "exec/contract/planners.h"
#include "exec/planning.h"

bool rw_plan_product(rw_planner *planner) {
    const rw_node *node = planner->node;
    if (!rw_suits_kernels(planner))
        return false;
    rw_view input = *rw_plan_input(planner, 0, RW_STRIDED);
    if (rw_node_int(node, "transpose_a"))
        input = rw_view_flip(&input);
    rw_contraction of = {.input = rw_plan_arrange(planner, &input, RW_ROWS)};
    // Image by image, so that a gate for each image need not be spread over its pixels.
    int plane_axes = input.rank > 3;
    of.prologue =
        rw_plan_named_body(planner, "before", rw_plan_input_shape(planner, 0), plane_axes);
    of.plane_rows = rw_view_rows(&input) / (plane_axes ? (size_t)input.sizes[0] : 1);
    rw_matrices weights = {.columns = rw_last_size(node->outputs->facts.shape),
                           .transposed = rw_node_int(node, "transpose_b")};
    weights.in_pairs = rw_suits_pairs(planner, rw_view_columns(&input), weights.columns);
    rw_plan_rows(planner, &of, 1, weights);
    return true;
}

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

// Windows overlap, so their image is rounded to bfloat16 once, beforehand.
static const rw_view *plan_pairing(rw_planner *planner, const rw_view *image) {
    pairing *step = RW_NEW(planner->arena, pairing, 1);
    size_t rows = rw_view_rows(image);
    step->from = image;
    step->to = rw_plan_dense(planner, RW_F32, 2,
                             (const int64_t[]){(int64_t)rows, (int64_t)rw_view_columns(image) / 2});
    step->tasks = rw_plan_tasks(planner, (double)rw_view_count(image) / 4, rows);
    rw_plan_step(planner, (rw_step){.task = pair_share,
                                    .tasks = step->tasks,
                                    .state = step,
                                    .label = "(to bfloat16)"});
    return step->to;
}

bool rw_plan_convolution(rw_planner *planner) {
    rw_geometry geometry;
    if (!rw_suits_kernels(planner) ||
        !rw_plan_geometry(planner, rw_plan_input_shape(planner, 0),
                          rw_last_size(rw_plan_input_shape(planner, 1)), &geometry))
        return false;
    rw_contraction of = {.windows = geometry.windows, .groups = geometry.groups};
    of.has_windows = !rw_slide_is_identity(&of.windows.z) || !rw_slide_is_identity(&of.windows.y) ||
                     !rw_slide_is_identity(&of.windows.x);
    of.input = rw_plan_input(planner, 0, RW_ROWS);
    rw_matrices weights = {geometry.columns, of.groups, rw_window_taps(&of.windows),
                           .in_pairs =
                               rw_suits_pairs(planner, of.windows.channels, geometry.columns)};
    if (weights.in_pairs && of.has_windows) {
        of.input = plan_pairing(planner, of.input);
        of.windows.channels /= 2;
    }
    of.windows.pixel_stride = rw_view_row_stride(of.input);
    of.right = rw_plan_right_side(planner, 1, weights);
    of.epilogue =
        rw_plan_epilogue(planner, "after", planner->node->outputs->facts.shape, RW_SINK_ADDS);
    of.output = rw_plan_epilogue_output(planner, &of.epilogue);
    of.rows = rw_view_rows(of.output);
    if (!rw_plan_winograd(planner, &of))
        rw_plan_direct(planner, &of);
    return true;
}
