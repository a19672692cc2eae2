// Running a model's plans on one thread's memory.
#include "exec/plan.h"
#include "exec/threads.h"
#include "ops/evaluate.h"

#include <string.h>
#include <time.h>

// In cycles. Waking the pool takes tens of microseconds.
enum { WORTH_WAKING = 200000 };

// Memory that grows to the most that any plan has needed.
typedef struct store {
    void *data;
    size_t size;
} store;

// One stage's plan, bound to memory.
typedef struct frame {
    rw_plan *plan;
    store memory, buffers, outputs, seconds;
} frame;

struct rw_session {
    rw_model *model;
    rw_arena *arena;
    rw_arena *scratch;    // For single nodes.
    rw_arena *evaluation; // For a plain stage, whose results stay here until the next run.
    rw_crew crew;
    store crew_scratch;
    frame frames[RW_MAX_STAGES];
    int depth; // How many frames have a plan.
    rw_tensor *outputs;
    bool profiling;
};

static void *reserve(rw_arena *arena, store *place, size_t count, size_t size) {
    if (!place->data || (size && count > place->size / size)) {
        rw_block_free(place->data);
        *place = (store){0};
        place->data = rw_block_alloc(arena, count, size);
        place->size = count * size;
    }
    return place->data;
}

static rw_session *build(rw_arena *arena, rw_model *model) {
    rw_session *session = RW_NEW(arena, rw_session, 1);
    session->model = model;
    session->arena = arena;
    session->scratch = rw_arena_child(arena);
    session->evaluation = rw_arena_child(arena);
    session->crew.threads = model->threads;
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

static void release_frames(rw_session *session, int depth) {
    while (session->depth > depth)
        rw_release_plan(session->model, session->frames[--session->depth].plan);
}

void rw_session_free(rw_session *session) {
    if (!session)
        return;
    release_frames(session, 0);
    rw_arena_free(session->arena);
}

static bool bind_frame(rw_session *session, frame *at) {
    const rw_plan *plan = at->plan;
    rw_arena *arena = session->arena;
    char *memory = reserve(arena, &at->memory, plan->memory_size, 1);
    char **buffers = reserve(arena, &at->buffers, plan->buffers.count, sizeof(char *));
    for (size_t i = 0; i < plan->buffers.count; i++) {
        const rw_buffer *buffer = &plan->buffers.items[i];
        buffers[i] = buffer->constant ? buffer->constant : memory + buffer->offset;
    }
    rw_tensor *outputs = reserve(arena, &at->outputs, (size_t)plan->output_count, sizeof *outputs);
    memcpy(outputs, plan->outputs, (size_t)plan->output_count * sizeof *outputs);
    memset(reserve(arena, &at->seconds, plan->steps.count, sizeof(double)), 0,
           plan->steps.count * sizeof(double));
    rw_crew *crew = &session->crew;
    if (plan->scratch_size > crew->scratch_size) {
        crew->scratch_size = 0;
        crew->scratch = reserve(arena, &session->crew_scratch, rw_threads_count(crew->threads),
                                plan->scratch_size);
        crew->scratch_size = plan->scratch_size;
    }
    return true;
}

static frame *enter_stage(rw_session *session, rw_stage *stage, const rw_tensor *inputs,
                          rw_error *error) {
    frame *at = &session->frames[stage->depth];
    if (stage->depth < session->depth && rw_plan_fits(at->plan, inputs))
        return at;
    release_frames(session, stage->depth);
    at->plan = rw_acquire_plan(session->model, stage, inputs, error);
    if (!at->plan)
        return NULL;
    session->depth++;
    if (RW_TRY(session->arena, error, bind_frame(session, at)))
        return at;
    release_frames(session, 0);
    return NULL;
}

static bool overlap(const rw_tensor *a, const rw_tensor *b) {
    return a->data && b->data && (uintptr_t)a->data < (uintptr_t)b->data + rw_tensor_bytes(b) &&
           (uintptr_t)b->data < (uintptr_t)a->data + rw_tensor_bytes(a);
}

static bool overlaps_any(const rw_tensor *tensor, const rw_tensor *others, int count) {
    for (int i = 0; i < count; i++)
        if (overlap(tensor, &others[i]))
            return true;
    return false;
}

// Steps write straight into the caller's outputs, unless they would overwrite an input.
static void bind_tensors(frame *at, const rw_tensor *inputs, const rw_tensor *wanted) {
    const rw_plan *plan = at->plan;
    int input_count = plan->stage->input_count;
    char **buffers = at->buffers.data;
    rw_tensor *outputs = at->outputs.data;
    for (int i = 0; inputs && i < input_count; i++)
        buffers[i] = inputs[i].data;
    for (int i = 0; i < plan->output_count; i++) {
        bool direct = wanted && wanted[i].data && rw_tensor_same_type(&wanted[i], &outputs[i]) &&
                      !overlaps_any(&wanted[i], inputs, inputs ? input_count : 0);
        outputs[i].data = buffers[input_count + i] =
            direct ? wanted[i].data
                   : (char *)at->memory.data + plan->buffers.items[input_count + i].offset;
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool run_steps(rw_session *session, const frame *at, rw_error *error) {
    const rw_run run = {session->model->kernels, at->buffers.data, session->scratch, error,
                        &session->crew};
    double *seconds = at->seconds.data, start = session->profiling ? now() : 0;
    for (size_t i = 0; i < at->plan->steps.count; i++) {
        const rw_step *step = &at->plan->steps.items[i].step;
        if (step->task)
            rw_parallel(&run, step->tasks, step->task, step->state);
        else if (!step->run(&run, step->state))
            return false;
        if (session->profiling) {
            double end = now();
            seconds[i] += end - start;
            start = end;
        }
    }
    return true;
}

typedef struct errand {
    rw_session *session;
    const frame *at;
    rw_error *error;
} errand;

static bool run_errand(void *context) {
    const errand *work = context;
    return RW_TRY(work->session->arena, work->error,
                  run_steps(work->session, work->at, work->error));
}

static bool evaluate_stage(rw_session *session, const rw_stage *stage, const rw_tensor *inputs,
                           rw_error *error) {
    rw_arena *arena = session->evaluation;
    rw_arena_rewind(arena, (rw_arena_mark){0});
    const rw_tensor **arguments = RW_NEW(arena, const rw_tensor *, (size_t)stage->input_count);
    for (int i = 0; inputs && i < stage->input_count; i++)
        arguments[i] = inputs[i].dtype ? &inputs[i] : NULL;
    if (!rw_evaluate_graph(stage->graph, arguments, session->outputs, arena, error))
        return false;
    // A result may be an input itself, which is the caller's to overwrite.
    for (int i = 0; inputs && i < session->model->output_count; i++) {
        rw_tensor *output = &session->outputs[i];
        if (overlaps_any(output, inputs, stage->input_count))
            output->data = rw_duplicate(arena, output->data, rw_tensor_bytes(output), 1);
    }
    return true;
}

static bool run_stages(rw_session *session, const rw_tensor *inputs, const rw_tensor *wanted,
                       rw_error *error) {
    for (rw_stage *stage = &session->model->first;;) {
        if (stage->plain)
            return evaluate_stage(session, stage, inputs, error);
        frame *at = enter_stage(session, stage, inputs, error);
        if (!at)
            return false;
        stage = at->plan->rest;
        bind_tensors(at, inputs, stage ? NULL : wanted);
        if (!rw_crew_lead(&session->crew, at->plan->cycles > WORTH_WAKING, run_errand,
                          &(errand){session, at, error}))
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

// A recurrent model is often fed its last results, which this run would overwrite as it reads them.
static const rw_tensor *secure_inputs(rw_session *session, const rw_tensor *inputs) {
    const rw_model *model = session->model;
    rw_arena_rewind(session->scratch, (rw_arena_mark){0});
    rw_tensor *copies = NULL;
    for (int i = 0; inputs && i < model->input_count; i++) {
        if (!overlaps_any(&inputs[i], session->outputs, model->output_count))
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
    const frame *at = NULL;
    if (!model->first.plain && !(at = enter_stage(session, &model->first, inputs, error)))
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
    for (int depth = 0; on && depth < session->depth; depth++)
        memset(session->frames[depth].seconds.data, 0, session->frames[depth].seconds.size);
}

size_t rw_session_step_count(const rw_session *session) {
    size_t count = 0;
    for (int depth = 0; depth < session->depth; depth++)
        count += session->frames[depth].plan->steps.count;
    return count;
}

rw_step_profile rw_session_step(const rw_session *session, size_t index) {
    for (const frame *at = session->frames; at < session->frames + session->depth; at++) {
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
    return (rw_step_profile){"", "", 0, 0, 0};
}
