// The static types of expressions.
#pragma once

#include "compiler/program/pool.h"

typedef enum base_type {
    TYPE_NONE, // Of `none`, and inside a list, of `[]`. It fits every type.
    TYPE_ANY,  // Checked at run time.
    TYPE_BOOL,
    TYPE_INT,
    TYPE_FLOAT,
    TYPE_STRING,
    TYPE_DTYPE,
    TYPE_VALUE,
    TYPE_OP,
    TYPE_SHAPE,
    TYPE_TENSOR,
    TYPE_GRAPH,
    TYPE_FUNC,
    TYPE_RECORD, // At run time, a list of its fields that keeps each `none`.
    BASE_TYPE_COUNT,
} base_type;

typedef struct record {
    const char *name;
    const GPtrArray *fields; // Of ast_parameter.
    const struct module *home;
} record;

typedef struct type {
    base_type base;
    int list_depth;
    const record *record; // Of TYPE_RECORD.
} type;

#define SCALAR(base) ((type){base, 0, NULL})

typedef struct base_type_info {
    const char *name;      // In the language.
    const char *term_kind; // The rw_term_kind to convert to.
    const char *attr_kind; // The rw_attr_kind, or NULL if no attribute has this type.
} base_type_info;
extern const base_type_info base_types[BASE_TYPE_COUNT];

const char *type_text(pool *memory, type of);

bool type_is(type of, base_type base); // And is no list.
bool types_equal(type a, type b);
type list_of(type item);

// Whether it can be indexed, and what that gives. A value's items are its data.
bool type_has_items(type of);
type item_type(type list);

// Whether it holds values, or data for constants.
bool type_makes_values(type of);

// Whether arithmetic can read a number from it.
bool type_is_numeric(type of);

// Whether a term of type `from` can be given where `to` is wanted, and whether it then changes.
bool type_fits(type from, type to);
bool type_needs_conversion(type from, type to);

// The type of what may be either.
type type_join(type a, type b);

// The rw_dtype that a name such as `f32` stands for, as C; or NULL.
const char *dtype_constant(const char *name);
extern const char *const dtype_names[]; // NULL ends it.
