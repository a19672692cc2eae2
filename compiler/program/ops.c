// Op declarations: entering them, checking them, and what they say.
#include "compiler/program/program.h"

#include <string.h>

// FNV-1a. Compiled matchers hold these numbers, so the function must never change.
uint64_t stable_hash(const char *text) {
    uint64_t hash = 0xcbf29ce484222325U;
    for (const char *at = text; *at; at++)
        hash = (hash ^ (unsigned char)*at) * 0x100000001b3U;
    return hash;
}

// A user's op never has the key of a namesake, even one in the prelude of a later librwc.
static uint64_t op_key(pool *memory, const op *of) {
    return stable_hash(pool_format(memory, "%s%s.%s", of->home->is_prelude ? "" : "user ",
                                   of->dialect, of->name)) |
           1;
}

static op *new_op(program *whole, const char *full_name, const module *home) {
    const char *dot = strrchr(full_name, '.');
    op *made =
        NEW(whole->memory, op, .full_name = full_name, .name = dot ? dot + 1 : full_name,
            .dialect = "tf", .namesake = home->is_prelude ? NULL : find_namesake(whole, full_name),
            .id = (int)whole->ops.len, .home = home);
    if (dot)
        made->dialect = pool_format(whole->memory, "%.*s", (int)(dot - full_name), full_name);
    made->key = op_key(whole->memory, made);
    vector_push(whole->memory, &whole->ops, made);
    return made;
}

bool versions_overlap(const ast_op *a, const ast_op *b) {
    return (!a->until || b->since <= a->until) && (!b->until || a->since <= b->until);
}

void declare_op(program *whole, const ast_op *syntax, const module *home) {
    if (!home->is_prelude && refuses_namesake(whole, syntax))
        return;
    const ast_name *name = syntax->name;
    GHashTable *ops = home->is_prelude ? home->names[OWN_NAMES] : whole->users_ops;
    const symbol *found = g_hash_table_lookup(ops, name->text);
    if (!found || found->kind != SYMBOL_OP) {
        symbol entry = {SYMBOL_OP, .op = new_op(whole, name->text, home)};
        entry.declared = entry.op;
        if (!declare_symbol(whole, home, name, entry))
            return;
        found = find_symbol(home, name->text);
        g_hash_table_insert(ops, (char *)name->text, (symbol *)found);
    }
    EACH (const op_version, earlier, &found->op->versions)
        if (versions_overlap(earlier->syntax, syntax)) {
            complain_duplicate(whole, name, earlier->syntax->name->place);
            return;
        }
    vector_push(whole->memory, &found->op->versions,
                NEW(whole->memory, op_version, .op = found->op, .syntax = syntax, .home = home));
    EACH (const ast_attr_declaration, attr, syntax->attrs)
        g_hash_table_add(whole->attr_names, (char *)attr->name->text);
}

const ast_attr_declaration *version_attr(const op_version *version, const char *name) {
    EACH (const ast_attr_declaration, attr, version->syntax->attrs)
        if (strcmp(attr->name->text, name) == 0)
            return attr;
    return NULL;
}

bool attr_is_derived(const op_version *version, const char *name) {
    EACH (const ast_port, port, version->syntax->operands)
        if ((port->type && strcmp(port->type->text, name) == 0) ||
            (port->count && strcmp(port->count->text, name) == 0))
            return true;
    return false;
}

static void check_port_attr(program *whole, const op_version *version, const ast_name *name,
                            base_type wanted) {
    note_mention(whole, name, (mention){.kind = MENTION_PORT_TYPE});
    const ast_attr_declaration *attr = version_attr(version, name->text);
    if (!attr) {
        suggestion search = {.written = name->text};
        EACH (const ast_attr_declaration, other, version->syntax->attrs)
            suggestion_consider(&search, other->name->text);
        for (int i = 0; wanted == TYPE_DTYPE && dtype_names[i]; i++)
            suggestion_consider(&search, dtype_names[i]);
        complain_unknown(whole, name->place,
                         wanted == TYPE_DTYPE ? "dtype or attribute" : "attribute", &search);
    } else if (resolve_type(whole, attr->type).base != wanted) {
        complain(whole, name->place, "`%s` must be an attribute of type `%s`", name->text,
                 base_types[wanted].name);
    }
}

static void check_ports(program *whole, const op_version *version, const GPtrArray *ports) {
    EACH (const ast_port, port, ports) {
        if (port->type && !dtype_constant(port->type->text))
            check_port_attr(whole, version, port->type, TYPE_DTYPE);
        if (port->count)
            check_port_attr(whole, version, port->count, TYPE_INT);
    }
}

static void check_names(program *whole, const ast_op *syntax) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    vector names = {0};
    EACH (const ast_port, port, syntax->operands)
        vector_push(whole->memory, &names, port->name);
    EACH (const ast_attr_declaration, attr, syntax->attrs)
        vector_push(whole->memory, &names, attr->name);
    EACH (ast_name, name, &names) {
        const ast_name *earlier = g_hash_table_lookup(seen, name->text);
        if (earlier)
            complain_duplicate(whole, name, earlier->place);
        g_hash_table_insert(seen, (char *)name->text, name);
    }
}

void check_versions(program *whole, location place, ast_versions versions) {
    if (versions.until && versions.until < versions.since)
        complain(whole, place, "no version is from %d until %d", versions.since, versions.until);
}

void check_op(program *whole, op_version *version) {
    const ast_op *syntax = version->syntax;
    check_names(whole, syntax);
    check_ports(whole, version, syntax->operands);
    check_ports(whole, version, syntax->outputs);
    EACH (const ast_attr_declaration, attr, syntax->attrs) {
        type declared = resolve_type(whole, attr->type);
        if (!base_types[declared.base].attr_kind || declared.list_depth > 1)
            complain(whole, attr->type->name->place, "an attribute cannot have type `%s`",
                     type_text(whole->memory, declared));
        check_versions(whole, attr->name->place, attr->versions);
    }
    check_versions(whole, syntax->name->place, (ast_versions){syntax->since, syntax->until});
    resolve_allowances(whole, version);
}

const ast_attr_declaration *op_attr(const op *of, const char *name) {
    EACH (const op_version, version, &of->versions) {
        const ast_attr_declaration *attr = version_attr(version, name);
        if (attr)
            return attr;
    }
    return NULL;
}

bool op_has_variadic_output(const op *of) {
    EACH (const op_version, version, &of->versions)
        EACH (const ast_port, port, version->syntax->outputs)
            if (port->variadic)
                return true;
    return false;
}

bool op_has_several_outputs(const op *of) {
    EACH (const op_version, version, &of->versions)
        if (version->syntax->outputs->len > 1)
            return true;
    return op_has_variadic_output(of);
}

arity op_arity(const op *of) {
    arity all = {G_MAXINT, 0};
    EACH (const op_version, version, &of->versions) {
        int least = 0, most = (int)version->syntax->operands->len;
        EACH (const ast_port, port, version->syntax->operands) {
            least += !port->optional && !port->variadic;
            most = port->variadic ? G_MAXINT : most;
        }
        // What a nested graph captures comes after the operands.
        EACH (const ast_attr_declaration, attr, version->syntax->attrs)
            most = strcmp(attr->type->name->text, "graph") == 0 ? G_MAXINT : most;
        all = (arity){MIN(all.least, least), MAX(all.most, most)};
    }
    return all;
}

const char *arity_text(pool *memory, arity of) {
    const char *noun =
        of.least == 1 && (of.most == 1 || of.most == G_MAXINT) ? "operand" : "operands";
    if (of.least == of.most)
        return pool_format(memory, "%d %s", of.least, noun);
    if (of.most == G_MAXINT)
        return pool_format(memory, "at least %d %s", of.least, noun);
    return pool_format(memory, "%d to %d %s", of.least, of.most, noun);
}

static void complain_of_attr(program *whole, const op_set *ops, const ast_name *name) {
    suggestion search = {.written = name->text};
    if (!ops) {
        suggestion_consider_keys(&search, whole->attr_names);
        complain_unknown(whole, name->place, "attribute", &search);
        return;
    }
    EACH (const op, member, &ops->members)
        EACH (const op_version, version, &member->versions)
            EACH (const ast_attr_declaration, attr, version->syntax->attrs)
                suggestion_consider(&search, attr->name->text);
    whole->complaints++;
    if (!is_first_report(whole, name->place))
        return;
    report_error(whole->report, name->place, "`%s` has no attribute `%s`",
                 op_set_text(whole->memory, ops), name->text);
    report_suggestion(whole->report, &search);
}

type resolve_attr(program *whole, const op_set *ops, const ast_name *name) {
    note_mention(whole, name, (mention){.kind = MENTION_ATTRIBUTE, .ops = ops});
    type joined = SCALAR(TYPE_NONE);
    if (ops)
        EACH (const op, member, &ops->members)
            EACH (const op_version, version, &member->versions) {
                const ast_attr_declaration *attr = version_attr(version, name->text);
                if (attr)
                    joined = type_join(joined, resolve_type(whole, attr->type));
            }
    if (!type_is(joined, TYPE_NONE))
        return joined;
    // Names with a leading `_` are hints that any node can carry. An empty set follows an error.
    bool exists =
        name->text[0] == '_' ||
        (ops ? ops->members.len == 0 : g_hash_table_contains(whole->attr_names, name->text));
    if (!exists)
        complain_of_attr(whole, ops, name);
    return SCALAR(TYPE_ANY);
}
