// On random graphs, each generated matcher finds just the matches that the naive one does, and the
// decision tree proposes every rule that has one.
#include "terms/scope.h"
#include "tests/compiler/naive.h"
#include "tests/support/main.h"

#include <rwc/rules.h>

enum { GRAPH_COUNT = 150, NODE_COUNT = 20 };

extern const rw_rule_set random_rules;

static struct record {
    bool proposed[RULE_COUNT];
    GHashTable *found;
} seen;

void rw_propose(rw_scope *scope, int rule) {
    (void)scope;
    seen.proposed[rule] = true;
}

// Refusing each match makes the matcher go on to the next.
bool rw_replace_one(rw_scope *scope, rw_term root, rw_term report) {
    (void)scope, (void)root;
    uint64_t folded = 0;
    for (int i = 0; i < report.items[0].count; i++)
        folded |= (uint64_t)1 << report.items[0].items[i].value->node->id;
    for (int v = 1; v < report.count; v++) {
        uint64_t variable = 0;
        for (int i = 0; i < report.items[v].count; i++)
            variable = fold_value(variable, report.items[v].items[i].value);
        folded = fold_variable(folded, variable);
    }
    g_hash_table_add(seen.found, GSIZE_TO_POINTER(folded));
    return false;
}

static rw_graph *random_graph(const rw_context *context, GRand *random) {
    static float numbers[] = {1, 2};
    static const rw_tensor constants[] = {{RW_F32, .data = numbers}, {RW_F32, .data = numbers + 1}};
    rw_graph *graph = rw_graph_create(context, NULL);
    rw_value *values[NODE_COUNT] = {rw_constant_new(graph, constants),
                                    rw_constant_new(graph, constants + 1),
                                    rw_graph_add_input(graph, "x", RW_F32, 0, NULL, NULL)};
    for (int i = 3; i < NODE_COUNT; i++) {
        const test_op *op = &test_ops[g_rand_int_range(random, 0, OP_COUNT)];
        int count = op->arity ? op->arity : g_rand_int_range(random, 1, 5);
        rw_node *node = rw_node_new(graph, rw_module_op(graph->module, "tf", op->name), count, 1);
        // Operands are recent or else leaves, which makes deep patterns and repeats likely.
        for (int j = 0; j < count; j++) {
            int pick = g_rand_int_range(random, -3, 3);
            rw_use_set(&node->inputs[j], values[pick < 0 ? i + pick : pick]);
        }
        values[i] = node->outputs;
    }
    return graph;
}

static bool same_matches(GHashTable *a, GHashTable *b) {
    GHashTableIter walk;
    void *match;
    g_hash_table_iter_init(&walk, a);
    while (g_hash_table_iter_next(&walk, &match, NULL))
        if (!g_hash_table_contains(b, match))
            return false;
    return g_hash_table_size(a) == g_hash_table_size(b);
}

static void compare_at(rw_scope *scope, rw_value *root, const GPtrArray *patterns,
                       bool *has_matched) {
    g_autoptr(GHashTable) expected = g_hash_table_new(NULL, NULL),
                          found = g_hash_table_new(NULL, NULL);
    seen = (struct record){.found = found};
    random_rules.select(scope, rw_value_term(root));
    for (int i = 0; i < RULE_COUNT; i++) {
        match_naively(patterns->pdata[i], root, expected);
        random_rules.rules[i].match(scope, rw_value_term(root));
        rw_scope_reset(scope);
        guint count = g_hash_table_size(expected);
        if (!same_matches(expected, found) || (count > 0 && !seen.proposed[i]))
            ck_abort_msg(
                "r%d has %u matches at node %u, but its matcher finds %u, and the tree %s it", i,
                count, root->node->id, g_hash_table_size(found),
                seen.proposed[i] ? "proposes" : "leaves out");
        has_matched[i] |= count > 0;
        g_hash_table_remove_all(expected);
        g_hash_table_remove_all(found);
    }
}

START_TEST(generated_matchers_agree_with_the_naive_one) {
    rw_context *context = rw_context_create(NULL);
    g_autoptr(GPtrArray) patterns = random_patterns();
    g_autoptr(GRand) random = g_rand_new_with_seed(11);
    bool has_matched[RULE_COUNT] = {0};
    for (int i = 0; i < GRAPH_COUNT; i++) {
        rw_graph *graph = random_graph(context, random);
        rw_scope scope = {.graph = graph, .scratch = rw_arena_child(graph->arena)};
        RW_EACH_NODE (node, graph)
            compare_at(&scope, node->outputs, patterns, has_matched);
        rw_graph_free(graph);
    }
    int matched = 0;
    for (int i = 0; i < RULE_COUNT; i++)
        matched += has_matched[i];
    ck_assert_int_ge(matched, RULE_COUNT * 3 / 4);
    rw_context_free(context);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("matcher");
    TCase *cases = tcase_create("random");
    tcase_set_timeout(cases, 120);
    tcase_add_test(cases, generated_matchers_agree_with_the_naive_one);
    suite_add_tcase(suite, cases);
    return suite;
}
