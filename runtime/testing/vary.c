// Changing a specimen in the ways that break optimizers. A change may make it invalid; it is then
// repaired or dropped.
#include "ops/dialects.h"
#include "testing/tester.h"

#include <math.h>
#include <string.h>

static rw_input *pick_input(rw_tester *tester, rw_specimen *specimen) {
    return &specimen->parts[rw_pick_part(tester, specimen, false)].input;
}

static rw_part *pick_node(rw_tester *tester, rw_specimen *specimen) {
    return &specimen->parts[rw_pick_part(tester, specimen, true)];
}

static void retype(rw_tester *tester, rw_input *input, rw_tensor type, int shift) {
    rw_retype(tester, input, type, shift, RW_SMALL_TENSOR);
}

static int64_t pick_size(rw_tester *tester, rw_specimen *specimen) {
    const rw_tensor *tensor = &pick_input(tester, specimen)->tensor;
    return tensor->rank ? tensor->sizes[rw_random(tester, tensor->rank)] : 2;
}

static void vary_size(rw_tester *tester, rw_specimen *specimen) {
    static const int64_t sizes[] = {0, 0, 1, 1, 2, 3, 5};
    int64_t old = pick_size(tester, specimen);
    rw_replace_size(tester, specimen, old,
                    rw_chance(tester, 25) ? pick_size(tester, specimen) : RW_PICK(tester, sizes));
}

static void make_square(rw_tester *tester, rw_specimen *specimen) {
    int64_t size = rw_random_between(tester, 2, 3);
    for (int i = 0; i < 6; i++) {
        int64_t old = pick_size(tester, specimen);
        if (old > 1 && old != size)
            rw_replace_size(tester, specimen, old, size);
    }
}

static void vary_shape(rw_tester *tester, rw_specimen *specimen) {
    rw_input *input = pick_input(tester, specimen);
    rw_tensor type = input->tensor;
    const rw_tensor *other = &pick_input(tester, specimen)->tensor;
    int axis = rw_random(tester, type.rank);
    switch (rw_random(tester, 8)) {
    case 0: type.sizes[axis] = 1; break;
    case 1: type.sizes[axis] = pick_size(tester, specimen); break;
    case 2: type = rw_without_first_axis(type); break;
    case 3: type.rank = 0; break;
    case 4:
        type = rw_with_axis(type, 0, rw_chance(tester, 50) ? 1 : pick_size(tester, specimen));
        break;
    case 5: type = rw_with_axis(type, rw_random(tester, type.rank + 1), 1); break;
    case 6: type = rw_with_axis(type, type.rank, 1); break;
    default: type = rw_tensor_header(type.dtype, other->rank, other->sizes);
    }
    retype(tester, input, type, 0);
}

static void vary_rank(rw_tester *tester, rw_specimen *specimen) {
    int rank = pick_input(tester, specimen)->tensor.rank;
    rw_change_rank(tester, specimen, rank, rw_chance(tester, 60));
}

static void vary_dtype(rw_tester *tester, rw_specimen *specimen) {
    const rw_input *input = pick_input(tester, specimen);
    rw_replace_dtype(tester, specimen, input, rw_random_dtype(tester));
}

static void vary_opset(rw_tester *tester, rw_specimen *specimen) {
    if (specimen->dialect == &rw_onnx)
        rw_set_opset(tester, specimen, rw_random_opset(tester));
}

static void hide_sizes(rw_tester *tester, rw_specimen *specimen) {
    const rw_input *picked = pick_input(tester, specimen);
    bool everywhere = rw_chance(tester, 30), whole = rw_chance(tester, 20);
    uint32_t axes =
        rw_chance(tester, 50) ? 1 : (uint32_t)rw_random(tester, 1 << RW_MAX_TESTED_RANK);
    RW_EACH_INPUT (input, specimen) {
        if (input == picked || everywhere) {
            input->hidden_sizes = axes;
            input->hides_rank = whole;
        }
    }
}

static void toggle_constant(rw_tester *tester, rw_specimen *specimen) {
    rw_input *input = pick_input(tester, specimen);
    input->constant = !input->constant;
}

static void vary_elements(rw_tester *tester, rw_specimen *specimen) {
    static const double reals[] = {0, 1, -1, 2, 0.5, -0.5, 3, 6, INFINITY, -INFINITY, NAN};
    rw_input *input = pick_input(tester, specimen);
    for (int tries = 0; tries < 4 && !input->constant; tries++)
        input = pick_input(tester, specimen);
    rw_tensor *tensor = &input->tensor;
    int count = tensor->dtype ? (int)rw_tensor_count(tensor) : 0;
    if (!count || !input->constant)
        return;
    const rw_tensor old = *tensor;
    bool is_float = rw_dtype_is_float(tensor->dtype);
    int one = rw_random(tester, count), other = rw_random(tester, count);
    if (!is_float && one != other && rw_chance(tester, 40)) {
        rw_set_element(tester, input, one, rw_tensor_real(&old, other));
        rw_set_element(tester, input, other, rw_tensor_real(&old, one));
        return;
    }
    double number =
        rw_chance(tester, 20)   ? rw_number_near(tester, rw_tensor_real(&old, one), !is_float)
        : rw_chance(tester, 25) ? rw_number_near(tester, rw_rules_number(tester), !is_float)
        : is_float              ? RW_PICK(tester, reals)
                                : rw_random_between(tester, -3, 4);
    rw_set_element(tester, input, rw_chance(tester, is_float ? 70 : 10) ? -1 : one, number);
}

// It is chosen again when the specimen is repaired.
static void reopen(rw_input *input) {
    if (!input->pinned || rw_is_structure(input))
        *input = (rw_input){.name = input->name, .constant = input->constant};
}

static void reopen_input(rw_tester *tester, rw_specimen *specimen) {
    reopen(pick_input(tester, specimen));
}

// The inputs that the node's later operands are made of, such as weights that are dequantized.
static void reopen_operands(rw_specimen *specimen, const rw_part *node, int first, int depth) {
    for (int i = first; depth > 0 && i < node->operand_count; i++) {
        rw_part *operand =
            node->operands[i].part < 0 ? NULL : &specimen->parts[node->operands[i].part];
        if (operand && operand->op)
            reopen_operands(specimen, operand, 0, depth - 1);
        else if (operand)
            reopen(&operand->input);
    }
}

static void swap_operands(rw_tester *tester, rw_specimen *specimen) {
    rw_part *node = pick_node(tester, specimen);
    int a = rw_random(tester, node->operand_count),
        b = a ? rw_random(tester, a) : node->operand_count - 1;
    if (b < 0)
        return;
    specimen->choice_count = 0;
    rw_link first = node->operands[a];
    node->operands[a] = node->operands[b];
    node->operands[b] = first;
}

// An operand becomes an input of its own, or something that is already there.
static void vary_sharing(rw_tester *tester, rw_specimen *specimen) {
    rw_part *node = pick_node(tester, specimen);
    rw_link *operand = &node->operands[rw_random(tester, node->operand_count)];
    if (!node->operand_count || operand->part < 0)
        return;
    specimen->choice_count = 0;
    int other = rw_random(tester, specimen->part_count);
    if (rw_chance(tester, 50) && (!specimen->parts[other].op || specimen->parts + other < node)) {
        *operand = (rw_link){other, rw_random(tester, specimen->parts[other].output_count)};
        return;
    }
    specimen->parts[specimen->part_count] = (rw_part){
        .input = specimen->parts[operand->part].op ? (rw_input){0}
                                                   : specimen->parts[operand->part].input};
    *operand = (rw_link){specimen->part_count++, 0};
}

static void vary_op(rw_tester *tester, rw_specimen *specimen) {
    rw_part *node = pick_node(tester, specimen);
    const rw_op *picked = NULL;
    int total = 0;
    for (size_t i = 0; node->op && i < tester->ops.count; i++) {
        const rw_op *op = rw_op_in_opset(tester, tester->ops.items[i], specimen->opset);
        if (op && op != node->op && !strcmp(op->dialect, node->op->dialect) &&
            op->declaration->operand_count == node->op->declaration->operand_count &&
            rw_prefers(tester, (rw_goal){.op = op}, &total))
            picked = op;
    }
    if (picked)
        rw_part_set_op(tester, node, picked, specimen->opset);
    specimen->choice_count = 0;
}

// An optional operand comes or goes.
static void vary_presence(rw_tester *tester, rw_specimen *specimen) {
    rw_part *node = pick_node(tester, specimen);
    int index = rw_random(tester, node->operand_count + 1);
    if (!node->op || node->capture_count || index >= node->op->declaration->operand_count ||
        !node->op->declaration->operands[index].optional)
        return;
    specimen->choice_count = 0;
    if (index < node->operand_count && node->operands[index].part >= 0) {
        node->operands[index].part = -1;
        node->operand_count -= index == node->operand_count - 1;
        return;
    }
    node->operand_count += index == node->operand_count;
    specimen->parts[specimen->part_count] = (rw_part){.input.constant = rw_chance(tester, 70)};
    node->operands[index] = (rw_link){specimen->part_count++, 0};
}

// Perhaps on every node that has it, as a layout must be.
static void vary_attr(rw_tester *tester, rw_specimen *specimen) {
    rw_part *node = NULL;
    const rw_attr_declaration *declared = NULL;
    int total = 0;
    RW_EACH_PART (part, specimen)
        for (int i = 0; part->op && i < part->op->declaration->attr_count; i++) {
            const rw_attr_declaration *each = &part->op->declaration->attrs[i];
            if (!each->derived && rw_versions_have(each->versions, specimen->opset) &&
                rw_prefers(tester, (rw_goal){.op = part->op, .attr = each->value.name}, &total)) {
                node = part;
                declared = each;
            }
        }
    if (!node)
        return;
    const char *name = declared->value.name;
    if (!declared->required && rw_find_attr(node->attrs, node->attr_count, name) &&
        rw_chance(tester, 20)) {
        rw_part_remove_attr(tester, node, name);
        return;
    }
    rw_tensor *known = RW_NEW(tester->arena, rw_tensor, node->operand_count + 1);
    *known = node->input.tensor;
    rw_choose_attr(tester, &(rw_draft){specimen, node, known, NULL}, declared);
    if (rw_chance(tester, 25))
        reopen_operands(specimen, node, 1, 3);
    const rw_attr *chosen = rw_find_attr(node->attrs, node->attr_count, name);
    for (int i = chosen && rw_chance(tester, 30) ? specimen->part_count : 0; i-- > 0;)
        if (specimen->parts[i].op && rw_op_attr(specimen->parts[i].op, name))
            rw_part_set_attr(tester, &specimen->parts[i], *chosen);
}

static void add_reader(rw_tester *tester, rw_specimen *specimen) {
    int part = rw_pick_part(tester, specimen, true);
    if (specimen->result_count < 8)
        specimen->results[specimen->result_count++] =
            (rw_link){part, rw_random(tester, specimen->parts[part].output_count)};
}

const char *rw_random_target(rw_tester *tester, const rw_dialect *dialect) {
    static const char *const usual[] = {
        "tensorflow", "tensorflow", "tensorflow_onednn", "native", "onnx", "onnx", NULL};
    const char *const *targets = tester->rule->targets ? tester->rule->targets : usual;
    const char *picked = NULL, *foreign = dialect == &rw_onnx ? "tensorflow" : "onnx";
    for (int count = 0; *targets; targets++)
        if (!rw_target_extends(tester, *targets, foreign) && rw_random(tester, ++count) == 0)
            picked = *targets;
    return picked;
}

static void vary_target(rw_tester *tester, rw_specimen *specimen) {
    const char *target = rw_random_target(tester, specimen->dialect);
    specimen->target = target ? target : specimen->target;
}

void rw_vary(rw_tester *tester, rw_specimen *specimen) {
    static void (*const changes[])(rw_tester *, rw_specimen *) = {
        vary_size,         vary_size,        make_square,   vary_shape,    vary_shape,
        vary_shape,        vary_rank,        vary_dtype,    vary_dtype,    hide_sizes,
        vary_elements,     vary_elements,    vary_elements, reopen_input,  reopen_input,
        swap_operands,     vary_sharing,     vary_op,       vary_attr,     vary_attr,
        vary_attr,         toggle_constant,  add_reader,    vary_target,   vary_attr,
        vary_attr,         vary_opset,       vary_opset,    vary_presence, rw_approach_bound,
        rw_approach_bound, rw_approach_bound};
    if (tester->reads_names && rw_chance(tester, 10))
        rw_rename_part(tester, specimen, 0);
    else
        RW_PICK(tester, changes)(tester, specimen);
}

static void drop_attr(rw_tester *tester, rw_part *node, const char *name) {
    const rw_attr_declaration *declared = rw_op_attr(node->op, name);
    if (!declared || !declared->required)
        rw_part_remove_attr(tester, node, name);
}

void rw_simplify(rw_tester *tester, rw_specimen *specimen) {
    rw_input *input = pick_input(tester, specimen);
    rw_part *node = pick_node(tester, specimen);
    int64_t size = pick_size(tester, specimen);
    rw_tensor type = input->tensor;
    switch (rw_random(tester, 8)) {
    case 0:
        rw_replace_size(tester, specimen, size, size - 1 - rw_random(tester, (int)size / 8));
        break;
    case 1:
        rw_replace_size(tester, specimen, size, rw_random_between(tester, 1, (int)size - 1));
        break;
    case 2: rw_change_rank(tester, specimen, type.rank, false); break;
    case 3:
        type.sizes[rw_random(tester, type.rank)] = 1;
        type = rw_chance(tester, 50) ? type : rw_without_first_axis(input->tensor);
        retype(tester, input, type, rw_random(tester, 4));
        break;
    case 4: rw_replace_dtype(tester, specimen, input, RW_F32); break;
    case 5:
        input->hides_rank = false;
        input->hidden_sizes = 0;
        input->constant &= input->pinned || rw_chance(tester, 50);
        break;
    case 6:
        if (specimen->result_count > 1)
            specimen->results[rw_random(tester, specimen->result_count)] =
                specimen->results[specimen->result_count - 1];
        specimen->result_count -= specimen->result_count > 1;
        break;
    default:
        if (node->attr_count)
            drop_attr(tester, node, node->attrs[rw_random(tester, node->attr_count)].name);
    }
}

// Past a number of the rule or a limit of its dtypes, or else past where bytes and halves count.
void rw_lengthen(rw_tester *tester, rw_specimen *specimen) {
    static const double lengths[] = {7, 8, 16, 17, 33, 64, 100, 130, 260, 600};
    rw_input *input = pick_input(tester, specimen);
    double size = fabs(rw_rules_number(tester));
    size = size > 4 && 4 * size <= RW_LARGE_TENSOR && rw_chance(tester, 70)
               ? rw_number_near(tester, size + rw_random(tester, 2), true)
               : RW_PICK(tester, lengths);
    int axis = rw_random(tester, input->tensor.rank);
    if (input->tensor.rank && !rw_is_structure(input))
        rw_stretch_axis(tester, specimen, input, axis, (int64_t)size, rw_chance(tester, 70));
}

static void note_nearby(rw_tester *tester, double number) {
    if (isfinite(number) && tester->nearby_count < RW_MAX_NEARBY)
        tester->nearby[tester->nearby_count++] = number;
}

static void find_nearby(rw_tester *tester, const rw_specimen *specimen) {
    tester->nearby_count = 0;
    RW_EACH_PART (part, specimen) {
        const rw_input *input = &part->input;
        for (int i = 0; i < part->attr_count; i++)
            if (part->attrs[i].kind == RW_ATTR_FLOAT && !part->attrs[i].is_list)
                note_nearby(tester, part->attrs[i].f);
        if (input->constant && input->tensor.dtype && input->tensor.dtype <= RW_BOOL &&
            rw_tensor_count(&input->tensor))
            note_nearby(tester, rw_tensor_real(&input->tensor, 0));
    }
}

// Of other data, a `fast` rule promises nothing.
static rw_regime random_regime(rw_tester *tester) {
    static const rw_regime regimes[] = {
        RW_POSITIVE, RW_SIGNED,   RW_SIGNED,     RW_SIGNED,     RW_NEGATIVE, RW_TIED,
        RW_TIED,     RW_TINY,     RW_LARGE,      RW_OFFSET,     RW_MIXED,    RW_RISING,
        RW_BOUNDARY, RW_BOUNDARY, RW_NON_FINITE, RW_NON_FINITE, RW_EXTREME};
    return tester->rule->numerics == RW_FAST ? (rw_regime)rw_random(tester, RW_TIED + 1)
                                             : RW_PICK(tester, regimes);
}

// Constants come first, so that the other data can be near them. They often stay, as guards read
// them.
void rw_redraw(rw_tester *tester, rw_specimen *specimen) {
    rw_regime regime = random_regime(tester);
    bool is_shared = rw_chance(tester, 65);
    int wildness = rw_random(tester, 4);
    tester->nearby_count = 0;
    RW_EACH_INPUT (input, specimen) {
        if (!input->tensor.dtype || input->pinned || !input->constant || !wildness ||
            (wildness == 2 && rw_chance(tester, 60)))
            continue;
        rw_regime own = wildness == 1 ? RW_POSITIVE : is_shared ? regime : random_regime(tester);
        rw_draw_data(tester, &input->tensor, own);
    }
    find_nearby(tester, specimen);
    RW_EACH_INPUT (input, specimen)
        if (input->tensor.dtype && !input->pinned && !input->constant)
            rw_draw_data(tester, &input->tensor, is_shared ? regime : random_regime(tester));
}
