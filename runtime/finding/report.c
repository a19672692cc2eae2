// Matches as lines of text and of JSON.
#include "finding/find.h"

#include "terms/term.h"

#include <math.h>
#include <string.h>

RW_FUNCTION(matched);

static const char *name_of(rw_scope *scope, const rw_value *value) {
    size_t size = rw_value_name(value, NULL, 0) + 1;
    char *name = RW_NEW(scope->scratch, char, size);
    rw_value_name(value, name, size);
    return name;
}

// Escapes what would end the line, command a terminal or, in quotes, end the string.
static void append_escaped(GString *text, const char *bytes, bool is_quoted) {
    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    g_string_append(text, is_quoted ? "\"" : "");
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        if (g_unichar_iscntrl(letter) || letter == 0x2028 || letter == 0x2029)
            g_string_append_printf(text, "\\u%04x", letter);
        else if (is_quoted && (letter == '"' || letter == '\\'))
            g_string_append_printf(text, "\\%c", *at);
        else
            g_string_append_unichar(text, letter);
    }
    g_string_append(text, is_quoted ? "\"" : "");
}

typedef void term_writer(GString *text, rw_scope *scope, rw_term term);

static void append_list(GString *text, rw_scope *scope, rw_term list, term_writer *append_item) {
    g_string_append_c(text, '[');
    for (int i = 0; i < list.count; i++)
        append_item(g_string_append(text, i ? ", " : ""), scope, list.items[i]);
    g_string_append_c(text, ']');
}

// ---- Text

static void append_node(GString *text, const rw_node *node) {
    append_escaped(text, rw_node_name(node), false);
    append_escaped(g_string_append(text, " ("), node->op->name, false);
    g_string_append_c(text, ')');
}

static void append_term(GString *text, rw_scope *scope, rw_term term) {
    if (term.kind == RW_TERM_LIST)
        append_list(text, scope, term, append_term);
    else if (term.kind == RW_TERM_STRING)
        append_escaped(text, term.text, true);
    else if (term.kind != RW_TERM_VALUE)
        append_escaped(text, rw_term_text(scope, term), false);
    else
        append_escaped(text, rw_node_name(term.value->node), false);
    if (term.kind == RW_TERM_VALUE && term.value->port)
        g_string_append_printf(text, ":%d", term.value->port);
}

void rw_append_match(GString *text, const rw_match *match) {
    if (match->place) {
        append_escaped(text, match->place, false);
        g_string_append(text, " > ");
    }
    for (int i = 0; i < match->roots.count; i++)
        append_node(g_string_append(text, i ? ", " : ""), match->roots.items[i].value->node);
    for (const rw_variable *bound = match->variables; bound->name; bound++) {
        g_string_append_printf(text, "%s %s = ", bound == match->variables ? ":" : ",",
                               bound->name);
        append_term(text, match->scope, match->slots[bound->slot]);
    }
    g_string_append_c(text, '\n');
}

// ---- JSON

static void append_shape(GString *text, const rw_shape *shape) {
    if (shape->rank < 0) {
        g_string_append(text, "null");
        return;
    }
    g_string_append_c(text, '[');
    for (int axis = 0; axis < shape->rank; axis++) {
        g_string_append(text, axis ? ", " : "");
        if (rw_dim_is_known(shape->dims[axis]))
            g_string_append_printf(text, "%" G_GINT64_FORMAT, (gint64)shape->dims[axis]);
        else
            g_string_append(text, "null");
    }
    g_string_append_c(text, ']');
}

static void append_string(GString *text, const char *before, const char *string) {
    g_string_append(text, before);
    if (string)
        append_escaped(text, string, true);
    else
        g_string_append(text, "null");
}

static void append_value(GString *text, rw_scope *scope, const rw_value *value) {
    append_string(text, "{\"node\": ", rw_node_name(value->node));
    append_string(text, ", \"op\": ", value->node->op->name);
    append_string(text, ", \"name\": ", name_of(scope, value));
    append_string(text,
                  ", \"dtype\": ", value->facts.dtype ? rw_dtype_name(value->facts.dtype) : NULL);
    append_shape(g_string_append(text, ", \"shape\": "), value->facts.shape);
    g_string_append_c(text, '}');
}

// JSON has no infinities, so those are strings. A whole float keeps its point.
static void append_float(GString *text, rw_scope *scope, rw_term number) {
    const char *digits = rw_term_text(scope, number);
    if (isfinite(number.real))
        g_string_append_printf(text, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
    else
        append_escaped(text, isnan(number.real) ? "nan" : digits, true);
}

static void append_json(GString *text, rw_scope *scope, rw_term term) {
    switch (term.kind) {
    case RW_TERM_NONE:
    case RW_TERM_UNDECIDED: g_string_append(text, "null"); break;
    case RW_TERM_BOOL:
    case RW_TERM_INT:
        g_string_append(text, rw_term_is_known(term) ? rw_term_text(scope, term) : "null");
        break;
    case RW_TERM_FLOAT: append_float(text, scope, term); break;
    case RW_TERM_STRING: append_escaped(text, term.text, true); break;
    case RW_TERM_VALUE: append_value(text, scope, term.value); break;
    case RW_TERM_SHAPE: append_shape(text, term.shape); break;
    case RW_TERM_LIST: append_list(text, scope, term, append_json); break;
    default: append_escaped(text, rw_term_text(scope, term), true);
    }
}

static void append_node_name(GString *text, rw_scope *scope, rw_term value) {
    (void)scope;
    append_escaped(text, rw_node_name(value.value->node), true);
}

void rw_append_match_as_json(GString *text, const rw_match *match) {
    rw_scope *scope = match->scope;
    const rw_node *root = match->roots.items->value->node;
    rw_term nodes = rw_fn_matched(scope);
    append_string(text, "{\"node\": ", rw_node_name(root));
    append_string(text, ", \"op\": ", root->op->name);
    append_string(text, ", \"graph\": ", match->place);
    append_list(g_string_append(text, ", \"roots\": "), scope, match->roots, append_json);
    append_list(g_string_append(text, ", \"nodes\": "), scope, nodes.count ? nodes : match->roots,
                append_node_name);
    g_string_append(text, ", \"variables\": {");
    for (const rw_variable *bound = match->variables; bound->name; bound++) {
        append_string(text, bound == match->variables ? "" : ", ", bound->name);
        append_json(g_string_append(text, ": "), scope, match->slots[bound->slot]);
    }
    g_string_append(text, "}}\n");
}
