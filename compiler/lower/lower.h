// Checking: from the syntax tree to the constraint form. After an error each function still
// returns something harmless, so that one run reports many.
#pragma once

#include "compiler/program/program.h"

// Of expressions and patterns, counted through the functions and named patterns that they use.
enum { MAX_CALL_NESTING = 1000 };

typedef struct binding {
    const char *name;
    variable *variable;
    struct binding *outer;
} binding;

typedef struct lowering {
    program *whole;
    pool *memory;
    routine *routine;
    binding *bound;     // The innermost first.
    const module *home; // Whose names the text being checked can see.
    int size;
    int earlier_complaints; // More since then may be the cause of what seems wrong later.

    bool is_example;
    bool builds;            // In a replacement or a meaning.
    bool only_looks;        // Inside `not` or `is`.
    constraint *repetition; // The innermost `...`, if `same` may be used.
    bool is_sharing;        // Inside `same`.
    constraint *reader;     // The test that notes which variables below `first_unread` it reads.
    int first_unread;
} lowering;

// ---- scope.c

lowering lowering_of(program *whole, routine *into, const module *home);
bool has_complained(const lowering *context);
variable *new_variable(lowering *context, const char *purpose, type of);
variable *bind_name(lowering *context, const ast_name *name, type of);
variable *find_variable(const lowering *context, const char *name);
expr *read_variable(lowering *context, variable *read);

bool looks_like_op(const char *name);

// The bindings made since `since`, oldest first.
vector bindings_since(const lowering *context, const binding *since);
void check_unused(lowering *context, const binding *since);

// ---- expr.c

expr *new_expr(lowering *context, expr_kind kind, type of);
expr *failed_expr(lowering *context);
expr *list_expr(lowering *context, vector items);
expr *lower_expr(lowering *context, const ast_expr *syntax);
expr *op_expr(lowering *context, const op *named);
expr *lower_name(lowering *context, const ast_name *name);
bool is_builtin_name(lowering *context, const char *name); // A dtype, `inf`, `nan` or `pi`.
expr *lower_condition(lowering *context, const ast_expr *syntax);
clause *lower_clause(lowering *context, const ast_clause *syntax); // Binds its names.

// An item of a list or an operand, which may be a spread; its type is that of one item.
expr *lower_item(lowering *context, const ast_expr *syntax);

// Complains unless `given` fits. `what` is as "this condition".
bool check_type(lowering *context, const expr *given, type wanted, location place,
                const char *what);
expr *converted(lowering *context, expr *given, type wanted);
void check_comparable(lowering *context, type a, type b, location place);

// ---- name_checks.c

// Catches a string that the other side, `name(n)` or `node_name(n)`, can hardly be.
void check_compared_name(lowering *context, const expr *named, const ast_expr *other);
void check_matched_name(lowering *context, const expr *named, const ast_pattern *other);

// ---- call.c

expr *lower_call(lowering *context, const ast_expr *syntax);
expr *call_function(lowering *context, function *callee, const ast_name *name,
                    const GPtrArray *arguments);
bool check_argument_count(lowering *context, const ast_name *name, guint wanted, guint given);
void lower_function(program *whole, function *lowered);

// `Op { attrs }` as a replacement, whose operands are the variables that the pattern bound.
expr *lower_bare_op(lowering *context, const op *built, const ast_expr *syntax);
expr *build_expr(lowering *context, const op *built);
expr *lower_derivation(lowering *context, const op_version *built,
                       const ast_attr_declaration *attr);

// ---- pattern.c

constraint *new_constraint(lowering *context, constraint_kind kind, location place);
void add_part(lowering *context, constraint *to, constraint *part);
constraint *both(lowering *context, constraint *first, constraint *second);
constraint *lower_equal(lowering *context, const ast_expr *syntax, type subject);
void check_value_subject(lowering *context, type subject, location place);
constraint *bind_to(lowering *context, variable *bound);
constraint *lower_pattern(lowering *context, const ast_pattern *syntax, type subject);
constraint *lower_looking(lowering *context, const ast_pattern *syntax, type subject);
void lower_clauses(lowering *context, const GPtrArray *clauses, constraint *into, bool may_hide);

// What follows `is`, `not` or a label, where a name is more likely a test than a variable.
constraint *lower_tested(lowering *context, const ast_pattern *syntax, type subject);

// Binds the label, or compares with it if it is bound.
constraint *lower_label(lowering *context, const ast_name *name, type subject);

// Alternatives are checked one at a time, from the same bindings, and then joined.
typedef struct alternatives {
    constraint *either;
    binding *before;
    vector bindings; // Of vector of binding, for each alternative.
} alternatives;
alternatives begin_alternatives(lowering *context, location place);
void add_alternative(lowering *context, alternatives *all, constraint *alternative, location place,
                     bool is_skipped);
constraint *end_alternatives(lowering *context, alternatives *all);

// Checks `inner` as the body of a C_EACH or C_SIBLINGS, and turns its variables into lists.
void lower_repetition(lowering *context, constraint *repetition, const ast_pattern *inner,
                      type item);

// An operand or an item of a list, which may be a spread.
constraint *lower_element(lowering *context, const ast_pattern *syntax, type item);

// ---- node.c

constraint *lower_node(lowering *context, const ast_pattern *syntax, const ast_name *label,
                       type subject);
constraint *lower_bare_ops(lowering *context, const GPtrArray *names, location place, type subject);
void check_named_pattern(program *whole, named_pattern *checked);

// ---- rule.c

phase resolve_phase(program *whole, const ast_name *name);
rule *lower_rule(program *whole, const module *home, const ast_item *item, phase default_phase);
example *lower_example(program *whole, const module *home, const ast_example *syntax);

// An expression that must give a value, a list of them, or data for a constant.
expr *lower_values(lowering *context, const ast_expr *syntax, const char *what);

// ---- items.c

// Checks every item that the rule set owns, and fills in the program's rules and permissions.
void lower_files(program *whole, GPtrArray *files);

// ---- record.c

void check_record(program *whole, const record *declared);

// `Name(first fields) { field = value, ..other }`, with either part left out.
expr *lower_record(lowering *context, const record *made, const ast_expr *syntax);
expr *lower_field(lowering *context, expr *owner, const ast_name *name);
