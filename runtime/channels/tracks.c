// Tracks, lanes and the union-find of channels.
#include "channels/analysis.h"

#include <math.h>
#include <string.h>

// Past this a tensor is not followed, which bounds memory by the graph's size.
enum { WIDEST = 1 << 20 };

rw_track *rw_operand_track(const rw_analysis *analysis, const rw_node *node, int input) {
    const rw_value *value = rw_node_input(node, input);
    return value && value->port == 0 ? analysis->track_by_node[value->node->id] : NULL;
}

const rw_shape *rw_operand_shape(const rw_node *node, int input) {
    static const rw_shape unknown = {.rank = -1, .count = -1};
    const rw_value *value = rw_node_input(node, input);
    return value ? value->facts.shape : &unknown;
}

const rw_tensor *rw_operand_constant(const rw_node *node, int input) {
    const rw_value *value = rw_node_input(node, input);
    return value ? value->facts.constant : NULL;
}

int rw_channel_axis(const rw_node *node, int rank) {
    bool first = !rw_op_is_base(node->op) || !strncmp(rw_node_string(node, "data_format"), "NC", 2);
    return first && rank > 1 ? 1 : rank - 1;
}

rw_track *rw_track_new(rw_analysis *analysis, rw_node *node, int axis) {
    const rw_shape *shape = node->outputs->facts.shape;
    if (axis < 0 || axis >= shape->rank || shape->dims[axis] <= 0 || shape->dims[axis] > WIDEST)
        return NULL;
    rw_track *track = RW_NEW(analysis->arena, rw_track, 1);
    *track = (rw_track){.node = node, .axis = axis, .width = (int)shape->dims[axis]};
    track->lanes = RW_NEW(analysis->arena, rw_lane, (size_t)track->width);
    return analysis->track_by_node[node->id] = track;
}

rw_lane rw_lane_new(rw_analysis *analysis) {
    int channel = (int)analysis->channels.count;
    RW_PUSH(analysis->arena, analysis->channels, (rw_channel){.parent = channel});
    return (rw_lane){.channel = channel, .knowledge = RW_IS_FINITE};
}

rw_channel *rw_channel_of(rw_analysis *analysis, int channel) {
    rw_channel *all = analysis->channels.items;
    while (all[channel].parent != channel)
        channel = all[channel].parent = all[all[channel].parent].parent;
    return &all[channel];
}

void rw_tie(rw_analysis *analysis, int a, int b) {
    rw_channel *first = rw_channel_of(analysis, a), *second = rw_channel_of(analysis, b);
    rw_channel *root = first < second ? first : second, *other = first < second ? second : first;
    other->parent = root->parent;
    root->pinned_by = root->pinned_by ? root->pinned_by : other->pinned_by;
    root->needed |= other->needed;
    root->strength = fmax(root->strength, other->strength);
}

void rw_strengthen(rw_analysis *analysis, int channel, double strength) {
    rw_channel *root = rw_channel_of(analysis, channel);
    root->strength = fmax(root->strength, strength);
}

void rw_pin(rw_analysis *analysis, const rw_track *track, const rw_node *reason) {
    for (int i = 0; track && i < track->width; i++) {
        rw_channel *root = rw_channel_of(analysis, track->lanes[i].channel);
        root->pinned_by = root->pinned_by ? root->pinned_by : reason;
        root->strength = fmax(root->strength, track->lanes[i].norm);
    }
}

void rw_add_trim(rw_analysis *analysis, rw_trim trim) {
    RW_PUSH(analysis->arena, analysis->trims, trim);
}

rw_lane rw_lane_mixed(rw_lane lane) {
    if (lane.knowledge == RW_IS_CONSTANT && lane.constant != 0)
        lane.knowledge = RW_IS_FINITE;
    return lane;
}

rw_lane rw_lanes_joined(rw_analysis *analysis, rw_lane a, rw_lane b) {
    rw_tie(analysis, a.channel, b.channel);
    a.knowledge = a.knowledge < b.knowledge ? a.knowledge : b.knowledge;
    if (a.knowledge == RW_IS_CONSTANT && a.constant != b.constant)
        a.knowledge = RW_IS_FINITE;
    a.norm = fmax(a.norm, b.norm);
    return a;
}
