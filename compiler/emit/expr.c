// Expressions as C. Whatever can build a node gets a statement of its own, so that nodes are made
// in one order under every C compiler.
#include "compiler/emit/emit.h"

#include <inttypes.h>
#include <string.h>

// A longer expression is named, to keep lines readable and brackets shallow.
enum { MAX_INLINE_LENGTH = 70 };

static const char *named(writer *to, const expr *of, const char *value) {
    const char *name = new_local(to, expr_words(to->memory, of));
    line(to, "rw_term %s = %s;", name, value);
    return name;
}

// ", a, b", to follow another argument.
static const char *emit_arguments(writer *to, const vector *items) {
    g_autoptr(GString) text = g_string_new(NULL);
    EACH (const expr, item, items)
        append(text, ", %s", emit_expr(to, item));
    return pool_copy(to->memory, text->str, text->len + 1);
}

// A count and an array of terms.
static const char *emit_array(writer *to, const vector *items) {
    if (items->len == 0)
        return "0, NULL";
    return pool_format(to->memory, "%u, (rw_term[]){%s}", items->len,
                       emit_arguments(to, items) + strlen(", "));
}

static const char *emit_build(writer *to, const expr *of) {
    const char *built = emit_expr(to, of->first), *operands = emit_array(to, &of->items);
    g_autoptr(GString) settings = g_string_new(NULL);
    EACH (const setting, each, &of->settings)
        append(settings, "%s{%s, %s}", each_index ? ", " : "(rw_setting[]){",
               c_string(to->memory, each->name), emit_expr(to, each->value));
    g_string_append(settings, of->settings.len ? "}" : "NULL");
    return named(to, of,
                 pool_format(to->memory, "rw_build(s, %s, %s, %u, %s)", built, operands,
                             of->settings.len, settings->str));
}

static void emit_branch(writer *to, const char *head, const char *result, const expr *value) {
    open_block(to, head);
    line(to, "%s = %s;", result, emit_expr(to, value));
    to->indent--;
}

// Negation turns `none` into undecided, and keeps the reason of what is undecided already.
static const char *emit_choice(writer *to, const expr *of) {
    const char *result = named(to, of, emit_expr(to, of->first));
    emit_branch(to, pool_format(to->memory, "if (rw_is_true(%s))", result), result, of->second);
    if (of->kind == X_IF)
        emit_branch(to, pool_format(to->memory, "} else if (rw_is_false(%s))", result), result,
                    of->third);
    open_block(to, "} else");
    if (of->kind == X_IF)
        line(to, "%s = rw_term_not(s, %s);", result, result);
    else
        line(to, "%s = rw_undecided(%s);", result, c_string(to->memory, of->text));
    close_block(to);
    return result;
}

static const char *emit_logic(writer *to, const expr *of) {
    bool is_and = of->kind == X_AND;
    const char *result = named(to, of, emit_expr(to, of->first));
    open_block(to,
               pool_format(to->memory, "if (!rw_is_%s(%s))", is_and ? "false" : "true", result));
    line(to, "%s = rw_term_%s(s, %s, %s);", result, is_and ? "and" : "or", result,
         emit_expr(to, of->second));
    close_block(to);
    return result;
}

static const char *as_list(writer *to, const char *words, const char *value) {
    const char *name = new_local(to, words);
    line(to, "rw_term %s = rw_term_needed_as(s, %s, RW_TERM_NONE, 1);", name, value);
    return name;
}

void emit_binding(writer *to, const clause *of, const char *value) {
    if (!of->unpacks) {
        line(to, "%s = %s;", slot(of->variables.pdata[0]), value);
        return;
    }
    const char *list = as_list(to, "unpacked", value);
    line(to, "if (%s.kind == RW_TERM_LIST && %s.count != %u)", list, list, of->variables.len);
    line(to, "    %s = rw_undecided(\"it needs a list of %u items\");", list, of->variables.len);
    EACH (const variable, each, &of->variables)
        line(to, "%s = rw_term_index(s, %s, INT(%u));", slot(each), list, each_index);
}

static void open_clause(writer *to, const clause *of, const char *result) {
    const char *value = emit_expr(to, of->value);
    if (of->kind == CLAUSE_IF) {
        const char *test = named(to, of->value, value);
        line(to, "if (%s.kind != RW_TERM_BOOL)", test);
        line(to, "    %s = rw_term_not(s, %s);", result, test);
        open_block(to, pool_format(to->memory, "else if (%s.integer)", test));
        return;
    }
    const char *list = as_list(
                   to, pool_format(to->memory, "%s_items", expr_words(to->memory, of->value)),
                   value),
               *index = new_local(to, "i");
    line(to, "if (%s.kind != RW_TERM_LIST)", list);
    line(to, "    %s = %s;", result, list);
    open_block(to, pool_format(to->memory,
                               "for (int %s = 0; %s.kind == RW_TERM_LIST && %s < %s.count; %s++)",
                               index, result, index, list, index));
    emit_binding(to, of, pool_format(to->memory, "%s.items[%s]", list, index));
}

static const char *emit_comprehension(writer *to, const expr *of) {
    const char *result = named(to, of, "RW_EMPTY_LIST");
    EACH (const clause, each, &of->clauses)
        open_clause(to, each, result);
    line(to, "rw_list_push(s, &%s, %s);", result, emit_expr(to, of->first));
    for (guint i = 0; i < of->clauses.len; i++)
        close_block(to);
    return result;
}

static const char *emit_is(writer *to, const expr *of) {
    const char *subject = slot(new_slot(
        to->unit, pool_format(to->memory, "tested_%s", expr_words(to->memory, of->first))));
    line(to, "%s = %s;", subject, emit_expr(to, of->first));
    return named(to, of,
                 pool_format(to->memory,
                             "%s.kind == RW_TERM_UNDECIDED ? %s : rw_bool_term(%s(s, m))", subject,
                             subject, emit_test_helper(to, of->constraint, subject)));
}

static const char *emit_of_first(writer *to, const expr *of) {
    pool *memory = to->memory;
    const char *first = emit_expr(to, of->first);
    switch (of->kind) {
    case X_SPREAD: return pool_format(memory, "rw_spread(s, %s)", first);
    case X_CONVERT:
        return pool_format(memory, "rw_term_as(s, %s, %s, %d)", first,
                           base_types[of->type.base].term_kind, of->type.list_depth);
    case X_ATTRIBUTE:
        return pool_format(memory, "rw_attribute(s, %s, %s)", first, c_string(memory, of->text));
    case X_OUTPUT:
        return pool_format(memory, "rw_wanted_output(s, %s, %" PRId64 ")", first, of->integer);
    case X_PORT:
        return pool_format(memory, "rw_declared_operand(s, %s, %s, %" PRId64 ")", first,
                           emit_expr(to, of->second), of->integer);
    case X_KNOWN: return pool_format(memory, "rw_bool_term(rw_term_is_known(%s))", first);
    default: return pool_format(memory, "rw_bool_term(rw_is_true(%s))", first);
    }
}

static const char *emit_kind(writer *to, const expr *of) {
    pool *memory = to->memory;
    switch (of->kind) {
    case X_NONE: return "RW_NONE";
    case X_BOOL: return of->integer ? "rw_bool_term(true)" : "rw_bool_term(false)";
    case X_INT: return pool_format(memory, "INT(%" PRId64 ")", of->integer);
    case X_FLOAT: return pool_format(memory, "FLOAT(%s)", c_real(memory, of->real));
    case X_STRING: return pool_format(memory, "rw_string_term(%s)", c_string(memory, of->text));
    case X_DTYPE: return pool_format(memory, "rw_dtype_term(%s)", of->text);
    case X_OP: return pool_format(memory, "OP(%s)", op_name_record(to->unit->out, of->op));
    case X_VARIABLE: return slot(of->variable);
    case X_LIST:
        return pool_format(memory, "%s(s, %s)",
                           type_is(of->type, TYPE_RECORD) ? "rw_fields" : "rw_list",
                           emit_array(to, &of->items));
    case X_PRIMITIVE:
        return pool_format(memory, "%s(s%s)", of->text, emit_arguments(to, &of->items));
    case X_CALL: {
        const char *arguments = emit_arguments(to, &of->items);
        return named(
            to, of,
            pool_format(memory, "%s(s%s)", function_name(to->unit->out, of->function), arguments));
    }
    case X_BUILD: return emit_build(to, of);
    case X_AND:
    case X_OR: return emit_logic(to, of);
    case X_IF:
    case X_REQUIRE: return emit_choice(to, of);
    case X_LET:
        EACH (const clause, each, &of->clauses)
            emit_binding(to, each, emit_expr(to, each->value));
        return emit_expr(to, of->first);
    case X_COMPREHENSION: return emit_comprehension(to, of);
    case X_IS: return emit_is(to, of);
    default: return emit_of_first(to, of);
    }
}

const char *emit_expr(writer *to, const expr *of) {
    const char *text = emit_kind(to, of);
    return strlen(text) > MAX_INLINE_LENGTH ? named(to, of, text) : text;
}
