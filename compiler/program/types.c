#include "compiler/program/types.h"

#include "dsl/source.h"

const base_type_info base_types[BASE_TYPE_COUNT] = {
    [TYPE_NONE] = {"none", "RW_TERM_NONE", NULL},
    [TYPE_ANY] = {"any", "RW_TERM_NONE", NULL},
    [TYPE_BOOL] = {"bool", "RW_TERM_BOOL", "RW_ATTR_BOOL"},
    [TYPE_INT] = {"int", "RW_TERM_INT", "RW_ATTR_INT"},
    [TYPE_FLOAT] = {"float", "RW_TERM_FLOAT", "RW_ATTR_FLOAT"},
    [TYPE_STRING] = {"string", "RW_TERM_STRING", "RW_ATTR_STRING"},
    [TYPE_DTYPE] = {"type", "RW_TERM_DTYPE", "RW_ATTR_TYPE"},
    [TYPE_VALUE] = {"value", "RW_TERM_VALUE", NULL},
    [TYPE_OP] = {"op", "RW_TERM_OP", NULL},
    [TYPE_SHAPE] = {"shape", "RW_TERM_SHAPE", "RW_ATTR_SHAPE"},
    [TYPE_TENSOR] = {"tensor", "RW_TERM_TENSOR", "RW_ATTR_TENSOR"},
    [TYPE_GRAPH] = {"graph", "RW_TERM_GRAPH", "RW_ATTR_GRAPH"},
    [TYPE_FUNC] = {"func", "RW_TERM_ATTR", "RW_ATTR_FUNC"},
    [TYPE_RECORD] = {"record", "RW_TERM_NONE", NULL},
};

const char *type_text(pool *memory, type of) {
    const char *text = of.base == TYPE_NONE && of.list_depth ? "" : base_types[of.base].name;
    if (of.record)
        text = of.record->name;
    for (int i = 0; i < of.list_depth; i++)
        text = pool_format(memory, "[%s]", text);
    return text;
}

bool type_is(type of, base_type base) {
    return of.base == base && of.list_depth == 0;
}

bool types_equal(type a, type b) {
    return a.base == b.base && a.list_depth == b.list_depth && a.record == b.record;
}

type list_of(type item) {
    return (type){item.base, item.list_depth + 1, item.record};
}

// Such a term can turn out to be lists of any depth.
static bool is_open(base_type base) {
    return base == TYPE_NONE || base == TYPE_ANY || base == TYPE_VALUE || base == TYPE_TENSOR;
}

static type shape_as_list(type of) {
    return of.base == TYPE_SHAPE ? (type){TYPE_INT, of.list_depth + 1, NULL} : of;
}

bool type_has_items(type of) {
    return shape_as_list(of).list_depth > 0 || is_open(of.base);
}

type item_type(type list) {
    if (type_is(list, TYPE_SHAPE))
        return SCALAR(TYPE_INT);
    if (list.list_depth == 0 || (list.base == TYPE_NONE && list.list_depth == 1))
        return SCALAR(TYPE_ANY);
    return (type){list.base, list.list_depth - 1, list.record};
}

bool type_is_numeric(type of) {
    return of.list_depth == 0 && (is_open(of.base) || of.base == TYPE_INT || of.base == TYPE_FLOAT);
}

bool type_makes_values(type of) {
    return of.base != TYPE_STRING && of.base != TYPE_DTYPE && of.base != TYPE_OP &&
           of.base != TYPE_GRAPH && of.base != TYPE_FUNC && of.base != TYPE_RECORD;
}

static bool base_fits(base_type from, base_type to) {
    return from == to || (from == TYPE_INT && to == TYPE_FLOAT) ||
           (from == TYPE_OP && to == TYPE_STRING) ||
           (from == TYPE_VALUE && (to == TYPE_STRING || to == TYPE_OP || to == TYPE_TENSOR));
}

bool type_fits(type from, type to) {
    from = shape_as_list(from);
    to = shape_as_list(to);
    if (to.base == TYPE_ANY)
        return from.list_depth >= to.list_depth || is_open(from.base);
    bool wants_data = to.base == TYPE_BOOL || to.base == TYPE_INT || to.base == TYPE_FLOAT;
    if (from.base == TYPE_NONE || from.base == TYPE_ANY || (wants_data && is_open(from.base)))
        return from.list_depth <= to.list_depth;
    return from.list_depth == to.list_depth && from.record == to.record &&
           base_fits(from.base, to.base);
}

bool type_needs_conversion(type from, type to) {
    if (to.base == TYPE_ANY)
        return from.list_depth < to.list_depth;
    return from.base != TYPE_NONE && !types_equal(from, to);
}

type type_join(type a, type b) {
    if (types_equal(a, b))
        return a;
    if (a.base == TYPE_NONE && type_fits(a, b) && a.list_depth <= b.list_depth)
        return b;
    if (b.base == TYPE_NONE && type_fits(b, a) && b.list_depth <= a.list_depth)
        return a;
    return (type){TYPE_ANY, MIN(a.list_depth, b.list_depth), NULL};
}

const char *const dtype_names[] = {"f16",  "bf16", "f32",  "f64",    "i8",  "i16",
                                   "i32",  "i64",  "u8",   "u16",    "u32", "u64",
                                   "bool", "c64",  "c128", "string", NULL};

const char *dtype_constant(const char *name) {
    static const char *const constants[] = {
        "RW_F16", "RW_BF16", "RW_F32", "RW_F64", "RW_I8",   "RW_I16", "RW_I32",  "RW_I64",
        "RW_U8",  "RW_U16",  "RW_U32", "RW_U64", "RW_BOOL", "RW_C64", "RW_C128", "RW_STRING"};
    for (size_t i = 0; i < G_N_ELEMENTS(constants); i++)
        if (g_str_equal(dtype_names[i], name))
            return constants[i];
    return NULL;
}
