// Guessing an operand that makes a node valid. The name that the op's declaration gives it says
// what it is for; inference then judges the guess.
#include "ops/dialects.h"
#include "testing/tester.h"

#include <string.h>

typedef enum purpose {
    DATA,
    AXIS,
    AXES,
    PERMUTATION,
    SHAPE,
    PER_AXIS,
    PADDINGS,
    CHANNELS,
    FILTER
} purpose;

static const struct {
    purpose purpose;
    const char *names;
} purposes[] = {
    {AXIS, " axis dim dimension concat_dim split_dim k depth "},
    {AXES, " reduction_indices axes indices size_splits block_shape "},
    {PERMUTATION, " perm "},
    {SHAPE, " shape dims input_sizes "},
    {PER_AXIS, " multiples repeats begin end size strides starts ends steps shift "},
    {PADDINGS, " paddings crops pads "},
    {CHANNELS, " bias args scale offset mean variance "},
    {FILTER, " filter "},
};

static purpose purpose_of(const char *name) {
    size_t length = strlen(name);
    for (size_t i = 0; i < RW_COUNT(purposes); i++)
        for (const char *at = purposes[i].names; (at = strstr(at + 1, name));)
            if (at[-1] == ' ' && at[length] == ' ')
                return purposes[i].purpose;
    return DATA;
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

// The first operand that is known to hold the node's data, or that shares a dtype attribute.
static const rw_tensor *find_sibling(const rw_part *node, const rw_tensor *known,
                                     const char *type_attr) {
    for (int i = 0; i < node->operand_count; i++) {
        const rw_port_declaration *port = port_at(node, i);
        if (known[i].dtype && (type_attr ? port->type_attr && !strcmp(port->type_attr, type_attr)
                                         : purpose_of(port->name) == DATA))
            return &known[i];
    }
    return NULL;
}

// `like`, or a shape that broadcasts with it, or one that can multiply it.
static void choose_data_shape(rw_tester *tester, const rw_part *node, const rw_tensor *like,
                              rw_tensor *tensor) {
    *tensor = rw_tensor_header(tensor->dtype, like->rank, like->sizes);
    int last = like->rank - 1;
    if (last > 0 && (node->op->traits & RW_COSTLY) && rw_chance(tester, 70)) {
        bool turned = rw_chance(tester, 25);
        tensor->sizes[last - !turned] = like->sizes[last - rw_chance(tester, 25)];
        tensor->sizes[last - turned] = rw_random_between(tester, 1, 4);
    } else if (rw_chance(tester, 40)) {
        int dropped = rw_random(tester, like->rank + 1);
        *tensor = rw_tensor_header(tensor->dtype, like->rank - dropped, like->sizes + dropped);
        for (int axis = 0; axis < tensor->rank; axis++)
            tensor->sizes[axis] = rw_chance(tester, 25) ? 1 : tensor->sizes[axis];
    }
}

static void choose_weights_shape(rw_tester *tester, purpose wanted, const rw_tensor *like,
                                 rw_tensor *tensor) {
    int channel_axis = like->rank > 2 && rw_chance(tester, 15) ? 1 : like->rank - 1;
    tensor->rank = wanted == CHANNELS || like->rank < 2 ? 1 : like->rank;
    for (int axis = 0; axis < tensor->rank; axis++)
        tensor->sizes[axis] = rw_random_between(tester, 1, 2 + (axis == tensor->rank - 1));
    tensor->sizes[tensor->rank == 1 ? 0 : tensor->rank - 2] =
        like->rank ? like->sizes[channel_axis] : 1;
}

static int shuffled_axes(rw_tester *tester, int rank, int64_t *axes) {
    for (int i = 0; i < rank; i++) {
        int other = rw_random(tester, i + 1);
        axes[i] = other < i ? axes[other] : i;
        axes[other] = i;
    }
    return rank;
}

// The same elements in other sizes, or sizes that `like` broadcasts to.
static int other_sizes(rw_tester *tester, const rw_tensor *like, int64_t *sizes) {
    int count = 0;
    bool widens = rw_chance(tester, 25);
    for (int axis = 0; axis < like->rank; axis++) {
        if (count + like->rank - axis < RW_MAX_TESTED_RANK && rw_chance(tester, 15))
            sizes[count++] = widens ? 2 : 1;
        if (count && !widens && rw_chance(tester, 30))
            sizes[count - 1] *= like->sizes[axis];
        else
            sizes[count++] = widens && like->sizes[axis] == 1 ? 3 : like->sizes[axis];
    }
    int64_t order[RW_MAX_RANK], original[RW_MAX_RANK];
    memcpy(original, sizes, count * sizeof *sizes);
    for (int i = rw_chance(tester, 30) ? shuffled_axes(tester, count, order) : 0; i-- > 0;)
        sizes[i] = original[order[i]];
    if (count && rw_chance(tester, 20))
        sizes[rw_random(tester, count)] = -1;
    return count;
}

static int per_axis(rw_tester *tester, const rw_tensor *like, int64_t *items) {
    int usual = rw_random(tester, 4);
    for (int axis = 0; axis < like->rank; axis++) {
        const int64_t choices[] = {0, 1, like->sizes[axis], -1, 2};
        items[axis] = rw_chance(tester, 75) ? choices[usual] : RW_PICK(tester, choices);
    }
    return like->rank;
}

static int choose_items(rw_tester *tester, purpose wanted, const rw_tensor *like, int64_t *items) {
    int count = like->rank;
    switch (wanted) {
    case PERMUTATION: return shuffled_axes(tester, count, items);
    case SHAPE: return other_sizes(tester, like, items);
    case PER_AXIS: return per_axis(tester, like, items);
    case PADDINGS:
        for (int i = 0, percent = rw_random(tester, 60); i < 2 * count; i++)
            items[i] = rw_chance(tester, percent) ? rw_random_between(tester, 1, 2) : 0;
        return 2 * count;
    default:
        items[0] = 0;
        shuffled_axes(tester, count, items);
        for (int i = 0; i < count; i++)
            items[i] -= rw_chance(tester, 30) ? count : 0;
        return wanted == AXIS ? 1 : rw_random(tester, count + 1);
    }
}

static void choose_integers(rw_tester *tester, purpose wanted, const rw_tensor *like, bool is_onnx,
                            rw_tensor *tensor) {
    int64_t items[2 * RW_MAX_RANK];
    int count = choose_items(tester, wanted, like, items);
    rw_tensor list = {.dtype = RW_I64, .rank = 1, .sizes = {count}, .data = items};
    if (wanted == PADDINGS && !is_onnx)
        list = (rw_tensor){.dtype = RW_I64, .rank = 2, .sizes = {count / 2, 2}, .data = items};
    if (count == 1 && rw_chance(tester, wanted == AXIS ? 90 : wanted == AXES ? 40 : 0))
        list.rank = 0;
    *tensor = rw_tensor_header(tensor->dtype, list.rank, list.sizes);
    rw_refit_data(tester, tensor, &list, 0);
}

void rw_choose_operand(rw_tester *tester, const rw_specimen *specimen, const rw_part *node,
                       const rw_tensor *known, int index, rw_input *input) {
    const rw_port_declaration *port = port_at(node, index);
    purpose wanted = purpose_of(port->name);
    bool is_structure = wanted >= AXIS && wanted <= PADDINGS,
         is_onnx = specimen->dialect == &rw_onnx;
    const rw_tensor *like = find_sibling(node, known, NULL);
    const rw_tensor *twin = port->type_attr ? find_sibling(node, known, port->type_attr) : NULL;
    rw_tensor loose = rw_chance(tester, 80) ? specimen->theme : rw_random_type(tester);
    loose.dtype = rw_chance(tester, 90) ? specimen->theme.dtype : loose.dtype;
    like = like ? like : &loose;

    const rw_tensor old = input->tensor;
    rw_tensor *tensor = &input->tensor;
    tensor->dtype = port->dtype     ? port->dtype
                    : twin          ? twin->dtype
                    : !is_structure ? (like->dtype == RW_BOOL ? loose.dtype : like->dtype)
                    : is_onnx || rw_chance(tester, 20) ? RW_I64
                                                       : RW_I32;
    if (is_structure)
        choose_integers(tester, wanted, like, is_onnx, tensor);
    else if (wanted == DATA)
        choose_data_shape(tester, node, like, tensor);
    else
        choose_weights_shape(tester, wanted, like, tensor);

    const rw_tensor *fill = input->fill                      ? input->fill
                            : input->pinned && !is_structure ? &old
                                                             : NULL;
    if (input->fill && (fill->rank || (!is_structure && rw_chance(tester, 70))))
        *tensor = rw_tensor_header(tensor->dtype, fill->rank, fill->sizes);
    if (fill)
        rw_refit_data(tester, tensor, fill, 0);
    else if (!is_structure)
        rw_draw_data(tester, tensor, rw_chance(tester, 50) ? RW_SIGNED : RW_POSITIVE);
    input->pinned = is_structure || fill;
    input->constant |= is_structure ? rw_chance(tester, 90) : !old.dtype && rw_chance(tester, 10);
}
