// Checking records: their declarations, the making of one, and the reading of a field.
#include "compiler/lower/lower.h"

#include <string.h>

static const ast_parameter *field_at(const record *of, guint index) {
    return of->fields->pdata[index];
}

static type field_type(program *whole, const record *of, guint index) {
    return resolve_type_in(whole, of->home, field_at(of, index)->type);
}

// Complains and gives -1 if there is none.
static int find_field(program *whole, const record *of, const ast_name *name) {
    note_mention(whole, name, (mention){.kind = MENTION_FIELD, .record = of});
    suggestion search = {.written = name->text};
    EACH (const ast_parameter, field, of->fields) {
        if (strcmp(field->name->text, name->text) == 0)
            return (int)field_index;
        suggestion_consider(&search, field->name->text);
    }
    complain_unknown(whole, name->place, "field", &search);
    return -1;
}

void check_record(program *whole, const record *declared) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (const ast_parameter, field, declared->fields) {
        const ast_name *earlier = g_hash_table_lookup(seen, field->name->text);
        if (earlier)
            complain_duplicate(whole, field->name, earlier->place);
        if (strchr(field->name->text, '.'))
            complain(whole, field->name->place, "the name of a field cannot have a dot");
        g_hash_table_insert(seen, (char *)field->name->text, field->name);
        field_type(whole, declared, field_index);
    }
}

// Any term can pass for a record by way of `any`, so each field is checked as it is read.
static expr *read_field(lowering *context, expr *owner, guint index) {
    expr *item = NEW(context->memory, expr, X_PRIMITIVE, SCALAR(TYPE_ANY), .text = "rw_term_index");
    vector_push(context->memory, &item->items, owner);
    vector_push(context->memory, &item->items,
                NEW(context->memory, expr, X_INT, SCALAR(TYPE_INT), .integer = index));
    return converted(context, item, field_type(context->whole, owner->type.record, index));
}

expr *lower_field(lowering *context, expr *owner, const ast_name *name) {
    int index = find_field(context->whole, owner->type.record, name);
    return index < 0 ? failed_expr(context) : read_field(context, owner, (guint)index);
}

static void set_field(lowering *context, expr *made, guint index, const ast_expr *syntax) {
    const record *of = made->type.record;
    const char *name = field_at(of, index)->name->text;
    if (made->items.pdata[index])
        complain(context->whole, syntax->place, "`%s` is set twice", name);
    expr *value = lower_expr(context, syntax);
    type wanted = field_type(context->whole, of, index);
    check_type(context, value, wanted, syntax->place,
               pool_format(context->memory, "`%s` of `%s`", name, of->name));
    made->items.pdata[index] = converted(context, value, wanted);
}

static void copy_rest(lowering *context, expr *made, const ast_name *source) {
    if (!check_type(context, lower_name(context, source), made->type, source->place,
                    "the source of fields"))
        return;
    EACH (const expr, field, &made->items) {
        if (field)
            continue;
        expr *owner = converted(context, lower_name(context, source), made->type);
        owner->type = made->type;
        made->items.pdata[field_index] = read_field(context, owner, field_index);
    }
}

static void check_complete(lowering *context, expr *made, location place) {
    EACH (const expr, field, &made->items) {
        if (field)
            continue;
        complain(context->whole, place, "`%s` needs the field `%s`", made->type.record->name,
                 field_at(made->type.record, field_index)->name->text);
        made->items.pdata[field_index] = failed_expr(context);
    }
}

expr *lower_record(lowering *context, const record *made, const ast_expr *syntax) {
    expr *result = new_expr(context, X_LIST, (type){TYPE_RECORD, 0, made});
    while (result->items.len < made->fields->len)
        vector_push(context->memory, &result->items, NULL);
    if (syntax->items && syntax->items->len > made->fields->len) {
        check_argument_count(context, syntax->name, made->fields->len, syntax->items->len);
        return failed_expr(context);
    }
    for (guint i = 0; syntax->items && i < syntax->items->len; i++)
        set_field(context, result, i, syntax->items->pdata[i]);
    EACH (const ast_attr, attr, syntax->attrs) {
        int index = attr->value ? find_field(context->whole, made, attr->name) : -1;
        if (index >= 0)
            set_field(context, result, (guint)index, attr->value);
    }
    EACH (const ast_attr, attr, syntax->attrs)
        if (!attr->value)
            copy_rest(context, result, attr->name);
    check_complete(context, result, syntax->name->place);
    return result;
}
