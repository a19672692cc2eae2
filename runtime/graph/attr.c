#include "graph/compact.h"

#include <string.h>

rw_attr rw_bool_attr(const char *name, bool value) {
    return (rw_attr){.name = name, .kind = RW_ATTR_BOOL, .i = value};
}

rw_attr rw_int_attr(const char *name, int64_t value) {
    return (rw_attr){.name = name, .kind = RW_ATTR_INT, .i = value};
}

rw_attr rw_type_attr(const char *name, rw_dtype value) {
    return (rw_attr){.name = name, .kind = RW_ATTR_TYPE, .i = value};
}

rw_attr rw_float_attr(const char *name, float value) {
    return (rw_attr){.name = name, .kind = RW_ATTR_FLOAT, .f = value};
}

rw_attr rw_string_attr(const char *name, const char *value) {
    return (rw_attr){.name = name, .kind = RW_ATTR_STRING, .s = {value, strlen(value)}};
}

rw_attr rw_ints_attr(const char *name, const int64_t *values, int count) {
    return (rw_attr){
        .name = name, .kind = RW_ATTR_INT, .is_list = true, .count = count, .ints = values};
}

rw_attr rw_shape_attr(const char *name, const rw_sizes *value) {
    return (rw_attr){.name = name, .kind = RW_ATTR_SHAPE, .shape = value};
}

rw_attr rw_tensor_attr(const char *name, const rw_tensor *value) {
    return (rw_attr){.name = name, .kind = RW_ATTR_TENSOR, .tensor = value};
}

rw_attr rw_attr_item(const rw_attr *list, int index) {
    rw_attr item = {.name = list->name, .kind = list->kind};
    switch ((rw_attr_kind)list->kind) {
    case RW_ATTR_BOOL:
    case RW_ATTR_INT:
    case RW_ATTR_TYPE: item.i = list->ints[index]; break;
    case RW_ATTR_FLOAT: item.f = list->floats[index]; break;
    case RW_ATTR_OPAQUE:
    case RW_ATTR_STRING: item.s = list->strings[index]; break;
    case RW_ATTR_SHAPE: item.shape = &list->shapes[index]; break;
    case RW_ATTR_TENSOR: item.tensor = &list->tensors[index]; break;
    case RW_ATTR_GRAPH: item.graph = list->graphs[index]; break;
    case RW_ATTR_FUNC: item.func = &list->funcs[index]; break;
    }
    return item;
}

static const char *copy_string(rw_arena *arena, const char *text) {
    return text ? rw_copy_text(arena, text, strlen(text)) : NULL;
}

static rw_bytes copy_bytes(rw_arena *arena, rw_bytes bytes) {
    return (rw_bytes){rw_copy_text(arena, bytes.data, bytes.size), bytes.size};
}

static void own_sizes(rw_arena *arena, rw_sizes *shape) {
    size_t rank = shape->rank > 0 ? (size_t)shape->rank : 0;
    shape->sizes = rw_duplicate(arena, shape->sizes, rank, sizeof *shape->sizes);
    if (!shape->labels)
        return;
    const char **labels = RW_NEW(arena, const char *, rank);
    for (size_t axis = 0; axis < rank; axis++)
        labels[axis] = copy_string(arena, shape->labels[axis]);
    shape->labels = labels;
}

static void own_func(rw_arena *arena, rw_func *func) {
    rw_attr *attrs = RW_NEW(arena, rw_attr, (size_t)func->attr_count);
    for (int i = 0; i < func->attr_count; i++)
        attrs[i] = rw_attr_copy(arena, &func->attrs[i]);
    func->name = copy_string(arena, func->name);
    func->attrs = attrs;
}

// Copies an array of values of one kind, and what they point at.
static const void *copy_items(rw_arena *arena, rw_attr_kind kind, const void *items, int count) {
    static const size_t sizes[] = {
        [RW_ATTR_OPAQUE] = sizeof(rw_bytes), [RW_ATTR_BOOL] = sizeof(int64_t),
        [RW_ATTR_INT] = sizeof(int64_t),     [RW_ATTR_TYPE] = sizeof(int64_t),
        [RW_ATTR_FLOAT] = sizeof(float),     [RW_ATTR_STRING] = sizeof(rw_bytes),
        [RW_ATTR_SHAPE] = sizeof(rw_sizes),  [RW_ATTR_TENSOR] = sizeof(rw_tensor),
        [RW_ATTR_GRAPH] = sizeof(void *),    [RW_ATTR_FUNC] = sizeof(rw_func),
    };
    void *copy = rw_duplicate(arena, items, (size_t)count, sizes[kind]);
    rw_bytes *strings = copy;
    rw_tensor *tensors = copy;
    for (int i = 0; i < count; i++)
        if (kind == RW_ATTR_STRING || kind == RW_ATTR_OPAQUE)
            strings[i] = copy_bytes(arena, strings[i]);
        else if (kind == RW_ATTR_SHAPE)
            own_sizes(arena, (rw_sizes *)copy + i);
        else if (kind == RW_ATTR_FUNC)
            own_func(arena, (rw_func *)copy + i);
        else if (kind == RW_ATTR_TENSOR && tensors[i].data)
            tensors[i].data = rw_duplicate(arena, tensors[i].data, rw_tensor_bytes(&tensors[i]), 1);
    return copy;
}

rw_attr rw_attr_copy(rw_arena *arena, const rw_attr *attr) {
    rw_attr copy = *attr;
    rw_attr_kind kind = attr->kind;
    copy.name = copy_string(arena, attr->name);
    // The union's pointers share one place, so `ints` stands for whichever is in use.
    if (attr->is_list || attr->is_compact)
        copy.ints = copy_items(arena, kind, attr->ints, attr->is_list ? attr->count : 2);
    else if (kind == RW_ATTR_SHAPE || kind == RW_ATTR_TENSOR || kind == RW_ATTR_FUNC)
        copy.ints = copy_items(arena, kind, attr->ints, 1);
    else if (kind == RW_ATTR_STRING || kind == RW_ATTR_OPAQUE)
        copy.s = copy_bytes(arena, attr->s);
    return copy;
}

static const char *label_of(const rw_sizes *shape, int axis) {
    return shape->labels && shape->labels[axis] ? shape->labels[axis] : "";
}

static bool sizes_equal(const rw_sizes *a, const rw_sizes *b) {
    if (a->rank != b->rank)
        return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->sizes[axis] != b->sizes[axis] || strcmp(label_of(a, axis), label_of(b, axis)) != 0)
            return false;
    return true;
}

static bool funcs_equal(const rw_func *a, const rw_func *b) {
    if (strcmp(a->name, b->name) != 0 || a->attr_count != b->attr_count)
        return false;
    for (int i = 0; i < a->attr_count; i++) {
        const rw_attr *other = rw_find_attr(b->attrs, b->attr_count, a->attrs[i].name);
        if (!other || !rw_attr_equal(&a->attrs[i], other))
            return false;
    }
    return true;
}

static uint32_t float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static bool lists_equal(const rw_attr *a, const rw_attr *b) {
    if (!a->is_list || !b->is_list || a->count != b->count)
        return false;
    for (int i = 0; i < a->count; i++) {
        rw_attr left = rw_attr_item(a, i), right = rw_attr_item(b, i);
        if (!rw_attr_equal(&left, &right))
            return false;
    }
    return true;
}

bool rw_attr_equal(const rw_attr *a, const rw_attr *b) {
    if (a->is_list || b->is_list)
        return lists_equal(a, b);
    if (a->kind != b->kind)
        return false;
    switch ((rw_attr_kind)a->kind) {
    case RW_ATTR_FLOAT: return float_bits(a->f) == float_bits(b->f);
    case RW_ATTR_OPAQUE:
    case RW_ATTR_STRING:
        return a->s.size == b->s.size && (!a->s.size || !memcmp(a->s.data, b->s.data, a->s.size));
    case RW_ATTR_SHAPE: return sizes_equal(a->shape, b->shape);
    case RW_ATTR_TENSOR:
        if (a->is_compact && b->is_compact)
            return rw_tensor_same_type(a->tensor, b->tensor) &&
                   rw_tensor_equal(rw_attr_start(a), rw_attr_start(b));
        return rw_tensor_equal(a->tensor, b->tensor);
    case RW_ATTR_GRAPH: return a->graph == b->graph;
    case RW_ATTR_FUNC: return funcs_equal(a->func, b->func);
    default: return a->i == b->i;
    }
}

uint64_t rw_attr_hash(const rw_attr *attr) {
    if (attr->is_list) {
        uint64_t hash = 0;
        for (int i = 0; i < attr->count; i++) {
            rw_attr item = rw_attr_item(attr, i);
            hash = hash * 1000003 + rw_attr_hash(&item) + 1;
        }
        return hash;
    }
    switch ((rw_attr_kind)attr->kind) {
    case RW_ATTR_FLOAT: return rw_hash(&attr->f, sizeof attr->f, 0);
    case RW_ATTR_OPAQUE:
    case RW_ATTR_STRING: return rw_hash(attr->s.data, attr->s.size, 0);
    case RW_ATTR_SHAPE:
        return attr->shape->rank <= 0
                   ? 0
                   : rw_hash(attr->shape->sizes, (size_t)attr->shape->rank * sizeof(int64_t), 0);
    case RW_ATTR_TENSOR:
        return rw_tensor_hash(attr->is_compact ? rw_attr_start(attr) : attr->tensor);
    case RW_ATTR_GRAPH: return rw_hash_pointer(attr->graph);
    case RW_ATTR_FUNC: return rw_hash_text(attr->func->name);
    default: return rw_hash(&attr->i, sizeof attr->i, 0);
    }
}
