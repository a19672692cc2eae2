#include "tests/exec/builder.h"

#include <math.h>

rw_context *context;
rw_graph *graph;
rw_error error;
GRand *dice;
static rw_arena *arena;

#define MUST(condition) ck_assert_msg(condition, "%s", error.message)

static void free_model(void *model) {
    rw_model_free(model);
}

static void free_session(void *session) {
    rw_session_free(session);
}

static void free_graph(void *owned) {
    rw_graph_free(owned);
}

void new_graph(void) {
    MUST(graph = rw_graph_create(context, &error));
    rw_arena_defer(arena, free_graph, graph);
}

void new_onnx_graph(void) {
    MUST(graph = rw_graph_create_in(context, "onnx", 21, &error));
    rw_arena_defer(arena, free_graph, graph);
}

void start_test(void) {
    MUST(arena = rw_arena_create(&error));
    MUST(context = rw_context_create(&error));
    dice = g_rand_new_with_seed(1);
    new_graph();
}

void finish_test(void) {
    rw_arena_free(arena);
    rw_context_free(context);
    g_rand_free(dice);
}

int pick(int low, int high) {
    return g_rand_int_range(dice, low, high + 1);
}

rw_tensor random_tensor(int rank, const int64_t *sizes) {
    rw_tensor tensor = *rw_tensor_new(arena, RW_F32, rank, sizes);
    for (int64_t i = 0, count = rw_tensor_count(&tensor); i < count; i++)
        ((float *)tensor.data)[i] = (float)pick(-1000, 1000) / 1024;
    return tensor;
}

rw_tensor integer_tensor(rw_dtype dtype, int count, const int64_t *values) {
    rw_tensor tensor = *rw_tensor_new(arena, dtype, count >= 0, (int64_t[]){count});
    for (int i = 0; i < abs(count); i++)
        rw_tensor_set_integer(&tensor, i, values[i]);
    return tensor;
}

rw_value *add_op(const char *op, int operand_count, rw_value *const *operands, int attr_count,
                 const rw_attr *attrs) {
    rw_node *node =
        rw_graph_add_node(graph, NULL, op, operands, operand_count, attrs, attr_count, &error);
    MUST(node);
    return rw_node_output(node, 0);
}

rw_value *add_input(const char *name, rw_dtype dtype, int rank, const int64_t *sizes) {
    rw_value *value = rw_graph_add_input(graph, name, dtype, rank, sizes, &error);
    MUST(value && rw_graph_infer_types(graph, &error));
    return value;
}

rw_value *add_constant(rw_tensor tensor) {
    rw_value *value = rw_graph_add_constant(graph, NULL, &tensor, &error);
    MUST(value);
    return value;
}

rw_value *weights(int rank, const int64_t *sizes) {
    return add_constant(random_tensor(rank, sizes));
}

rw_value *number(float value) {
    return add_constant((rw_tensor){.dtype = RW_F32, .data = &value});
}

rw_value *integer(int64_t value) {
    return add_constant(integer_tensor(RW_I32, -1, &value));
}

rw_value *integers(int count, const int64_t *values) {
    return add_constant(integer_tensor(RW_I32, count, values));
}

rw_value *sized_by_data(rw_value *x) {
    rw_value *flat = OP("Reshape", x, integers(SIZES(-1)));
    rw_value *again = OP("GatherNd", flat, OP("Where", OP("Equal", flat, flat)));
    return OP("Reshape", again, OP("Shape", x));
}

void fetch(rw_value *value) {
    MUST(rw_graph_fetch(graph, rw_value_text(value).text, &error));
}

rw_model *make_model(rw_model_options options) {
    rw_graph *copy = rw_graph_copy(graph, &error);
    MUST(copy);
    rw_model *model = rw_model_create(copy, &options, &error);
    MUST(model);
    rw_arena_defer(arena, free_model, model);
    return model;
}

rw_session *make_session(rw_model *model) {
    rw_session *session = rw_session_create(model, &error);
    MUST(session);
    rw_arena_defer(arena, free_session, session);
    return session;
}

void run(rw_session *session, const rw_tensor *inputs) {
    MUST(rw_session_run(session, inputs, NULL, &error));
}

void expect_close(const rw_tensor *got, const rw_tensor *wanted) {
    ck_assert_str_eq(rw_tensor_type_text(got).text, rw_tensor_type_text(wanted).text);
    int64_t count = rw_tensor_count(wanted);
    double range = 1;
    for (int64_t i = 0; i < count; i++)
        range = fmax(range, fabs(rw_tensor_real(wanted, i)));
    for (int64_t i = 0; i < count; i++)
        if (!(fabs(rw_tensor_real(got, i) - rw_tensor_real(wanted, i)) <= 2e-4 * range))
            ck_abort_msg("element %d of %s is %g, not %g", (int)i, rw_tensor_type_text(got).text,
                         rw_tensor_real(got, i), rw_tensor_real(wanted, i));
}

rw_session *expect_agreement(const rw_tensor *inputs, rw_model_options options) {
    rw_session *fast = make_session(make_model(options));
    rw_session *plain = make_session(make_model((rw_model_options){.plain = true}));
    run(plain, inputs);
    // The second run finds the first one's leavings in its memory.
    for (int round = 0; round < 2; round++) {
        rw_session_set_profiling(fast, round);
        run(fast, inputs);
        for (int i = 0; i < rw_graph_output_count(graph); i++)
            expect_close(rw_session_output(fast, i), rw_session_output(plain, i));
    }
    return fast;
}

const char *steps_of(const rw_session *session) {
    const char *text = "";
    for (size_t i = 0; i < rw_session_step_count(session); i++)
        text = rw_format(arena, "%s%s%s", text, i ? " " : "", rw_session_step(session, i).op);
    return text;
}

Suite *test_suite(void) {
    Suite *suite = suite_create("executor");
    TCase *cases = tcase_create("all");
    tcase_add_checked_fixture(cases, start_test, finish_test);
    add_attention_tests(cases);
    add_contraction_tests(cases);
    add_conversion_tests(cases);
    add_index_tests(cases);
    add_open_size_tests(cases);
    add_quantized_tests(cases);
    add_step_tests(cases);
    add_session_tests(cases);
    add_stream_tests(cases);
    add_thread_tests(cases);
    add_random_graph_tests(cases);
    suite_add_tcase(suite, cases);
    return suite;
}
