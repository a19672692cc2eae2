// Seeded random graphs keep their results under the stock rules, and a second rewrite changes
// nothing. They have second readers, control edges, branches, inner fetches and inner feeds.
#include "ops/evaluate.h"
#include "ops/infer.h"
#include "tests/rewrite/listing.h"
#include "tests/rewrite/suite.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum { BATCHES = 10, GRAPHS_IN_BATCH = 60, SIDE = 3, MOST_VALUES = 256, MOST_PORTS = 16 };

// Every value in the pool is f32[3,3]. Those in `@` are picked from it, and `$` is the new node.
static const char *const recipes[] = {
    "$ = Neg(@)",
    "$n = Neg(@)\n$ = Neg($n)",
    "$ = Relu(@)",
    "$ = Abs(@)",
    "$ = Tanh(@)",
    "$ = Sigmoid(@)",
    "$ = LeakyRelu(@) alpha=0.5",
    "$ = Identity(@)",
    "$ = StopGradient(@)",
    "$ = AddV2(@, @)",
    "$ = AddV2(@, @)",
    "$ = AddN(@, @, @)",
    "$ = Sub(@, @)",
    "$ = Maximum(@, @)",
    "$t = Tanh(@)\n$ = Mul(@, $t)",
    "$t = Tanh(@)\n$a = Mul($t, @)\n$b = Mul(@, $t)\n$ = AddV2($a, $b)",
    "$c = f32[]:1\n$ = Mul(@, $c)",
    "$c = f32[3,3]:0\n$ = AddV2($c, @)",
    "$c = f32[3]:0.5,-1,0.25\n$ = Mul(@, $c)",
    "$c = f32[3]:0.5,-1,0.25\n$ = AddV2(@, $c)",
    "$c = f32[3,1]:1,2,-1\n$ = AddV2(@, $c)",
    "$c = f32[3]:1,0,-2\n$ = BiasAdd(@, $c)",
    "$p = i32[2]:1,0\n$ = Transpose(@, $p)",
    "$s = Shape(@)\n$f = i32[1]:-1\n$r = Reshape(@, $f)\n$ = Reshape($r, $s)",
    "$t = Tanh(@)\n$ = MatMul($t, @) transpose_b=true",
    "$w = f32[3,3]:0.5,0,0.25,-0.5,0.5,0,0,0.25,-0.25\n$ = MatMul(@, $w)",
    "$w = f32[3,3]:0.25\n$b = f32[3]:1,-1,0\n$m = MatMul(@, $w)\n$ = BiasAdd($m, $b)",
    "$a = i32[]:0\n$j = ConcatV2(@, @, $a)\n$s = Split($a, $j) num_split=2\n$ = Identity($s:1)",
    "$n = IdentityN(@, @)\n$ = Identity($n:1)",
    "$ = ZerosLike(@)",
    "$ = f32[3,3]:1,2,3,-1,-2,-3,0,0.5,0",
};

typedef struct draft {
    GRand *random;
    GString *text;
    int serial;
} draft;

// The values that a place in the graph can read.
typedef struct pool {
    const char *names[MOST_VALUES];
    int count;
    const char *pivot; // Runs just when the branch does; NULL outside all branches.
} pool;

static int below(draft *graph, int limit) {
    return g_rand_int_range(graph->random, 0, limit);
}

static const char *new_name(draft *graph) {
    g_autofree char *name = g_strdup_printf("n%d", graph->serial++);
    return g_intern_string(name);
}

// Mostly a recent one, so that patterns form.
static const char *pick(draft *graph, const pool *values) {
    int span = below(graph, 3) ? MIN(2, values->count) : values->count;
    return values->names[values->count - 1 - below(graph, span)];
}

static void add_recipe(draft *graph, pool *values) {
    const char *name = new_name(graph);
    for (const char *at = recipes[below(graph, G_N_ELEMENTS(recipes))]; *at; at++)
        if (*at == '$' || *at == '@')
            g_string_append(graph->text, *at == '$' ? name : pick(graph, values));
        else
            g_string_append_c(graph->text, *at);
    // It may have read nothing of the branch's own.
    if (values->pivot)
        g_string_append_printf(graph->text, " ^%s", values->pivot);
    if (!below(graph, 8))
        g_string_append_printf(graph->text, " ^%s", pick(graph, values));
    g_string_append_c(graph->text, '\n');
    values->names[values->count++] = name;
}

static void add_nodes(draft *graph, pool *values, int count, int depth);

static const char *add_arm(draft *graph, pool values, const char *fork, int port, int depth) {
    values.pivot = values.names[values.count++] = new_name(graph);
    g_string_append_printf(graph->text, "%s = Identity(%s:%d)\n", values.pivot, fork, port);
    add_nodes(graph, &values, below(graph, 5), depth + 1);
    return values.names[values.count - 1];
}

static void add_branch(draft *graph, pool *values, int depth) {
    static const char *const conditions[] = {"p", "p", "not_p", "yes", "no"};
    const char *fork = new_name(graph), *join = new_name(graph);
    g_string_append_printf(graph->text, "%s = Switch(%s, %s)%s%s\n", fork, pick(graph, values),
                           conditions[below(graph, G_N_ELEMENTS(conditions))],
                           values->pivot ? " ^" : "", values->pivot ? values->pivot : "");
    const char *otherwise = add_arm(graph, *values, fork, 0, depth);
    const char *then = add_arm(graph, *values, fork, 1, depth);
    g_string_append_printf(graph->text, "%s = Merge(%s, %s)\n", join, otherwise, then);
    values->names[values->count++] = join;
}

static void add_nodes(draft *graph, pool *values, int count, int depth) {
    for (int i = 0; i < count; i++)
        if (depth < 2 && !below(graph, 12))
            add_branch(graph, values, depth);
        else
            add_recipe(graph, values);
}

static char *random_listing(guint32 seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    draft graph = {random, g_string_new(NULL), 0};
    pool values = {.names = {"x", "y"}, .count = 2};
    g_string_append_printf(graph.text,
                           "x = f32[%s,3]\ny = f32[3,3]\np = bool[]\nnot_p = LogicalNot(p)\n"
                           "yes = bool[]:1\nno = bool[]:0\n",
                           below(&graph, 3) ? "3" : "?");
    add_nodes(&graph, &values, 3 + below(&graph, 14), 0);
    g_string_append_printf(graph.text, "feed x y p %s\nfetch %s %s\n",
                           below(&graph, 4) ? "" : values.names[below(&graph, values.count)],
                           values.names[values.count - 1],
                           below(&graph, 2) ? "" : values.names[below(&graph, values.count)]);
    return g_string_free(graph.text, false);
}

static void evaluate(rw_graph *graph, bool condition, rw_tensor *results, const char *listing) {
    const rw_tensor *arguments[MOST_PORTS];
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < graph->parameters.count; i++) {
        bool is_condition = !strcmp(rw_node_name(graph->parameters.items[i]->node), "p");
        rw_tensor *tensor = rw_tensor_new(graph->arena, is_condition ? RW_BOOL : RW_F32,
                                          is_condition ? 0 : 2, (int64_t[]){SIDE, SIDE});
        for (int64_t j = 0; j < rw_tensor_count(tensor); j++)
            rw_tensor_set_real(tensor, j,
                               is_condition ? condition : g_rand_double_range(random, -1, 1));
        arguments[i] = tensor;
    }
    rw_error error;
    ck_assert_msg(rw_infer_graph(graph, true, &error) &&
                      rw_evaluate_graph(graph, arguments, results, graph->arena, &error),
                  "%s in\n%.3000s", error.message, listing);
}

static void assert_same_results(rw_graph *before, rw_graph *after, const char *listing) {
    for (int condition = 0; condition < 2; condition++) {
        rw_tensor wanted[MOST_PORTS], got[MOST_PORTS];
        evaluate(before, condition, wanted, listing);
        evaluate(after, condition, got, listing);
        for (int i = 0; i < before->results->input_count; i++) {
            bool same = rw_tensor_same_type(&wanted[i], &got[i]) &&
                        !strcmp(rw_value_text(rw_graph_output(before, i)).text,
                                rw_value_text(rw_graph_output(after, i)).text);
            for (int64_t j = 0; same && j < rw_tensor_count(&wanted[i]); j++)
                same = fabs(rw_tensor_real(&wanted[i], j) - rw_tensor_real(&got[i], j)) <=
                       1e-4 * (1 + fabs(rw_tensor_real(&wanted[i], j)));
            ck_assert_msg(same, "result %d differs in\n%.3000s", i, listing);
        }
    }
}

START_TEST(random_graphs_keep_their_results) {
    static const char *const targets[] = {"tensorflow", "tensorflow-onednn", "native"};
    rw_context *context = rw_context_create(NULL);
    size_t nodes_before = 0, nodes_after = 0;
    for (int seed = _i * GRAPHS_IN_BATCH; seed < (_i + 1) * GRAPHS_IN_BATCH; seed++) {
        g_autofree char *listing = random_listing((guint32)seed);
        rw_graph *before = parse_listing(context, listing),
                 *after = parse_listing(context, listing);
        rw_rewrite_options options = {.target = targets[seed % G_N_ELEMENTS(targets)],
                                      .enable = seed % 5 ? NULL : "scoped_allocator"};
        rw_error error;
        const rw_report *report = rw_graph_rewrite(after, &options, &error);
        ck_assert_msg(report, "%s in\n%.3000s", error.message, listing);
        nodes_before += report->nodes_before;
        nodes_after += report->nodes_after;
        assert_settled(after, listing, &options);
        assert_same_results(before, after, listing);
        rw_graph_free(before);
        rw_graph_free(after);
    }
    ck_assert_uint_lt(nodes_after, nodes_before * 3 / 4);
    rw_context_free(context);
}
END_TEST

void add_random_graphs(TCase *tests) {
    const char *batches = g_getenv("RWC_RANDOM_BATCHES");
    tcase_add_loop_test(tests, random_graphs_keep_their_results, 0,
                        batches ? (int)g_ascii_strtoll(batches, NULL, 10) : BATCHES);
}
