// Open addressing with linear probing, at most half full.
#include "graph/table.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct rw_table_slot {
    uint64_t hash;
    void *item;
} slot;

uint64_t rw_hash(const void *bytes, size_t size, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes, size, seed);
}

uint64_t rw_hash_text(const char *text) {
    return rw_hash(text, strlen(text), 0);
}

uint64_t rw_hash_pointer(const void *pointer) {
    return rw_hash((const void *)&pointer, sizeof pointer, 0);
}

void *rw_table_find(const rw_table *table, uint64_t hash, rw_table_equal *equal, const void *key) {
    if (!table->count)
        return NULL;
    size_t mask = table->capacity - 1;
    for (size_t i = hash & mask; table->slots[i].item; i = (i + 1) & mask)
        if (table->slots[i].hash == hash && equal(table->slots[i].item, key))
            return table->slots[i].item;
    return NULL;
}

void rw_table_prefetch(const rw_table *table, uint64_t hash) {
    if (table->slots)
        __builtin_prefetch(&table->slots[hash & (table->capacity - 1)]);
}

static void place(slot *slots, size_t mask, slot entry) {
    size_t i = entry.hash & mask;
    while (slots[i].item)
        i = (i + 1) & mask;
    slots[i] = entry;
}

void rw_table_reserve(rw_table *table, rw_arena *arena, size_t count) {
    if (2 * count <= table->capacity)
        return;
    size_t capacity = 16;
    while (capacity < 2 * count)
        capacity *= 2;
    slot *slots = rw_block_alloc(arena, capacity, sizeof *slots);
    memset(slots, 0, capacity * sizeof *slots);
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].item)
            place(slots, capacity - 1, table->slots[i]);
    rw_block_free(table->slots);
    table->slots = slots;
    table->capacity = capacity;
}

void rw_table_add(rw_table *table, rw_arena *arena, uint64_t hash, void *item) {
    rw_table_reserve(table, arena, table->count + 1);
    place(table->slots, table->capacity - 1, (slot){hash, item});
    table->count++;
}

void rw_table_remove(rw_table *table, uint64_t hash, const void *item) {
    if (!table->count)
        return;
    size_t mask = table->capacity - 1, gap = hash & mask;
    for (; table->slots[gap].item != item; gap = (gap + 1) & mask)
        if (!table->slots[gap].item)
            return;
    // Later entries move back over the gap, unless that would put them before their home.
    for (size_t i = (gap + 1) & mask; table->slots[i].item; i = (i + 1) & mask)
        if (((i - table->slots[i].hash) & mask) >= ((i - gap) & mask)) {
            table->slots[gap] = table->slots[i];
            gap = i;
        }
    table->slots[gap].item = NULL;
    table->count--;
}

void rw_table_clear(rw_table *table) {
    if (table->count)
        memset(table->slots, 0, table->capacity * sizeof *table->slots);
    table->count = 0;
}

static bool same_pointer(const void *item, const void *key) {
    return item == key;
}

bool rw_pointer_set_has(const rw_table *set, const void *pointer) {
    return rw_table_find(set, rw_hash_pointer(pointer), same_pointer, pointer);
}

bool rw_pointer_set_add(rw_table *set, rw_arena *arena, const void *pointer) {
    if (!pointer || rw_pointer_set_has(set, pointer))
        return false;
    rw_table_add(set, arena, rw_hash_pointer(pointer), (void *)pointer);
    return true;
}
