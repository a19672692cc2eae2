// A replacement must run when, and only when, what it replaces would have: after the same effects,
// in the same branch and in the same loop. So it waits for the controls of the matched nodes, and
// for each operand of theirs that binds and that it does not read.
#include "rewrite/match.h"

static void include_read(rw_matcher *matcher, rw_table *set) {
    rw_arena *arena = matcher->rewriter->arena;
    for (size_t i = 0; i < matcher->swaps.count; i++)
        rw_pointer_set_add(set, arena, matcher->swaps.items[i].replacement);
    for (size_t i = 0; i < matcher->built.count; i++)
        for (int j = 0; j < matcher->built.items[i]->input_count; j++)
            rw_pointer_set_add(set, arena, matcher->built.items[i]->inputs[j].value);
}

// With `all`, even operands that the replacement reads count, since not each of its values may.
static void find_waits(rw_matcher *matcher, bool all) {
    rw_rewriter *rewriter = matcher->rewriter;
    rw_table known = {0};
    if (!all)
        include_read(matcher, &known);
    for (size_t i = 0; i < matcher->members.count; i++) {
        const rw_member *member = &matcher->members.items[i];
        for (int j = 0; !member->reused && j < rw_edge_count(member->node); j++) {
            rw_value *value = rw_edge(member->node, j);
            const rw_member *source = value ? rw_member_of(matcher, value->node) : NULL;
            if (!rw_binds(rewriter, value) || (source && !source->reused))
                continue;
            if (!matcher->anchor)
                matcher->anchor = value;
            if (rw_pointer_set_add(&known, rewriter->arena, value))
                RW_PUSH(rewriter->arena, matcher->waits, value);
        }
    }
    rw_block_free(known.slots);
}

static bool is_alias(rw_rewriter *rewriter, const rw_value *value) {
    return !value->fed && rw_state_of(rewriter, value->node)->aliases;
}

static bool reads_reference(rw_rewriter *rewriter, const rw_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        const rw_value *value = node->inputs[i].value;
        if (value && (rw_may_be_reference(rewriter, value) || is_alias(rewriter, value)))
            return true;
    }
    return false;
}

// `v * 1` is how a graph keeps the value that a variable had before a write.
static bool check_copies(rw_matcher *matcher) {
    for (size_t i = 0; i < matcher->swaps.count; i++) {
        rw_swap swap = matcher->swaps.items[i];
        if (!rw_is_new(matcher, swap.replacement->node) &&
            is_alias(matcher->rewriter, swap.replacement) && !is_alias(matcher->rewriter, swap.old))
            return RW_REFUSE(matcher, "`%s` is a copy of a variable, which may change later",
                             rw_value_text(swap.old).text);
    }
    return true;
}

static bool check_waits(rw_matcher *matcher) {
    rw_rewriter *rewriter = matcher->rewriter;
    bool bound = false, conditional = false, alike = true;
    for (size_t i = 0; i < matcher->members.count; i++) {
        const rw_member *member = &matcher->members.items[i];
        const rw_state *state = rw_state_of(rewriter, member->node);
        bound |= state->bound || member->node->control_count;
        conditional |= state->conditional;
        alike &= !member->is_root || state->conditional;
        // Its other readers may be ordered before a write, and the root after it.
        if (state->bound && !member->goes && !member->reused &&
            reads_reference(rewriter, member->node))
            return RW_REFUSE(matcher, "`%s` has other readers, and may read a variable",
                             rw_node_text(member->node).text);
    }
    matcher->waits.count = 0;
    matcher->anchor = NULL;
    if (bound)
        find_waits(matcher, conditional && matcher->swaps.count > 1);
    if (conditional && matcher->root_count > 1 && (!alike || matcher->waits.count > 1))
        return RW_REFUSE(matcher, "the roots may be in different branches");
    return true;
}

// Only a node that is not before the first root can depend on a root.
static void reach(rw_matcher *matcher, const rw_value *value, uint32_t mark) {
    rw_rewriter *rewriter = matcher->rewriter;
    if (value && !rw_is_new(matcher, value->node) &&
        value->node->order >= matcher->first_root->order &&
        !(value->node->op->traits & RW_LOOP_BACK) && !rw_visit(rewriter, value->node, mark))
        RW_PUSH(rewriter->arena, rewriter->stack, value->node);
}

static void mark_operands(const rw_matcher *matcher, uint32_t mark) {
    for (size_t i = 0; i < matcher->members.count; i++)
        for (int j = 0; j < rw_edge_count(matcher->members.items[i].node); j++)
            if (rw_edge(matcher->members.items[i].node, j))
                rw_visit(matcher->rewriter, rw_edge(matcher->members.items[i].node, j)->node, mark);
}

static bool check_cycles(rw_matcher *matcher) {
    rw_rewriter *rewriter = matcher->rewriter;
    rw_nodes *needed = &rewriter->stack;
    uint32_t mark = ++rewriter->last_mark;
    needed->count = 0;
    if (matcher->root_count == 1)
        mark_operands(matcher, mark);
    for (size_t i = 0; i < matcher->swaps.count; i++)
        reach(matcher, matcher->swaps.items[i].replacement, mark);
    for (size_t i = 0; i < matcher->waits.count; i++)
        reach(matcher, matcher->waits.items[i], mark);
    for (size_t i = 0; i < matcher->built.count; i++)
        for (int j = 0; j < matcher->built.items[i]->input_count; j++)
            reach(matcher, matcher->built.items[i]->inputs[j].value, mark);
    for (size_t next = 0; next < needed->count; next++) {
        const rw_node *node = needed->items[next];
        const rw_member *member = rw_member_of(matcher, node);
        if (member && member->is_root)
            return RW_REFUSE(matcher, "the replacement needs what comes from `%s`: a cycle",
                             rw_node_text(node).text);
        for (int i = 0; i < rw_edge_count(node); i++)
            reach(matcher, rw_edge(node, i), mark);
    }
    // They may as well come before the first root, and then no node comes after one that reads it.
    for (size_t i = 0; i < needed->count; i++)
        needed->items[i]->order = matcher->first_root->order;
    return true;
}

bool rw_check_ordering(rw_matcher *matcher) {
    return check_copies(matcher) && check_waits(matcher) && check_cycles(matcher);
}
