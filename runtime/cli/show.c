#include "cli/dot.h"
#include "cli/graph_source.h"

#include <rwc/rewrite.h>
#include <stdio.h>
#include <string.h>

// ---- The interface

// A size that is not known goes by the name that the file gives it.
static void print_type(const rw_value *value, const rw_sizes *declared) {
    rw_tensor type = rw_value_type(value);
    bool is_stated =
        declared && declared->rank >= 0 && (type.rank < 0 || type.rank == declared->rank);
    if (!is_stated) {
        fputs(rw_tensor_type_text(&type).text, stdout);
        return;
    }
    printf("%s[", rw_dtype_name(type.dtype));
    for (int axis = 0; axis < declared->rank; axis++) {
        int64_t size =
            type.rank >= 0 && type.sizes[axis] >= 0 ? type.sizes[axis] : declared->sizes[axis];
        const char *name = size_name(declared, axis);
        fputs(axis ? "," : "", stdout);
        if (size >= 0)
            printf("%" G_GINT64_FORMAT, size);
        else
            fputs(name ? name : "?", stdout);
    }
    putchar(']');
}

// The text that follows each value's type.
static GHashTable *find_keys(const rw_graph *graph, bool of_inputs) {
    GHashTable *keys = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const rw_alias *alias;
    for (int i = 0; (alias = rw_graph_alias(graph, i)); i++) {
        rw_value *value = rw_graph_find_tensor(graph, alias->tensor, NULL);
        const char *earlier = g_hash_table_lookup(keys, value);
        if (alias->is_input == of_inputs)
            g_hash_table_insert(keys, value,
                                g_strdup_printf("%s, key %s", earlier ? earlier : "", alias->key));
    }
    return keys;
}

static void print_value(const rw_value *value, const rw_sizes *declared, GHashTable *keys) {
    g_autofree char *name = value_name(value);
    printf("  %s: ", name);
    print_type(value, declared);
    const char *key = g_hash_table_lookup(keys, value);
    puts(key ? key : "");
}

static void print_interface(const rw_graph *graph) {
    g_autoptr(GHashTable) input_keys = find_keys(graph, true);
    g_autoptr(GHashTable) output_keys = find_keys(graph, false);
    puts("inputs");
    for (int i = 0, count = rw_graph_input_count(graph); i < count; i++)
        print_value(rw_graph_input(graph, i), rw_graph_declared_input(graph, i), input_keys);
    puts("outputs");
    for (int i = 0; i < rw_graph_output_count(graph); i++)
        print_value(rw_graph_output(graph, i), rw_graph_declared_output(graph, i), output_keys);
}

// ---- The nodes

typedef struct op_tally {
    const char *op;
    size_t count;
    double flops;
} op_tally;

typedef struct totals {
    GArray *ops;
    GHashTable *places; // In `ops`, from 1, by name.
    GPtrArray *graphs;  // The main one, and then the bodies and functions that nodes run.
    GHashTable *listed; // Those.
    int64_t parameters;
    size_t nodes, uncounted_nodes;
} totals;

static void list_graph(totals *sums, rw_graph *graph) {
    if (graph && g_hash_table_add(sums->listed, graph))
        g_ptr_array_add(sums->graphs, graph);
}

// The body of a fused node is part of its own cost.
static void list_bodies(totals *sums, const rw_graph *graph, const rw_node *node) {
    list_graph(sums, rw_graph_find_function(graph, rw_node_op_name(node)));
    for (int i = 0; i < rw_node_attr_count(node); i++) {
        const rw_attr *attr = rw_node_attr_at(node, i);
        for (int j = 0; j < (attr->is_list ? attr->count : 1); j++)
            if (attr->kind == RW_ATTR_FUNC)
                list_graph(sums, rw_graph_find_function(graph, attr->funcs[j].name));
            else if (attr->kind == RW_ATTR_GRAPH && strcmp(rw_node_dialect(node), "tf") != 0)
                list_graph(sums, attr->is_list ? attr->graphs[j] : attr->graph);
    }
}

static void count_node(totals *sums, const rw_node *node) {
    op_tally fresh = {.op = rw_node_op_name(node)};
    size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(sums->places, fresh.op));
    if (!place) {
        place = g_array_append_val(sums->ops, fresh)->len;
        g_hash_table_insert(sums->places, (char *)fresh.op, GSIZE_TO_POINTER(place));
    }
    op_tally *tally = &g_array_index(sums->ops, op_tally, place - 1);
    double flops = rw_node_flops(node);
    tally->count++;
    tally->flops += flops < 0 ? 0 : flops;
    sums->nodes++;
    sums->uncounted_nodes += flops < 0;
    sums->parameters += rw_node_parameters(node);
}

static void infer_types(rw_graph *graph) {
    rw_error error;
    if (!rw_graph_infer_types(graph, &error))
        fail(&error);
}

static totals count_nodes(rw_graph *graph, bool with_bodies) {
    totals sums = {.ops = g_array_new(FALSE, FALSE, sizeof(op_tally)),
                   .places = g_hash_table_new(g_str_hash, g_str_equal),
                   .graphs = g_ptr_array_new(),
                   .listed = g_hash_table_new(NULL, NULL)};
    list_graph(&sums, graph);
    for (guint i = 0; i < (with_bodies ? sums.graphs->len : 1); i++) {
        rw_graph *part = sums.graphs->pdata[i];
        if (i)
            infer_types(part);
        for (rw_node *node = rw_graph_first_node(part); node; node = rw_node_next(node)) {
            count_node(&sums, node);
            list_bodies(&sums, graph, node);
        }
    }
    return sums;
}

static void drop_totals(totals *sums) {
    g_array_unref(sums->ops);
    g_hash_table_unref(sums->places);
    g_ptr_array_unref(sums->graphs);
    g_hash_table_unref(sums->listed);
}

static int most_frequent_first(const void *a, const void *b) {
    const op_tally *left = a, *right = b;
    if (left->count != right->count)
        return left->count < right->count ? 1 : -1;
    return strcmp(left->op, right->op);
}

// Returns their FLOPs.
static double print_ops(const char *title, const totals *sums) {
    g_array_sort(sums->ops, most_frequent_first);
    printf("%s: %zu\n", title, sums->nodes);
    double flops = 0;
    for (size_t i = 0; i < sums->ops->len; i++) {
        const op_tally *tally = &g_array_index(sums->ops, op_tally, i);
        printf("  %7zu %s", tally->count, tally->op);
        if (tally->flops > 0)
            printf(" (%.0f FLOPs)", tally->flops);
        putchar('\n');
        flops += tally->flops;
    }
    return flops;
}

static void print_summary(rw_graph *graph) {
    infer_types(graph);
    totals sums = count_nodes(graph, false);
    bool has_bodies = sums.graphs->len > 1;
    // Only in its caller's place does a function have its shapes.
    const rw_rewrite_options inlining = {.only = "inline,identity,control"};
    rw_error error;
    if (has_bodies && !rw_graph_rewrite(graph, &inlining, &error))
        fail(&error);
    print_interface(graph);
    double flops = print_ops("nodes", &sums);
    if (has_bodies) {
        drop_totals(&sums);
        sums = count_nodes(graph, true);
        flops = print_ops("nodes, with those of functions and bodies", &sums);
    }
    printf("parameters: %" G_GINT64_FORMAT "\n", sums.parameters);
    printf("FLOPs: %.0f, taking each unknown size as 1", flops);
    if (sums.graphs->len > 1)
        fputs(" and each loop and branch to run once", stdout);
    if (sums.uncounted_nodes)
        printf(", without %zu nodes of unknown cost", sums.uncounted_nodes);
    putchar('\n');
    drop_totals(&sums);
}

static int show(char **arguments) {
    graph_source source = {.maps_weights = true};
    gboolean dot = FALSE;
    const GOptionEntry options[] = {
        FLAG_OPTION("dot", &dot, "Draw the graph for Graphviz instead"),
        SOURCE_OPTIONS(source),
        {0},
    };
    const char *path = only_operand(parse_command_line(&show_command, arguments, options, NULL));
    rw_graph *graph = open_graph(open_context(&source), path, &source);
    rw_error error;
    if (!rw_graph_assume_fetches(graph, &error))
        fail(&error);
    if (dot) {
        g_autoptr(GString) drawing = draw_graph(graph);
        fputs(drawing->str, stdout);
    } else {
        print_summary(graph);
    }
    return EXIT_SUCCESS;
}

const command show_command = {"show", "GRAPH",
                              "Print a graph's inputs, outputs, ops, parameters and FLOPs", show};
