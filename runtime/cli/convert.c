#include "cli/graph_source.h"

static int convert(char **arguments) {
    graph_source source = {.maps_weights = true};
    const GOptionEntry options[] = {OUTPUT_OPTION(&source.output), SIGNATURE_OPTION(source), {0}};
    const char *path = only_operand(parse_command_line(&convert_command, arguments, options, NULL));
    require_output(source.output);
    save_graph(open_graph(open_context(&source), path, &source), source.output);
    return EXIT_SUCCESS;
}

const command convert_command = {"convert", "GRAPH -o OUT",
                                 "Load a graph and save it, with no rewriting", convert};
