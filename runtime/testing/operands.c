// Guessing an operand that makes a node valid. The name that the op's declaration gives it says
// what it is for; inference then judges the guess.
#include "ops/dialects.h"
#include "testing/tester.h"

#include <string.h>

typedef enum purpose {
    DATA,
    SCALAR,
    CHANNELS,
    FILTER,
    QUANTIZATION,
    AXIS, // From here on, the data is part of the graph's structure.
    AXES,
    AMOUNT,
    INDICES,
    SPLITS,
    PERMUTATION,
    SHAPE,
    PER_AXIS,
    PADDINGS,
    FACTORS,
} purpose;

static const struct {
    purpose purpose;
    const char *names, *ops; // With no ops, it is for any.
} purposes[] = {
    {SPLITS, " sizes size_splits ", " Split SplitV "},
    {FILTER, " w ", " Conv ConvTranspose ConvInteger QLinearConv "},
    {CHANNELS, " b ", " QLinearConv "},
    {SCALAR, " value ", " Fill "},
    {SCALAR,
     " low high filler ratio constant_values clip_value_min clip_value_max on_value off_value ",
     NULL},
    {AXIS, " axis dim dimension concat_dim split_dim ", NULL},
    {AXES, " reduction_indices axes ", NULL},
    {AMOUNT, " k depth num_segments start limit delta ",
     " TopK TopKV2 Trilu OneHot Range UnsortedSegmentSum "},
    {INDICES, " indices segment_ids block_shape ", NULL},
    {PERMUTATION, " perm ", NULL},
    {SHAPE, " shape dims input_sizes sizes ", NULL},
    {PER_AXIS, " multiples repeats begin end size strides starts ends steps shift ", NULL},
    {PADDINGS, " paddings crops pads ", NULL},
    {FACTORS, " scales ", NULL},
    {CHANNELS, " bias args scale offset mean variance ", NULL},
    {FILTER, " filter ", NULL},
};

static purpose purpose_of(const rw_op *op, const char *name) {
    for (size_t i = 0; i < RW_COUNT(purposes); i++)
        if (rw_names_have(purposes[i].names, name) &&
            (!purposes[i].ops || rw_names_have(purposes[i].ops, op->name)))
            return purposes[i].purpose;
    return strstr(name, "_scale") || strstr(name, "_zero_point") ? QUANTIZATION : DATA;
}

static const rw_port_declaration *port_at(const rw_part *node, int index) {
    static const rw_port_declaration capture = {.name = "capture"};
    const rw_op_declaration *op = node->op->declaration;
    int count = node->operand_count - node->capture_count;
    for (int port = 0; port < op->operand_count && index < count; port++)
        if (port == index ||
            (op->operands[port].variadic && count - index >= op->operand_count - port))
            return &op->operands[port];
        else if (op->operands[port].variadic)
            return &op->operands[op->operand_count - (count - index)];
    return &capture;
}

// The first operand that is known and has that purpose, or NULL.
static const rw_tensor *find_sibling(const rw_draft *draft, purpose wanted) {
    for (int i = 0; i < draft->node->operand_count; i++)
        if (draft->known[i].dtype &&
            purpose_of(draft->node->op, port_at(draft->node, i)->name) == wanted)
            return &draft->known[i];
    return NULL;
}

static int64_t int_attr(const rw_draft *draft, const char *name, int64_t fallback) {
    const rw_attr *attr = rw_part_attr(draft->node, name);
    return attr ? attr->i : fallback;
}

// -1 if the node has none that `like` has.
static int axis_attr(const rw_draft *draft, const rw_tensor *like, int fallback) {
    int64_t axis = int_attr(draft, "axis", fallback);
    return axis < -like->rank || axis >= like->rank ? -1
                                                    : (int)(axis < 0 ? axis + like->rank : axis);
}

// ---- Dtypes

// That of an operand with the same type attribute, or of the one whose zero point this is.
static rw_dtype shared_dtype(const rw_draft *draft, const rw_port_declaration *port) {
    for (int i = 0; i < draft->node->operand_count; i++) {
        const rw_port_declaration *other = port_at(draft->node, i);
        size_t length = strlen(other->name);
        if (draft->known[i].dtype &&
            ((port->type_attr && other->type_attr && !strcmp(port->type_attr, other->type_attr)) ||
             (!strncmp(port->name, other->name, length) &&
              !strcmp(port->name + length, "_zero_point"))))
            return draft->known[i].dtype;
    }
    return RW_UNKNOWN_DTYPE;
}

static rw_dtype choose_dtype(rw_tester *tester, const rw_draft *draft,
                             const rw_port_declaration *port, rw_dtype liked) {
    bool is_onnx = !strcmp(draft->node->op->dialect, RW_ONNX_DIALECT);
    uint32_t allowed = rw_port_dtypes(port, is_onnx ? draft->specimen->opset : 0);
    rw_dtype dtype = port->dtype ? port->dtype : shared_dtype(draft, port);
    if (dtype)
        return dtype;
    const rw_dtype usual[] = {liked, draft->wanted ? draft->wanted->dtype : liked,
                              draft->specimen->theme.dtype, RW_F32};
    for (size_t i = 0; i < RW_COUNT(usual); i++)
        if (usual[i] <= RW_BOOL && (allowed >> usual[i] & 1) &&
            (usual[i] != RW_BOOL || rw_chance(tester, 30)))
            return usual[i];
    for (int each = RW_F32, count = 0; each <= RW_BOOL; each++)
        if ((allowed >> each & 1) && each != RW_U64 && rw_random(tester, ++count) == 0)
            dtype = (rw_dtype)each;
    return dtype ? dtype : RW_F32;
}

// ---- Shapes

// 0 if the op is not for images.
static int image_rank(rw_tester *tester, const rw_op *op, int liked) {
    static const int ranks[] = {3, 4, 4, 4, 4, 5};
    bool is_base = rw_op_is_base(op);
    if (!(op->traits & RW_POOLS) && !rw_op_attr(op, "strides") && !rw_op_attr(op, "blocksize") &&
        !rw_names_have(
            " FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 LRN SpaceToDepth DepthToSpace"
            " InstanceNormalization GroupNormalization BatchNormalization ",
            op->name))
        return 0;
    if (is_base || rw_op_attr(op, "blocksize"))
        return strstr(op->name, "3D") ? 5 : 4;
    return liked >= 3 ? liked : RW_PICK(tester, ranks);
}

// What the reader would like, as far as the op can take it.
static rw_tensor first_type(rw_tester *tester, const rw_draft *draft) {
    static const int64_t channels[] = {1, 2, 2, 3, 4, 4, 6};
    const rw_op *op = draft->node->op;
    rw_tensor type = draft->wanted && rw_chance(tester, 90) ? *draft->wanted
                     : rw_chance(tester, 80)                ? draft->specimen->theme
                                                            : rw_random_type(tester);
    bool converts = rw_op_attr(op, "to") || rw_op_attr(op, "DstT");
    if (rw_chance(tester, converts ? 50 : 3))
        type.dtype = rw_random_dtype(tester);
    int rank = image_rank(tester, op, draft->wanted ? type.rank : 0);
    if (rank && (rank != type.rank || !draft->wanted)) {
        type.rank = rank;
        for (int axis = 0; axis < rank; axis++)
            type.sizes[axis] =
                axis ? rw_random_between(tester, 2, rank == 5 ? 3 : 5) : 1 + rw_chance(tester, 30);
        type.sizes[rw_op_is_base(op) ? rank - 1 : 1] = RW_PICK(tester, channels);
    }
    bool is_matrix = rw_op_attr(op, "transpose_a") || rw_op_attr(op, "transA");
    while (is_matrix && type.rank > 2)
        type = rw_without_first_axis(type);
    while (type.rank < 2 && (is_matrix || ((op->traits & RW_COSTLY) && rw_chance(tester, 80))))
        type = rw_with_axis(type, 0, rw_random_between(tester, 1, 3));
    if (!strcmp(op->name, "Squeeze"))
        type = rw_with_axis(type, rw_random(tester, type.rank + 1), 1);
    if (!strcmp(op->name, "Transpose") && type.rank > 1 && rw_chance(tester, 50)) {
        int64_t last = type.sizes[type.rank - 1];
        type.sizes[type.rank - 1] = type.sizes[type.rank - 2];
        type.sizes[type.rank - 2] = last;
    }
    return type;
}

// `like`, or a shape that broadcasts with it, or one that can multiply it or be joined to it.
static rw_tensor data_type(rw_tester *tester, const rw_draft *draft, int index,
                           const rw_tensor *like) {
    const rw_op *op = draft->node->op;
    rw_tensor type = *like;
    int last = like->rank - 1;
    if (last > 0 && (op->traits & RW_COSTLY) && index > 1 && draft->known[1].rank == like->rank) {
        type.sizes[last - 1] = like->sizes[last - 1 + !!int_attr(draft, "transA", 0)];
        type.sizes[last] = draft->known[1].sizes[last - !!int_attr(draft, "transB", 0)];
    } else if (last > 0 && (op->traits & RW_COSTLY)) {
        bool left =
            int_attr(draft, "transA", int_attr(draft, "transpose_a", int_attr(draft, "adj_x", 0)));
        bool right =
            int_attr(draft, "transB", int_attr(draft, "transpose_b", int_attr(draft, "adj_y", 0)));
        type.sizes[last - !right] = like->sizes[last - left];
        type.sizes[last - right] =
            rw_chance(tester, 30) ? like->sizes[last - left] : rw_random_between(tester, 1, 4);
        int dropped = rw_chance(tester, 40) ? last - 1 : 0;
        if (rw_chance(tester, 8))
            return rw_tensor_header(type.dtype, 1, &like->sizes[last]);
        return rw_tensor_header(type.dtype, type.rank - dropped, type.sizes + dropped);
    } else if (strstr(op->name, "Concat")) {
        int axis = axis_attr(draft, like, rw_random(tester, like->rank));
        if (axis >= 0 && rw_chance(tester, 50))
            type.sizes[axis] = rw_random_between(tester, 1, 3);
        return type;
    }
    if (rw_chance(tester, 45)) {
        int dropped = rw_random(tester, type.rank + 1), percent = rw_chance(tester, 50) ? 20 : 60;
        type = rw_tensor_header(type.dtype, type.rank - dropped, type.sizes + dropped);
        for (int axis = 0; axis < type.rank; axis++)
            type.sizes[axis] = rw_chance(tester, percent) ? 1 : type.sizes[axis];
    }
    return type;
}

static int channel_axis(const rw_draft *draft, const rw_tensor *like) {
    const rw_attr *format = rw_part_attr(draft->node, "data_format");
    bool is_first =
        format ? format->s.size > 1 && format->s.data[1] == 'C' : !rw_op_is_base(draft->node->op);
    return is_first && like->rank > 1 ? 1 : like->rank - 1;
}

static rw_tensor filter_type(rw_tester *tester, const rw_draft *draft, const rw_tensor *like) {
    rw_tensor type = *like;
    if (like->rank < 3)
        return type;
    int64_t channels = like->sizes[channel_axis(draft, like)], group = int_attr(draft, "group", 1);
    const rw_attr *kernel = rw_part_attr(draft->node, "kernel_shape");
    for (int axis = 0; axis < type.rank; axis++)
        type.sizes[axis] = kernel && axis >= 2 && axis - 2 < kernel->count &&
                                   kernel->ints[axis - 2] > 0 && kernel->ints[axis - 2] < 10
                               ? kernel->ints[axis - 2]
                               : rw_random_between(tester, 1, 2 + rw_chance(tester, 40));
    group = group > 0 && group <= channels ? group : 1;
    if (rw_op_is_base(draft->node->op)) {
        group = channels % 2 == 0 && rw_chance(tester, 15) ? 2 : 1;
        type.sizes[type.rank - 2] = channels / group;
        type.sizes[type.rank - 1] *= group;
    } else if (rw_op_attr(draft->node->op, "output_padding")) {
        type.sizes[0] = channels;
    } else {
        type.sizes[0] *= group;
        type.sizes[1] = channels / group;
    }
    return type;
}

static rw_tensor channels_type(rw_tester *tester, const rw_draft *draft, const rw_tensor *like) {
    const rw_op *op = draft->node->op;
    const rw_tensor *weights = find_sibling(draft, FILTER);
    int axis = axis_attr(draft, like, RW_MAX_RANK);
    if (axis >= 0)
        return rw_tensor_header(like->dtype, like->rank - axis, like->sizes + axis);
    if (!weights && (op->traits & RW_COSTLY) && draft->known[1].rank == 2)
        weights = &draft->known[1];
    int64_t size = like->rank ? like->sizes[channel_axis(draft, like)] : 1;
    if (weights && weights->rank > 1)
        size = rw_op_is_base(op) ? weights->sizes[weights->rank - 1 - rw_chance(tester, 10)]
               : rw_op_attr(op, "output_padding")
                   ? weights->sizes[1] * (int_attr(draft, "group", 1) & 0xff)
                   : weights->sizes[0];
    return rw_tensor_header(like->dtype, 1, &size);
}

// For all of a tensor or for each place along an axis. A zero point is as its scale is.
static rw_tensor quantization_type(rw_tester *tester, const rw_draft *draft, int index,
                                   const rw_tensor *like) {
    const char *name = port_at(draft->node, index)->name;
    if (index && draft->known[index - 1].dtype && strstr(name, "_zero_point") &&
        strstr(port_at(draft->node, index - 1)->name, "_scale"))
        return draft->known[index - 1];
    const rw_tensor *weights = *name == 'w' ? find_sibling(draft, FILTER) : NULL;
    int axis = weights ? 0 : axis_attr(draft, like, RW_MAX_RANK);
    like = weights ? weights : like;
    int64_t block = int_attr(draft, "block_size", 0);
    rw_tensor type = *like;
    if (block > 0 && axis >= 0) {
        type.sizes[axis] = (type.sizes[axis] + block - 1) / block;
        return type;
    }
    bool is_per_axis = axis >= 0 && axis < like->rank && rw_chance(tester, 35);
    return rw_tensor_header(like->dtype, is_per_axis, like->sizes + (is_per_axis ? axis : 0));
}

// ---- Structure

int rw_shuffled_axes(rw_tester *tester, int rank, int64_t *axes) {
    for (int i = 0; i < rank; i++) {
        int other = rw_random(tester, i + 1);
        axes[i] = other < i ? axes[other] : i;
        axes[other] = i;
    }
    return rank;
}

int rw_choose_axes(rw_tester *tester, const rw_op *op, const rw_tensor *like, int count,
                   int64_t *axes) {
    bool adds = rw_names_have(" Unsqueeze ExpandDims ", op->name);
    if (count < 0)
        count = adds                    ? 1 + rw_chance(tester, 35)
                : rw_chance(tester, 10) ? 0
                                        : 1 + rw_random(tester, like->rank);
    count = count < RW_MAX_RANK ? count : RW_MAX_RANK;
    int rank = like->rank + (adds && like->rank + count <= RW_MAX_RANK ? count : 0), found = 0;
    int percent = rw_chance(tester, 60) ? 0 : 60;
    int64_t order[RW_MAX_RANK];
    rw_shuffled_axes(tester, rank, order);
    for (int i = 0; i < rank && found < count; i++)
        if (strcmp(op->name, "Squeeze") != 0 || like->sizes[order[i]] == 1)
            axes[found++] = order[i] - (rw_chance(tester, percent) ? rank : 0);
    return found;
}

// The same elements in other sizes, or sizes that `like` broadcasts to.
static int other_sizes(rw_tester *tester, const rw_draft *draft, const rw_tensor *like,
                       int64_t *sizes) {
    int count = 0;
    bool reshapes = !strcmp(draft->node->op->name, "Reshape"),
         widens = !reshapes && rw_chance(tester, 70);
    if (draft->wanted && rw_tensor_count(draft->wanted) == rw_tensor_count(like) &&
        rw_chance(tester, 40)) {
        memcpy(sizes, draft->wanted->sizes, draft->wanted->rank * sizeof *sizes);
        return draft->wanted->rank;
    }
    for (int axis = 0; axis < like->rank; axis++) {
        if (count + like->rank - axis < RW_MAX_TESTED_RANK && (!widens || !axis) &&
            rw_chance(tester, 15))
            sizes[count++] = widens ? 2 : 1;
        if (count && !widens && rw_chance(tester, 30))
            sizes[count - 1] *= like->sizes[axis];
        else
            sizes[count++] = widens && like->sizes[axis] == 1 ? 3 : like->sizes[axis];
    }
    int64_t order[RW_MAX_RANK], original[RW_MAX_RANK];
    memcpy(original, sizes, count * sizeof *sizes);
    for (int i = !widens && rw_chance(tester, 30) ? rw_shuffled_axes(tester, count, order) : 0;
         i-- > 0;)
        sizes[i] = original[order[i]];
    // ONNX's Reshape copies a size for a 0, and its Expand keeps one for a 1.
    for (int i = 0; !rw_op_is_base(draft->node->op) && i < count && i < like->rank; i++)
        if (sizes[i] == like->sizes[i] && rw_chance(tester, 20))
            sizes[i] = !reshapes;
    if (count && reshapes && rw_chance(tester, 25))
        sizes[rw_random(tester, count)] = -1;
    return count;
}

// A slice that starts at the last element often runs backward.
static int per_axis(rw_tester *tester, const rw_draft *draft, const char *name,
                    const rw_tensor *like, int count, int64_t *items) {
    const rw_tensor *starts = find_sibling(draft, PER_AXIS);
    int usual = rw_names_have(" begin starts ", name)    ? 0
                : rw_names_have(" end ends size ", name) ? 2
                                                         : 1;
    for (int i = 0; i < count; i++) {
        const int64_t choices[] = {0, 1,  i < like->rank ? like->sizes[i] : 1, -1,
                                   2, -2, usual == 1 ? 2 : INT32_MAX};
        items[i] = rw_chance(tester, 60) ? choices[usual] : RW_PICK(tester, choices);
        if (starts && starts->data && i < rw_tensor_count(starts) &&
            rw_tensor_integer(starts, i) == -1 && rw_chance(tester, 70))
            items[i] = usual == 2 && strcmp(name, "size") != 0 ? -INT32_MAX : -1;
    }
    return count;
}

static int splits(rw_tester *tester, const rw_draft *draft, const rw_tensor *like, int64_t *items) {
    int axis = axis_attr(draft, like, rw_random(tester, like->rank));
    int64_t left = axis < 0 ? 0 : like->sizes[axis];
    int64_t count = int_attr(draft, "num_split", draft->node->output_count);
    count = count < 1 || count > RW_MAX_RANK ? 1 : count;
    for (int i = 0; i < count; i++)
        left -= items[i] = i == count - 1 ? left : rw_random(tester, (int)left + 1);
    return (int)count;
}

// The lists of a slice are of one length, and so are a padding's axes and half of its amounts.
static int list_length(rw_tester *tester, const rw_draft *draft, int index, const rw_tensor *like) {
    const rw_tensor *first = find_sibling(draft, PER_AXIS), *pads = find_sibling(draft, PADDINGS);
    if (first && first->rank == 1 && first->sizes[0] <= RW_MAX_RANK)
        return (int)first->sizes[0];
    if (pads && pads->rank == 1 && pads->sizes[0] <= RW_MAX_RANK)
        return (int)pads->sizes[0] / 2;
    for (int i = index + 1; i < draft->node->operand_count; i++)
        if (draft->node->operands[i].part >= 0 && !strcmp(port_at(draft->node, i)->name, "axes"))
            return like->rank ? 1 + rw_random(tester, like->rank) : 0;
    return -1;
}

static int choose_items(rw_tester *tester, const rw_draft *draft, int index, purpose wanted,
                        const rw_tensor *like, int64_t *items) {
    const rw_op *op = draft->node->op;
    int length = list_length(tester, draft, index, like), count = length < 0 ? like->rank : length;
    switch (wanted) {
    case PERMUTATION: return rw_shuffled_axes(tester, like->rank, items);
    case SHAPE: return other_sizes(tester, draft, like, items);
    case SPLITS: return splits(tester, draft, like, items);
    case PER_AXIS:
        return per_axis(tester, draft, port_at(draft->node, index)->name, like, count, items);
    case AXES: return rw_choose_axes(tester, op, like, length, items);
    case AXIS: rw_choose_axes(tester, op, like, 1, items); return 1;
    case AMOUNT: *items = rw_random_between(tester, !rw_chance(tester, 15), 3); return 1;
    case INDICES: {
        int axis = axis_attr(draft, like, rw_random(tester, like->rank));
        int size = axis < 0 ? 1 : (int)like->sizes[axis];
        count = rw_random_between(tester, 1, 4);
        for (int i = 0; i < count; i++) {
            items[i] = rw_random(tester, size);
            items[i] -= !rw_op_is_base(op) && rw_chance(tester, 20) ? size : 0;
        }
        return count;
    }
    case FACTORS:
        for (int i = 0; i < count; i++)
            items[i] = i < 2 ? 1 : rw_random_between(tester, 1, 3);
        return count;
    default:
        for (int i = 0, percent = rw_random(tester, 70); i < 2 * count; i++) {
            bool is_spatial = rw_op_is_base(op) ? i / 2 % (count - (count > 1)) : i % count > 1;
            if (rw_chance(tester, is_spatial || count < 3 ? percent : percent / 4))
                items[i] = rw_chance(tester, 8) ? -1 : rw_random_between(tester, 1, 2);
        }
        return 2 * count;
    }
}

static void choose_structure(rw_tester *tester, const rw_draft *draft, int index, purpose wanted,
                             const rw_tensor *like, rw_tensor *tensor) {
    int64_t items[2 * RW_MAX_RANK] = {0};
    int count = choose_items(tester, draft, index, wanted, like, items);
    bool is_base = rw_op_is_base(draft->node->op);
    rw_tensor list = {.dtype = RW_I64, .rank = 1, .sizes = {count}, .data = items};
    if ((wanted == PADDINGS && is_base) || (wanted == INDICES && count == 4))
        list = (rw_tensor){.dtype = RW_I64, .rank = 2, .sizes = {count / 2, 2}, .data = items};
    int percent = wanted == AXIS                                                         ? 90
                  : wanted == AMOUNT || wanted == INDICES || (wanted == AXES && is_base) ? 50
                                                                                         : 0;
    if (count == 1 && rw_chance(tester, percent))
        list.rank = 0;
    *tensor = rw_tensor_header(tensor->dtype, list.rank, list.sizes);
    rw_refit_data(tester, tensor, &list, 0);
}

static rw_tensor choose_type(rw_tester *tester, const rw_draft *draft, int index, purpose wanted,
                             const rw_tensor *like) {
    switch (wanted) {
    case SCALAR: return rw_tensor_header(like->dtype, 0, like->sizes);
    case CHANNELS: return channels_type(tester, draft, like);
    case FILTER: return filter_type(tester, draft, like);
    case QUANTIZATION: return quantization_type(tester, draft, index, like);
    default: return data_type(tester, draft, index, like);
    }
}

void rw_choose_operand(rw_tester *tester, const rw_draft *draft, int index, rw_input *input) {
    const rw_port_declaration *port = port_at(draft->node, index);
    purpose wanted = purpose_of(draft->node->op, port->name);
    bool is_structure = wanted >= AXIS;
    const rw_tensor *sibling = find_sibling(draft, DATA);
    const rw_tensor like = sibling ? *sibling : first_type(tester, draft), old = input->tensor;
    rw_dtype index_dtype =
        draft->specimen->dialect == &rw_onnx || rw_chance(tester, 20) ? RW_I64 : RW_I32;
    rw_dtype dtype = choose_dtype(tester, draft, port, is_structure ? index_dtype : like.dtype);

    rw_tensor *tensor = &input->tensor;
    bool is_first = !sibling && wanted == DATA && (draft->wanted || rw_chance(tester, 70));
    *tensor = is_structure || is_first ? like : choose_type(tester, draft, index, wanted, &like);
    int64_t count = rw_count_sizes(tensor->rank, tensor->sizes);
    tensor->rank = count < 0 || count > RW_LARGE_TENSOR ? 0 : tensor->rank;
    tensor->dtype = dtype;
    if (is_structure)
        choose_structure(tester, draft, index, wanted, &like, tensor);

    const rw_tensor *fill = input->fill                      ? input->fill
                            : input->pinned && !is_structure ? &old
                                                             : NULL;
    if (input->fill && (fill->rank || (wanted == DATA && rw_chance(tester, 70))))
        *tensor = rw_tensor_header(tensor->dtype, fill->rank, fill->sizes);
    bool is_offset = strstr(port->name, "_zero_point");
    if (fill)
        rw_refit_data(tester, tensor, fill, 0);
    else if (is_offset && dtype == RW_I32)
        *tensor = *rw_tensor_new(tester->arena, dtype, tensor->rank, tensor->sizes);
    else if (!is_structure)
        rw_draw_data(tester, tensor,
                     wanted == QUANTIZATION || rw_chance(tester, 50) ? RW_POSITIVE : RW_SIGNED);
    input->pinned = is_structure || fill || (is_offset && dtype == RW_I32);
    int percent = is_structure ? 90 : old.dtype ? 0 : wanted == DATA ? 10 : 60;
    input->constant |= rw_chance(tester, percent);
}
