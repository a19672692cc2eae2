// MatMul, BatchMatMul and Einsum. Each labels the axes of its operands and its output, and the rest
// follows from the labels.
#include "graph/op_ids.h"
#include "ops/families.h"
#include "ops/support/arrange.h"
#include "ops/support/multiply.h"

#include <string.h>

enum { LEFT, RIGHT, OUTPUT, SIDES };

// Labels below RW_MAX_RANK count broadcast axes from the right. The others are characters.
enum { LABEL_LIMIT = 128, ELLIPSIS = '.' };

typedef struct labels {
    int rank;
    unsigned char of_axis[2 * RW_MAX_RANK];
} labels;

// The labels of each side, written as in an equation but with one character for an ellipsis.
typedef struct equation {
    char sides[SIDES][RW_MAX_RANK + 2];
    int operand_count;
} equation;

static bool parse_equation(const char *text, equation *parsed, rw_error *error) {
    *parsed = (equation){.operand_count = 1};
    int side = LEFT, length = 0;
    for (const char *next = text; *next; next++) {
        if ((*next == ',' && side == LEFT) || (!strncmp(next, "->", 2) && side != OUTPUT)) {
            side = *next == ',' ? RIGHT : OUTPUT;
            parsed->operand_count += side == RIGHT;
            next += side == OUTPUT;
            length = 0;
            continue;
        }
        bool is_ellipsis = !strncmp(next, "...", 3) && !strchr(parsed->sides[side], ELLIPSIS);
        bool is_label = *next > ' ' && *next <= '~' && !strchr(".,->", *next);
        if (length > RW_MAX_RANK || !(is_ellipsis || is_label))
            return rw_fail(error, RW_INVALID, "the equation \"%s\" is malformed or too long", text);
        parsed->sides[side][length++] = *next;
        next += is_ellipsis ? 2 : 0;
    }
    return side == OUTPUT || rw_fail(error, RW_INVALID, "the equation \"%s\" has no \"->\"", text);
}

static bool read_equation(const rw_node *node, equation *result, rw_error *error) {
    if (rw_op_attr(node->op, "equation"))
        return parse_equation(rw_node_string(node, "equation"), result, error);
    bool is_batched = rw_op_attr(node->op, "adj_x");
    const char *sides[SIDES] = {
        rw_node_int(node, is_batched ? "adj_x" : "transpose_a") ? ".km" : ".mk",
        rw_node_int(node, is_batched ? "adj_y" : "transpose_b") ? ".nk" : ".kn", ".mn"};
    *result = (equation){.operand_count = 2};
    for (int side = 0; side < SIDES; side++)
        memcpy(result->sides[side], sides[side] + !is_batched, 2 + is_batched);
    return true;
}

static int named_count(const char *side) {
    return (int)strlen(side) - (strchr(side, ELLIPSIS) != NULL);
}

static labels spell_out(const char *side, int rank) {
    labels result = {0};
    for (const char *next = side; *next; next++) {
        if (*next != ELLIPSIS)
            result.of_axis[result.rank++] = (unsigned char)*next;
        for (int i = rank - named_count(side) - 1; *next == ELLIPSIS && i >= 0; i--)
            result.of_axis[result.rank++] = (unsigned char)i;
    }
    return result;
}

typedef struct label_sizes {
    bool seen[LABEL_LIMIT];
    rw_dim of[LABEL_LIMIT];
    int broadcast_rank;
} label_sizes;

static bool note_sizes(rw_inference *call, const char *side, const rw_shape *shape,
                       label_sizes *sizes) {
    labels spelled = spell_out(side, shape->rank);
    for (int axis = 0; axis < shape->rank; axis++) {
        int label = spelled.of_axis[axis];
        rw_dim size = shape->dims[axis], *known = &sizes->of[label];
        if (!sizes->seen[label])
            *known = size;
        else if (label < RW_MAX_RANK ? !rw_dim_broadcast(call->shapes, *known, size, known)
                                     : !rw_dim_merge(*known, size, known))
            return RW_REJECT(call, "shapes %s and %s do not fit together",
                             rw_shape_text(call->inputs[0]->shape).text, rw_shape_text(shape).text);
        sizes->seen[label] = true;
        if (label < RW_MAX_RANK && label >= sizes->broadcast_rank)
            sizes->broadcast_rank = label + 1;
    }
    return true;
}

static bool set_unknown_rank(rw_inference *call, const equation *parsed) {
    rw_dim arguments[] = {(rw_dim)(rw_hash(parsed->sides, sizeof parsed->sides, 0) >> 1),
                          rw_shape_key(call->inputs[0]->shape),
                          rw_shape_key(call->inputs[parsed->operand_count - 1]->shape)};
    call->outputs[0].shape = rw_shape_unknown(call->shapes, "product", arguments, 3);
    return true;
}

static bool infer_product(rw_inference *call) {
    equation parsed;
    if (!rw_require_arithmetic(call) || !read_equation(call->node, &parsed, call->error))
        return false;
    if (parsed.operand_count != call->input_count && call->node->op->key == RW_OP_Einsum)
        return RW_REJECT(call, "the equation needs %d operands", parsed.operand_count);
    label_sizes sizes = {0};
    for (int i = 0; i < parsed.operand_count; i++) {
        const char *side = parsed.sides[i];
        const rw_shape *shape = call->inputs[i]->shape;
        if (!strchr(side, ELLIPSIS))
            shape = rw_input_with_rank(call, i, named_count(side));
        if (!shape || !rw_require_rank(call, i, named_count(side)))
            return false;
        if (shape->rank < 0)
            return set_unknown_rank(call, &parsed);
        if (!note_sizes(call, side, shape, &sizes))
            return false;
    }
    const char *side = parsed.sides[OUTPUT];
    if (sizes.broadcast_rank && !strchr(side, ELLIPSIS))
        return RW_REJECT(call, "the equation's output needs an ellipsis");
    labels spelled = spell_out(side, named_count(side) + sizes.broadcast_rank);
    rw_dims output = {0};
    for (int axis = 0; axis < spelled.rank; axis++) {
        if (!sizes.seen[spelled.of_axis[axis]])
            return RW_REJECT(call, "no operand has the label '%c'", spelled.of_axis[axis]);
        output.dims[output.rank++] = sizes.of[spelled.of_axis[axis]];
    }
    return rw_set_dims(call, 0, &output);
}

// Each side is arranged as a stack of matrices, with the labels of one kind along each axis.
typedef enum label_kind { BATCH, ROW, COLUMN, DEPTH, LABEL_KINDS } label_kind;

typedef struct contraction {
    int64_t sizes[LABEL_LIMIT];
    int64_t strides[SIDES][LABEL_LIMIT]; // Zero where a side lacks the label, or broadcasts it.
    int64_t extents[LABEL_KINDS];
} contraction;

static label_kind kind_of(const contraction *plan, int label) {
    if (!plan->strides[OUTPUT][label])
        return DEPTH;
    return !plan->strides[RIGHT][label] ? ROW : !plan->strides[LEFT][label] ? COLUMN : BATCH;
}

static void plan_contraction(contraction *plan, const equation *parsed,
                             const rw_tensor *const *tensors) {
    *plan = (contraction){.extents = {1, 1, 1, 1}};
    for (int side = 0; side < SIDES; side++) {
        const rw_tensor *tensor = tensors[side];
        labels spelled = spell_out(parsed->sides[side], tensor->rank);
        int64_t dense[RW_MAX_RANK];
        rw_dense_strides(tensor->rank, tensor->sizes, dense);
        for (int axis = 0; axis < tensor->rank; axis++) {
            if (tensor->sizes[axis] == 1)
                continue;
            plan->sizes[spelled.of_axis[axis]] = tensor->sizes[axis];
            plan->strides[side][spelled.of_axis[axis]] += dense[axis]; // A diagonal, if repeated.
        }
    }
    for (int label = 0; label < LABEL_LIMIT; label++) {
        int64_t *extent = &plan->extents[kind_of(plan, label)];
        if (plan->sizes[label] && __builtin_mul_overflow(*extent, plan->sizes[label], extent))
            *extent = INT64_MAX; // Too large to allocate.
    }
}

// Starts a walk that copies one side to its stack of matrices, or the output from its own.
static void walk_side(rw_walk *walk, const contraction *plan, int side, label_kind rows,
                      label_kind columns) {
    int64_t sizes[RW_WALK_RANK] = {0}, strides[RW_WALK_RANK] = {0}, dense[RW_WALK_RANK];
    const label_kind order[] = {BATCH, rows, columns};
    int rank = 0;
    for (size_t i = 0; i < RW_COUNT(order); i++)
        for (int label = 0; label < LABEL_LIMIT; label++)
            if (plan->sizes[label] && kind_of(plan, label) == order[i]) {
                sizes[rank] = plan->sizes[label];
                strides[rank++] = plan->strides[side][label];
            }
    rw_dense_strides(rank, sizes, dense);
    rw_walk_over(walk, rank, sizes);
    rw_walk_add(walk, 0, side == OUTPUT ? strides : dense);
    rw_walk_add(walk, 0, side == OUTPUT ? dense : strides);
}

static rw_matrix stack_side(rw_evaluation *call, const contraction *plan, int side,
                            const rw_tensor *tensor, label_kind rows, label_kind columns) {
    rw_dtype wide = rw_wide_dtype(call->outputs[0].dtype);
    int64_t sizes[] = {plan->extents[BATCH], plan->extents[rows], plan->extents[columns]};
    rw_tensor *stack = rw_tensor_new(call->scratch, wide, 3, sizes);
    if (side != OUTPUT) {
        rw_walk walk;
        walk_side(&walk, plan, side, rows, columns);
        rw_walk_copy(&walk, stack->data, rw_read_as(call->scratch, tensor, wide),
                     rw_dtype_size(wide));
    }
    return (rw_matrix){stack->data, 0, sizes[2]};
}

static bool evaluate_product(rw_evaluation *call) {
    rw_tensor *output = &call->outputs[0];
    rw_tensor one = {.dtype = RW_I64, .data = &(int64_t){1}};
    const rw_tensor *tensors[] = {call->inputs[0], call->input_count > 1 ? call->inputs[1] : &one,
                                  output};
    equation parsed;
    if (!read_equation(call->node, &parsed, call->error))
        return false;
    for (int side = 0; side < SIDES; side++)
        if (!rw_require_number(call, tensors[side]->dtype))
            return false;
    rw_fill(output, NULL);
    if (!rw_tensor_count(tensors[LEFT]) || !rw_tensor_count(tensors[RIGHT]))
        return true;
    contraction plan;
    plan_contraction(&plan, &parsed, tensors);
    rw_matrix left = stack_side(call, &plan, LEFT, tensors[LEFT], ROW, DEPTH);
    rw_matrix right = stack_side(call, &plan, RIGHT, tensors[RIGHT], DEPTH, COLUMN);
    rw_matrix sum = stack_side(call, &plan, OUTPUT, output, ROW, COLUMN);
    rw_dtype wide = rw_wide_dtype(output->dtype);
    int64_t rows = plan.extents[ROW], depth = plan.extents[DEPTH], columns = plan.extents[COLUMN];
    for (int64_t i = 0; i < plan.extents[BATCH]; i++) {
        rw_multiply_add(wide, sum, left, right, rows, depth, columns);
        left.offset += rows * depth;
        right.offset += depth * columns;
        sum.offset += rows * columns;
    }
    void *result = rw_write_as(call->scratch, output, wide);
    rw_walk walk;
    walk_side(&walk, &plan, OUTPUT, ROW, COLUMN);
    rw_walk_copy(&walk, result, sum.data, rw_dtype_size(wide));
    rw_commit(output, wide, result);
    return true;
}

const rw_semantics rw_product_ops[] = {
    {"MatMul", infer_product, .evaluate = evaluate_product},
    {"BatchMatMul", infer_product, .evaluate = evaluate_product},
    {"BatchMatMulV2", infer_product, .evaluate = evaluate_product},
    {"BatchMatMulV3", infer_product, .evaluate = evaluate_product},
    {"Einsum", infer_product, .evaluate = evaluate_product},
    {"_FusedMatMul", .infer = infer_product}, // Evaluated by its declared meaning.
    {0},
};
