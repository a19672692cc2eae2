// Values between segments, and the calls that hold them.
#include "exec/session.h"

#include "ops/schedule.h"

rw_slot *rw_make_slot(rw_activation *activation, uint32_t value) {
    rw_arena *arena = activation->session->arena;
    const rw_tensor *constant = activation->routine->values[value].constant;
    rw_slot *slot = RW_NEW(arena, rw_slot, 1);
    if (constant)
        *slot = (rw_slot){rw_array_of(constant), .is_alive = true, .is_steady = true};
    else
        RW_PUSH(arena, activation->made_slots, slot);
    return activation->slots[value] = slot;
}

void rw_slot_set(rw_session *session, rw_slot *slot, const rw_array *array, bool is_steady) {
    if (array != &slot->array) {
        rw_buffer_retain(array->buffer);
        rw_slot_clear(session, slot);
        slot->array = *array;
    }
    slot->is_alive = true;
    slot->is_steady = is_steady;
}

void *rw_slot_allocate(rw_session *session, rw_slot *slot, const rw_tensor *type, size_t size) {
    rw_slot_clear(session, slot);
    rw_buffer *buffer = rw_take_buffer(&session->spares, size, session->arena);
    *slot = (rw_slot){rw_array_of(type), .is_alive = true};
    slot->array.buffer = buffer;
    return slot->array.tensor.data = buffer->data;
}

void rw_slot_copy_out(rw_session *session, rw_slot *slot) {
    rw_array copy = rw_array_of(&slot->array.tensor);
    copy.buffer = rw_take_buffer(&session->spares, rw_tensor_bytes(&copy.tensor), session->arena);
    copy.tensor.data = copy.buffer->data;
    rw_array_copy_to(&slot->array, copy.tensor.data);
    rw_give_buffer(&session->spares, slot->array.buffer);
    slot->array = copy;
}

const rw_tensor *rw_slot_dense(rw_session *session, rw_slot *slot) {
    if (!rw_array_is_dense(&slot->array))
        rw_slot_copy_out(session, slot);
    return &slot->array.tensor;
}

static rw_activation *new_activation(rw_session *session, const rw_routine *routine) {
    rw_activation *activation = RW_NEW(session->arena, rw_activation, 1);
    *activation = (rw_activation){
        session, routine, RW_NEW(session->arena, rw_slot *, routine->value_count),
        .states = RW_NEW(session->arena, rw_operation_state, routine->operation_count + 1)};
    return activation;
}

rw_activation *rw_activate(rw_session *session, const rw_routine *routine, rw_error *error) {
    if (routine->failure) {
        rw_fail(error, routine->failure->status, "%s", routine->failure->message);
        return NULL;
    }
    if (session->depth > RW_DEEPEST_NESTING) {
        rw_fail(error, RW_UNSUPPORTED, "calls nest more than %d deep", RW_DEEPEST_NESTING);
        return NULL;
    }
    rw_activation **link = &session->activations[routine->index];
    while (*link && (*link)->is_busy)
        link = &(*link)->next;
    if (!*link)
        *link = new_activation(session, routine);
    (*link)->is_busy = true;
    session->depth++;
    return *link;
}

void rw_deactivate(rw_activation *activation) {
    for (size_t i = 0; i < activation->made_slots.count; i++)
        rw_slot_clear(activation->session, activation->made_slots.items[i]);
    activation->is_busy = false;
    activation->session->depth--;
}

void rw_deactivate_all(rw_session *session) {
    for (size_t i = 0; session->depth && i < session->model->routines.list.count; i++)
        for (rw_activation *each = session->activations[i]; each; each = each->next)
            if (each->is_busy)
                rw_deactivate(each);
}
