// JSON values, which jsonrpc-glib holds as GVariants.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// These give floating references, and take over those that they are given.
GVariant *null_value(void);
GVariant *text_value(const char *text); // Of any bytes. NULL gives NULL.
GVariant *number_value(int64_t number);
GVariant *list_value(GPtrArray *items); // Frees the array too.
#define TRUE_VALUE g_variant_new_boolean(true)

// Of names and values in turn. A name whose value is NULL is left out.
G_GNUC_NULL_TERMINATED GVariant *object_value(const char *first_name, ...);
#define OBJECT(...) object_value(__VA_ARGS__, NULL)

G_GNUC_NULL_TERMINATED GVariant *list_value_of(GVariant *first, ...);
#define LIST(...) list_value_of(__VA_ARGS__, NULL)

// `path` has dots between names. If what is there has not the right type, these give NULL, -1 or
// false. `type` may be NULL, for any.
GVariant *get_value(GVariant *object, const char *path, const GVariantType *type);
const char *get_text(GVariant *object, const char *path); // It lasts as long as the object.
int64_t get_number(GVariant *object, const char *path);
bool get_flag(GVariant *object, const char *path);
