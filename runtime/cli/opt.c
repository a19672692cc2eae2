#include "cli/choices.h"
#include "cli/compare.h"
#include "cli/dot.h"
#include "cli/graph_source.h"
#include "cli/npz.h"
#include "cli/rules.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_LISTED_OUTPUTS = 8 };

static void print_rewrite(void *user, const char *rule, const rw_node *node) {
    (void)user;
    printf("%s: %s (%s)\n", rule, rw_node_name(node), rw_node_op_name(node));
}

static void assume_outputs(rw_graph *graph, GString *summary) {
    rw_error error;
    if (rw_graph_output_count(graph))
        return;
    if (!rw_graph_assume_fetches(graph, &error))
        fail(&error);
    int count = rw_graph_output_count(graph);
    for (int i = 0; i < count && i < MOST_LISTED_OUTPUTS; i++) {
        g_autofree char *name = value_name(rw_graph_output(graph, i));
        g_string_append_printf(summary, "%s%s", i ? ", " : "assumed outputs: ", name);
    }
    if (count > MOST_LISTED_OUTPUTS)
        g_string_append_printf(summary, " and %d more", count - MOST_LISTED_OUTPUTS);
    if (count)
        g_string_append(summary, " (name others with --fetch)\n");
}

static void summarize(const rw_report *report, GString *summary) {
    g_string_append_printf(summary, "%zu nodes -> %zu, for %s\n", report->nodes_before,
                           report->nodes_after, report->target);
    for (size_t i = 0; i < report->firing_count; i++)
        g_string_append_printf(summary, "%8zu  %s\n", report->firings[i].count,
                               report->firings[i].name);
}

// A rule on the command line was written for this very graph.
static void list_idle_arguments(const rw_rule_set *added, const rw_report *report,
                                GString *summary) {
    g_autoptr(GPtrArray) rules = select_rules(added, NULL);
    for (guint i = 0; i < rules->len; i++) {
        const rw_rule *rule = rules->pdata[i];
        bool is_idle = !strcmp(rule->file, "argument");
        for (size_t j = 0; is_idle && j < report->firing_count; j++)
            is_idle = strcmp(report->firings[j].name, rule->name) != 0;
        if (is_idle)
            g_string_append_printf(summary, "%8d  %s (`rwgraph explain --rule=%s` says why)\n", 0,
                                   rule->name, rule->name);
    }
}

// Rounding errors add up along a network, but leave at least half of the digits right.
static void verify(const rw_context *context, const char *path, const graph_source *source,
                   const rw_graph *rewritten, GString *summary) {
    g_autoptr(GArray) feeds = NULL;
    rw_graph *original = open_fed_graph(context, path, source, &feeds);
    rw_error error;
    if (!rw_graph_assume_fetches(original, &error))
        fail(&error);
    difference found = compare_graphs(original, rewritten, feeds, true);
    if (isinf(found.share))
        fail_input("--verify: the rewritten graph gives another `%s`", found.output);
    if (found.share > sqrt(fmax(found.epsilon, 1e-9)))
        fail_input("--verify: `%s` is off by %.2g of its largest value", found.output, found.share);
    bool is_given = false;
    for (guint i = 0; i < feeds->len; i++)
        is_given |= g_array_index(feeds, named_tensor, i).tensor != NULL;
    const char *inputs = !is_given            ? "random"
                         : found.is_on_random ? "given and random"
                                              : "the given";
    g_string_append_printf(summary, "verified on %s inputs: off by at most %.2g\n", inputs,
                           found.share);
    g_free(found.output);
}

static void draw(rw_graph *graph, const char *path) {
    if (!path)
        return;
    g_autoptr(GString) drawing = draw_graph(graph);
    rw_error error;
    if (!rw_bytes_save(drawing->str, drawing->len, path, &error))
        fail(&error);
}

// The operands after the graph count as further --rules.
static const char *take_operands(char **operands, graph_source *source) {
    g_autoptr(GStrvBuilder) rules = g_strv_builder_new();
    if (source->rules)
        g_strv_builder_addv(rules, (const char **)source->rules);
    for (char **rule = operands + 1; *rule; rule++) {
        if (!is_rule_text(*rule))
            fail_usage("expected one graph, and got `%s` too, which is no rule: that has a `->`",
                       *rule);
        g_strv_builder_add(rules, *rule);
    }
    if (operands[1])
        source->rules = g_strv_builder_end(rules);
    return operands[0];
}

static int opt(char **arguments) {
    graph_source source = {.maps_weights = true};
    rewrite_choices choices = {0};
    char *before = NULL, *after = NULL;
    gboolean verifies = false, traces = false;
    const GOptionEntry entries[] = {
        OUTPUT_OPTION(&source.output),
        SOURCE_OPTIONS(source),
        CHOICE_OPTIONS(choices),
        FLAG_OPTION("verify", &verifies,
                    "Run both graphs on the feeds or random inputs, and compare"),
        FLAG_OPTION("trace", &traces, "List each rewrite"),
        TEXT_OPTION("dot-before", 0, &before, "FILE", "Draw the graph as it was, for Graphviz"),
        TEXT_OPTION("dot-after", 0, &after, "FILE", "Draw the result"),
        {0}};
    const char *path =
        take_operands(parse_command_line(&opt_command, arguments, entries, NULL), &source);
    require_output(source.output);
    rw_rewrite_options options = rewrite_options(&choices);
    options.trace = traces ? print_rewrite : NULL;
    rw_context *context = open_context(&(graph_source){0});
    const rw_rule_set *added = source.rules ? add_rule_files(context, source.rules, true) : NULL;
    rw_graph *graph = open_graph(context, path, &source);
    g_autoptr(GString) summary = g_string_new(NULL);
    assume_outputs(graph, summary);
    draw(graph, before);
    rw_error error;
    const rw_report *report = rw_graph_rewrite(graph, &options, &error);
    if (!report)
        fail(&error);
    summarize(report, summary);
    if (added)
        list_idle_arguments(added, report, summary);
    if (verifies)
        verify(context, path, &source, graph, summary);
    draw(graph, after);
    save_graph(graph, source.output);
    fputs(summary->str, stdout);
    return EXIT_SUCCESS;
}

const command opt_command = {"opt", "GRAPH ['RULE'...] -o OUT", "Rewrite a graph", opt};
