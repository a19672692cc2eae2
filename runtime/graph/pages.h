// A heap for weights. The system takes longer to supply a fresh page than we take to fill it, so
// this one asks for huge pages, and reuses what a loader, a fold or a packing has finished with.
#pragma once

#include "graph/arena.h"

typedef struct rw_pages rw_pages;

// Its memory lasts as long as the arena.
rw_pages *rw_pages_create(rw_arena *arena);

// Aligned to 64 bytes and not zeroed. A failure unwinds through `caller`, which may be of another
// tree.
void *rw_pages_take(rw_pages *pages, size_t size, rw_arena *caller);
void rw_pages_give(rw_pages *pages, void *data, size_t size);
size_t rw_pages_in_use(const rw_pages *pages); // In bytes; 0 for NULL.

// Hands the huge pages that lie wholly within this memory back to the system. Their contents are
// lost, but the memory stays taken.
void rw_pages_drop(const void *data, size_t size);

// Does that for what is free; with small pages too, if nothing more will be taken. Takes NULL.
void rw_pages_trim(rw_pages *pages, bool is_final);
