// The public calls on a session.
#include "exec/session.h"

#include <string.h>

static rw_session *build(rw_arena *arena, rw_model *model) {
    rw_session *session = RW_NEW(arena, rw_session, 1);
    session->model = model;
    session->arena = arena;
    session->scratch = rw_arena_child(arena);
    session->evaluation = rw_arena_child(arena);
    session->workers.threads = model->threads;
    session->outputs = RW_NEW(arena, rw_tensor, (size_t)model->output_count);
    return session;
}

rw_session *rw_session_create(rw_model *model, rw_error *error) {
    rw_arena *arena = rw_arena_create(error);
    rw_session *session = NULL;
    if (arena && RW_TRY(arena, error, session = build(arena, model)))
        return session;
    rw_arena_free(arena);
    return NULL;
}

void rw_session_free(rw_session *session) {
    if (!session)
        return;
    rw_release_frames(session, 0);
    rw_arena_free(session->arena);
}

static bool run_stages(rw_session *session, const rw_tensor *inputs, const rw_tensor *wanted,
                       rw_error *error) {
    for (rw_stage *stage = &session->model->first;;) {
        if (stage->plain)
            return rw_evaluate_stage(session, stage, inputs, error);
        rw_run_frame *at = rw_enter_stage(session, stage, inputs, error);
        if (!at)
            return false;
        stage = at->plan->rest;
        if (!rw_run_plan(session, at, inputs, stage ? NULL : wanted, error))
            return false;
        inputs = at->outputs.data;
        if (!stage) {
            memcpy(session->outputs, inputs, (size_t)at->plan->output_count * sizeof *inputs);
            return true;
        }
    }
}

static bool deliver(rw_session *session, const rw_tensor *wanted, rw_error *error) {
    for (int i = 0; wanted && i < session->model->output_count; i++) {
        rw_tensor *output = &session->outputs[i];
        if (!wanted[i].data)
            continue;
        if (!rw_tensor_same_type(&wanted[i], output))
            return rw_fail(error, RW_INVALID, "output `%s` is %s, but its buffer is %s",
                           session->model->outputs[i].name, rw_tensor_type_text(output).text,
                           rw_tensor_type_text(&wanted[i]).text);
        if (wanted[i].data != output->data && rw_tensor_count(output))
            memcpy(wanted[i].data, output->data, rw_tensor_bytes(output));
        output->data = wanted[i].data;
    }
    return true;
}

static bool is_in_session(const rw_session *session, const rw_tensor *tensor) {
    for (int depth = 0; depth < session->depth; depth++) {
        const rw_store *memory = &session->frames[depth].memory;
        if (rw_extent_meets(rw_extent_at(memory->data, memory->size), tensor))
            return true;
    }
    return rw_extent_meets(session->evaluated, tensor);
}

// A recurrent model is often fed its last results, which this run would overwrite as it reads them.
static const rw_tensor *secure_inputs(rw_session *session, const rw_tensor *inputs) {
    const rw_model *model = session->model;
    rw_arena_rewind(session->scratch, (rw_arena_mark){0});
    rw_tensor *copies = NULL;
    for (int i = 0; inputs && i < model->input_count; i++) {
        if (!is_in_session(session, &inputs[i]))
            continue;
        if (!copies)
            copies =
                rw_duplicate(session->scratch, inputs, (size_t)model->input_count, sizeof *inputs);
        copies[i].data =
            rw_duplicate(session->scratch, inputs[i].data, rw_tensor_bytes(&inputs[i]), 1);
    }
    return copies ? copies : inputs;
}

bool rw_session_run(rw_session *session, const rw_tensor *inputs, const rw_tensor *outputs,
                    rw_error *error) {
    bool done = rw_model_check_inputs(session->model, inputs, true, error) &&
                RW_TRY(session->arena, error,
                       run_stages(session, secure_inputs(session, inputs), outputs, error));
    return done && deliver(session, outputs, error);
}

bool rw_session_prepare(rw_session *session, const rw_tensor *inputs, rw_error *error) {
    rw_model *model = session->model;
    if (!rw_model_check_inputs(model, inputs, false, error))
        return false;
    const rw_run_frame *at = NULL;
    if (!model->first.plain && !(at = rw_enter_stage(session, &model->first, inputs, error)))
        return false;
    for (int i = 0; i < model->output_count; i++)
        session->outputs[i] = at ? at->plan->final_types[i] : model->outputs[i].type;
    return true;
}

const rw_tensor *rw_session_output(const rw_session *session, int index) {
    return index >= 0 && index < session->model->output_count ? &session->outputs[index] : NULL;
}

void rw_session_set_profiling(rw_session *session, bool on) {
    session->profiling = on;
    if (on)
        session->evaluation_seconds = 0;
    for (int depth = 0; on && depth < session->depth; depth++)
        memset(session->frames[depth].seconds.data, 0, session->frames[depth].seconds.size);
}

static bool ends_plainly(const rw_session *session) {
    const rw_stage *last = session->depth ? session->frames[session->depth - 1].plan->rest : NULL;
    return last && last->plain;
}

size_t rw_session_step_count(const rw_session *session) {
    size_t count = ends_plainly(session);
    for (int depth = 0; depth < session->depth; depth++)
        count += session->frames[depth].plan->steps.count;
    return count;
}

rw_step_profile rw_session_step(const rw_session *session, size_t index) {
    for (const rw_run_frame *at = session->frames; at < session->frames + session->depth; at++) {
        if (index >= at->plan->steps.count) {
            index -= at->plan->steps.count;
            continue;
        }
        const rw_planned_step *planned = &at->plan->steps.items[index];
        const char *label = planned->step.label;
        return (rw_step_profile){
            rw_node_name(planned->node), label ? label : planned->node->op->name,
            ((double *)at->seconds.data)[index], planned->step.flops, planned->bytes};
    }
    if (!index && ends_plainly(session))
        return (rw_step_profile){"(the rest)", "(node by node)", session->evaluation_seconds, 0, 0};
    return (rw_step_profile){"", "", 0, 0, 0};
}
