// Channel groups, and pruning.
#ifndef RWC_CHANNELS_H
#define RWC_CHANNELS_H

#include <rwc/graph.h>

RW_BEGIN_DECLARATIONS

// The part of one tensor's channel axis that belongs to a group.
typedef struct rw_channel_member {
    const char *tensor, *op;
    int axis;
    int64_t first, count; // After a flattening the positions are interleaved with other groups'.
    bool is_source;       // A convolution or a product, which starts channels.
} rw_channel_member;

// Channels that are tied across the same tensors: cutting one cuts it from every member.
typedef struct rw_channel_group {
    int64_t width;
    int64_t live;          // Channels whose batch-norm scale or weight norm passes the threshold.
    int64_t removable;     // Channels that provably cannot affect the results.
    const char *pinned_by; // The node that forbids cutting this group, or NULL.
    double flops_per_channel, parameters_per_channel;
    const rw_channel_member *members;
    size_t member_count;
} rw_channel_group;

// A convolution or a product, by its node's name.
typedef struct rw_channel_layer {
    const char *name;
    int64_t width, live;
} rw_channel_layer;

typedef struct rw_channel_report {
    const rw_channel_group *groups;
    const rw_channel_layer *layers;
    size_t group_count, layer_count;
} rw_channel_report;

// Both functions first inline calls, and drop Identity nodes and what the fetches do not need.
// Their reports last as long as the graph. After a failure the graph can only be freed.
RW_API const rw_channel_report *rw_graph_channels(rw_graph *graph, double threshold,
                                                  rw_error *error);

// All zeros removes only the channels that cannot affect the results for finite inputs.
typedef struct rw_prune_options {
    double threshold;  // Lossy if positive: also removes channels whose scale or norm is not above.
    double keep_flops; // Lossy if positive: removes the weakest until this share of FLOPs is left.
    int multiple_of;   // Keeps more, so that each cut group's width is a multiple of this.
} rw_prune_options;

typedef struct rw_prune_report {
    int64_t channels_before, channels_after;
    double flops_before, flops_after;
    int64_t parameters_before, parameters_after;
} rw_prune_report;

// `options` may be NULL.
RW_API const rw_prune_report *rw_graph_prune(rw_graph *graph, const rw_prune_options *options,
                                             rw_error *error);

RW_END_DECLARATIONS

#endif
