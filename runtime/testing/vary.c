// Changing a specimen in the ways that break optimizers. A change may make it invalid; it is then
// repaired or dropped.
#include "ops/dialects.h"
#include "testing/tester.h"

#include <math.h>
#include <string.h>

enum { MAX_GROWN_ELEMENTS = 1024 };

#define EACH_INPUT(input, specimen)                                                                \
    for (rw_part *part_ = (specimen)->parts; part_ < (specimen)->parts + (specimen)->part_count;   \
         part_++)                                                                                  \
        for (rw_input *input = part_->op ? NULL : &part_->input; input; (input) = NULL)

// Any part, if there is none of the wanted sort.
static int pick_part(rw_tester *tester, const rw_specimen *specimen, bool wants_node) {
    int picked = 0, count = 0;
    for (int i = 0; i < specimen->part_count; i++)
        if (!specimen->parts[i].op != wants_node && rw_random(tester, ++count) == 0)
            picked = i;
    return picked;
}

static rw_input *pick_input(rw_tester *tester, rw_specimen *specimen) {
    return &specimen->parts[pick_part(tester, specimen, false)].input;
}

static rw_part *pick_node(rw_tester *tester, rw_specimen *specimen) {
    return &specimen->parts[pick_part(tester, specimen, true)];
}

static bool is_structure(const rw_input *input) {
    return input->pinned && (input->tensor.dtype == RW_I32 || input->tensor.dtype == RW_I64);
}

static void retype(rw_tester *tester, rw_input *input, rw_tensor type, int shift) {
    int64_t count = rw_count_sizes(type.rank, type.sizes);
    if (!input->tensor.dtype ||
        (count > MAX_GROWN_ELEMENTS && count > rw_tensor_count(&input->tensor)))
        return;
    rw_refit_data(tester, &type, &input->tensor, shift);
    input->tensor = type;
}

static rw_tensor with_axis(rw_tensor type, int axis, int64_t size) {
    if (type.rank >= RW_MAX_TESTED_RANK)
        return type;
    memmove(type.sizes + axis + 1, type.sizes + axis, (type.rank++ - axis) * sizeof *type.sizes);
    type.sizes[axis] = size;
    return type;
}

static rw_tensor without_first_axis(rw_tensor type) {
    return type.rank ? rw_tensor_header(type.dtype, type.rank - 1, type.sizes + 1) : type;
}

static int64_t pick_size(rw_tester *tester, rw_specimen *specimen) {
    const rw_tensor *tensor = &pick_input(tester, specimen)->tensor;
    return tensor->rank ? tensor->sizes[rw_random(tester, tensor->rank)] : 2;
}

// Everywhere, so that sizes that must agree still do; perhaps in shapes given as data too.
static void replace_size(rw_tester *tester, rw_specimen *specimen, int64_t old, int64_t size) {
    bool in_data = rw_chance(tester, 50);
    int shift = rw_random(tester, (int)old);
    EACH_INPUT(input, specimen) {
        rw_tensor type = input->tensor;
        for (int axis = 0; !is_structure(input) && axis < type.rank; axis++)
            type.sizes[axis] = type.sizes[axis] == old ? size : type.sizes[axis];
        retype(tester, input, type, shift);
        for (int64_t i = 0; in_data && is_structure(input) && i < rw_tensor_count(&type); i++)
            if (rw_tensor_integer(&input->tensor, i) == old)
                rw_tensor_set_integer(&input->tensor, i, size);
    }
}

static void vary_size(rw_tester *tester, rw_specimen *specimen) {
    static const int64_t sizes[] = {0, 0, 1, 1, 2, 3, 5};
    int64_t old = pick_size(tester, specimen);
    replace_size(tester, specimen, old,
                 rw_chance(tester, 25) ? pick_size(tester, specimen) : RW_PICK(tester, sizes));
}

static void make_square(rw_tester *tester, rw_specimen *specimen) {
    int64_t size = rw_random_between(tester, 2, 3);
    for (int i = 0; i < 6; i++) {
        int64_t old = pick_size(tester, specimen);
        if (old > 1 && old != size)
            replace_size(tester, specimen, old, size);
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
    case 2: type = without_first_axis(type); break;
    case 3: type.rank = 0; break;
    case 4:
        type = with_axis(type, 0, rw_chance(tester, 50) ? 1 : pick_size(tester, specimen));
        break;
    case 5: type = with_axis(type, rw_random(tester, type.rank + 1), 1); break;
    case 6: type = with_axis(type, type.rank, 1); break;
    default: type = rw_tensor_header(type.dtype, other->rank, other->sizes);
    }
    retype(tester, input, type, 0);
}

// Gives or takes a leading axis of all the inputs of one rank.
static void change_rank(rw_tester *tester, rw_specimen *specimen, bool grows) {
    int rank = pick_input(tester, specimen)->tensor.rank, size = rw_random_between(tester, 1, 3);
    EACH_INPUT(input, specimen)
    if (input->tensor.rank == rank && !is_structure(input))
        retype(tester, input,
               grows ? with_axis(input->tensor, 0, size) : without_first_axis(input->tensor), size);
}

static void vary_rank(rw_tester *tester, rw_specimen *specimen) {
    change_rank(tester, specimen, rw_chance(tester, 60));
}

static void replace_dtype(rw_tester *tester, rw_specimen *specimen, rw_dtype dtype) {
    const rw_input picked = *pick_input(tester, specimen);
    if (is_structure(&picked))
        dtype = picked.tensor.dtype == RW_I32 ? RW_I64 : RW_I32;
    else
        specimen->theme.dtype = dtype;
    bool spares_structure = !is_structure(&picked) && rw_chance(tester, 80);
    EACH_INPUT(input, specimen)
    if (input->tensor.dtype == picked.tensor.dtype && !(spares_structure && is_structure(input)))
        retype(tester, input, rw_tensor_header(dtype, input->tensor.rank, input->tensor.sizes), 0);
}

static void vary_dtype(rw_tester *tester, rw_specimen *specimen) {
    replace_dtype(tester, specimen, rw_random_dtype(tester));
}

static void hide_sizes(rw_tester *tester, rw_specimen *specimen) {
    const rw_input *picked = pick_input(tester, specimen);
    bool everywhere = rw_chance(tester, 30), whole = rw_chance(tester, 20);
    uint32_t axes =
        rw_chance(tester, 50) ? 1 : (uint32_t)rw_random(tester, 1 << RW_MAX_TESTED_RANK);
    EACH_INPUT(input, specimen) {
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
    rw_copy_data(tester, tensor);
    input->pinned = true;
    input->fill = NULL;
    int one = rw_random(tester, count), other = rw_random(tester, count);
    if (rw_dtype_is_float(tensor->dtype)) {
        double real = RW_PICK(tester, reals);
        bool everywhere = rw_chance(tester, 70);
        for (int i = 0; i < count; i++)
            if (everywhere || i == one)
                rw_tensor_set_real(tensor, i, real);
    } else if (one != other && rw_chance(tester, 40)) {
        rw_tensor_set_integer(tensor, one, rw_tensor_integer(&old, other));
        rw_tensor_set_integer(tensor, other, rw_tensor_integer(&old, one));
    } else {
        rw_tensor_set_integer(tensor, one, rw_random_between(tester, -3, 4));
    }
}

// It is chosen again when the specimen is repaired.
static void reopen_input(rw_tester *tester, rw_specimen *specimen) {
    rw_input *input = pick_input(tester, specimen);
    if (!input->pinned || is_structure(input))
        *input = (rw_input){.name = input->name, .constant = input->constant};
}

static void swap_operands(rw_tester *tester, rw_specimen *specimen) {
    rw_part *node = pick_node(tester, specimen);
    int a = rw_random(tester, node->operand_count),
        b = a ? rw_random(tester, a) : node->operand_count - 1;
    if (b < 0)
        return;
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
    int other = rw_random(tester, specimen->part_count);
    if (rw_chance(tester, 50) && (!specimen->parts[other].op || specimen->parts + other < node)) {
        *operand = (rw_link){other, rw_random(tester, specimen->parts[other].output_count)};
        return;
    }
    specimen->parts[specimen->part_count] =
        (rw_part){.input = specimen->parts[operand->part].input};
    *operand = (rw_link){specimen->part_count++, 0};
}

static void vary_op(rw_tester *tester, rw_specimen *specimen) {
    rw_part *node = pick_node(tester, specimen);
    for (int tries = 0; tries < 8 && node->op && tester->ops.count; tries++) {
        const rw_op *op = tester->ops.items[rw_random(tester, (int)tester->ops.count)];
        if (op == node->op || strcmp(op->dialect, node->op->dialect) != 0 ||
            op->declaration->operand_count != node->op->declaration->operand_count)
            continue;
        const rw_part old = *node;
        node->op = op;
        node->attr_count = 0;
        for (int i = 0; i < old.attr_count; i++)
            if (rw_op_attr(op, old.attrs[i].name))
                rw_part_set_attr(tester, node, old.attrs[i]);
        return;
    }
}

// Perhaps on every node that has it, as a layout must be.
static void vary_attr(rw_tester *tester, rw_specimen *specimen) {
    for (int tries = 0; tries < 8; tries++) {
        rw_part *node = pick_node(tester, specimen);
        const rw_op_declaration *op = node->op ? node->op->declaration : NULL;
        if (!op || !op->attr_count)
            continue;
        const rw_attr_declaration *declared = &op->attrs[rw_random(tester, op->attr_count)];
        if (declared->derived)
            continue;
        rw_choose_attr(tester, node, declared, pick_input(tester, specimen)->tensor.rank);
        const rw_attr *chosen = rw_find_attr(node->attrs, node->attr_count, declared->value.name);
        for (int i = chosen && rw_chance(tester, 30) ? specimen->part_count : 0; i-- > 0;)
            if (specimen->parts[i].op && rw_op_attr(specimen->parts[i].op, chosen->name))
                rw_part_set_attr(tester, &specimen->parts[i], *chosen);
        return;
    }
}

static void add_reader(rw_tester *tester, rw_specimen *specimen) {
    int part = pick_part(tester, specimen, true);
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
        vary_size,     vary_size,    make_square,  vary_shape,      vary_shape,    vary_shape,
        vary_rank,     vary_dtype,   vary_dtype,   hide_sizes,      vary_elements, vary_elements,
        vary_elements, reopen_input, reopen_input, swap_operands,   vary_sharing,  vary_op,
        vary_attr,     vary_attr,    vary_attr,    toggle_constant, add_reader,    vary_target};
    RW_PICK(tester, changes)(tester, specimen);
}

void rw_simplify(rw_tester *tester, rw_specimen *specimen) {
    rw_input *input = pick_input(tester, specimen);
    rw_part *node = pick_node(tester, specimen);
    int64_t size = pick_size(tester, specimen);
    rw_tensor type = input->tensor;
    switch (rw_random(tester, 8)) {
    case 0:
    case 1:
        replace_size(tester, specimen, size, rw_random_between(tester, 1, (int)size - 1));
        break;
    case 2: change_rank(tester, specimen, false); break;
    case 3:
        type.sizes[rw_random(tester, type.rank)] = 1;
        type = rw_chance(tester, 50) ? type : without_first_axis(input->tensor);
        retype(tester, input, type, rw_random(tester, 4));
        break;
    case 4: replace_dtype(tester, specimen, RW_F32); break;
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
        node->attr_count -=
            node->attr_count &&
            rw_op_attr(node->op, node->attrs[node->attr_count - 1].name)->has_default;
    }
}

// Huge integers are kept from ops that might take them for sizes.
static bool only_computes(const rw_specimen *specimen) {
    for (int i = 0; i < specimen->part_count; i++)
        if (specimen->parts[i].op && !(specimen->parts[i].op->traits & RW_ELEMENTWISE))
            return false;
    return true;
}

void rw_redraw(rw_tester *tester, rw_specimen *specimen, rw_regime regime) {
    bool wild_constants = rw_chance(tester, 50);
    EACH_INPUT(input, specimen) {
        rw_regime own = input->constant && !wild_constants ? RW_POSITIVE : regime;
        if (own == RW_EXTREME && !rw_dtype_is_float(input->tensor.dtype) &&
            !only_computes(specimen))
            own = RW_SIGNED;
        if (input->tensor.dtype && !input->pinned)
            rw_draw_data(tester, &input->tensor, own);
    }
}
