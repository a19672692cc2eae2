// The driver's side of compiled rules.
#include "rewrite/match.h"

#include "ops/infer.h"

#include <stdarg.h>
#include <stdio.h>

// Results of no more elements are worked out as a rule builds them, for its guards and for shapes.
enum { EVALUATED_AT_ONCE = 4096 };

static bool complete(rw_node *node, rw_error *error) {
    rw_derive_attrs(node);
    if (!rw_infer_node(node, error))
        return false;
    if (node->output_count == 1 && !(node->op->traits & (RW_STATEFUL | RW_CONTROL_FLOW)) &&
        node->outputs->facts.shape->count <= EVALUATED_AT_ONCE)
        rw_learn_constants(node, NULL);
    return true;
}

static bool notices(rw_scope *scope, const rw_value *value, bool last_digit) {
    const rw_matcher *matcher = scope->driver;
    return rw_what_matters(&matcher->rewriter->sensitivities, value) &
           (last_digit ? RW_DIGIT_MATTERS : RW_SIGN_MATTERS);
}

rw_matcher *rw_matcher_new(rw_rewriter *rewriter) {
    const rw_job *job = rewriter->job;
    rw_matcher *matcher = RW_NEW(rewriter->arena, rw_matcher, 1);
    matcher->rewriter = rewriter;
    matcher->scope = (rw_scope){.graph = rewriter->graph,
                                .scratch = rw_arena_child(rewriter->arena),
                                .complete = complete,
                                .targets = job->selection->targets,
                                .builds_twins = job->module->dialect->has_twins && !job->native,
                                .driver = matcher,
                                .notices = notices};
    return matcher;
}

static rw_observer *observer_of(const rw_matcher *matcher) {
    rw_observer *observer = matcher->rewriter->job->observer;
    return observer && !matcher->outer && matcher->choice && matcher->choice->rule == observer->rule
               ? observer
               : NULL;
}

bool rw_fails(rw_scope *scope, const rw_check *check, rw_term subject, const rw_term *slots) {
    const rw_matcher *matcher = scope->driver;
    if (!matcher)
        return true;
    rw_observer *observer = observer_of(matcher);
    if (observer)
        observer->miss(observer, scope, check, subject, slots);
    return check != matcher->rewriter->job->removed_guard;
}

bool rw_report_refusal(rw_matcher *matcher, const char *format, ...) {
    rw_observer *observer = observer_of(matcher);
    char reason[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    if (observer)
        observer->refuse(observer, reason);
    return false;
}

static bool add_swap(rw_matcher *matcher, rw_value *old, rw_term partner) {
    if (partner.kind == RW_TERM_NONE)
        return true;
    partner = rw_term_to_value(&matcher->scope, partner, old->facts.dtype);
    if (partner.kind != RW_TERM_VALUE)
        return RW_REFUSE(matcher, "the replacement cannot be built: %s",
                         partner.kind == RW_TERM_UNDECIDED && partner.text
                             ? partner.text
                             : "it depends on something that is not known");
    if (partner.value != old)
        RW_PUSH(matcher->rewriter->arena, matcher->swaps, (rw_swap){old, partner.value});
    return true;
}

static bool lists_outputs(rw_term partner) {
    bool values = false;
    for (int i = 0; partner.kind == RW_TERM_LIST && i < partner.count; i++)
        values |= partner.items[i].kind == RW_TERM_VALUE;
    return values;
}

static bool add_swaps(rw_matcher *matcher, rw_value *root, rw_term partner) {
    if (!lists_outputs(partner))
        return add_swap(matcher, root, partner);
    for (int port = 0; port < partner.count && port < root->node->output_count; port++)
        if (!add_swap(matcher, &root->node->outputs[port], partner.items[port]))
            return false;
    return true;
}

static bool carry_out(rw_matcher *matcher) {
    if (!rw_check_request(matcher))
        return false;
    rw_observer *observer = matcher->rewriter->job->observer;
    for (size_t i = 0; matcher->rehearsing && !matcher->outer && i < matcher->members.count; i++)
        observer->would_take(observer, matcher->members.items[i].node);
    if (!matcher->rehearsing)
        rw_commit_request(matcher);
    return true;
}

bool rw_replace(rw_scope *scope, rw_term roots, rw_term results) {
    rw_matcher *matcher = scope->driver;
    matcher->swaps.count = 0;
    matcher->root_count = roots.count;
    if (results.kind == RW_TERM_UNDECIDED)
        return add_swap(matcher, roots.items[0].value, results);
    if (results.kind != RW_TERM_LIST || results.count != roots.count)
        return RW_REFUSE(matcher, "the rule gives %d values for %d roots",
                         results.kind == RW_TERM_LIST ? results.count : 1, roots.count);
    for (int i = 0; i < roots.count; i++)
        if (roots.items[i].kind == RW_TERM_VALUE &&
            !add_swaps(matcher, roots.items[i].value, results.items[i]))
            return false;
    return carry_out(matcher);
}

static bool lower(rw_matcher *matcher, rw_node *node) {
    rw_scope *scope = &matcher->scope;
    rw_value **operands = RW_NEW(scope->scratch, rw_value *, (size_t)node->input_count);
    rw_value **results = RW_NEW(scope->scratch, rw_value *, (size_t)node->output_count);
    for (int i = 0; i < node->input_count; i++)
        operands[i] = node->inputs[i].value;
    if (!rw_expand(scope, node, operands, results, NULL))
        return false;
    rw_enter(scope, rw_value_term(node->outputs));
    matcher->swaps.count = 0;
    matcher->root_count = 1;
    for (int port = 0; port < node->output_count; port++)
        add_swap(matcher, &node->outputs[port], rw_value_term(results[port]));
    return carry_out(matcher);
}

// With no choice, tries to lower the node.
static bool attempt(rw_matcher *matcher, rw_choice *choice, rw_node *node) {
    rw_scope *scope = &matcher->scope;
    rw_arena_mark mark = rw_arena_tell(scope->scratch);
    matcher->choice = choice;
    matcher->first_new = node->graph->id_limit;
    rw_observer *observer = observer_of(matcher);
    if (observer)
        observer->begin(observer, node);
    bool done = choice ? choice->rule->match(scope, rw_value_term(node->outputs))
                       : rw_should_lower(matcher, node) && lower(matcher, node);
    if (!done || matcher->rehearsing)
        rw_rewind(scope, 0);
    rw_scope_reset(scope);
    rw_arena_rewind(scope->scratch, mark);
    return done;
}

static bool try_set(rw_matcher *matcher, rw_chosen_set *set, rw_node *node) {
    rw_proposals proposed = rw_proposals_at(matcher, set, node);
    unsigned phase_bit = 1U << matcher->phase;
    matcher->open_phases |= proposed.phases;
    for (size_t i = 0; (proposed.phases & phase_bit) && i < proposed.count; i++) {
        rw_choice *choice = proposed.choices[i];
        if (choice->phase_bit == phase_bit &&
            !(choice->only_lowers && rw_is_legal(matcher, node)) && attempt(matcher, choice, node))
            return true;
    }
    return false;
}

static bool is_matchable(const rw_node *node) {
    return node->output_count && !node->invalid && node->op->declaration;
}

bool rw_try_phase(rw_matcher *matcher, rw_phase phase, rw_node *node) {
    const rw_selection *selection = matcher->rewriter->job->selection;
    matcher->phase = phase;
    matcher->open_phases = 0;
    if (!is_matchable(node))
        return false;
    for (int i = 0; i < selection->set_count; i++)
        if (selection->sets[i].enabled && try_set(matcher, &selection->sets[i], node))
            return true;
    return phase == RW_LOWER && node->op->declaration->rules && attempt(matcher, NULL, node);
}

bool rw_try_rules(rw_rewriter *rewriter, rw_phase phase, rw_node *node) {
    rw_matcher *matcher = rewriter->matcher;
    bool closed = rewriter->job->selection->is_closed;
    if (closed && phase == RW_LOWER && !rw_is_legal(matcher, node)
            ? rw_try_lowering(matcher, node)
            : rw_try_phase(matcher, phase, node))
        return true;
    // Where lowering comes last, any node may need it.
    unsigned open = matcher->open_phases | (unsigned)closed << RW_LOWER;
    rw_state_of(rewriter, node)->settled |= (uint8_t)(~open | 1U << phase);
    return false;
}

void rw_settle_idle_phases(rw_rewriter *rewriter, rw_node *node) {
    const rw_selection *selection = rewriter->job->selection;
    bool may_lower = selection->is_closed || (is_matchable(node) && node->op->declaration->rules);
    unsigned open = (unsigned)may_lower << RW_LOWER;
    for (int i = 0; i < selection->set_count && is_matchable(node); i++)
        if (selection->sets[i].enabled)
            open |= rw_proposals_at(rewriter->matcher, &selection->sets[i], node).phases;
    rw_state_of(rewriter, node)->settled = (uint8_t)~open;
}

// The decision tree is passed over, since a rule that it rules out may still come near.
void rw_rehearse(rw_rewriter *rewriter) {
    rw_choice choice = {.rule = rewriter->job->observer->rule};
    rw_forget_sensitivities(&rewriter->sensitivities, rewriter->results_matter);
    RW_EACH_NODE (node, rewriter->graph) {
        rw_infer_node(node, NULL);
        rw_survey(rewriter, node);
    }
    rewriter->matcher->rehearsing = true;
    rewriter->matcher->scope.witness = rewriter->job->observer->witness;
    RW_EACH_NODE (node, rewriter->graph)
        if (node->output_count)
            attempt(rewriter->matcher, &choice, node);
    rewriter->matcher->scope.witness = NULL;
    rewriter->matcher->rehearsing = false;
}
