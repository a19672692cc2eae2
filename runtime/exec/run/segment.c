// Running a segment: seeing that its binding still holds, giving it memory, and taking its steps.
#include "exec/session.h"

#include <string.h>

// In cycles. Waking the pool takes tens of microseconds.
enum { WORTH_WAKING = 200000 };

// ---- Binding

static const rw_slot *find_slot(void *context, uint32_t value) {
    return rw_slot_of(context, value);
}

bool rw_lies_as(const rw_array *array, const rw_view *view) {
    const rw_tensor *tensor = &array->tensor;
    if (tensor->dtype != view->dtype || tensor->rank != view->rank)
        return false;
    for (int axis = 0; axis < view->rank; axis++)
        if (tensor->sizes[axis] != view->sizes[axis] ||
            (array->strides[axis] != view->strides[axis] && view->sizes[axis] != 1))
            return false;
    return true;
}

static bool is_unchanged(rw_activation *activation, const rw_import *import) {
    const rw_slot *slot = activation->slots[import->value];
    if (!slot->is_alive || !import->view)
        return !slot->is_alive && !import->view;
    if (!rw_lies_as(&slot->array, import->view))
        return false;
    size_t bytes = import->pinned_bytes;
    if (!bytes || !slot->array.tensor.data)
        return !bytes;
    if (!import->view->rank)
        return !memcmp(slot->array.tensor.data, import->pinned->data, bytes);
    double elements[RW_MOST_BOUND_ELEMENTS][2];
    rw_array_copy_to(&slot->array, elements);
    return !memcmp(elements, import->pinned->data, bytes);
}

static bool still_holds(rw_activation *activation, const rw_segment *segment) {
    if (!segment->is_bound || segment->allows_growth != activation->session->allows_growth)
        return false;
    for (size_t i = 0; i < segment->imports.count; i++)
        if (!is_unchanged(activation, &segment->imports.items[i]))
            return false;
    return true;
}

static rw_segment *segment_at(rw_activation *activation, uint32_t start) {
    rw_segment **segment = &activation->states[start].segment;
    if (!*segment) {
        rw_arena *arena = activation->session->arena;
        rw_segment fresh = {.arena = rw_arena_child(arena), .start = start};
        *segment = rw_duplicate(arena, &fresh, 1, sizeof fresh);
    }
    return *segment;
}

rw_segment *rw_bound_segment(rw_activation *activation, uint32_t start, rw_error *error) {
    rw_session *session = activation->session;
    rw_segment *segment = segment_at(activation, start);
    if (still_holds(activation, segment))
        return segment;
    segment->allows_growth = session->allows_growth;
    return rw_bind_segment(session->binding, segment, activation->routine, find_slot, activation,
                           error)
               ? segment
               : NULL;
}

// ---- Memory

// With room to spare, since sizes that have grown once tend to again. Untouched pages are free.
static void reserve(rw_arena *arena, rw_store *store, size_t size) {
    if (store->data && size <= store->size)
        return;
    size_t larger = store->data && size < SIZE_MAX / 2 ? size + size / 2 : size;
    rw_block_free(store->data);
    *store = (rw_store){0};
    store->data = rw_block_alloc(arena, larger, 1);
    store->size = larger;
}

static void place_workspace(rw_session *session, rw_segment *segment) {
    rw_workers *workers = &session->workers;
    if (segment->scratch_size > workers->scratch_size) {
        size_t threads = rw_threads_count(workers->threads), size;
        workers->scratch = NULL;
        workers->scratch_size = 0;
        if (__builtin_mul_overflow(threads, segment->scratch_size, &size))
            rw_out_of_memory(session->arena, (double)threads * (double)segment->scratch_size);
        reserve(session->arena, &session->thread_scratch, size);
        workers->scratch = session->thread_scratch.data;
        workers->scratch_size = segment->scratch_size;
    }
    reserve(session->arena, &session->workspace, segment->workspace_size);
    if (segment->workspace == session->workspace.data)
        return;
    segment->workspace = session->workspace.data;
    for (size_t i = 0; i < segment->regions.count; i++) {
        const rw_region *region = &segment->regions.items[i];
        if (region->kind == RW_IN_CONSTANT)
            segment->addresses[i] = region->constant;
        else if (region->kind == RW_IN_WORKSPACE)
            segment->addresses[i] = session->workspace.data + region->offset;
    }
}

// Takes the place after the past's end, unless another continuation of that past already has.
static bool claim_growth(const rw_array *past, const rw_export *export, size_t layout_size) {
    const rw_growth *growth = export->growth;
    rw_buffer *buffer = past->buffer;
    int64_t length = past->tensor.sizes[growth->axis];
    if (!buffer || buffer->layout_size != layout_size || buffer->axis != growth->axis ||
        buffer->capacity != growth->capacity || past->tensor.data != buffer->data)
        return false;
    rw_view start = rw_view_slice(export->view, growth->axis, 0, length);
    return rw_lies_as(past, &start) &&
           atomic_compare_exchange_strong(&buffer->length, &length,
                                          export->view->sizes[growth->axis]);
}

static rw_buffer *buffer_for(rw_activation *activation, const rw_export *export, size_t size) {
    rw_session *session = activation->session;
    const rw_growth *growth = export->growth;
    const rw_array *past = growth ? &activation->slots[growth->past]->array : NULL;
    if (past && claim_growth(past, export, size)) {
        rw_buffer_retain(past->buffer);
        return past->buffer;
    }
    rw_buffer *buffer = rw_take_buffer(&session->spares, size, session->arena);
    if (growth) {
        buffer->layout_size = size;
        buffer->axis = growth->axis;
        buffer->capacity = growth->capacity;
        atomic_store(&buffer->length, export->view->sizes[growth->axis]);
    }
    return buffer;
}

static void describe(rw_slot *slot, const rw_export *export) {
    const rw_view *view = export->view;
    slot->array.tensor.dtype = view->dtype;
    slot->array.tensor.rank = view->rank;
    memcpy(slot->array.tensor.sizes, view->sizes, sizeof view->sizes);
    memcpy(slot->array.strides, view->strides, sizeof view->strides);
    slot->is_alive = true;
    slot->is_steady = export->is_steady;
}

static void place_export(rw_activation *activation, rw_segment *segment, const rw_export *export) {
    rw_session *session = activation->session;
    rw_slot *slot = rw_slot_of(activation, export->value);
    rw_slot_clear(session, slot);
    if (!export->owns_region)
        return;
    describe(slot, export);
    int result =
        activation->routine->index ? -1 : activation->routine->values[export->value].result;
    const rw_tensor *target = result >= 0 ? session->targets[result] : NULL;
    if (target && rw_tensor_same_type(target, &slot->array.tensor)) {
        slot->array.tensor.data = target->data;
    } else {
        slot->array.buffer =
            buffer_for(activation, export, segment->regions.items[export->view->region].size);
        slot->array.tensor.data = slot->array.buffer->data;
    }
    segment->addresses[export->view->region] = slot->array.tensor.data;
}

static void share_region(rw_activation *activation, const rw_segment *segment,
                         const rw_export *export) {
    rw_slot *slot = activation->slots[export->value];
    const rw_region *region = &segment->regions.items[export->view->region];
    describe(slot, export);
    slot->array.tensor.data = segment->addresses[export->view->region];
    if (export->view->offset)
        slot->array.tensor.data =
            rw_view_data(&(rw_run){.regions = segment->addresses}, export->view);
    if (region->kind != RW_IN_CONSTANT)
        rw_buffer_retain(slot->array.buffer = activation->slots[region->value]->array.buffer);
}

void rw_place_segment(rw_activation *activation, rw_segment *segment) {
    place_workspace(activation->session, segment);
    for (size_t i = 0; i < segment->imports.count; i++) {
        const rw_import *import = &segment->imports.items[i];
        if (import->view)
            segment->addresses[import->view->region] =
                activation->slots[import->value]->array.tensor.data;
    }
}

static void place_exports(rw_activation *activation, rw_segment *segment) {
    for (size_t i = 0; i < segment->exports.count; i++)
        place_export(activation, segment, &segment->exports.items[i]);
    for (size_t i = 0; i < segment->exports.count; i++)
        if (segment->exports.items[i].view && !segment->exports.items[i].owns_region)
            share_region(activation, segment, &segment->exports.items[i]);
}

// ---- Steps

static bool take_profiled_steps(const rw_run *run, const rw_segment *segment, rw_profile *profile) {
    double start = rw_seconds_now();
    for (size_t i = 0, ordinal = 0; i < segment->steps.count; i++) {
        const rw_bound_step *bound = &segment->steps.items[i];
        if (!rw_take_step(run, &bound->step))
            return false;
        ordinal = i && bound[-1].operation == bound->operation ? ordinal + 1 : 0;
        start = rw_profile_step(profile, bound, ordinal, start);
    }
    return true;
}

bool rw_take_steps(rw_session *session, rw_segment *segment, rw_error *error) {
    segment->is_odd = !segment->is_odd;
    session->cycles += segment->cycles;
    if (session->cycles > WORTH_WAKING && !session->workers.pool) {
        rw_workers_acquire(&session->workers);
        session->cycles = 0;
    }
    const rw_run run = {session->model->kernels, segment->addresses, session->scratch, error,
                        &session->workers,       segment->is_odd};
    if (session->profile.is_on)
        return take_profiled_steps(&run, segment, &session->profile);
    for (size_t i = 0; i < segment->steps.count; i++)
        if (!rw_take_step(&run, &segment->steps.items[i].step))
            return false;
    return true;
}

bool rw_run_segment(rw_activation *activation, rw_segment *segment, rw_error *error) {
    rw_session *session = activation->session;
    rw_place_segment(activation, segment);
    place_exports(activation, segment);
    bool done = rw_take_steps(session, segment, error);
    rw_restore_float_mode(&session->workers);
    if (!done)
        return false;
    for (size_t i = 0; i < segment->imports.count; i++) {
        uint32_t value = segment->imports.items[i].value;
        if (activation->routine->values[value].last_use < segment->end)
            rw_slot_clear(session, activation->slots[value]);
    }
    return true;
}

bool rw_prepare_routine(rw_activation *activation, rw_tensor *types, rw_error *error) {
    rw_session *session = activation->session;
    const rw_routine *routine = activation->routine;
    // No segment starts past the last operation, so that one is free to be spoiled.
    rw_segment *spare = segment_at(activation, routine->operation_count);
    spare->start = 0;
    if (!rw_bind_result_types(session->binding, spare, routine, find_slot, activation, types,
                              error))
        return false;
    rw_segment *first = rw_bound_segment(activation, 0, error);
    if (first)
        place_workspace(session, first);
    return first;
}
