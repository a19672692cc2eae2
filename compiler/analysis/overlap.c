// Rules that match the same nodes.
#include "compiler/analysis/analysis.h"

typedef struct comparison {
    program *whole;
    const variant *earlier, *later;
} comparison;

static bool runs_wherever(const rule *wider, const rule *narrower) {
    EACH (const target, each, &narrower->targets)
        if (!rule_runs_on(wider, each))
            return false;
    return narrower->targets.len > 0 || wider->targets.len == 0;
}

static bool always_goes_first(const rule *earlier, const rule *later) {
    return earlier->phase == later->phase && !earlier->opt_in && !later->opt_in &&
           earlier->numerics <= later->numerics && runs_wherever(earlier, later);
}

// A replacement that leaves out an operand may lose its part in a broadcast, and be refused.
static bool keeps_operands(const sketch *pattern) {
    if (pattern->uses > 0 || pattern->same)
        return true;
    EACH (const sketch, operand, &pattern->operands)
        if (!keeps_operands(operand))
            return false;
    return pattern->kind == SKETCH_NODE;
}

static bool builds_restricted_op(const sketch *result) {
    if (!result->is_built || result->kind != SKETCH_NODE)
        return false;
    EACH (const sketch, operand, &result->operands)
        if (builds_restricted_op(operand))
            return true;
    EACH (const op, member, &result->ops->members)
        EACH (const op_version, version, &member->versions)
            if (version->syntax->permissions->len > 0)
                return true;
    return false;
}

// Called while the earlier pattern is bound to the later one.
static bool results_agree(void *user) {
    const comparison *pair = user;
    return pair->earlier->result && pair->later->result &&
           sketches_equal(instantiate(pair->whole->memory, pair->earlier->result),
                          pair->later->result);
}

// Whether the engine accepts the earlier rule wherever it would accept the later one.
static bool leaves_no_turn(void *user) {
    const comparison *pair = user;
    const variant *earlier = pair->earlier;
    const rule *later = pair->later->rule;
    if (later->routine.uses_attrs)
        return earlier->rule->is_bare && later->is_bare && results_agree(user);
    return results_agree(user) ||
           (keeps_operands(earlier->pattern) && !builds_restricted_op(earlier->result));
}

static bool shadows(const variant *earlier, void *user) {
    comparison *pair = user;
    pair->earlier = earlier;
    return earlier->result && always_goes_first(earlier->rule, pair->later->rule) &&
           sketches_relate(pair->whole, earlier->pattern, pair->later->pattern, COVERS,
                           leaves_no_turn, pair);
}

static const rule *find_shadow(program *whole, sketch_index *earlier, const sketched_rule *later) {
    const variant *found = NULL;
    EACH (const variant, each, &later->variants) {
        found = sketch_index_find(earlier, each->pattern, COVERS, shadows,
                                  &(comparison){.whole = whole, .later = each});
        if (!found)
            return NULL;
    }
    return later->is_complete && found ? found->rule : NULL;
}

// Guards and all: in one file, the same text does the same thing.
static const rule *find_copy(program *whole, GHashTable *by_text, const rule *later) {
    const ast_rule *syntax = later->item->rule;
    const ast_pattern *first = syntax->roots->pdata[0];
    const ast_expr *last = syntax->results->pdata[syntax->results->len - 1];
    g_autofree char *words = location_text(location_join(first->place, last->place));
    char *text = pool_format(whole->memory, "%s\n%s", first->place.source->path, words);
    const rule *earlier = g_hash_table_lookup(by_text, text);
    if (earlier && always_goes_first(earlier, later))
        return earlier;
    g_hash_table_insert(by_text, text, (rule *)later);
    return NULL;
}

// Any two rules that look at different operands of a commutative op overlap, which is no news.
static bool patterns_meet(program *whole, sketch *a, sketch *b) {
    return sketches_relate(whole, a, b, OVERLAPS, NULL, NULL) ||
           sketches_relate(whole, a, b, COVERS, NULL, NULL) ||
           sketches_relate(whole, b, a, COVERS, NULL, NULL);
}

static bool competes(const variant *earlier, void *user) {
    comparison *pair = user;
    const rule *a = earlier->rule, *b = pair->later->rule;
    pair->earlier = earlier;
    return a->phase == b->phase && a->item->rule->priority == b->item->rule->priority &&
           rules_share_target(pair->whole, a, b) &&
           patterns_meet(pair->whole, earlier->pattern, pair->later->pattern) &&
           !sketches_relate(pair->whole, earlier->pattern, pair->later->pattern, COVERS,
                            results_agree, pair);
}

static const rule *find_competitor(program *whole, sketch_index *earlier,
                                   const sketched_rule *later) {
    EACH (const variant, each, &later->variants) {
        const variant *found = each->is_exact
                                   ? sketch_index_find(earlier, each->pattern, OVERLAPS, competes,
                                                       &(comparison){.whole = whole, .later = each})
                                   : NULL;
        if (found)
            return found->rule;
    }
    return NULL;
}

static void report_overlap(diagnostics *report, const rule *earlier, const rule *later,
                           bool is_shadowed) {
    if (is_shadowed)
        report_error(report, later->place, "`%s` can never fire: `%s` always matches first",
                     later->name, earlier->name);
    else
        report_warning(report, later->place,
                       "`%s` overlaps `%s`, and only their order decides; give one a `priority`",
                       later->name, earlier->name);
    report_note(report, earlier->place, "`%s` is here", earlier->name);
}

void check_overlaps(program *whole, const vector *rules) {
    sketch_index *earlier = sketch_index_new(whole);
    GHashTable *by_text = pool_table(whole->memory, g_str_hash, g_str_equal);
    EACH (const sketched_rule, each, rules) {
        const rule *later = each->rule, *other = find_copy(whole, by_text, later);
        other = other ? other : find_shadow(whole, earlier, each);
        bool is_shadowed = other;
        other = other ? other : find_competitor(whole, earlier, each);
        if (other && is_first_report(whole, later->place))
            report_overlap(whole->report, other, later, is_shadowed);
        EACH (const variant, added, &each->variants)
            if (added->is_exact)
                sketch_index_add(earlier, added);
    }
}
