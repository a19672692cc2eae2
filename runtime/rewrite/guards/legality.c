// Closed targets, which run the ops that they list and no others. A node that such a target lacks
// gives way to others that it lacks only if a rehearsal shows that all of those can be lowered in
// turn. So what cannot be lowered stays as it was, and is reported by its own name.
#include "graph/op_ids.h"
#include "ops/schema.h"
#include "rewrite/match.h"

#include <string.h>

// No chain of lowerings that ends is this long.
enum { DEEPEST_LOWERING = 32 };

// A rewrite that gives only what the target runs goes before one that needs more lowering.
static const rw_phase lowering_order[] = {RW_SIMPLIFY, RW_FUSE, RW_LATE, RW_LOWER};

bool rw_is_legal(rw_matcher *matcher, const rw_node *node) {
    rw_role role = rw_op_role(node->op);
    const rw_context *context = node->graph->module->context;
    // Data, and an Identity that only bears a name, are no work.
    return role == RW_ROLE_CONSTANT || node->op == context->placeholder ||
           node->op == context->identity || rw_node_is_fed(node) ||
           (role == RW_ROLE_IDENTITY && node->outputs->result_count) ||
           node->op->key == RW_OP_PlaceholderWithDefault || rw_is_permitted(matcher, node);
}

bool rw_try_lowering(rw_matcher *matcher, rw_node *node) {
    for (size_t i = 0; i < RW_COUNT(lowering_order); i++)
        if (rw_try_phase(matcher, lowering_order[i], node))
            return true;
    return false;
}

static _Noreturn void report_cycle(rw_matcher *matcher, const rw_node *node) {
    rw_job *job = matcher->rewriter->job;
    for (int depth = 0; depth < DEEPEST_LOWERING / 2; depth++, matcher = matcher->outer)
        *(matcher->choice ? &matcher->choice->looping : &job->lowering_loops) = true;
    while (matcher->outer)
        matcher = matcher->outer;
    rw_report_loop(job, matcher->first_root ? matcher->first_root : node);
}

// Leaves in `obstacle` what stopped the innermost lowering, if another did not stop first.
static bool rehearse(rw_matcher *outer, rw_node *node, bool digit_matters) {
    rw_rewriter *rewriter = outer->rewriter;
    if (outer->depth == DEEPEST_LOWERING)
        report_cycle(outer, node);
    if (!outer->inner) {
        outer->inner = rw_matcher_new(rewriter);
        outer->inner->outer = outer;
        outer->inner->depth = outer->depth + 1;
        outer->inner->rehearsing = true;
    }
    outer->inner->obstacle = NULL;
    outer->inner->digit_matters = digit_matters;
    bool lowers = rw_try_lowering(outer->inner, node);
    if (!lowers && !outer->obstacle)
        outer->obstacle = outer->inner->obstacle || !outer->swaps.count
                              ? outer->inner->obstacle
                              : rw_format(rewriter->arena, "lowering it needs %s", node->op->name);
    // The two matches may have had nodes in common.
    for (size_t i = 0; i < outer->members.count; i++)
        rw_state_of(rewriter, outer->members.items[i].node)->place = (uint32_t)i;
    return lowers;
}

static bool is_alike(const rw_node *a, const rw_node *b) {
    if (a->op != b->op || a->input_count != b->input_count || !rw_same_attrs(a, b))
        return false;
    for (int i = 0; i < a->input_count; i++) {
        const rw_value *left = a->inputs[i].value, *right = b->inputs[i].value;
        if (left != right && (!left || !right || left->facts.dtype != right->facts.dtype ||
                              left->facts.shape != right->facts.shape ||
                              (left->facts.constant && right->facts.constant &&
                               !rw_tensor_equal(left->facts.constant, right->facts.constant))))
            return false;
    }
    return true;
}

// Whether the node is like one whose lowering has led to it.
static bool closes_cycle(rw_matcher *matcher, const rw_node *node) {
    const char *steps = "";
    for (const rw_matcher *step = matcher; step && step->swaps.count; step = step->outer) {
        steps =
            rw_format(matcher->scope.scratch, "`%s`%s%s",
                      step->choice ? step->choice->rule->name : "lower", *steps ? ", " : "", steps);
        if (!is_alike(step->swaps.items[0].old->node, node))
            continue;
        if (!matcher->obstacle)
            matcher->obstacle =
                rw_format(matcher->rewriter->arena, "lowering it leads back to %s, by %s",
                          node->op->name, steps);
        return true;
    }
    return false;
}

bool rw_may_build_for_closed(rw_matcher *matcher, rw_node *node) {
    if (rw_is_legal(matcher, node) && !rw_schema_breach(&matcher->scope, node))
        return true;
    const rw_choice *choice = matcher->choice;
    bool lowers = !choice || choice->is_users || choice->rule->phase == RW_LOWER;
    if (!lowers || rw_is_legal(matcher, matcher->swaps.items[0].old->node) ||
        closes_cycle(matcher, node))
        return false;
    // Any part of the replacement may hand a change on to where the root's last digit matters.
    bool digit_matters =
        matcher->digit_matters ||
        (rw_what_matters(&matcher->rewriter->sensitivities, matcher->swaps.items[0].old) &
         RW_DIGIT_MATTERS);
    return rehearse(matcher, node, digit_matters);
}

// ---- What is left

static const char *reason_for(rw_matcher *matcher, rw_node *node) {
    rw_job *job = matcher->rewriter->job;
    if (job->selection->permits[node->op->id] && node->op->declaration)
        return "its condition does not hold";
    if (!node->op->declaration)
        return "nobody declared it";
    bool digit_matters =
        node->output_count &&
        (rw_what_matters(&matcher->rewriter->sensitivities, node->outputs) & RW_DIGIT_MATTERS);
    matcher->obstacle = NULL;
    matcher->members.count = matcher->swaps.count = 0;
    matcher->first_root = node;
    if (job->passes[RW_PASS_LOWER] && rehearse(matcher, node, false))
        return "its lowering was refused";
    return matcher->obstacle ? rw_format(job->arena, "%s", matcher->obstacle)
           : digit_matters   ? "its last digit matters, and no exact rule lowers it"
                             : "no rule or meaning lowers it";
}

static void count_leftover(rw_matcher *matcher, rw_node *node) {
    rw_job *job = matcher->rewriter->job;
    const char *reason = reason_for(matcher, node);
    for (size_t i = 0; i < job->leftovers.count; i++) {
        rw_leftover *known = &job->leftovers.items[i];
        if (known->op == node->op && !strcmp(known->reason, reason)) {
            known->count++;
            return;
        }
    }
    const char *example = rw_format(job->arena, "`%s` %s", rw_node_text(node).text,
                                    rw_describe_node(&matcher->scope, node));
    RW_PUSH(job->arena, job->leftovers, (rw_leftover){node->op, reason, example, 1});
}

void rw_count_leftovers(rw_rewriter *rewriter) {
    enum { MOST_KINDS = 256 };
    RW_EACH_NODE (node, rewriter->graph)
        if (rewriter->job->leftovers.count < MOST_KINDS && !rw_is_legal(rewriter->matcher, node))
            count_leftover(rewriter->matcher, node);
}

bool rw_report_leftovers(const rw_job *job) {
    enum { MOST_WITH_EXAMPLES = 5 };
    const char *lines = "";
    for (size_t i = 0; i < job->leftovers.count; i++) {
        const rw_leftover *left = &job->leftovers.items[i];
        bool shows = job->leftovers.count <= MOST_WITH_EXAMPLES;
        lines = rw_format(job->arena, "%s\n  %zu %s: %s%s%s", lines, left->count, left->op->name,
                          left->reason, shows ? ", as at " : "", shows ? left->example : "");
    }
    return !*lines || rw_fail(job->error, RW_UNSUPPORTED, "the target `%s` cannot run these:%s",
                              job->options.target, lines);
}
