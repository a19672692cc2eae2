// Lays a segment's regions out in the workspace, by replaying their lives on a best-fit heap.
#include "exec/bind/binding.h"

#include "graph/gaps.h"

static size_t padded_size(const rw_region *region) {
    return rw_round_up(region->size, 64);
}

// The heap is one gap without end, of which the segment needs as much as was ever taken.
static void place(rw_segment *segment, rw_gaps *gaps, rw_region *region) {
    if (!rw_gaps_take(gaps, padded_size(region), &region->offset))
        rw_out_of_memory(segment->arena, (double)region->size);
    segment->workspace_size =
        rw_greater(segment->workspace_size, region->offset + padded_size(region));
}

// Lists of regions, by their numbers from 1.
typedef struct events {
    uint32_t births, deaths;
} events;

void rw_place_regions(rw_segment *segment) {
    rw_arena_mark mark = rw_arena_tell(segment->arena);
    rw_region *regions = segment->regions.items;
    size_t times = segment->end - segment->start + 2;
    events *at = RW_NEW(segment->arena, events, times);
    events *next = RW_NEW(segment->arena, events, segment->regions.count);
    for (uint32_t i = 0; i < segment->regions.count; i++) {
        if (regions[i].kind != RW_IN_WORKSPACE || !regions[i].first || !regions[i].size)
            continue;
        next[i] = (events){at[regions[i].first].births, at[regions[i].last].deaths};
        at[regions[i].first].births = at[regions[i].last].deaths = i + 1;
    }
    rw_gaps gaps;
    gaps.count = 0;
    rw_gaps_give(&gaps, (rw_gap){0, SIZE_MAX});
    for (size_t time = 1; time < times; time++) {
        for (uint32_t born = at[time].births; born; born = next[born - 1].births)
            place(segment, &gaps, &regions[born - 1]);
        for (uint32_t dead = at[time].deaths; dead; dead = next[dead - 1].deaths)
            rw_gaps_give(&gaps,
                         (rw_gap){regions[dead - 1].offset, padded_size(&regions[dead - 1])});
    }
    rw_arena_rewind(segment->arena, mark);
}
