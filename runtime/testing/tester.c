// The search for a graph on which a rule is wrong.
#include "testing/tester.h"
#include "ops/dialects.h"

#include <string.h>

enum {
    DEFAULT_INSTANCES = 400,
    ATTEMPTS_PER_INSTANCE = 8,
    LEAST_ATTEMPTS_FOR_A_FIRST = 5000,
    POOL_SIZE = 48,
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
} search;

typedef struct owned_result {
    rw_test_result result;
    rw_arena *arena;
} owned_result;

static void keep(rw_tester *tester, pool *into, rw_specimen specimen) {
    into->items[into->count < POOL_SIZE ? into->count++ : rw_random(tester, POOL_SIZE)] = specimen;
}

static const char *numerics_name(rw_numerics numerics) {
    return numerics == RW_EXACT ? "exact" : numerics == RW_FAST ? "fast" : "rounding";
}

static void report_wrong(search *state, rw_specimen specimen) {
    rw_tester *tester = &state->tester;
    if (!tester->options.removed_guard)
        specimen = rw_shrink(tester, specimen);
    rw_instance instance;
    rw_instantiate(tester, &specimen, false, &instance);
    state->result.verdict = RW_RULE_IS_WRONG;
    bool is_usual = !strcmp(specimen.target, rw_usual_target(tester->rule, specimen.dialect));
    state->result.counterexample =
        rw_instance_text(tester->arena, &instance, is_usual ? "" : specimen.target);
    state->result.message = rw_format(tester->arena, "it is wrong at level `%s`: %s",
                                      numerics_name(tester->rule->numerics),
                                      rw_try_specimen(tester, &specimen, false).reason);
}

// Returns whether the specimen was kept.
static bool try_specimen(search *state, rw_specimen specimen, bool repairs) {
    rw_tester *tester = &state->tester;
    rw_trial trial = rw_try_specimen(tester, &specimen, repairs);
    switch (trial.outcome) {
    case RW_NOT_VALID: return false;
    case RW_DID_NOT_FIRE:
        if (state->misses.count == POOL_SIZE && !rw_chance(tester, 20))
            return false;
        keep(tester, &state->misses, specimen);
        return true;
    case RW_NOT_COMPARED:
        if (state->result.instances || (state->obstacle && !trial.pattern_ran))
            return false;
        state->obstacle = rw_format(tester->arena, "%s", trial.reason);
        return true;
    case RW_AGREED:
        state->result.instances++;
        keep(tester, &state->hits, specimen);
        return true;
    default: report_wrong(state, specimen); return true;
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
            try_specimen(state, specimen, false);
        }
        if (state->result.verdict)
            state->result.line = example->line;
    }
}

// NULL asks for a new one from the pattern.
static const rw_specimen *pick_parent(search *state) {
    rw_tester *tester = &state->tester;
    if (state->examples.count && rw_chance(tester, 35))
        return &state->examples.items[rw_random(tester, (int)state->examples.count)];
    if (state->hits.count && rw_chance(tester, 50))
        return &state->hits.items[rw_random(tester, state->hits.count)];
    if (state->misses.count && rw_chance(tester, 25))
        return &state->misses.items[rw_random(tester, state->misses.count)];
    return NULL;
}

static bool try_another(search *state) {
    rw_tester *tester = &state->tester;
    const rw_specimen *parent = pick_parent(state);
    rw_specimen specimen;
    if (!parent)
        return rw_invent(tester, &specimen) && try_specimen(state, specimen, true);
    specimen = *parent;
    do {
        specimen = rw_specimen_copy(tester, &specimen);
        rw_vary(tester, &specimen);
    } while (rw_chance(tester, 40));
    rw_redraw(tester, &specimen, (rw_regime)rw_random_between(tester, RW_SIGNED, RW_EXTREME));
    return try_specimen(state, specimen, true);
}

static void report_untested(search *state) {
    rw_tester *tester = &state->tester;
    state->result.verdict = RW_RULE_IS_UNTESTED;
    if (state->obstacle)
        state->result.message = rw_format(tester->arena, "it is untested: %s", state->obstacle);
    else
        state->result.message =
            rw_format(tester->arena, "it is untested: it fired on no graph; give it an example%s%s",
                      state->misses.count ? "\non one that was tried, " : "",
                      state->misses.count ? rw_explain_miss(tester, state->misses.items) : "");
}

static void run_search(search *state) {
    rw_tester *tester = &state->tester;
    rw_graph *graph = rw_test_graph(tester, &rw_tensorflow);
    tester->scope =
        (rw_scope){.graph = graph, .scratch = graph->arena, .complete = rw_complete_node};
    rw_survey_pattern(tester);
    run_examples(state);
    rw_test_result *result = &state->result;
    int wanted = tester->options.instances > 0 ? tester->options.instances : DEFAULT_INSTANCES;
    for (int64_t attempt = 0; !result->verdict && result->instances < wanted; attempt++) {
        if (attempt >= (int64_t)wanted * ATTEMPTS_PER_INSTANCE &&
            (result->instances || attempt >= LEAST_ATTEMPTS_FOR_A_FIRST))
            break;
        rw_arena_mark mark = rw_arena_tell(tester->arena);
        if (!try_another(state))
            rw_arena_rewind(tester->arena, mark);
    }
    if (!result->verdict && !result->instances)
        report_untested(state);
}

static owned_result *test_rule(rw_arena *arena, rw_tester tester) {
    search *state = RW_NEW(arena, search, 1);
    tester.arena = rw_arena_child(arena);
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

rw_test_result *rw_test_rule(const rw_context *context, const rw_rule *rule,
                             const rw_test_options *options, rw_error *error) {
    if (!rule->form) {
        rw_fail(error, RW_INVALID, "rule `%s` was compiled with --lean, so it cannot be tested",
                rule->name);
        return NULL;
    }
    rw_tester tester = {.context = context, .rule = rule};
    if (options)
        tester.options = *options;
    rw_arena *arena = rw_arena_create(error);
    owned_result *owned = NULL;
    if (arena && RW_TRY(arena, error, owned = test_rule(arena, tester)))
        return &owned->result;
    rw_arena_free(arena);
    return NULL;
}

void rw_test_result_free(rw_test_result *result) {
    if (result)
        rw_arena_free(((owned_result *)result)->arena);
}
