// Graphs far deeper and wider than any stack, on which quadratic work would not end.
#include "tests/rewrite/careless.h"
#include "tests/rewrite/listing.h"
#include "tests/rewrite/suite.h"

#include <glib.h>

enum { LINKS = 60000, ONNX_LINKS = 3000 };

static rw_value *add(rw_graph *graph, const char *op, rw_value *first, rw_value *second) {
    rw_node *node = rw_graph_add_node(graph, NULL, op, (rw_value *[]){first, second},
                                      second ? 2 : 1, NULL, 0, NULL);
    if (!node)
        ck_abort_msg("cannot add %s", op);
    return node->outputs;
}

static rw_value *number(rw_graph *graph, float value) {
    return rw_graph_add_constant(graph, NULL, &(rw_tensor){.dtype = RW_F32, .data = &value}, NULL);
}

static rw_value *cancelling_chain(rw_graph *graph, rw_value *x) {
    for (int i = 0; i < LINKS; i++)
        x = add(graph, "Identity", add(graph, "Neg", x, NULL), NULL);
    return x;
}

static rw_value *constant_chain(rw_graph *graph, rw_value *x) {
    rw_value *sum = number(graph, 0);
    for (int i = 0; i < LINKS; i++)
        sum = add(graph, "AddV2", sum, number(graph, 1));
    return add(graph, "Maximum", x, sum);
}

static rw_value *twin_chains(rw_graph *graph, rw_value *x) {
    rw_value *left = x, *right = x;
    for (int i = 0; i < LINKS; i++) {
        left = add(graph, "Sin", left, NULL);
        right = add(graph, "Sin", right, NULL);
    }
    return add(graph, "Atan2", left, right);
}

static rw_value *long_sum(rw_graph *graph, rw_value *x) {
    rw_value *sum = x;
    for (int i = 0; i < LINKS; i++)
        sum = add(graph, "AddV2", sum, add(graph, "Atan2", x, number(graph, (float)i + 2)));
    return sum;
}

static rw_value *wide_sum(rw_graph *graph, rw_value *x) {
    rw_value **terms = RW_NEW(graph->arena, rw_value *, LINKS);
    for (int i = 0; i < LINKS; i++) {
        rw_value *angle = add(graph, "Atan2", x, number(graph, (float)i + 2));
        terms[i] = add(graph, "Neg", add(graph, "Neg", angle, NULL), NULL);
    }
    return rw_graph_add_node(graph, NULL, "AddN", terms, LINKS, NULL, 0, NULL)->outputs;
}

static rw_value *tapped_chain(rw_graph *graph, rw_value *x) {
    rw_value **taps = RW_NEW(graph->arena, rw_value *, LINKS);
    for (int i = 0; i < LINKS; i++) {
        x = add(graph, "Neg", x, NULL);
        taps[i] = add(graph, "Atan2", x, number(graph, (float)i + 2));
    }
    return rw_graph_add_node(graph, NULL, "AddN", taps, LINKS, NULL, 0, NULL)->outputs;
}

// Only the top of the short chain fits its rule.
static rw_value *chains_for_a_rule(rw_graph *graph, rw_value *x) {
    x = add(graph, "Erfc", x, NULL);
    rw_value *other = add(graph, "Sin", x, NULL);
    for (int i = 0; i < 1000; i++)
        x = add(graph, "Rint", x, NULL);
    for (int i = 0; i < LINKS / 2; i++)
        other = add(graph, "Rint", other, NULL);
    return add(graph, "Atan2", x, other);
}

// Only the last term passes its rule's guard.
static rw_value *terms_for_a_rule(rw_graph *graph, rw_value *x) {
    rw_value **terms = RW_NEW(graph->arena, rw_value *, LINKS);
    for (int i = 0; i < LINKS; i++)
        terms[i] = add(graph, "Log1p", add(graph, i + 1 < LINKS ? "Sin" : "Expm1", x, NULL), NULL);
    return rw_graph_add_node(graph, NULL, "AddN", terms, LINKS, NULL, 0, NULL)->outputs;
}

// They differ in the middle alone, and come in pairs.
static rw_value *sparse_constants(rw_graph *graph, rw_value *x) {
    float data[2048] = {0};
    for (int i = 0; i < LINKS / 10; i++) {
        data[1024] = (float)(i - i % 2);
        rw_tensor tensor = {RW_F32, 2, {1024, 2}, data};
        x = add(graph, "Atan2", x, rw_graph_add_constant(graph, NULL, &tensor, NULL));
    }
    return x;
}

// The rule takes one link at a time, and must not be taken for a loop.
static rw_value *shape_of_a_chain(rw_graph *graph, rw_value *x) {
    rw_value *sizes = rw_graph_add_input(graph, "unsized", RW_F32, -1, NULL, NULL);
    for (int i = 0; i < LINKS; i++)
        sizes = add(graph, "Softsign", sizes, NULL);
    return add(graph, "Reshape", add(graph, "Atan2", x, sizes), add(graph, "Shape", sizes, NULL));
}

// The floor forbids each division's rewrite, however far away it is.
static rw_value *floor_of_a_chain(rw_graph *graph, rw_value *x) {
    for (int i = 0; i < LINKS; i++)
        x = add(graph, "RealDiv", x, number(graph, 41));
    return add(graph, "Floor", x, NULL);
}

static const struct {
    rw_value *(*build)(rw_graph *graph, rw_value *x);
    size_t nodes_left;
    const char *only;
} shapes[] = {
    {cancelling_chain, 2, NULL},
    {constant_chain, 3, NULL},
    {twin_chains, LINKS + 2, NULL},
    {long_sum, 2 * LINKS + 2, NULL},
    {wide_sum, 2 * LINKS + 2, NULL},
    {tapped_chain, 2 * LINKS + 3, NULL},
    {chains_for_a_rule, LINKS / 2 + 4, "long_chain"},
    {terms_for_a_rule, 5, "pick_term"},
    {shape_of_a_chain, LINKS + 5, "walk_down"},
    {floor_of_a_chain, LINKS + 3, "cse,inverse"},
    {sparse_constants, LINKS / 10 + LINKS / 20 + 1, NULL},
};

START_TEST(large_graph_shrinks) {
    rw_context *context = rw_context_create(NULL);
    ck_assert(!shapes[_i].only || rw_context_add_rules(context, &careless, NULL));
    rw_graph *graph = parse_listing(context, "x = f32[2]\nfeed x");
    rw_graph_add_result(graph, shapes[_i].build(graph, rw_graph_input(graph, 0)));
    rw_error error;
    const rw_report *report =
        rw_graph_rewrite(graph, &(rw_rewrite_options){.only = shapes[_i].only}, &error);
    ck_assert_msg(report, "%s", error.message);
    ck_assert_uint_le(report->nodes_after, shapes[_i].nodes_left);
    rw_graph_free(graph);
    rw_context_free(context);
}
END_TEST

// Each merge of two maps builds as many nodes as both hold, twice.
START_TEST(merging_maps_leaves_little_behind) {
    enum { LENGTH = 2000 };
    rw_context *context = rw_context_create(NULL);
    rw_graph *graph = parse_listing(context, "x = f32[2]\nfeed x");
    rw_value *x = rw_graph_input(graph, 0);
    for (int i = 0; i < LENGTH; i++)
        x = add(graph, "Sin", x, NULL);
    rw_graph_add_result(graph, x);
    ck_assert(rw_graph_rewrite(graph, &(rw_rewrite_options){.target = "native"}, NULL));
    ck_assert_uint_lt(graph->node_count, LENGTH / 20);
    ck_assert_uint_lt(graph->id_limit, (size_t)4 * LENGTH);
    rw_graph_free(graph);
    rw_context_free(context);
}
END_TEST

// `@2` stands for the number of the link, and `@1` for that of the one before.
static const struct {
    const char *link;
    size_t nodes_left;
} onnx_chains[] = {
    {"r@2 = Tanh(r@1)\nv@2 = Concat(v@1, r@2) axis=0\n", ONNX_LINKS + ONNX_LINKS / 100},
    {"v@2 = Transpose(v@1)\n", 4},
    {"v@2 = Mul(v@1, c)\n", 5},
    {"r@2 = Tanh(r@1)\ns@2 = Shape(r@2)\nv@2 = Expand(v@1, s@2)\n", ONNX_LINKS + 4},
};

START_TEST(onnx_chain_stays_narrow) {
    g_autoptr(GString) listing =
        g_string_new("opset 17\nv0 = f32[?,4]\nr0 = f32[?,4]\nc = f32[]:1.001\n");
    for (int i = 1; i <= ONNX_LINKS; i++)
        for (const char *c = onnx_chains[_i].link; *c; c++)
            if (*c == '@')
                g_string_append_printf(listing, "%d", *++c == '2' ? i : i - 1);
            else
                g_string_append_c(listing, *c);
    g_string_append_printf(listing, "fetch v%d", ONNX_LINKS);
    rw_context *context = rw_context_create(NULL);
    rw_graph *graph = parse_listing(context, listing->str);
    rw_error error;
    const rw_report *report = rw_graph_rewrite(graph, &(rw_rewrite_options){0}, &error);
    ck_assert_msg(report, "%s", error.message);
    ck_assert_uint_le(report->nodes_after, onnx_chains[_i].nodes_left);
    RW_EACH_NODE (node, graph)
        if (node->input_count > 256)
            ck_abort_msg("a node grew to %d operands", node->input_count);
    rw_graph_free(graph);
    rw_context_free(context);
}
END_TEST

// Each If is read by a floor and by a division, and holds the next.
START_TEST(deep_branches_are_weighed_once) {
    enum { DEPTH = 28 };
    g_autoptr(GString) listing = g_string_new("opset 17\n");
    for (int i = 0; i < DEPTH; i++)
        g_string_append_printf(listing,
                               "x = f32[2]\np = bool[]\n"
                               "v = If(p, x, p) +2 then_branch=yes%d else_branch=no%d\n"
                               "f = Floor(v)\ny = Div(f, v)\nfetch y\n"
                               "function no%d\nx = f32[2]\np = bool[]\ny = Abs(x)\nfetch y\n"
                               "function yes%d\n",
                               i, i, i, i);
    g_string_append(listing, "x = f32[2]\np = bool[]\ny = Neg(x)\nfetch y");
    rw_context *context = rw_context_create(NULL);
    rw_graph *graph = parse_listing(context, listing->str);
    rw_error error;
    const rw_report *report = rw_graph_rewrite(graph, &(rw_rewrite_options){0}, &error);
    ck_assert_msg(report, "%s", error.message);
    ck_assert_uint_ge(report->nodes_after, 4UL * DEPTH);
    rw_graph_free(graph);
    rw_context_free(context);
}
END_TEST

void add_large_graphs(TCase *tests) {
    tcase_add_test(tests, deep_branches_are_weighed_once);
    tcase_add_test(tests, merging_maps_leaves_little_behind);
    tcase_add_loop_test(tests, onnx_chain_stays_narrow, 0, RW_COUNT(onnx_chains));
    tcase_add_loop_test(tests, large_graph_shrinks, 0, RW_COUNT(shapes));
}
