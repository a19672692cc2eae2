// Guessing values of attributes, by their names and the types of the operands.
#include "testing/tester.h"

#include <math.h>
#include <string.h>

// No declaration lists the strings that an attribute takes, so these are the known ones.
static const struct {
    const char *name, *ops; // With no ops, it is for any.
    const char *words[6];
} vocabulary[] = {
    {"padding", NULL, {"SAME", "VALID", "SAME", "VALID", "EXPLICIT"}},
    {"data_format", " Conv3D MaxPool3D AvgPool3D _FusedConv3D ", {"NDHWC", "NCDHW"}},
    {"data_format", NULL, {"NHWC", "NCHW"}},
    {"auto_pad", NULL, {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}},
    {"mode", " MirrorPad ", {"REFLECT", "SYMMETRIC"}},
    {"mode", " Pad ", {"constant", "reflect", "edge", "wrap"}},
    {"mode", " DepthToSpace SpaceToDepth ", {"DCR", "CRD"}},
    {"mode", NULL, {"nearest", "linear", "cubic", "bilinear"}},
    {"approximate", NULL, {"none", "tanh"}},
    {"direction", " BitShift ", {"LEFT", "RIGHT"}},
    {"reduction", NULL, {"none", "add", "mul", "max", "min"}},
    {"padding_mode", NULL, {"zeros", "border", "reflection"}},
    {"nearest_mode", NULL, {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}},
    {"coordinate_transformation_mode",
     NULL,
     {"half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"}},
    {"keep_aspect_ratio_policy", NULL, {"stretch", "not_larger", "not_smaller"}},
    {"round_mode", NULL, {"up", "down", "nearest"}},
    {"equation", NULL, {"ij,jk->ik", "ij,kj->ik", "bij,bjk->bik", "ij->ji", "ij->i", "ij,ij->ij"}},
};

static const char *choose_word(rw_tester *tester, const rw_op *op, const char *name) {
    for (size_t i = 0; !op->is_user_op && i < RW_COUNT(vocabulary); i++) {
        if (strcmp(vocabulary[i].name, name) != 0 ||
            (vocabulary[i].ops && !rw_names_have(vocabulary[i].ops, op->name)))
            continue;
        const char *word = NULL;
        while (!word)
            word = RW_PICK(tester, vocabulary[i].words);
        return word;
    }
    int count = (int)tester->words.count;
    return count ? tester->words.items[rw_random(tester, count)] : NULL;
}

// NULL if the node has none, or they are still open.
static const rw_tensor *weights_of(const rw_draft *draft) {
    const rw_op_declaration *op = draft->node->op->declaration;
    for (int i = 0; i < op->operand_count && i < draft->node->operand_count; i++)
        if (!strcmp(op->operands[i].name, "w") && draft->known[i].rank == draft->known->rank)
            return &draft->known[i];
    return NULL;
}

// ONNX lists the spatial axes, and TensorFlow all, with nothing to do on the batch and the
// channels.
static int window_items(rw_tester *tester, const rw_draft *draft, const char *name,
                        int64_t *items) {
    const rw_tensor *x = draft->known, *weights = weights_of(draft);
    const rw_attr *format = rw_part_attr(draft->node, "data_format");
    bool is_base = rw_op_is_base(draft->node->op), is_size = *name == 'k';
    bool is_padding = strstr(name, "pad"), is_paired = is_padding && *name != 'o';
    int first_spatial = !is_base ? 0 : format && format->s.data[1] == 'C' ? 2 : 1;
    int count = is_base ? x->rank : x->rank < 2 ? 0 : x->rank - 2;
    int percent = is_size ? 75 : 50;
    for (int i = 0; i < (is_paired ? 2 : 1) * count; i++) {
        int axis = !is_paired ? i : is_base ? i / 2 : i % count;
        bool is_spatial = axis >= first_spatial && axis < first_spatial + x->rank - 2;
        items[i] = !is_padding;
        if (is_spatial && rw_chance(tester, percent))
            items[i] += 1 + rw_chance(tester, 30);
        if (is_size && weights)
            items[i] = weights->sizes[2 + i];
    }
    return (is_paired ? 2 : 1) * count;
}

static int list_items(rw_tester *tester, const rw_draft *draft, const char *name, int64_t *items) {
    const rw_op *op = draft->node->op;
    const rw_tensor *x = draft->known;
    if (!strcmp(name, "perm"))
        return rw_shuffled_axes(tester, x->rank, items);
    if (rw_names_have(" axes squeeze_dims reduction_axes ", name))
        return rw_choose_axes(tester, op, x, rw_op_attr(op, "starts") ? x->rank : -1, items);
    if (rw_names_have(
            " kernel_shape ksize ksizes strides dilations rates explicit_paddings output_padding ",
            name) ||
        (!strcmp(name, "pads") && rw_op_attr(op, "strides")))
        return window_items(tester, draft, name, items);
    int count = !strcmp(name, "pads") ? 2 * x->rank : !strcmp(name, "split") ? 2 : x->rank;
    for (int i = 0; i < count; i++)
        items[i] =
            rw_chance(tester, 50) ? !strcmp(name, "ends") * 9 : rw_random_between(tester, -1, 3);
    return count;
}

// A new list, or the one that it has with one item changed.
static rw_attr choose_integers(rw_tester *tester, const rw_draft *draft, const char *name,
                               const rw_attr *old) {
    int64_t *items = RW_NEW(tester->arena, int64_t, 2 * RW_MAX_RANK + 2);
    int count = list_items(tester, draft, name, items);
    if (old && old->count && old->count == count && strcmp(name, "perm") != 0 &&
        rw_chance(tester, 30)) {
        int changed = rw_random(tester, count);
        for (int i = 0; i < count; i++)
            items[i] = i == changed ? items[i] : old->ints[i];
    }
    return rw_ints_attr(name, items, count);
}

static int64_t choose_divisor(rw_tester *tester, int64_t size) {
    int64_t divisor = rw_chance(tester, 40) ? size : rw_random_between(tester, 2, 3);
    return divisor > 0 && size % divisor == 0 ? divisor : size > 0 ? size : 1;
}

static int64_t choose_integer(rw_tester *tester, const rw_draft *draft,
                              const rw_attr_declaration *declared, const rw_attr *old) {
    static const int64_t dtype_codes[] = {0, 1, 2, 3, 10};
    const char *name = declared->value.name;
    const rw_tensor *x = draft->known, *weights = weights_of(draft);
    if (rw_is_flag(draft->node->op, declared))
        return old ? !old->i : 1;
    if (rw_names_have(" axis start end seq_dim batch_dim batch_axis time_axis ", name))
        return rw_random_between(tester, -x->rank, x->rank - rw_chance(tester, 85));
    if (rw_names_have(" group num_groups ", name) && x->rank > 1) {
        if (weights && weights->sizes[1] && !rw_op_attr(draft->node->op, "output_padding"))
            return x->sizes[1] / weights->sizes[1];
        return choose_divisor(tester, x->sizes[1]);
    }
    if (rw_names_have(" output_dtype precision ", name))
        return RW_PICK(tester, dtype_codes);
    if (strstr(name, "_mask"))
        return rw_random(tester, 1 << x->rank);
    if (rw_chance(tester, 15))
        return (int64_t)fmax(-100,
                             fmin(rw_number_near(tester, rw_rules_number(tester), true), 100));
    return rw_random_between(tester, old ? -2 : 1, 3);
}

static float choose_real(rw_tester *tester, const char *name, const rw_attr *old) {
    static const float reals[] = {0, 1, -1, 0.5F, 2, 0.001F, 0.25F, -0.5F, 1.5F, 6};
    static const float epsilons[] = {1e-12F, 1e-6F, 1e-5F, 1e-3F, 0.1F, 0};
    if (tester->numbers.count && rw_chance(tester, 25)) {
        double number = rw_number_near(tester, rw_rules_number(tester), false);
        return fabs(number) < 1e30 ? (float)number : 1;
    }
    if (old && rw_chance(tester, 15))
        return (float)rw_number_near(tester, old->f, false);
    return strcmp(name, "epsilon") ? RW_PICK(tester, reals) : RW_PICK(tester, epsilons);
}

static rw_attr choose_tensor(rw_tester *tester, const rw_draft *draft, const char *name) {
    rw_tensor *tensor = RW_NEW(tester->arena, rw_tensor, 1);
    *tensor = rw_tensor_header((draft->wanted ? draft->wanted : &draft->specimen->theme)->dtype, 1,
                               (int64_t[]){1});
    rw_draw_data(tester, tensor, RW_TIED);
    return rw_tensor_attr(name, tensor);
}

void rw_choose_attr(rw_tester *tester, const rw_draft *draft, const rw_attr_declaration *declared) {
    const char *name = declared->value.name, *word;
    const rw_attr *old = rw_part_attr(draft->node, name);
    rw_attr attr = {0};
    if (declared->value.is_list) {
        if (declared->value.kind == RW_ATTR_INT)
            attr = choose_integers(tester, draft, name, old);
    } else if (declared->value.kind == RW_ATTR_BOOL) {
        attr = rw_bool_attr(name, old ? !old->i : rw_chance(tester, 50));
    } else if (declared->value.kind == RW_ATTR_INT) {
        attr = rw_int_attr(name, choose_integer(tester, draft, declared, old));
    } else if (declared->value.kind == RW_ATTR_FLOAT) {
        attr = rw_float_attr(name, choose_real(tester, name, old));
    } else if (declared->value.kind == RW_ATTR_TYPE) {
        bool obliges = draft->wanted && rw_chance(tester, 40);
        attr = rw_type_attr(name, obliges ? draft->wanted->dtype : rw_random_dtype(tester));
    } else if (declared->value.kind == RW_ATTR_TENSOR) {
        attr = choose_tensor(tester, draft, name);
    } else if (declared->value.kind == RW_ATTR_STRING &&
               (word = choose_word(tester, draft->node->op, name))) {
        attr = rw_string_attr(name, word);
    }
    if (!attr.name)
        return;
    rw_part_set_attr(tester, draft->node, attr);
    const rw_attr_declaration *amounts = rw_op_attr(draft->node->op, "explicit_paddings");
    if (!amounts || strcmp(name, "padding") != 0)
        return;
    if (!strcmp(attr.s.data, "EXPLICIT"))
        rw_choose_attr(tester, draft, amounts);
    else
        rw_part_remove_attr(tester, draft->node, amounts->value.name);
}

const rw_wish *rw_wish_for(const rw_part *node, const char *name) {
    for (int i = 0; i < node->wish_count; i++)
        if (!strcmp(node->wishes[i].name, name))
            return &node->wishes[i];
    return NULL;
}

// False if no other node has chosen a value for the same variable.
static bool copy_bound_attr(rw_tester *tester, const rw_draft *draft, const rw_wish *wish) {
    RW_EACH_PART (other, draft->specimen)
        for (int i = 0; other != draft->node && !other->is_open && i < other->wish_count; i++) {
            if (other->wishes[i].variable != wish->variable)
                continue;
            const rw_attr *chosen = rw_part_attr(other, other->wishes[i].name);
            rw_attr attr = chosen ? *chosen : (rw_attr){0};
            attr.name = wish->name;
            if (chosen)
                rw_part_set_attr(tester, draft->node, attr);
            return true;
        }
    return false;
}

static bool is_free(const rw_draft *draft, const rw_attr_declaration *declared) {
    const rw_wish *wish = rw_wish_for(draft->node, declared->value.name);
    return !declared->derived && rw_versions_have(declared->versions, draft->specimen->opset) &&
           (!wish || wish->variable);
}

void rw_choose_attrs(rw_tester *tester, const rw_draft *draft) {
    rw_part *node = draft->node;
    const rw_op_declaration *op = node->op->declaration;
    int percent = !node->is_open ? 0 : node->takes_any_attr ? 100 / (op->attr_count / 2 + 2) : 4;
    for (int i = 0; i < op->attr_count; i++) {
        const rw_attr_declaration *declared = &op->attrs[i];
        const rw_wish *wish = node->is_open ? rw_wish_for(node, declared->value.name) : NULL;
        if (!is_free(draft, declared) ||
            rw_find_attr(node->attrs, node->attr_count, declared->value.name) ||
            (wish && copy_bound_attr(tester, draft, wish)))
            continue;
        if (declared->required || (percent && rw_chance(tester, wish ? 75 : percent)))
            rw_choose_attr(tester, draft, declared);
    }
    node->is_open = false;
}

void rw_mend_attrs(rw_tester *tester, const rw_draft *draft) {
    rw_part *node = draft->node;
    const rw_part old = *node;
    for (int i = 0; i < old.attr_count; i++) {
        const rw_attr_declaration *declared = rw_op_attr(node->op, old.attrs[i].name);
        if (!declared || !is_free(draft, declared) || rw_chance(tester, 40))
            continue;
        if (!declared->required && rw_chance(tester, 30))
            rw_part_remove_attr(tester, node, old.attrs[i].name);
        else
            rw_choose_attr(tester, draft, declared);
    }
}
