// Memory. Arenas form trees, and freeing one frees all below it. An allocation never returns NULL:
// it unwinds to the innermost RW_TRY on its tree, which each public function sets up. One thread at
// a time may use a tree.
#pragma once

#include "graph/error.h"

#include <setjmp.h>

typedef struct rw_arena rw_arena;

// A new tree, or NULL with `error` filled in.
rw_arena *rw_arena_create(rw_error *error);
rw_arena *rw_arena_child(rw_arena *parent);
void rw_arena_free(rw_arena *arena);

// The bytes that it and those below it hold. Takes time in proportion to their blocks.
size_t rw_arena_size(const rw_arena *arena);

// Runs `release(resource)` when the arena is freed, newest first, or at once if noting that fails.
void rw_arena_defer(rw_arena *arena, void (*release)(void *), void *resource);

// Rewinding takes back what rw_alloc gave since the mark, and keeps the memory for reuse.
typedef struct rw_arena_mark {
    struct rw_chunk *chunk;
    char *next;
} rw_arena_mark;
rw_arena_mark rw_arena_tell(const rw_arena *arena);
void rw_arena_rewind(rw_arena *arena, rw_arena_mark mark);

// Zeroed, and aligned to 8 bytes.
void *rw_alloc(rw_arena *arena, size_t count, size_t size);
#define RW_NEW(arena, type, count) ((type *)rw_alloc(arena, count, sizeof(type)))
void *rw_alloc_unzeroed(rw_arena *arena, size_t count, size_t size);
void *rw_duplicate(rw_arena *arena, const void *items, size_t count, size_t size);
char *rw_copy_text(rw_arena *arena, const char *text, size_t length); // Adds a NUL.
RW_PRINTF(2) char *rw_format(rw_arena *arena, const char *format, ...);

// A block is aligned to 64 bytes, is not zeroed, and can be freed before its arena.
void *rw_block_alloc(rw_arena *arena, size_t count, size_t size);
void rw_block_free(void *block);

// A growing array in a block; all zeros is an empty one.
#define RW_ARRAY(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }
#define RW_PUSH(arena, array, ...)                                                                 \
    do {                                                                                           \
        if ((array).count == (array).capacity)                                                     \
            (array).items =                                                                        \
                rw_block_grow(arena, (array).items, &(array).capacity, sizeof *(array).items);     \
        (array).items[(array).count] = __VA_ARGS__;                                                \
        (array).count++;                                                                           \
    } while (0)
void *rw_block_grow(rw_arena *arena, void *block, size_t *capacity, size_t size);

#define RW_COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct rw_trap {
    jmp_buf jump;
    struct rw_trap *outer;
    rw_arena *root;
    rw_error *error;
} rw_trap;
void rw_trap_set(rw_trap *trap, rw_arena *arena, rw_error *error);
void rw_trap_clear(rw_trap *trap);

// Unwinds with RW_NO_MEMORY, as a failed allocation of `bytes` does.
_Noreturn void rw_out_of_memory(rw_arena *arena, double bytes);

// Unwinds with a message, for code that can fail almost anywhere, as a parser can.
RW_PRINTF(3) _Noreturn void rw_unwind(rw_arena *arena, rw_status status, const char *format, ...);

// The truth of `work`, or false with `error` filled in if an allocation in it fails. Do not read a
// local variable that `work` assigns unless it succeeded.
#define RW_TRY(arena, error, work)                                                                 \
    __extension__({                                                                                \
        rw_trap trap_;                                                                             \
        volatile bool done_ = false;                                                               \
        rw_trap_set(&trap_, arena, error);                                                         \
        if (!setjmp(trap_.jump))                                                                   \
            done_ = (work);                                                                        \
        rw_trap_clear(&trap_);                                                                     \
        done_;                                                                                     \
    })

#ifndef __clang__
// GCC warns of every variable that lives across RW_TRY, assigned or not.
#pragma GCC diagnostic ignored "-Wclobbered"
#endif
