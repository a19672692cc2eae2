// The search for a graph on which a rule is wrong.
#include "testing/tester.h"
#include "ops/dialects.h"

#include <string.h>

enum {
    DEFAULT_INSTANCES = 3000,
    TRIALS_PER_INSTANCE = 6,
    WORK_PER_INSTANCE = 5000,
    LEAST_GRAPHS = 20,     // That differ in more than their data, for a rule to pass.
    LEAST_PATIENCE = 2000, // It gets the time of this many instances to find them.
    STEPS_PAST_A_GUARD = 12,
    POOL_SIZE = 64,
};

typedef struct pool {
    rw_specimen items[POOL_SIZE];
    int count;
} pool;

typedef struct search {
    rw_tester tester;
    rw_test_result result;
    RW_ARRAY(rw_specimen) examples;
    pool hits, misses;    // Valid specimens, on which the rule fired or did not.
    const char *obstacle; // Why a rewrite could not be checked.
    rw_specimen nearest;  // The miss that got furthest.
    int furthest;
    uint64_t graphs[LEAST_GRAPHS]; // The hashes of the first hits.
    int graph_count;
    int64_t trials;
    bool has_kept; // Something in the arena must stay.
} search;

typedef struct owned_result {
    rw_test_result result;
    rw_arena *arena;
} owned_result;

static void keep(search *state, pool *into, rw_specimen specimen) {
    int place = into->count < POOL_SIZE ? into->count++ : rw_random(&state->tester, POOL_SIZE);
    into->items[place] = specimen;
    state->has_kept = true;
}

static const char *numerics_name(rw_numerics numerics) {
    return numerics == RW_EXACT ? "exact" : numerics == RW_FAST ? "fast" : "rounding";
}

static void report_wrong(search *state, rw_specimen specimen) {
    rw_tester *tester = &state->tester;
    if (!tester->options.removed_guard || tester->options.removed_guard->saves_work)
        specimen = rw_shrink(tester, specimen);
    rw_instance instance;
    rw_instantiate(tester, &specimen, false, &instance);
    state->result.verdict = RW_RULE_IS_WRONG;
    bool is_usual = specimen.opset == RW_USUAL_OPSET &&
                    !strcmp(specimen.target, rw_usual_target(tester->rule, specimen.dialect));
    state->result.counterexample =
        rw_instance_text(tester->arena, &instance, is_usual ? "" : specimen.target);
    state->result.message = rw_format(tester->arena, "it is wrong at level `%s`: %s",
                                      numerics_name(tester->rule->numerics),
                                      rw_try_specimen(tester, &specimen, false).reason);
    state->has_kept = true;
}

bool rw_offer_specimen(rw_tester *tester, rw_specimen specimen) {
    bool differs = rw_try_specimen(tester, &specimen, false).outcome == RW_DIFFERED;
    if (differs)
        report_wrong((search *)tester, specimen);
    return differs;
}

static bool is_large(const rw_specimen *specimen) {
    RW_EACH_INPUT (input, specimen)
        for (int axis = 0; axis < input->tensor.rank; axis++)
            if (input->tensor.sizes[axis] > 32)
                return true;
    return false;
}

static void count_graph(search *state, const rw_specimen *specimen) {
    if (state->graph_count == LEAST_GRAPHS)
        return;
    uint64_t hash = rw_specimen_hash(&state->tester, specimen);
    for (int i = 0; i < state->graph_count; i++)
        if (state->graphs[i] == hash)
            return;
    state->graphs[state->graph_count++] = hash;
}

static void note_hit(search *state, rw_specimen specimen, const rw_trial *trial) {
    rw_tester *tester = &state->tester;
    if (!trial->is_vacuous) {
        state->result.instances++;
        state->result.judged += trial->was_judged;
        count_graph(state, &specimen);
        rw_note_reached(tester, &specimen);
        if (tester->watcher)
            tester->watcher->fired(tester->watcher, tester, &specimen);
    }
    bool is_dull = trial->is_vacuous || is_large(&specimen) ||
                   (tester->options.removed_guard && !trial->attempt.met_removed_guard);
    if (is_dull && state->hits.count >= POOL_SIZE / 8 && !rw_chance(tester, 5))
        return;
    specimen.hint_count = trial->attempt.sample_count;
    specimen.hints =
        rw_duplicate(tester->arena, trial->attempt.sample, specimen.hint_count, sizeof(rw_hint));
    keep(state, &state->hits, specimen);
}

static void note_miss(search *state, rw_specimen specimen, int progress) {
    if (!state->nearest.parts || progress > state->furthest) {
        state->nearest = specimen;
        state->furthest = progress;
        state->has_kept = true;
    }
    if (!is_large(&specimen) && (state->misses.count < POOL_SIZE || progress == state->furthest) &&
        rw_chance(&state->tester, 30))
        keep(state, &state->misses, specimen);
}

static rw_trial try_specimen(search *state, rw_specimen *specimen, bool repairs) {
    rw_tester *tester = &state->tester;
    rw_trial trial = rw_try_specimen(tester, specimen, repairs);
    state->trials++;
    if (trial.outcome == RW_DID_NOT_FIRE)
        note_miss(state, *specimen, trial.attempt.progress);
    if (trial.outcome == RW_AGREED)
        note_hit(state, *specimen, &trial);
    if (trial.outcome == RW_DIFFERED)
        report_wrong(state, *specimen);
    if (trial.outcome == RW_NOT_COMPARED && !state->result.instances) {
        if (!state->obstacle || trial.pattern_ran)
            state->obstacle = rw_format(tester->arena, "%s", trial.reason);
        keep(state, &state->misses, *specimen);
    }
    return trial;
}

// Climbs through the rule's checks, for as long as it gets past one every few steps.
static void solve(search *state, rw_specimen specimen, int patience) {
    rw_tester *tester = &state->tester;
    rw_trial best = try_specimen(state, &specimen, true);
    for (int left = patience; left > 0 && best.outcome == RW_DID_NOT_FIRE; left--) {
        rw_specimen next = rw_specimen_copy(tester, &specimen);
        rw_steer(tester, &next, &best.attempt);
        rw_trial trial = try_specimen(state, &next, true);
        if (trial.outcome == RW_NOT_VALID ||
            (trial.outcome == RW_DID_NOT_FIRE && trial.attempt.progress < best.attempt.progress))
            continue;
        left = trial.attempt.progress > best.attempt.progress ? patience + 1 : left;
        specimen = next;
        best = trial;
    }
}

static void run_examples(search *state) {
    rw_tester *tester = &state->tester;
    for (int i = 0; i < tester->rule->example_count && !state->result.verdict; i++) {
        const rw_example *example = &tester->rule->examples[i];
        rw_specimen specimen;
        const char *fault = rw_run_example(tester, example, &specimen);
        if (fault) {
            state->result.verdict = RW_RULE_FAILS_EXAMPLE;
            state->result.message = fault;
        } else {
            RW_PUSH(tester->arena, state->examples, specimen);
            try_specimen(state, &specimen, false);
        }
        if (state->result.verdict)
            state->result.line = example->line;
    }
}

// NULL asks for a new one from the pattern.
static const rw_specimen *pick_parent(search *state) {
    rw_tester *tester = &state->tester;
    if (state->examples.count && rw_chance(tester, 25))
        return &state->examples.items[rw_random(tester, (int)state->examples.count)];
    if (state->hits.count && rw_chance(tester, 65))
        return &state->hits.items[rw_random(tester, state->hits.count)];
    if (state->misses.count && rw_chance(tester, 25))
        return &state->misses.items[rw_random(tester, state->misses.count)];
    return NULL;
}

static void try_another(search *state) {
    rw_tester *tester = &state->tester;
    const rw_specimen *parent = pick_parent(state);
    bool is_starved = state->hits.count < POOL_SIZE / 2;
    int patience = rw_chance(tester, is_starved ? 60 : 15) ? STEPS_PAST_A_GUARD : 1;
    rw_specimen specimen;
    if (!parent) {
        if (rw_invent(tester, &specimen))
            solve(state, specimen, patience);
        else
            state->trials++;
        return;
    }
    specimen = rw_specimen_copy(tester, parent);
    bool lengthens = rw_chance(tester, 8);
    if (lengthens)
        rw_lengthen(tester, &specimen);
    for (int percent = lengthens ? 20 : 90; rw_chance(tester, percent); percent = 40) {
        rw_vary(tester, &specimen);
        specimen = rw_specimen_copy(tester, &specimen);
    }
    rw_redraw(tester, &specimen);
    solve(state, specimen, rw_chance(tester, 50) ? patience : 0);
}

static int least_graphs(const search *state) {
    int asked = state->tester.options.instances;
    return asked < LEAST_GRAPHS ? asked : LEAST_GRAPHS;
}

static void report_untested(search *state) {
    rw_tester *tester = &state->tester;
    state->result.verdict = RW_RULE_IS_UNTESTED;
    if (state->obstacle && !state->result.instances) {
        state->result.message = rw_format(tester->arena, "it is untested: %s", state->obstacle);
        return;
    }
    if (!state->nearest.parts && !state->graph_count) {
        state->result.message = "it is untested: no valid graph for its targets could be made of "
                                "its pattern; give it an example";
        return;
    }
    const char *count =
        state->graph_count
            ? rw_format(tester->arena, "only %d of the %d different graphs that it needs",
                        state->graph_count, least_graphs(state))
            : "no graph";
    state->result.message =
        rw_format(tester->arena, "it is untested: it fired on %s; give it an example%s%s", count,
                  state->nearest.parts ? "\non the nearest miss, " : "",
                  state->nearest.parts ? rw_explain_miss(tester, &state->nearest) : "");
}

// A guard's removal is only asked about once the whole rule has passed.
static bool needs_graphs(const search *state) {
    return state->graph_count < least_graphs(state) && !state->tester.options.removed_guard;
}

static bool goes_on(const search *state) {
    int64_t wanted = state->tester.options.instances;
    if (needs_graphs(state))
        wanted = wanted > LEAST_PATIENCE ? wanted : LEAST_PATIENCE;
    return !state->result.verdict && state->result.instances < wanted &&
           state->trials < wanted * TRIALS_PER_INSTANCE &&
           state->tester.work < wanted * WORK_PER_INSTANCE;
}

static void run_search(search *state) {
    rw_tester *tester = &state->tester;
    rw_graph *graph = rw_test_graph(tester, &rw_tensorflow, RW_USUAL_OPSET);
    tester->scope =
        (rw_scope){.graph = graph, .scratch = graph->arena, .complete = rw_complete_node};
    rw_survey_rule(tester);
    if (tester->watcher && tester->watcher->begin)
        tester->watcher->begin(tester->watcher, tester);
    run_examples(state);
    tester->work = 0;
    while (goes_on(state)) {
        rw_arena_mark mark = rw_arena_tell(tester->arena);
        state->has_kept = false;
        try_another(state);
        if (!state->has_kept)
            rw_arena_rewind(tester->arena, mark);
    }
    if (!state->result.verdict && needs_graphs(state))
        report_untested(state);
    if (!state->result.verdict && tester->judge_calls && !state->result.judged) {
        state->result.verdict = RW_RULE_IS_UNTESTED;
        state->result.message = rw_format(
            tester->arena, "it is untested: the judge could check no rewrite: %s",
            *tester->judges_excuse ? tester->judges_excuse
                                   : "it differs from the plain evaluation on the pattern");
    }
    if (state->result.instances &&
        (!state->result.verdict || state->result.verdict == RW_RULE_IS_UNTESTED))
        state->result.unreached = rw_unreached_text(tester);
}

static owned_result *test_rule(rw_arena *arena, rw_tester tester) {
    search *state = RW_NEW(arena, search, 1);
    tester.arena = rw_arena_child(arena);
    tester.lasting = arena;
    tester.random = rw_hash(tester.rule->name, strlen(tester.rule->name), tester.options.seed);
    state->tester = tester;
    state->result = (rw_test_result){.line = tester.rule->line, .message = ""};
    run_search(state);

    owned_result *owned = RW_NEW(arena, owned_result, 1);
    *owned = (owned_result){state->result, arena};
    owned->result.message = rw_format(arena, "%s", state->result.message);
    if (state->result.counterexample)
        owned->result.counterexample = rw_format(arena, "%s", state->result.counterexample);
    rw_arena_free(tester.arena);
    return owned;
}

rw_test_result *rw_test_watched(const rw_context *context, const rw_rule *rule,
                                const rw_test_options *options, rw_watcher *watcher,
                                rw_error *error) {
    if (!rule->form) {
        rw_fail(error, RW_INVALID, "rule `%s` was compiled with --lean, so it cannot be tested",
                rule->name);
        return NULL;
    }
    rw_tester tester = {.context = context, .rule = rule, .watcher = watcher};
    if (options)
        tester.options = *options;
    if (tester.options.instances <= 0)
        tester.options.instances = DEFAULT_INSTANCES;
    rw_arena *arena = rw_arena_create(error);
    owned_result *owned = NULL;
    if (arena && RW_TRY(arena, error, owned = test_rule(arena, tester)))
        return &owned->result;
    rw_arena_free(arena);
    return NULL;
}

rw_test_result *rw_test_rule(const rw_context *context, const rw_rule *rule,
                             const rw_test_options *options, rw_error *error) {
    return rw_test_watched(context, rule, options, NULL, error);
}

void rw_test_result_free(rw_test_result *result) {
    if (result)
        rw_arena_free(((owned_result *)result)->arena);
}
