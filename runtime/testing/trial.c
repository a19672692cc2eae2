// Rewriting one specimen with the rule alone, and checking the outcome.
#include "rewrite/selection.h"
#include "testing/tester.h"

#include <fenv.h>
#include <stdio.h>

// Building and matching a node takes about as long as computing this many elements.
enum { WORK_PER_PART = 100 };

bool rw_target_extends(const rw_tester *tester, const char *name, const char *ancestor) {
    for (int depth = 0; name && depth < RW_MAX_TARGET_DEPTH; depth++) {
        if (rw_same_target(name, ancestor))
            return true;
        const rw_target *target = rw_find_target(tester->context->rulebook, name);
        name = target ? target->parent : NULL;
    }
    return false;
}

// A fetched output of a node with several would have to keep its name, which few rules can grant.
static void shield_results(rw_graph *graph) {
    for (int i = 0; i < graph->results->input_count; i++) {
        rw_use *result = &graph->results->inputs[i];
        if (result->value->node->output_count == 1)
            continue;
        rw_node *shield = rw_node_new(graph, graph->module->context->identity, 1, 1);
        rw_use_set(shield->inputs, result->value);
        rw_complete_node(shield, NULL);
        rw_give_name(shield, "result");
        rw_use_set(result, shield->outputs);
    }
}

// The passes that a replacement may count on.
static rw_job job_for(const rw_tester *tester, rw_graph *graph, const char *target) {
    shield_results(graph);
    return (rw_job){.module = graph->module,
                    .options = {.target = target,
                                .numerics = RW_FAST,
                                .only = tester->passes ? tester->passes : "fold,cse,identity"},
                    .removed_guard = tester->options.removed_guard};
}

static void note_rewrite(void *user, const char *name, const rw_node *node) {
    rw_trial *trial = user;
    if (name != trial->rule_name)
        return;
    trial->fired = true;
    for (int port = 0; port < node->output_count; port++)
        for (const rw_use *use = node->outputs[port].uses; use; use = use->next)
            trial->fired_inside |=
                use->user->output_count && use->user->op != node->graph->module->context->identity;
}

bool rw_rewrite_instance(rw_tester *tester, rw_graph *graph, const char *target,
                         rw_observer *observer, rw_trial *trial) {
    rw_error error;
    rw_job job = job_for(tester, graph, target);
    job.error = &error;
    trial->outcome = RW_DID_NOT_FIRE;
    trial->rule_name = tester->rule->name;
    job.sole_rule = tester->rule;
    job.observer = observer;
    job.options.trace = note_rewrite;
    job.options.user = trial;
    if (rw_rewrite_as(&job))
        return trial->fired;
    trial->outcome = RW_DIFFERED;
    snprintf(trial->reason, sizeof trial->reason, "%s", error.message);
    return false;
}

void rw_clean_up(rw_tester *tester, rw_graph *graph, const char *target) {
    rw_job job = job_for(tester, graph, target);
    rw_rewrite_as(&job);
}

static void check_rewrite(rw_tester *tester, rw_specimen *specimen, rw_graph *after,
                          rw_trial *trial) {
    // The whole rule has been tested on such graphs.
    if (tester->options.removed_guard && !trial->attempt.met_removed_guard) {
        trial->outcome = RW_AGREED;
        return;
    }
    rw_instance before;
    if (rw_instantiate(tester, specimen, false, &before))
        rw_compare_results(tester, &before, after, rw_wants_judge(tester, specimen), trial);
    rw_graph_free(before.graph);
}

rw_trial rw_try_specimen(rw_tester *tester, rw_specimen *specimen, bool repairs) {
    rw_trial trial = {.outcome = RW_NOT_VALID};
    rw_instance after;
    tester->work += (int64_t)WORK_PER_PART * specimen->part_count;
    if (rw_instantiate(tester, specimen, repairs, &after)) {
        rw_observer *observer = rw_observe_attempt(tester, specimen, &after, &trial.attempt);
        feclearexcept(FE_ALL_EXCEPT);
        if (rw_rewrite_instance(tester, after.graph, specimen->target, observer, &trial))
            check_rewrite(tester, specimen, after.graph, &trial);
    }
    rw_graph_free(after.graph);
    return trial;
}

const char *rw_explain_miss(rw_tester *tester, rw_specimen *specimen) {
    rw_instance instance;
    const char *text = "no node has the op at the top of its pattern";
    if (rw_instantiate(tester, specimen, false, &instance)) {
        rw_job job = job_for(tester, instance.graph, specimen->target);
        job.sole_rule = tester->rule;
        const rw_explanation *why = rw_explain_as(&job, tester->rule, NULL);
        const rw_miss *miss = why && why->miss_count ? why->misses : NULL;
        if (why && why->disabled)
            text = rw_format(tester->arena, "%s", why->disabled);
        else if (miss)
            text = rw_format(tester->arena, "%s%s%s", miss->reason, miss->values ? "\n" : "",
                             miss->values ? miss->values : "");
    }
    rw_graph_free(instance.graph);
    return text;
}
