// The constraint form: rules and functions after checking, with every name resolved, every type
// known, and named patterns and optional nodes spelled out. The matchers, the decision tree, the
// analyses and the data for testing all come from it.
#pragma once

#include "compiler/program/types.h"
#include "dsl/ast.h"

typedef struct constraint constraint;
typedef struct expr expr;
typedef struct function function;
typedef struct op op;
typedef struct op_set op_set;

// A slot of a routine's frame.
typedef struct variable {
    const char *name; // NULL if the compiler made it up.
    location place;
    type type;
    int slot;
    const op_set *ops;       // What its node can be, if that is known.
    struct variable *merged; // Alternatives that bind one name share the first one's slot.
    constraint *demand;      // What it must match later, as the argument of a named pattern does.
    const char *purpose;     // What generated code calls it, if it has no name.
    const char *c_text;      // How generated code reads it.
    bool is_collected;       // A list, of what a repetition bound.
    bool is_bare; // A pattern that is just its name bound it, which may be a slip for a test.
    bool stands_for_test; // That pattern follows `is`, `not` or a label.
    bool is_constant;     // The pattern says so.
    bool is_label, is_operand, is_shared, is_used;
} variable;

static inline variable *representative(const variable *of) {
    while (of->merged)
        of = of->merged;
    return (variable *)of;
}

// A routine's constraints are bounded, since named patterns can double them at each level.
enum { MAX_ROUTINE_SIZE = 4000 };

// What becomes one C function and its helpers, which share a frame.
typedef struct routine {
    vector variables;  // Of variable, by slot.
    vector parameters; // Of variable.
    expr *body;
    bool uses_attrs; // It may read or carry attributes, and so match where others are refused.
    bool is_search;  // It lists the matches of a pattern, for `rwgraph find`.
} routine;

// ---- Expressions

typedef enum expr_kind {
    X_NONE,
    X_BOOL,          // `integer`.
    X_INT,           // `integer`.
    X_FLOAT,         // `real`.
    X_STRING,        // `text`.
    X_DTYPE,         // `text`, as C.
    X_OP,            // `op`.
    X_VARIABLE,      // `variable`.
    X_LIST,          // `items`.
    X_SPREAD,        // `first`.
    X_PRIMITIVE,     // The runtime's function `text`, of `items`.
    X_CONVERT,       // `first`, to `type`.
    X_ATTRIBUTE,     // `text`, of `first`.
    X_OUTPUT,        // Port `integer`, of `first`.
    X_PORT,          // The operands of port `integer` of node `first`, out of `second`.
    X_KNOWN,         // `first`.
    X_PROVEN,        // `first`.
    X_AND,           // `first`, `second`.
    X_OR,            // `first`, `second`.
    X_IF,            // `first`, `second`, `third`.
    X_REQUIRE,       // `first`, or else the message `text`; `second`.
    X_LET,           // The one of `clauses`; `first`.
    X_COMPREHENSION, // `first`, under `clauses`.
    X_CALL,          // `function`, of `items`.
    X_BUILD,         // The op `first`, of `items`, with `settings`.
    X_IS,            // Whether `first` meets `constraint`.
} expr_kind;

typedef struct clause {
    ast_clause_kind kind;
    vector variables; // Of variable.
    bool unpacks;
    expr *value;
} clause;

// With no name, the attributes are inherited from `value`.
typedef struct setting {
    const char *name;
    expr *value;
} setting;

struct expr {
    expr_kind kind;
    type type;
    union {
        int64_t integer;
        double real;
        const char *text;
        const op *op;
        variable *variable;
        function *function;
        constraint *constraint;
    };
    expr *first, *second, *third;
    vector items; // Of expr.
    union {
        vector clauses;  // Of clause.
        vector settings; // Of setting.
    };
};

// ---- Constraints, each of which is about one term, its subject

typedef enum constraint_kind {
    C_ALL,      // Each of `parts`, in order, or else anything. An alternative has a `name`.
    C_EITHER,   // One of `parts`, each a C_ALL.
    C_NOT,      // `inner` does not hold.
    C_BIND,     // Sets `variable` to the subject.
    C_CLEAR,    // Sets `variable` to `none`.
    C_EQUAL,    // The subject equals `value`.
    C_CONSTANT, // The subject is a constant.
    C_GUARD,    // `value` is true.
    C_LET,      // `clause`.
    C_ON,       // `inner` holds of `value`.
    C_DEMAND,   // The demand of `variable` holds of it.
    C_NODE,     // Output 0, or `any_port`, of one of `ops`, whose operands are `parts`.
    C_PORT,     // `inner` holds of the number of the output that the subject is.
    C_OPS,      // One of `ops`, with any operands.
    C_ATTR,  // `inner` holds of the attribute `name`. With no name, all attributes may be anything.
    C_LIST,  // The subject's items are `parts`.
    C_TREE,  // A tree of `ops`, whose leaves are `parts`.
    C_CHAIN, // At least `minimum` links of `ops`, which `variable` lists, on top of `inner`.
    C_EACH,  // `inner` holds of each item of the subject, and `collections` grow.
    C_SHARED,   // `inner` holds, and the subject is the same, `variable`, throughout `owner`.
    C_OUTPUTS,  // `inner` holds of some output of the subject's node.
    C_READER,   // `inner` holds of some node at most `reach` edges after the `anchors`.
    C_SIBLINGS, // As C_EACH, over the subject and all such nodes that fit, of which there are some.
} constraint_kind;

typedef struct collection {
    variable *item, *list;
} collection;

struct constraint {
    constraint_kind kind;
    location place;
    bool is_spread;  // Among operands or items, it is about a run of them, as a list.
    bool only_looks; // Its nodes are not part of the match.
    bool is_root, any_port;
    bool has_shared;
    bool saves_work; // Of a guard that is not needed for a right result.
    union {
        int minimum; // Also of a C_NODE's operands, below which the rest may be absent.
        int reach;
    };
    const op_set *ops;
    vector parts;   // Of constraint.
    vector anchors; // Of variable.
    constraint *inner;
    variable *variable;
    union {
        expr *value;
        clause *clause;
        const char *name;
        const constraint *owner;
    };
    union {
        vector collections; // Of collection.
        vector reads;       // Of variable: what an explanation of its failure shows.
    };
};

// What the subject's op must be, or NULL if it can be anything.
typedef struct program program;
const op_set *constraint_ops(program *whole, const constraint *of);

// Nodes on the longest path down from the subject.
int constraint_depth(const constraint *of);

// Edges from the subject down to the deepest place where `wanted` is bound or compared, or -1.
int constraint_distance(const constraint *of, const variable *wanted);

// The variable that an expression merely reads, or NULL.
variable *expr_variable(const expr *of);
bool expr_is_literal(const expr *of);
bool expr_number(const expr *of, double *number); // If it is a literal one.

// ---- Rules

typedef struct example {
    const ast_example *syntax;
    routine *before, *after;
    vector data; // Of routine or NULL, for each ast_input.
} example;

typedef enum phase { PHASE_LOWER, PHASE_SIMPLIFY, PHASE_FUSE, PHASE_LATE, PHASE_COUNT } phase;
typedef enum numerics { NUMERICS_EXACT, NUMERICS_ROUNDING, NUMERICS_FAST } numerics;
extern const char *const phase_names[PHASE_COUNT + 1], *const numerics_names[];

typedef struct rule {
    const ast_item *item;
    const char *name, *stem;
    location place; // Of its name, or else its pattern.
    phase phase;
    numerics numerics;
    bool opt_in;
    vector targets; // Of target.
    routine routine;
    constraint *pattern; // With the rule's clauses.
    expr *roots, *results;
    vector examples; // Of example.
    bool is_bare;    // Its replacement is a bare op.
    // Of a search, which has no `results`.
    vector shown;   // Of variable.
    bool may_recur; // One node may be the first root of several matches.
} rule;
