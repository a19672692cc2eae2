// Ops that move, pick or pool elements. Each is followed only where the channel axis provably
// survives; a result whose lanes repeat or interleave is fine.
#include "channels/analysis.h"
#include "graph/op_ids.h"

#include <string.h>

// Position i of the output's `axis` holds the input's position i / repeat, wrapping around.
static rw_track *carry(rw_analysis *analysis, rw_node *node, const rw_track *input, int axis,
                       int64_t repeat) {
    rw_track *output = rw_track_new(analysis, node, axis);
    if (!output || output->width % (input->width * repeat))
        return NULL;
    for (int i = 0; i < output->width; i++)
        output->lanes[i] = rw_lane_mixed(input->lanes[i / repeat % input->width]);
    return output;
}

// Only the first operand is tied; the others are sizes or axes.
static const rw_track *first_track(rw_analysis *analysis, const rw_node *node) {
    for (int i = 1; i < node->input_count; i++)
        rw_pin(analysis, rw_operand_track(analysis, node, i), node);
    return rw_operand_track(analysis, node, 0);
}

static bool keep_width(rw_analysis *analysis, rw_node *node, const rw_track *input, int axis) {
    const rw_track *output = carry(analysis, node, input, axis, 1);
    return output && output->width == input->width;
}

bool rw_follow_pool(rw_analysis *analysis, rw_node *node) {
    const rw_track *input = first_track(analysis, node);
    const rw_attr *window = rw_node_list(node, "ksize", RW_ATTR_INT);
    return input && input->axis == rw_channel_axis(node, rw_operand_shape(node, 0)->rank) &&
           (input->axis >= window->count || window->ints[input->axis] == 1) &&
           keep_width(analysis, node, input, input->axis);
}

bool rw_follow_reduction(rw_analysis *analysis, rw_node *node) {
    const rw_track *input = first_track(analysis, node);
    const rw_tensor *axes = rw_operand_constant(node, 1);
    if (!input || !axes)
        return false;
    int rank = rw_operand_shape(node, 0)->rank;
    unsigned reduced = 0;
    for (int64_t i = 0; i < rw_tensor_count(axes); i++)
        reduced |= 1U << (rw_tensor_integer(axes, i) + rank) % rank;
    int before = __builtin_popcount(reduced & ((1U << input->axis) - 1));
    bool keeps_rank = node->outputs->facts.shape->rank == rank;
    return !(reduced >> input->axis & 1) &&
           keep_width(analysis, node, input, input->axis - (keeps_rank ? 0 : before));
}

static bool join_along_channels(rw_analysis *analysis, const rw_track *output, int count) {
    rw_node *node = output->node;
    int at = 0;
    for (int input = 0; input < count; input++) {
        const rw_track *part = rw_operand_track(analysis, node, input);
        const rw_shape *shape = rw_operand_shape(node, input);
        if (shape->rank <= output->axis || shape->dims[output->axis] < 0 ||
            shape->dims[output->axis] > output->width - at)
            return false;
        rw_track range = {.width = (int)shape->dims[output->axis], .lanes = output->lanes + at};
        bool followed = part && part->axis == output->axis;
        for (int i = 0; i < range.width; i++)
            range.lanes[i] = followed ? part->lanes[i] : rw_lane_new(analysis);
        if (!followed) {
            rw_pin(analysis, part, node);
            rw_pin(analysis, &range, node);
        }
        at += range.width;
    }
    return at == output->width;
}

static bool join_across_channels(rw_analysis *analysis, const rw_track *output, int count) {
    for (int i = 0; i < output->width; i++)
        output->lanes[i] = rw_lane_new(analysis);
    for (int input = 0; input < count; input++) {
        const rw_lane *part = rw_align_operand(analysis, output, input, output->axis);
        for (int i = 0; i < output->width; i++) {
            rw_lane next = part[i];
            next.channel = output->lanes[i].channel;
            output->lanes[i] = input ? rw_lanes_joined(analysis, output->lanes[i], next) : next;
        }
    }
    return true;
}

// The axis is an attribute, or else the last operand.
bool rw_follow_concatenation(rw_analysis *analysis, rw_node *node) {
    bool has_attr = rw_node_attr(node, "axis");
    int count = node->input_count - !has_attr, rank = node->outputs->facts.shape->rank;
    const rw_tensor *operand = rw_operand_constant(node, count);
    const rw_track *first = NULL;
    for (int input = 0; input < count && !first; input++)
        first = rw_operand_track(analysis, node, input);
    if (!first || (!has_attr && (!operand || rw_tensor_count(operand) != 1)))
        return false;
    int64_t axis = has_attr ? rw_node_int(node, "axis") : rw_tensor_integer(operand, 0);
    const rw_track *output = rw_track_new(analysis, node, first->axis);
    if (!output)
        return false;
    return (axis < 0 ? axis + rank : axis) == first->axis
               ? join_along_channels(analysis, output, count)
               : join_across_channels(analysis, output, count);
}

bool rw_trim_shape(rw_analysis *analysis, const rw_track *output, int input) {
    const rw_value *shape = rw_node_input(output->node, input);
    if (!shape || shape->facts.shape->count <= output->axis)
        return false;
    rw_dim element = rw_facts_element(analysis->graph->shapes, &shape->facts, output->axis);
    if (element == -1)
        return true;
    if (element != output->width || !(shape->facts.constant || shape->node->op->key == RW_OP_Pack))
        return false;
    rw_add_trim(analysis, (rw_trim){output->node, input, output->axis, output, true});
    return true;
}

// How many times `part` goes into `whole`, if that is a known, whole number; otherwise 0.
static int64_t known_ratio(rw_shapes *shapes, const rw_dim *whole, int whole_count,
                           const rw_dim *part, int part_count) {
    rw_dim dividend = rw_dim_product(shapes, whole, whole_count);
    rw_dim divisor = rw_dim_product(shapes, part, part_count);
    rw_dim ratio = rw_dim_floor_divide(shapes, dividend, divisor);
    return ratio > 0 && rw_dim_multiply(shapes, ratio, divisor) == dividend ? ratio : 0;
}

// Finds the output axis that holds all of the channel axis, with any neighbours merged into it.
static const rw_track *carry_through_view(rw_analysis *analysis, rw_node *node,
                                          const rw_track *input) {
    rw_shapes *shapes = analysis->graph->shapes;
    const rw_shape *from = rw_operand_shape(node, 0), *to = node->outputs->facts.shape;
    for (int axis = to->rank - 1; axis >= 0; axis--) {
        int64_t outer = known_ratio(shapes, from->dims, input->axis, to->dims, axis);
        int64_t inner =
            known_ratio(shapes, from->dims + input->axis + 1, from->rank - input->axis - 1,
                        to->dims + axis + 1, to->rank - axis - 1);
        if (outer && inner &&
            (double)to->dims[axis] == (double)outer * input->width * (double)inner)
            return carry(analysis, node, input, axis, inner);
    }
    return NULL;
}

static bool follow_view(rw_analysis *analysis, rw_node *node, const rw_track *input) {
    return carry_through_view(analysis, node, input);
}

static bool follow_reshape(rw_analysis *analysis, rw_node *node, const rw_track *input) {
    const rw_track *output = carry_through_view(analysis, node, input);
    return output && rw_trim_shape(analysis, output, 1);
}

// With no axes named, it would also drop a channel axis that pruning had cut to one.
static bool follow_squeeze(rw_analysis *analysis, rw_node *node, const rw_track *input) {
    return rw_node_list(node, "squeeze_dims", RW_ATTR_INT)->count &&
           follow_view(analysis, node, input);
}

static bool follow_transpose(rw_analysis *analysis, rw_node *node, const rw_track *input) {
    const rw_tensor *order = rw_operand_constant(node, 1);
    for (int axis = 0; order && axis < rw_tensor_count(order); axis++)
        if (rw_tensor_integer(order, axis) == input->axis)
            return keep_width(analysis, node, input, axis);
    return false;
}

static bool follow_strided_slice(rw_analysis *analysis, rw_node *node, const rw_track *input) {
    const rw_tensor *strides = rw_operand_constant(node, 3);
    if (!strides || rw_tensor_count(strides) > 32)
        return false;
    int count = (int)rw_tensor_count(strides), rank = rw_operand_shape(node, 0)->rank;
    uint64_t used = ((uint64_t)1 << count) - 1;
    uint64_t ellipsis = (uint64_t)rw_node_int(node, "ellipsis_mask") & used;
    uint64_t added = (uint64_t)rw_node_int(node, "new_axis_mask") & used & ~ellipsis;
    uint64_t shrunk = (uint64_t)rw_node_int(node, "shrink_axis_mask");
    uint64_t whole = (uint64_t)(rw_node_int(node, "begin_mask") & rw_node_int(node, "end_mask"));
    int from = 0, to = 0;
    for (int i = 0; i < count; i++) {
        if (ellipsis >> i & 1) {
            int skipped = rank - (count - 1 - __builtin_popcountll(added));
            if (input->axis < from + skipped)
                break;
            from += skipped;
            to += skipped;
        } else if (added >> i & 1) {
            to++;
        } else if (from == input->axis) {
            if (shrunk >> i & 1 || !(whole >> i & 1) || rw_tensor_integer(strides, i) != 1)
                return false;
            break;
        } else {
            from++;
            to += !(shrunk >> i & 1);
        }
    }
    return keep_width(analysis, node, input, to + input->axis - from);
}

static bool follow_slice(rw_analysis *analysis, rw_node *node, const rw_track *input) {
    const rw_track *output = carry(analysis, node, input, input->axis, 1);
    return output && output->width == input->width && rw_trim_shape(analysis, output, 2);
}

// The width alone shows that nothing is padded onto the channel axis.
static bool follow_pad(rw_analysis *analysis, rw_node *node, const rw_track *input) {
    const rw_tensor *filler = rw_operand_constant(node, 2);
    return (node->input_count < 3 || (filler && rw_tensor_real(filler, 0) == 0)) &&
           keep_width(analysis, node, input, input->axis);
}

static bool follow_space_and_batch(rw_analysis *analysis, rw_node *node, const rw_track *input) {
    int64_t spatial = rw_operand_shape(node, 1)->count;
    return spatial >= 0 && input->axis > spatial && keep_width(analysis, node, input, input->axis);
}

static bool follow_space_to_depth(rw_analysis *analysis, rw_node *node, const rw_track *input) {
    return input->axis == rw_channel_axis(node, 4) && carry(analysis, node, input, input->axis, 1);
}

static bool follow_depth_to_space(rw_analysis *analysis, rw_node *node, const rw_track *input) {
    const rw_track *output =
        input->axis == rw_channel_axis(node, 4) ? rw_track_new(analysis, node, input->axis) : NULL;
    for (int i = 0; output && i < input->width; i++) {
        rw_lane *lane = &output->lanes[i % output->width];
        *lane =
            i < output->width ? input->lanes[i] : rw_lanes_joined(analysis, *lane, input->lanes[i]);
    }
    return output;
}

bool rw_follow_rearrangement(rw_analysis *analysis, rw_node *node) {
    const rw_track *input = first_track(analysis, node);
    if (!input)
        return false;
    switch (node->op->key) {
    case RW_OP_Reshape: return follow_reshape(analysis, node, input);
    case RW_OP_Squeeze: return follow_squeeze(analysis, node, input);
    case RW_OP_Transpose: return follow_transpose(analysis, node, input);
    case RW_OP_StridedSlice: return follow_strided_slice(analysis, node, input);
    case RW_OP_Slice: return follow_slice(analysis, node, input);
    case RW_OP_Pad:
    case RW_OP_PadV2:
    case RW_OP_MirrorPad: return follow_pad(analysis, node, input);
    case RW_OP_SpaceToBatchND:
    case RW_OP_BatchToSpaceND: return follow_space_and_batch(analysis, node, input);
    case RW_OP_SpaceToDepth: return follow_space_to_depth(analysis, node, input);
    case RW_OP_DepthToSpace: return follow_depth_to_space(analysis, node, input);
    // The rest, like ExpandDims, keep their elements in order.
    default: return follow_view(analysis, node, input);
    }
}
