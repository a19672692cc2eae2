// The nodes in order, as an array. On a large graph a walk along the list waits for memory at every
// step, and one along an array can fetch ahead.
#include "rewrite/rewriter.h"

#include <string.h>

// More bits than any node has.
enum { ANY_NODE = 0x100 };

void rw_note_placed(rw_rewriter *rewriter, rw_node *node) {
    RW_PUSH(rewriter->arena, rewriter->placed, (rw_entry){node, node->id, node->order});
}

static bool is_wanted(const rw_rewriter *rewriter, rw_entry entry, unsigned settled) {
    return (rewriter->states[entry.id].settled & settled) != settled;
}

// A counting sort: each new node goes before the one whose order it took.
void rw_list_nodes(rw_rewriter *rewriter, unsigned settled, rw_nodes *nodes) {
    const rw_entries old = rewriter->sequence, placed = rewriter->placed;
    if (nodes->capacity < old.count + placed.count) {
        rw_block_free((void *)nodes->items);
        nodes->capacity = (old.count + placed.count) * 5 / 4;
        nodes->items =
            (rw_node **)rw_block_alloc(rewriter->arena, nodes->capacity, sizeof(rw_node *));
    }
    uint32_t *starts = rw_block_alloc(rewriter->arena, old.count, sizeof *starts);
    memset(starts, 0, old.count * sizeof *starts);
    for (size_t i = 0; i < placed.count; i++)
        starts[placed.items[i].order] += is_wanted(rewriter, placed.items[i], settled);
    nodes->count = 0;
    for (size_t i = 0; i < old.count; i++) {
        uint32_t before = starts[i];
        starts[i] = (uint32_t)nodes->count;
        nodes->count += before;
        if (is_wanted(rewriter, old.items[i], settled))
            nodes->items[nodes->count++] = old.items[i].node;
    }
    for (size_t i = 0; i < placed.count; i++)
        if (is_wanted(rewriter, placed.items[i], settled))
            nodes->items[starts[placed.items[i].order]++] = placed.items[i].node;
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
    rw_entries *sequence = &rewriter->sequence;
    if (sequence->capacity < rewriter->graph->node_count) {
        rw_block_free(sequence->items);
        sequence->capacity = rewriter->graph->node_count;
        sequence->items = rw_block_alloc(rewriter->arena, sequence->capacity, sizeof(rw_entry));
    }
    sequence->count = 0;
    RW_EACH_NODE (node, rewriter->graph) {
        do {
            if (next + RW_FETCH_DISTANCE < guide.count)
                rw_fetch_ahead(guide.items[next + RW_FETCH_DISTANCE]);
        } while (next < guide.count && guide.items[next++]->removed);
        // Nodes that are fresh from a file lie in order.
        if (!guide.count)
            rw_fetch_ahead((const rw_node *)((uintptr_t)node + 4096));
        node->order = (uint32_t)sequence->count;
        sequence->items[sequence->count++] = (rw_entry){node, node->id, node->order};
        clean = clean && follows_its_inputs(rewriter, node, seen) && rw_is_needed(rewriter, node);
        rw_visit(rewriter, node, seen);
        rw_state_of(rewriter, node)->untidy = true;
        rw_state_of(rewriter, node)->settled = 0;
        rw_state_of(rewriter, node)->gathers = false;
    }
    return clean;
}

bool rw_start_round(rw_rewriter *rewriter) {
    rw_nodes guide = {0};
    rw_list_nodes(rewriter, ANY_NODE, &guide);
    rewriter->placed.count = rewriter->untidy.count = rewriter->untidy_wide.count = 0;
    bool sound = gather(rewriter, guide);
    if (!sound) {
        rw_prune(rewriter);
        sound = rw_graph_sort(rewriter->graph, rewriter->job->error);
        rw_list_nodes(rewriter, ANY_NODE, &guide);
        gather(rewriter, guide);
    }
    rw_block_free((void *)guide.items);
    rw_forget_sensitivities(&rewriter->sensitivities, rewriter->results_matter);
    return sound;
}
