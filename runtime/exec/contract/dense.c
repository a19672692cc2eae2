// Plans products with one right side, and convolutions that are not depthwise.
#include "exec/contract/contraction.h"
#include "exec/contract/steps.h"

static void plan_contraction(rw_planner *planner, rw_contraction *of) {
    of->epilogue =
        rw_plan_epilogue(planner, "after", planner->node->outputs->facts.shape, RW_SINK_ADDS);
    of->output = rw_plan_epilogue_output(planner, &of->epilogue);
    of->rows = rw_view_rows(of->output);
    if (!rw_plan_winograd(planner, of))
        rw_plan_direct(planner, of);
}

bool rw_plan_product(rw_planner *planner) {
    const rw_node *node = planner->node;
    if (!rw_suits_kernels(planner))
        return false;
    rw_view input = *rw_plan_input(planner, 0, RW_STRIDED);
    if (rw_node_int(node, "transpose_a"))
        input = rw_view_transpose(&input, (const int[]){1, 0});
    rw_contraction of = {.input = rw_plan_arrange(planner, &input, RW_ROWS), .groups = 1};
    // Image by image, so that a gate for each image need not be spread over its pixels.
    int plane_axes = input.rank > 3;
    of.prologue =
        rw_plan_named_body(planner, "before", rw_plan_input_shape(planner, 0), plane_axes);
    of.plane_rows = rw_view_rows(&input) / (plane_axes ? (size_t)input.sizes[0] : 1);
    of.right = rw_plan_right_side(planner, 1, 1, rw_last_size(node->outputs->facts.shape),
                                  rw_node_int(node, "transpose_b"));
    plan_contraction(planner, &of);
    return true;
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
    of.windows.pixel_stride = rw_view_row_stride(of.input);
    of.right = rw_plan_right_side(planner, 1, of.groups, geometry.columns, false);
    plan_contraction(planner, &of);
    return true;
}
