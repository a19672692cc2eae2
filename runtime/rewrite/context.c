// Contexts, and the rule sets in them.
#include "ops/context.h"
#include "rewrite/selection.h"

#include <string.h>

extern const rw_rule_set rw_stock_rules;

static bool ports_agree(const rw_port_declaration *a, const rw_port_declaration *b, int count) {
    for (int i = 0; i < count; i++)
        if (a[i].variadic != b[i].variadic || a[i].optional != b[i].optional ||
            a[i].dtype != b[i].dtype || rw_port_dtypes(&a[i], 0) != rw_port_dtypes(&b[i], 0))
            return false;
    return true;
}

static bool attrs_agree(const rw_attr_declaration *a, const rw_attr_declaration *b, int count) {
    for (int i = 0; i < count; i++)
        if (strcmp(a[i].value.name, b[i].value.name) != 0 || a[i].value.kind != b[i].value.kind ||
            a[i].value.is_list != b[i].value.is_list || a[i].has_default != b[i].has_default ||
            (a[i].has_default && !rw_attr_equal(&a[i].value, &b[i].value)))
            return false;
    return true;
}

// Two sets may import one file, and then both declare its ops. NULL if that is all.
static const char *difference(const rw_op_declaration *a, const rw_op_declaration *b) {
    if (a->first_version != b->first_version || a->last_version != b->last_version)
        return "other versions";
    if (a->operand_count != b->operand_count ||
        !ports_agree(a->operands, b->operands, a->operand_count))
        return "other operands";
    if (a->output_count != b->output_count || !ports_agree(a->outputs, b->outputs, a->output_count))
        return "other outputs";
    if (a->attr_count != b->attr_count || !attrs_agree(a->attrs, b->attrs, a->attr_count))
        return "other attributes";
    if (a->traits != b->traits)
        return "other traits";
    bool mean_the_same =
        a->rules && b->rules ? a->rules->digest == b->rules->digest : !a->rules && !b->rules;
    return mean_the_same ? NULL : "another meaning";
}

static rw_op *find_declared(const rw_context *context, const rw_op_declaration *op) {
    return rw_context_op_with_key(context, op->key,
                                  (rw_versions){op->first_version, op->last_version});
}

// Our own op of that name, version by version: the first, or the one after `previous`.
static rw_op *next_namesake(const rw_context *context, const char *dialect, const char *name,
                            const rw_op *previous) {
    if (!rw_context_find_op(context, dialect, name, 0))
        return NULL;
    for (size_t id = previous ? previous->id + 1 : 1; id < context->ops.count; id++) {
        rw_op *op = context->ops.items[id];
        if (!op->is_user_op && !strcmp(op->name, name) && !strcmp(op->dialect, dialect))
            return op;
    }
    return NULL;
}

static bool refuse_op(const rw_rule_set *set, const char *name, const char *how, rw_error *error) {
    return rw_fail(error, RW_INVALID,
                   "`%s` declares the op `%s` again, with %s than an earlier rule set gave it",
                   set->name, name, how);
}

// A node can be of only one op, so all sets that declare a name must agree on it.
static bool check_ops(const rw_context *context, const rw_rule_set *set, rw_error *error) {
    for (int i = 0; i < set->op_count; i++) {
        const rw_op_declaration *op = &set->ops[i];
        const rw_op *known = find_declared(context, op);
        const rw_op *namesake = rw_context_find_op(context, op->dialect, op->name, 0);
        const char *how = known ? difference(known->declaration, op) : NULL;
        if (how || (namesake && namesake->is_described))
            return refuse_op(set, op->name, how ? how : "another definition", error);
    }
    for (int i = 0; i < set->description_count; i++) {
        const rw_op_name *op = set->descriptions[i].op;
        const rw_op *described = rw_context_find_op(context, op->dialect, op->name, 0);
        if (described && described->is_replaced)
            return refuse_op(set, op->name, "another definition", error);
    }
    return true;
}

static void add_op(rw_context *context, const rw_op_declaration *op) {
    if (context->rulebook->sets.count < RW_OWN_SETS) {
        rw_context_declare(context, op);
        return;
    }
    rw_context_declare_for_user(context, op);
    for (rw_op *ours = NULL; (ours = next_namesake(context, op->dialect, op->name, ours));)
        ours->is_replaced = true;
}

static void add_description(rw_context *context, const rw_description *description) {
    const rw_op_name *op = description->op;
    for (rw_op *ours = NULL; (ours = next_namesake(context, op->dialect, op->name, ours));) {
        ours->is_described = true;
        ours->runs_anywhere |= description->runs_anywhere;
    }
}

// C from 0.1.0 leaves the version 0, and an object compiled with its headers has an address there.
// Nothing else of a set can be read before this is settled, not even its name.
static bool check_version(const rw_rule_set *set, rw_error *error) {
    enum { LOWEST_ADDRESS = 4096 };
    bool is_newer = set->version > RW_RULES_VERSION && set->version < LOWEST_ADDRESS;
    return set->version == RW_RULES_VERSION ||
           rw_fail(error, RW_INVALID,
                   "the rule set was generated by %s rwc than the one that came with this librwc; "
                   "run that one on the rule files, and compile the C again",
                   is_newer ? "a newer" : "an older");
}

static bool add_set(rw_context *context, const rw_rule_set *set, rw_error *error) {
    struct rw_rulebook *book = context->rulebook;
    for (size_t i = 0; i < book->sets.count; i++)
        if (book->sets.items[i] == set)
            return true;
    if (!check_version(set, error) || !check_ops(context, set, error))
        return false;
    for (int i = 0; i < set->op_count; i++)
        if (!find_declared(context, &set->ops[i]))
            add_op(context, &set->ops[i]);
    for (int i = 0; i < set->description_count; i++)
        add_description(context, &set->descriptions[i]);
    RW_PUSH(context->arena, book->sets, set);
    return true;
}

bool rw_context_add_rules(rw_context *context, const rw_rule_set *rules, rw_error *error) {
    return RW_TRY(context->arena, error, add_set(context, rules, error));
}

static rw_context *stock_context(rw_arena *arena, rw_error *error) {
    rw_context *context = rw_context_with_ops(arena);
    context->rulebook = RW_NEW(arena, struct rw_rulebook, 1);
    RW_PUSH(arena, context->rulebook->sets, &rw_prelude);
    return add_set(context, &rw_stock_rules, error) ? context : NULL;
}

rw_context *rw_context_create(rw_error *error) {
    rw_arena *arena = rw_arena_create(error);
    rw_context *context = NULL;
    if (arena && RW_TRY(arena, error, context = stock_context(arena, error)))
        return context;
    rw_arena_free(arena);
    return NULL;
}
