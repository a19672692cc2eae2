#include "graph/symbols.h"

#include "graph/tensor.h"

#include <string.h>

typedef struct record_key {
    rw_record_kind kind;
    const int64_t *words;
    int count;
} record_key;

rw_shapes *rw_shapes_create(rw_arena *arena) {
    rw_shapes *shapes = RW_NEW(arena, rw_shapes, 1);
    shapes->arena = arena;
    return shapes;
}

uint32_t rw_shapes_new_identity(rw_shapes *shapes) {
    return ++shapes->last_identity;
}

static bool record_equal(const void *item, const void *wanted) {
    const rw_record *record = item;
    const record_key *key = wanted;
    if (record->kind != key->kind || record->count != key->count)
        return false;
    for (int i = 0; i < key->count; i++)
        if (record->words[i] != key->words[i])
            return false;
    return true;
}

const rw_record *rw_record_intern(rw_shapes *shapes, rw_record_kind kind, const int64_t *words,
                                  int count) {
    size_t bytes = (size_t)count * sizeof *words;
    uint64_t hash = rw_hash(words, bytes, 0) + kind;
    rw_record *record =
        rw_table_find(&shapes->table, hash, record_equal, &(record_key){kind, words, count});
    if (record)
        return record;
    record = rw_alloc(shapes->arena, 1, sizeof *record + bytes);
    record->key = RW_DIM_BAND + (int64_t)shapes->records.count;
    record->kind = kind;
    record->count = count;
    if (count)
        memcpy(record->words, words, bytes);
    record->shape = kind == RW_RECORD_SHAPE
                        ? (rw_shape){count, rw_count_sizes(count, words), record->words}
                        : (rw_shape){-1, -1, record->words};
    RW_PUSH(shapes->arena, shapes->records, record);
    rw_table_add(&shapes->table, shapes->arena, hash, record);
    return record;
}

const rw_record *rw_record_tagged(rw_shapes *shapes, rw_record_kind kind, const char *tag,
                                  const rw_dim *arguments, int count) {
    enum { MOST = 32 };
    int64_t words[1 + MOST] = {(int64_t)rw_hash_text(tag)};
    if (count > MOST) {
        words[1] = rw_record_intern(shapes, RW_RECORD_INTEGER, arguments, count)->key;
        return rw_record_intern(shapes, kind, words, 2);
    }
    for (int i = 0; i < count; i++)
        words[1 + i] = arguments[i];
    return rw_record_intern(shapes, kind, words, 1 + count);
}

static int insert_sorted(rw_dim *set, int count, rw_dim member) {
    int place = 0;
    while (place < count && set[place] < member)
        place++;
    if (place < count && set[place] == member)
        return count;
    memmove(set + place + 1, set + place, (size_t)(count - place) * sizeof *set);
    set[place] = member;
    return count + 1;
}

int rw_record_unite(const rw_shapes *shapes, rw_record_kind kind, rw_dim key, rw_dim *set,
                    int count) {
    const rw_record *record = rw_record_of(shapes, key);
    if (record->kind != kind)
        return insert_sorted(set, count, key);
    for (int i = 0; i < record->count; i++)
        count = insert_sorted(set, count, record->words[i]);
    return count;
}
