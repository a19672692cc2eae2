#include "compiler/lsp/values.h"

#include <string.h>

GVariant *null_value(void) {
    return g_variant_new_maybe(G_VARIANT_TYPE_VARIANT, NULL);
}

GVariant *text_value(const char *text) {
    if (!text)
        return NULL;
    // JSON-GLib 1.6 writes this one control code without an escape, which is no JSON.
    return g_variant_new_take_string(g_strdelimit(g_utf8_make_valid(text, -1), "\x1f", ' '));
}

GVariant *number_value(int64_t number) {
    return g_variant_new_int64(number);
}

GVariant *list_value(GPtrArray *items) {
    for (guint i = 0; i < items->len; i++)
        items->pdata[i] = g_variant_new_variant(items->pdata[i]);
    GVariant *list =
        g_variant_new_array(G_VARIANT_TYPE_VARIANT, (GVariant **)items->pdata, items->len);
    g_ptr_array_unref(items);
    return list;
}

GVariant *list_value_of(GVariant *first, ...) {
    GPtrArray *items = g_ptr_array_new();
    va_list rest;
    va_start(rest, first);
    for (GVariant *item = first; item; item = va_arg(rest, GVariant *))
        g_ptr_array_add(items, item);
    va_end(rest);
    return list_value(items);
}

GVariant *object_value(const char *first_name, ...) {
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    va_list rest;
    va_start(rest, first_name);
    for (const char *name = first_name; name; name = va_arg(rest, const char *)) {
        GVariant *value = va_arg(rest, GVariant *);
        if (value)
            g_ptr_array_add(members, g_variant_new_dict_entry(g_variant_new_string(name),
                                                              g_variant_new_variant(value)));
    }
    va_end(rest);
    return g_variant_new_array((const GVariantType *)"{sv}", (GVariant **)members->pdata,
                               members->len);
}

GVariant *get_value(GVariant *object, const char *path, const GVariantType *type) {
    if (!object || !g_variant_is_of_type(object, G_VARIANT_TYPE_VARDICT))
        return NULL;
    const char *dot = strchr(path, '.');
    if (!dot)
        return g_variant_lookup_value(object, path, type);
    g_autofree char *name = g_strndup(path, dot - path);
    g_autoptr(GVariant) inner = g_variant_lookup_value(object, name, NULL);
    return get_value(inner, dot + 1, type);
}

const char *get_text(GVariant *object, const char *path) {
    g_autoptr(GVariant) value = get_value(object, path, G_VARIANT_TYPE_STRING);
    return value ? g_variant_get_string(value, NULL) : NULL;
}

int64_t get_number(GVariant *object, const char *path) {
    g_autoptr(GVariant) value = get_value(object, path, G_VARIANT_TYPE_INT64);
    return value ? g_variant_get_int64(value) : -1;
}

bool get_flag(GVariant *object, const char *path) {
    g_autoptr(GVariant) value = get_value(object, path, G_VARIANT_TYPE_BOOLEAN);
    return value && g_variant_get_boolean(value);
}
