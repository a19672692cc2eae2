// Running one phase's rules to a fixed point, in waves. A wave goes from the outputs to the inputs,
// so that the largest pattern gets the first look at a node. The next wave is the nodes from which
// a pattern could reach a change.
#include "rewrite/match.h"

static void reach_readers(rw_rewriter *rewriter, const rw_node *node, uint32_t mark,
                          rw_nodes *reached) {
    for (int port = 0; port < node->output_count; port++)
        for (const rw_use *use = node->outputs[port].uses; use; use = use->next)
            if (use->user != rewriter->graph->results && !rw_visit(rewriter, use->user, mark))
                RW_PUSH(rewriter->arena, *reached, use->user);
}

// Adds the nodes from which a pattern could reach one of those from `first` on.
static void widen(rw_rewriter *rewriter, rw_nodes *reached, size_t first) {
    uint32_t mark = ++rewriter->last_mark;
    for (size_t i = first; i < reached->count; i++)
        rw_visit(rewriter, reached->items[i], mark);
    for (int depth = rewriter->job->selection->depth; depth > 0; depth--)
        for (size_t end = reached->count; first < end; first++)
            reach_readers(rewriter, reached->items[first], mark, reached);
}

static void forget_touched(rw_rewriter *rewriter) {
    // The states lie together, and the nodes do not.
    bool are_many = rewriter->touched.count > rewriter->state_capacity / 16;
    for (size_t id = 0; are_many && id < rewriter->state_capacity; id++)
        rewriter->states[id].touched = false;
    for (size_t i = 0; !are_many && i < rewriter->touched.count; i++)
        rw_state_of(rewriter, rewriter->touched.items[i])->touched = false;
    rewriter->touched.count = 0;
}

static void whole_wave(rw_rewriter *rewriter, rw_phase phase, rw_nodes *wave) {
    forget_touched(rewriter);
    rw_list_nodes(rewriter, 1U << phase, wave);
}

// Wide nodes wait in `late` until the narrow ones are done, however many waves reach them.
static void next_wave(rw_rewriter *rewriter, rw_phase phase, rw_nodes *wave, rw_nodes *late) {
    rw_nodes *reached = &rewriter->touched;
    if (reached->count > rewriter->graph->node_count / 4) {
        rw_unsettle_all(rewriter);
        whole_wave(rewriter, phase, wave);
        return;
    }
    widen(rewriter, reached, 0);
    for (size_t i = 0; i < reached->count; i++) {
        rw_node *node = reached->items[i];
        rw_state *state = rw_state_of(rewriter, node);
        if (!node->removed && !state->postponed)
            RW_PUSH(rewriter->arena, *(rw_is_wide(node) ? late : wave), node);
        state->postponed = rw_is_wide(node);
        state->settled = 0;
    }
    forget_touched(rewriter);
    rw_sort_nodes(wave);
}

// Readers that are handed up a chain, link by link, would be moved again and again. The late nodes
// are taken inputs first, and then each moves once.
static bool postpone(rw_rewriter *rewriter, rw_node *node, rw_nodes *late) {
    rw_state *state = rw_state_of(rewriter, node);
    state->postponed = late && state->gathers && rw_reader_count(node) > RW_WIDE;
    if (state->postponed)
        RW_PUSH(rewriter->arena, *late, node);
    return state->postponed;
}

static void run_wave(rw_rewriter *rewriter, rw_phase phase, rw_nodes *wave, rw_nodes *late) {
    while (wave->count) {
        rw_node *node = wave->items[--wave->count];
        if (wave->count >= RW_FETCH_DISTANCE) {
            rw_fetch_ahead(wave->items[wave->count - RW_FETCH_DISTANCE]);
            rw_fetch_operands(wave->items[wave->count - RW_FETCH_DISTANCE / 2]);
        }
        size_t touched = rewriter->touched.count;
        uint32_t first_new = rewriter->graph->id_limit;
        if (node->removed || postpone(rewriter, node, late) || !rw_try_rules(rewriter, phase, node))
            continue;
        rw_tidy(rewriter, false);
        // What a rule has just made is looked at before the nodes that it reads.
        size_t first_made = wave->count;
        for (; touched < rewriter->touched.count; touched++)
            if (rewriter->touched.items[touched]->id >= first_new)
                RW_PUSH(rewriter->arena, *wave, rewriter->touched.items[touched]);
        // A loop is followed to its limit at one place, not a step at a time all over the graph.
        if (rewriter->matcher->suspect)
            widen(rewriter, wave, first_made);
    }
}

void rw_run_phase(rw_rewriter *rewriter, rw_phase phase) {
    if (!(rewriter->job->selection->phases & 1U << phase))
        return;
    rw_nodes wave = {0}, late = {0};
    rewriter->epoch++;
    rw_table_clear(&rewriter->matcher->crowds);
    whole_wave(rewriter, phase, &wave);
    while (wave.count || late.count || rewriter->touched.count || rewriter->untidy_wide.count) {
        if (wave.count) {
            run_wave(rewriter, phase, &wave, &late);
        } else {
            rw_tidy(rewriter, true);
            run_wave(rewriter, phase, &late, NULL);
        }
        next_wave(rewriter, phase, &wave, &late);
    }
    rw_block_free((void *)wave.items);
    rw_block_free((void *)late.items);
}
