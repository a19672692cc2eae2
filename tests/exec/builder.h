// Building graphs and running them, for the executor's tests. Any failure fails the test.
#pragma once

#include "graph/graph.h"
#include "tests/support/main.h"

#include <glib.h>
#include <rwc/session.h>

extern rw_context *context;
extern rw_graph *graph;
extern rw_error error;
extern GRand *dice;

// A fixture, which makes the three of them. The tensors below last until `finish_test`.
void start_test(void);
void finish_test(void);

// Replaces `graph`, which a model may have taken, with an empty one.
void new_graph(void);
void new_onnx_graph(void);

#define COUNTED(type, ...)                                                                         \
    (int)(sizeof((type[]){__VA_ARGS__}) / sizeof(type)), (type[]) {                                \
        __VA_ARGS__                                                                                \
    }
#define SIZES(...) COUNTED(int64_t, __VA_ARGS__)
#define OPERANDS(...) COUNTED(rw_value *, __VA_ARGS__)
#define ATTRS(...) COUNTED(rw_attr, __VA_ARGS__)
#define OP(op, ...) add_op(op, OPERANDS(__VA_ARGS__), 0, NULL)

int pick(int low, int high);
rw_tensor random_tensor(int rank, const int64_t *sizes);
rw_tensor integer_tensor(rw_dtype dtype, int count,
                         const int64_t *values); // A count of -1: scalar.

rw_value *add_op(const char *op, int operand_count, rw_value *const *operands, int attr_count,
                 const rw_attr *attrs);
rw_value *add_input(const char *name, rw_dtype dtype, int rank, const int64_t *sizes);
rw_value *add_constant(rw_tensor tensor);
rw_value *weights(int rank, const int64_t *sizes);
rw_value *number(float value);
rw_value *integer(int64_t value);
rw_value *integers(int count, const int64_t *values);
// `x` again, but by way of a shape that only running can tell.
rw_value *sized_by_data(rw_value *x);
void fetch(rw_value *value);

// A model of a copy of `graph`, and a session of it; both last until `finish_test`.
rw_model *make_model(rw_model_options options);
rw_session *make_session(rw_model *model);
void run(rw_session *session, const rw_tensor *inputs);

void expect_close(const rw_tensor *got, const rw_tensor *wanted);

// Runs `graph` both by steps and plainly, compares the results, and returns the first session.
rw_session *expect_agreement(const rw_tensor *inputs, rw_model_options options);

// The ops of the session's steps, with spaces between them.
const char *steps_of(const rw_session *session);

void add_random_graph_tests(TCase *cases);
void add_attention_tests(TCase *cases);
void add_contraction_tests(TCase *cases);
void add_conversion_tests(TCase *cases);
void add_index_tests(TCase *cases);
void add_open_size_tests(TCase *cases);
void add_quantized_tests(TCase *cases);
void add_step_tests(TCase *cases);
void add_session_tests(TCase *cases);
void add_stream_tests(TCase *cases);
void add_thread_tests(TCase *cases);
