// Making and reading lists, and the built-in functions on them.
#include "terms/term.h"

#include <stdlib.h>
#include <string.h>

enum { SMALLEST_CAPACITY = 4 };

static rw_term too_long(void) {
    return rw_undecided("a list is too long");
}

rw_term rw_spread(rw_scope *scope, rw_term term) {
    term = term.kind == RW_TERM_NONE ? RW_EMPTY_LIST : rw_term_list(scope, term);
    if (!rw_is_undecided(term))
        term.kind = RW_TERM_SPREAD;
    return term;
}

// A list's capacity is the next power of two, so it needs no field.
static bool is_full(int count) {
    return count == 0 || (count >= SMALLEST_CAPACITY && (count & (count - 1)) == 0);
}

__attribute__((noinline)) static rw_term grown(rw_scope *scope, rw_term list, rw_term item) {
    if (list.count == RW_MAX_LIST)
        return too_long();
    rw_term *items = rw_alloc_unzeroed(
        scope->scratch, list.count ? 2 * list.count : SMALLEST_CAPACITY, sizeof *items);
    if (list.count)
        memcpy(items, list.items, list.count * sizeof *items);
    items[list.count] = item;
    return rw_list_term(items, list.count + 1);
}

void rw_list_push(rw_scope *scope, rw_term *list, rw_term item) {
    if (rw_is_undecided(*list))
        return;
    if (rw_is_undecided(item))
        *list = item;
    else if (is_full(list->count))
        *list = grown(scope, *list, item);
    else
        ((rw_term *)list->items)[list->count++] = item;
}

void rw_stack_push(rw_scope *scope, rw_stack *stack, rw_term item) {
    if (stack->count == stack->capacity) {
        stack->capacity = 2 * stack->capacity + SMALLEST_CAPACITY;
        rw_term *items = RW_NEW(scope->scratch, rw_term, stack->capacity);
        if (stack->count)
            memcpy(items, stack->items, stack->count * sizeof *items);
        stack->items = items;
    }
    stack->items[stack->count++] = item;
}

rw_term rw_list(rw_scope *scope, int count, const rw_term *items) {
    rw_term list = RW_EMPTY_LIST;
    for (int i = 0; i < count; i++) {
        rw_term part = items[i].kind == RW_TERM_SPREAD ? items[i] : rw_list_term(&items[i], 1);
        for (int j = 0; j < part.count; j++)
            if (part.items[j].kind != RW_TERM_NONE)
                rw_list_push(scope, &list, part.items[j]);
    }
    return list;
}

rw_term rw_fields(rw_scope *scope, int count, const rw_term *fields) {
    rw_term list = RW_EMPTY_LIST;
    for (int i = 0; i < count; i++)
        rw_list_push(scope, &list, fields[i]);
    return list;
}

static int compare_picks(const void *a, const void *b) {
    return (int)(*(const int64_t *)a - *(const int64_t *)b);
}

// A matcher tries one pick after another, and so moves one item each time. The last picks are kept
// after the items.
rw_term rw_unpicked(rw_scope *scope, rw_term earlier, rw_term list, int count, int64_t *picks) {
    int left = list.count - count;
    rw_term *items = (rw_term *)earlier.items;
    if (earlier.kind != RW_TERM_LIST) {
        items = rw_duplicate(scope->scratch, list.items, list.count, sizeof *items);
        for (int i = left; i < list.count; i++)
            items[i] = rw_int_term(i);
    }
    qsort(picks, count, sizeof *picks, compare_picks);
    for (int i = 0; i < count; i++) {
        int64_t before = items[left + i].integer - i, now = picks[i] - i;
        for (int64_t at = before < now ? before : now; at < before || at < now; at++) {
            int64_t from = at;
            for (int j = 0; j < count; j++)
                from += from >= picks[j];
            items[at] = list.items[from];
        }
        items[left + i] = rw_int_term(picks[i]);
    }
    return rw_list_term(items, left);
}

static rw_term known_integer(rw_scope *scope, rw_term term) {
    term = rw_term_needed(scope, term, RW_TERM_INT);
    return rw_is_undecided(term) || rw_term_is_known(term) ? term
                                                           : rw_undecided("a size is unknown");
}

// A position from the start, which may still be out of range.
static rw_term position_in(rw_scope *scope, int64_t count, rw_term index) {
    index = known_integer(scope, index);
    if (!rw_is_undecided(index) && index.integer < 0)
        index.integer += count;
    return index;
}

rw_term rw_term_index(rw_scope *scope, rw_term list, rw_term index) {
    // A loop over a long vector must not read all of it each time.
    const rw_tensor *vector = list.kind == RW_TERM_LIST ? NULL : rw_term_tensor(list);
    vector = vector && vector->rank == 1 ? vector : NULL;
    list = vector ? list : rw_term_list(scope, list);
    RW_PASS_ON(list);
    int64_t count = vector ? vector->sizes[0] : list.count;
    index = position_in(scope, count, index);
    RW_PASS_ON(index);
    if (index.integer < 0 || index.integer >= count)
        return rw_undecided("an index is out of range");
    return vector ? rw_tensor_element(scope, vector, index.integer) : list.items[index.integer];
}

rw_term rw_term_slice(rw_scope *scope, rw_term list, rw_term start, rw_term end) {
    list = rw_term_list(scope, list);
    RW_PASS_ON(list);
    start = start.kind == RW_TERM_NONE ? rw_int_term(0) : position_in(scope, list.count, start);
    end = end.kind == RW_TERM_NONE ? rw_int_term(list.count) : position_in(scope, list.count, end);
    RW_PASS_ON(start);
    RW_PASS_ON(end);
    int64_t first = start.integer < 0 ? 0 : start.integer;
    int64_t limit = end.integer > list.count ? list.count : end.integer;
    return first < limit ? rw_list_term(list.items + first, (int)(limit - first)) : RW_EMPTY_LIST;
}

RW_FUNCTION(len, rw_term list) {
    return rw_int_term(list.count);
}

RW_FUNCTION(range, rw_term start, rw_term end) {
    start = known_integer(scope, start);
    end = known_integer(scope, end);
    RW_PASS_ON(start);
    RW_PASS_ON(end);
    if ((double)end.integer - (double)start.integer > RW_MAX_LIST)
        return too_long();
    rw_term list = RW_EMPTY_LIST;
    for (int64_t i = start.integer; i < end.integer; i++)
        rw_list_push(scope, &list, rw_int_term(i));
    return list;
}

RW_FUNCTION(repeat, rw_term item, rw_term count) {
    count = known_integer(scope, count);
    RW_PASS_ON(count);
    rw_term list = count.integer > RW_MAX_LIST ? too_long() : RW_EMPTY_LIST;
    for (int64_t i = 0; i < count.integer && !rw_is_undecided(list); i++)
        rw_list_push(scope, &list, item);
    return list;
}

RW_FUNCTION(all, rw_term conditions) {
    return rw_term_not(scope, rw_term_in(scope, rw_bool_term(false), conditions));
}

RW_FUNCTION(any, rw_term conditions) {
    return rw_term_in(scope, rw_bool_term(true), conditions);
}

RW_FUNCTION(reverse, rw_term list) {
    rw_term reversed = RW_EMPTY_LIST;
    for (int i = list.count; i-- > 0;)
        rw_list_push(scope, &reversed, list.items[i]);
    return reversed;
}

RW_FUNCTION(index_of, rw_term list, rw_term item) {
    for (int i = 0; i < list.count; i++) {
        rw_term equal = rw_term_equal(scope, item, list.items[i]);
        if (!rw_is_false(equal))
            return rw_is_true(equal) ? rw_int_term(i) : equal;
    }
    return RW_NONE;
}

static rw_term lengths_differ(void) {
    return rw_undecided("two lists differ in length");
}

RW_FUNCTION(zip, rw_term a, rw_term b) {
    if (a.count != b.count)
        return lengths_differ();
    rw_term pairs = RW_EMPTY_LIST;
    for (int i = 0; i < a.count; i++) {
        rw_term pair[] = {a.items[i], b.items[i]};
        rw_list_push(scope, &pairs,
                     rw_list_term(rw_duplicate(scope->scratch, pair, 2, sizeof *pair), 2));
    }
    return pairs;
}

RW_FUNCTION(flatten, rw_term lists) {
    rw_term joined = RW_EMPTY_LIST;
    for (int i = 0; i < lists.count; i++)
        for (int j = 0; j < lists.items[i].count; j++)
            rw_list_push(scope, &joined, lists.items[i].items[j]);
    return joined;
}

typedef struct sorting {
    rw_scope *scope;
    const rw_term *keys;
    rw_term doubt; // The first comparison that was undecided.
} sorting;

static int compare_positions(const void *left, const void *right, void *state) {
    sorting *sort = state;
    int a = *(const int *)left, b = *(const int *)right;
    int earlier = a < b ? a : b, later = a < b ? b : a;
    rw_term swapped = rw_term_less(sort->scope, sort->keys[later], sort->keys[earlier]);
    if (rw_is_undecided(swapped))
        sort->doubt = swapped;
    return (a < b) == rw_is_true(swapped) ? 1 : -1;
}

RW_FUNCTION(sort_by, rw_term items, rw_term keys) {
    if (items.count != keys.count)
        return lengths_differ();
    int in_order = 1;
    while (in_order < keys.count &&
           rw_is_false(rw_term_less(scope, keys.items[in_order], keys.items[in_order - 1])))
        in_order++;
    if (in_order >= keys.count)
        return items;
    int *positions = RW_NEW(scope->scratch, int, items.count + 1);
    for (int i = 0; i < items.count; i++)
        positions[i] = i;
    sorting sort = {scope, keys.items, RW_NONE};
    qsort_r(positions, items.count, sizeof *positions, compare_positions, &sort);
    RW_PASS_ON(sort.doubt);
    rw_term sorted = RW_EMPTY_LIST;
    for (int i = 0; i < items.count; i++)
        rw_list_push(scope, &sorted, items.items[positions[i]]);
    return sorted;
}

// Equal for terms of one kind that are certainly equal.
static uint64_t hash_term(rw_term term) {
    const rw_tensor *tensor = term.kind == RW_TERM_VALUE    ? term.value->facts.constant
                              : term.kind == RW_TERM_TENSOR ? term.tensor
                                                            : NULL;
    if (tensor)
        return rw_hash(tensor->data, tensor->data ? rw_tensor_bytes(tensor) : 0,
                       rw_tensor_hash(tensor));
    uint64_t hash = 0;
    switch (term.kind) {
    case RW_TERM_STRING: return rw_hash(term.text, term.count, 0);
    case RW_TERM_LIST:
        for (int i = 0; i < term.count; i++)
            hash = rw_hash(&hash, sizeof hash, hash_term(term.items[i]));
        return hash;
    case RW_TERM_FLOAT:
    case RW_TERM_OP:
    case RW_TERM_GRAPH:
    case RW_TERM_ATTR: return 0;
    default: return rw_hash(&term.integer, sizeof term.integer, 0);
    }
}

RW_FUNCTION(group_by, rw_term items, rw_term keys) {
    if (items.count != keys.count)
        return lengths_differ();
    size_t capacity = 2 * (size_t)items.count + 1;
    struct {
        const rw_term *key;
        rw_term *group;
    } *slots = rw_alloc(scope->scratch, capacity, sizeof *slots);
    rw_term *groups = RW_NEW(scope->scratch, rw_term, items.count);
    int count = 0;
    for (int i = 0; i < items.count; i++) {
        size_t at = hash_term(keys.items[i]) % capacity;
        while (slots[at].key && !rw_is_true(rw_term_equal(scope, *slots[at].key, keys.items[i])))
            at = (at + 1) % capacity;
        if (!slots[at].key) {
            slots[at].key = &keys.items[i];
            slots[at].group = &groups[count];
            groups[count++] = RW_EMPTY_LIST;
        }
        rw_list_push(scope, slots[at].group, items.items[i]);
    }
    return rw_list_term(groups, count);
}

RW_FUNCTION(characters, rw_term text) {
    rw_term list = RW_EMPTY_LIST;
    for (int i = 0; i < text.count; i++)
        rw_list_push(scope, &list, rw_string_term(rw_copy_text(scope->scratch, text.text + i, 1)));
    return list;
}
