#include "terms/map.h"

typedef struct rw_map_entry {
    const void *key;
    void *value;
} entry;

static entry *find(const rw_map *map, const void *key) {
    size_t at = (size_t)(((uintptr_t)key * 0x9e3779b97f4a7c15U) >> 32);
    while (map->entries[at &= map->capacity - 1].key && map->entries[at].key != key)
        at++;
    return &map->entries[at];
}

void *rw_map_get(const rw_map *map, const void *key) {
    return map->count ? find(map, key)->value : NULL;
}

static void grow(rw_map *map) {
    rw_map old = *map;
    map->capacity = old.capacity ? 4 * old.capacity : 16;
    map->entries = RW_NEW(map->arena, entry, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].key)
            *find(map, old.entries[i].key) = old.entries[i];
}

bool rw_map_put(rw_map *map, const void *key, void *value) {
    if (2 * map->count >= map->capacity)
        grow(map);
    entry *place = find(map, key);
    bool is_new = !place->key;
    *place = (entry){key, value};
    map->count += is_new;
    return is_new;
}
