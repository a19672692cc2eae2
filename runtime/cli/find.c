#include "finding/find.h"
#include "cli/graph_source.h"
#include "cli/rules.h"

#include <stdio.h>

static void print_with(void (*append)(GString *, const rw_match *), const rw_match *match) {
    g_autoptr(GString) line = g_string_new(NULL);
    append(line, match);
    fputs(line->str, stdout);
}

static void print_text(const rw_match *match) {
    print_with(rw_append_match, match);
}

static void print_json(const rw_match *match) {
    print_with(rw_append_match_as_json, match);
}

static int find(char **arguments) {
    graph_source source = {.maps_weights = true, .is_whole = true};
    gboolean counts = false, json = false;
    const GOptionEntry options[] = {
        FLAG_OPTION("count", &counts, "Print only the number of matches"),
        FLAG_OPTION("json", &json, "Print each match as a line of JSON"),
        SHAPE_OPTION(source),
        SIGNATURE_OPTION(source),
        LIST_OPTION("rules", &source.rules, "FILE",
                    "Let the pattern use a .rw file's declarations, or a .c file's functions"),
        {0}};
    char **operands = parse_command_line(&find_command, arguments, options, NULL);
    if (!operands[1])
        fail_usage("expected a pattern after the graph, such as 'Relu(x)'");
    if (operands[2])
        fail_usage("expected one pattern, and got `%s` too; put it all in quotes", operands[2]);
    rw_graph *graph = load_graph(open_context(&source), operands[0], &source);
    g_autofree char *declarations = rw_search_declarations(graph, operands[1]);
    search_request compiled = {operands[1], rw_search_dialect(graph), .declarations = declarations};
    compile_search(source.rules, &compiled);
    rw_search search = {compiled.set, compiled.match,
                        .report = counts ? NULL
                                  : json ? print_json
                                         : print_text};
    rw_error error;
    if (!rw_search_model(graph, &search, &error))
        fail(&error);
    if (counts)
        printf("%zu\n", search.count);
    return EXIT_SUCCESS;
}

const command find_command = {"find", "GRAPH 'PATTERN [if GUARD]'",
                              "List the places where a pattern matches", find};
