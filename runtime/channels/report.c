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

static const rw_channel *channel_at(const reporter *self, const rw_layout *layout, int position) {
    return &self->analysis->channels.items[layout->lanes[position].channel];
}

static bool is_live(const reporter *self, const rw_channel *channel) {
    return channel->strength > self->threshold;
}

// Shares a cost out evenly among the positions of a layout.
static void charge(const reporter *self, const rw_layout *layout, double flops, double parameters) {
    for (int i = 0; layout && i < layout->width; i++) {
        rw_channel_group *group = &self->groups[channel_at(self, layout, i)->group];
        double share = 1 / ((double)layout->width * (double)group->width);
        group->flops_per_channel += flops * share;
        group->parameters_per_channel += parameters * share;
    }
}

static void add_members(const reporter *self, const rw_layout *layout) {
    const rw_value *value = layout->node->outputs;
    const char *tensor = value->name ? value->name->text : rw_node_name(layout->node);
    for (int i = 0; i < layout->width; i++) {
        member_list *list = &self->members[channel_at(self, layout, i)->group];
        if (!list->count || list->items[list->count - 1].tensor != tensor)
            RW_PUSH(self->arena, *list,
                    (rw_channel_member){tensor, layout->node->op->name, layout->axis, i, 0,
                                        layout->is_source});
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

static rw_channel_layer describe_layer(const reporter *self, const rw_layout *layout) {
    rw_channel_layer layer = {.name = rw_node_name(layout->node), .width = layout->width};
    for (int i = 0; i < layout->width; i++)
        layer.live += is_live(self, channel_at(self, layout, i));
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
    for (size_t i = 0; i < analysis->layouts.count; i++) {
        const rw_layout *layout = analysis->layouts.items[i];
        double flops = fmax(rw_node_flops(layout->node), 0);
        add_members(&self, layout);
        charge(&self, layout, flops, 0);
        charge(&self, layout->summed, flops, 0);
        if (layout->is_source)
            RW_PUSH(arena, layers, describe_layer(&self, layout));
    }
    for (size_t i = 0; i < analysis->cuts.count; i++) {
        const rw_cut *cut = &analysis->cuts.items[i];
        if (!cut->is_shape)
            charge(&self, cut->layout, 0, (double)rw_operand_shape(cut->node, cut->input)->count);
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
