// Which ops have steps of their own. Every other node runs by its plain evaluation.
#include "exec/steps/kinds.h"

#include "exec/steps/instructions.h"

const rw_step_kind *rw_find_step_kind(const rw_node *node) {
    switch (node->op->key) {
    case RW_OP_Reshape:
    case RW_OP_Squeeze:
    case RW_OP_ExpandDims: return &rw_reshape_step;
    case RW_OP_Identity:
    case RW_OP_StopGradient:
    case RW_OP_LoopCond: return &rw_identity_step;
    case RW_OP_Switch: return &rw_switch_step;
    case RW_OP_Merge: return &rw_merge_step;
    case RW_OP_Transpose: return &rw_transpose_step;
    case RW_OP_BroadcastTo: return &rw_broadcast_step;
    case RW_OP_ReverseV2: return &rw_reverse_step;
    case RW_OP_Slice: return &rw_slice_step;
    case RW_OP_StridedSlice: return &rw_strided_slice_step;
    case RW_OP_GatherV2: return &rw_gather_step;
    case RW_OP_ArgMax:
    case RW_OP_ArgMin: return &rw_extreme_step;
    case RW_OP_Split: return &rw_split_step;
    case RW_OP_SplitV: return &rw_uneven_split_step;
    case RW_OP_Unpack: return &rw_unpack_step;
    case RW_OP_Tile: return &rw_tile_step;
    case RW_OP_SpaceToDepth: return &rw_space_to_depth_step;
    case RW_OP_DepthToSpace: return &rw_depth_to_space_step;
    case RW_OP_ConcatV2:
    case RW_OP_Pack: return &rw_join_step;
    case RW_OP_Pad:
    case RW_OP_PadV2: return &rw_pad_step;
    case RW_OP_MirrorPad: return &rw_mirror_pad_step;
    case RW_OP__Map: return &rw_map_step;
    case RW_OP_Softmax:
    case RW_OP_LogSoftmax: return &rw_softmax_step;
    case RW_OP__QuantizeRows:
    case RW_OP__LayerNorm:
    case RW_OP__RmsNorm: return &rw_norm_step;
    case RW_OP_Sum:
    case RW_OP_Mean:
    case RW_OP__ByteMean:
    case RW_OP_Max:
    case RW_OP_Min: return &rw_reduction_step;
    case RW_OP_MaxPool:
    case RW_OP_MaxPool3D:
    case RW_OP__PaddedMaxPool:
    case RW_OP_AvgPool:
    case RW_OP_AvgPool3D: return &rw_pool_step;
    case RW_OP_ResizeBilinear:
    case RW_OP_ResizeNearestNeighbor: return &rw_resize_step;
    case RW_OP_onnx_Resize:
    case RW_OP_onnx_Upsample: return &rw_resample_step;
    case RW_OP__Attention: return &rw_attention_step;
    case RW_OP__Rotary: return &rw_rotary_step;
    case RW_OP_MatMul: return &rw_matmul_step;
    case RW_OP__Product: return &rw_product_step;
    case RW_OP_BatchMatMul:
    case RW_OP_BatchMatMulV2:
    case RW_OP_BatchMatMulV3: return &rw_batched_product_step;
    case RW_OP_Conv2D:
    case RW_OP_Conv3D:
    case RW_OP__Convolution: return &rw_convolution_step;
    case RW_OP_Conv2DBackpropInput:
    case RW_OP_Conv3DBackpropInputV2:
    case RW_OP__TransposedConvolution: return &rw_transposed_convolution_step;
    case RW_OP_DepthwiseConv2dNative:
    case RW_OP__Depthwise: return &rw_depthwise_step;
    case RW_OP__IntegerProduct:
        return rw_node_input(node, 1)->facts.shape->rank <= 2 ? &rw_integer_step
                                                              : &rw_integer_batch_step;
    case RW_OP__IntegerConvolution: return &rw_integer_step;
    case RW_OP__BlockProduct: return &rw_block_product_step;
    case RW_OP__HalfProduct: return &rw_half_product_step;
    case RW_OP__DynamicQuantize: return &rw_dynamic_quantizing_step;
    case RW_OP_Cast:
        return node->outputs->facts.dtype == RW_F32 ? &rw_elementwise_step : &rw_narrowing_step;
    default: return rw_op_has_instruction(node->op) ? &rw_elementwise_step : NULL;
    }
}
