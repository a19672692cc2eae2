// Turns an analysis into the public report of groups and layers.
#include "channels/analysis.h"

#include <math.h>
#include <rwc/channels.h>

typedef RW_ARRAY(rw_channel_member) member_list;

typedef struct reporter {
    const rw_analysis *analysis;
    rw_arena *arena;
    rw_channel_group *groups;
    member_list *members;
    double threshold;
} reporter;

static const rw_channel *channel_at(const reporter *self, const rw_track *track, int position) {
    return &self->analysis->channels.items[track->lanes[position].channel];
}

static bool is_live(const reporter *self, const rw_channel *channel) {
    return channel->strength > self->threshold;
}

// Shares a cost out evenly among the positions of a track.
static void charge(const reporter *self, const rw_track *track, double flops, double parameters) {
    for (int i = 0; track && i < track->width; i++) {
        rw_channel_group *group = &self->groups[channel_at(self, track, i)->group];
        double share = 1 / ((double)track->width * (double)group->width);
        group->flops_per_channel += flops * share;
        group->parameters_per_channel += parameters * share;
    }
}

static void add_members(const reporter *self, const rw_track *track) {
    const rw_value *value = track->node->outputs;
    const char *tensor = value->name ? value->name->text : rw_node_name(track->node);
    for (int i = 0; i < track->width; i++) {
        member_list *list = &self->members[channel_at(self, track, i)->group];
        if (!list->count || list->items[list->count - 1].tensor != tensor)
            RW_PUSH(self->arena, *list,
                    (rw_channel_member){tensor, track->node->op->name, track->axis, i, 0,
                                        track->is_source});
        list->items[list->count - 1].count++;
    }
}

static rw_channel_group describe_group(const reporter *self, const rw_group *group) {
    rw_channel_group result = {.width = (int64_t)group->channels.count,
                               .pinned_by =
                                   group->pinned_by ? rw_node_name(group->pinned_by) : NULL};
    for (size_t i = 0; i < group->channels.count; i++) {
        const rw_channel *channel = &self->analysis->channels.items[group->channels.items[i]];
        result.live += is_live(self, channel);
        result.removable += rw_channel_is_dead(channel);
    }
    return result;
}

static rw_channel_layer describe_layer(const reporter *self, const rw_track *track) {
    rw_channel_layer layer = {.name = rw_node_name(track->node), .width = track->width};
    for (int i = 0; i < track->width; i++)
        layer.live += is_live(self, channel_at(self, track, i));
    return layer;
}

static const rw_channel_report *make_report(rw_graph *graph, double threshold, rw_error *error) {
    const rw_analysis *analysis = rw_analyse_channels(graph, error);
    if (!analysis)
        return NULL;
    rw_arena *arena = graph->arena;
    size_t count = analysis->groups.count;
    reporter self = {analysis, arena, RW_NEW(arena, rw_channel_group, count),
                     RW_NEW(arena, member_list, count), threshold};
    for (size_t i = 0; i < count; i++)
        self.groups[i] = describe_group(&self, &analysis->groups.items[i]);
    RW_ARRAY(rw_channel_layer) layers = {0};
    for (size_t i = 0; i < analysis->tracks.count; i++) {
        const rw_track *track = analysis->tracks.items[i];
        double flops = fmax(rw_node_flops(track->node), 0);
        add_members(&self, track);
        charge(&self, track, flops, 0);
        charge(&self, track->summed, flops, 0);
        if (track->is_source)
            RW_PUSH(arena, layers, describe_layer(&self, track));
    }
    for (size_t i = 0; i < analysis->trims.count; i++) {
        const rw_trim *trim = &analysis->trims.items[i];
        if (!trim->is_shape)
            charge(&self, trim->track, 0, (double)rw_operand_shape(trim->node, trim->input)->count);
    }
    for (size_t i = 0; i < count; i++) {
        self.groups[i].members = self.members[i].items;
        self.groups[i].member_count = self.members[i].count;
    }
    rw_arena_free(analysis->arena);
    rw_channel_report report = {self.groups, layers.items, count, layers.count};
    return rw_duplicate(arena, &report, 1, sizeof report);
}

const rw_channel_report *rw_graph_channels(rw_graph *graph, double threshold, rw_error *error) {
    const rw_channel_report *report = NULL;
    return RW_TRY(graph->arena, error, report = make_report(graph, threshold, error)) ? report
                                                                                      : NULL;
}
