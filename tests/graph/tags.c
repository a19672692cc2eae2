// Tags through rewrites. Each node's tag is its first name.
#include "public.h"

static void tag_all(rw_graph *graph) {
    for (rw_node *node = rw_graph_first_node(graph); node; node = rw_node_next(node))
        ASSERT_DONE(rw_node_set_tag(node, g_intern_string(rw_node_name(node)), &error));
}

static void rewrite(rw_graph *graph, const char *target) {
    ASSERT_DONE(rw_graph_rewrite(graph, &(rw_rewrite_options){.target = target}, &error));
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

// The nearest, and then the rest in the order of the alphabet.
static void assert_tags(const rw_node *node, const char *expected) {
    g_auto(GStrv) tags = g_strdupv((char **)rw_node_tags(node, &error));
    ck_assert_pstr_eq(tags[0], rw_node_tag(node));
    if (tags[0])
        qsort((void *)(tags + 1), g_strv_length(tags) - 1, sizeof *tags, compare_texts);
    g_autofree char *joined = g_strjoinv(" ", tags);
    ck_assert_str_eq(joined, expected);
}

static rw_node *result(const rw_graph *graph) {
    return rw_value_node(rw_graph_output(graph, 0));
}

static rw_node *operand(const rw_node *node, int index) {
    return rw_value_node(rw_node_input(node, index));
}

START_TEST(tags_follow_rules_folding_and_merging) {
    rw_graph *graph = create("toy", 0);
    rw_value *x = input(graph, "x");
    rw_value *sum =
        apply(graph, "fold", "Add", constant(graph, "c", 1, 2), constant(graph, "d", 3, 4));
    rw_value *first = apply(graph, "first", "Opaque", x, NULL);
    rw_value *twin = apply(graph, "twin", "Opaque", x, NULL);
    rw_value *same = apply(graph, "outer", "Neg", apply(graph, "inner", "Neg", twin, NULL), NULL);
    rw_value *left = apply(graph, "left", "Add", first, sum);
    apply(graph, "root", "Add", left,
          apply(graph, "neg", "Neg", apply(graph, "last", "Opaque", same, NULL), NULL));
    tag_all(graph);
    rewrite(graph, NULL);
    assert_tags(result(graph), "root neg");
    assert_tags(operand(result(graph), 0), "left");
    assert_tags(operand(operand(result(graph), 0), 1), "fold c d");
    assert_tags(operand(operand(result(graph), 0), 0), "first inner outer twin");
    assert_tags(rw_value_node(x), "x");

    ASSERT_DONE(rw_node_set_tag(result(graph), "fresh", &error));
    assert_tags(result(graph), "fresh");
    ASSERT_DONE(rw_node_set_tag(result(graph), NULL, &error));
    assert_tags(result(graph), "");
}
END_TEST

START_TEST(tags_follow_inlining) {
    rw_graph *graph = parse(
        "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }"
        "node { name: 'call' op: 'f' input: 'x' }"
        "node { name: 'y' op: 'Exp' input: 'call' attr { key: 'T' value { type: DT_FLOAT } } }"
        "library { function {"
        "  signature { name: 'f' input_arg { name: 'a' type: DT_FLOAT }"
        "              output_arg { name: 'b' type: DT_FLOAT } }"
        "  node_def { name: 'inner' op: 'Sin' input: 'a' attr { key: 'T' value { type: DT_FLOAT } "
        "} }"
        "  ret { key: 'b' value: 'inner:y:0' } } }");
    tag_all(graph);
    tag_all(rw_graph_find_function(graph, "f"));
    ASSERT_DONE(
        rw_graph_rewrite(graph, &(rw_rewrite_options){.only = "inline,identity,control"}, &error));
    assert_ops(graph, "Placeholder Sin Exp");
    assert_tags(operand(result(graph), 0), "inner call");
    assert_tags(rw_value_node(named(graph, "x")), "x");
}
END_TEST

START_TEST(a_fused_node_has_all_tags_and_its_body_keeps_each) {
    rw_graph *graph = create("tf", 0);
    rw_value *x = input(graph, "x"), *sine = apply(graph, "sin", "Sin", x, NULL);
    apply(graph, "y", "Exp", apply(graph, "mul", "Mul", sine, x), NULL);
    tag_all(graph);
    rewrite(graph, "native");
    assert_ops(graph, "Placeholder _Map");
    assert_tags(result(graph), "y mul sin");
    const rw_graph *body = rw_node_attr(result(graph), "body")->graph;
    ck_assert_pstr_eq(rw_node_tag(result(body)), "y");
    ck_assert_pstr_eq(rw_node_tag(operand(result(body), 0)), "mul");
}
END_TEST

// Every node feeds the one output, so each is either kept or replaced.
static rw_graph *random_graph(guint32 seed) {
    static const char *const unary[] = {"Neg", "Relu", "Identity", "Abs"},
                             *binary[] = {"Add", "Mul", "Sub"};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    rw_graph *graph = seed % 2 ? create("onnx", 17) : create("tf", 0);
    rw_value *x = input(graph, "x"), *stack[64] = {x};
    for (int step = 0, depth = 1; step < 60 || depth > 1; step++) {
        int pick = step < 60 ? g_rand_int_range(random, 0, 10) : 9;
        if (pick < 3) {
            stack[depth++] = pick ? constant(graph, NULL, (float)(pick - 1), (float)(pick - 1)) : x;
        } else if (pick < 7 || depth == 1) {
            stack[depth - 1] = apply(graph, NULL, unary[pick % 4], stack[depth - 1], NULL);
        } else {
            depth--;
            stack[depth - 1] = apply(graph, NULL, binary[g_rand_int_range(random, 0, 3)],
                                     stack[depth - 1], stack[depth]);
        }
    }
    return graph;
}

START_TEST(no_tag_is_lost_and_none_changes_the_result) {
    const char *target = _i % 4 < 2 ? NULL : "native";
    rw_graph *tagged = random_graph((guint32)_i), *plain = random_graph((guint32)_i);
    size_t count = rw_graph_node_count(tagged);
    tag_all(tagged);
    rewrite(tagged, target);
    rewrite(plain, target);
    ck_assert_uint_lt(rw_graph_node_count(tagged), count);
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    for (rw_node *node = rw_graph_first_node(tagged); node; node = rw_node_next(node))
        for (const void *const *tag = rw_node_tags(node, &error); *tag; tag++)
            g_hash_table_add(found, (void *)*tag);
    ck_assert_uint_eq(g_hash_table_size(found), count);
    rw_bytes with = saved(tagged), without = saved(plain);
    ck_assert_uint_eq(with.size, without.size);
    ck_assert_mem_eq(with.data, without.data, with.size);
}
END_TEST

void add_tag_tests(TCase *tests) {
    tcase_add_test(tests, tags_follow_rules_folding_and_merging);
    tcase_add_test(tests, tags_follow_inlining);
    tcase_add_test(tests, a_fused_node_has_all_tags_and_its_body_keeps_each);
    tcase_add_loop_test(tests, no_tag_is_lost_and_none_changes_the_result, 0, 40);
}
