// Steps on whole dense tensors: an application's kernel, or else the op's plain evaluation.
#include "exec/steps/kinds.h"
#include "ops/evaluate.h"

#include <string.h>

struct rw_kernel {
    rw_kernel_function *function;
    void *data;
};

bool rw_context_set_kernel(rw_context *context, const char *op, rw_kernel_function *kernel,
                           void *data, rw_error *error) {
    const struct rw_kernel wanted = {kernel, data};
    bool found = false;
    for (size_t id = 1; id < context->ops.count; id++) {
        rw_op *each = context->ops.items[id];
        bool goes_by_bare_name =
            each->is_user_op || each->is_described || !strcmp(each->dialect, RW_TF_DIALECT);
        if (!goes_by_bare_name || each->is_replaced || strcmp(each->name, op) != 0)
            continue;
        found = true;
        if (!rw_semantics_of(each) && !(each->traits & RW_ELEMENTWISE))
            return rw_fail(error, RW_INVALID,
                           "a kernel for `%s` needs its outputs' shapes: give the op a meaning, or "
                           "the trait `elementwise`",
                           op);
        if (!RW_TRY(context->arena, error,
                    each->kernel = rw_duplicate(context->arena, &wanted, 1, sizeof wanted)))
            return false;
    }
    return found || rw_fail(error, RW_INVALID, "no op named `%s` is declared", op);
}

typedef struct user_job {
    void (*task)(void *data, size_t index);
    void *data;
} user_job;

static void run_user_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)run;
    (void)scratch;
    const user_job *job = state;
    job->task(job->data, index);
}

void rw_kernel_parallel(const rw_kernel_call *call, size_t count,
                        void (*task)(void *data, size_t index), void *data) {
    rw_parallel(call->run, count, run_user_task, &(user_job){task, data});
}

typedef struct evaluation {
    const rw_node *node;
    const rw_view **views; // The inputs, NULL where absent, then the outputs.
} evaluation;

static bool evaluate(const rw_run *run, const void *state) {
    const evaluation *step = state;
    const rw_node *node = step->node;
    size_t count = (size_t)node->input_count + (size_t)node->output_count;
    rw_arena_mark mark = rw_arena_tell(run->arena);
    rw_tensor *tensors = RW_NEW(run->arena, rw_tensor, count),
              *outputs = tensors + node->input_count;
    const rw_tensor **present = RW_NEW(run->arena, const rw_tensor *, count);
    for (size_t i = 0; i < count; i++) {
        const rw_view *view = step->views[i];
        if (!view)
            continue;
        tensors[i].dtype = view->dtype;
        tensors[i].rank = view->rank;
        for (int axis = 0; axis < view->rank; axis++)
            tensors[i].sizes[axis] = view->sizes[axis];
        tensors[i].data = rw_view_data(run, view);
        present[i] = &tensors[i];
    }
    const struct rw_kernel *kernel = node->op->kernel;
    bool done =
        (kernel && kernel->function(&(rw_kernel_call){node, present, outputs, node->input_count,
                                                      node->output_count, kernel->data, run})) ||
        rw_evaluate_node(node, present, outputs, run->arena, run->error);
    rw_arena_rewind(run->arena, mark);
    return done;
}

void rw_bind_evaluation(rw_binder *binder, const char *label) {
    if (rw_bind_shared_evaluation(binder, label))
        return;
    const rw_node *node = binder->node;
    evaluation *step = RW_NEW(binder->arena, evaluation, 1);
    step->node = node;
    step->views = RW_NEW(binder->arena, const rw_view *,
                         (size_t)node->input_count + (size_t)node->output_count);
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value)
            step->views[i] = rw_bind_input(binder, i, RW_DENSE);
    for (int port = 0; port < node->output_count; port++)
        step->views[node->input_count + port] = rw_bind_output(binder, port, RW_DENSE);
    rw_add_step(binder, (rw_step){.run = evaluate, .state = step, .label = label});
}
