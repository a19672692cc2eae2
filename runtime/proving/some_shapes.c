// The proof for one graph on which the real matcher fired: both sides run on symbols, and each
// element of each result is compared.
#include "proving/prover.h"
#include "proving/symbolic.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_EXAMPLE = 400 };

typedef struct attempt {
    rw_symbolic_run run;
    rw_tester *tester;
    rw_arena *arena;
    rw_specimen specimen;
    const rw_specimen *shown; // The one whose graph is running, which may have other data.
    bool *varies;             // By part: the constant stands for any data.
    rw_scalars all;
    rw_question question;
    RW_ARRAY(rw_graph *) graphs;
    const rw_tensor **feeds; // Where each is, names its elements.
    size_t feed_count;
    bool pattern_ran;
    bool folds; // The rule fires only if what it builds is folded.
} attempt;

// An input's elements are named by its part of the specimen.
static const rw_part *part_with_data(const attempt *work, const rw_tensor *tensor) {
    for (int i = 0; i < work->specimen.part_count; i++) {
        const rw_part *part = &work->shown->parts[i];
        if (!part->op && part->input.constant && part->input.tensor.data == tensor->data &&
            rw_tensor_same_type(&part->input.tensor, tensor))
            return &work->specimen.parts[i];
    }
    return NULL;
}

static const void *variable_of(rw_symbolic_run *run, const rw_tensor *constant) {
    const attempt *work = (const attempt *)run;
    const rw_part *part = constant ? part_with_data(work, constant) : NULL;
    return part && work->varies[part - work->specimen.parts] ? part : NULL;
}

static rw_instance instance_of(attempt *work, rw_specimen *specimen) {
    rw_instance instance;
    bool is_valid = rw_instantiate(work->tester, specimen, false, &instance);
    RW_PUSH(work->arena, work->graphs, instance.graph);
    return is_valid ? instance : (rw_instance){0};
}

// With no graph if the rule does not fire.
static rw_instance rewritten(attempt *work, rw_specimen *specimen) {
    rw_instance instance = instance_of(work, specimen);
    rw_tester *tester = work->tester;
    tester->passes = work->folds ? NULL : "identity";
    bool fires = instance.graph && rw_rewrite_instance(tester, instance.graph, specimen->target,
                                                       NULL, &(rw_trial){0});
    tester->passes = NULL;
    return fires ? instance : (rw_instance){0};
}

// The inputs that are fed come in one order in all graphs of a specimen.
static const rw_symbolic *results_of(attempt *work, const rw_specimen *shown,
                                     const rw_instance *instance) {
    size_t count = instance->graph->parameters.count;
    const rw_symbolic **arguments = RW_NEW(work->arena, const rw_symbolic *, count + 1);
    for (size_t i = 0; i < count; i++) {
        rw_symbolic input = rw_symbolic_input(&work->all, instance->arguments[i], &work->feeds[i]);
        arguments[i] = rw_duplicate(work->arena, &input, 1, sizeof input);
    }
    work->shown = shown;
    work->all.conduct = (rw_conduct){0};
    return rw_run_on_symbols(&work->run, instance->graph, arguments);
}

static const char *compare_results(attempt *work, const rw_symbolic *before,
                                   const rw_symbolic *after, int count) {
    const char *reason = rw_compare_conduct(&work->question);
    for (int i = 0; !reason && i < count; i++) {
        if (!rw_tensor_same_type(&before[i].sample, &after[i].sample))
            return "the sides have different shapes";
        for (int64_t at = 0; !reason && at < rw_tensor_count(&before[i].sample); at++)
            reason = rw_compare_scalars(&work->question, rw_item(&work->all, &before[i], at),
                                        rw_item(&work->all, &after[i], at));
    }
    return reason;
}

static const char *compare_sides(attempt *work, const rw_instance *before, const rw_instance *after,
                                 rw_solver *solver) {
    work->question = (rw_question){&work->all, solver, .level = work->tester->rule->numerics};
    work->run.has_extreme_number = false;
    const rw_symbolic *old = results_of(work, &work->specimen, before);
    work->question.before = work->all.conduct;
    work->pattern_ran = true;
    const rw_symbolic *new = results_of(work, &work->specimen, after);
    work->question.after = work->all.conduct;
    return compare_results(work, old, new, before->graph->results->input_count);
}

// ---- Which constants the rule reads

static bool same_results(attempt *work, const rw_symbolic *a, const rw_symbolic *b, int count) {
    for (int i = 0; i < count; i++) {
        if (!rw_tensor_same_type(&a[i].sample, &b[i].sample))
            return false;
        for (int64_t at = 0; at < rw_tensor_count(&a[i].sample); at++)
            if (rw_item(&work->all, &a[i], at) != rw_item(&work->all, &b[i], at))
                return false;
    }
    return true;
}

static bool is_ignored(attempt *work, int part, double number, const rw_symbolic *usual) {
    rw_specimen other = rw_specimen_copy(work->tester, &work->specimen);
    rw_tensor *tensor = &other.parts[part].input.tensor;
    rw_copy_data(work->tester, tensor);
    for (int64_t i = 0; i < rw_tensor_count(tensor); i++)
        if (rw_dtype_is_float(tensor->dtype))
            rw_tensor_set_real(tensor, i, number);
        else
            rw_tensor_set_integer(tensor, i, isnan(number) ? 1 : (int64_t)number);
    rw_instance after = rewritten(work, &other);
    return after.graph && same_results(work, usual, results_of(work, &other, &after),
                                       after.graph->results->input_count);
}

// A constant is read if other data in it changes what the rule does.
static void fix_read_constants(attempt *work, const rw_instance *after) {
    const double numbers[] = {-2.5, 0, 77, NAN};
    // The engine itself keeps a `rounding` rule from moving a NaN.
    size_t tried = RW_COUNT(numbers) - (work->tester->rule->numerics == RW_ROUNDING);
    const rw_symbolic *usual = results_of(work, &work->specimen, after);
    bool *varies = rw_duplicate(work->arena, work->varies, work->specimen.part_count, sizeof(bool));
    for (int part = 0; part < work->specimen.part_count; part++)
        for (size_t i = 0; varies[part] && i < tried; i++) {
            work->run.depth = 0;
            varies[part] = RW_TRY(work->arena, NULL, is_ignored(work, part, numbers[i], usual));
        }
    work->varies = varies;
}

// ---- One specimen

static bool prove_graph(attempt *work, rw_solver *solver) {
    rw_specimen *specimen = &work->specimen;
    rw_instance before = instance_of(work, specimen), after = rewritten(work, specimen);
    work->folds = !after.graph;
    after = work->folds ? rewritten(work, specimen) : after;
    if (!before.graph || !after.graph)
        RW_GIVE_UP(work->arena, "the rule did not fire a second time");
    work->feed_count = before.graph->parameters.count;
    work->feeds = rw_duplicate(work->arena, before.arguments, work->feed_count, sizeof(void *));
    work->varies = RW_NEW(work->arena, bool, specimen->part_count);
    for (int i = 0; i < specimen->part_count; i++) {
        const rw_part *part = &specimen->parts[i];
        work->varies[i] = !part->op && part->input.constant && !part->input.pinned;
    }
    if (!compare_sides(work, &before, &after, NULL))
        return true;
    fix_read_constants(work, &after);
    const char *reason = compare_sides(work, &before, &after, solver);
    if (!reason)
        return true;
    const char *example = rw_instance_text(work->arena, &before, "");
    RW_GIVE_UP(work->arena, "%s, on %.*s%s", reason, LONGEST_EXAMPLE, example,
               strlen(example) > LONGEST_EXAMPLE ? "..." : "");
}

static bool offer_witness(attempt *work) {
    rw_specimen other = rw_specimen_copy(work->tester, &work->specimen);
    for (size_t i = 0; i < work->question.witness.count; i++) {
        rw_assignment each = work->question.witness.items[i];
        for (int part = 0; part < other.part_count; part++) {
            const rw_part *own = &work->specimen.parts[part];
            bool is_source = each.variable->source == own;
            for (size_t j = 0; !own->op && !own->input.constant && j < work->feed_count; j++)
                is_source |= each.variable->source == &work->feeds[j] &&
                             work->feeds[j]->data == own->input.tensor.data &&
                             rw_tensor_same_type(work->feeds[j], &own->input.tensor);
            if (!is_source)
                continue;
            rw_copy_data(work->tester, &other.parts[part].input.tensor);
            rw_store_scalar(&other.parts[part].input.tensor, each.variable->integer, each.number);
        }
    }
    return rw_offer_specimen(work->tester, other);
}

void rw_prove_for_specimen(rw_tester *tester, rw_solver *solver, const rw_specimen *specimen,
                           rw_grade *grade) {
    rw_arena *arena = rw_arena_child(tester->arena);
    attempt *work = RW_NEW(arena, attempt, 1);
    *work = (attempt){{&work->all, .variable_of = variable_of},
                      tester,
                      arena,
                      rw_specimen_copy(tester, specimen),
                      .all = {.arena = arena}};
    work->run.keeps_sums = tester->rule->numerics != RW_EXACT;
    rw_error error;
    if (RW_TRY(arena, &error, prove_graph(work, solver)))
        grade->proved++;
    else if (error.status == RW_NO_MEMORY || (error.status == RW_INVALID && !work->pattern_ran) ||
             (work->run.has_extreme_number && tester->rule->numerics != RW_EXACT))
        grade->set_aside++;
    else
        snprintf(grade->reason, sizeof grade->reason, "%s", error.message);
    if (work->question.witness.count)
        offer_witness(work);
    for (size_t i = 0; i < work->graphs.count; i++)
        rw_graph_free(work->graphs.items[i]);
    rw_arena_free(arena);
}
