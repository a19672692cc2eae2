// Everything that the files of one compilation declare, by name.
#pragma once

#include "compiler/program/mentions.h"
#include "dsl/diagnostics.h"

// The names that one file sees, or the whole prelude. A name in an earlier table hides one in a
// later table, so neither the prelude nor an imported file can break a file by gaining a helper.
enum { OWN_NAMES, IMPORTED_NAMES, USERS_OPS, PRELUDE_NAMES, NAME_TABLE_COUNT };
typedef struct module {
    GHashTable *names[NAME_TABLE_COUNT]; // Names to symbols.
    bool is_prelude, is_supplied;        // The second as in ast_file.
} module;

// One name in one dialect, over all its versions.
struct op {
    const char *full_name, *dialect, *name;
    uint64_t key;
    int id;
    vector versions; // Of op_version.
    vector twins;    // Of op: those that are declared `like` this one.
    const op *original;
    const module *home;
    op *namesake;        // Of a user's op: the prelude's op of that name, if there is one.
    bool is_description; // It only describes its namesake, for which its name then stands.
    bool is_replaced;    // A user's op takes its place in graphs.
    bool is_built;       // Some expression names it, or builds a matched node of it again.
};

typedef struct op_version {
    op *op;
    const ast_op *syntax;
    const module *home;
    vector defaults;   // Of expr or NULL, for each attribute.
    routine *meaning;  // May be NULL.
    vector allowances; // Of allowance.
    vector conditions; // Of routine, for each of the syntax's.
    vector examples;   // Of example.
} op_version;

// Some of the dtypes that a `where` clause allows.
typedef struct allowance {
    const char *subject; // A port, or the attribute that gives ports their dtype.
    unsigned dtypes;     // Bit i stands for dtype_names[i].
    ast_versions versions;
} allowance;

// Interned, so that equal sets are one pointer.
struct op_set {
    vector members; // Of op, by id.
    // Bit i: it also holds any op with engine_traits[i] that another rule set declares.
    unsigned open_traits;
    int id;
};

typedef enum progress { NOT_BEGUN, UNDER_WAY, FINISHED } progress;

typedef struct trait {
    vector listed; // Of op: those whose declarations name it.
    const ast_item *item;
    const op_set *members; // Without twins.
    progress progress;
    const module *home;
} trait;

struct function {
    const ast_function *syntax;
    int id;
    const module *home;
    bool is_constant, is_recursive;
    progress progress;
    routine routine;
    type result;
    unsigned dtypes; // What a constant lists, once a `where` clause has asked.
};

typedef struct named_pattern {
    const ast_named_pattern *syntax;
    const module *home;
    bool is_being_expanded;
} named_pattern;

typedef struct target {
    const ast_item *item;
    const struct target *parent;
    const module *home;
} target;

typedef struct permission {
    const target *target;
    const op_version *version;
    routine *condition; // May be NULL.
    location place;
} permission;

typedef enum symbol_kind {
    SYMBOL_OP,
    SYMBOL_TRAIT,
    SYMBOL_FUNCTION,
    SYMBOL_CONSTANT,
    SYMBOL_PATTERN,
    SYMBOL_RECORD,
} symbol_kind;

typedef struct symbol {
    symbol_kind kind;
    location place;
    union {
        op *op;
        trait *trait;
        function *function;
        named_pattern *pattern;
        const record *record;
    };
    struct op *declared; // As `op`, except that a description is not resolved.
    const module *home;
} symbol;

struct program {
    pool *memory;
    diagnostics *report;
    bool is_prelude;
    module *prelude;
    GHashTable *modules;                 // Of each ast_file.
    GHashTable *users_ops, *users_names; // The second is for hints.
    GHashTable *targets_by_name, *op_sets, *attr_names, *reported;
    GHashTable *lost_names; // This and the next are as in ast_file, of all files.
    bool lacks_import;
    GHashTable *mentions; // By the address of their text; or NULL, if none are kept.
    vector ops;           // Of op, by id.
    vector targets;       // Of target.
    vector functions;     // Of function.
    vector permissions;   // Of permission: those of this rule set.
    vector rules;         // Of rule.
    rule *search;         // For `rwgraph find`, and then there are no rules; or NULL.
    int complaints;       // Repeated ones too.
    int nesting;          // Of the passes that follow calls and named patterns.
};

// ---- program.c

program *program_new(pool *memory, diagnostics *report, bool is_prelude);

// Whether the rule set that is being written holds what was declared there.
bool program_owns(const program *whole, const module *home);

const symbol *find_symbol(const module *home, const char *name);
const char *symbol_kind_text(symbol_kind kind); // Such as "an op".

// Offers the names of the symbols whose kind has its bit in `kinds`.
void suggest_symbols(const program *whole, const module *home, suggestion *search, unsigned kinds);

// A named pattern is checked at each use, so these say each thing about a place once. They say
// nothing that may only follow from a syntax error.
bool is_first_report(program *whole, location place);
G_GNUC_PRINTF(3, 4) void complain(program *whole, location place, const char *format, ...);
void complain_unknown(program *whole, location place, const char *kind, const suggestion *search);
void complain_duplicate(program *whole, const ast_name *name, location earlier);

type resolve_type(program *whole, const ast_type *syntax); // `any` if it is NULL or wrong.
// As that, but it may also be one of the records that `home` sees.
type resolve_type_in(program *whole, const module *home, const ast_type *syntax);
const target *resolve_target(program *whole, const ast_name *name); // Or NULL.
bool target_extends(const target *of, const target *ancestor);      // Or is it.

bool rule_runs_on(const rule *of, const target *where);
bool rules_share_target(const program *whole, const rule *a, const rule *b);

// ---- declare.c

// Fails if the file has the name already.
bool declare_symbol(program *whole, const module *home, const ast_name *name, symbol entry);
const ast_name *defined_name(const ast_item *item); // Of its symbol, or NULL.
void declare_files(program *whole, GPtrArray *files);

// In that file, the ops of the dialect also go by their bare names, which hide the prelude's. So do
// those of other dialects, where the name is free.
void open_dialect(program *whole, const ast_file *file, const char *dialect);

// ---- namesakes.c

op *find_namesake(const program *whole, const char *name); // The prelude's op, or NULL.

// Reports a user's declaration of an op that the engine cannot do without.
bool refuses_namesake(program *whole, const ast_op *syntax);

// Once all ops are declared, tells descriptions from replacements.
void settle_namesakes(program *whole);

// ---- ops.c

uint64_t stable_hash(const char *text);
bool versions_overlap(const ast_op *a, const ast_op *b);
void declare_op(program *whole, const ast_op *syntax, const module *home);
void check_op(program *whole, op_version *version);
void check_versions(program *whole, location place, ast_versions versions);

const ast_attr_declaration *version_attr(const op_version *version, const char *name);
bool attr_is_derived(const op_version *version, const char *name);

// These hold if they do for any version.
const ast_attr_declaration *op_attr(const op *of, const char *name);
bool op_has_variadic_output(const op *of);
bool op_has_several_outputs(const op *of);

typedef struct arity {
    int least, most; // G_MAXINT if there is no bound.
} arity;
arity op_arity(const op *of);
const char *arity_text(pool *memory, arity of); // Such as "2 operands".

// The type of that attribute in those of `ops` that have it, or else complains. With NULL, any op.
type resolve_attr(program *whole, const op_set *ops, const ast_name *name);

// ---- allowances.c

// Checks the op's `where` clauses on dtypes, and fills in its allowances.
void resolve_allowances(program *whole, op_version *version);
bool allowance_covers(const allowance *of, const ast_port *port);

// ---- op_sets.c

// The prelude's traits, which the engine acts on. Each has a bit, named in capitals, in <rwc/op.h>.
extern const char *const engine_traits[];

const op_set *op_set_of(program *whole, vector members, unsigned open_traits); // Sorts them.
const op_set *op_set_of_one(program *whole, const op *member);
const op_set *op_set_union(program *whole, const op_set *a, const op_set *b);
const op_set *op_set_with_twins(program *whole, const op_set *of);
guint op_set_common(const op_set *a, const op_set *b); // How many are in both.
const char *op_set_text(pool *memory, const op_set *of);

// The ops and traits that `names` lists, without twins. Complains of other names.
const op_set *resolve_ops(program *whole, const GPtrArray *names, const module *home);
const op_set *trait_members(program *whole, trait *of);

// Of the prelude's trait. A twin has those of its original.
bool op_has_trait(program *whole, const op *of, const char *name);
const op_set *commutative_part(program *whole, const op_set *of);
