// The public calls on a session.
#include "exec/session.h"

#include "exec/run/extent.h"
#include "ops/evaluate.h"

#include <string.h>

static rw_session *build(rw_arena *arena, rw_model *model) {
    size_t outputs = (size_t)model->output_count;
    rw_binder machine = {.kernels = model->kernels,
                         .threads = rw_threads_count(model->threads),
                         .cache_size = model->cache_size,
                         .precision = model->precision};
    rw_session *session = RW_NEW(arena, rw_session, 1);
    session->model = model;
    session->arena = arena;
    session->scratch = rw_arena_child(arena);
    session->lasting = rw_arena_child(arena);
    session->profile.arena = rw_arena_child(arena);
    session->binding = rw_binding_create(arena, &model->routines, machine);
    session->activations = RW_NEW(arena, rw_activation *, model->routines.list.count);
    session->workers.threads = model->threads;
    session->inputs = RW_NEW(arena, rw_array, (size_t)model->input_count);
    session->targets = RW_NEW(arena, const rw_tensor *, outputs);
    session->results = RW_NEW(arena, rw_slot, outputs);
    session->last_results = RW_NEW(arena, rw_slot, outputs);
    session->outputs = RW_NEW(arena, rw_tensor, outputs);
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

static void clear_results(rw_session *session, rw_slot *results) {
    for (int i = 0; i < session->model->output_count; i++)
        rw_slot_clear(session, &results[i]);
}

void rw_session_free(rw_session *session) {
    if (!session)
        return;
    clear_results(session, session->results);
    rw_free_spare_buffers(&session->spares);
    rw_arena_free(session->arena);
}

// ---- One run

static rw_activation *activate_main(rw_session *session, const rw_array *inputs, rw_error *error) {
    const rw_routine *routine = session->model->routines.list.items[0];
    rw_activation *main = rw_activate(session, routine, error);
    for (int i = 0; main && i < routine->parameter_count; i++)
        if (!session->model->inputs[i].optional)
            rw_slot_set(session, rw_slot_of(main, routine->parameters[i]), &inputs[i], false);
    return main;
}

static bool run_main(rw_session *session, const rw_array *inputs, rw_error *error) {
    rw_activation *main = activate_main(session, inputs, error);
    if (!main || !rw_run_routine(main, error))
        return false;
    for (int i = 0; i < main->routine->result_count; i++)
        rw_slot_set(session, &session->results[i],
                    &rw_slot_of(main, main->routine->results[i])->array, false);
    rw_deactivate(main);
    return true;
}

static bool evaluate_graph(rw_session *session, const rw_array *inputs, rw_error *error) {
    const rw_model *model = session->model;
    rw_arena *arena = session->lasting;
    const rw_tensor **arguments = RW_NEW(arena, const rw_tensor *, (size_t)model->input_count);
    for (int i = 0; i < model->input_count; i++) {
        if (model->inputs[i].optional)
            continue;
        rw_tensor *dense = rw_duplicate(arena, &inputs[i].tensor, 1, sizeof *dense);
        if (!rw_array_is_dense(&inputs[i]))
            rw_array_copy_to(&inputs[i], dense->data = rw_alloc(arena, rw_tensor_bytes(dense), 1));
        arguments[i] = dense;
    }
    rw_tensor *results = RW_NEW(arena, rw_tensor, (size_t)model->output_count);
    if (!rw_evaluate_graph(model->graph, arguments, results, arena, error))
        return false;
    for (int i = 0; i < model->output_count; i++) {
        rw_array array = rw_array_of(&results[i]);
        rw_slot_set(session, &session->results[i], &array, false);
    }
    return true;
}

// A result may lie in a constant, or in an input, which is the caller's to overwrite.
static bool secure_results(rw_session *session, rw_error *error) {
    for (int i = 0; i < session->model->output_count; i++) {
        const rw_array *array = &session->results[i].array;
        if (!rw_dtype_size(array->tensor.dtype))
            return rw_fail(error, RW_UNSUPPORTED, "cannot compute `%s`, of type %s",
                           session->model->outputs[i].name, rw_dtype_name(array->tensor.dtype));
        bool is_safe = array->buffer ||
                       (session->targets[i] && session->targets[i]->data == array->tensor.data);
        bool grows = session->allows_growth && array->buffer && array->buffer->layout_size;
        if (!is_safe || !(grows || rw_array_is_dense(array)))
            rw_slot_copy_out(session, &session->results[i]);
    }
    return true;
}

static bool compute(rw_session *session, const rw_array *inputs, rw_error *error) {
    const rw_model *model = session->model;
    session->run++;
    session->cycles = 0;
    rw_arena_rewind(session->scratch, (rw_arena_mark){0});
    rw_arena_rewind(session->lasting, (rw_arena_mark){0});
    if (session->profile.is_on)
        rw_profile_run(&session->profile, inputs, model->input_count);
    bool done = RW_TRY(session->arena, error,
                       (model->is_plain ? evaluate_graph : run_main)(session, inputs, error) &&
                           secure_results(session, error));
    rw_workers_release(&session->workers);
    rw_deactivate_all(session);
    rw_forget_lists(session);
    return done;
}

// ---- On dense tensors

static const rw_array *as_arrays(rw_session *session, const rw_tensor *inputs) {
    for (int i = 0; i < session->model->input_count; i++)
        session->inputs[i] = rw_array_of(inputs ? &inputs[i] : &(rw_tensor){0});
    return session->inputs;
}

// A recurrent model is often fed its last results, which must then last through this run. Steps
// write straight into the caller's outputs, unless they would overwrite an input.
static void avoid_overlaps(rw_session *session, const rw_tensor *inputs, const rw_tensor *wanted) {
    int input_count = inputs ? session->model->input_count : 0;
    rw_extent read = rw_extent_of(inputs, input_count);
    rw_slot *last = session->results;
    session->results = session->last_results;
    session->last_results = last;
    for (int i = 0; i < session->model->output_count; i++) {
        bool is_wanted = wanted && wanted[i].data;
        if (!is_wanted && last[i].is_alive &&
            !rw_overlaps_any(&last[i].array.tensor, inputs, input_count, read))
            rw_slot_clear(session, &last[i]);
        session->targets[i] = is_wanted && !rw_overlaps_any(&wanted[i], inputs, input_count, read)
                                  ? &wanted[i]
                                  : NULL;
    }
}

static bool deliver(rw_session *session, const rw_tensor *wanted, rw_error *error) {
    for (int i = 0; i < session->model->output_count; i++) {
        rw_tensor *output = &session->outputs[i];
        *output = session->results[i].array.tensor;
        if (!wanted || !wanted[i].data)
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

bool rw_session_run(rw_session *session, const rw_tensor *inputs, const rw_tensor *outputs,
                    rw_error *error) {
    const rw_array *arrays = as_arrays(session, inputs);
    if (!rw_model_check_inputs(session->model, arrays, true, error))
        return false;
    avoid_overlaps(session, inputs, outputs);
    session->allows_growth = false;
    bool done = compute(session, arrays, error) && deliver(session, outputs, error);
    clear_results(session, session->last_results);
    return done;
}

static bool prepare_main(rw_session *session, const rw_array *inputs, rw_error *error) {
    rw_activation *main = activate_main(session, inputs, error);
    return main && rw_prepare_routine(main, session->outputs, error);
}

bool rw_session_prepare(rw_session *session, const rw_tensor *inputs, rw_error *error) {
    const rw_model *model = session->model;
    if (!rw_model_check_inputs(model, as_arrays(session, inputs), false, error))
        return false;
    for (int i = 0; i < model->input_count; i++)
        session->inputs[i].tensor.data = NULL;
    for (int i = 0; i < model->output_count; i++)
        session->outputs[i] = model->outputs[i].type;
    bool done = model->is_plain ||
                RW_TRY(session->arena, error, prepare_main(session, session->inputs, error));
    rw_deactivate_all(session);
    return done;
}

const rw_tensor *rw_session_output(const rw_session *session, int index) {
    return index >= 0 && index < session->model->output_count ? &session->outputs[index] : NULL;
}

// ---- On arrays

static void hand_over(rw_session *session, rw_array *outputs) {
    for (int i = 0; i < session->model->output_count; i++) {
        rw_array *result = &session->results[i].array;
        outputs[i] = *result;
        outputs[i].is_shared =
            result->buffer->layout_size || atomic_load(&result->buffer->holders) > 1;
        session->outputs[i] = result->tensor;
        session->outputs[i].data = NULL;
        result->buffer = NULL;
    }
}

bool rw_session_call(rw_session *session, const rw_array *inputs, rw_array *outputs,
                     rw_error *error) {
    if (!inputs)
        inputs = as_arrays(session, NULL);
    if (!rw_model_check_inputs(session->model, inputs, true, error))
        return false;
    rw_slot *last = session->results;
    session->results = session->last_results;
    session->last_results = last;
    memset((void *)session->targets, 0,
           (size_t)session->model->output_count * sizeof *session->targets);
    session->allows_growth = true;
    bool done = compute(session, inputs, error);
    if (done)
        hand_over(session, outputs);
    clear_results(session, session->results);
    clear_results(session, session->last_results);
    return done;
}

// ---- Profiles

void rw_session_set_profiling(rw_session *session, bool on) {
    session->profile.is_on = on;
    if (on)
        rw_profile_clear(&session->profile);
}

size_t rw_session_step_count(const rw_session *session) {
    return session->profile.records.count;
}

rw_step_profile rw_session_step(const rw_session *session, size_t index) {
    return rw_profile_record(&session->profile, index);
}
