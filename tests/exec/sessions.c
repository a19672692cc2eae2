// What the public interface promises: buffers, errors, memory, threads and kernels.
#include "tests/exec/builder.h"

#include "exec/model.h"

#include <pthread.h>
#include <rwc/rewrite.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 128 };

// The linker sends the library's allocations here.
static _Thread_local size_t allocations;
int __real_posix_memalign(void **memory, size_t alignment, size_t size);
void *__real_calloc(size_t count, size_t size);

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size) {
    allocations++;
    return __real_posix_memalign(memory, alignment, size);
}

void *__wrap_calloc(size_t count, size_t size) {
    allocations++;
    return __real_calloc(count, size);
}

// Any batch size. Atan has no step of its own.
static rw_model *make_network(rw_model_options options) {
    rw_value *x = add_input("x", RW_F32, SIZES(-1, WIDTH));
    rw_value *hidden = OP("Atan", OP("MatMul", x, weights(SIZES(WIDTH, WIDTH))));
    fetch(OP("Reshape", OP("Softmax", hidden), OP("Shape", x)));
    return make_model(options);
}

static rw_tensor plain_result(const rw_tensor *input) {
    rw_session *plain = make_session(make_model((rw_model_options){.plain = true}));
    run(plain, input);
    return *rw_session_output(plain, 0);
}

START_TEST(results_go_to_the_callers_buffer_even_if_it_is_the_input) {
    rw_session *session = make_session(make_network((rw_model_options){.plain = _i}));
    rw_tensor input = random_tensor(SIZES(3, WIDTH)), output = random_tensor(SIZES(3, WIDTH));
    rw_tensor right = plain_result(&input);
    ck_assert(rw_session_run(session, &input, &output, &error));
    expect_close(&output, &right);
    ck_assert(rw_session_run(session, &input, &input, &error));
    expect_close(&input, &right);
}
END_TEST

START_TEST(a_result_of_evaluation_can_be_the_next_input) {
    rw_value *x = add_input("x", RW_F32, SIZES(-1, WIDTH));
    fetch(OP("ReverseV2", OP("AddV2", sized_by_data(x), x), integers(SIZES(0))));
    rw_session *session = make_session(make_model((rw_model_options){.plain = _i}));
    rw_tensor input = random_tensor(SIZES(9, WIDTH)), once = plain_result(&input),
              twice = plain_result(&once);
    run(session, &input);
    rw_tensor result = *rw_session_output(session, 0);
    run(session, &result);
    expect_close(rw_session_output(session, 0), &twice);
}
END_TEST

START_TEST(a_result_can_be_the_next_input) {
    rw_value *x = add_input("x", RW_F32, SIZES(-1));
    fetch(OP("ConcatV2", OP("Neg", x), x, integer(0)));
    rw_session *session = make_session(make_model((rw_model_options){.plain = _i}));
    rw_tensor state = {RW_F32, 1, {1}, (float[]){1}};
    for (int round = 0; round < 12; round++) {
        run(session, &state);
        state = *rw_session_output(session, 0);
    }
    ck_assert_int_eq(state.sizes[0], 4096);
    for (unsigned i = 0; i < 4096; i++)
        ck_assert(rw_tensor_real(&state, i) == (__builtin_parity(i) ? -1 : 1));
}
END_TEST

START_TEST(preparing_gives_the_types_of_the_outputs) {
    rw_model *model = make_network((rw_model_options){0});
    ck_assert_str_eq(rw_tensor_type_text(&rw_model_output(model, 0)->type).text, "f32[?,128]");
    ck_assert_int_eq(rw_model_find_input(model, "x:0"), 0);
    ck_assert_int_eq(rw_model_find_output(model, "x"), -1);
    rw_session *session = make_session(model);
    ck_assert(rw_session_prepare(session, &(rw_tensor){RW_F32, 2, {9, WIDTH}, NULL}, &error));
    ck_assert_str_eq(rw_tensor_type_text(rw_session_output(session, 0)).text, "f32[9,128]");
}
END_TEST

static void expect_refusal(rw_session *session, rw_tensor input, const rw_tensor *output,
                           const char *message) {
    ck_assert(!rw_session_run(session, &input, output, &error));
    ck_assert_int_eq(error.status, RW_INVALID);
    ck_assert_str_eq(error.message, message);
}

START_TEST(wrong_tensors_are_named_and_the_session_goes_on) {
    rw_session *session = make_session(make_network((rw_model_options){0}));
    rw_tensor input = random_tensor(SIZES(2, WIDTH)), small = random_tensor(SIZES(1, WIDTH));
    expect_refusal(session, random_tensor(SIZES(2, 3)), NULL,
                   "input `x` is fed f32[2,3], but the graph wants f32[?,128]");
    expect_refusal(session, (rw_tensor){0}, NULL, "input `x` (f32[?,128]) is not fed");
    expect_refusal(session, (rw_tensor){RW_F32, 2, {2, WIDTH}, NULL}, NULL,
                   "input `x` has no data");
    expect_refusal(session, input, &small,
                   "output `Reshape` is f32[2,128], but its buffer is f32[1,128]");
    run(session, &input);
    rw_tensor right = plain_result(&input);
    expect_close(rw_session_output(session, 0), &right);
}
END_TEST

START_TEST(repeated_runs_allocate_nothing) {
    rw_session *session = make_session(make_network((rw_model_options){0}));
    const rw_tensor inputs[] = {random_tensor(SIZES(2, WIDTH)), random_tensor(SIZES(50, WIDTH))};
    size_t at_start = allocations;
    run(session, &inputs[0]);
    run(session, &inputs[1]);
    size_t once_warm = allocations;
    ck_assert_uint_gt(once_warm, at_start);
    for (int round = 0; round < 6; round++)
        run(session, &inputs[round / 2 % 2]);
    ck_assert_uint_eq(allocations, once_warm);
}
END_TEST

// Unlike a copy, it owns its constants.
static rw_model *load_saved_model(void) {
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL),
                    *path = g_build_filename(folder, "g.pb", NULL);
    ck_assert(rw_graph_save(graph, path, &error));
    rw_model *model = rw_model_create(rw_graph_load(context, path, NULL, &error), NULL, &error);
    ck_assert(model && !remove(path) && !remove(folder));
    return model;
}

START_TEST(a_model_keeps_only_its_packed_weights) {
    rw_value *shared = weights(SIZES(WIDTH, WIDTH)), *x = add_input("x", RW_F32, SIZES(-1, WIDTH));
    for (int layer = 0; layer < 6; layer++)
        x = OP("Tanh", OP("MatMul", x, layer % 2 ? shared : weights(SIZES(WIDTH, WIDTH))));
    fetch(OP("Softmax", OP("Mul", x, shared)));
    rw_tensor input = random_tensor(SIZES(WIDTH, WIDTH)), right = plain_result(&input);
    rw_model *model = load_saved_model();
    rw_session *session = rw_session_create(model, &error);
    run(session, &input);
    expect_close(rw_session_output(session, 0), &right);
    ck_assert_uint_eq(model->graph->module->stored_bytes, sizeof(float[WIDTH][WIDTH]));
    rw_session_free(session);
    rw_model_free(model);
}
END_TEST

// The product has the table itself, its transpose, or one that differs in its last number.
START_TEST(a_tied_table_is_kept_once) {
    enum { WORDS = 16387 }; // Enough to be packed gradually.
    rw_tensor table = random_tensor(SIZES(WORDS, WIDTH)),
              turned = random_tensor(SIZES(WIDTH, WORDS));
    for (int i = 0; i < WORDS * WIDTH - (_i == 2); i++)
        ((float *)turned.data)[i % WIDTH * WORDS + i / WIDTH] = ((float *)table.data)[i];
    rw_value *rows =
        OP("GatherV2", add_constant(table), add_input("words", RW_I32, SIZES(-1)), integer(0));
    fetch(add_op("MatMul", OPERANDS(rows, add_constant(_i ? turned : table)),
                 ATTRS(rw_bool_attr("transpose_b", !_i))));
    rw_tensor words = integer_tensor(RW_I32, SIZES(0, 17, WORDS - 1)), right = plain_result(&words);
    rw_model *model = load_saved_model();
    rw_session *session = rw_session_create(model, &error);
    run(session, &words);
    expect_close(rw_session_output(session, 0), &right);
    ck_assert_uint_eq(model->graph->module->stored_bytes, _i == 2 ? rw_tensor_bytes(&table) : 0);
    rw_tensor_set_integer(&words, 1, WORDS);
    ck_assert(!rw_session_run(session, &words, NULL, &error) && strstr(error.message, "16387"));
    rw_session_free(session);
    rw_model_free(model);
}
END_TEST

// Memory that a packing gives up must be no other constant's.
START_TEST(weights_that_share_their_data_survive_packing) {
    enum { ROWS = 16384 };
    rw_value *shared = weights(SIZES(ROWS, WIDTH)), *x = add_input("x", RW_F32, SIZES(1, WIDTH));
    rw_attr turned = rw_bool_attr("transpose_b", true);
    rw_value *y = add_op("MatMul", OPERANDS(x, shared), ATTRS(turned));
    rw_value *other = _i ? OP("Reshape", shared, integers(SIZES(WIDTH, ROWS))) : shared;
    fetch(add_op("MatMul", OPERANDS(y, other), _i, &turned));
    rw_tensor input = random_tensor(SIZES(1, WIDTH)), right = plain_result(&input);
    rw_model *model = load_saved_model();
    rw_session *session = rw_session_create(model, &error);
    run(session, &input);
    expect_close(rw_session_output(session, 0), &right);
    rw_session_free(session);
    rw_model_free(model);
}
END_TEST

typedef struct client {
    rw_session *session;
    rw_tensor input, right;
    bool agreed;
} client;

// Rows are independent, so a shorter batch gives the start of the same result.
static void *serve(void *data) {
    client *self = data;
    self->agreed = true;
    for (int round = 0; round < 40 && self->agreed; round++) {
        rw_tensor input = self->input;
        input.sizes[0] -= round % 7 * 9;
        self->agreed = rw_session_run(self->session, &input, NULL, NULL);
        const rw_tensor *got = rw_session_output(self->session, 0);
        for (int64_t i = 0; self->agreed && i < rw_tensor_count(&input); i++)
            self->agreed = fabs(rw_tensor_real(got, i) - rw_tensor_real(&self->right, i)) < 1e-5;
    }
    return NULL;
}

static client make_client(rw_model *model) {
    rw_tensor input = random_tensor(SIZES(400, WIDTH));
    return (client){make_session(model), input, plain_result(&input), false};
}

static rw_model *make_data_sized_network(void) {
    rw_value *x = sized_by_data(add_input("x", RW_F32, SIZES(-1, WIDTH)));
    fetch(OP("Softmax", OP("MatMul", x, weights(SIZES(WIDTH, WIDTH)))));
    return make_model((rw_model_options){0});
}

START_TEST(sessions_run_from_several_threads_at_once) {
    rw_model *model = _i ? make_data_sized_network() : make_network((rw_model_options){0});
    client clients[] = {make_client(model), make_client(model), make_client(model)};
    pthread_t threads[G_N_ELEMENTS(clients)];
    for (size_t i = 0; i < G_N_ELEMENTS(clients); i++)
        ck_assert(!pthread_create(&threads[i], NULL, serve, &clients[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(clients); i++)
        ck_assert(!pthread_join(threads[i], NULL) && clients[i].agreed);
}
END_TEST

static void mark_element(void *data, size_t index) {
    const rw_kernel_call *call = data;
    ((float *)call->outputs->data)[index] = *(float *)call->data + (float)index;
}

static bool mark_short_tensors(const rw_kernel_call *call) {
    size_t count = (size_t)rw_tensor_count(call->inputs[0]);
    if (count > 4)
        return false;
    rw_kernel_parallel(call, count, mark_element, (void *)call);
    return true;
}

START_TEST(an_applications_kernel_runs_unless_it_declines) {
    float base = 10;
    ck_assert(!rw_context_set_kernel(context, "Arctan", mark_short_tensors, &base, &error));
    ck_assert_str_eq(error.message, "no op named `Arctan` is declared");
    ck_assert(rw_context_set_kernel(context, "Atan", mark_short_tensors, &base, &error));
    fetch(OP("Atan", add_input("x", RW_F32, SIZES(-1))));
    rw_session *session = make_session(make_model((rw_model_options){0}));
    rw_tensor few = random_tensor(SIZES(3)), many = random_tensor(SIZES(5)),
              angles = plain_result(&many);
    run(session, &few);
    expect_close(rw_session_output(session, 0),
                 &(rw_tensor){RW_F32, 1, {3}, (float[]){10, 11, 12}});
    run(session, &many);
    expect_close(rw_session_output(session, 0), &angles);
}
END_TEST

// ONNX states no dtype for what a fused node's body captures.
START_TEST(a_saved_map_of_bytes_is_still_a_step) {
    new_onnx_graph();
    rw_value *zero = add_constant(integer_tensor(RW_U8, -1, &(int64_t){3}));
    rw_value *sum =
        OP("Add", OP("DequantizeLinear", add_input("x", RW_U8, SIZES(2)), number(2), zero),
           add_input("y", RW_F32, SIZES(2)));
    fetch(OP("QuantizeLinear", sum, number(0.5f), zero));
    size_t size = 0;
    ck_assert(rw_graph_rewrite(graph, &(rw_rewrite_options){.target = "native"}, &error));
    void *saved = rw_graph_save_bytes(graph, RW_ONNX_FORMAT, &size, &error);
    graph = rw_graph_load_bytes(context, saved, size, RW_ONNX_FORMAT, NULL, &error);
    free(saved);
    ck_assert_msg(graph, "%s", error.message);
    const rw_tensor inputs[] = {integer_tensor(RW_U8, SIZES(4, 9)), random_tensor(SIZES(2))};
    ck_assert_str_eq(steps_of(expect_agreement(inputs, (rw_model_options){0})), "_Map");
    rw_graph_free(graph);
}
END_TEST

START_TEST(every_missing_op_is_named) {
    rw_value *x = add_input("x", RW_F32, SIZES(2));
    rw_value *first = OP("Atan", x), *second = OP("Cos", first);
    first->node->op = rw_module_op(graph->module, RW_TF_DIALECT, "Frobnicate");
    second->node->op = rw_module_op(graph->module, RW_TF_DIALECT, "Twiddle");
    fetch(second);
    ck_assert(
        !rw_model_create(rw_graph_copy(graph, &error), &(rw_model_options){.plain = _i}, &error));
    ck_assert_int_eq(error.status, RW_UNSUPPORTED);
    ck_assert(strstr(error.message, "Frobnicate") && strstr(error.message, "Twiddle"));
}
END_TEST

void add_session_tests(TCase *cases) {
    tcase_add_loop_test(cases, results_go_to_the_callers_buffer_even_if_it_is_the_input, 0, 2);
    tcase_add_loop_test(cases, a_result_of_evaluation_can_be_the_next_input, 0, 2);
    tcase_add_loop_test(cases, a_result_can_be_the_next_input, 0, 2);
    tcase_add_test(cases, preparing_gives_the_types_of_the_outputs);
    tcase_add_test(cases, wrong_tensors_are_named_and_the_session_goes_on);
    tcase_add_test(cases, repeated_runs_allocate_nothing);
    tcase_add_test(cases, a_model_keeps_only_its_packed_weights);
    tcase_add_loop_test(cases, a_tied_table_is_kept_once, 0, 3);
    tcase_add_loop_test(cases, sessions_run_from_several_threads_at_once, 0, 2);
    tcase_add_loop_test(cases, weights_that_share_their_data_survive_packing, 0, 2);
    tcase_add_test(cases, a_saved_map_of_bytes_is_still_a_step);
    tcase_add_test(cases, an_applications_kernel_runs_unless_it_declines);
    tcase_add_loop_test(cases, every_missing_op_is_named, 0, 2);
}
