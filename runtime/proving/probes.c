// Ops that move, gather or contract elements. Which elements meet in each result is not written
// here a second time: the plain evaluation is run on telltale numbers, and shows it.
#include "graph/op_ids.h"
#include "ops/evaluate.h"
#include "proving/symbolic.h"
#include "terms/term.h"

#include <math.h>
#include <string.h>

typedef RW_ARRAY(const rw_scalar *) scalar_list;

typedef struct probe {
    const rw_symbolic_call *call;
    const rw_tensor **inputs;
    rw_tensor *outputs; // Of doubles, as are the inputs that are probed.
    rw_arena *scratch;
    int64_t count; // Of the first output.
} probe;

static rw_tensor *doubles_like(rw_arena *arena, const rw_tensor *like) {
    return rw_tensor_new(arena, RW_F64, like->rank, like->sizes);
}

static probe begin_probe(const rw_symbolic_call *call) {
    rw_arena *arena = call->all->arena;
    probe made = {call, RW_NEW(arena, const rw_tensor *, call->node->input_count),
                  RW_NEW(arena, rw_tensor, call->node->output_count), rw_arena_child(arena),
                  rw_tensor_count(&call->outputs->sample)};
    for (int i = 0; i < call->node->input_count; i++)
        made.inputs[i] = call->inputs[i] ? &call->inputs[i]->sample : NULL;
    for (int port = 0; port < call->node->output_count; port++)
        made.outputs[port] = *doubles_like(arena, &call->outputs[port].sample);
    return made;
}

// Element i is `first + i * step`.
static double *set_input(probe *test, int input, double first, double step) {
    rw_tensor *tensor = doubles_like(test->call->all->arena, test->inputs[input]);
    double *numbers = tensor->data;
    for (int64_t i = 0, count = rw_tensor_count(tensor); i < count; i++)
        numbers[i] = first + (double)i * step;
    test->inputs[input] = tensor;
    return numbers;
}

static const double *run_probe(const probe *test) {
    const rw_node *node = test->call->node;
    rw_error error;
    rw_arena_mark mark = rw_arena_tell(test->scratch);
    int64_t elements = test->count;
    for (int i = 0; i < node->input_count; i++)
        elements += test->inputs[i] ? rw_tensor_count(test->inputs[i]) : 0;
    rw_spend(test->call->all, elements / 4);
    if (!rw_evaluate_call(&(rw_evaluation){.node = node,
                                           .scratch = test->scratch,
                                           .inputs = test->inputs,
                                           .outputs = test->outputs,
                                           .input_count = node->input_count,
                                           .output_count = node->output_count,
                                           .error = &error}))
        RW_GIVE_UP(test->call->all->arena, "%s cannot be probed: %s", node->op->name,
                   error.message);
    rw_arena_rewind(test->scratch, mark);
    return test->outputs->data;
}

// Bit 31 stands for all later inputs too.
static bool has_bit(uint32_t inputs, int input) {
    return inputs >> (input < 31 ? input : 31) & 1;
}

// ---- Moving

static bool is_moved(const rw_node *node, uint32_t inputs, int input) {
    return has_bit(inputs, input) &&
           !(node->op->key == RW_OP_ConcatV2 && input == node->input_count - 1);
}

static bool move(const rw_symbolic_call *call, uint32_t inputs) {
    rw_scalars *all = call->all;
    probe test = begin_probe(call);
    scalar_list places = {0}; // What is padded with zeros comes out as the first.
    RW_PUSH(all->arena, places, NULL);
    for (int i = 0; i < call->node->input_count; i++) {
        if (!is_moved(call->node, inputs, i) || !call->inputs[i])
            continue;
        set_input(&test, i, (double)places.count, 1);
        for (int64_t at = 0; at < rw_tensor_count(test.inputs[i]); at++)
            RW_PUSH(all->arena, places, rw_item(all, call->inputs[i], at));
    }
    run_probe(&test);
    for (int port = 0; port < call->node->output_count; port++) {
        rw_symbolic *output = &call->outputs[port];
        for (int64_t at = 0; at < rw_tensor_count(&output->sample); at++) {
            int64_t place = rw_tensor_integer(&test.outputs[port], at);
            output->items[at] =
                place ? places.items[place] : rw_number_scalar(all, output->sample.dtype, 0);
        }
    }
    return true;
}

// ---- Gathering

static const rw_scalar *sum_of(rw_scalars *all, const char *name, const scalar_list *terms,
                               rw_dtype dtype) {
    if (!terms->count)
        return rw_number_scalar(all, dtype, 0);
    return rw_cast_scalar(
        all, rw_named_scalar(all, RW_S_SUM, name, terms->items, (int)terms->count), dtype);
}

typedef struct group {
    scalar_list members;
    double weight;
} group;

// The elements of the first operand that change each result, as they go from `usual` to `telling`.
// NULL if some result weighs two of its members differently.
static group *find_groups(const rw_symbolic_call *call, double usual, double telling) {
    rw_arena *arena = call->all->arena;
    probe test = begin_probe(call);
    double *numbers = set_input(&test, 0, usual, 0);
    group *groups = RW_NEW(arena, group, test.count);
    const double *before =
        rw_duplicate(arena, run_probe(&test), (size_t)test.count, sizeof(double));
    for (int64_t i = 0; i < rw_tensor_count(test.inputs[0]); numbers[i++] = usual) {
        numbers[i] = telling;
        const double *after = run_probe(&test);
        for (int64_t at = 0; at < test.count; at++) {
            if (after[at] == before[at] || isnan(after[at]))
                continue;
            if (groups[at].members.count && groups[at].weight != after[at])
                return NULL;
            groups[at].weight = after[at];
            RW_PUSH(arena, groups[at].members, rw_item(call->all, call->inputs[0], i));
        }
    }
    return groups;
}

static const rw_scalar *weighted_sum(rw_scalars *all, const rw_op *op, group *of, rw_dtype dtype) {
    for (size_t i = 0; i < of->members.count; i++)
        of->members.items[i] = rw_widened(all, of->members.items[i]);
    const rw_scalar *total = sum_of(all, "terms", &of->members, of->members.items[0]->dtype);
    if (of->weight != 1 && rw_dtype_is_float(dtype)) {
        total = rw_operate(all, RW_S_MULTIPLY, total,
                           rw_number_scalar(all, total->dtype, of->weight), NULL);
        total = rw_named_scalar(all, RW_S_ROUNDED, op->name, &total, 1);
    } else if (of->weight != 1) {
        rw_sort_scalars(of->members.items, of->members.count);
        total =
            rw_named_scalar(all, RW_S_OPAQUE, rw_format(all->arena, "%s %a", op->name, of->weight),
                            of->members.items, (int)of->members.count);
    }
    return rw_cast_scalar(all, total, dtype);
}

static const rw_scalar *folded(rw_scalars *all, const char *op, const rw_scalar *start, group *of) {
    rw_sort_scalars(of->members.items, of->members.count);
    for (size_t i = 0; i < of->members.count; i++)
        start = start ? rw_op_scalar(all, op, (const rw_scalar *[]){start, of->members.items[i]}, 2)
                      : of->members.items[i];
    return start;
}

// With no `op`, each result is a weighted sum. Otherwise that op combines its members.
static bool gather(const rw_symbolic_call *call, const char *op, double usual, double telling,
                   const rw_scalar *start) {
    rw_scalars *all = call->all;
    rw_symbolic *output = call->outputs;
    group *groups = find_groups(call, usual, telling);
    for (int64_t at = 0; groups && at < rw_tensor_count(&output->sample); at++) {
        group *own = &groups[at];
        if (!own->members.count)
            output->items[at] = rw_element_scalar(all, &output->sample, at);
        else if (!op)
            output->items[at] = weighted_sum(all, call->node->op, own, output->sample.dtype);
        else
            output->items[at] = folded(all, op, start, own);
        if (own->members.count > 1 && call->node->op->key == RW_OP_Prod)
            output->items[at] = rw_named_scalar(all, RW_S_ROUNDED, "Prod", &output->items[at], 1);
    }
    return groups != NULL;
}

static bool pool_maxima(const rw_symbolic_call *call) {
    const rw_tensor *input = &call->inputs[0]->sample;
    const rw_attr *taps = rw_node_list(call->node, "ksize", RW_ATTR_INT);
    bool is_channels_last = !rw_node_string_is(call->node, "data_format", "NCHW");
    if (input->rank == 4 && is_channels_last && taps->count == 4 && taps->ints[3] != 1)
        return false;
    if (!rw_dtype_is_float(input->dtype))
        return gather(call, "Maximum", 0, 1, NULL);
    double lowest = input->rank == 5 ? -INFINITY : -rw_dtype_largest(input->dtype);
    return gather(call, "pooled", 0, 1, rw_number_scalar(call->all, input->dtype, lowest));
}

// ---- Contracting

// Each element of the filter, or else of the smaller factor, is tried alone. As NaN it shows the
// results that read it, also those where it meets padding, and as 1 it shows its partner in each.
static bool contract(const rw_symbolic_call *call, int left, int right) {
    rw_scalars *all = call->all;
    probe test = begin_probe(call);
    bool swaps = rw_node_attr(call->node, "padding")
                     ? left == 1
                     : rw_tensor_count(test.inputs[left]) < rw_tensor_count(test.inputs[right]);
    int many = swaps ? right : left, few = swaps ? left : right;
    // The fraction counts the partners, of which there must be one.
    const double tally = 0x1p-20;
    set_input(&test, many, 1 + tally, 1);
    double *numbers = set_input(&test, few, 0, 0);
    scalar_list *products = RW_NEW(all->arena, scalar_list, test.count);
    double *reached = RW_NEW(all->arena, double, test.count);
    for (int64_t i = 0; i < rw_tensor_count(test.inputs[few]); numbers[i++] = 0) {
        const rw_scalar *factor = rw_widened(all, rw_item(all, call->inputs[few], i));
        numbers[i] = NAN;
        memcpy(reached, run_probe(&test), test.count * sizeof *reached);
        numbers[i] = 1;
        const double *partners = run_probe(&test);
        for (int64_t at = 0; at < test.count; at++) {
            double place = floor(partners[at]);
            if (!place && !isnan(reached[at]))
                continue;
            if (place && partners[at] - place != tally)
                return false;
            const rw_scalar *partner =
                place ? rw_widened(all, rw_item(all, call->inputs[many], (int64_t)place - 1))
                      : rw_number_scalar(all, factor->dtype, 0);
            RW_PUSH(all->arena, products[at],
                    rw_operate(all, RW_S_MULTIPLY, factor, partner, NULL));
        }
    }
    for (int64_t at = 0; at < test.count; at++)
        call->outputs->items[at] =
            sum_of(all, "products", &products[at], call->outputs->sample.dtype);
    return true;
}

// ---- Choosing

static uint32_t moved_inputs(const rw_op *op) {
    switch (op->key) {
    case RW_OP_Identity:
    case RW_OP_Snapshot:
    case RW_OP_StopGradient:
    case RW_OP_SpaceToBatch:
    case RW_OP_SpaceToBatchND:
    case RW_OP_BatchToSpace:
    case RW_OP_BatchToSpaceND:
    case RW_OP_SpaceToDepth:
    case RW_OP_DepthToSpace:
    case RW_OP_ExtractImagePatches:
    case RW_OP__GatherAlong: return 1;
    default: return op->semantics->moved_inputs;
    }
}

static bool has_fixed_structure(const rw_symbolic_call *call, uint32_t data_inputs) {
    for (int i = 0; i < call->node->input_count; i++)
        if (!is_moved(call->node, data_inputs, i) && !rw_is_structure_operand(call->inputs[i]))
            return false;
    return true;
}

static bool gather_by_op(const rw_symbolic_call *call) {
    switch (call->node->op->key) {
    case RW_OP_Sum:
    case RW_OP_Mean:
    case RW_OP_Cumsum:
    case RW_OP_AvgPool:
    case RW_OP_AvgPool3D:
    case RW_OP_SegmentSum:
    case RW_OP_SegmentMean:
    case RW_OP_UnsortedSegmentSum: return gather(call, NULL, 0, 1, NULL);
    case RW_OP_Max: return gather(call, "Maximum", 0, 1, NULL);
    case RW_OP_Min: return gather(call, "Minimum", 1, 0, NULL);
    case RW_OP_Any: return gather(call, "LogicalOr", 0, 1, NULL);
    case RW_OP_All: return gather(call, "LogicalAnd", 1, 0, NULL);
    case RW_OP_Prod: return gather(call, "Mul", 1, 2, NULL);
    case RW_OP_MaxPool:
    case RW_OP_MaxPool3D: return pool_maxima(call);
    default: return false;
    }
}

// The place of the first of its two factors, or -1.
static int first_factor(const rw_node *node) {
    switch (node->op->key) {
    case RW_OP_Einsum: return node->input_count == 2 ? 0 : -1;
    case RW_OP_MatMul:
    case RW_OP_BatchMatMul:
    case RW_OP_BatchMatMulV2:
    case RW_OP_Conv2D:
    case RW_OP_Conv3D:
    case RW_OP_DepthwiseConv2dNative: return 0;
    case RW_OP_Conv2DBackpropInput:
    case RW_OP_Conv3DBackpropInputV2:
    case RW_OP_DepthwiseConv2dNativeBackpropInput: return 1;
    default: return -1;
    }
}

bool rw_probe_call(const rw_symbolic_call *call) {
    uint32_t moved = moved_inputs(call->node->op);
    int factor = first_factor(call->node);
    if (moved)
        return has_fixed_structure(call, moved) && move(call, moved);
    if (factor >= 0)
        return has_fixed_structure(call, 3U << factor) && contract(call, factor, factor + 1);
    return has_fixed_structure(call, 1) && gather_by_op(call);
}
