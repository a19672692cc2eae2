// An application with a rule, an op and a kernel of its own. It builds a graph, lets librwc rewrite
// it, and runs it on its own buffers.
#include "squash_rules.h"

#include <math.h>
#include <rwc/rwc.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 2, INPUTS = 3, OUTPUTS = 2 };
static float weights[INPUTS][OUTPUTS] = {{1, -1}, {0.5F, 2}, {-3, 0.25F}};
static float beta = 0.5F;

static rw_error error;

static void require(bool succeeded) {
    if (succeeded)
        return;
    fprintf(stderr, "embed: %s\n", error.message);
    exit(EXIT_FAILURE);
}

static bool squash_kernel(const rw_kernel_call *call) {
    if (call->inputs[0]->dtype != RW_F32)
        return false;
    const float *x = call->inputs[0]->data, offset = rw_node_attr(call->node, "beta")->f;
    float *y = call->outputs[0].data;
    for (int64_t i = 0, count = rw_tensor_count(call->inputs[0]); i < count; i++)
        y[i] = x[i] / (fabsf(x[i]) + offset);
    ++*(int *)call->data;
    return true;
}

static rw_value *add(rw_graph *graph, const char *name, const char *op, rw_value *a, rw_value *b) {
    rw_node *node =
        rw_graph_add_node(graph, name, op, (rw_value *[]){a, b}, b ? 2 : 1, NULL, 0, &error);
    require(node);
    return rw_node_output(node, 0);
}

// y = h / (|h| + beta), where h = x * weights. rw_graph_load would read a graph from a file.
static rw_graph *build_graph(const rw_context *context) {
    rw_graph *graph = rw_graph_create(context, &error);
    require(graph);
    rw_value *x = rw_graph_add_input(graph, "x", RW_F32, 2, (int64_t[]){-1, INPUTS}, &error);
    rw_value *w = rw_graph_add_constant(
        graph, "w", &(rw_tensor){RW_F32, 2, {INPUTS, OUTPUTS}, weights}, &error);
    rw_value *b = rw_graph_add_constant(graph, "beta", &(rw_tensor){RW_F32, 0, {0}, &beta}, &error);
    require(x && w && b);
    rw_value *h = add(graph, "h", "MatMul", x, w);
    add(graph, "y", "RealDiv", h, add(graph, NULL, "AddV2", add(graph, NULL, "Abs", h, NULL), b));
    require(rw_graph_fetch(graph, "y", &error));
    return graph;
}

static bool print_and_check(float x[ROWS][INPUTS], float y[ROWS][OUTPUTS]) {
    bool right = true;
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < OUTPUTS; column++) {
            float h = 0;
            for (int k = 0; k < INPUTS; k++)
                h += x[row][k] * weights[k][column];
            float expected = h / (fabsf(h) + beta);
            printf("y[%d][%d] = %9.6f, expected %9.6f\n", row, column, y[row][column], expected);
            right &= fabsf(y[row][column] - expected) < 1e-6F;
        }
    return right;
}

int main(void) {
    int kernel_calls = 0;
    rw_context *context = rw_context_create(&error);
    require(context && rw_context_add_rules(context, &squash_rules, &error) &&
            rw_context_set_kernel(context, "Squash", squash_kernel, &kernel_calls, &error));

    rw_model *model = rw_model_create(build_graph(context), NULL, &error);
    require(model);
    rw_session *session = rw_session_create(model, &error);
    require(session);

    float x[ROWS][INPUTS] = {{1, 2, 3}, {-1, 0, 0.5F}}, y[ROWS][OUTPUTS];
    rw_tensor input = {RW_F32, 2, {ROWS, INPUTS}, x}, output = {RW_F32, 2, {ROWS, OUTPUTS}, y};
    require(rw_session_run(session, &input, &output, &error));
    bool right = print_and_check(x, y);
    printf("calls of our Squash kernel: %d\n", kernel_calls);

    rw_session_free(session);
    rw_model_free(model);
    rw_context_free(context);
    return right && kernel_calls == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
