#include "compiler/program/pool.h"

#include <string.h>

enum { CHUNK_BYTES = 1 << 20 };

struct pool {
    GPtrArray *blocks, *tables, *strings;
    char *next;
    size_t left;
};

static void free_string(void *text) {
    g_string_free(text, true);
}

pool *pool_new(void) {
    pool *memory = g_new0(pool, 1);
    memory->blocks = g_ptr_array_new_with_free_func(g_free);
    memory->tables = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    memory->strings = g_ptr_array_new_with_free_func(free_string);
    return memory;
}

void pool_free(pool *memory) {
    g_ptr_array_unref(memory->blocks);
    g_ptr_array_unref(memory->tables);
    g_ptr_array_unref(memory->strings);
    g_free(memory);
}

void *pool_alloc(pool *memory, size_t size) {
    size = (size + 7) & ~(size_t)7;
    if (size >= memory->left) {
        memory->left = MAX(size, CHUNK_BYTES);
        memory->next = pool_take(memory, g_malloc0(memory->left));
    }
    void *result = memory->next;
    memory->next += size;
    memory->left -= size;
    return result;
}

void *pool_copy(pool *memory, const void *data, size_t size) {
    return memcpy(pool_alloc(memory, size), data, size);
}

char *pool_format(pool *memory, const char *format, ...) {
    char brief[256];
    va_list arguments;
    va_start(arguments, format);
    size_t length = g_vsnprintf(brief, sizeof brief, format, arguments);
    va_end(arguments);
    if (length < sizeof brief)
        return pool_copy(memory, brief, length + 1);
    va_start(arguments, format);
    char *text = pool_take(memory, g_strdup_vprintf(format, arguments));
    va_end(arguments);
    return text;
}

char *pool_take(pool *memory, char *text) {
    g_ptr_array_add(memory->blocks, text);
    return text;
}

GHashTable *pool_table(pool *memory, GHashFunc hash, GEqualFunc equal) {
    GHashTable *table = g_hash_table_new(hash, equal);
    g_ptr_array_add(memory->tables, table);
    return table;
}

GString *pool_string(pool *memory) {
    GString *text = g_string_new(NULL);
    g_ptr_array_add(memory->strings, text);
    return text;
}

// The capacity is the length, rounded up to a power of two.
void vector_push(pool *memory, vector *list, const void *item) {
    if ((list->len & (list->len - 1)) == 0) {
        void **grown = pool_alloc(memory, MAX(2 * list->len, 1) * sizeof *grown);
        for (guint i = 0; i < list->len; i++)
            grown[i] = list->pdata[i];
        list->pdata = grown;
    }
    list->pdata[list->len++] = (void *)item;
}

bool vector_has(const vector *list, const void *item) {
    EACH (const void, other, list)
        if (other == item)
            return true;
    return false;
}
