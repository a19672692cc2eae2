// Holding a rule to what its examples say.
#include "ops/dialects.h"
#include "testing/tester.h"

#include <string.h>

enum { ANY_SIZE = 2, MAX_EXAMPLE_ELEMENTS = 1 << 24 };

static rw_scope scope_for(rw_graph *graph, bool builds_twins) {
    return (rw_scope){.graph = graph,
                      .scratch = graph->arena,
                      .complete = rw_complete_node,
                      .builds_twins = builds_twins};
}

const char *rw_example_input_of(rw_tester *tester, const rw_example_input *given, rw_input *input) {
    *input = (rw_input){.name = given->name,
                        .tensor = rw_tensor_header(given->dtype, given->rank, given->sizes),
                        .hidden_sizes = given->hidden_sizes,
                        .hides_rank = given->hides_rank,
                        .constant = given->constant,
                        .pinned = given->data};
    rw_tensor *tensor = &input->tensor;
    for (int axis = 0; axis < tensor->rank; axis++)
        tensor->sizes[axis] = tensor->sizes[axis] < 0 ? ANY_SIZE : tensor->sizes[axis];
    int64_t count = rw_count_sizes(tensor->rank, tensor->sizes);
    if (count < 0 || count > MAX_EXAMPLE_ELEMENTS)
        return rw_format(tester->arena, "`%s` has more than %d elements", given->name,
                         MAX_EXAMPLE_ELEMENTS);
    if (!given->data) {
        rw_draw_data(tester, tensor, given->constant ? RW_POSITIVE : RW_SIGNED);
        return NULL;
    }
    rw_term data = rw_term_to_tensor(&tester->scope, given->data(&tester->scope), given->dtype);
    if (data.kind != RW_TERM_TENSOR)
        return rw_format(tester->arena, "the data of `%s` is %s", given->name,
                         rw_term_text(&tester->scope, data));
    if (data.tensor->rank == 1 && rw_tensor_count(data.tensor) == count)
        tensor->data = data.tensor->data;
    else if (data.tensor->rank == 0 || rw_tensor_same_type(data.tensor, tensor))
        rw_refit_data(tester, tensor, data.tensor, 0);
    else
        return rw_format(tester->arena, "`%s` is %s, but its data is %s", given->name,
                         rw_tensor_type_text(tensor).text, rw_tensor_type_text(data.tensor).text);
    return NULL;
}

typedef struct setup {
    const rw_example *example;
    const rw_input *inputs;
    const rw_dialect *dialect;
    const char *target;
} setup;

static bool holds_values(rw_term term) {
    return term.kind == RW_TERM_LIST && term.count && term.items->kind == RW_TERM_VALUE;
}

// Returns NULL, or else why it cannot be built.
static const char *build_side(rw_tester *tester, const setup *given, rw_example_side *side,
                              rw_instance *instance) {
    int opset = given->example->opset ? given->example->opset : RW_USUAL_OPSET;
    rw_graph *graph = rw_test_graph(tester, given->dialect, opset);
    *instance = (rw_instance){.graph = graph};
    rw_term *inputs = RW_NEW(graph->arena, rw_term, given->example->input_count);
    for (int i = 0; i < given->example->input_count; i++)
        inputs[i] = rw_value_term(rw_add_input(instance, &given->inputs[i]));
    rw_scope scope = scope_for(graph, given->dialect == &rw_onnx &&
                                          !rw_target_extends(tester, given->target, "native"));
    rw_term built = side(&scope, inputs);
    const rw_term *results = holds_values(built) ? built.items : &built;
    for (int i = 0; i < (holds_values(built) ? built.count : 1); i++) {
        rw_term result = rw_term_to_value(&scope, results[i], RW_UNKNOWN_DTYPE);
        if (result.kind != RW_TERM_VALUE)
            return rw_format(tester->arena, "the example is not a valid graph: %s",
                             result.text ? result.text : "something in it is not known");
        rw_graph_add_result(graph, result.value);
    }
    return NULL;
}

static bool has_onnx_op(const rw_graph *graph) {
    RW_EACH_NODE (node, graph) {
        if (!rw_op_is_base(node->op))
            return true;
    }
    return false;
}

const char *rw_usual_target(const rw_rule *rule, const rw_dialect *dialect) {
    return rule->targets ? *rule->targets : dialect->target;
}

// Whether the graph is ONNX shows only once it is built.
static const char *build_before(rw_tester *tester, setup *given, rw_instance *instance) {
    const char *stated = given->example->target;
    given->target = stated ? stated : rw_usual_target(tester->rule, &rw_tensorflow);
    bool is_onnx = given->example->opset || rw_target_extends(tester, given->target, "onnx");
    given->dialect = is_onnx ? &rw_onnx : &rw_tensorflow;
    const char *fault = build_side(tester, given, given->example->before, instance);
    if (given->dialect == &rw_onnx || !has_onnx_op(instance->graph))
        return fault;
    given->dialect = &rw_onnx;
    given->target = stated ? stated : rw_usual_target(tester->rule, &rw_onnx);
    return build_side(tester, given, given->example->before, instance);
}

static const char *check_result(rw_tester *tester, const setup *given, rw_instance *made) {
    rw_instance wanted;
    const char *fault = build_side(tester, given, given->example->after, &wanted);
    if (fault)
        return fault;
    rw_clean_up(tester, wanted.graph, given->target);
    if (rw_graphs_alike(made->graph, wanted.graph))
        return NULL;
    return rw_format(tester->arena, "the example gives another result\nwanted: %s\ngot:    %s",
                     rw_instance_text(tester->arena, &wanted, NULL),
                     rw_instance_text(tester->arena, made, NULL));
}

// The graphs stay, as the specimen borrows from them.
const char *rw_run_example(rw_tester *tester, const rw_example *example, rw_specimen *specimen) {
    rw_input *inputs = RW_NEW(tester->arena, rw_input, example->input_count);
    const char *fault = NULL;
    for (int i = 0; i < example->input_count && !fault; i++)
        fault = rw_example_input_of(tester, &example->inputs[i], &inputs[i]);
    setup given = {.example = example, .inputs = inputs};
    rw_instance seed, instance;
    if (example->opset > RW_LAST_ONNX_OPSET)
        return rw_format(tester->arena, "the last opset that is known is %d", RW_LAST_ONNX_OPSET);
    if (example->opset && rw_target_extends(tester, example->target, "tensorflow"))
        return rw_format(tester->arena, "the target `%s` has no opsets", example->target);
    if (fault || (fault = build_before(tester, &given, &seed)))
        return fault;
    *specimen = rw_specimen_of(tester, &seed);
    specimen->target = given.target;

    rw_trial trial = {0};
    build_side(tester, &given, example->before, &instance);
    bool fired = rw_rewrite_instance(tester, instance.graph, given.target, NULL, &trial);
    if (trial.outcome == RW_DIFFERED)
        return rw_format(tester->arena, "the example cannot be rewritten: %s", trial.reason);
    if (fired && example->stays)
        return rw_format(tester->arena, "the example should stay, but becomes\n%s",
                         rw_instance_text(tester->arena, &instance, NULL));
    if (!fired && !example->stays)
        return rw_format(tester->arena, "the rule does not fire on the example: %s",
                         rw_explain_miss(tester, specimen));
    return example->after ? check_result(tester, &given, &instance) : NULL;
}
