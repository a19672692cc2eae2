// Aborts at any allocation on an arena that has no RW_TRY above it on this thread, since the
// application would abort there if memory ran out. The linker sends librwc's calls here.
#include "graph/arena.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_on_own_stack(const void *place) {
    static _Thread_local void *start;
    static _Thread_local size_t size;
    if (!size) {
        pthread_attr_t attributes;
        pthread_getattr_np(pthread_self(), &attributes);
        pthread_attr_getstack(&attributes, &start, &size);
        pthread_attr_destroy(&attributes);
    }
    return (uintptr_t)place - (uintptr_t)start < size;
}

static void require_trap(rw_arena *arena) {
    rw_trap probe;
    rw_trap_set(&probe, arena, NULL);
    rw_trap_clear(&probe);
    if (probe.outer && is_on_own_stack(probe.outer))
        return;
    fprintf(stderr, "an allocation has %s\n",
            probe.outer ? "another thread's RW_TRY above it" : "no RW_TRY above it");
    abort();
}

#define WATCH(result, name, parameters, arguments)                                                 \
    result __real_##name parameters;                                                               \
    result __wrap_##name parameters {                                                              \
        require_trap(arena);                                                                       \
        return __real_##name arguments;                                                            \
    }

WATCH(rw_arena *, rw_arena_child, (rw_arena * arena), (arena))
WATCH(void *, rw_alloc, (rw_arena * arena, size_t count, size_t size), (arena, count, size))
WATCH(void *, rw_block_alloc, (rw_arena * arena, size_t count, size_t size), (arena, count, size))
WATCH(void *, rw_block_grow, (rw_arena * arena, void *block, size_t *capacity, size_t size),
      (arena, block, capacity, size))
WATCH(void *, rw_duplicate, (rw_arena * arena, const void *items, size_t count, size_t size),
      (arena, items, count, size))
WATCH(char *, rw_copy_text, (rw_arena * arena, const char *text, size_t length),
      (arena, text, length))

void __real_rw_arena_defer(rw_arena *arena, void (*release)(void *), void *resource);
void __wrap_rw_arena_defer(rw_arena *arena, void (*release)(void *), void *resource) {
    require_trap(arena);
    __real_rw_arena_defer(arena, release, resource);
}
