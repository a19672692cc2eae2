// Removing what the results and the feeds do not need.
#include "rewrite/rewriter.h"

// With more readers than this left, losing one makes no pattern fit.
enum { FEW_READERS = 8 };

static bool is_lasting_effect(const rw_rewriter *rewriter, const rw_node *node) {
    return rewriter->keeps_effects && (node->op->traits & RW_STATEFUL);
}

bool rw_is_needed(rw_rewriter *rewriter, const rw_node *node) {
    return rw_node_is_used(node) || is_lasting_effect(rewriter, node);
}

const rw_provenance *rw_discard(rw_rewriter *rewriter, rw_node *node) {
    const rw_provenance *gone = NULL;
    rw_nodes *doomed = &rewriter->stack;
    doomed->count = 0;
    RW_PUSH(rewriter->arena, *doomed, node);
    while (doomed->count) {
        node = doomed->items[--doomed->count];
        for (int i = 0; i < rw_edge_count(node); i++) {
            rw_use *use =
                i < node->input_count ? &node->inputs[i] : &node->controls[i - node->input_count];
            const rw_value *value = use->value;
            rw_use_set(use, NULL);
            if (!value || value->use_count > FEW_READERS)
                continue;
            if (value->use_count || rw_is_needed(rewriter, value->node))
                rw_touch(rewriter, value->node);
            else
                RW_PUSH(rewriter->arena, *doomed, value->node);
        }
        if (node->provenance)
            gone = rw_provenance_join_tags(rewriter->graph->arena, gone, node->provenance);
        rw_node_remove(node);
    }
    return gone;
}

static void reach(rw_rewriter *rewriter, rw_node *node, uint32_t mark) {
    if (!rw_visit(rewriter, node, mark))
        RW_PUSH(rewriter->arena, rewriter->stack, node);
}

void rw_prune(rw_rewriter *rewriter) {
    rw_graph *graph = rewriter->graph;
    uint32_t live = ++rewriter->last_mark;
    rewriter->stack.count = 0;
    for (size_t i = 0; i < graph->parameters.count; i++)
        reach(rewriter, graph->parameters.items[i]->node, live);
    for (rw_node *node = graph->first; node && rewriter->keeps_effects; node = node->next)
        if (is_lasting_effect(rewriter, node))
            reach(rewriter, node, live);
    reach(rewriter, graph->results, live);
    size_t reached = 0;
    for (; rewriter->stack.count; reached++) {
        const rw_node *node = rewriter->stack.items[--rewriter->stack.count];
        for (int i = 0; i < rw_edge_count(node); i++)
            if (rw_edge(node, i))
                reach(rewriter, rw_edge(node, i)->node, live);
    }
    if (reached > graph->node_count)
        return;
    RW_EACH_NODE (node, graph)
        if (rw_state_of(rewriter, node)->mark != live) {
            rw_count_pass(rewriter->job, RW_PASS_PRUNE, node);
            rw_node_remove(node);
        }
}
