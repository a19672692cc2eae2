// Whether two graphs give the same results, at a numerics level.
#include "ops/evaluate.h"
#include "testing/tester.h"

#include <fenv.h>
#include <math.h>
#include <stdio.h>

// How many roundings of the largest intermediate a result may be off by.
enum { ROUNDINGS = 64, HALF_PRECISION_ROUNDINGS = 12 };

typedef struct evaluation {
    rw_tensor *values; // The results, and then the intermediates.
    int count;
    double largest, roundoff;
    bool overflowed, left_the_reals;
} evaluation;

static double roundoff_of(rw_dtype dtype) {
    bool is_half = dtype == RW_F16 || dtype == RW_BF16;
    return rw_dtype_epsilon(dtype) * (is_half ? HALF_PRECISION_ROUNDINGS : ROUNDINGS);
}

static void measure(evaluation *run, const rw_tensor *tensor) {
    int64_t count = rw_dtype_is_float(tensor->dtype) && tensor->data ? rw_tensor_count(tensor) : 0;
    run->roundoff = fmax(run->roundoff, roundoff_of(tensor->dtype));
    for (int64_t i = 0; i < count; i++) {
        double size = fabs(rw_tensor_real(tensor, i));
        run->left_the_reals |= !isfinite(size);
        if (isfinite(size))
            run->largest = fmax(run->largest, size);
        // The hardware's flags know nothing of float16.
        run->overflowed |= tensor->dtype == RW_F16 && (isinf(size) || (size > 0 && size < 0x1p-14));
    }
}

// A dead branch has no value to ask for.
static void fetch_intermediates(rw_graph *graph) {
    RW_EACH_NODE (node, graph) {
        if (node->op->traits & RW_CONTROL_FLOW)
            return;
    }
    RW_EACH_NODE (node, graph) {
        for (int port = 0; port < node->output_count; port++)
            if (node->outputs[port].use_count)
                rw_graph_add_result(graph, &node->outputs[port]);
    }
}

static bool evaluate(rw_graph *graph, const rw_tensor *const *arguments, evaluation *run,
                     rw_error *error) {
    *run = (evaluation){.count = graph->results->input_count};
    fetch_intermediates(graph);
    run->values = RW_NEW(graph->arena, rw_tensor, graph->results->input_count);
    if (!rw_evaluate_graph(graph, arguments, run->values, graph->arena, error))
        return false;
    run->overflowed = fetestexcept(FE_OVERFLOW | FE_UNDERFLOW);
    for (int i = 0; i < graph->results->input_count; i++)
        measure(run, &run->values[i]);
    return true;
}

// With a negative tolerance, only equal values agree. Otherwise all that are not finite do.
static bool elements_agree(const rw_tensor *a, const rw_tensor *b, int64_t index,
                           double tolerance) {
    if (!rw_dtype_is_float(a->dtype))
        return rw_tensor_integer(a, index) == rw_tensor_integer(b, index);
    double left = rw_tensor_real(a, index), right = rw_tensor_real(b, index);
    if (left == right || (isnan(left) && isnan(right)))
        return true;
    return tolerance >= 0 && (isfinite(left) ? fabs(left - right) <= tolerance : !isfinite(right));
}

// -1 if there is none.
static int64_t first_difference(const rw_tensor *a, const rw_tensor *b, double tolerance) {
    bool is_plain = a->data && b->data && a->dtype <= RW_BOOL;
    for (int64_t i = 0, count = is_plain ? rw_tensor_count(a) : 0; i < count; i++)
        if (!elements_agree(a, b, i, tolerance))
            return i;
    return -1;
}

bool rw_tensors_close(const rw_tensor *a, const rw_tensor *b) {
    evaluation sizes = {0};
    measure(&sizes, a);
    return rw_tensor_same_type(a, b) && first_difference(a, b, sizes.largest * sizes.roundoff) < 0;
}

static const char *position_text(rw_arena *arena, const rw_tensor *tensor, int64_t index) {
    const char *text = "]";
    for (int axis = tensor->rank; axis-- > 0; index /= tensor->sizes[axis])
        text = rw_format(arena, "%s%lld%s", axis ? ", " : " at [",
                         (long long)(index % tensor->sizes[axis]), text);
    return tensor->rank ? text : "";
}

// NULL if they agree.
static const char *describe_difference(rw_arena *arena, const rw_tensor *before,
                                       const rw_tensor *after, bool compares, double tolerance) {
    if (!rw_tensor_same_type(before, after))
        return rw_format(arena, " is %s before the rewrite and %s after",
                         rw_tensor_type_text(before).text, rw_tensor_type_text(after).text);
    int64_t index = compares ? first_difference(before, after, tolerance) : -1;
    if (index < 0)
        return NULL;
    return rw_format(arena, "%s is %s before the rewrite and %s after",
                     position_text(arena, before, index), rw_number_text(arena, before, index),
                     rw_number_text(arena, after, index));
}

static void conclude(rw_trial *trial, rw_outcome outcome, const char *subject, const char *rest) {
    trial->outcome = outcome;
    snprintf(trial->reason, sizeof trial->reason, "%.100s%.900s", subject, rest);
}

void rw_compare_results(const rw_instance *instance, rw_graph *rewritten, rw_numerics numerics,
                        rw_trial *trial) {
    rw_arena *arena = instance->graph->arena;
    evaluation before, after;
    rw_error error;
    if (!evaluate(instance->graph, instance->arguments, &before, &error)) {
        conclude(trial, RW_NOT_COMPARED, "the pattern cannot run: ", error.message);
        return;
    }
    trial->pattern_ran = true;
    if (!evaluate(rewritten, instance->arguments, &after, &error)) {
        conclude(trial, error.status == RW_INVALID ? RW_DIFFERED : RW_NOT_COMPARED,
                 "the replacement cannot run: ", error.message);
        return;
    }
    bool is_exact = numerics == RW_EXACT;
    double tolerance = is_exact ? -1 : before.roundoff * fmax(before.largest, after.largest);
    for (int i = 0; i < before.count; i++) {
        const char *difference = describe_difference(arena, &before.values[i], &after.values[i],
                                                     numerics != RW_FAST, tolerance);
        if (!difference)
            continue;
        // A NaN may become an infinity, of which a later node can make anything.
        bool excused = !is_exact && rw_tensor_same_type(&before.values[i], &after.values[i]) &&
                       (before.overflowed || after.overflowed ||
                        (before.left_the_reals && trial->fired_inside));
        conclude(trial, excused ? RW_NOT_COMPARED : RW_DIFFERED,
                 before.count == 1 ? "the result" : rw_format(arena, "result %d", i), difference);
        return;
    }
    trial->outcome = RW_AGREED;
}
