// An application that only rewrites. It prints how often each rule fired on a graph.
#include "dense_rules.h"

#include <rwc/rewrite.h>
#include <stdio.h>

int main(int count, char **arguments) {
    rw_error error = {RW_INVALID, "usage: rewriter GRAPH"};
    rw_context *context = count == 2 ? rw_context_create(&error) : NULL;
    bool ready = context && rw_context_add_rules(context, &dense_rules, &error);
    rw_graph *graph = ready ? rw_graph_load(context, arguments[1], NULL, &error) : NULL;
    rw_rewrite_options options = {.only = "dense"};
    const rw_report *report = graph ? rw_graph_rewrite(graph, &options, &error) : NULL;
    if (!report)
        fprintf(stderr, "%s\n", error.message);
    for (size_t i = 0; report && i < report->firing_count; i++)
        printf("%s %zu\n", report->firings[i].name, report->firings[i].count);
    rw_graph_free(graph);
    rw_context_free(context);
    return !report;
}
