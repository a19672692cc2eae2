// The nodes in order, as an array. On a large graph a walk along the list waits for memory at every
// step, and one along an array can fetch ahead.
#include "rewrite/rewriter.h"

#include <string.h>

void rw_note_placed(rw_rewriter *rewriter, rw_node *node) {
    RW_PUSH(rewriter->arena, rewriter->placed, (rw_placement){node, node->order});
}

// A counting sort: each new node goes before the one whose order it took.
void rw_list_nodes(rw_rewriter *rewriter, rw_nodes *nodes) {
    size_t old = rewriter->sequence.count, total = old + rewriter->placed.count;
    if (nodes->capacity < total) {
        rw_block_free((void *)nodes->items);
        nodes->capacity = total + total / 4;
        nodes->items =
            (rw_node **)rw_block_alloc(rewriter->arena, nodes->capacity, sizeof(rw_node *));
    }
    uint32_t *starts = rw_block_alloc(rewriter->arena, old, sizeof *starts);
    memset(starts, 0, old * sizeof *starts);
    for (size_t i = 0; i < rewriter->placed.count; i++)
        starts[rewriter->placed.items[i].order]++;
    nodes->count = 0;
    for (size_t i = 0; i < old; i++) {
        uint32_t placed = starts[i];
        starts[i] = (uint32_t)nodes->count;
        nodes->count += placed;
        nodes->items[nodes->count++] = rewriter->sequence.items[i];
    }
    for (size_t i = 0; i < rewriter->placed.count; i++)
        nodes->items[starts[rewriter->placed.items[i].order]++] = rewriter->placed.items[i].node;
    rw_block_free(starts);
}

static bool follows_its_inputs(rw_rewriter *rewriter, const rw_node *node, uint32_t seen) {
    for (int i = 0; i < rw_edge_count(node); i++)
        if (rw_edge(node, i) && rw_state_of(rewriter, rw_edge(node, i)->node)->mark != seen)
            return false;
    return true;
}

// Says whether the list is in order and all of it is needed, as it is without loops in most rounds.
// `guide` holds about the same nodes, and only says what to fetch.
static bool gather(rw_rewriter *rewriter, rw_nodes guide) {
    uint32_t seen = ++rewriter->last_mark;
    bool clean = true;
    size_t next = 0;
    rewriter->sequence.count = 0;
    RW_EACH_NODE (node, rewriter->graph) {
        do
            rw_fetch_ahead(guide, next + RW_FETCH_DISTANCE);
        while (next < guide.count && guide.items[next++]->removed);
        node->order = (uint32_t)rewriter->sequence.count;
        RW_PUSH(rewriter->arena, rewriter->sequence, node);
        clean = clean && follows_its_inputs(rewriter, node, seen) && rw_is_needed(rewriter, node);
        rw_visit(rewriter, node, seen);
        rw_state_of(rewriter, node)->untidy = true;
    }
    return clean;
}

bool rw_start_round(rw_rewriter *rewriter) {
    rw_nodes guide = {0};
    rw_list_nodes(rewriter, &guide);
    rewriter->placed.count = rewriter->untidy.count = rewriter->untidy_wide.count = 0;
    bool sound = gather(rewriter, guide);
    if (!sound) {
        rw_prune(rewriter);
        sound = rw_graph_sort(rewriter->graph, rewriter->job->error);
        rw_list_nodes(rewriter, &guide);
        gather(rewriter, guide);
    }
    rw_block_free((void *)guide.items);
    return sound;
}
