// Contexts, and the rule sets in them.
#include "ops/context.h"
#include "rewrite/selection.h"

#include <string.h>

extern const rw_rule_set rw_stock_rules;

// Two sets may import one file, and then both declare its ops.
static bool is_repeat(const rw_op_declaration *a, const rw_op_declaration *b) {
    bool same = a->first_version == b->first_version && a->last_version == b->last_version &&
                a->operand_count == b->operand_count && a->output_count == b->output_count &&
                a->attr_count == b->attr_count && a->traits == b->traits && !a->rules == !b->rules;
    for (int i = 0; same && i < a->attr_count; i++)
        same = !strcmp(a->attrs[i].value.name, b->attrs[i].value.name) &&
               a->attrs[i].value.kind == b->attrs[i].value.kind;
    return same;
}

static bool add_set(rw_context *context, const rw_rule_set *set, rw_error *error) {
    struct rw_rulebook *book = context->rulebook;
    for (size_t i = 0; i < book->sets.count; i++)
        if (book->sets.items[i] == set)
            return true;
    for (const rw_op_declaration *op = set->ops; op && op < set->ops + set->op_count; op++) {
        const rw_op *known = rw_context_find_op(context, op->dialect, op->name, op->first_version);
        if (known && !is_repeat(known->declaration, op))
            return rw_fail(error, RW_INVALID, "`%s` declares the op `%s` again, and differently",
                           set->name, op->name);
    }
    for (int i = 0; i < set->op_count; i++) {
        rw_op *op = rw_context_declare(context, &set->ops[i]);
        if (op)
            op->is_user_op = book->sets.count >= RW_OWN_SETS;
    }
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
