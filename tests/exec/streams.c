// Streams of calls whose shapes keep changing, and results that the caller keeps.
#include "tests/exec/builder.h"

#include "exec/session.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HEADS = 3, WIDTH = 4 };

// Gives the cache with the new rows, and its sum along them.
static rw_model *make_decoder(void) {
    rw_value *past = add_input("past", RW_F32, SIZES(1, HEADS, -1, WIDTH));
    rw_value *rows = add_input("rows", RW_F32, SIZES(1, HEADS, -1, WIDTH));
    rw_value *present = OP("ConcatV2", past, OP("Abs", rows), integer(-2));
    fetch(present);
    fetch(OP("Sum", present, integers(SIZES(2))));
    return make_model((rw_model_options){0});
}

static rw_array empty_past(void) {
    return rw_array_of(&(rw_tensor){RW_F32, 4, {1, HEADS, 0, WIDTH}, NULL});
}

static float element(const rw_array *cache, int head, int64_t row, int column) {
    const int64_t *strides = cache->strides;
    return ((const float *)
                cache->tensor.data)[head * strides[1] + row * strides[2] + column * strides[3]];
}

// Each element of the new row is `value`, plus its head's number.
static rw_array append(rw_session *session, const rw_array *past, float value) {
    float row[HEADS][WIDTH];
    for (int i = 0; i < HEADS * WIDTH; i++)
        row[i / WIDTH][i % WIDTH] = value + (float)(int)(i / WIDTH);
    rw_array inputs[] = {*past, rw_array_of(&(rw_tensor){RW_F32, 4, {1, HEADS, 1, WIDTH}, row})};
    rw_array outputs[2];
    ck_assert_msg(rw_session_call(session, inputs, outputs, &error), "%s", error.message);
    float sum = 0;
    for (int64_t i = 0; i < outputs->tensor.sizes[2]; i++)
        sum += element(outputs, HEADS - 1, i, 0);
    ck_assert(outputs[0].is_shared && !outputs[1].is_shared &&
              rw_tensor_real(&outputs[1].tensor, HEADS * WIDTH - 1) == sum);
    rw_buffer_release(outputs[1].buffer);
    return outputs[0];
}

static void expect_rows(const rw_array *cache, int count, const float *values) {
    bool agrees = cache->tensor.sizes[2] == count;
    for (int i = 0; agrees && i < count * HEADS * WIDTH; i++) {
        int row = i / (HEADS * WIDTH), head = i / WIDTH % HEADS;
        agrees = element(cache, head, row, i % WIDTH) == values[row] + (float)head;
    }
    ck_assert(agrees);
}

START_TEST(a_cache_that_is_fed_back_grows_in_place) {
    enum { LENGTH = 600 };
    rw_session *session = make_session(make_decoder());
    rw_array cache = empty_past();
    float values[LENGTH];
    int moves = 0;
    for (int length = 0; length < LENGTH; length++) {
        rw_array longer = append(session, &cache, values[length] = (float)length);
        moves += longer.tensor.data != cache.tensor.data;
        rw_buffer_release(cache.buffer);
        cache = longer;
    }
    expect_rows(&cache, LENGTH, values);
    ck_assert_int_le(moves, 8);
    rw_buffer_release(cache.buffer);
}
END_TEST

// The cache moves once, since the first past is the caller's. A copy after that would write the
// old rows again, so they are made read-only.
START_TEST(a_token_after_a_long_past_copies_none_of_it) {
    enum { PAST = 2048, TOKENS = 40 };
    rw_session *session = make_session(make_decoder());
    rw_tensor start = random_tensor(SIZES(1, HEADS, PAST, WIDTH));
    memset(start.data, 0, rw_tensor_bytes(&start));
    rw_array past = rw_array_of(&start), first = append(session, &past, 1);
    size_t page = (size_t)getpagesize(), row = sizeof(float[WIDTH]);
    char *guarded = (char *)first.tensor.data + (-(uintptr_t)first.tensor.data & (page - 1));
    size_t bytes = PAST * row > 2 * page ? page : 0;
    ck_assert(!mprotect(guarded, bytes, PROT_READ));
    rw_buffer_retain(first.buffer);
    past = first;
    for (int token = 0; token < TOKENS; token++) {
        rw_array longer = append(session, &past, 2);
        ck_assert(longer.tensor.data == first.tensor.data);
        rw_buffer_release(past.buffer);
        past = longer;
    }
    ck_assert(!mprotect(guarded, bytes, PROT_READ | PROT_WRITE));
    ck_assert(past.tensor.sizes[2] == PAST + 1 + TOKENS && element(&past, 1, PAST, 0) == 2);
    rw_buffer_release(past.buffer);
    rw_buffer_release(first.buffer);
}
END_TEST

START_TEST(continuations_of_one_past_leave_each_other_alone) {
    rw_model *model = make_decoder();
    rw_session *session = make_session(model), *other = make_session(model);
    rw_array start = empty_past(), root = append(session, &start, 1);
    rw_array left = append(session, &root, 2), right = append(_i ? other : session, &root, 3);
    rw_array far_left = append(other, &left, 4), far_right = append(session, &right, 5);
    ck_assert(far_left.tensor.data == root.tensor.data);
    ck_assert(far_right.tensor.data == right.tensor.data);
    // As when a guess is taken back.
    rw_array cut = far_left;
    cut.tensor.sizes[2] = 2;
    rw_array again = append(session, &cut, 6);
    expect_rows(&root, COUNTED(float, 1));
    expect_rows(&left, COUNTED(float, 1, 2));
    expect_rows(&right, COUNTED(float, 1, 3));
    expect_rows(&far_left, COUNTED(float, 1, 2, 4));
    expect_rows(&far_right, COUNTED(float, 1, 3, 5));
    expect_rows(&again, COUNTED(float, 1, 2, 6));
    const rw_array all[] = {root, left, right, far_left, far_right, again};
    for (size_t i = 0; i < RW_COUNT(all); i++)
        rw_buffer_release(all[i].buffer);
}
END_TEST

START_TEST(results_outlive_their_model_and_owe_nothing_to_the_inputs) {
    rw_value *x = add_input("x", RW_F32, SIZES(-1, -1));
    fetch(OP("Neg", x));
    fetch(x);
    fetch(number(7));
    rw_model *model =
        rw_model_create(rw_graph_copy(graph, &error), &(rw_model_options){.plain = _i}, &error);
    rw_session *session = rw_session_create(model, &error);
    float numbers[] = {1, 2, 3, 4, 5, 6};
    const rw_array turned = {{RW_F32, 2, {3, 2}, &numbers[2]}, .strides = {-1, 3}};
    rw_array first[3], second[3];
    ck_assert(rw_session_call(session, &turned, first, &error));
    memset(numbers, 0, sizeof numbers);
    ck_assert(rw_session_call(session, &turned, second, &error));
    rw_session_free(session);
    rw_model_free(model);
    expect_close(&first[0].tensor,
                 &(rw_tensor){RW_F32, 2, {3, 2}, (float[]){-3, -6, -2, -5, -1, -4}});
    expect_close(&first[1].tensor, &(rw_tensor){RW_F32, 2, {3, 2}, (float[]){3, 6, 2, 5, 1, 4}});
    ck_assert(rw_tensor_real(&first[2].tensor, 0) == 7);
    for (int i = 0; i < 3; i++) {
        rw_buffer_release(first[i].buffer);
        rw_buffer_release(second[i].buffer);
    }
}
END_TEST

static rw_model *make_encoder(rw_model_options options) {
    rw_value *x = add_input("x", RW_F32, SIZES(-1, 64));
    for (int layer = 0; layer < 3; layer++) {
        rw_value *mixed = OP("MatMul", layer == 1 ? sized_by_data(x) : x, weights(SIZES(64, 64)));
        x = OP("Reshape", OP("Softmax", OP("AddV2", mixed, x)), OP("Shape", x));
    }
    fetch(x);
    return make_model(options);
}

START_TEST(new_sizes_change_nothing_in_the_model_and_pile_up_nowhere) {
    rw_model *model = make_encoder((rw_model_options){0});
    rw_session *session = make_session(model);
    rw_session *plain = make_session(make_model((rw_model_options){.plain = true}));
    rw_tensor input = random_tensor(SIZES(1200, 64));
    run(session, &input);
    run(plain, &input);
    size_t model_size = rw_arena_size(model->graph->arena);
    size_t session_size = rw_arena_size(session->arena);
    rw_tensor wanted = *rw_session_output(plain, 0);
    for (; input.sizes[0] >= 0; input.sizes[0] -= input.sizes[0] > 20 ? 59 : 1) {
        run(session, &input);
        wanted.sizes[0] = input.sizes[0];
        expect_close(rw_session_output(session, 0), &wanted);
    }
    for (input.sizes[0] = 1; input.sizes[0] < 1200; input.sizes[0]++)
        if (!rw_session_prepare(session, &input, &error))
            ck_abort_msg("%s", error.message);
    ck_assert_uint_eq(rw_arena_size(model->graph->arena), model_size);
    ck_assert_uint_lt(rw_arena_size(session->arena), session_size + (1 << 20));
}
END_TEST

typedef struct stream {
    rw_session *session;
    rw_tensor input;
    atomic_bool is_over;
} stream;

static void *meet_new_sizes(void *data) {
    stream *self = data;
    for (int round = 0; !self->is_over; round++) {
        rw_tensor input = self->input;
        input.sizes[0] = 1 + round % 100;
        rw_session_run(self->session, &input, NULL, NULL);
    }
    return NULL;
}

START_TEST(a_child_forked_while_another_thread_binds_can_run_the_model) {
    rw_threads *one = rw_threads_create(1, &error);
    rw_model *model = make_encoder((rw_model_options){.threads = one});
    stream busy = {make_session(model), random_tensor(SIZES(100, 64)), false};
    rw_session *session = make_session(model);
    pthread_t thread;
    ck_assert(!pthread_create(&thread, NULL, meet_new_sizes, &busy));
    for (int round = 0; round < 10; round++) {
        pid_t child = fork();
        if (!child)
            _exit(rw_session_run(session, &busy.input, NULL, NULL) ? 0 : 1);
        int status = -1;
        ck_assert(waitpid(child, &status, 0) == child && status == 0);
    }
    busy.is_over = true;
    ck_assert(!pthread_join(thread, NULL));
    rw_threads_free(one);
}
END_TEST

void add_stream_tests(TCase *cases) {
    tcase_add_test(cases, a_cache_that_is_fed_back_grows_in_place);
    tcase_add_test(cases, a_token_after_a_long_past_copies_none_of_it);
    tcase_add_loop_test(cases, continuations_of_one_past_leave_each_other_alone, 0, 2);
    tcase_add_loop_test(cases, results_outlive_their_model_and_owe_nothing_to_the_inputs, 0, 2);
    tcase_add_test(cases, new_sizes_change_nothing_in_the_model_and_pile_up_nowhere);
    tcase_add_test(cases, a_child_forked_while_another_thread_binds_can_run_the_model);
}
