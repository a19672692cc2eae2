// Whether rewriting ends. A loop is shown by applying rules to a rule's own replacement until its
// pattern comes back; an end is shown by a measure that falls. The driver stops all other loops.
#include "compiler/analysis/analysis.h"

// Larger replacements are not searched, since the search takes their size squared.
enum { MAX_RESULT_NODES = 64 };

static int built_nodes(const sketch *of) {
    int count = of->is_built && of->kind == SKETCH_NODE;
    if (of->is_built)
        EACH (const sketch, operand, &of->operands)
            count += built_nodes(operand);
    return count;
}

// ---- Loops

static bool always_fires(const variant *of) {
    return of->is_exact && of->result && built_nodes(of->result) <= MAX_RESULT_NODES;
}

static bool matches_new_node(program *whole, const variant *of, sketch *term) {
    if (!term->is_built)
        return false;
    EACH (sketch, operand, &term->operands)
        if (matches_new_node(whole, of, operand))
            return true;
    return sketches_relate(whole, of->pattern, term, COVERS, NULL, NULL);
}

static bool op_runs_on(const op *of, const target *where) {
    EACH (const op_version, version, &of->versions) {
        if (version->syntax->permissions->len == 0)
            return true;
        EACH (const ast_permission, each, version->syntax->permissions)
            EACH (const ast_name, name, each->targets)
                for (const target *above = where; above; above = above->parent)
                    if (g_str_equal(above->item->name->text, name->text))
                        return true;
    }
    return false;
}

static bool can_build(const sketch *result, const target *where) {
    if (!result->is_built || result->kind != SKETCH_NODE)
        return true;
    EACH (const sketch, operand, &result->operands)
        if (!can_build(operand, where))
            return false;
    return op_runs_on(result->ops->members.pdata[0], where);
}

static bool fires_on(const variant *of, const target *where) {
    return rule_runs_on(of->rule, where) && can_build(of->result, where);
}

// The search for a second rule, which rewrites `*place` within the first one's replacement.
typedef struct undoing {
    program *whole;
    const variant *first, *second;
    void **place;
    sketch *result;
} undoing;

static bool brings_pattern_back(void *user) {
    undoing *search = user;
    sketch *before = *search->place;
    *search->place = instantiate(search->whole->memory, search->second->result);
    bool is_back = matches_new_node(search->whole, search->first, search->result);
    *search->place = before;
    return is_back;
}

static bool undoes(const variant *second, void *user) {
    undoing *search = user;
    const variant *first = search->first;
    search->second = second;
    if (second->rule == first->rule || first->rule->opt_in || second->rule->opt_in)
        return false;
    EACH (const target, where, &search->whole->targets)
        if (fires_on(first, where) && fires_on(second, where))
            return sketches_relate(search->whole, second->pattern, *search->place, COVERS,
                                   brings_pattern_back, search);
    return false;
}

static const variant *find_undoer(sketch_index *index, undoing *search, void **place) {
    sketch *term = *place;
    if (!term->is_built || term->kind != SKETCH_NODE)
        return NULL;
    search->place = place;
    const variant *found = sketch_index_find(index, term, COVERS, undoes, search);
    for (guint i = 0; !found && i < term->operands.len; i++)
        found = find_undoer(index, search, &term->operands.pdata[i]);
    return found;
}

static void report_loop(program *whole, const variant *first, const variant *second) {
    const rule *a = first->rule, *b = second->rule;
    if (first->rank > second->rank) {
        report_loop(whole, second, first);
    } else if (a == b) {
        complain(whole, a->place, "`%s` always matches its own replacement, so it would never stop",
                 a->name);
    } else if (is_first_report(whole, b->place)) {
        report_error(whole->report, b->place,
                     "`%s` and `%s` undo each other, so they would never stop", a->name, b->name);
        report_note(whole->report, a->place, "`%s` is here", a->name);
    }
}

void check_loops(program *whole, const vector *rules) {
    sketch_index *index = sketch_index_new(whole);
    vector candidates = {0};
    EACH (const sketched_rule, each, rules)
        EACH (const variant, of, &each->variants) {
            if (!always_fires(of))
                continue;
            if (matches_new_node(whole, of, of->result)) {
                report_loop(whole, of, of);
                continue;
            }
            sketch_index_add(index, of);
            vector_push(whole->memory, &candidates, of);
        }
    EACH (const variant, of, &candidates) {
        undoing search = {.whole = whole, .first = of, .result = of->result};
        const variant *undoer = find_undoer(index, &search, (void **)&search.result);
        if (undoer)
            report_loop(whole, of, undoer);
    }
}

// ---- Measures

// The nodes of a pattern that its replacement drops, or less than any count if it repeats a part.
static int dropped_nodes(const sketch *pattern, bool is_kept) {
    if (pattern->uses + is_kept > 1)
        return -MAX_ROUTINE_SIZE;
    is_kept |= pattern->uses > 0;
    int count = pattern->kind == SKETCH_NODE && !is_kept;
    EACH (const sketch, operand, &pattern->operands)
        count += dropped_nodes(operand, is_kept);
    return count;
}

// The measure is the number of nodes in the graph written out as a tree, which falls even where
// the matched nodes have other readers.
static bool shrinks(const sketched_rule *of) {
    EACH (const variant, each, &of->variants)
        if (!each->result || built_nodes(each->result) >= dropped_nodes(each->pattern, false))
            return false;
    return of->is_complete;
}

// The measure, which counts before the other, is the number of nodes whose op no rule builds.
static bool uses_up_an_op(program *whole, const rule *of) {
    const op_set *roots = constraint_ops(whole, of->pattern);
    EACH (const op, member, &roots->members)
        if (member->is_built || (member->original && member->original->is_built))
            return false;
    return true;
}

void warn_of_unproven(program *whole, const vector *rules) {
    EACH (const sketched_rule, each, rules)
        if (!shrinks(each) && !uses_up_an_op(whole, each->rule) &&
            is_first_report(whole, each->rule->place))
            report_warning(whole->report, each->rule->place,
                           "`%s` is not proven to end: it may not shrink the graph, and some rule "
                           "may build the op at its root",
                           each->rule->name);
}
