// Large elementwise nodes that no program runs, as on indices and masks. They go by their plain
// evaluation too, but on all threads, and only once for elements that a broadcast repeats.
#include "exec/steps/kinds.h"
#include "ops/evaluate.h"
#include "ops/infer.h"
#include "ops/support/elementwise.h"
#include "ops/support/operands.h"
#include "ops/support/wide.h"

#include <stdatomic.h>
#include <string.h>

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

static void add_step(rw_binder *binder, shared *step, double cycles, const char *label) {
    const rw_view *output = &step->views[step->node->input_count];
    step->tasks = rw_count_tasks(binder, cycles * (double)rw_view_count(output),
                                 (size_t)output->sizes[step->axis]);
    rw_add_step(binder, (rw_step){.run = evaluate_shares, .state = step, .label = label});
}

static int first_long_axis(int rank, const int64_t *sizes) {
    int axis = 0;
    while (axis + 1 < rank && sizes[axis] == 1)
        axis++;
    return axis;
}

// A gather of single elements is shared out along an earlier axis than it gathers on. Other indices
// than int64 would need scratch.
static bool bind_gather(rw_binder *binder, const rw_shape *shape, const char *label) {
    const rw_node *node = binder->node;
    int axis = first_long_axis(shape->rank, shape->dims);
    if (node->op->kernel || node->inputs[1].value->facts.dtype != RW_I64 ||
        axis >= rw_checked_axis(rw_node_int(node, "axis"), shape->rank) ||
        memcmp(shape->dims, rw_input_shape(binder, 0)->dims, (size_t)(axis + 1) * sizeof(rw_dim)) !=
            0)
        return false;
    shared *step = RW_NEW(binder->arena, shared, 1);
    step->node = node;
    step->axis = axis;
    for (int i = 0; i < 2; i++)
        step->views[i] = *rw_bind_input(binder, i, RW_DENSE);
    step->views[2] = *rw_bind_output(binder, 0, RW_DENSE);
    add_step(binder, step, 3, label);
    return true;
}

bool rw_bind_shared_evaluation(rw_binder *binder, const char *label) {
    const rw_node *node = binder->node;
    const rw_shape *shape = node->output_count == 1 ? rw_output_shape(binder, 0) : NULL;
    if (!shape || shape->count < LEAST_ELEMENTS)
        return false;
    if (node->op->key == RW_OP__GatherAlong)
        return bind_gather(binder, shape, label);
    if (!can_share(node))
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
    step->axis = first_long_axis(shape->rank, sizes);
    add_step(binder, step, reads_floats ? 0 : 0.5, label);
    return true;
}
