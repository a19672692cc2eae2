// Channels form a group when they lie in the same tensors, as often in each, and are pinned alike.
#include "channels/analysis.h"

typedef struct signature {
    uint64_t hash;
    int group;
} signature;

static bool same_signature(const void *item, const void *key) {
    return ((const signature *)item)->hash == ((const signature *)key)->hash;
}

void rw_find_groups(rw_analysis *analysis) {
    rw_arena *arena = analysis->arena;
    signature *signatures = RW_NEW(arena, signature, analysis->channels.count);
    for (size_t i = 0; i < analysis->tracks.count; i++) {
        const rw_track *track = analysis->tracks.items[i];
        uint64_t hash = rw_hash(&i, sizeof i, 0) << 1;
        for (rw_lane *lane = track->lanes; lane < track->lanes + track->width; lane++) {
            lane->channel = rw_channel_of(analysis, lane->channel)->parent;
            signatures[lane->channel].hash += hash;
        }
    }
    rw_table seen = {0};
    for (int i = 0; i < (int)analysis->channels.count; i++) {
        rw_channel *channel = &analysis->channels.items[i];
        signature *own = &signatures[i];
        if (!own->hash)
            continue;
        own->hash |= channel->pinned_by != NULL;
        const signature *first = rw_table_find(&seen, own->hash, same_signature, own);
        if (!first) {
            own->group = (int)analysis->groups.count;
            RW_PUSH(arena, analysis->groups, (rw_group){.pinned_by = channel->pinned_by});
            rw_table_add(&seen, arena, own->hash, own);
        }
        channel->group = (first ? first : own)->group;
        RW_PUSH(arena, analysis->groups.items[channel->group].channels, i);
    }
}
