// Lays a plan's buffers out in one piece of memory, by replaying their lives on a best-fit heap.
#include "exec/plan.h"

#include <string.h>

// Further gaps are given up, which keeps the time linear.
enum { MOST_GAPS = 256 };

typedef struct heap {
    rw_span gaps[MOST_GAPS]; // In order, and never adjacent.
    size_t gap_count, size;
} heap;

static size_t padded_size(const rw_buffer *buffer) {
    return rw_parts(buffer->size, 64) * 64;
}

static void remove_gap(heap *memory, size_t index) {
    memory->gap_count--;
    memmove(&memory->gaps[index], &memory->gaps[index + 1],
            (memory->gap_count - index) * sizeof(rw_span));
}

static size_t take(heap *memory, size_t size) {
    rw_span *best = NULL;
    for (rw_span *gap = memory->gaps; gap < memory->gaps + memory->gap_count; gap++)
        if (gap->count >= size && (!best || gap->count < best->count))
            best = gap;
    if (best) {
        size_t offset = best->first;
        *best = (rw_span){offset + size, best->count - size};
        if (!best->count)
            remove_gap(memory, (size_t)(best - memory->gaps));
        return offset;
    }
    size_t offset = memory->size;
    const rw_span *top = memory->gap_count ? &memory->gaps[memory->gap_count - 1] : NULL;
    if (top && top->first + top->count == offset)
        offset = memory->gaps[--memory->gap_count].first;
    if (__builtin_add_overflow(offset, size, &memory->size))
        memory->size = SIZE_MAX;
    return offset;
}

static void give_back(heap *memory, rw_span freed) {
    rw_span *gaps = memory->gaps;
    size_t index = 0;
    while (index < memory->gap_count && gaps[index].first < freed.first)
        index++;
    if (index < memory->gap_count && gaps[index].first == freed.first + freed.count) {
        freed.count += gaps[index].count;
        remove_gap(memory, index);
    }
    if (index && gaps[index - 1].first + gaps[index - 1].count == freed.first) {
        gaps[index - 1].count += freed.count;
    } else if (memory->gap_count < MOST_GAPS) {
        memmove(&gaps[index + 1], &gaps[index], (memory->gap_count++ - index) * sizeof *gaps);
        gaps[index] = freed;
    }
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
    heap *memory = RW_NEW(arena, heap, 1);
    for (uint32_t time = 1; time <= node_count; time++) {
        for (const event *born = births[time]; born; born = born->next)
            born->buffer->offset = take(memory, padded_size(born->buffer));
        for (const event *dead = deaths[time]; dead; dead = dead->next)
            give_back(memory, (rw_span){dead->buffer->offset, padded_size(dead->buffer)});
    }
    plan->memory_size = memory->size;
    rw_arena_free(arena);
}
