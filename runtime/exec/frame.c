// Binding a plan to a session's memory, and running its steps.
#include "exec/session.h"

#include <string.h>
#include <time.h>

// In cycles. Waking the pool takes tens of microseconds.
enum { WORTH_WAKING = 200000 };

static void *reserve(rw_arena *arena, rw_store *place, size_t count, size_t size) {
    if (!place->data || (size && count > place->size / size)) {
        rw_block_free(place->data);
        *place = (rw_store){0};
        place->data = rw_block_alloc(arena, count, size);
        place->size = count * size;
    }
    return place->data;
}

void rw_release_frames(rw_session *session, int depth) {
    while (session->depth > depth)
        rw_release_plan(session->model, session->frames[--session->depth].plan);
}

static bool bind_frame(rw_session *session, rw_run_frame *at) {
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
    rw_workers *workers = &session->workers;
    if (plan->scratch_size > workers->scratch_size) {
        workers->scratch_size = 0;
        workers->scratch = reserve(arena, &session->workers_scratch,
                                   rw_threads_count(workers->threads), plan->scratch_size);
        workers->scratch_size = plan->scratch_size;
    }
    return true;
}

rw_run_frame *rw_enter_stage(rw_session *session, rw_stage *stage, const rw_tensor *inputs,
                             rw_error *error) {
    rw_run_frame *at = &session->frames[stage->depth];
    if (stage->depth < session->depth && at->plan->stage == stage && rw_plan_fits(at->plan, inputs))
        return at;
    rw_release_frames(session, stage->depth);
    at->plan = rw_acquire_plan(session->model, stage, inputs, error);
    if (!at->plan)
        return NULL;
    session->depth++;
    if (RW_TRY(session->arena, error, bind_frame(session, at)))
        return at;
    rw_release_frames(session, stage->depth);
    return NULL;
}

// Steps write straight into the caller's outputs, unless they would overwrite an input.
static void bind_tensors(rw_run_frame *at, const rw_tensor *inputs, const rw_tensor *wanted) {
    const rw_plan *plan = at->plan;
    int input_count = plan->stage->input_count;
    char **buffers = at->buffers.data;
    rw_tensor *outputs = at->outputs.data;
    for (int i = 0; inputs && i < input_count; i++)
        buffers[i] = inputs[i].data;
    rw_extent read = wanted ? rw_extent_of(inputs, input_count) : (rw_extent){0};
    for (int i = 0; i < plan->output_count; i++) {
        bool direct = wanted && wanted[i].data && rw_tensor_same_type(&wanted[i], &outputs[i]) &&
                      !rw_overlaps_any(&wanted[i], inputs, input_count, read);
        outputs[i].data = buffers[input_count + i] =
            direct ? wanted[i].data
                   : (char *)at->memory.data + plan->buffers.items[input_count + i].offset;
    }
}

double rw_seconds_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool run_steps(rw_session *session, const rw_run_frame *at, rw_error *error) {
    const rw_run run = {session->model->kernels, at->buffers.data, session->scratch, error,
                        &session->workers};
    double *seconds = at->seconds.data, start = session->profiling ? rw_seconds_now() : 0;
    for (size_t i = 0; i < at->plan->steps.count; i++) {
        const rw_step *step = &at->plan->steps.items[i].step;
        if (step->task)
            rw_parallel(&run, step->tasks, step->task, step->state);
        else if (!step->run(&run, step->state))
            return false;
        if (session->profiling) {
            double end = rw_seconds_now();
            seconds[i] += end - start;
            start = end;
        }
    }
    return true;
}

bool rw_run_plan(rw_session *session, rw_run_frame *at, const rw_tensor *inputs,
                 const rw_tensor *wanted, rw_error *error) {
    bind_tensors(at, inputs, wanted);
    bool is_outermost = !session->workers.pool;
    if (at->plan->cycles > WORTH_WAKING)
        rw_workers_acquire(&session->workers);
    bool done = RW_TRY(session->arena, error, run_steps(session, at, error));
    if (is_outermost)
        rw_workers_release(&session->workers);
    return done;
}
