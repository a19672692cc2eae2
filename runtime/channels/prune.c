// Chooses the channels to remove. A removal can leave others dead, so pruning repeats until a fresh
// analysis finds nothing, which is also why a second prune changes nothing.
#include "channels/analysis.h"

#include <math.h>
#include <rwc/channels.h>
#include <stdlib.h>

// The channels that nothing needs come first, then the weakest.
static int compare_channels(const void *a, const void *b, void *all) {
    int first = *(const int *)a, second = *(const int *)b;
    const rw_channel *left = (rw_channel *)all + first, *right = (rw_channel *)all + second;
    if (left->needed != right->needed)
        return left->needed - right->needed;
    if (left->strength != right->strength)
        return left->strength < right->strength ? -1 : 1;
    return second - first;
}

static double mean_strength(const rw_analysis *analysis, const rw_group *group) {
    double sum = 0;
    for (size_t i = 0; i < group->channels.count; i++)
        sum += analysis->channels.items[group->channels.items[i]].strength;
    return sum / (double)group->channels.count;
}

// Marks what is dead or no stronger than `limit`. At least one channel stays.
static size_t mark_group(rw_analysis *analysis, const rw_group *group, double limit, int multiple) {
    rw_channel *all = analysis->channels.items;
    size_t width = group->channels.count, kept = width;
    for (; kept > 1 && !group->pinned_by; kept--) {
        const rw_channel *weakest = &all[group->channels.items[width - kept]];
        if (weakest->needed && weakest->strength > limit)
            break;
    }
    if (multiple > 1)
        kept += ((size_t)multiple - kept % (size_t)multiple) % (size_t)multiple;
    size_t removed = kept < width ? width - kept : 0;
    for (size_t i = 0; i < width; i++)
        all[group->channels.items[i]].removed = i < removed;
    return removed;
}

// Scales differ from layer to layer, so `relative` compares each channel with its group's mean.
static size_t mark(rw_analysis *analysis, const rw_prune_options *options, double relative) {
    size_t removed = 0;
    for (size_t i = 0; i < analysis->groups.count; i++) {
        const rw_group *group = &analysis->groups.items[i];
        double limit = fmax(options->threshold > 0 ? options->threshold : -1,
                            relative > 0 ? relative * mean_strength(analysis, group) : -1);
        removed += mark_group(analysis, group, limit, options->multiple_of);
    }
    return removed;
}

static double kept_share(const rw_analysis *analysis, const rw_track *track) {
    return track ? (double)rw_kept_width(analysis, track) / track->width : 1;
}

static double flops_left(const rw_analysis *analysis) {
    double total = 0;
    RW_EACH_NODE (node, analysis->graph) {
        const rw_track *track = analysis->track_by_node[node->id];
        total += fmax(rw_node_flops(node), 0) * kept_share(analysis, track) *
                 kept_share(analysis, track ? track->summed : NULL);
    }
    return total;
}

// Channels of equal strength go together at one limit, so ties are broken by a hair.
static void break_ties(rw_analysis *analysis, const rw_group *group) {
    double mean = mean_strength(analysis, group), count = (double)group->channels.count;
    for (size_t i = 0; i < group->channels.count; i++)
        analysis->channels.items[group->channels.items[i]].strength +=
            1e-6 * (mean > 0 ? mean : 1) * (double)i / count;
}

static size_t mark_for_flops(rw_analysis *analysis, const rw_prune_options *options) {
    double goal = options->keep_flops * flops_left(analysis), low = 0, high = 1 << 20;
    size_t removed = mark(analysis, options, 0);
    if (flops_left(analysis) <= goal)
        return removed;
    for (size_t i = 0; i < analysis->groups.count; i++)
        break_ties(analysis, &analysis->groups.items[i]);
    for (int step = 0; step < 52; step++) {
        double middle = (low + high) / 2;
        mark(analysis, options, middle);
        *(flops_left(analysis) <= goal ? &high : &low) = middle;
    }
    return mark(analysis, options, high);
}

static size_t choose(rw_analysis *analysis, const rw_prune_options *options) {
    for (size_t i = 0; i < analysis->groups.count; i++) {
        const rw_group *group = &analysis->groups.items[i];
        qsort_r(group->channels.items, group->channels.count, sizeof(int), compare_channels,
                analysis->channels.items);
    }
    return options->keep_flops > 0 ? mark_for_flops(analysis, options) : mark(analysis, options, 0);
}

static void measure(const rw_analysis *analysis, int64_t *channels, double *flops,
                    int64_t *parameters) {
    *channels = *parameters = 0;
    for (size_t i = 0; i < analysis->groups.count; i++)
        *channels += (int64_t)analysis->groups.items[i].channels.count;
    *flops = flops_left(analysis);
    RW_EACH_NODE (node, analysis->graph)
        *parameters += rw_node_parameters(node);
}

static bool prune(rw_graph *graph, rw_prune_options options, rw_prune_report **result,
                  rw_error *error) {
    rw_prune_report *report = *result = RW_NEW(graph->arena, rw_prune_report, 1);
    for (int round = 0;; round++) {
        rw_analysis *analysis = rw_analyse_channels(graph, error);
        if (!analysis)
            return false;
        if (round == 0)
            measure(analysis, &report->channels_before, &report->flops_before,
                    &report->parameters_before);
        bool changes = choose(analysis, &options);
        if (changes)
            rw_remove_channels(analysis);
        else
            measure(analysis, &report->channels_after, &report->flops_after,
                    &report->parameters_after);
        rw_arena_free(analysis->arena);
        if (!changes)
            return true;
        options.threshold = options.keep_flops = 0;
    }
}

const rw_prune_report *rw_graph_prune(rw_graph *graph, const rw_prune_options *options,
                                      rw_error *error) {
    rw_prune_options chosen = options ? *options : (rw_prune_options){0};
    rw_prune_report *report = NULL;
    return RW_TRY(graph->arena, error, prune(graph, chosen, &report, error)) ? report : NULL;
}
