// A hash set of pointers. The caller hashes, and says what is equal.
#pragma once

#include "graph/arena.h"

// All zeros is an empty table.
typedef struct rw_table {
    struct rw_table_slot *slots;
    size_t capacity, count;
} rw_table;

typedef bool rw_table_equal(const void *item, const void *key);

uint64_t rw_hash(const void *bytes, size_t size, uint64_t seed);
uint64_t rw_hash_text(const char *text);
uint64_t rw_hash_pointer(const void *pointer);

// An item that equals `key`, or NULL.
void *rw_table_find(const rw_table *table, uint64_t hash, rw_table_equal *equal, const void *key);
void rw_table_add(rw_table *table, rw_arena *arena, uint64_t hash, void *item);

// Starts to load where a find or an add will look, which in a large table is a cache miss.
void rw_table_prefetch(const rw_table *table, uint64_t hash);

// Takes out this very pointer, if it was added under `hash`.
void rw_table_remove(rw_table *table, uint64_t hash, const void *item);
void rw_table_reserve(rw_table *table, rw_arena *arena, size_t count);
void rw_table_clear(rw_table *table);

// A table as a set of the pointers themselves. Adding says whether the pointer is new to it.
bool rw_pointer_set_has(const rw_table *set, const void *pointer);
bool rw_pointer_set_add(rw_table *set, rw_arena *arena, const void *pointer);
