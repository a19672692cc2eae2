// The syntax tree of a rule file. It records what was written and resolves no name.
// Every list is a GPtrArray, empty rather than NULL. Optional parts are NULL when left out.
#pragma once

#include "dsl/source.h"

// The parser refuses a deeper tree, so passes over one may recurse.
enum { MAX_NESTING = 200 };

typedef struct ast_expr ast_expr;
typedef struct ast_pattern ast_pattern;

typedef struct ast_name {
    const char *text; // May hold dots.
    location place;
} ast_name;

// `[[int]]` is the name `int` at depth 2.
typedef struct ast_type {
    ast_name *name;
    int list_depth;
} ast_type;

// `x`, or `[x, y]`, which takes a list apart.
typedef struct ast_binder {
    GPtrArray *names; // Of ast_name.
    bool unpacks;
} ast_binder;

typedef enum ast_clause_kind { CLAUSE_IF, CLAUSE_LET, CLAUSE_FOR } ast_clause_kind;

// `if value`, `let binder = value` or `for binder in value`.
typedef struct ast_clause {
    ast_clause_kind kind;
    location place;
    ast_binder *binder;
    ast_expr *value;
} ast_clause;

// ---- Expressions

typedef enum ast_operator {
    OPERATOR_OR,
    OPERATOR_AND,
    OPERATOR_EQUAL,
    OPERATOR_NOT_EQUAL,
    OPERATOR_LESS,
    OPERATOR_LESS_EQUAL,
    OPERATOR_GREATER,
    OPERATOR_GREATER_EQUAL,
    OPERATOR_IN,
    OPERATOR_NOT_IN,
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_MULTIPLY,
    OPERATOR_DIVIDE,
    OPERATOR_FLOOR_DIVIDE,
    OPERATOR_MODULO,
} ast_operator;

typedef enum ast_expr_kind {
    EXPR_NONE,
    EXPR_BOOL,          // `integer`.
    EXPR_INT,           // `integer`.
    EXPR_FLOAT,         // `real`.
    EXPR_STRING,        // `text`, with escapes undone and no NUL.
    EXPR_NAME,          // `name`.
    EXPR_LIST,          // `[items]`.
    EXPR_SPREAD,        // `first...`, only among `items`.
    EXPR_COMPREHENSION, // `[first clauses]`.
    EXPR_CALL,          // `name(items) { attrs }`.
    EXPR_BARE_OP,       // `name { attrs }`.
    EXPR_FIELD,         // `first.name`.
    EXPR_PORT,          // `first.integer`.
    EXPR_INDEX,         // `first[second]`.
    EXPR_SLICE,         // `first[second:third]`, either bound optional.
    EXPR_NEGATE,        // `-first`.
    EXPR_NOT,           // `not first`.
    EXPR_BINARY,        // `first operation second`.
    EXPR_IS,            // `first is pattern`; `is not` has a PATTERN_NOT.
    EXPR_IF,            // `if first then second else third`.
    EXPR_LET,           // `let binder = first; second`.
    EXPR_REQUIRE,       // `require first else "text"; second`, the text optional.
} ast_expr_kind;

// `name = value`, or `..name` if there is no value.
typedef struct ast_attr {
    ast_name *name;
    ast_expr *value;
} ast_attr;

// Lists that its kind does not use are NULL.
struct ast_expr {
    ast_expr_kind kind;
    ast_operator operation;
    location place; // All of it.
    int height;     // Of the tree below.
    int64_t integer;
    double real;
    const char *text;
    ast_name *name;
    ast_expr *first, *second, *third;
    GPtrArray *items;   // Of ast_expr.
    GPtrArray *attrs;   // Of ast_attr.
    GPtrArray *clauses; // Of ast_clause.
    ast_binder *binder;
    ast_pattern *pattern;
};

// ---- Patterns

typedef enum ast_pattern_kind {
    PATTERN_NAME,         // `name`: `_`, a variable, a constant, a dtype, an op or a trait.
    PATTERN_LITERAL,      // `literal`; a minus sign is folded into its number.
    PATTERN_LIST,         // `[items]`.
    PATTERN_NODE,         // `heads repetition(items) { attrs }.port`.
    PATTERN_OPS,          // `heads`, two or more, with no operands written.
    PATTERN_LABEL,        // `name:inner`.
    PATTERN_CONST,        // `const inner`.
    PATTERN_SAME,         // `same inner`.
    PATTERN_NOT,          // `not inner`.
    PATTERN_SPREAD,       // `inner...`, inner optional; only among `items` and a rule's roots.
    PATTERN_ALTERNATIVES, // `items`, two or more, with bars between.
    PATTERN_GUARDED,      // `inner clauses`.
} ast_pattern_kind;

typedef enum ast_repetition {
    REPEAT_ONCE,
    REPEAT_OPTIONAL, // ?
    REPEAT_ANY,      // *
    REPEAT_SOME,     // +
    REPEAT_TREE,     // **
} ast_repetition;

typedef struct ast_attr_pattern {
    ast_name *name;
    ast_pattern *value;
} ast_attr_pattern;

// Lists that its kind does not use are NULL.
struct ast_pattern {
    ast_pattern_kind kind;
    ast_repetition repetition;
    location place; // All of it.
    int height;     // Of the tree below.
    ast_name *name;
    ast_expr *literal;
    ast_pattern *inner;
    GPtrArray *heads;   // Of ast_name.
    GPtrArray *items;   // Of ast_pattern.
    GPtrArray *attrs;   // Of ast_attr_pattern.
    bool any_attrs;     // `..` is among the attributes.
    ast_pattern *port;  // An integer literal or a name.
    GPtrArray *clauses; // Of ast_clause.
};

// ---- Items

// `on targets: ops if condition`. Inside an op's declaration, `ops` is empty.
typedef struct ast_permission {
    location place;
    GPtrArray *targets, *ops; // Of ast_name.
    ast_expr *condition;
} ast_permission;

// `name?: type...count`.
typedef struct ast_port {
    ast_name *name, *type, *count;
    bool optional, variadic;
} ast_port;

// `since 13 until 17`, of the op's dialect. Each is 0 if not given.
typedef struct ast_versions {
    int since, until;
} ast_versions;

// `name: type = fallback from derivation versions`.
typedef struct ast_attr_declaration {
    ast_name *name;
    ast_type *type;
    ast_expr *fallback, *derivation;
    ast_versions versions;
} ast_attr_declaration;

// A dtype, or a constant that lists dtypes.
typedef struct ast_dtype_choice {
    ast_name *name;
    ast_versions versions;
} ast_dtype_choice;

// `where subjects: choices`, with bars between the choices.
typedef struct ast_dtype_constraint {
    GPtrArray *subjects; // Of ast_name: ports, or attributes that give ports their dtypes.
    GPtrArray *choices;  // Of ast_dtype_choice.
} ast_dtype_constraint;

// `where test versions`.
typedef struct ast_condition {
    ast_expr *test;
    ast_versions versions;
} ast_condition;

typedef struct ast_op {
    ast_name *name;
    GPtrArray *operands, *outputs; // Of ast_port.
    bool lists_outputs;            // If not, there is one, of the first operand's type.
    GPtrArray *attrs;              // Of ast_attr_declaration.
    GPtrArray *traits;             // Of ast_name.
    GPtrArray *permissions;        // Of ast_permission.
    GPtrArray *constraints;        // Of ast_dtype_constraint.
    GPtrArray *conditions;         // Of ast_condition.
    int since, until;              // 0 if not given.
    ast_name *twin;
    ast_expr *meaning;
    GPtrArray *examples; // Of ast_example.
} ast_op;

typedef struct ast_parameter {
    ast_name *name;
    ast_type *type;
} ast_parameter;

// A `fn`, an `extern fn`, which has no body, or a `let` item, which has no parameters.
typedef struct ast_function {
    ast_name *name;
    GPtrArray *parameters; // Of ast_parameter.
    ast_type *result;
    ast_expr *body;
} ast_function;

typedef struct ast_named_pattern {
    ast_name *name;
    GPtrArray *parameters; // Of ast_name.
    ast_pattern *body;
} ast_named_pattern;

// `3`, `?3`, or `?`, whose size is -1.
typedef struct ast_size {
    int64_t size;
    bool hidden;
} ast_size;

// `names: const dtype[.., sizes] = data`.
typedef struct ast_input {
    GPtrArray *names; // Of ast_name.
    ast_name *dtype;
    GPtrArray *sizes; // Of ast_size.
    bool constant, hides_rank;
    ast_expr *data;
} ast_input;

// With neither `after` nor `stays`, the rule must fire, to any result.
typedef struct ast_example {
    location place;
    ast_expr *before, *after;
    bool stays;
    ast_name *target;
    int opset;         // 0 if not given.
    GPtrArray *inputs; // Of ast_input.
} ast_example;

typedef struct ast_rule {
    ast_name *name;     // Optional.
    GPtrArray *words;   // Of ast_name: the bare modifiers, such as `exact`.
    GPtrArray *targets; // Of ast_name.
    ast_name *phase;
    int64_t priority;
    GPtrArray *roots;    // Of ast_pattern.
    GPtrArray *clauses;  // Of ast_clause.
    GPtrArray *results;  // Of ast_expr.
    GPtrArray *examples; // Of ast_example.
    bool is_search;      // It has only roots and clauses, for `rwgraph find`.
} ast_rule;

typedef enum ast_item_kind {
    ITEM_IMPORT,     // `name` is the path as written.
    ITEM_PHASE,      // `name`.
    ITEM_TARGET,     // `name`, and in `names` the one it extends, if any.
    ITEM_TRAIT,      // `name = names`.
    ITEM_PERMISSION, // `permission`.
    ITEM_CONSTANT,   // `function`.
    ITEM_FUNCTION,   // `function`.
    ITEM_RECORD,     // `name { fields }`.
    ITEM_PATTERN,    // `pattern`.
    ITEM_OP,         // `op`.
    ITEM_RULE,       // `rule`.
} ast_item_kind;

typedef struct ast_item {
    ast_item_kind kind;
    location place;
    ast_name *name;
    GPtrArray *names; // Of ast_name.
    union {
        const struct ast_file *imported; // Set by the loader.
        GPtrArray *fields;               // Of ast_parameter.
        ast_permission *permission;
        ast_function *function;
        ast_named_pattern *pattern;
        ast_op *op;
        ast_rule *rule;
    };
} ast_item;

typedef enum ast_origin {
    ORIGIN_PRELUDE,
    ORIGIN_IMPORT, // Only imported, so its rules are left out.
    ORIGIN_COMMAND_LINE,
} ast_origin;

typedef struct ast_file {
    source *source;
    ast_origin origin;
    bool is_supplied;      // It comes with rwc: the prelude, or a stock file that an import found.
    GPtrArray *items;      // Of ast_item.
    GPtrArray *lost_names; // Of ast_name: what the items with syntax errors might have declared.
    bool lacks_import;     // One has a syntax error, or cannot be read.
    GPtrArray *blocks, *lists; // All the tree's memory.
} ast_file;
