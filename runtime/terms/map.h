// A map between pointers that, unlike an rw_table, goes when its arena is rewound.
#pragma once

#include "graph/arena.h"

// Start with only `arena` set.
typedef struct rw_map {
    rw_arena *arena;
    struct rw_map_entry *entries;
    size_t capacity, count;
} rw_map;

void *rw_map_get(const rw_map *map, const void *key); // NULL if it is not there.

// Returns whether the key is new.
bool rw_map_put(rw_map *map, const void *key, void *value);
