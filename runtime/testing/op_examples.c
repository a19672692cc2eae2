// Holding an op to what its examples say.
#include "ops/dialects.h"
#include "ops/evaluate.h"
#include "ops/schema.h"
#include "testing/tester.h"

#include <math.h>
#include <string.h>

// People write results to about six digits.
static const double relative_tolerance = 1e-5, absolute_tolerance = 1e-6;

typedef struct trial {
    rw_tester tester;
    rw_instance instance;
    const rw_op_examples *op;
    const rw_example *example;
    rw_term *inputs;
    rw_error *error;
} trial;

static rw_graph *graph_for(rw_tester *tester, const rw_op_examples *op) {
    bool is_onnx = !strcmp(op->dialect, RW_ONNX_DIALECT);
    rw_graph *graph =
        rw_test_graph(tester, strcmp(op->dialect, RW_TF_DIALECT) != 0 ? &rw_onnx : &rw_tensorflow,
                      RW_LAST_ONNX_OPSET);
    int newest = is_onnx && op->versions.first < RW_LAST_ONNX_OPSET ? RW_LAST_ONNX_OPSET
                                                                    : op->versions.first;
    int version = op->versions.last ? op->versions.last : newest;
    if (is_onnx)
        graph->module->opsets.items->version = version;
    else if (version)
        RW_PUSH(graph->arena, graph->module->opsets, (rw_opset){op->dialect, version});
    return graph;
}

static bool add_inputs(trial *run) {
    run->inputs = RW_NEW(run->tester.arena, rw_term, run->example->input_count);
    const rw_tensor **next = run->instance.arguments =
        RW_NEW(run->tester.arena, const rw_tensor *, run->example->input_count);
    for (int i = 0; i < run->example->input_count; i++) {
        rw_input *input = RW_NEW(run->tester.arena, rw_input, 1);
        const char *fault = rw_example_input_of(&run->tester, &run->example->inputs[i], input);
        if (fault)
            return rw_fail(run->error, RW_INVALID, "%s", fault);
        run->inputs[i] = rw_value_term(rw_add_input(&run->instance, input));
        if (!input->constant)
            *next++ = &input->tensor;
    }
    return true;
}

static bool check_nodes(trial *run) {
    bool has_op = false;
    RW_EACH_NODE (node, run->instance.graph) {
        has_op |=
            !strcmp(node->op->name, run->op->name) && !strcmp(node->op->dialect, run->op->dialect);
        const char *breach = rw_schema_breach(&run->tester.scope, node);
        if (breach)
            return rw_fail(run->error, RW_INVALID, "its %s is not valid: %s", node->op->name,
                           breach);
    }
    return has_op || rw_fail(run->error, RW_INVALID, "it has no node of the op");
}

// Data takes `dtype`.
static bool compute(trial *run, rw_term term, rw_dtype dtype, rw_tensor *result) {
    rw_graph *graph = run->instance.graph;
    term = rw_term_to_value(&run->tester.scope, term, dtype);
    if (term.kind != RW_TERM_VALUE)
        return rw_fail(run->error, RW_INVALID, "it is not a valid graph: %s",
                       term.text ? term.text : "something in it is not known");
    rw_node_set_inputs(graph->results, &term.value, 1);
    return rw_evaluate_graph(graph, run->instance.arguments, result, graph->arena, run->error);
}

static bool is_near(const rw_tensor *got, const rw_tensor *wanted, int64_t index) {
    if (!rw_dtype_is_float(got->dtype))
        return rw_tensor_integer(got, index) == rw_tensor_integer(wanted, index);
    double a = rw_tensor_real(got, index), b = rw_tensor_real(wanted, index);
    if (!isfinite(b))
        return a == b || (isnan(a) && isnan(b));
    return fabs(a - b) <= fmax(relative_tolerance, 2 * rw_dtype_epsilon(got->dtype)) * fabs(b) +
                              absolute_tolerance;
}

static bool agree(trial *run, rw_term given, rw_term stated) {
    rw_tensor got = {0}, wanted = {0};
    if (!compute(run, given, RW_UNKNOWN_DTYPE, &got) || !compute(run, stated, got.dtype, &wanted))
        return false;
    if (!rw_tensor_same_type(&got, &wanted))
        return rw_fail(run->error, RW_INVALID, "it gives %s, not %s",
                       rw_tensor_type_text(&got).text, rw_tensor_type_text(&wanted).text);
    if (got.dtype > RW_BOOL)
        return rw_fail(run->error, RW_UNSUPPORTED, "results of %s cannot be compared",
                       rw_dtype_name(got.dtype));
    for (int64_t i = 0; i < rw_tensor_count(&got); i++)
        if (!is_near(&got, &wanted, i))
            return rw_fail(run->error, RW_INVALID, "element %lld is %s, not %s", (long long)i,
                           rw_number_text(run->tester.arena, &got, i),
                           rw_number_text(run->tester.arena, &wanted, i));
    return true;
}

static bool run_example(trial *run) {
    rw_graph *graph = run->instance.graph = graph_for(&run->tester, run->op);
    rw_scope *scope = &run->tester.scope;
    *scope = (rw_scope){.graph = graph, .scratch = graph->arena, .complete = rw_complete_node};
    if (!add_inputs(run))
        return false;
    rw_term given = run->example->before(scope, run->inputs);
    if (!rw_is_undecided(given) && !check_nodes(run))
        return false;
    rw_term stated = run->example->after(scope, run->inputs);
    if (given.kind != RW_TERM_LIST || !given.count)
        return agree(run, given, stated);
    if (stated.kind != RW_TERM_LIST || stated.count != given.count)
        return rw_fail(run->error, RW_INVALID, "it needs a list of %d results", given.count);
    for (int i = 0; i < given.count; i++)
        if (!agree(run, given.items[i], stated.items[i]))
            return rw_fail_within(run->error, "result %d", i);
    return true;
}

bool rw_test_op_example(const rw_context *context, const rw_op_examples *op, int index,
                        rw_error *error) {
    if (index < 0 || index >= op->example_count)
        return rw_fail(error, RW_INVALID, "`%s` has no example %d", op->name, index);
    rw_arena *arena = rw_arena_create(error);
    trial run = {.tester = {.context = context, .arena = arena, .random = 1},
                 .op = op,
                 .example = &op->examples[index],
                 .error = error};
    bool holds = arena && RW_TRY(arena, error, run_example(&run));
    rw_arena_free(arena);
    return holds;
}
