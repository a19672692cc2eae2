// Ops that trade blocks of spatial positions for batch entries or for channels.
#include "graph/op_ids.h"
#include "ops/families.h"
#include "ops/support/arrange.h"

static bool read_block_size(rw_inference *call, rw_dim *size) {
    *size = rw_node_int(call->node, "block_size");
    return (*size > 1 && *size <= INT32_MAX) ||
           RW_REJECT(call, "`block_size` is %" PRId64 ", which is out of range", *size);
}

// The older forms have a square block as an attribute, and so one operand fewer.
enum { OPERANDS_WITH_BLOCK = 3 };

typedef struct batch_blocks {
    int count; // Of spatial axes, or -1 if that or the input's rank is unknown.
    rw_dim sizes[RW_MAX_RANK], margins[RW_MAX_RANK]; // What is padded or cropped, on both sides.
    rw_dims output;                                  // Starts as the input's shape.
} batch_blocks;

static bool read_blocks(rw_inference *call, batch_blocks *blocks) {
    const rw_shape *input = call->inputs[0]->shape;
    *blocks = (batch_blocks){.count = 2};
    if (call->input_count == OPERANDS_WITH_BLOCK) {
        blocks->count =
            input->rank < 0 ? -1 : rw_input_indices(call, 1, blocks->sizes, RW_MAX_RANK);
    } else {
        input = rw_input_with_rank(call, 0, 4);
        if (!input || !read_block_size(call, &blocks->sizes[0]))
            return false;
        blocks->sizes[1] = blocks->sizes[0];
    }
    if (blocks->count < 0)
        return rw_set_rank(call, input->rank);
    rw_dim sides[2 * RW_MAX_RANK];
    if (!rw_require_rank(call, 0, blocks->count + 1) ||
        !rw_input_counted(call, call->input_count - 1, sides, 2 * blocks->count))
        return false;
    for (int i = 0; i < 2 * blocks->count; i++) {
        if (!rw_require_at_least(call, blocks->sizes[i / 2], 1, "a block size") ||
            !rw_require_at_least(call, sides[i], 0, "a padding or crop"))
            return false;
        blocks->margins[i / 2] = rw_dim_add(call->shapes, blocks->margins[i / 2], sides[i]);
    }
    rw_dims_append(&blocks->output, input, 0, input->rank);
    return true;
}

static bool infer_space_to_batch(rw_inference *call) {
    batch_blocks blocks;
    if (!read_blocks(call, &blocks))
        return false;
    rw_dim *dims = blocks.output.dims;
    for (int i = 0; i < blocks.count; i++) {
        dims[0] = rw_dim_multiply(call->shapes, dims[0], blocks.sizes[i]);
        dims[i + 1] = rw_dim_add(call->shapes, dims[i + 1], blocks.margins[i]);
        if (!rw_divide_evenly(call, &dims[i + 1], blocks.sizes[i]))
            return false;
    }
    return blocks.count < 0 || rw_set_dims(call, 0, &blocks.output);
}

static bool infer_batch_to_space(rw_inference *call) {
    batch_blocks blocks;
    if (!read_blocks(call, &blocks))
        return false;
    rw_dim *dims = blocks.output.dims;
    for (int i = 0; i < blocks.count; i++) {
        rw_dim uncropped = rw_dim_multiply(call->shapes, dims[i + 1], blocks.sizes[i]);
        dims[i + 1] = rw_dim_subtract(call->shapes, uncropped, blocks.margins[i]);
        if (!rw_divide_evenly(call, &dims[0], blocks.sizes[i]) ||
            !rw_require_at_least(call, dims[i + 1], 0, "a cropped size"))
            return false;
    }
    return blocks.count < 0 || rw_set_dims(call, 0, &blocks.output);
}

// Moves elements between `batched`, seen as [blocks..., batch, positions..., rest], and the spatial
// side with its margins, seen as [batch, (position, block)..., rest].
static void exchange(rw_evaluation *call, const rw_tensor *spatial, const rw_tensor *batched) {
    bool to_batch = batched == call->outputs, has_block = call->input_count == OPERANDS_WITH_BLOCK;
    int count = has_block ? (int)rw_tensor_count(call->inputs[1]) : 2, rank = 2 * count + 2;
    rw_tensor header = *spatial;
    int64_t corner[RW_MAX_RANK] = {0}, sizes[RW_WALK_RANK] = {spatial->sizes[0]};
    int order[RW_WALK_RANK] = {0};
    for (int i = 0, position = 1; i < count; i++, position += 2) {
        sizes[position] = batched->sizes[i + 1];
        sizes[position + 1] =
            has_block ? rw_index_at(call->inputs[1], i) : rw_node_int(call->node, "block_size");
        header.sizes[i + 1] = sizes[position] * sizes[position + 1];
        corner[i + 1] = rw_index_at(call->inputs[call->input_count - 1], position - 1);
        order[i] = position + 1;
        order[count + 1 + i] = position;
    }
    sizes[rank - 1] = rw_count_axes(spatial, count + 1, spatial->rank);
    order[rank - 1] = rank - 1;
    rw_tensor *padded = rw_tensor_new(call->scratch, header.dtype, header.rank, header.sizes);
    size_t size = rw_dtype_size(header.dtype);
    if (to_batch) {
        rw_paste(padded, corner, spatial);
        rw_permute(batched->data, padded->data, size, rank, sizes, order);
        return;
    }
    int64_t batched_sizes[RW_WALK_RANK];
    int inverse[RW_WALK_RANK];
    for (int axis = 0; axis < rank; axis++) {
        batched_sizes[axis] = sizes[order[axis]];
        inverse[order[axis]] = axis;
    }
    rw_permute(padded->data, batched->data, size, rank, batched_sizes, inverse);
    rw_crop(call->outputs, padded, corner);
}

static bool evaluate_space_to_batch(rw_evaluation *call) {
    exchange(call, call->inputs[0], call->outputs);
    return true;
}

static bool evaluate_batch_to_space(rw_evaluation *call) {
    exchange(call, call->outputs, call->inputs[0]);
    return true;
}

static bool has_channels_first(const rw_node *node) {
    return rw_node_string_is(node, "data_format", "NCHW");
}

static bool infer_depth_blocks(rw_inference *call) {
    bool channels_first = has_channels_first(call->node);
    if (!channels_first && !rw_node_string_is(call->node, "data_format", "NHWC"))
        return rw_fail(call->error, RW_UNSUPPORTED, "`data_format` must be NHWC or NCHW");
    const rw_shape *input = rw_input_with_rank(call, 0, 4);
    rw_dim block;
    if (!input || !read_block_size(call, &block))
        return false;
    rw_dims output = {0};
    rw_dims_append(&output, input, 0, 4);
    for (int axis = 1; axis < 4; axis++) {
        bool is_channel = axis == (channels_first ? 1 : 3);
        rw_dim factor = is_channel ? block * block : block;
        if (is_channel == (call->node->op->key == RW_OP_SpaceToDepth))
            output.dims[axis] = rw_dim_multiply(call->shapes, output.dims[axis], factor);
        else if (!rw_divide_evenly(call, &output.dims[axis], factor))
            return false;
    }
    return rw_set_dims(call, 0, &output);
}

static bool evaluate_depth_blocks(rw_evaluation *call) {
    enum { BATCH, ROW, COLUMN, BLOCK_ROW, BLOCK_COLUMN, CHANNEL, PARTS };
    // The order of those parts, by data format and by whether the blocks lie in the channels.
    static const int layouts[2][2][PARTS] = {
        {{BATCH, ROW, BLOCK_ROW, COLUMN, BLOCK_COLUMN, CHANNEL},
         {BATCH, ROW, COLUMN, BLOCK_ROW, BLOCK_COLUMN, CHANNEL}},
        {{BATCH, CHANNEL, ROW, BLOCK_ROW, COLUMN, BLOCK_COLUMN},
         {BATCH, BLOCK_ROW, BLOCK_COLUMN, CHANNEL, ROW, COLUMN}},
    };
    bool to_depth = call->node->op->key == RW_OP_SpaceToDepth;
    bool channels_first = has_channels_first(call->node);
    const int64_t *deep = (to_depth ? call->outputs : call->inputs[0])->sizes;
    int64_t block = rw_node_int(call->node, "block_size"), sizes[PARTS];
    int64_t parts[PARTS] = {deep[0], deep[1 + channels_first], deep[2 + channels_first], block,
                            block};
    parts[CHANNEL] = deep[channels_first ? 1 : 3] / (block * block);
    int source_axis[PARTS], order[PARTS];
    for (int axis = 0; axis < PARTS; axis++) {
        int part = layouts[channels_first][!to_depth][axis];
        sizes[axis] = parts[part];
        source_axis[part] = axis;
    }
    for (int axis = 0; axis < PARTS; axis++)
        order[axis] = source_axis[layouts[channels_first][to_depth][axis]];
    rw_permute(call->outputs->data, call->inputs[0]->data, rw_dtype_size(call->outputs->dtype),
               PARTS, sizes, order);
    return true;
}

const rw_semantics rw_block_ops[] = {
    {"SpaceToBatch", infer_space_to_batch, .evaluate = evaluate_space_to_batch},
    {"SpaceToBatchND", infer_space_to_batch, .evaluate = evaluate_space_to_batch},
    {"BatchToSpace", infer_batch_to_space, .evaluate = evaluate_batch_to_space},
    {"BatchToSpaceND", infer_batch_to_space, .evaluate = evaluate_batch_to_space},
    {"SpaceToDepth", infer_depth_blocks, .evaluate = evaluate_depth_blocks},
    {"DepthToSpace", infer_depth_blocks, .evaluate = evaluate_depth_blocks},
    {0},
};
