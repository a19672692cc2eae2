// What makes a node of ONNX's valid, beyond its declaration. Evaluation reads past these faults, but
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

static const char *check_quantization(const rw_node *node, const rw_tensor *const *inputs) {
    const rw_tensor *x = inputs[0], *scale = inputs[1], *zero = node->input_count > 2 ? inputs[2] : NULL;
    int64_t axis = rw_node_int(node, "axis");
    axis += axis < 0 ? x->rank : 0;
    if (zero && !has_same_sizes(scale, zero))
        return "the scale and the zero point differ in shape";
    for (int64_t i = 0; zero && zero->data && x->dtype == RW_I32 && zero->dtype == RW_I32 &&
                        i < rw_tensor_count(zero); i++)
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
    if (op->is_user_op || strcmp(op->dialect, RW_ONNX_DIALECT) != 0 || !node->input_count)
        return NULL;
    const char *fault = check_attrs(node, is_strict);
    if (fault)
        return fault;
    if (rw_op_attr(op, "kernel_shape"))
        return check_window(node, inputs, output, is_strict);
    if (is_strict && rw_names_have(" QuantizeLinear DequantizeLinear ", op->name))
        return check_quantization(node, inputs);
    if (rw_names_have(" LayerNormalization RMSNormalization ", op->name) &&
        !has_same_sizes(inputs[0], output))
        return "its scale and its offset must broadcast to its input";
    if (!strcmp(op->name, "Gemm") && output->rank == 2 && inputs[0]->rank == 2 && inputs[1]->rank == 2 &&
        (output->sizes[0] != inputs[0]->sizes[rw_node_int(node, "transA") != 0] ||
         output->sizes[1] != inputs[1]->sizes[!rw_node_int(node, "transB")]))
        return "`c` must broadcast to the product";
    return NULL;
}
