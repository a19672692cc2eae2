#include "cli/choices.h"
#include "cli/graph_source.h"

#include <stdio.h>

static void print_miss(const rw_miss *miss) {
    printf("\nat `%s` (%s)\n  %s:%d: %s\n", miss->node, miss->op, miss->file, miss->line,
           miss->reason);
    if (miss->values)
        printf("  where %s\n", miss->values);
}

static void print_explanation(const rw_explanation *found, const char *rule, size_t limit) {
    printf("%s (%s:%d) ", rule, found->file, found->line);
    if (found->disabled)
        printf("does not run: %s\n", found->disabled);
    else if (found->fired)
        printf("fired %zu time%s\n", found->fired, found->fired == 1 ? "" : "s");
    else
        printf("did not fire%s\n", found->miss_count ? "" : ": no node has the op at its root");
    for (size_t i = 0; i < found->miss_count && i < limit; i++)
        print_miss(&found->misses[i]);
    if (found->miss_count > limit)
        printf("\nand %zu more, none of them nearer (see --misses and --at)\n",
               found->miss_count - limit);
}

static int explain(char **arguments) {
    graph_source source = {.maps_weights = true};
    rewrite_choices choices = {0};
    char *rule = NULL, *at = NULL;
    int limit = 5;
    const GOptionEntry entries[] = {
        TEXT_OPTION("rule", 0, &rule, "NAME", "The rule, or the stem of a file that has just one"),
        TEXT_OPTION("at", 0, &at, "NODE", "Look only at matches with this root"),
        INT_OPTION("misses", &limit, "N", "How many misses to show (5)"),
        SOURCE_OPTIONS(source),
        CHOICE_OPTIONS(choices),
        {0}};
    const char *path = only_operand(parse_command_line(&explain_command, arguments, entries, NULL));
    if (!rule)
        fail_usage("expected --rule=NAME");
    if (limit < 0)
        fail_usage("--misses cannot be negative");
    rw_rewrite_options options = rewrite_options(&choices);
    rw_graph *graph = open_graph(open_context(&source), path, &source);
    rw_error error;
    const rw_explanation *found = rw_graph_explain(graph, &options, rule, at, &error);
    if (!found)
        fail(&error);
    if (at && !found->fired && !found->miss_count)
        fail_input("the graph has no node `%s` that a rule could start at", at);
    print_explanation(found, rule, (size_t)limit);
    return EXIT_SUCCESS;
}

const command explain_command = {"explain", "GRAPH --rule=NAME", "Say why a rule did not fire",
                                 explain};
