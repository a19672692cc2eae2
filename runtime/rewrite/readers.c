// Where the further roots of a rule may be.
#include "rewrite/match.h"

static void add_readers(rw_matcher *matcher, const rw_value *value, uint32_t mark) {
    rw_rewriter *rewriter = matcher->rewriter;
    for (const rw_use *use = value->uses; use; use = use->next)
        if (use->user->output_count && !rw_is_new(matcher, use->user) &&
            !rw_visit(rewriter, use->user, mark))
            RW_PUSH(rewriter->arena, rewriter->stack, use->user);
}

// Each reader of a value may search all the others for a partner. Where they are very many, a rule
// gives up on that value after some searches that found none. `rwgraph find` runs no rule, and
// never gives up.
enum { CROWD = 1024, FRUITLESS_SEARCHES = 64 };

typedef struct crowd {
    const rw_value *value;
    const rw_choice *choice;
    size_t fired; // The rule's count at the first search.
    size_t searches;
} crowd;

static bool same_crowd(const void *item, const void *key) {
    const crowd *a = item, *b = key;
    return a->value == b->value && a->choice == b->choice;
}

static void note_crowd(rw_matcher *matcher, const rw_value *value) {
    rw_arena *arena = matcher->rewriter->arena;
    crowd entry = {value, matcher->choice, matcher->choice->count, 0};
    rw_table_add(&matcher->crowds, arena, rw_hash_pointer(value),
                 rw_duplicate(arena, &entry, 1, sizeof entry));
}

static crowd *find_crowd(const rw_matcher *matcher, const rw_value *value) {
    return rw_table_find(&matcher->crowds, rw_hash_pointer(value), same_crowd,
                         &(crowd){.value = value, .choice = matcher->choice});
}

rw_term rw_readers(rw_scope *scope, rw_term value, int depth) {
    rw_matcher *matcher = scope->driver;
    rw_rewriter *rewriter = matcher->rewriter;
    rw_nodes *found = &rewriter->stack;
    rw_term readers = RW_EMPTY_LIST;
    if (value.kind != RW_TERM_VALUE)
        return readers;
    crowd *known = find_crowd(matcher, value.value);
    if (known && ++known->searches > FRUITLESS_SEARCHES + matcher->choice->count - known->fired)
        return readers;
    uint32_t reached = ++rewriter->last_mark, matched = ++rewriter->last_mark;
    found->count = 0;
    add_readers(matcher, value.value, reached);
    for (size_t next = 0; --depth > 0;)
        for (size_t end = found->count; next < end; next++)
            for (int port = 0; port < found->items[next]->output_count; port++)
                add_readers(matcher, &found->items[next]->outputs[port], reached);
    for (size_t i = 0; i < scope->trail.count; i++)
        if (scope->trail.items[i].kind == RW_MATCHED)
            rw_visit(rewriter, scope->trail.items[i].node, matched);
    if (!known && found->count > CROWD && matcher->choice)
        note_crowd(matcher, value.value);
    rw_sort_nodes(found);
    for (size_t i = 0; i < found->count; i++)
        if (rw_state_of(rewriter, found->items[i])->mark != matched)
            rw_list_push(scope, &readers, rw_value_term(found->items[i]->outputs));
    return readers;
}

rw_term rw_rarer(rw_term a, rw_term b) {
    if (a.kind != RW_TERM_VALUE || b.kind != RW_TERM_VALUE)
        return a.kind == RW_TERM_VALUE ? a : b;
    // A sibling may read another constant that is equal.
    if (rw_is_constant(a) != rw_is_constant(b))
        return rw_is_constant(a) ? b : a;
    return a.value->use_count <= b.value->use_count ? a : b;
}
