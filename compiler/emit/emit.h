// Writing C. Each routine becomes a unit: a frame of its variables, a table of its checks, and
// functions that take the scope as `s` and the frame as `m`.
#pragma once

#include "compiler/program/program.h"

typedef struct emitter {
    program *whole;
    pool *memory;
    GString *support;    // What the code needs declared first, each thing on its first use.
    GString *code;       // Finished units and tables.
    GString *externs;    // The prototypes of users' C functions.
    GHashTable *globals; // The names that are taken in the file.
    GHashTable *op_keys, *op_records, *set_tests, *set_lists, *function_names; // To their names.
    GHashTable *arrays; // By their text, the names of those that tables share.
    GHashTable *paths;  // Sources, to their paths as C strings.
    vector functions;   // Of function: those that are called.
    bool is_lean;       // No forms and no examples.
} emitter;

typedef struct unit {
    emitter *out;
    routine *routine;
    const char *name;
    GString *prototypes, *checks, *functions;
    GHashTable *check_numbers;
    GHashTable *fields;                  // The names that are taken in the frame.
    const char *checks_name, *form_name; // Of a rule.
    int check_count;
} unit;

// One C function in the making. A copy writes to the same function.
typedef struct writer {
    unit *unit;
    pool *memory;
    GString *text;
    GHashTable *locals; // The names that are taken in the function.
    int indent;
    const char *fail;          // The statement that gives up this way to match.
    bool explains;             // A failed test is reported.
    const constraint *repeats; // The repetition whose shared variables are already bound.
    int *progress;             // Of the next check.
} writer;

// ---- c_text.c

G_GNUC_PRINTF(2, 3) void append(GString *text, const char *format, ...);
G_GNUC_PRINTF(2, 0) void append_arguments(GString *text, const char *format, va_list arguments);
const char *c_string(pool *memory, const char *text);   // "NULL" for NULL.
const char *c_constant(pool *memory, const char *word); // RW_WORD.
const char *c_real(pool *memory, double real);
void append_comment(GString *text, location place); // The source that the place covers.

// Code after a #line directive goes back to its own numbering at this mark, once it is resolved.
#define OWN_LINES "\001\n"
void append_resolving_lines(GString *code, const GString *text, const char *quoted_path);

// ---- names.c

// An identifier like `words` that is not in `taken`, to which it is added.
const char *claim_name(pool *memory, GHashTable *taken, const char *words);
void reserve_name(GHashTable *taken, const char *name);

// The same for a field or a variable, whose words may be any of the user's.
const char *claim_local_name(pool *memory, GHashTable *taken, const char *words);

// Like `first_second`. If functions use it, names.c must keep its prefix from their locals.
const char *new_global(emitter *out, const char *first, const char *second);

// Words to name things by.
const char *op_set_words(pool *memory, const op_set *of);
const char *expr_words(pool *memory, const expr *of);

// ---- unit.c

unit begin_unit(emitter *out, routine *of, const char *name);
void end_unit(unit *done);

writer begin_function(unit *in);
void declare_function(writer *to, const char *signature); // Its first line.
void end_function(writer *done);

// A `bool` function of the scope and the frame, which inherits what `outer` knows.
const char *new_helper(unit *in, const char *purpose);
writer begin_helper(const writer *outer, const char *name);
void declare_frame(writer *to);

G_GNUC_PRINTF(2, 3) void line(writer *to, const char *format, ...);
void open_block(writer *to, const char *head);
void close_block(writer *to);
void point_at(writer *to, location place); // With a #line directive.

const char *slot(const variable *of);
const char *slot_field(const variable *of);
variable *new_slot(unit *in, const char *purpose);
const char *new_local(writer *to, const char *words);

// ---- support.c. Each gives a name in C, which it declares if need be.

const char *quoted_path(emitter *out, const source *file);
const char *op_key_name(emitter *out, const op *of);
// A constant array, which is defined once however many tables ask for it.
const char *shared_array(emitter *out, const char *c_type, const char *items);
const char *op_name_record(emitter *out, const op *of);  // An rw_op_name.
const char *op_set_test(emitter *out, const op_set *of); // An rw_op_set function.
const char *op_set_list(emitter *out, const op_set *of); // An array of rw_op_name pointers.
const char *function_name(emitter *out, function *of);

// ---- expr.c

// Writes whatever statements it takes, and gives a C expression that has no effect on the graph.
const char *emit_expr(writer *to, const expr *of);
void emit_binding(writer *to, const clause *of, const char *value);

// ---- function.c

// `static rw_term name(rw_scope *s, ...)`, whose parameters are terms, or else an array of them.
void emit_routine(emitter *out, routine *of, const char *name, location place, bool takes_array);
void emit_called_functions(emitter *out);

// ---- match.c

// What is left to do when a constraint has matched. Backtracking is a return to an outer loop.
typedef struct goal {
    void (*emit)(writer *to, const struct goal *self);
    const constraint *constraint;
    const char *subject; // A C expression of the frame alone.
    const void *detail;
    const struct goal *next;
} goal;

const goal *new_goal(writer *to, goal made);
void emit_goals(writer *to, const goal *first);
const goal *match_goal(writer *to, const constraint *of, const char *subject, const goal *next);

// Stores `value` in a slot, that of the variable which `of` binds if there is one.
const char *hold(writer *to, const constraint *of, const char *value);
const char *hold_apart(writer *to, const constraint *of, const char *value); // In one of its own.
const char *hold_as(writer *to, const char *purpose, const char *value);

// Fails unless `test` holds. `text` describes it, if the constraint's source does not.
void emit_check(writer *to, const constraint *of, const char *kind, const char *text,
                const char *test, const char *subject);

// The same, by one of the runtime's steps.
void emit_common_check(writer *to, const constraint *of, const char *kind, const char *text,
                       const char *step, const char *arguments);
int check_number(const unit *in, const constraint *of, const char *kind); // Or -1.

const char *emit_mark(writer *to); // Of the trail.

// Opens a loop, each turn of which starts from the same trail. Close it with close_block.
writer open_choice(writer *to, const char *head);

// A helper that tells whether the subject, a slot, meets the constraint. A test explains nothing.
const char *emit_helper_for(const writer *outer, const constraint *of, const char *subject);
const char *emit_test_helper(const writer *outer, const constraint *of, const char *subject);

// As C: the list of the candidates of a C_READER or C_SIBLINGS.
const char *further_roots(writer *to, const constraint *of);

void emit_matcher(unit *in, const rule *of);

// ---- node.c

void emit_node(writer *to, const goal *self); // Also bare ops.
void emit_list(writer *to, const goal *self);
void emit_tree(writer *to, const goal *self);
void emit_chain(writer *to, const goal *self);
void emit_repetition(writer *to, const goal *self);

// ---- form.c, literals.c, rules.c, ops.c and decision_tree.c. Each writes a table, or a function,
// and appends to `fields` what the rw_rule_set, or the rw_rule, has of it.

void emit_form(unit *in, const rule *of); // As its form_name.
void emit_literals(emitter *out, const rule *of, GString *fields);
void emit_rules(emitter *out, GString *fields);
void emit_search(emitter *out, const char *set_name); // Defines SET_NAME_search.
void emit_op_examples(emitter *out, GString *fields);
void emit_ops(emitter *out, GString *fields);
void emit_targets(emitter *out, GString *fields);
void emit_decision_tree(emitter *out, GString *fields);

const char *term_initializer(pool *memory, const expr *of); // NULL unless it is a plain literal.

// ---- op_ids.c

void emit_op_ids(const program *whole, GString *header);
