// Making a rewrite that has passed its checks. Nothing here can refuse.
#include "graph/op_ids.h"
#include "rewrite/match.h"

// With more waits and new nodes than this, the waits go through one NoOp.
enum { FEW = 8 };

size_t rw_swaps_of_root(const rw_matcher *matcher, size_t first) {
    size_t end = first;
    while (end < matcher->swaps.count &&
           matcher->swaps.items[end].old->node == matcher->swaps.items[first].old->node)
        end++;
    return end - first;
}

rw_node *rw_heir_of(const rw_matcher *matcher, const rw_swap *swaps, size_t count) {
    rw_node *heir = swaps->replacement->node;
    for (size_t i = 0; i < count; i++)
        if (swaps[i].replacement->node != heir || swaps[i].replacement->port != swaps[i].old->port)
            return NULL;
    return rw_is_new(matcher, heir) && !heir->name ? heir : NULL;
}

bool rw_needs_identity(rw_matcher *matcher, rw_swap swap) {
    rw_rewriter *rewriter = matcher->rewriter;
    const rw_node *root = swap.old->node;
    bool built = rw_is_new(matcher, swap.replacement->node);
    if (rewriter->job->module->dialect->names_values)
        return swap.old->result_count && rewriter->names_results &&
               (!built || swap.replacement->name);
    if (swap.old->port == 0 && (rw_is_interface(rewriter, root) || rw_is_awaited(root)))
        return true;
    return !built && (matcher->waits.count || rw_may_be_reference(rewriter, swap.replacement));
}

static void count_firing(rw_matcher *matcher) {
    rw_job *job = matcher->rewriter->job;
    if (!matcher->choice) {
        rw_count_pass(job, RW_PASS_LOWER, matcher->first_root);
        return;
    }
    matcher->choice->count++;
    rw_announce(job, matcher->choice->rule->name, matcher->swaps.items[0].old->node);
}

// Those that stay get the ids that follow on the old nodes', which keeps side tables small.
static void remove_needless(rw_matcher *matcher) {
    rw_rewriter *rewriter = matcher->rewriter;
    uint32_t needed = ++rewriter->last_mark;
    for (size_t i = 0; i < matcher->built.count; i++)
        rw_visit(rewriter, matcher->built.items[i], needed);
    matcher->needless.count = 0;
    for (size_t i = matcher->scope.trail.count; i--;) {
        const rw_note *note = &matcher->scope.trail.items[i];
        if (note->kind == RW_BUILT && note->node->graph == rewriter->graph &&
            rw_state_of(rewriter, note->node)->mark != needed) {
            rw_node_remove(note->node);
            RW_PUSH(rewriter->arena, matcher->needless, note->node);
        }
    }
    rewriter->graph->id_limit = matcher->first_new;
    for (size_t i = 0; i < matcher->built.count; i++)
        matcher->built.items[i]->id = rewriter->graph->id_limit++;
}

// Chooses the nodes that take the root's name, its readers and those that wait for it.
static void succeed(rw_matcher *matcher, rw_swap *swaps, size_t count) {
    rw_rewriter *rewriter = matcher->rewriter;
    rw_node *root = swaps->old->node, *heir = rw_heir_of(matcher, swaps, count);
    const rw_dialect *dialect = rewriter->job->module->dialect;
    for (rw_swap *swap = swaps; swap < swaps + count; swap++) {
        if ((!heir || dialect->names_values) && rw_needs_identity(matcher, *swap)) {
            rw_node *identity = rw_identity_new(
                swap->replacement, dialect->states_dtypes ? swap->old->facts.dtype : 0);
            RW_PUSH(rewriter->arena, matcher->built, identity);
            swap->replacement = identity->outputs;
            if (swap == swaps && !heir)
                rw_inherit(rewriter, identity, root);
        }
        if (rw_is_new(matcher, swap->replacement->node) && !swap->replacement->name)
            rw_value_set_name(swap->replacement, swap->old->name);
    }
    if (heir)
        rw_inherit(rewriter, heir, root);
}

static void bundle_waits(rw_matcher *matcher) {
    rw_rewriter *rewriter = matcher->rewriter;
    const rw_op *op = rw_base_op(rewriter->graph, RW_OP_NoOp);
    rw_node *bundle = rw_node_new(rewriter->graph, op, 0, 0);
    for (size_t i = 0; i < matcher->waits.count; i++)
        rw_wait_for(rewriter, bundle, matcher->waits.items[i]);
    rw_place(rewriter, bundle, matcher->first_root);
    matcher->waits.items[0] = rw_node_control_value(bundle);
    matcher->waits.count = 1;
}

// Outside loops, a constant that other new nodes read need not wait.
static void add_waits(rw_matcher *matcher) {
    rw_rewriter *rewriter = matcher->rewriter;
    bool in_loop = rw_state_of(rewriter, matcher->first_root)->frames;
    if (matcher->waits.count > FEW && matcher->built.count > FEW)
        bundle_waits(matcher);
    uint32_t result = ++rewriter->last_mark, waiting = ++rewriter->last_mark;
    for (size_t i = 0; i < matcher->swaps.count; i++)
        rw_visit(rewriter, matcher->swaps.items[i].replacement->node, result);
    for (size_t i = 0; i < matcher->built.count; i++) {
        rw_node *node = matcher->built.items[i];
        if (!node->input_count && !in_loop && rw_state_of(rewriter, node)->mark != result)
            continue;
        bool waits = false;
        for (int j = 0; j < node->input_count && !waits; j++)
            waits = node->inputs[j].value &&
                    rw_state_of(rewriter, node->inputs[j].value->node)->mark == waiting;
        for (size_t j = 0; j < matcher->waits.count && !waits; j++)
            rw_wait_for(rewriter, node, matcher->waits.items[j]);
        if (!rw_edge_count(node) && in_loop && matcher->anchor)
            rw_wait_for(rewriter, node, matcher->anchor);
        rw_visit(rewriter, node, waiting);
    }
}

static void give_inner_names(rw_matcher *matcher) {
    for (size_t i = 0; i < matcher->scope.trail.count; i++) {
        const rw_note *note = &matcher->scope.trail.items[i];
        const rw_member *member = note->kind == RW_NAMED ? rw_member_of(matcher, note->node) : NULL;
        if (member && member->goes && note->node->name && rw_is_new(matcher, note->heir) &&
            !note->heir->removed && !rw_is_interface(matcher->rewriter, note->heir))
            rw_node_set_name(note->heir, note->node->name);
    }
}

// The new nodes stand for all those that go, and most nearly for one of their own op.
static void hand_down_provenance(rw_matcher *matcher) {
    rw_arena *arena = matcher->rewriter->graph->arena;
    const rw_member *members = matcher->members.items;
    const rw_provenance *all = NULL;
    for (size_t i = 0; i < matcher->members.count; i++)
        if (members[i].goes)
            all = rw_provenance_join(arena, all, members[i].node->provenance);
    for (size_t i = 0; all && i < matcher->built.count; i++) {
        rw_node *node = matcher->built.items[i];
        const rw_provenance *same_op = NULL;
        for (size_t j = 0; !same_op && j < matcher->members.count && j < RW_WIDE; j++)
            if (members[j].goes && members[j].node->op == node->op)
                same_op = members[j].node->provenance;
        // A copy out of a body has its own.
        node->provenance =
            rw_provenance_join(arena, node->provenance ? node->provenance : same_op, all);
    }
}

// More may go with the roots than the match held, such as the constants that it read.
static void discard_roots(rw_matcher *matcher) {
    rw_rewriter *rewriter = matcher->rewriter;
    const rw_provenance *gone = NULL;
    for (size_t i = 0; i < matcher->members.count && matcher->members.items[i].is_root; i++)
        if (!matcher->members.items[i].node->removed)
            gone = rw_provenance_join(rewriter->graph->arena, gone,
                                      rw_discard(rewriter, matcher->members.items[i].node));
    for (size_t i = 0; gone && i < matcher->swaps.count; i++)
        rw_node_take_tags(matcher->swaps.items[i].replacement->node, gone);
}

static void place_built(rw_matcher *matcher, const rw_name *scope, rw_state lineage) {
    rw_rewriter *rewriter = matcher->rewriter;
    for (size_t i = 0; i < matcher->built.count; i++) {
        rw_node *node = matcher->built.items[i];
        rw_node_remove_attr(node, "_output_shapes");
        rw_node_remove_attr(node, "_input_shapes");
        node->device = matcher->device;
        if (!node->name && !rewriter->job->module->dialect->names_values)
            rw_node_set_name(node, rw_name_beside(node, scope));
        rw_place(rewriter, node, matcher->first_root);
        rw_set_lineage(rewriter, node, lineage);
    }
}

// A rule that merges two bodies copies both, twice. No queue has seen what was built in passing.
static void recycle_leftovers(rw_matcher *matcher) {
    for (size_t i = 0; i < matcher->members.count; i++)
        if (matcher->members.items[i].node->removed)
            rw_node_recycle_bodies(matcher->members.items[i].node);
    for (size_t i = 0; i < matcher->needless.count; i++)
        rw_node_recycle(matcher->needless.items[i]);
}

void rw_commit_request(rw_matcher *matcher) {
    rw_rewriter *rewriter = matcher->rewriter;
    const rw_name *scope = matcher->swaps.items[0].old->node->name;
    rw_state lineage = rw_lineage_of_replacement(matcher);
    count_firing(matcher);
    remove_needless(matcher);
    for (size_t first = 0, count; first < matcher->swaps.count; first += count) {
        count = rw_swaps_of_root(matcher, first);
        succeed(matcher, &matcher->swaps.items[first], count);
    }
    if (matcher->anchor)
        add_waits(matcher);
    for (size_t i = 0; i < matcher->swaps.count; i++) {
        rw_swap swap = matcher->swaps.items[i];
        rw_state_of(rewriter, swap.replacement->node)->gathers = true;
        rw_move_readers(rewriter, swap.old, swap.replacement);
    }
    give_inner_names(matcher);
    hand_down_provenance(matcher);
    place_built(matcher, scope, lineage);
    discard_roots(matcher);
    recycle_leftovers(matcher);
}
