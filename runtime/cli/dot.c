#include "cli/dot.h"

#include "cli/command.h"

#include <string.h>

// Inside a quoted label Graphviz reads backslashes and also HTML entities.
static void append_text(GString *dot, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    for (const char *letter = valid; *letter; letter++)
        if (*letter == '"' || *letter == '\\')
            g_string_append_printf(dot, "\\%c", *letter);
        else if (*letter == '&')
            g_string_append(dot, "&amp;");
        else if (g_ascii_iscntrl(*letter))
            g_string_append_printf(dot, "\\\\x%02x", (unsigned)*letter);
        else
            g_string_append_c(dot, *letter);
}

// Graphviz rejects very long strings, and scopes make boxes wide, so a long name keeps its end.
static void append_name(GString *dot, const char *name) {
    enum { LONGEST = 48 };
    size_t length = strlen(name);
    if (length > LONGEST) {
        g_string_append(dot, "...");
        name = g_utf8_find_next_char(name + length - LONGEST, NULL);
    }
    append_text(dot, name);
}

static bool is_op(const rw_node *node, const char *op) {
    return !strcmp(rw_node_op_name(node), op);
}

static void append_fused_ops(GString *dot, const rw_node *node) {
    const rw_attr *fused = rw_node_attr(node, "fused_ops");
    if (!fused || !fused->is_list || fused->kind != RW_ATTR_STRING)
        return;
    for (int i = 0; i < fused->count; i++) {
        g_string_append(dot, i ? ", " : "\\n");
        append_name(dot, fused->strings[i].data);
    }
}

static const char *style_of(const rw_node *node) {
    if (is_op(node, "Const"))
        return "color=\"#c4c4c4\" fontcolor=\"#6e6e6e\" fillcolor=white fontsize=9";
    if (is_op(node, "Placeholder"))
        return "fillcolor=\"#d8ecd3\"";
    // The ops that only rewrites make start with an underscore.
    return *rw_node_op_name(node) == '_' ? "fillcolor=\"#ffd98a\" penwidth=2" : "";
}

static void draw_node(GString *dot, const rw_node *node, size_t number) {
    g_string_append_printf(dot, "  n%zu [label=\"", number);
    append_name(dot, rw_node_op_name(node));
    append_fused_ops(dot, node);
    g_string_append(dot, "\\n");
    append_name(dot, rw_node_name(node));
    g_string_append_printf(dot, "\" %s];\n", style_of(node));
}

static size_t number_of(GHashTable *numbers, const rw_node *node) {
    return GPOINTER_TO_SIZE(g_hash_table_lookup(numbers, node));
}

static void draw_value(GString *dot, GHashTable *numbers, const rw_value *value, char kind,
                       size_t reader) {
    rw_tensor type = rw_value_type(value);
    g_string_append_printf(dot, "  n%zu -> %c%zu [label=\" ",
                           number_of(numbers, rw_value_node(value)), kind, reader);
    if (rw_node_output_count(rw_value_node(value)) > 1)
        g_string_append_printf(dot, ":%d ", rw_value_port(value));
    if (type.dtype != RW_UNKNOWN_DTYPE || type.rank >= 0)
        g_string_append(dot, rw_tensor_type_text(&type).text);
    g_string_append(dot, "\"];\n");
}

static void draw_edges(GString *dot, GHashTable *numbers, const rw_node *node) {
    size_t number = number_of(numbers, node);
    for (int i = 0; i < rw_node_input_count(node); i++)
        if (rw_node_input(node, i))
            draw_value(dot, numbers, rw_node_input(node, i), 'n', number);
    for (int i = 0; i < rw_node_control_count(node); i++)
        g_string_append_printf(dot, "  n%zu -> n%zu [style=dashed];\n",
                               number_of(numbers, rw_node_control(node, i)), number);
}

GString *draw_graph(rw_graph *graph) {
    rw_error error;
    if (!rw_graph_infer_types(graph, &error))
        fail(&error);
    GString *dot = g_string_new(
        "digraph {\n"
        "  ranksep=0.3;\n"
        "  node [shape=box style=\"rounded,filled\" fillcolor=\"#e6eef8\" color=\"#55677d\""
        " fontname=Helvetica fontsize=11];\n"
        "  edge [color=\"#55677d\" fontname=Helvetica fontsize=9 arrowsize=0.7];\n");
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    size_t count = 0;
    for (rw_node *node = rw_graph_first_node(graph); node; node = rw_node_next(node)) {
        g_hash_table_insert(numbers, node, GSIZE_TO_POINTER(count));
        draw_node(dot, node, count++);
    }
    for (rw_node *node = rw_graph_first_node(graph); node; node = rw_node_next(node))
        draw_edges(dot, numbers, node);
    for (int i = 0; i < rw_graph_output_count(graph); i++) {
        g_string_append_printf(dot, "  o%d [shape=point width=0.1];\n", i);
        draw_value(dot, numbers, rw_graph_output(graph, i), 'o', (size_t)i);
    }
    return g_string_append(dot, "}\n");
}
