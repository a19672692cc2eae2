// Which channels of a graph are tied, and what is known of each. One walk in order gives a tensor
// a track: its channel axis, and for each position on it the channel that lies there. Tied
// channels merge in a union-find, so slices and groups need no ranges.
#pragma once

#include "graph/graph.h"

typedef enum rw_knowledge {
    RW_MAY_BE_ANYTHING,
    RW_IS_FINITE, // For finite inputs, and barring overflow.
    RW_IS_CONSTANT,
} rw_knowledge;

// One position on a tensor's channel axis.
typedef struct rw_lane {
    int channel;
    rw_knowledge knowledge;
    double constant;
    double norm; // Of the weights that made it, until a batch norm's scale speaks for it instead.
} rw_lane;

typedef struct rw_track {
    rw_node *node; // Whose first output this is.
    int axis, width;
    rw_lane *lanes;
    bool is_source;
    const struct rw_track *summed; // The channels that a source sums over, if they are followed.
} rw_track;

typedef struct rw_channel {
    int parent;
    const rw_node *pinned_by;
    bool needed;     // Some convolution or product may read something other than zero from it.
    double strength; // The largest scale or norm among its sources.
    int group;
    bool removed;
} rw_channel;

// An operand that must change when the track loses channels: a constant to slice along `axis`, or
// a shape whose element `axis` is the width.
typedef struct rw_trim {
    rw_node *node;
    int input, axis;
    const rw_track *track;
    bool is_shape;
} rw_trim;

typedef struct rw_group {
    RW_ARRAY(int) channels;
    const rw_node *pinned_by;
} rw_group;

typedef struct rw_analysis {
    rw_graph *graph;
    rw_arena *arena;
    int64_t expanded; // Elements of compact constants.
    rw_track **track_by_node;
    RW_ARRAY(rw_track *) tracks;
    RW_ARRAY(rw_channel) channels;
    RW_ARRAY(rw_trim) trims;
    RW_ARRAY(rw_group) groups;
} rw_analysis;

// ---- analysis.c

// Tidies the graph and analyses it. Afterwards every lane names the root of its channel. Free the
// result with its arena.
rw_analysis *rw_analyse_channels(rw_graph *graph, rw_error *error);

// ---- tracks.c

// Of an operand, or NULL if its channels are not followed.
rw_track *rw_operand_track(const rw_analysis *analysis, const rw_node *node, int input);

// A track for the node's output, with lanes to fill in. NULL unless the axis has a known width.
rw_track *rw_track_new(rw_analysis *analysis, rw_node *node, int axis);

rw_lane rw_lane_new(rw_analysis *analysis);
rw_channel *rw_channel_of(rw_analysis *analysis, int channel); // Its root.
void rw_tie(rw_analysis *analysis, int a, int b);
void rw_strengthen(rw_analysis *analysis, int channel, double strength);
void rw_pin(rw_analysis *analysis, const rw_track *track, const rw_node *reason); // NULL is fine.
void rw_add_trim(rw_analysis *analysis, rw_trim trim);

// What a lane becomes when its elements are picked, averaged or padded with zeros.
rw_lane rw_lane_mixed(rw_lane lane);

// Ties two lanes that become one.
rw_lane rw_lanes_joined(rw_analysis *analysis, rw_lane a, rw_lane b);

static inline bool rw_lane_is_zero(const rw_lane *lane) {
    return lane->knowledge == RW_IS_CONSTANT && lane->constant == 0;
}

const rw_shape *rw_operand_shape(const rw_node *node, int input); // Of unknown rank if absent.
const rw_tensor *rw_operand_constant(const rw_node *node, int input);

// Where the op expects channels in a tensor of this rank.
int rw_channel_axis(const rw_node *node, int rank);

// ---- One function for each trait. It gives the node's output a track and returns true, or
// returns false, and the walk pins the node's operands.

bool rw_follow_pointwise(rw_analysis *analysis, rw_node *node);
bool rw_follow_contraction(rw_analysis *analysis, rw_node *node);
bool rw_follow_depthwise(rw_analysis *analysis, rw_node *node);
bool rw_follow_pool(rw_analysis *analysis, rw_node *node);
bool rw_follow_reduction(rw_analysis *analysis, rw_node *node);
bool rw_follow_concatenation(rw_analysis *analysis, rw_node *node);
bool rw_follow_rearrangement(rw_analysis *analysis, rw_node *node);

// ---- pointwise.c

// Ties an operand to `output`, on whose axis the operand's `axis` falls (negative if it has none
// there), and returns what it holds at each position.
const rw_lane *rw_align_operand(rw_analysis *analysis, const rw_track *output, int input, int axis);

// ---- rearrange.c

// Whether a new width can be written into element `axis` of a shape operand; notes the cut if so.
bool rw_trim_shape(rw_analysis *analysis, const rw_track *output, int input);

// ---- groups.c

void rw_find_groups(rw_analysis *analysis);

static inline bool rw_channel_is_dead(const rw_channel *channel) {
    return !channel->needed && !channel->pinned_by;
}

// ---- surgery.c

int rw_kept_width(const rw_analysis *analysis, const rw_track *track);

// Takes the removed channels out of the graph, which outdates the analysis.
void rw_remove_channels(const rw_analysis *analysis);
