// What must hold before any rule's rewrite is made. Nothing here changes the graph's edges.
#include "ops/composite.h"
#include "ops/evaluate.h"
#include "rewrite/match.h"

// ---- Sorting out the request

static rw_member *enlist(rw_matcher *matcher, rw_node *node) {
    rw_member *member = rw_member_of(matcher, node);
    if (member)
        return member;
    rw_state_of(matcher->rewriter, node)->place = (uint32_t)matcher->members.count;
    RW_PUSH(matcher->rewriter->arena, matcher->members, (rw_member){.node = node});
    return &matcher->members.items[matcher->members.count - 1];
}

static void find_members(rw_matcher *matcher) {
    matcher->members.count = 0;
    matcher->first_root = matcher->swaps.items[0].old->node;
    for (size_t i = 0; i < matcher->swaps.count; i++) {
        rw_node *root = matcher->swaps.items[i].old->node;
        enlist(matcher, root)->is_root = true;
        if (root->order < matcher->first_root->order)
            matcher->first_root = root;
    }
    for (size_t i = 0; i < matcher->scope.trail.count; i++) {
        const rw_note *note = &matcher->scope.trail.items[i];
        if (note->kind == RW_MATCHED && !rw_is_new(matcher, note->node) && note->node->input_count)
            enlist(matcher, note->node);
    }
}

static void reach(rw_matcher *matcher, const rw_value *value, uint32_t mark) {
    rw_rewriter *rewriter = matcher->rewriter;
    rw_member *member = value ? rw_member_of(matcher, value->node) : NULL;
    if (member)
        member->reused = true;
    if (value && (member || rw_is_new(matcher, value->node)) &&
        !rw_visit(rewriter, value->node, mark))
        RW_PUSH(rewriter->arena, rewriter->stack, value->node);
}

// Finds the new nodes and the members that the replacement reads.
static void find_needed(rw_matcher *matcher) {
    rw_rewriter *rewriter = matcher->rewriter;
    uint32_t needed = ++rewriter->last_mark;
    rewriter->stack.count = matcher->built.count = 0;
    for (size_t i = 0; i < matcher->swaps.count; i++)
        reach(matcher, matcher->swaps.items[i].replacement, needed);
    while (rewriter->stack.count) {
        const rw_node *node = rewriter->stack.items[--rewriter->stack.count];
        for (int i = 0; i < node->input_count; i++)
            reach(matcher, node->inputs[i].value, needed);
    }
    for (size_t i = 0; i < matcher->scope.trail.count; i++) {
        const rw_note *note = &matcher->scope.trail.items[i];
        if (note->kind != RW_BUILT || note->node->graph != rewriter->graph || note->node->removed)
            continue;
        if (rw_state_of(rewriter, note->node)->mark == needed) {
            RW_PUSH(rewriter->arena, matcher->built, note->node);
            continue;
        }
        // What a needless node reads is not kept by it.
        for (int j = 0; j < note->node->input_count; j++) {
            const rw_value *value = note->node->inputs[j].value;
            if (value && rw_member_of(matcher, value->node))
                rw_member_of(matcher, value->node)->freed_edges++;
        }
    }
}

static void find_going(rw_matcher *matcher) {
    rw_rewriter *rewriter = matcher->rewriter;
    for (size_t i = 0; i < matcher->members.count && matcher->members.items[i].is_root; i++) {
        matcher->members.items[i].goes = true;
        RW_PUSH(rewriter->arena, rewriter->stack, matcher->members.items[i].node);
    }
    while (rewriter->stack.count) {
        const rw_node *node = rewriter->stack.items[--rewriter->stack.count];
        for (int i = 0; i < rw_edge_count(node); i++) {
            rw_member *member =
                rw_edge(node, i) ? rw_member_of(matcher, rw_edge(node, i)->node) : NULL;
            if (!member || member->goes || member->reused)
                continue;
            const rw_node *inner = member->node;
            member->goes =
                ++member->freed_edges ==
                rw_reader_count(inner) + (inner->control ? inner->control->use_count : 0);
            if (member->goes)
                RW_PUSH(rewriter->arena, rewriter->stack, member->node);
        }
    }
}

// ---- The matched nodes

static bool check_member(rw_matcher *matcher, const rw_member *member) {
    const rw_node *node = member->node;
    if (member->reused)
        return !member->is_root ||
               RW_REFUSE(matcher, "the replacement reads `%s`, which it replaces",
                         rw_node_text(node).text);
    if (rw_node_is_fed(node))
        return RW_REFUSE(matcher, "`%s` is fed", rw_node_text(node).text);
    if (matcher->choice && !rw_role_is_pure(rw_role_of(matcher->rewriter, node)))
        return RW_REFUSE(matcher, "`%s` (%s) has effects, or steers what runs",
                         rw_node_text(node).text, node->op->name);
    if (node->device && matcher->device && node->device != matcher->device)
        return RW_REFUSE(matcher, "`%s` is on %s, and another node of the match on %s",
                         rw_node_text(node).text, node->device->text, matcher->device->text);
    if (node->device)
        matcher->device = node->device;
    return true;
}

static bool check_members(rw_matcher *matcher) {
    matcher->device = NULL;
    for (size_t i = 0; i < matcher->members.count; i++)
        if (!check_member(matcher, &matcher->members.items[i]))
            return false;
    return true;
}

// A node that stays only for the sake of one that goes is no reason to give.
static const char *outside_reader(const rw_matcher *matcher, const rw_node **node) {
    for (size_t steps = 0; steps < matcher->members.count; steps++) {
        const rw_node *inner = *node;
        if (rw_node_is_fetched(inner))
            return "is fetched";
        for (int port = RW_CONTROL_PORT; port < inner->output_count; port++) {
            const rw_value *value = port < 0 ? inner->control : &inner->outputs[port];
            for (const rw_use *use = value ? value->uses : NULL; use; use = use->next) {
                const rw_member *member = rw_member_of(matcher, use->user);
                if (member && !member->goes)
                    *node = use->user;
                else if (!member && !rw_is_new(matcher, use->user))
                    return rw_format(matcher->scope.scratch, "is also %s by `%s`",
                                     port < 0 ? "waited for" : "read",
                                     rw_node_text(use->user).text);
            }
        }
    }
    return "is also read by the replacement";
}

static bool refuse_duplicate(rw_matcher *matcher, const rw_node *costly) {
    const rw_node *kept = costly;
    const char *why = matcher->rewriter->job->observer ? outside_reader(matcher, &kept) : "";
    return RW_REFUSE(matcher, "`%s` %s, so its %s would be computed twice", rw_node_text(kept).text,
                     why, costly->op->name);
}

static bool check_duplication(rw_matcher *matcher) {
    int built = 0, going = 0;
    const rw_node *abandoned = NULL, *reused = NULL;
    for (size_t i = 0; i < matcher->built.count; i++)
        built += (matcher->built.items[i]->op->traits & RW_COSTLY) != 0;
    for (size_t i = 0; built && i < matcher->members.count; i++) {
        const rw_member *member = &matcher->members.items[i];
        if (!(member->node->op->traits & RW_COSTLY))
            continue;
        if (member->goes)
            going++;
        else
            *(member->reused ? &reused : &abandoned) = member->node;
    }
    if (abandoned || (reused && built > going))
        return refuse_duplicate(matcher, abandoned ? abandoned : reused);
    return true;
}

// ---- The replacement

// Nothing is known of the outputs of an op with no meaning, so the rule is taken at its word.
static bool has_opaque_op(const rw_matcher *matcher) {
    for (size_t i = 0; i < matcher->built.count; i++)
        if (!rw_can_evaluate(matcher->built.items[i]->op))
            return true;
    for (size_t i = 0; i < matcher->members.count; i++)
        if (!matcher->members.items[i].reused &&
            !rw_can_evaluate(matcher->members.items[i].node->op))
            return true;
    return false;
}

// A shape that is not known may only be the symptom.
static bool blames_meaning(rw_matcher *matcher, const rw_node *node) {
    rw_error why;
    if (!rw_meaning_refuses(node, &why))
        return false;
    rw_report_refusal(matcher, "the meaning of %s cannot be built here: %s", node->op->name,
                      why.message);
    return true;
}

static bool check_type(rw_matcher *matcher, rw_swap swap) {
    const rw_facts *old = &swap.old->facts, *now = &swap.replacement->facts;
    if (old->dtype == now->dtype && old->shape == now->shape)
        return true;
    bool fits = (old->dtype == now->dtype || !old->dtype || !now->dtype) &&
                rw_shape_merge(matcher->rewriter->graph->shapes, old->shape, now->shape);
    if (fits && (!matcher->choice || has_opaque_op(matcher)))
        return true;
    bool explains = fits && matcher->rewriter->job->observer;
    for (size_t i = 0; explains && i < matcher->built.count; i++)
        if (blames_meaning(matcher, matcher->built.items[i]))
            return false;
    for (size_t i = 0; explains && i < matcher->members.count; i++)
        if (blames_meaning(matcher, matcher->members.items[i].node))
            return false;
    return RW_REFUSE(
        matcher, "`%s` is %s%s and its replacement %s%s%s", rw_value_text(swap.old).text,
        rw_dtype_name(old->dtype), rw_shape_text(old->shape).text, rw_dtype_name(now->dtype),
        rw_shape_text(now->shape).text, fits ? ", which cannot be shown to be the same" : "");
}

static bool check_root(rw_matcher *matcher, const rw_swap *swaps, size_t count) {
    const rw_rewriter *rewriter = matcher->rewriter;
    const rw_node *root = swaps->old->node;
    size_t replaced = 0;
    for (size_t i = 0; i < count; i++) {
        if (!check_type(matcher, swaps[i]))
            return false;
        replaced += swaps[i].old->use_count;
        if (swaps[i].old->port && swaps[i].old->result_count && rewriter->names_results &&
            !swaps[i].old->name && !rw_heir_of(matcher, swaps, count))
            return RW_REFUSE(matcher, "`%s` is fetched, and would lose its name",
                             rw_value_text(swaps[i].old).text);
    }
    if (replaced < rw_reader_count(root) || (swaps->old->port && rw_is_awaited(root)))
        return RW_REFUSE(matcher, "another output of `%s` is read, and has no replacement",
                         rw_node_text(root).text);
    return true;
}

static bool same_operands(const rw_node *a, const rw_node *b) {
    for (int i = 0; i < a->input_count; i++) {
        const rw_value *left = a->inputs[i].value, *right = b->inputs[i].value;
        if (left != right && !(left && right && left->facts.constant && right->facts.constant &&
                               rw_tensor_equal(left->facts.constant, right->facts.constant)))
            return false;
    }
    return true;
}

static bool changes_nothing(rw_matcher *matcher) {
    const rw_node *root = matcher->first_root;
    const rw_value *replacement = matcher->swaps.items[0].replacement;
    const rw_node *node = replacement->node;
    // An Identity that must stay would only be replaced by another.
    if (rw_role_of(matcher->rewriter, root) == RW_ROLE_IDENTITY &&
        replacement == root->inputs[matcher->swaps.items[0].old->port].value)
        return rw_needs_identity(matcher, matcher->swaps.items[0]);
    return matcher->root_count == 1 && rw_is_new(matcher, node) && node->op == root->op &&
           node->input_count == root->input_count && same_operands(node, root) &&
           rw_same_attrs(node, root);
}

static bool check_roots(rw_matcher *matcher) {
    for (size_t first = 0, count; first < matcher->swaps.count; first += count) {
        count = rw_swaps_of_root(matcher, first);
        if (!check_root(matcher, &matcher->swaps.items[first], count))
            return false;
    }
    return true;
}

static void find_folding(rw_matcher *matcher) {
    rw_rewriter *rewriter = matcher->rewriter;
    uint32_t foldable = ++rewriter->last_mark;
    matcher->folds = RW_NEW(matcher->scope.scratch, bool, matcher->built.count);
    for (size_t i = 0; rewriter->job->passes[RW_PASS_FOLD] && i < matcher->built.count; i++) {
        const rw_node *node = matcher->built.items[i];
        bool folds = !(node->op->traits & (RW_STATEFUL | RW_CONTROL_FLOW));
        for (int j = 0; j < node->input_count && folds; j++) {
            const rw_value *value = node->inputs[j].value;
            folds = !value || value->facts.constant ||
                    rw_state_of(rewriter, value->node)->mark == foldable;
        }
        folds |= node->output_count == 1 && node->outputs->facts.constant;
        if (folds)
            rw_visit(rewriter, node, foldable);
        matcher->folds[i] = folds;
    }
}

static bool refuse_node(rw_matcher *matcher, const rw_node *node) {
    return RW_REFUSE(matcher, "the target `%s` does not run this %s",
                     matcher->rewriter->job->options.target,
                     rw_describe_node(&matcher->scope, node));
}

// A node that folds is worked out now, unless the target would run it anyway.
static bool check_closed_target(rw_matcher *matcher) {
    bool folds_all = false;
    for (size_t i = 0; i < matcher->built.count; i++)
        folds_all |= matcher->folds[i] && !rw_is_legal(matcher, matcher->built.items[i]);
    for (size_t i = 0; i < matcher->built.count; i++) {
        rw_node *node = matcher->built.items[i];
        bool folded =
            folds_all && matcher->folds[i] && rw_learn_constants(node, matcher->rewriter->job);
        if (!folded && !rw_may_build_for_closed(matcher, node))
            return refuse_node(matcher, node);
    }
    return true;
}

// What folds away need not run on the target. Large weights are worked out last, when all else
// holds.
static bool check_target(rw_matcher *matcher) {
    if (matcher->rewriter->job->selection->is_closed)
        return check_closed_target(matcher);
    bool counts_on_folding = false;
    for (size_t i = 0; i < matcher->built.count; i++) {
        if (rw_may_build(matcher, matcher->built.items[i]))
            continue;
        if (!matcher->folds[i])
            return refuse_node(matcher, matcher->built.items[i]);
        counts_on_folding = true;
    }
    for (size_t i = 0; counts_on_folding && i < matcher->built.count; i++) {
        rw_node *node = matcher->built.items[i];
        if (matcher->folds[i] && !rw_learn_constants(node, matcher->rewriter->job) &&
            !rw_may_build(matcher, node))
            return refuse_node(matcher, node);
    }
    return true;
}

bool rw_replacement_reads(const rw_matcher *matcher, const rw_value *value) {
    for (size_t i = 0; i < matcher->swaps.count; i++)
        if (matcher->swaps.items[i].replacement == value)
            return true;
    for (size_t i = 0; i < matcher->built.count; i++)
        for (int j = 0; j < matcher->built.items[i]->input_count; j++)
            if (matcher->built.items[i]->inputs[j].value == value)
                return true;
    return false;
}

bool rw_check_request(rw_matcher *matcher) {
    if (!matcher->swaps.count)
        return RW_REFUSE(matcher, "the replacement is what is there already");
    find_members(matcher);
    find_needed(matcher);
    find_going(matcher);
    if (!check_members(matcher) || (matcher->choice && !rw_check_attributes(matcher)) ||
        !check_duplication(matcher) || !check_roots(matcher) || !rw_check_ordering(matcher))
        return false;
    if (changes_nothing(matcher))
        return RW_REFUSE(matcher, "the replacement is what is there already");
    find_folding(matcher);
    if (!matcher->choice)
        return check_target(matcher);
    return rw_check_rounding(matcher) && rw_check_growth(matcher) && check_target(matcher) &&
           rw_check_magnitudes(matcher);
}
