// Which ops have steps of their own. Every other node runs by its plain evaluation.
#include "exec/compile.h"
#include "exec/contract/planners.h"
#include "exec/planners.h"

typedef struct entry {
    const char *op;
    rw_step_planner *plan;
    rw_wisher *wish;
} entry;

static const entry entries[] = {
    {"Reshape", rw_plan_reshape, rw_wish_reshape},
    {"Squeeze", rw_plan_reshape, rw_wish_reshape},
    {"ExpandDims", rw_plan_reshape, rw_wish_reshape},
    {"Identity", rw_plan_reshape, rw_wish_reshape},
    {"StopGradient", rw_plan_reshape, rw_wish_reshape},
    {"Transpose", rw_plan_transpose, rw_wish_transpose},
    {"BroadcastTo", rw_plan_broadcast, NULL},
    {"ReverseV2", rw_plan_reverse, NULL},
    {"Slice", rw_plan_slice, NULL},
    {"StridedSlice", rw_plan_strided_slice, NULL},
    {"GatherV2", rw_plan_gather, NULL},
    {"ArgMax", rw_plan_extreme, NULL},
    {"ArgMin", rw_plan_extreme, NULL},
    {"Split", rw_plan_split, NULL},
    {"SplitV", rw_plan_uneven_split, NULL},
    {"Unpack", rw_plan_unpack, NULL},
    {"Tile", rw_plan_tile, NULL},
    {"SpaceToDepth", rw_plan_space_to_depth, NULL},
    {"DepthToSpace", rw_plan_depth_to_space, NULL},
    {"ConcatV2", rw_plan_join, rw_wish_join},
    {"Pack", rw_plan_join, rw_wish_join},
    {"Pad", rw_plan_pad, rw_wish_pad},
    {"PadV2", rw_plan_pad, rw_wish_pad},
    {"MirrorPad", rw_plan_mirror_pad, rw_wish_pad},
    {"Cast", rw_plan_cast, NULL},
    {"_Map", rw_plan_map, NULL},
    {"Softmax", rw_plan_softmax, NULL},
    {"LogSoftmax", rw_plan_softmax, NULL},
    {"_LayerNorm", rw_plan_norm, NULL},
    {"_RmsNorm", rw_plan_norm, NULL},
    {"Sum", rw_plan_reduction, NULL},
    {"Mean", rw_plan_reduction, NULL},
    {"Max", rw_plan_reduction, NULL},
    {"Min", rw_plan_reduction, NULL},
    {"MaxPool", rw_plan_pool, NULL},
    {"MaxPool3D", rw_plan_pool, NULL},
    {"_PaddedMaxPool", rw_plan_pool, NULL},
    {"AvgPool", rw_plan_pool, NULL},
    {"AvgPool3D", rw_plan_pool, NULL},
    {"ResizeBilinear", rw_plan_resize, NULL},
    {"ResizeNearestNeighbor", rw_plan_resize, NULL},
    {"_Attention", rw_plan_attention, NULL},
    {"MatMul", rw_plan_product, NULL},
    {"_Product", rw_plan_product, NULL},
    {"BatchMatMul", rw_plan_batched_product, NULL},
    {"BatchMatMulV2", rw_plan_batched_product, NULL},
    {"BatchMatMulV3", rw_plan_batched_product, NULL},
    {"Conv2D", rw_plan_convolution, NULL},
    {"Conv3D", rw_plan_convolution, NULL},
    {"_Convolution", rw_plan_convolution, NULL},
    {"Conv2DBackpropInput", rw_plan_transposed_convolution, NULL},
    {"Conv3DBackpropInputV2", rw_plan_transposed_convolution, NULL},
    {"_TransposedConvolution", rw_plan_transposed_convolution, NULL},
    {"DepthwiseConv2dNative", rw_plan_depthwise, NULL},
    {"_Depthwise", rw_plan_depthwise, NULL},
};

static const entry *find_entry(const rw_op *op) {
    for (size_t i = 0; i < RW_COUNT(entries); i++)
        if (rw_op_is(op, entries[i].op))
            return &entries[i];
    return NULL;
}

rw_step_planner *rw_find_step_planner(const rw_op *op) {
    const entry *found = find_entry(op);
    if (found)
        return found->plan;
    return rw_op_has_instruction(op) ? rw_plan_elementwise : NULL;
}

bool rw_only_reshapes(const rw_op *op) {
    return rw_find_step_planner(op) == rw_plan_reshape;
}

rw_wisher *rw_find_wisher(const rw_op *op) {
    const entry *found = find_entry(op);
    return found ? found->wish : NULL;
}
