// What makes a node valid, beyond its declaration. Evaluation reads past these faults, but
// other runtimes refuse them or disagree on them, so no rule has to allow for them.
#include "testing/tester.h"

#include <math.h>
#include <string.h>

bool rw_names_have(const char *names, const char *name) {
    size_t length = strlen(name);
    for (const char *at = names; length && (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

bool rw_is_flag(const rw_op *op, const rw_attr_declaration *declared) {
    static const char flags[] =
        " align_corners allowzero antialias ceil_mode count_include_pad detect_negative"
        " detect_positive exclude_outside exclusive fmod interleaved is_causal keepdims largest"
        " noop_with_empty_axes reverse saturate select_last_index sorted spatial storage_order"
        " training_mode transA transB upper ";
    return !rw_op_is_base(op) && rw_names_have(flags, declared->value.name);
}

static int64_t item_or(const rw_attr *list, int index, int64_t fallback) {
    return index < list->count ? list->ints[index] : fallback;
}

static const char *check_lists(const rw_node *node, int count) {
    static const char *const names[] = {"kernel_shape", "strides", "dilations", "pads"};
    for (size_t i = 0; i < RW_COUNT(names); i++) {
        const rw_attr *list = rw_find_attr(node->attrs, node->attr_count, names[i]);
        bool is_pads = i == RW_COUNT(names) - 1;
        if (list && list->count != (is_pads ? 2 : 1) * count)
            return "a window needs a number for each spatial axis";
        for (int j = 0; list && j < list->count; j++)
            if (list->ints[j] < !is_pads)
                return "a number of a window is too small";
    }
    return NULL;
}

static const char *check_weights(const rw_node *node, const rw_tensor *x, const rw_tensor *w) {
    const rw_attr *kernel = rw_node_list(node, "kernel_shape", RW_ATTR_INT);
    int64_t group = rw_node_int(node, "group");
    if (w->rank != x->rank)
        return "the input and the weights differ in rank";
    for (int i = 0; i < kernel->count; i++)
        if (kernel->ints[i] != w->sizes[2 + i])
            return "`kernel_shape` is not that of the weights";
    bool is_transposed = rw_op_attr(node->op, "output_padding");
    if (group < 1 || w->sizes[0] % group ||
        x->sizes[1] != (is_transposed ? w->sizes[0] : w->sizes[1] * group))
        return "`group` does not agree with the channels";
    return NULL;
}

static bool has_empty_window(const rw_node *node, int axis, int64_t size, int64_t count) {
    int64_t taps = item_or(rw_node_list(node, "kernel_shape", RW_ATTR_INT), axis, 1);
    int64_t step = item_or(rw_node_list(node, "strides", RW_ATTR_INT), axis, 1);
    int64_t rate = item_or(rw_node_list(node, "dilations", RW_ATTR_INT), axis, 1);
    int64_t before = item_or(rw_node_list(node, "pads", RW_ATTR_INT), axis, 0);
    int64_t total = (count - 1) * step + (taps - 1) * rate + 1 - size;
    if (total > 0 && !strncmp(rw_node_string(node, "auto_pad"), "SAME", 4))
        before = (total + rw_node_string_is(node, "auto_pad", "SAME_LOWER")) / 2;
    for (int64_t start = -before; count-- > 0; start += step) {
        int64_t first_tap = start < 0 ? (rate - 1 - start) / rate : 0;
        if (first_tap >= taps || start + first_tap * rate >= size)
            return true;
    }
    return false;
}

static const char *check_pool(const rw_node *node, const rw_tensor *x, const rw_tensor *y) {
    const rw_attr *pads = rw_node_list(node, "pads", RW_ATTR_INT);
    const rw_attr *kernel = rw_node_list(node, "kernel_shape", RW_ATTR_INT);
    for (int i = 0; i < pads->count; i++)
        if (pads->ints[i] >= item_or(kernel, i % (x->rank - 2), 1))
            return "the padding is as wide as the window";
    for (int axis = 2; axis < x->rank; axis++)
        if (has_empty_window(node, axis - 2, x->sizes[axis], y->sizes[axis]))
            return "a window holds only padding";
    bool picks = x->data && rw_dtype_is_float(x->dtype) && (node->op->traits & RW_NEVER_ROUNDS);
    for (int64_t i = 0, count = picks ? rw_tensor_count(x) : 0; i < count; i++)
        if (!(rw_tensor_real(x, i) > -INFINITY))
            return "runtimes differ on the greatest of a NaN or of -inf";
    return NULL;
}

static int operand_named(const rw_node *node, const char *name) {
    for (int i = 0; i < node->op->declaration->operand_count && i < node->input_count; i++)
        if (!strcmp(node->op->declaration->operands[i].name, name))
            return i;
    return -1;
}

static const char *check_window(const rw_node *node, const rw_tensor *const *inputs,
                                const rw_tensor *y, bool is_strict) {
    const rw_tensor *x = inputs[0];
    int weights = operand_named(node, "w");
    const char *fault = x->rank < 3 ? "it has no spatial axis" : check_lists(node, x->rank - 2);
    if (!fault && weights >= 0)
        fault = check_weights(node, x, inputs[weights]);
    if (fault || !is_strict || !rw_op_attr(node->op, "auto_pad") || y->rank != x->rank)
        return fault;
    if (!rw_node_string_is(node, "auto_pad", "NOTSET") &&
        rw_find_attr(node->attrs, node->attr_count, "pads"))
        return "it has both `auto_pad` and `pads`";
    for (int axis = 1; axis < y->rank; axis++)
        if (!y->sizes[axis] || !x->sizes[axis])
            return "only its batch can be empty";
    const rw_attr *extra = rw_node_list(node, "output_padding", RW_ATTR_INT);
    for (int i = 0; i < extra->count; i++)
        if (extra->ints[i] >= item_or(rw_node_list(node, "strides", RW_ATTR_INT), i, 1))
            return "`output_padding` is as wide as the stride";
    return weights < 0 ? check_pool(node, x, y) : NULL;
}

static bool has_same_sizes(const rw_tensor *a, const rw_tensor *b) {
    return a->rank == b->rank && !memcmp(a->sizes, b->sizes, a->rank * sizeof *a->sizes);
}

// ONNX's numbers for float32, float16 and bfloat16, and 0 for none.
static bool is_float_code(int64_t code) {
    return code == 0 || code == 1 || code == 10 || code == 16;
}

static const char *check_quantization(const rw_node *node, const rw_tensor *const *inputs) {
    const rw_tensor *x = inputs[0], *scale = inputs[1],
                    *zero = node->input_count > 2 ? inputs[2] : NULL;
    int64_t axis = rw_node_int(node, "axis");
    axis += axis < 0 ? x->rank : 0;
    if (!is_float_code(rw_node_int(node, "precision")) ||
        (zero && *node->op->name == 'Q' && rw_node_int(node, "output_dtype")))
        return "an attribute names a dtype that does not fit";
    if (zero && !has_same_sizes(scale, zero))
        return "the scale and the zero point differ in shape";
    for (int64_t i = 0; zero && zero->data && x->dtype == RW_I32 && zero->dtype == RW_I32 &&
                        i < rw_tensor_count(zero);
         i++)
        if (rw_tensor_integer(zero, i))
            return "an i32 has no zero point";
    if (!rw_node_int(node, "block_size") && scale->rank <= 1 && rw_tensor_count(scale) == 1)
        return NULL;
    if (!rw_op_attr(node->op, "axis") || axis < 0 || axis >= x->rank)
        return "the scale has no axis";
    int64_t block = rw_node_int(node, "block_size");
    rw_tensor wanted = block > 0 ? *x : rw_tensor_header(x->dtype, 1, &x->sizes[axis]);
    if (block > 0)
        wanted.sizes[axis] = (wanted.sizes[axis] + block - 1) / block;
    return block >= 0 && has_same_sizes(scale, &wanted) ? NULL : "the scale does not fit the axis";
}

static bool has_repeats(const int64_t *axes, int count, int rank) {
    for (int i = 0; i < count; i++)
        for (int j = 0; j < i; j++)
            if (axes[i] == axes[j] || axes[i] + rank == axes[j] || axes[i] == axes[j] + rank)
                return true;
    return false;
}

// A list is an attribute in older opsets, and an operand in newer ones. -1 if the node has none.
static int64_t list_length(const rw_node *node, const rw_tensor *const *inputs, const char *name) {
    const rw_attr *attr = rw_find_attr(node->attrs, node->attr_count, name);
    int operand = operand_named(node, name);
    return attr                              ? attr->count
           : operand >= 0 && inputs[operand] ? rw_tensor_count(inputs[operand])
                                             : -1;
}

static const char *check_axes(const rw_node *node, const rw_tensor *const *inputs,
                              const rw_tensor *output) {
    int rank = inputs[0]->rank, operand = operand_named(node, "axes");
    const rw_attr *axis = rw_node_attr(node, "axis"),
                  *perm = rw_node_list(node, "perm", RW_ATTR_INT);
    if (axis && !rw_names_have(" OneHot DFT ", node->op->name) &&
        (axis->i < -rank || axis->i >= rank + !strcmp(node->op->name, "Flatten")))
        return "its axis is out of range";
    for (int i = 0; i < perm->count; i++)
        if (perm->ints[i] < 0)
            return "a permutation cannot count from the end";
    const rw_attr *listed = rw_node_list(node, "axes", RW_ATTR_INT);
    const rw_tensor *given = operand >= 0 ? inputs[operand] : NULL;
    int64_t axes[RW_MAX_RANK];
    int count = 0;
    for (; given && given->data && count < rw_tensor_count(given) && count < RW_MAX_RANK; count++)
        axes[count] = rw_tensor_integer(given, count);
    rank = rank > output->rank ? rank : output->rank;
    for (int i = 0; i < count; i++)
        if (axes[i] < -rank || axes[i] >= rank)
            return "an axis is out of range";
    for (int i = 0; i < listed->count; i++)
        if (listed->ints[i] < -rank || listed->ints[i] >= rank)
            return "an axis is out of range";
    return has_repeats(axes, count, rank) || has_repeats(listed->ints, listed->count, rank)
               ? "an axis is listed twice"
               : NULL;
}

static const char *check_structure(const rw_node *node, const rw_tensor *const *inputs,
                                   const rw_tensor *output) {
    static const char *const of_slice[] = {"ends", "axes", "steps"};
    const rw_op_declaration *op = node->op->declaration;
    for (int i = 0; i < op->operand_count && i < node->input_count; i++)
        if (inputs[i] && inputs[i]->rank != 1 &&
            rw_names_have(" sizes pads starts ends axes steps repeats scales ",
                          op->operands[i].name))
            return "a list must be a vector";
    int64_t starts = list_length(node, inputs, "starts"), axes = list_length(node, inputs, "axes");
    for (size_t i = 0; starts >= 0 && i < RW_COUNT(of_slice); i++) {
        int64_t length = list_length(node, inputs, of_slice[i]);
        if (!starts || (length >= 0 && length != starts))
            return "the lists of a slice must be of one length, and not empty";
    }
    int64_t pads = list_length(node, inputs, "pads"),
            repeats = list_length(node, inputs, "repeats");
    if ((pads >= 0 && pads != 2 * (axes >= 0 ? axes : inputs[0]->rank)) ||
        (repeats >= 0 && repeats != inputs[0]->rank))
        return "a list does not fit the axes";
    return check_axes(node, inputs, output);
}

static const char *check_attrs(const rw_node *node, bool is_strict) {
    const rw_op_declaration *op = node->op->declaration;
    for (int i = 0; i < op->attr_count; i++) {
        const rw_attr *attr = rw_find_attr(node->attrs, node->attr_count, op->attrs[i].value.name);
        if (!attr && op->attrs[i].required && is_strict)
            return "a required attribute is missing";
        if (!attr || !is_strict)
            continue;
        if (attr->kind == RW_ATTR_INT && (attr->i & ~1) && rw_is_flag(node->op, &op->attrs[i]))
            return "a flag is neither 0 nor 1";
        if (attr->kind == RW_ATTR_FLOAT && !attr->is_list &&
            (!isfinite(attr->f) || (attr->f < 0 && !strcmp(attr->name, "epsilon"))))
            return "an attribute is out of range";
    }
    return NULL;
}

const char *rw_why_invalid(const rw_node *node, const rw_tensor *const *inputs,
                           const rw_tensor *output, bool is_strict) {
    const rw_op *op = node->op;
    if (op->is_user_op || !node->input_count || !inputs[0])
        return NULL;
    if (rw_op_is_base(op) && is_strict &&
        rw_node_list(node, "explicit_paddings", RW_ATTR_INT)->count &&
        !rw_node_string_is(node, "padding", "EXPLICIT"))
        return "it has `explicit_paddings`, but another `padding`";
    if (strcmp(op->dialect, RW_ONNX_DIALECT) != 0)
        return NULL;
    const char *fault = check_attrs(node, is_strict);
    if (fault)
        return fault;
    if (rw_op_attr(op, "kernel_shape"))
        return check_window(node, inputs, output, is_strict);
    if (is_strict && rw_names_have(" QuantizeLinear DequantizeLinear ", op->name))
        return check_quantization(node, inputs);
    fault = is_strict ? check_structure(node, inputs, output) : NULL;
    if (fault)
        return fault;
    if (rw_names_have(" LayerNormalization RMSNormalization ", op->name) &&
        !has_same_sizes(inputs[0], output))
        return "its scale and its offset must broadcast to its input";
    if (!strcmp(op->name, "Gemm") && inputs[0]->rank == 2 && inputs[1]->rank == 2 &&
        (output->rank != 2 ||
         output->sizes[0] != inputs[0]->sizes[rw_node_int(node, "transA") != 0] ||
         output->sizes[1] != inputs[1]->sizes[!rw_node_int(node, "transB")]))
        return "`c` must broadcast to the product";
    return NULL;
}
