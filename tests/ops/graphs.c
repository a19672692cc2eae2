// What takes more of a graph than a line in cases/ can write.
#include "tests/ops/suite.h"

#include "ops/evaluate.h"
#include "ops/infer.h"
#include "tests/ops/notation.h"

#include <glib.h>
#include <rwc/rwc.h>

static rw_context *context;
static rw_graph *graph;
static rw_error error;

static void set_up(void) {
    context = rw_context_create(NULL);
    graph = rw_graph_create(context, NULL);
}

static void tear_down(void) {
    rw_graph_free(graph);
    rw_context_free(context);
}

static rw_value *constant(const char *text) {
    rw_tensor tensor = parse_tensor(graph->arena, text);
    return rw_graph_add_constant(graph, NULL, &tensor, NULL);
}

static rw_value *input(const char *text) {
    rw_tensor type = parse_tensor(graph->arena, text);
    return rw_graph_add_input(graph, NULL, type.dtype, type.rank, type.sizes, NULL);
}

static rw_value *apply(const char *op, rw_value *a, rw_value *b) {
    rw_node *node =
        rw_graph_add_node(graph, NULL, op, (rw_value *[]){a, b}, b ? 2 : 1, NULL, 0, &error);
    ck_assert_msg(node, "%s", error.message);
    return node->outputs;
}

// The first element of the one result, on one argument.
static bool run(const char *argument, double *answer) {
    rw_tensor tensor = parse_tensor(graph->arena, argument), result;
    if (!rw_evaluate_graph(graph, (const rw_tensor *[]){&tensor}, &result, graph->arena, &error))
        return false;
    *answer = rw_tensor_real(&result, 0);
    return true;
}

// The same by the executor, with no rule or pass to resolve anything beforehand.
static bool execute(const char *argument, double *answer) {
    const rw_model_options options = {.rewrite = &(rw_rewrite_options){.only = "lower"}};
    rw_model *model = rw_model_create(rw_graph_copy(graph, NULL), &options, &error);
    rw_session *session = model ? rw_session_create(model, &error) : NULL;
    rw_tensor tensor = parse_tensor(graph->arena, argument);
    bool done = session;
    for (int round = 0; round < 2; round++)
        done = done && rw_session_run(session, &tensor, NULL, &error);
    if (done)
        *answer = rw_tensor_real(rw_session_output(session, 0), 0);
    rw_session_free(session);
    rw_model_free(model);
    return done;
}

static void expect(const char *argument, double wanted) {
    double answer = 0, executed = 0;
    ck_assert_msg(run(argument, &answer) && execute(argument, &executed), "%s", error.message);
    ck_assert_double_eq(answer, wanted);
    ck_assert_double_eq(executed, wanted);
}

static void load_functions(const char *fetch) {
    g_autofree char *path =
        g_build_filename(g_getenv("RWC_SOURCE"), "tests/ops/functions.pbtxt", NULL);
    rw_graph_free(graph);
    graph = rw_graph_load(context, path, NULL, &error);
    ck_assert_msg(graph, "%s", error.message);
    ck_assert(rw_graph_feed(graph, "n", NULL) && rw_graph_fetch(graph, fetch, NULL));
}

static const struct {
    const char *fetch, *argument;
    double result;
} calls[] = {
    {"call", "i32[]:4", 8},      {"if", "i32[]:4", 8},      {"if", "i32[]:0", -1},
    {"case", "i32[]:0", -1},     {"case", "i32[]:-5", -10}, {"while", "i32[]:3", 192},
    {"while", "i32[]:500", 500},
};

START_TEST(functions_run) {
    load_functions(calls[_i].fetch);
    expect(calls[_i].argument, calls[_i].result);
}
END_TEST

START_TEST(endless_recursion_is_refused) {
    load_functions("endless");
    ck_assert(!run("i32[]:1", &(double){0}));
    ck_assert_int_eq(error.status, RW_UNSUPPORTED);
    error.status = RW_INVALID;
    ck_assert(!execute("i32[]:1", &(double){0}));
    ck_assert_int_eq(error.status, RW_UNSUPPORTED);
}
END_TEST

START_TEST(a_control_edge_carries_deadness) {
    rw_node *branch = apply("Switch", constant("f32[]:0"), input("bool[]"))->node;
    rw_value *no = constant("f32[]:1"), *yes = constant("f32[]:2");
    rw_node_add_control(no->node, apply("Identity", &branch->outputs[0], NULL)->node);
    rw_node_add_control(yes->node, apply("Identity", &branch->outputs[1], NULL)->node);
    rw_graph_add_result(graph, apply("Merge", no, yes));
    expect("bool[]:0", 1);
    expect("bool[]:1", 2);
}
END_TEST

static rw_value *enter(const char *frame, rw_value *value, bool is_constant) {
    rw_attr attrs[] = {rw_string_attr("frame_name", frame),
                       rw_bool_attr("is_constant", is_constant)};
    return rw_graph_add_node(graph, NULL, "Enter", &value, 1, attrs, 2, NULL)->outputs;
}

// Gives the Switch of a variable that goes round while it is below the limit.
static rw_node *open_loop(const char *frame, rw_value *start, rw_value *limit) {
    rw_value *entered = enter(frame, start, false), *merged = apply("Merge", entered, entered);
    rw_value *goes_on = apply("Less", merged, enter(frame, limit, true));
    return apply("Switch", merged, apply("LoopCond", goes_on, NULL))->node;
}

static rw_value *close_loop(rw_node *branch, rw_value *next) {
    rw_use_set(&branch->inputs[0].value->node->inputs[1], apply("NextIteration", next, NULL));
    return apply("Exit", &branch->outputs[0], NULL);
}

// while (x < 1000) { y = x; while (x < y * y) x += x; }
START_TEST(loops_nest) {
    rw_node *outer = open_loop("outer", input("f32[]"), constant("f32[]:1000"));
    rw_node *inner =
        open_loop("inner", &outer->outputs[1], apply("Square", &outer->outputs[1], NULL));
    rw_value *doubled = apply("AddV2", &inner->outputs[1], &inner->outputs[1]);
    rw_graph_add_result(graph, close_loop(outer, close_loop(inner, doubled)));
    expect("f32[]:3", 49152);
    expect("f32[]:2000", 2000);
}
END_TEST

static rw_arena *watched;
static size_t peak_size;

// Stands in for the Sign of a positive number.
static bool note_peak(rw_evaluation *call) {
    peak_size = MAX(peak_size, rw_arena_size(watched));
    rw_tensor_set_integer(call->outputs, 0, 1);
    return true;
}

// while (x < limit) x += Size(Fill([x], 0)) > 0, which meets a new shape on each turn.
START_TEST(a_long_loop_takes_no_more_memory) {
    rw_node *loop = open_loop("loop", constant("i32[]:1"), input("i32[]"));
    rw_value *count = &loop->outputs[1];
    rw_value *sizes = apply("ExpandDims", count, enter("loop", constant("i32[]:0"), true));
    rw_value *filled = apply("Fill", sizes, enter("loop", constant("u8[]:0"), true));
    rw_value *next = apply("AddV2", count, apply("Sign", apply("Size", filled, NULL), NULL));
    rw_graph_add_result(graph, close_loop(loop, next));
    rw_op *sign = rw_context_find_op(context, RW_TF_DIALECT, "Sign", 0);
    rw_semantics watching = *sign->semantics;
    watching.evaluate = note_peak;
    sign->semantics = &watching;
    watched = rw_arena_child(graph->arena);
    rw_tensor limit = parse_tensor(graph->arena, "i32[]:20000"), result;
    ck_assert_msg(rw_evaluate_graph(graph, (const rw_tensor *[]){&limit}, &result, watched, &error),
                  "%s", error.message);
    ck_assert_int_eq(rw_tensor_integer(&result, 0), 20000);
    ck_assert(peak_size > 0 && peak_size < 1 << 20);
}
END_TEST

START_TEST(a_fed_value_owes_nothing_to_its_node) {
    rw_value *sum = apply("AddV2", constant("i32[]:1"), constant("i32[]:2"));
    rw_value *negation = apply("Neg", sum, NULL);
    ck_assert_int_eq(rw_tensor_integer(negation->facts.constant, 0), -3);
    rw_graph_add_parameter(graph, sum);
    rw_graph_add_result(graph, negation);
    ck_assert(rw_graph_infer_types(graph, NULL));
    ck_assert_ptr_null(negation->facts.constant);
    expect("i32[]:10", -10);
}
END_TEST

START_TEST(a_reader_states_the_dtype_of_an_unknown_op) {
    rw_node *unknown = rw_node_new(graph, rw_module_op(graph->module, RW_TF_DIALECT, "Odd"), 0, 1);
    rw_attr type = rw_type_attr("T", RW_F16);
    ck_assert(rw_graph_add_node(graph, NULL, "Neg", &unknown->outputs, 1, &type, 1, NULL));
    ck_assert(rw_infer_node(unknown, NULL));
    ck_assert_int_eq(unknown->outputs->facts.dtype, RW_F16);
}
END_TEST

START_TEST(a_body_gives_shapes_and_values) {
    rw_graph *outer = graph, *body = graph = rw_graph_new(outer->module, outer->arena);
    rw_graph_add_result(body, apply("Sum", input("f32[...]"), constant("i32[]:1")));
    graph = outer;
    rw_attr attr = {.name = "body", .kind = RW_ATTR_GRAPH, .graph = body};
    static const rw_port_declaration port = {.name = "x"};
    static const rw_attr_declaration declared = {.value = {.name = "body", .kind = RW_ATTR_GRAPH}};
    static const rw_op_declaration op = {.dialect = RW_TF_DIALECT,
                                         .name = "Wrapper",
                                         .operands = &port,
                                         .outputs = &port,
                                         .attrs = &declared,
                                         .operand_count = 1,
                                         .output_count = 1,
                                         .attr_count = 1};
    rw_context_declare(context, &op);
    rw_node *node = rw_graph_add_node(graph, NULL, "Wrapper", (rw_value *[]){input("f32[?,2,1]")},
                                      1, &attr, 1, &error);
    ck_assert_msg(node, "%s", error.message);
    rw_tensor type = rw_value_type(node->outputs);
    ck_assert_str_eq(rw_tensor_type_text(&type).text, "f32[?,1]");
    rw_graph_add_result(graph, node->outputs);
    expect("f32[1,2,1]:3,4", 7);
}
END_TEST

START_TEST(a_long_chain_needs_no_deep_stack) {
    enum { LINKS = 100000 };
    rw_value *one = constant("f32[]:1"), *sum = input("f32[]");
    for (int i = 0; i < LINKS; i++)
        sum = rw_graph_add_node(graph, NULL, "AddV2", (rw_value *[]){sum, one}, 2, NULL, 0, NULL)
                  ->outputs;
    rw_graph_add_result(graph, sum);
    expect("f32[]:5", LINKS + 5);
}
END_TEST

TCase *graph_tests(void) {
    TCase *tests = tcase_create("graphs");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, functions_run, 0, RW_COUNT(calls));
    tcase_add_test(tests, endless_recursion_is_refused);
    tcase_add_test(tests, a_control_edge_carries_deadness);
    tcase_add_test(tests, loops_nest);
    tcase_add_test(tests, a_long_loop_takes_no_more_memory);
    tcase_add_test(tests, a_fed_value_owes_nothing_to_its_node);
    tcase_add_test(tests, a_reader_states_the_dtype_of_an_unknown_op);
    tcase_add_test(tests, a_body_gives_shapes_and_values);
    tcase_add_test(tests, a_long_chain_needs_no_deep_stack);
    return tests;
}
