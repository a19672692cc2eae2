// The first pass: enters every name, so that an item can use what comes after it.
#include "compiler/program/program.h"

#include <string.h>

bool declare_symbol(program *whole, const module *home, const ast_name *name, symbol entry) {
    const symbol *earlier = g_hash_table_lookup(home->names[OWN_NAMES], name->text);
    if (earlier) {
        complain_duplicate(whole, name, earlier->place);
        return false;
    }
    if (entry.kind != SYMBOL_OP && strchr(name->text, '.'))
        complain(whole, name->place, "only the name of an op can have a dot");
    entry.place = name->place;
    entry.home = home;
    symbol *made = pool_copy(whole->memory, &entry, sizeof entry);
    g_hash_table_insert(home->names[OWN_NAMES], (char *)name->text, made);
    if (!home->is_prelude)
        g_hash_table_insert(whole->users_names, (char *)name->text, made);
    return true;
}

static const ast_name *parent_name(const ast_item *item) {
    return item->names && item->names->len > 0 ? item->names->pdata[0] : NULL;
}

// A file keeps working when a release adds its target to the prelude, unless the parents differ.
static bool describes_target(const ast_item *item, const target *earlier) {
    const ast_name *stated = parent_name(item), *actual = parent_name(earlier->item);
    return earlier->home->is_prelude &&
           (!stated || (actual && strcmp(stated->text, actual->text) == 0));
}

static void declare_target(program *whole, const ast_item *item, const module *home) {
    const target *earlier = g_hash_table_lookup(whole->targets_by_name, item->name->text);
    if (earlier && !home->is_prelude && describes_target(item, earlier))
        return;
    if (earlier) {
        complain_duplicate(whole, item->name, earlier->item->name->place);
        return;
    }
    target *made = NEW(whole->memory, target, .item = item, .home = home);
    g_hash_table_insert(whole->targets_by_name, (char *)item->name->text, made);
    vector_push(whole->memory, &whole->targets, made);
}

static void declare_item(program *whole, const ast_item *item, const module *home) {
    pool *memory = whole->memory;
    switch (item->kind) {
    case ITEM_OP: declare_op(whole, item->op, home); break;
    case ITEM_TARGET: declare_target(whole, item, home); break;
    case ITEM_TRAIT: {
        trait *made = NEW(memory, trait, .item = item, .home = home);
        declare_symbol(whole, home, item->name, (symbol){SYMBOL_TRAIT, .trait = made});
        break;
    }
    case ITEM_CONSTANT:
    case ITEM_FUNCTION: {
        function *made =
            NEW(memory, function, .syntax = item->function, .id = (int)whole->functions.len,
                .home = home, .is_constant = item->kind == ITEM_CONSTANT);
        symbol entry = {made->is_constant ? SYMBOL_CONSTANT : SYMBOL_FUNCTION, .function = made};
        declare_symbol(whole, home, item->function->name, entry);
        vector_push(memory, &whole->functions, made);
        break;
    }
    case ITEM_RECORD: {
        record *made = NEW(memory, record, item->name->text, item->fields, home);
        declare_symbol(whole, home, item->name, (symbol){SYMBOL_RECORD, .record = made});
        break;
    }
    case ITEM_PATTERN: {
        named_pattern *made = NEW(memory, named_pattern, item->pattern, home, false);
        declare_symbol(whole, home, item->pattern->name, (symbol){SYMBOL_PATTERN, .pattern = made});
        break;
    }
    default: break;
    }
}

static const symbol *find_of_kind(program *whole, const ast_name *name, symbol_kind kind,
                                  const module *home) {
    note_mention(whole, name, (mention){.kind = kind == SYMBOL_OP ? MENTION_OP : MENTION_TRAIT});
    const symbol *found = find_symbol(home, name->text);
    if (found && found->kind == kind)
        return found;
    suggestion search = {.written = name->text};
    suggest_symbols(whole, home, &search, 1U << kind);
    complain_unknown(whole, name->place, kind == SYMBOL_OP ? "op" : "trait", &search);
    return NULL;
}

static void link_twin(program *whole, const op_version *version) {
    op *twin = version->op;
    const ast_name *name = version->syntax->twin;
    const symbol *found = find_of_kind(whole, name, SYMBOL_OP, version->home);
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
            const symbol *found = find_of_kind(whole, name, SYMBOL_TRAIT, version->home);
            if (found)
                vector_push(whole->memory, &found->trait->listed,
                            linked->is_description ? linked->namesake : linked);
        }
        if (version->syntax->twin)
            link_twin(whole, version);
    }
}

static void link_target(program *whole, target *linked) {
    const ast_name *name = parent_name(linked->item);
    if (!name)
        return;
    const target *parent = resolve_target(whole, name);
    if (target_extends(parent, linked))
        complain(whole, name->place, "the target `%s` extends itself", linked->item->name->text);
    else
        linked->parent = parent;
}

static module *new_module(program *whole, bool is_prelude, bool is_supplied) {
    module *made = NEW(whole->memory, module, {pool_table(whole->memory, g_str_hash, g_str_equal)},
                       is_prelude, is_supplied);
    if (!is_prelude) {
        made->names[IMPORTED_NAMES] = pool_table(whole->memory, g_str_hash, g_str_equal);
        // A stock file was written for the prelude's ops, so there these two change places.
        made->names[is_supplied ? PRELUDE_NAMES : USERS_OPS] = whole->users_ops;
        made->names[is_supplied ? USERS_OPS : PRELUDE_NAMES] = whole->prelude->names[OWN_NAMES];
    }
    return made;
}

static void import_name(program *whole, module *into, const ast_name *name, const symbol *entry,
                        location place) {
    const symbol *other = g_hash_table_lookup(into->names[IMPORTED_NAMES], name->text);
    if (!other)
        g_hash_table_insert(into->names[IMPORTED_NAMES], (char *)name->text, (symbol *)entry);
    else if (other != entry && !g_hash_table_contains(into->names[OWN_NAMES], name->text))
        complain(whole, place, "this brings in a second `%s`; the first is in %s", name->text,
                 other->place.source->path);
}

// A file's imports bring theirs along. `place` is that of the first import on the way to `file`.
static void import_names(program *whole, module *into, const ast_file *file, location place,
                         GHashTable *seen) {
    if (!g_hash_table_add(seen, (void *)file))
        return;
    const module *from = g_hash_table_lookup(whole->modules, file);
    EACH (const ast_item, item, file->items) {
        const ast_name *name = defined_name(item);
        const symbol *entry = name ? g_hash_table_lookup(from->names[OWN_NAMES], name->text) : NULL;
        if (entry && from != into)
            import_name(whole, into, name, entry, place);
        if (item->kind == ITEM_IMPORT && item->imported)
            import_names(whole, into, item->imported, from == into ? item->name->place : place,
                         seen);
    }
}

const ast_name *defined_name(const ast_item *item) {
    switch (item->kind) {
    case ITEM_RECORD:
    case ITEM_TRAIT: return item->name;
    case ITEM_CONSTANT:
    case ITEM_FUNCTION: return item->function->name;
    case ITEM_PATTERN: return item->pattern->name;
    case ITEM_OP: return item->op->name;
    default: return NULL;
    }
}

void declare_files(program *whole, GPtrArray *files) {
    whole->prelude = new_module(whole, true, true);
    EACH (const ast_file, file, files) {
        whole->lacks_import |= file->lacks_import;
        EACH (const ast_name, name, file->lost_names)
            g_hash_table_add(whole->lost_names, (char *)name->text);
    }
    EACH (const ast_file, file, files) {
        module *home = file->origin == ORIGIN_PRELUDE ? whole->prelude
                                                      : new_module(whole, false, file->is_supplied);
        g_hash_table_insert(whole->modules, (void *)file, home);
        EACH (const ast_item, item, file->items)
            declare_item(whole, item, home);
    }
    EACH (const ast_file, file, files) {
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        import_names(whole, g_hash_table_lookup(whole->modules, file), file, (location){0}, seen);
    }
    settle_namesakes(whole);
    EACH (op, linked, &whole->ops)
        link_op(whole, linked);
    EACH (target, linked, &whole->targets)
        link_target(whole, linked);
}

static void add_bare_name(const module *home, const op *of) {
    const symbol *entry = find_symbol(home, of->full_name);
    if (entry && !g_hash_table_contains(home->names[IMPORTED_NAMES], of->name))
        g_hash_table_insert(home->names[IMPORTED_NAMES], (char *)of->name, (symbol *)entry);
}

void open_dialect(program *whole, const ast_file *file, const char *dialect) {
    const module *home = g_hash_table_lookup(whole->modules, file);
    EACH (const op, each, &whole->ops)
        if (strcmp(each->dialect, dialect) == 0)
            add_bare_name(home, each);
    EACH (const op, each, &whole->ops)
        if (!find_symbol(home, each->name))
            add_bare_name(home, each);
}
