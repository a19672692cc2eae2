// The first pass: enters every name, so that an item can use what comes after it.
#include "compiler/program.h"

#include <string.h>

static void declare(program *whole, const ast_name *name, symbol entry, bool in_prelude) {
    GHashTable *table = in_prelude ? whole->prelude_symbols : whole->user_symbols;
    const symbol *earlier = find_symbol(whole, name->text, in_prelude);
    if (earlier && (earlier->kind == SYMBOL_OP || g_hash_table_contains(table, name->text))) {
        complain_duplicate(whole, name, earlier->place);
        return;
    }
    if (strchr(name->text, '.'))
        complain(whole, name->place, "only the name of an op can have a dot");
    entry.place = name->place;
    g_hash_table_insert(table, (char *)name->text, pool_copy(whole->memory, &entry, sizeof entry));
}

static void declare_target(program *whole, const ast_item *item, bool in_prelude) {
    const target *earlier = g_hash_table_lookup(whole->targets_by_name, item->name->text);
    if (earlier) {
        complain_duplicate(whole, item->name, earlier->item->name->place);
        return;
    }
    target *made = NEW(whole->memory, target, .item = item, .in_prelude = in_prelude);
    g_hash_table_insert(whole->targets_by_name, (char *)item->name->text, made);
    vector_push(whole->memory, &whole->targets, made);
}

static void declare_item(program *whole, const ast_item *item, bool in_prelude) {
    pool *memory = whole->memory;
    switch (item->kind) {
    case ITEM_OP: declare_op(whole, item->op, in_prelude); break;
    case ITEM_TARGET: declare_target(whole, item, in_prelude); break;
    case ITEM_TRAIT: {
        trait *made = NEW(memory, trait, .item = item, .in_prelude = in_prelude);
        declare(whole, item->name, (symbol){SYMBOL_TRAIT, .trait = made}, in_prelude);
        break;
    }
    case ITEM_CONSTANT:
    case ITEM_FUNCTION: {
        function *made = NEW(memory, function, .syntax = item->function, .in_prelude = in_prelude,
                             .is_constant = item->kind == ITEM_CONSTANT);
        symbol entry = {made->is_constant ? SYMBOL_CONSTANT : SYMBOL_FUNCTION, .function = made};
        declare(whole, item->function->name, entry, in_prelude);
        vector_push(memory, &whole->functions, made);
        break;
    }
    case ITEM_PATTERN: {
        named_pattern *made = NEW(memory, named_pattern, item->pattern, in_prelude, false);
        declare(whole, item->pattern->name, (symbol){SYMBOL_PATTERN, .pattern = made}, in_prelude);
        break;
    }
    default: break;
    }
}

static const symbol *find_of_kind(program *whole, const ast_name *name, symbol_kind kind,
                                  bool in_prelude) {
    const symbol *found = find_symbol(whole, name->text, in_prelude);
    if (found && found->kind == kind)
        return found;
    suggestion search = {.written = name->text};
    suggest_symbols(whole, &search, 1U << kind);
    complain_unknown(whole, name->place, kind == SYMBOL_OP ? "op" : "trait", &search);
    return NULL;
}

static void link_twin(program *whole, op *twin, const ast_name *name) {
    const symbol *found = find_of_kind(whole, name, SYMBOL_OP, twin->in_prelude);
    if (!found || twin->original == found->op)
        return;
    if (twin->original || strcmp(found->op->dialect, twin->dialect) == 0) {
        complain(whole, name->place, "an op can be like one other op, of another dialect");
        return;
    }
    twin->original = found->op;
    vector_push(whole->memory, &found->op->twins, twin);
}

static void link_op(program *whole, op *linked) {
    EACH (const op_version, version, &linked->versions) {
        EACH (const ast_name, name, version->syntax->traits) {
            const symbol *found = find_of_kind(whole, name, SYMBOL_TRAIT, linked->in_prelude);
            if (found)
                vector_push(whole->memory, &found->trait->listed, linked);
        }
        if (version->syntax->twin)
            link_twin(whole, linked, version->syntax->twin);
    }
}

static void link_target(program *whole, target *linked) {
    if (!linked->item->names || linked->item->names->len == 0)
        return;
    const ast_name *name = linked->item->names->pdata[0];
    const target *parent = resolve_target(whole, name);
    if (target_extends(parent, linked))
        complain(whole, name->place, "the target `%s` extends itself", linked->item->name->text);
    else
        linked->parent = parent;
}

void declare_files(program *whole, GPtrArray *files) {
    EACH (const ast_file, file, files)
        EACH (const ast_item, item, file->items)
            declare_item(whole, item, file->origin == ORIGIN_PRELUDE);
    EACH (op, linked, &whole->ops)
        link_op(whole, linked);
    EACH (target, linked, &whole->targets)
        link_target(whole, linked);
}
