// The tables of ops, targets and permissions.
#include "compiler/emit/emit.h"

#include <inttypes.h>
#include <string.h>

static const char *attr_item(pool *memory, const expr *of, base_type base) {
    switch (base) {
    case TYPE_FLOAT: return c_real(memory, of->kind == X_INT ? (double)of->integer : of->real);
    case TYPE_STRING:
        return pool_format(memory, "{%s, %zu}", c_string(memory, of->text), strlen(of->text));
    case TYPE_DTYPE: return of->text;
    default: return pool_format(memory, "%" PRId64, of->integer);
    }
}

static void append_items(pool *memory, GString *text, const expr *list, const char *c_type,
                         base_type base) {
    append(text, list->items.len ? "(const %s[]){" : "NULL", c_type);
    EACH (const expr, item, &list->items)
        append(text, "%s%s", attr_item(memory, item, base),
               item_index + 1 < list->items.len ? ", " : "}");
}

static void append_default(pool *memory, GString *text, const expr *value, type of) {
    bool is_float = of.base == TYPE_FLOAT, is_string = of.base == TYPE_STRING;
    if (type_is(of, TYPE_SHAPE)) {
        append(text, ", .shape = &(const rw_sizes){.rank = %d, .sizes = ",
               value->kind == X_NONE ? -1 : (int)value->items.len);
        append_items(memory, text, value, "int64_t", TYPE_INT);
        g_string_append_c(text, '}');
    } else if (of.list_depth == 0) {
        append(text, ", .%s = %s",
               is_float    ? "f"
               : is_string ? "s"
                           : "i",
               attr_item(memory, value, of.base));
    } else if (value->items.len > 0) {
        append(text, ", .count = %u, .%s = ", value->items.len,
               is_float    ? "floats"
               : is_string ? "strings"
                           : "ints");
        append_items(memory, text, value,
                     is_float    ? "float"
                     : is_string ? "rw_bytes"
                                 : "int64_t",
                     of.base);
    }
}

static void append_versions(GString *text, ast_versions versions) {
    if (versions.since || versions.until)
        append(text, ", .versions = {%d, %d}", versions.since, versions.until);
}

static void append_attrs(emitter *out, GString *fields, const op_version *version) {
    const GPtrArray *attrs = version->syntax->attrs;
    if (attrs->len == 0)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    EACH (const ast_attr_declaration, attr, attrs) {
        type of = resolve_type(out->whole, attr->type);
        const expr *value = version->defaults.pdata[attr_index];
        bool has_default = value && (value->kind != X_NONE || type_is(of, TYPE_SHAPE));
        append(text, "    {.value = {.name = \"%s\", .kind = %s%s", attr->name->text,
               base_types[of.base].attr_kind, of.list_depth ? ", .is_list = true" : "");
        if (has_default)
            append_default(out->memory, text, value, of);
        append(text, "}%s%s", has_default ? ", .has_default = true" : "",
               attr_is_derived(version, attr->name->text) ? ", .derived = true" : "");
        if (!value && !attr_is_derived(version, attr->name->text))
            g_string_append(text, ", .required = true");
        append_versions(text, attr->versions);
        g_string_append(text, "},\n");
    }
    append(fields, "     .attr_count = %u, .attrs = %s,\n", attrs->len,
           shared_array(out, "rw_attr_declaration", text->str));
}

static void append_allowances(emitter *out, GString *fields, const op_version *version,
                              const ast_port *port) {
    g_autoptr(GString) text = g_string_new(NULL);
    int count = 0;
    EACH (const allowance, each, &version->allowances) {
        if (!allowance_covers(each, port))
            continue;
        count++;
        const char *before = "    {.dtypes = ";
        for (int i = 0; dtype_names[i]; i++)
            if (each->dtypes >> i & 1) {
                append(text, "%s1 << %s", before, dtype_constant(dtype_names[i]));
                before = " | ";
            }
        append_versions(text, each->versions);
        g_string_append(text, "},\n");
    }
    if (count > 0)
        append(fields, ", .allowances = %s, .allowance_count = %d",
               shared_array(out, "rw_allowance", text->str), count);
}

static void append_ports(emitter *out, GString *fields, const op_version *version,
                         const char *field, const GPtrArray *ports) {
    if (ports->len == 0)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    EACH (const ast_port, port, ports) {
        append(text, "    {.name = \"%s\"", port->name->text);
        const char *dtype = port->type ? dtype_constant(port->type->text) : NULL;
        if (dtype)
            append(text, ", .dtype = %s", dtype);
        else if (port->type)
            append(text, ", .type_attr = \"%s\"", port->type->text);
        if (port->count)
            append(text, ", .count_attr = \"%s\"", port->count->text);
        append_allowances(out, text, version, port);
        append(text, "%s%s},\n", port->variadic ? ", .variadic = true" : "",
               port->optional ? ", .optional = true" : "");
    }
    append(fields, "     .%s_count = %u, .%ss = %s,\n", field, ports->len, field,
           shared_array(out, "rw_port_declaration", text->str));
}

static void append_outputs(emitter *out, GString *text, const op_version *version) {
    const ast_op *syntax = version->syntax;
    const ast_port *first = syntax->operands->len ? syntax->operands->pdata[0] : NULL;
    void *implied = &(ast_port){&(ast_name){.text = "output"}, .type = first ? first->type : NULL};
    append_ports(out, text, version, "output",
                 syntax->lists_outputs ? syntax->outputs : &(GPtrArray){&implied, 1});
}

static void append_conditions(emitter *out, GString *text, const op_version *version) {
    const GPtrArray *conditions = version->syntax->conditions;
    if (conditions->len == 0)
        return;
    append(text, "     .condition_count = %u,\n     .conditions = (const struct rw_condition[]){\n",
           conditions->len);
    EACH (const ast_condition, each, conditions) {
        location place = each->test->place;
        const char *name = new_global(out, "condition", version->op->full_name);
        const char *written =
            pool_format(out->memory, "%.*s", (int)place.length, place.source->text + place.offset);
        emit_routine(out, version->conditions.pdata[each_index], name, place, false);
        append(text, "         {.text = %s, .holds = %s", c_string(out->memory, written), name);
        append_versions(text, each->versions);
        g_string_append(text, "},\n");
    }
    g_string_append(text, "     },\n");
}

// Layout and comments do not count.
static uint64_t meaning_digest(pool *memory, const ast_op *syntax) {
    GString *text = pool_string(memory);
    EACH (const ast_port, port, syntax->operands)
        append(text, "%s,", port->name->text);
    g_string_append(text, syntax->meaning ? pool_take(memory, location_text(syntax->meaning->place))
                                          : syntax->twin->text);
    g_string_replace(text, " ", "", 0);
    return stable_hash(text->str);
}

static void append_op(emitter *out, GString *text, const op_version *version) {
    const op *of = version->op;
    const ast_op *syntax = version->syntax;
    append(text, "    {.dialect = \"%s\", .name = \"%s\", .key = %s,\n", of->dialect, of->name,
           op_key_name(out, of));
    if (syntax->since || syntax->until)
        append(text, "     .first_version = %d, .last_version = %d,\n", syntax->since,
               syntax->until);
    append_ports(out, text, version, "operand", syntax->operands);
    append_outputs(out, text, version);
    append_attrs(out, text, version);
    append_conditions(out, text, version);
    if (version->meaning) {
        const char *name = new_global(out, "meaning", of->full_name);
        emit_routine(out, version->meaning, name, syntax->name->place, false);
        append(text, "     .rules = &(const struct rw_op_rules){%s, UINT64_C(0x%016" PRIx64 ")},\n",
               name, meaning_digest(out->memory, syntax));
    }
    append(text, "     .traits = %s", syntax->permissions->len ? "RW_RESTRICTED" : "0");
    for (int i = 0; engine_traits[i]; i++)
        if (op_has_trait(out->whole, of, engine_traits[i]))
            append(text, " | %s", c_constant(out->memory, engine_traits[i]));
    g_string_append(text, "},\n");
}

static void emit_table(emitter *out, GString *fields, const char *c_type, const char *noun,
                       const GString *entries, guint count) {
    if (count == 0)
        return;
    const char *name = new_global(out, noun, "table");
    append(out->code, "static const %s %s[] = {\n%s};\n\n", c_type, name, entries->str);
    append(fields, "    .%ss = %s,\n    .%s_count = %u,\n", noun, name, noun, count);
}

static void emit_descriptions(emitter *out, GString *fields) {
    g_autoptr(GString) entries = g_string_new(NULL);
    guint count = 0;
    EACH (const op, each, &out->whole->ops) {
        if (!each->is_description)
            continue;
        bool runs_anywhere = true;
        EACH (const op_version, version, &each->versions)
            runs_anywhere &= version->syntax->permissions->len == 0;
        append(entries, "    {&%s, %d},\n", op_name_record(out, each->namesake), runs_anywhere);
        count++;
    }
    emit_table(out, fields, "rw_description", "description", entries, count);
}

void emit_ops(emitter *out, GString *fields) {
    g_autoptr(GString) entries = g_string_new(NULL);
    guint count = 0;
    EACH (const op, each, &out->whole->ops) {
        if (!program_owns(out->whole, each->home) || each->is_description)
            continue;
        EACH (const op_version, version, &each->versions)
            append_op(out, entries, version);
        count += each->versions.len;
    }
    emit_table(out, fields, "rw_op_declaration", "op", entries, count);
    emit_descriptions(out, fields);
}

static void emit_permissions(emitter *out, GString *fields) {
    g_autoptr(GString) entries = g_string_new(NULL);
    const routine *latest = NULL;
    const char *name = NULL;
    EACH (const permission, each, &out->whole->permissions) {
        const ast_op *syntax = each->version->syntax;
        // The targets of one clause follow each other, and share its condition.
        if (each->condition && each->condition != latest) {
            latest = each->condition;
            name = new_global(out, "permits", each->version->op->full_name);
            emit_routine(out, each->condition, name, each->place, false);
        }
        append(entries, "    {\"%s\", %s, %d, %d, %s},\n", each->target->item->name->text,
               op_key_name(out, each->version->op), syntax->since, syntax->until,
               each->condition ? name : "NULL");
    }
    emit_table(out, fields, "rw_permission", "permission", entries, out->whole->permissions.len);
}

void emit_targets(emitter *out, GString *fields) {
    g_autoptr(GString) entries = g_string_new(NULL);
    guint count = 0;
    EACH (const target, each, &out->whole->targets)
        if (program_owns(out->whole, each->home)) {
            append(entries, "    {\"%s\", %s},\n", each->item->name->text,
                   c_string(out->memory, each->parent ? each->parent->item->name->text : NULL));
            count++;
        }
    emit_table(out, fields, "rw_target", "target", entries, count);
    emit_permissions(out, fields);
}
