// The clean-up that goes on around the rules: it keeps facts fresh, and gives each node whose edges
// changed to the passes that work on one node at a time.
#include "ops/infer.h"
#include "rewrite/match.h"

static void tidy_node(rw_rewriter *rewriter, rw_node *node) {
    const bool *passes = rewriter->job->passes;
    if (!rw_is_needed(rewriter, node)) {
        rw_count_pass(rewriter->job, RW_PASS_PRUNE, node);
        rw_discard(rewriter, node);
        return;
    }
    if (node->control_count && passes[RW_PASS_CONTROL])
        rw_drop_needless_controls(rewriter, node);
    if (node->invalid || !rw_role_is_pure(rw_role_of(rewriter, node)) || rw_node_is_fed(node))
        return;
    if (rw_bypass(rewriter, node) || (passes[RW_PASS_FOLD] && rw_fold(rewriter, node)))
        return;
    if (passes[RW_PASS_CSE])
        rw_merge_duplicate(rewriter, node);
}

// Collecting takes time in proportion to the nodes, so it waits for as much new data.
static void collect_if_grown(rw_rewriter *rewriter) {
    rw_job *job = rewriter->job;
    size_t nodes = job->module->main->node_count + rewriter->graph->node_count;
    if (job->module->stored_bytes < job->stored_bytes + (4 << 20) + 256 * nodes)
        return;
    rw_module_recycle(job->module);
    job->stored_bytes = job->module->stored_bytes;
}

// Grows as more is known. Only a rise is passed on to readers, which bounds the work; they catch up
// with mere changes of symbols in the next round.
static int knowledge(const rw_facts *facts) {
    int known = (facts->dtype != RW_UNKNOWN_DTYPE) + (facts->shape->rank >= 0) +
                (facts->constant ? 2 : facts->elements != NULL);
    for (int axis = 0; axis < facts->shape->rank; axis++)
        known += facts->shape->dims[axis] >= 0;
    return known;
}

static int total_knowledge(const rw_node *node) {
    int total = 0;
    for (int port = 0; port < node->output_count; port++)
        total += knowledge(&node->outputs[port].facts);
    return total;
}

static void refresh(rw_rewriter *rewriter, rw_node *node) {
    int before = total_knowledge(node);
    rw_infer_node(node, NULL);
    if (total_knowledge(node) <= before)
        return;
    for (int port = 0; port < node->output_count; port++)
        rw_touch_readers(rewriter, &node->outputs[port], true);
}

static void drain(rw_rewriter *rewriter, rw_nodes *queue) {
    for (size_t i = 0; i < queue->count; i++) {
        rw_node *node = queue->items[i];
        rw_state *state = rw_state_of(rewriter, node);
        bool stale = state->stale;
        state->untidy = state->stale = false;
        if (node->removed)
            continue;
        if (stale)
            refresh(rewriter, node);
        tidy_node(rewriter, node);
        collect_if_grown(rewriter);
    }
    queue->count = 0;
}

void rw_tidy(rw_rewriter *rewriter, bool wide_too) {
    drain(rewriter, &rewriter->untidy);
    while (wide_too && rewriter->untidy_wide.count) {
        drain(rewriter, &rewriter->untidy_wide);
        drain(rewriter, &rewriter->untidy);
    }
}

void rw_tidy_all(rw_rewriter *rewriter) {
    rw_table_clear(&rewriter->expressions);
    rewriter->changed_settled = false;
    for (size_t i = 0; i < rewriter->sequence.count; i++) {
        rw_node *node = rewriter->sequence.items[i].node;
        if (i + RW_FETCH_DISTANCE < rewriter->sequence.count) {
            rw_fetch_ahead(rewriter->sequence.items[i + RW_FETCH_DISTANCE].node);
            __builtin_prefetch(rewriter->sequence.items[i + RW_FETCH_DISTANCE / 2].node->attrs);
        }
        if (node->removed)
            continue;
        rw_infer_node(node, NULL);
        rw_survey(rewriter, node);
        rw_state *state = rw_state_of(rewriter, node);
        state->untidy = state->stale = false;
        tidy_node(rewriter, node);
        collect_if_grown(rewriter);
        // While the node and its operands are at hand.
        if (!node->removed)
            rw_settle_idle_phases(rewriter, node);
    }
    rw_tidy(rewriter, true);
    if (rewriter->changed_settled)
        rw_unsettle_all(rewriter);
}
