// Large elementwise nodes that no program runs, as on indices and masks. They go by their plain
// evaluation too, but on all threads, and only once for elements that a broadcast repeats.
#include "exec/steps/kinds.h"
#include "ops/evaluate.h"
#include "ops/infer.h"
#include "ops/support/elementwise.h"
#include "ops/support/wide.h"

#include <stdatomic.h>

enum { LEAST_ELEMENTS = 4096 };

typedef struct shared {
    const rw_node *node;
    // The inputs and then the output. All are dense and of one rank, and `axis` is the first that
    // is longer than 1 in any.
    rw_view views[RW_MAX_ROW_OPERANDS + 1];
    int axis;
    size_t tasks;
} shared;

typedef struct attempt {
    const shared *step;
    atomic_bool *failed;
} attempt;

static bool evaluate_share(const rw_run *run, const shared *step, size_t shares, size_t index,
                           rw_error *error) {
    int count = step->node->input_count, axis = step->axis;
    rw_span share = rw_share((size_t)step->views[count].sizes[axis], 1, shares, index);
    rw_tensor tensors[RW_COUNT(step->views)];
    const rw_tensor *inputs[RW_COUNT(step->views)];
    for (int i = 0; i <= count; i++) {
        rw_view view = step->views[i];
        if (view.sizes[axis] > 1)
            view = rw_view_slice(&view, axis, (int64_t)share.first, (int64_t)share.count);
        tensors[i] = rw_tensor_header(view.dtype, view.rank, view.sizes);
        tensors[i].data = rw_view_data(run, &view);
        inputs[i] = &tensors[i];
    }
    return rw_evaluate_call(&(rw_evaluation){.node = step->node,
                                             .inputs = inputs,
                                             .outputs = &tensors[count],
                                             .input_count = count,
                                             .output_count = 1,
                                             .error = error});
}

static void share_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)scratch;
    const attempt *own = state;
    rw_error ignored;
    if (!evaluate_share(run, own->step, own->step->tasks, index, &ignored))
        atomic_store(own->failed, true);
}

// What fails, as a division by zero does, is done again by one thread for its message.
static bool evaluate_shares(const rw_run *run, const void *state) {
    const shared *step = state;
    atomic_bool failed = false;
    if (step->tasks > 1)
        rw_parallel(run, step->tasks, share_task, &(attempt){step, &failed});
    return (step->tasks > 1 && !atomic_load(&failed)) ||
           evaluate_share(run, step, 1, 0, run->error) || rw_fail_at(step->node, run->error);
}

// These evaluations need no scratch.
static bool can_share(const rw_node *node) {
    const rw_op *op = node->op;
    for (int i = 0; i < node->input_count; i++)
        if (!node->inputs[i].value || !rw_wide_dtype(node->inputs[i].value->facts.dtype))
            return false;
    return !op->kernel && op->semantics && node->input_count <= RW_MAX_ROW_OPERANDS &&
           (op->semantics->evaluate == rw_evaluate_elementwise || op->key == RW_OP_Equal ||
            op->key == RW_OP_NotEqual || op->key == RW_OP_Cast || op->key == RW_OP_SelectV2);
}

bool rw_bind_shared_evaluation(rw_binder *binder, const char *label) {
    const rw_node *node = binder->node;
    const rw_shape *shape = node->output_count == 1 ? rw_output_shape(binder, 0) : NULL;
    if (!shape || shape->count < LEAST_ELEMENTS || !can_share(node))
        return false;
    shared *step = RW_NEW(binder->arena, shared, 1);
    step->node = node;
    int64_t sizes[RW_MAX_RANK] = {0};
    bool reads_floats = false; // Tasks would take subnormal ones for zero.
    for (int i = 0; i < node->input_count; i++) {
        rw_view view =
            rw_view_broadcast(rw_bind_input(binder, i, RW_STRIDED), shape->rank, shape->dims);
        view = rw_view_distinct(&view);
        step->views[i] = *rw_bind_arrange(binder, &view, RW_DENSE);
        for (int axis = 0; axis < view.rank; axis++)
            sizes[axis] = view.sizes[axis] > sizes[axis] ? view.sizes[axis] : sizes[axis];
        reads_floats |= rw_dtype_is_float(view.dtype);
    }
    rw_view *output = &step->views[node->input_count];
    if (rw_count_sizes(shape->rank, sizes) == shape->count) {
        *output = *rw_bind_output(binder, 0, RW_DENSE);
    } else {
        *output = *rw_bind_dense(binder, binder->outputs->dtype, shape->rank, sizes);
        rw_view whole = rw_view_broadcast(output, shape->rank, shape->dims);
        rw_bind_alias(binder, 0, &whole);
    }
    while (step->axis + 1 < shape->rank && sizes[step->axis] == 1)
        step->axis++;
    step->tasks = reads_floats ? 1
                               : rw_count_tasks(binder, 0.5 * (double)rw_view_count(output),
                                                (size_t)sizes[step->axis]);
    rw_add_step(binder, (rw_step){.run = evaluate_shares, .state = step, .label = label});
    return true;
}
