// Evaluating a stage node by node, with a plan for each node that is heavy enough.
#include "exec/lone.h"
#include "exec/session.h"
#include "ops/evaluate.h"

#include <string.h>

// Below this many floats, plain evaluation is as fast, and needs no new plan for new shapes.
enum { LEAST_PLANNED = 64 };

typedef struct evaluator {
    rw_session *session;
    const rw_stage *stage;
    const rw_tensor *inputs;
    rw_run_frame *lone; // Of the node that was last taken.
    rw_error *error;
} evaluator;

static bool is_heavy(const rw_evaluation *call) {
    for (int i = 0; i < call->input_count; i++)
        if (call->inputs[i] && call->inputs[i]->dtype == RW_F32 &&
            rw_tensor_count(call->inputs[i]) >= LEAST_PLANNED)
            return true;
    return call->node->op->kernel;
}

static rw_tensor *inputs_in_a_row(const rw_evaluation *call) {
    rw_tensor *inputs = RW_NEW(call->scratch, rw_tensor, call->input_count);
    for (int i = 0; i < call->input_count; i++)
        if (call->inputs[i])
            inputs[i] = *call->inputs[i];
    return inputs;
}

// A node that gets no whole plan is left to plain evaluation, which also says what is wrong with
// it.
static bool takes_node(void *context, rw_evaluation *call) {
    evaluator *work = context;
    rw_stage *stage = is_heavy(call) ? rw_find_lone_stage(work->stage, call->node) : NULL;
    if (!stage)
        return false;
    rw_tensor *inputs = inputs_in_a_row(call);
    // Only a costly node is worth a plan for each value of its sizes.
    bool is_costly = call->node->op->traits & RW_COSTLY;
    for (int i = 0; i < call->input_count; i++)
        if (!rw_weights_hold(stage->weights, inputs[i].data) &&
            !(is_costly && rw_could_be_sizes(&inputs[i])))
            inputs[i].data = NULL;
    work->lone = rw_enter_stage(work->session, stage, inputs, NULL);
    if (!work->lone || work->lone->plan->rest)
        return false;
    const rw_tensor *type = work->lone->plan->outputs;
    for (int port = 0; port < call->output_count; port++)
        if (call->node->outputs[port].use_count)
            call->outputs[port] = *type++;
    return true;
}

static bool run_node(void *context, rw_evaluation *call) {
    const evaluator *work = context;
    rw_tensor *wanted = RW_NEW(call->scratch, rw_tensor, call->output_count);
    int count = 0;
    for (int port = 0; port < call->output_count; port++)
        if (call->node->outputs[port].use_count)
            wanted[count++] = call->outputs[port];
    return rw_run_plan(work->session, work->lone, inputs_in_a_row(call), wanted, call->error);
}

static bool evaluate(evaluator *work) {
    rw_session *session = work->session;
    rw_arena *arena = session->evaluation;
    const rw_tensor *inputs = work->inputs;
    int input_count = work->stage->input_count, output_count = session->model->output_count;
    rw_arena_rewind(arena, (rw_arena_mark){0});
    const rw_tensor **arguments = RW_NEW(arena, const rw_tensor *, input_count);
    for (int i = 0; inputs && i < input_count; i++)
        arguments[i] = inputs[i].dtype ? &inputs[i] : NULL;
    const rw_shortcut shortcut = {takes_node, run_node, work};
    if (!rw_evaluate_graph_by(work->stage->lone_stages.count ? &shortcut : NULL, work->stage->graph,
                              arguments, session->outputs, arena, work->error))
        return false;
    // A result may be an input itself, which is the caller's to overwrite.
    rw_extent read = rw_extent_of(inputs, input_count);
    for (rw_tensor *output = session->outputs; output < session->outputs + output_count; output++)
        if (rw_overlaps_any(output, inputs, input_count, read))
            output->data = rw_duplicate(arena, output->data, rw_tensor_bytes(output), 1);
    session->evaluated = rw_extent_of(session->outputs, output_count);
    return true;
}

bool rw_evaluate_stage(rw_session *session, const rw_stage *stage, const rw_tensor *inputs,
                       rw_error *error) {
    double start = session->profiling ? rw_seconds_now() : 0;
    if (stage->is_costly)
        rw_workers_acquire(&session->workers);
    bool done =
        RW_TRY(session->arena, error, evaluate(&(evaluator){session, stage, inputs, NULL, error}));
    rw_workers_release(&session->workers);
    rw_release_frames(session, stage->depth);
    if (session->profiling)
        session->evaluation_seconds += rw_seconds_now() - start;
    return done;
}
