#include "cli/dot.h"
#include "cli/graph_source.h"

#include <stdio.h>
#include <string.h>

typedef struct op_tally {
    const char *op;
    size_t count;
    double flops;
} op_tally;

typedef struct totals {
    GArray *ops;
    int64_t parameters;
    size_t uncounted_nodes;
} totals;

static void print_value(const rw_value *value) {
    g_autofree char *name = value_name(value);
    rw_tensor type = rw_value_type(value);
    printf("  %s: %s\n", name, rw_tensor_type_text(&type).text);
}

static void print_interface(const rw_graph *graph) {
    puts("inputs");
    for (int i = 0, count = rw_graph_input_count(graph); i < count; i++)
        print_value(rw_graph_input(graph, i));
    puts("outputs");
    for (int i = 0; i < rw_graph_output_count(graph); i++)
        print_value(rw_graph_output(graph, i));
}

static totals count_nodes(const rw_graph *graph) {
    totals sums = {.ops = g_array_new(FALSE, FALSE, sizeof(op_tally))};
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (rw_node *node = rw_graph_first_node(graph); node; node = rw_node_next(node)) {
        op_tally fresh = {.op = rw_node_op_name(node)};
        size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(places, fresh.op));
        if (!place) {
            place = g_array_append_val(sums.ops, fresh)->len;
            g_hash_table_insert(places, (char *)fresh.op, GSIZE_TO_POINTER(place));
        }
        op_tally *tally = &g_array_index(sums.ops, op_tally, place - 1);
        double flops = rw_node_flops(node);
        tally->count++;
        tally->flops += flops < 0 ? 0 : flops;
        sums.uncounted_nodes += flops < 0;
        sums.parameters += rw_node_parameters(node);
    }
    return sums;
}

static int most_frequent_first(const void *a, const void *b) {
    const op_tally *left = a, *right = b;
    if (left->count != right->count)
        return left->count < right->count ? 1 : -1;
    return strcmp(left->op, right->op);
}

static void print_summary(rw_graph *graph) {
    rw_error error;
    if (!rw_graph_infer_types(graph, &error))
        fail(&error);
    print_interface(graph);
    totals sums = count_nodes(graph);
    g_array_sort(sums.ops, most_frequent_first);
    printf("nodes: %zu\n", rw_graph_node_count(graph));
    double flops = 0;
    for (size_t i = 0; i < sums.ops->len; i++) {
        const op_tally *tally = &g_array_index(sums.ops, op_tally, i);
        printf("  %7zu %s", tally->count, tally->op);
        if (tally->flops > 0)
            printf(" (%.0f FLOPs)", tally->flops);
        putchar('\n');
        flops += tally->flops;
    }
    printf("parameters: %" G_GINT64_FORMAT "\n", sums.parameters);
    printf("FLOPs: %.0f, taking each unknown size as 1", flops);
    if (sums.uncounted_nodes)
        printf(", without %zu nodes of unknown cost", sums.uncounted_nodes);
    putchar('\n');
    g_array_unref(sums.ops);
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
