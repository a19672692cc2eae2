// Lays a plan's buffers out in one piece of memory, by replaying their lives on a best-fit heap.
#include "exec/plan.h"

#include "graph/gaps.h"

static size_t padded_size(const rw_buffer *buffer) {
    return rw_parts(buffer->size, 64) * 64;
}

// The heap is one gap without end, of which the plan needs as much as was ever taken.
static void place(rw_plan *plan, rw_gaps *gaps, rw_buffer *buffer) {
    if (!rw_gaps_take(gaps, padded_size(buffer), &buffer->offset))
        rw_out_of_memory(plan->arena, (double)buffer->size);
    plan->memory_size = rw_greater(plan->memory_size, buffer->offset + padded_size(buffer));
}

typedef struct event {
    rw_buffer *buffer;
    struct event *next;
} event;

static void add_event(rw_arena *arena, event **list, rw_buffer *buffer) {
    *list = rw_duplicate(arena, &(event){buffer, *list}, 1, sizeof(event));
}

void rw_place_buffers(rw_plan *plan, uint32_t node_count) {
    rw_arena *arena = rw_arena_child(plan->arena);
    event **births = RW_NEW(arena, event *, (size_t)node_count + 1);
    event **deaths = RW_NEW(arena, event *, (size_t)node_count + 1);
    for (size_t i = (size_t)plan->stage->input_count; i < plan->buffers.count; i++) {
        rw_buffer *buffer = &plan->buffers.items[i];
        if (buffer->constant || !buffer->first || !buffer->size)
            continue;
        add_event(arena, &births[buffer->first], buffer);
        add_event(arena, &deaths[buffer->last], buffer);
    }
    rw_gaps *gaps = RW_NEW(arena, rw_gaps, 1);
    rw_gaps_give(gaps, (rw_gap){0, SIZE_MAX});
    for (uint32_t time = 1; time <= node_count; time++) {
        for (const event *born = births[time]; born; born = born->next)
            place(plan, gaps, born->buffer);
        for (const event *dead = deaths[time]; dead; dead = dead->next)
            rw_gaps_give(gaps, (rw_gap){dead->buffer->offset, padded_size(dead->buffer)});
    }
    rw_arena_free(arena);
}
