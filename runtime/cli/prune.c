#include "cli/compare.h"
#include "cli/graph_source.h"

#include <math.h>
#include <rwc/channels.h>
#include <stdio.h>

static void print_change(const char *what, double before, double after) {
    printf("%s: %.0f -> %.0f (%.1f%%)\n", what, before, after, before ? 100 * after / before : 100);
}

static void print_drift(const rw_graph *before, const rw_graph *after) {
    difference moved = compare_graphs(before, after, NULL, false);
    if (moved.share > 0)
        printf("on random inputs, `%s` moved by up to %.3g%% of its largest value\n", moved.output,
               100 * moved.share);
    else
        puts("on random inputs, no output moved");
    g_free(moved.output);
}

static int prune(char **arguments) {
    graph_source source = {0};
    rw_prune_options wanted = {.keep_flops = NAN, .multiple_of = 1};
    const GOptionEntry options[] = {
        OUTPUT_OPTION(&source.output),
        SOURCE_OPTIONS(source),
        REAL_OPTION("threshold", &wanted.threshold, "X",
                    "Lossy: also remove channels whose scale or norm is at most X"),
        REAL_OPTION("keep-flops", &wanted.keep_flops, "SHARE",
                    "Lossy: remove the weakest channels until this share of FLOPs is left"),
        INT_OPTION("multiple-of", &wanted.multiple_of, "N", "Keep each cut width a multiple of N"),
        {0},
    };
    const char *path = only_operand(parse_command_line(&prune_command, arguments, options, NULL));
    require_output(source.output);
    if (!(wanted.threshold >= 0))
        fail_usage("--threshold must not be negative");
    if (wanted.keep_flops <= 0 || wanted.keep_flops > 1)
        fail_usage("--keep-flops takes a share above 0 and at most 1");
    if (wanted.multiple_of < 1)
        fail_usage("--multiple-of must be at least 1");

    const rw_context *context = open_context(&source);
    rw_graph *graph = open_graph(context, path, &source);
    bool is_lossy = wanted.threshold > 0 || wanted.keep_flops > 0;
    rw_graph *original = is_lossy ? open_graph(context, path, &source) : NULL;
    rw_error error;
    const rw_prune_report *report = rw_graph_prune(graph, &wanted, &error);
    if (!report || (original && !rw_graph_assume_fetches(original, &error)))
        fail(&error);
    print_change("channels", (double)report->channels_before, (double)report->channels_after);
    print_change("parameters", (double)report->parameters_before, (double)report->parameters_after);
    print_change("FLOPs", report->flops_before, report->flops_after);
    if (report->flops_after > wanted.keep_flops * report->flops_before)
        puts("the share of FLOPs asked for is out of reach: the rest is pinned, or a last channel");
    if (original)
        print_drift(original, graph);
    save_graph(graph, source.output);
    return EXIT_SUCCESS;
}

const command prune_command = {"prune", "GRAPH -o OUT",
                               "Remove dead or weak channels, and slice the weights", prune};
