#include "tests/compiler/naive.h"

#include <string.h>

enum { MAX_ITEMS = 64 };

typedef struct match {
    uint64_t nodes;
    unsigned bound;
    uint64_t variables[MAX_VARIABLES];
} match;

typedef struct values {
    rw_value *items[MAX_ITEMS];
    int count;
} values;

static void match_value(const pattern *of, rw_value *value, match state, GArray *out);

static GArray *new_matches(void) {
    return g_array_new(false, false, sizeof(match));
}

static int op_of(const rw_value *value, unsigned ops) {
    for (int op = 0; op < OP_COUNT; op++)
        if (ops >> op & 1 && strcmp(value->node->op->name, test_ops[op].name) == 0)
            return op;
    return -1;
}

static rw_value *operand(const rw_value *value, int index) {
    return value->node->inputs[index].value;
}

static match entered(match state, const rw_value *value) {
    state.nodes |= (uint64_t)1 << value->node->id;
    return state;
}

static bool assign(match *state, int variable, rw_value *const *items, int count) {
    uint64_t folded = 0;
    for (int i = 0; i < count; i++)
        folded = fold_value(folded, items[i]);
    if (state->bound >> variable & 1)
        return state->variables[variable] == folded;
    state->bound |= 1U << variable;
    state->variables[variable] = folded;
    return true;
}

// ---- Operands

static void match_factors(const pattern *of, rw_value **items, int count, match state,
                          GArray *out) {
    for (int side = 0; count > 0 && side < 2; side++) {
        match tried = state;
        values others = {0};
        for (int i = 0; i < count && op_of(items[i], 1 << MUL) >= 0; i++) {
            int shared =
                i == 0 ? side : !assign(&tried, 0, (rw_value *[]){operand(items[i], 0)}, 1);
            if (!assign(&tried, 0, (rw_value *[]){operand(items[i], shared)}, 1))
                break;
            tried = entered(tried, items[i]);
            others.items[others.count++] = operand(items[i], 1 - shared);
        }
        if (others.count == count && assign(&tried, of->variable, others.items, count))
            g_array_append_val(out, tried);
    }
}

static void match_in_order(pattern *const *parts, int part_count, rw_value **items, int count,
                           match state, GArray *out) {
    if (part_count == 0 && count == 0)
        g_array_append_val(out, state);
    for (int taken = 0; part_count > 0 && taken <= count; taken++) {
        g_autoptr(GArray) firsts = new_matches();
        match tried = state;
        if (parts[0]->kind == FACTORS)
            match_factors(parts[0], items, taken, state, firsts);
        else if (parts[0]->kind == RUN && assign(&tried, parts[0]->variable, items, taken))
            g_array_append_val(firsts, tried);
        else if (taken == 1)
            match_value(parts[0], items[0], state, firsts);
        for (guint i = 0; i < firsts->len; i++)
            match_in_order(parts + 1, part_count - 1, items + taken, count - taken,
                           g_array_index(firsts, match, i), out);
    }
}

// Moves each item in turn to the place of each single part, so that a run keeps its order.
static void match_in_any_order(const pattern *of, int part, values left, values arranged,
                               match state, GArray *out) {
    int singles = 0, run = -1;
    for (int i = 0; i < of->part_count; i++)
        if (of->parts[i]->kind >= RUN)
            run = i;
        else
            singles++;
    if (part < singles) {
        for (int i = 0; i < left.count; i++) {
            values fewer = left, more = arranged;
            more.items[more.count++] = left.items[i];
            memmove(fewer.items + i, left.items + i + 1, (--fewer.count - i) * sizeof(rw_value *));
            match_in_any_order(of, part + 1, fewer, more, state, out);
        }
        return;
    }
    values all = {0};
    for (int i = 0, next = 0; i < of->part_count; i++)
        for (int j = 0; j < (i == run ? left.count : 1); j++)
            all.items[all.count++] = i == run ? left.items[j] : arranged.items[next++];
    if (run >= 0 || left.count == 0)
        match_in_order(of->parts, of->part_count, all.items, all.count, state, out);
}

static void gather(const pattern *of, rw_value *value, values *items, match *state) {
    *state = entered(*state, value);
    for (int i = 0; i < value->node->input_count; i++) {
        rw_value *below = operand(value, i);
        if (of->kind == TREE && below->use_count == 1 && op_of(below, of->ops) >= 0)
            gather(of, below, items, state);
        else
            items->items[items->count++] = below;
    }
}

static void match_node(const pattern *of, rw_value *value, match state, GArray *out) {
    int op = op_of(value, of->ops), runs = 0;
    if (op < 0)
        return;
    values items = {0};
    gather(of, value, &items, &state);
    for (int i = 0; i < of->part_count; i++)
        runs += of->parts[i]->kind >= RUN;
    if (test_ops[op].commutes && runs <= 1)
        match_in_any_order(of, 0, items, (values){0}, state, out);
    else
        match_in_order(of->parts, of->part_count, items.items, items.count, state, out);
}

// ---- The rest

static void match_chain(const pattern *of, rw_value *value, match state, GArray *out) {
    rw_value *links[MAX_ITEMS];
    for (int count = 0;; count++) {
        match tried = state;
        assign(&tried, of->variable, links + MAX_ITEMS - count, count);
        match_value(of->parts[0], value, tried, out);
        if (op_of(value, of->ops) < 0 || (count > 0 && value->use_count > 1))
            return;
        links[MAX_ITEMS - 1 - count] = value;
        state = entered(state, value);
        value = operand(value, 0);
    }
}

static void match_twisted(const pattern *of, rw_value *value, match state, GArray *out) {
    state = entered(state, value);
    if (op_of(value, 1 << SUB) >= 0)
        match_in_order(of->parts, 2, (rw_value *[]){operand(value, 1), operand(value, 0)}, 2, state,
                       out);
    pattern product = {NODE, 1 << MUL, .part_count = 2, .parts = {of->parts[0], of->parts[1]}};
    if (op_of(value, 1 << NEG) >= 0)
        match_node(&product, operand(value, 0), state, out);
}

// Whatever the alternative that was taken leaves unbound is `none`.
static void match_either(const pattern *of, rw_value *value, match state, GArray *out) {
    guint first = out->len;
    match_value(of->parts[0], value, state, out);
    if (of->kind == EITHER)
        match_value(of->parts[1], value, state, out);
    else
        match_node(of, value, state, out);
    for (guint i = first; i < out->len; i++)
        g_array_index(out, match, i).bound |= pattern_variables(of);
}

static bool matches_at_all(const pattern *of, rw_value *value, match state) {
    g_autoptr(GArray) found = new_matches();
    match_value(of, value, state, found);
    return found->len > 0;
}

static void match_value(const pattern *of, rw_value *value, match state, GArray *out) {
    const rw_tensor *constant = value->facts.constant;
    bool holds = false;
    switch (of->kind) {
    case WILDCARD: holds = true; break;
    case VARIABLE: holds = assign(&state, of->variable, &value, 1); break;
    case CONSTANT: holds = constant; break;
    case ONE: holds = constant && rw_tensor_real(constant, 0) == 1; break;
    case NOT: holds = !matches_at_all(of->parts[0], value, state); break;
    case LABEL:
        if (assign(&state, of->variable, &value, 1))
            match_value(of->parts[0], value, state, out);
        break;
    case EITHER:
    case OPTIONAL: match_either(of, value, state, out); break;
    case NAMED: match_twisted(of, value, state, out); break;
    case CHAIN: match_chain(of, value, state, out); break;
    default: match_node(of, value, state, out); break;
    }
    if (holds)
        g_array_append_val(out, state);
}

void match_naively(const pattern *of, rw_value *root, GHashTable *found) {
    if (of->kind == TREE && root->use_count == 1 && op_of(root->uses->user->outputs, of->ops) >= 0)
        return;
    g_autoptr(GArray) matches = new_matches();
    match_value(of, root, (match){0}, matches);
    for (guint i = 0; i < matches->len; i++) {
        const match *each = &g_array_index(matches, match, i);
        uint64_t folded = each->nodes;
        for (int v = 0; v < MAX_VARIABLES; v++)
            if (pattern_variables(of) >> v & 1)
                folded = fold_variable(folded, each->variables[v]);
        g_hash_table_add(found, GSIZE_TO_POINTER(folded));
    }
}
