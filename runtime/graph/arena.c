#include "graph/arena.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer) && !defined(__SANITIZE_ADDRESS__)
#define __SANITIZE_ADDRESS__ 1
#endif
#endif
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { RED_ZONE = 8 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
enum { RED_ZONE = 0 };
#endif

enum {
    BLOCK_ALIGNMENT = 64,
    HUGE_PAGE = 2 << 20,
    FIRST_CHUNK = 4 << 10,
    LARGEST_CHUNK = 4 << 20,
};
#define LARGEST_ALLOCATION ((size_t)PTRDIFF_MAX / 2)

// Sits BLOCK_ALIGNMENT bytes before the memory that it describes.
typedef struct block_header {
    struct block_header *next, **link;
} block_header;

// Chunks are blocks, chained in the order of their use.
typedef struct rw_chunk {
    struct rw_chunk *later;
    char *end;
} rw_chunk;

typedef struct deferral {
    struct deferral *earlier;
    void (*release)(void *);
    void *resource;
} deferral;

struct rw_arena {
    char *next, *end;
    rw_chunk *chunk, *first_chunk;
    block_header *blocks;
    deferral *deferrals;
    rw_arena *root, *children, *sibling, **link;
    rw_trap *trap; // Only a root has one.
};

static bool report_no_memory(rw_error *error, double bytes) {
    return rw_fail(error, RW_NO_MEMORY, "out of memory: cannot allocate %.0f bytes", bytes);
}

void rw_out_of_memory(rw_arena *arena, double bytes) {
    rw_trap *trap = arena->root->trap;
    if (!trap)
        abort(); // A public function lacks its RW_TRY.
    report_no_memory(trap->error, bytes);
    longjmp(trap->jump, 1);
}

void rw_unwind(rw_arena *arena, rw_status status, const char *format, ...) {
    rw_trap *trap = arena->root->trap;
    if (trap->error) {
        trap->error->status = status;
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(trap->error->message, sizeof trap->error->message, format, arguments);
        va_end(arguments);
    }
    longjmp(trap->jump, 1);
}

void rw_trap_set(rw_trap *trap, rw_arena *arena, rw_error *error) {
    trap->root = arena->root;
    trap->outer = arena->root->trap;
    trap->error = error;
    arena->root->trap = trap;
}

void rw_trap_clear(rw_trap *trap) {
    trap->root->trap = trap->outer;
}

rw_arena *rw_arena_create(rw_error *error) {
    rw_arena *arena = calloc(1, sizeof *arena);
    if (!arena) {
        report_no_memory(error, sizeof *arena);
        return NULL;
    }
    arena->root = arena;
    return arena;
}

rw_arena *rw_arena_child(rw_arena *parent) {
    rw_arena *arena = calloc(1, sizeof *arena);
    if (!arena)
        rw_out_of_memory(parent, sizeof *arena);
    arena->root = parent->root;
    arena->sibling = parent->children;
    if (arena->sibling)
        arena->sibling->link = &arena->sibling;
    arena->link = &parent->children;
    parent->children = arena;
    return arena;
}

void rw_arena_free(rw_arena *arena) {
    if (!arena)
        return;
    for (deferral *entry = arena->deferrals, *earlier; entry; entry = earlier) {
        earlier = entry->earlier;
        entry->release(entry->resource);
        free(entry);
    }
    for (rw_arena *child = arena->children, *sibling; child; child = sibling) {
        sibling = child->sibling;
        rw_arena_free(child);
    }
    for (block_header *header = arena->blocks, *next; header; header = next) {
        next = header->next;
        free(header);
    }
    if (arena->link)
        *arena->link = arena->sibling;
    if (arena->sibling)
        arena->sibling->link = arena->link;
    free(arena);
}

size_t rw_arena_size(const rw_arena *arena) {
    size_t size = 0;
    for (block_header *header = arena->blocks; header; header = header->next)
        size += malloc_usable_size(header);
    for (const rw_arena *child = arena->children; child; child = child->sibling)
        size += rw_arena_size(child);
    return size;
}

void rw_arena_defer(rw_arena *arena, void (*release)(void *), void *resource) {
    deferral *entry = malloc(sizeof *entry);
    if (!entry) {
        release(resource);
        rw_out_of_memory(arena, sizeof *entry);
    }
    *entry = (deferral){arena->deferrals, release, resource};
    arena->deferrals = entry;
}

static size_t checked_product(rw_arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > LARGEST_ALLOCATION)
        rw_out_of_memory(arena, (double)count * (double)size);
    return bytes;
}

void *rw_block_alloc(rw_arena *arena, size_t count, size_t size) {
    size_t bytes = checked_product(arena, count, size) + BLOCK_ALIGNMENT;
    bool huge = bytes >= HUGE_PAGE;
    void *memory;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : BLOCK_ALIGNMENT, bytes))
        rw_out_of_memory(arena, (double)(bytes - BLOCK_ALIGNMENT));
    // Faulting in small pages costs more than most of what we then do with them.
    if (huge)
        madvise(memory, bytes - bytes % HUGE_PAGE, MADV_HUGEPAGE);
    block_header *header = memory;
    *header = (block_header){arena->blocks, &arena->blocks};
    if (header->next)
        header->next->link = &header->next;
    arena->blocks = header;
    return (char *)memory + BLOCK_ALIGNMENT;
}

void rw_block_free(void *block) {
    if (!block)
        return;
    block_header *header = (block_header *)((char *)block - BLOCK_ALIGNMENT);
    *header->link = header->next;
    if (header->next)
        header->next->link = header->link;
    free(header);
}

void *rw_block_grow(rw_arena *arena, void *block, size_t *capacity, size_t size) {
    size_t larger = *capacity ? 2 * *capacity : 16;
    void *grown = rw_block_alloc(arena, larger, size);
    if (block)
        memcpy(grown, block, *capacity * size);
    rw_block_free(block);
    *capacity = larger;
    return grown;
}

static size_t chunk_room(const rw_chunk *chunk) {
    return (size_t)(chunk->end - (const char *)(chunk + 1));
}

// Moves to a chunk with room for `bytes`: one that a rewind left behind, or a new one.
__attribute__((noinline)) static void advance(rw_arena *arena, size_t bytes) {
    rw_chunk **place = arena->chunk ? &arena->chunk->later : &arena->first_chunk;
    while (*place && chunk_room(*place) < bytes) {
        rw_chunk *too_small = *place;
        *place = too_small->later;
        rw_block_free(too_small);
    }
    if (!*place) {
        size_t size = FIRST_CHUNK;
        while (arena->chunk && size < LARGEST_CHUNK && size < 2 * chunk_room(arena->chunk))
            size *= 2;
        size -= BLOCK_ALIGNMENT;
        if (size < bytes + sizeof(rw_chunk))
            size = bytes + sizeof(rw_chunk);
        rw_chunk *chunk = rw_block_alloc(arena, size, 1);
        *chunk = (rw_chunk){NULL, (char *)chunk + size};
        ASAN_POISON_MEMORY_REGION(chunk + 1, chunk_room(chunk));
        *place = chunk;
    }
    arena->chunk = *place;
    arena->next = (char *)(arena->chunk + 1);
    arena->end = arena->chunk->end;
}

static inline void *take(rw_arena *arena, size_t bytes) {
    size_t padded = ((bytes + 7) & ~(size_t)7) + RED_ZONE;
    if (!arena->next || (size_t)(arena->end - arena->next) < padded)
        advance(arena, padded);
    char *memory = arena->next;
    arena->next += padded;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

rw_arena_mark rw_arena_tell(const rw_arena *arena) {
    return (rw_arena_mark){arena->chunk, arena->next};
}

void rw_arena_rewind(rw_arena *arena, rw_arena_mark mark) {
    if (mark.chunk)
        ASAN_POISON_MEMORY_REGION(
            mark.next,
            (size_t)((mark.chunk == arena->chunk ? arena->next : mark.chunk->end) - mark.next));
    arena->chunk = mark.chunk;
    arena->next = mark.next;
    arena->end = mark.chunk ? mark.chunk->end : NULL;
}

void *rw_alloc(rw_arena *arena, size_t count, size_t size) {
    size_t bytes = checked_product(arena, count, size);
    return memset(take(arena, bytes), 0, bytes);
}

void *rw_alloc_unzeroed(rw_arena *arena, size_t count, size_t size) {
    return take(arena, checked_product(arena, count, size));
}

void *rw_duplicate(rw_arena *arena, const void *items, size_t count, size_t size) {
    size_t bytes = checked_product(arena, count, size);
    void *copy = take(arena, bytes);
    return bytes ? memcpy(copy, items, bytes) : copy;
}

char *rw_copy_text(rw_arena *arena, const char *text, size_t length) {
    char *copy = take(arena, checked_product(arena, length, 1) + 1);
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}
