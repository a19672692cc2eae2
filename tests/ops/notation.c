#include "tests/ops/notation.h"

#include <check.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>

static rw_dtype parse_dtype(const char *text, size_t length) {
    for (rw_dtype dtype = RW_F32; dtype <= RW_STRING; dtype++)
        if (strlen(rw_dtype_name(dtype)) == length && !strncmp(rw_dtype_name(dtype), text, length))
            return dtype;
    ck_abort_msg("no dtype in `%s`", text);
}

// Gives the rank.
static int parse_sizes(const char *bracket, int64_t *sizes) {
    if (bracket[1] == '.')
        return -1;
    int rank = 0;
    for (const char *at = bracket; *at != ']' && at[1] != ']'; at += 1 + strcspn(at + 1, ",]"))
        sizes[rank++] = at[1] == '?' ? -1 : strtoll(at + 1, NULL, 10);
    return rank;
}

static void parse_element(rw_tensor *tensor, int64_t index, const char *text) {
    if (rw_dtype_is_float(tensor->dtype))
        rw_tensor_set_real(tensor, index, g_ascii_strtod(text, NULL));
    else
        rw_tensor_set_integer(tensor, index, (int64_t)strtoull(text, NULL, 10));
}

rw_tensor parse_tensor(rw_arena *arena, const char *text) {
    const char *bracket = strchr(text, '['), *colon = strchr(text, ':');
    ck_assert_msg(bracket, "`%s` is not a tensor", text);
    rw_tensor tensor = {.dtype = parse_dtype(text, bracket - text)};
    tensor.rank = parse_sizes(bracket, tensor.sizes);
    if (!colon)
        return tensor;
    tensor = *rw_tensor_new(arena, tensor.dtype, tensor.rank, tensor.sizes);
    g_auto(GStrv) elements = g_strsplit(colon + 1, ",", -1);
    int64_t given = g_strv_length(elements), count = rw_tensor_count(&tensor);
    ck_assert_msg(given == count || given == 1 || !rw_dtype_size(tensor.dtype),
                  "`%s` has the wrong count of elements", text);
    for (int64_t i = 0; given && i < count; i++)
        parse_element(&tensor, i, elements[i % given]);
    return tensor;
}

static int64_t parse_integer(rw_attr_kind kind, const char *text) {
    if (kind == RW_ATTR_TYPE)
        return parse_dtype(text, strlen(text));
    return kind == RW_ATTR_BOOL ? !strcmp(text, "true") : strtoll(text, NULL, 10);
}

static rw_attr parse_list(rw_arena *arena, rw_attr list, const char *text) {
    g_auto(GStrv) items = g_regex_split_simple(",(?![^[]*])", text, 0, 0);
    list.count = (int)g_strv_length(items);
    int64_t *integers = RW_NEW(arena, int64_t, list.count);
    float *floats = RW_NEW(arena, float, list.count);
    rw_bytes *strings = RW_NEW(arena, rw_bytes, list.count);
    rw_sizes *shapes = RW_NEW(arena, rw_sizes, list.count);
    list.ints = integers;
    for (int i = 0; i < list.count; i++) {
        int64_t *sizes = RW_NEW(arena, int64_t, RW_MAX_RANK);
        size_t length = strlen(items[i]);
        if (list.kind == RW_ATTR_FLOAT) {
            floats[i] = (float)g_ascii_strtod(items[i], NULL);
            list.floats = floats;
        } else if (list.kind == RW_ATTR_STRING) {
            strings[i] = (rw_bytes){rw_copy_text(arena, items[i], length), length};
            list.strings = strings;
        } else if (list.kind == RW_ATTR_SHAPE) {
            shapes[i] = (rw_sizes){parse_sizes(items[i], sizes), sizes, NULL};
            list.shapes = shapes;
        } else {
            integers[i] = parse_integer(list.kind, items[i]);
        }
    }
    return list;
}

rw_attr parse_attr(rw_arena *arena, const rw_op *op, const char *text) {
    size_t length = strcspn(text, "=");
    const char *name = rw_copy_text(arena, text, length);
    const rw_attr_declaration *declared = rw_op_attr(op, name);
    if (!declared)
        return rw_int_attr(name, parse_integer(RW_ATTR_INT, text + length + 1));
    rw_attr list = {.name = declared->value.name, .kind = declared->value.kind, .is_list = true};
    const char *value = rw_format(arena, "%s", text + length + 1);
    if (!declared->value.is_list && list.kind == RW_ATTR_STRING)
        return rw_string_attr(list.name, value);
    list = parse_list(arena, list, value);
    rw_attr attr = declared->value.is_list ? list : rw_attr_item(&list, 0);
    attr.name = list.name;
    return attr;
}
