// Watching the matcher on one specimen: how far it got, and what its guards compared.
#include "rewrite/selection.h"
#include "testing/tester.h"

#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

// A guard over all the elements of a large constant shows nothing new after so many.
enum { MOST_COMPARISONS = 500 };

typedef struct recorder {
    rw_observer observer;
    rw_witness witness;
    rw_tester *tester;
    const rw_specimen *specimen;
    const rw_instance *instance;
    rw_attempt *attempt;
    rw_hint recent[RW_LAST_HINTS]; // A ring.
    int recent_count, comparisons, candidates;
} recorder;

static bool add_item(rw_comparand *side, int64_t item) {
    if (side->number >= (int)RW_COUNT(side->items) || item < INT32_MIN || item > INT32_MAX)
        return false;
    side->items[(int)side->number++] = (int32_t)item;
    return true;
}

static bool read_list(rw_term term, rw_comparand *side) {
    const rw_tensor *tensor = term.kind == RW_TERM_VALUE ? term.value->facts.constant : NULL;
    bool fits = term.kind == RW_TERM_LIST ||
                (term.kind == RW_TERM_SHAPE && term.shape->rank >= 0) ||
                (tensor && tensor->rank == 1 && rw_dtype_is_integer(tensor->dtype));
    for (int i = 0; fits && term.kind == RW_TERM_LIST && i < term.count; i++)
        fits = term.items[i].kind == RW_TERM_INT && add_item(side, term.items[i].integer);
    for (int i = 0; fits && term.kind == RW_TERM_SHAPE && i < term.shape->rank; i++)
        fits = add_item(side, term.shape->dims[i]);
    for (int i = 0; fits && tensor && i < tensor->sizes[0]; i++)
        fits = add_item(side, rw_tensor_integer(tensor, i));
    return fits;
}

// Gives the kind of hint that the term can be a side of, or RW_TERM_NONE.
static rw_term_kind read_side(rw_term term, rw_comparand *side) {
    switch (term.kind) {
    case RW_TERM_BOOL:
    case RW_TERM_INT:
        side->number = (double)term.integer;
        return rw_dim_is_known(term.integer) ? RW_TERM_FLOAT : RW_TERM_NONE;
    case RW_TERM_FLOAT: side->number = term.real; return RW_TERM_FLOAT;
    case RW_TERM_DTYPE: side->number = (double)term.integer; return RW_TERM_DTYPE;
    case RW_TERM_STRING:
        snprintf(side->word, sizeof side->word, "%s", term.text);
        return RW_TERM_STRING;
    default: return read_list(term, side) ? RW_TERM_LIST : RW_TERM_NONE;
    }
}

static bool same_side(const rw_comparand *a, const rw_comparand *b) {
    return a->number == b->number && !memcmp(a->items, b->items, sizeof a->items);
}

static void add_to_sample(recorder *self, const rw_hint *hint) {
    rw_attempt *attempt = self->attempt;
    for (int i = 0; i < attempt->sample_count; i++)
        if (same_side(attempt->sample[i].sides, hint->sides) &&
            same_side(attempt->sample[i].sides + 1, hint->sides + 1))
            return;
    self->candidates++;
    int place = attempt->sample_count < RW_SAMPLED_HINTS
                    ? attempt->sample_count++
                    : rw_random(self->tester, self->candidates);
    if (place < RW_SAMPLED_HINTS)
        attempt->sample[place] = *hint;
}

static void see(rw_witness *witness, rw_term a, rw_term b) {
    recorder *self = (recorder *)(void *)((char *)witness - offsetof(recorder, witness));
    self->tester->work++;
    if (self->comparisons++ > MOST_COMPARISONS)
        return;
    rw_hint hint = {0};
    hint.kind = read_side(a, &hint.sides[0]);
    if (!hint.kind || read_side(b, &hint.sides[1]) != hint.kind)
        return;
    add_to_sample(self, &hint);
    self->recent[self->recent_count++ % RW_LAST_HINTS] = hint;
}

static void begin(rw_observer *observer, const rw_node *root) {
    (void)root;
    ((recorder *)observer)->recent_count = 0;
    ((recorder *)observer)->comparisons = 0;
}

// A node's shape and dtype are those of the inputs that it reads.
static uint64_t parts_in(const recorder *self, rw_term term) {
    uint64_t parts = 0;
    for (int i = 0; term.kind == RW_TERM_LIST && i < term.count && i < 8; i++)
        parts |= parts_in(self, term.items[i]);
    for (int i = 0; term.kind == RW_TERM_VALUE && i < self->specimen->part_count && i < 64; i++) {
        if (self->instance->nodes[i] != term.value->node)
            continue;
        const rw_part *part = &self->specimen->parts[i];
        parts |= UINT64_C(1) << i;
        for (int j = 0; j < part->operand_count; j++)
            if (part->operands[j].part >= 0 && part->operands[j].part < 64)
                parts |= UINT64_C(1) << part->operands[j].part;
    }
    return parts;
}

static void miss(rw_observer *observer, rw_scope *scope, const rw_check *check, rw_term subject,
                 const rw_term *slots) {
    recorder *self = (recorder *)observer;
    rw_attempt *attempt = self->attempt;
    self->tester->reads_names |= self->witness.saw_name;
    if (check == self->tester->options.removed_guard) {
        attempt->met_removed_guard = true;
        return;
    }
    if (scope->witness && check->progress > attempt->progress) {
        attempt->progress = check->progress;
        attempt->focus = parts_in(self, subject);
        for (const rw_variable *read = check->variables; read && read->name; read++)
            attempt->focus |= parts_in(self, slots[read->slot]);
        attempt->last_count =
            self->recent_count < RW_LAST_HINTS ? self->recent_count : RW_LAST_HINTS;
        for (int i = 0; i < attempt->last_count; i++)
            attempt->last[i] = self->recent[(self->recent_count - 1 - i) % RW_LAST_HINTS];
    }
    self->recent_count = 0;
}

static void note_match(rw_observer *observer) {
    rw_attempt *attempt = ((recorder *)observer)->attempt;
    attempt->progress = INT_MAX;
    attempt->focus = 0;
    attempt->last_count = 0;
}

static void refuse(rw_observer *observer, const char *reason) {
    (void)reason;
    note_match(observer);
}

static void would_take(rw_observer *observer, const rw_node *member) {
    (void)member;
    note_match(observer);
}

static void change(rw_observer *observer, const char *name, const rw_node *node) {
    (void)observer;
    (void)name;
    (void)node;
}

rw_observer *rw_observe_attempt(rw_tester *tester, const rw_specimen *specimen,
                                const rw_instance *instance, rw_attempt *attempt) {
    recorder *self = RW_NEW(instance->graph->arena, recorder, 1);
    *self = (recorder){
        .observer = {tester->rule, NULL, begin, miss, refuse, would_take, change, &self->witness},
        .witness = {.see = see},
        .tester = tester,
        .specimen = specimen,
        .instance = instance,
        .attempt = attempt};
    attempt->progress = -1;
    return &self->observer;
}
