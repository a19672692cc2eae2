// The memory of one compilation, which is freed all at once.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct pool pool;

pool *pool_new(void);
void pool_free(pool *memory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pool, pool_free)

void *pool_alloc(pool *memory, size_t size); // Zeroed.
void *pool_copy(pool *memory, const void *data, size_t size);
#define NEW(memory, type, ...) ((type *)pool_copy(memory, &(type){__VA_ARGS__}, sizeof(type)))

G_GNUC_PRINTF(2, 3) char *pool_format(pool *memory, const char *format, ...);
char *pool_take(pool *memory, char *text); // Takes over text from g_malloc.
GHashTable *pool_table(pool *memory, GHashFunc hash, GEqualFunc equal);
GString *pool_string(pool *memory);

// All zeros is an empty one. The fields are named as GPtrArray's, so that EACH serves both.
typedef struct vector {
    void **pdata;
    guint len;
} vector;

void vector_push(pool *memory, vector *list, const void *item);
bool vector_has(const vector *list, const void *item);

// Declares `item`, and `item_index` beside it.
#define EACH(type, item, list)                                                                     \
    for (guint item##_index = 0, item##_done = 1; item##_done && item##_index < (list)->len;       \
         item##_index++)                                                                           \
        for (type *item = (item##_done = 0, (list)->pdata[item##_index]); !item##_done;            \
             item##_done = 1)
