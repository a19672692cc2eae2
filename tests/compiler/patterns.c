#include "tests/compiler/patterns.h"

const test_op test_ops[OP_COUNT] = {
    [NEG] = {"Neg", 1, false},   [ABS] = {"Abs", 1, false},  [SUB] = {"Sub", 2, false},
    [MUL] = {"Mul", 2, true},    [ADD] = {"AddV2", 2, true}, [ADD_N] = {"AddN", 0, true},
    [PACK] = {"Pack", 0, false},
};

typedef struct maker {
    GRand *random;
    GPtrArray *all;
    int next_list;
    bool may_bind;
} maker;

static int below(maker *from, int limit) {
    return g_rand_int_range(from->random, 0, limit);
}

static pattern *new_part(maker *from, pattern *parent, pattern_kind kind) {
    pattern *made = parent->parts[parent->part_count++] = g_new0(pattern, 1);
    made->kind = kind;
    g_ptr_array_add(from->all, made);
    return made;
}

static void fill(maker *from, pattern *made, int depth);

static void add_parts(maker *from, pattern *parent, int count, int depth) {
    for (int i = 0; i < count; i++)
        fill(from, new_part(from, parent, WILDCARD), depth - 1 - below(from, 2));
}

static void fill_variadic(maker *from, pattern *made, int depth) {
    made->ops = (unsigned[]){1 << ADD_N, 1 << PACK, 1 << ADD_N | 1 << PACK}[below(from, 3)];
    if (below(from, 4) == 0) {
        made->kind = TREE;
        made->ops = below(from, 2) ? 1 << ADD | 1 << ADD_N : 1 << SUB;
    }
    for (int count = 1 + below(from, MAX_PARTS); count > 0; count--) {
        if (from->may_bind && from->next_list < MAX_VARIABLES && below(from, 5) < 2)
            new_part(from, made, below(from, 4) ? RUN : FACTORS)->variable = from->next_list++;
        else
            add_parts(from, made, 1, depth);
    }
}

static void fill_node(maker *from, pattern *made, int depth) {
    int arity = below(from, 3);
    made->kind = NODE;
    if (arity == 0) {
        fill_variadic(from, made, depth);
        return;
    }
    made->ops = arity == 1 ? (1 + below(from, 3)) << NEG : (1 + below(from, 7)) << SUB;
    add_parts(from, made, arity, depth);
}

static void fill(maker *from, pattern *made, int depth) {
    static const pattern_kind leaves[] = {WILDCARD, CONSTANT, ONE,     VARIABLE,
                                          VARIABLE, VARIABLE, VARIABLE};
    static const pattern_kind others[] = {NODE,     NODE,  NODE,  NOT,  EITHER,
                                          OPTIONAL, NAMED, CHAIN, LABEL};
    made->kind = depth > 0 ? others[below(from, G_N_ELEMENTS(others) - (from->may_bind ? 0 : 2))]
                           : leaves[below(from, from->may_bind ? G_N_ELEMENTS(leaves) : 3)];
    made->variable = below(from, VALUE_VARIABLES);
    bool could_bind = from->may_bind;
    switch (made->kind) {
    case NODE: fill_node(from, made, depth); break;
    case NOT:
        from->may_bind = false;
        fill_node(from, new_part(from, made, NODE), 1);
        from->may_bind = could_bind;
        break;
    case LABEL: fill_node(from, new_part(from, made, NODE), depth); break;
    case EITHER:
    case NAMED: add_parts(from, made, 2, depth + 1 - (made->kind == NAMED)); break;
    case OPTIONAL:
        made->ops = (unsigned[]){1 << NEG, 1 << SUB, 1 << MUL}[below(from, 3)];
        add_parts(from, made, made->ops == 1 << NEG ? 1 : 2, depth);
        break;
    case CHAIN:
        made->ops = 1 << NEG | 1 << ABS | below(from, 2) << SUB;
        made->variable = from->next_list++;
        add_parts(from, made, 1, depth);
        break;
    default: break;
    }
}

GPtrArray *random_patterns(void) {
    maker from = {g_rand_new_with_seed(7), g_ptr_array_new_with_free_func(g_free), 0, true};
    for (int i = 0; i < RULE_COUNT; i++)
        g_ptr_array_add(from.all, g_new0(pattern, 1));
    for (int i = 0; i < RULE_COUNT; i++) {
        from.next_list = VALUE_VARIABLES;
        fill_node(&from, from.all->pdata[i], 3);
        g_assert(from.next_list <= MAX_VARIABLES);
    }
    g_rand_free(from.random);
    return from.all;
}

unsigned pattern_variables(const pattern *of) {
    bool binds = of->kind == VARIABLE || of->kind == LABEL || of->kind == CHAIN || of->kind >= RUN;
    unsigned all = (unsigned)binds << of->variable | (of->kind == FACTORS);
    for (int i = 0; i < of->part_count; i++)
        all |= pattern_variables(of->parts[i]);
    return all;
}

void append_pattern(GString *text, const pattern *of) {
    static const char *const openings[] = {
        [WILDCARD] = "_",   [VARIABLE] = "v@",
        [LABEL] = "v@:(",   [CONSTANT] = "const _",
        [ONE] = "1.0",      [NOT] = "not (",
        [EITHER] = "(",     [NODE] = "&(",
        [OPTIONAL] = "&?(", [NAMED] = "Twisted(",
        [CHAIN] = "v@:&*(", [TREE] = "&**(",
        [RUN] = "v@...",    [FACTORS] = "Mul(same v0, v@)...",
    };
    for (const char *at = openings[of->kind]; *at; at++) {
        if (*at == '@')
            g_string_append_printf(text, "%d", of->variable);
        else if (*at != '&')
            g_string_append_c(text, *at);
        for (int op = 0; *at == '&' && op < OP_COUNT; op++)
            if (of->ops >> op & 1)
                g_string_append_printf(text, "%s%s", test_ops[op].name,
                                       of->ops >> op > 1 ? "|" : "");
    }
    for (int i = 0; i < of->part_count; i++) {
        append_pattern(text, of->parts[i]);
        g_string_append(text, i + 1 == of->part_count ? ")" : of->kind == EITHER ? " | " : ", ");
    }
}
