// Each case in cases.txt is `== title`, a listing, a line `--`, and its groups before and after
// pruning. Every pruning must keep the results, unless the case asks for a lossy one, and settle.
#include "ops/evaluate.h"
#include "tests/rewrite/listing.h"
#include "tests/support/main.h"

#include <glib.h>
#include <math.h>
#include <rwc/channels.h>

// In a listing's constants this stands for a random number.
#define ANY 9

static char **cases;
static rw_context *context;
static GRand *dice;

static void fill_in(rw_tensor *tensor) {
    for (int64_t i = 0; tensor->dtype == RW_F32 && i < rw_tensor_count(tensor); i++)
        if (rw_tensor_real(tensor, i) == ANY)
            rw_tensor_set_real(tensor, i, g_rand_double_range(dice, -0.5, 1));
}

static rw_graph *load(const char *listing, guint32 seed) {
    g_rand_set_seed(dice, seed);
    rw_graph *graph = parse_listing(context, listing);
    RW_EACH_NODE (node, graph)
        if (node->op == context->constant)
            fill_in((rw_tensor *)rw_node_tensor(node, "value"));
    ck_assert(rw_graph_assume_fetches(graph, NULL));
    return graph;
}

static rw_tensor evaluate(rw_graph *graph) {
    ck_assert(rw_graph_feed(graph, "x", NULL) && rw_graph_infer_types(graph, NULL));
    rw_tensor type = rw_value_type(graph->parameters.items[0]), result;
    type.sizes[0] = type.sizes[0] < 0 ? 3 : type.sizes[0];
    rw_tensor *x = rw_tensor_new(graph->arena, RW_F32, type.rank, type.sizes);
    for (int64_t i = 0; i < rw_tensor_count(x); i++)
        rw_tensor_set_real(x, i, sin((double)i * 1.7));
    rw_error error;
    ck_assert_msg(rw_evaluate_graph(graph, (const rw_tensor *[]){x}, &result, graph->arena, &error),
                  "%s", error.message);
    return result;
}

static void assert_same_results(const char *listing, rw_graph *before, rw_graph *after) {
    rw_tensor wanted = evaluate(before), got = evaluate(after);
    ck_assert(rw_tensor_same_type(&wanted, &got));
    for (int64_t i = 0; i < rw_tensor_count(&got); i++) {
        double a = rw_tensor_real(&wanted, i), b = rw_tensor_real(&got, i);
        if (isnan(a) != isnan(b) || fabs(a - b) > 1e-4 * (1 + fabs(a)))
            ck_abort_msg("%g became %g in%s", a, b, listing);
    }
}

static void describe_groups(rw_graph *graph, const char *heading, GString *text) {
    rw_error error;
    const rw_channel_report *report = rw_graph_channels(graph, 0, &error);
    ck_assert_msg(report, "%s", error.message);
    g_string_append(text, heading);
    for (const rw_channel_group *group = report->groups;
         group < report->groups + report->group_count; group++)
        g_string_append_printf(text, " %s:%d/%d%s%s", group->members->tensor, (int)group->live,
                               (int)group->width, group->pinned_by ? "@" : "",
                               group->pinned_by ? group->pinned_by : "");
    g_string_append_c(text, '\n');
}

static double option(const char *listing, const char *name) {
    const char *found = strstr(listing, name);
    return found ? g_ascii_strtod(found + strlen(name), NULL) : 0;
}

static rw_graph *pruned(const char *listing, guint32 seed) {
    rw_prune_options options = {option(listing, "\nthreshold "), option(listing, "\nkeep_flops "),
                                (int)option(listing, "\nmultiple_of ")};
    rw_graph *before = load(listing, seed), *after = load(listing, seed);
    rw_error error;
    ck_assert_msg(rw_graph_prune(after, &options, &error), "%s", error.message);
    if (options.threshold == 0 && options.keep_flops == 0)
        assert_same_results(listing, before, after);
    rw_graph_free(before);
    g_autofree char *once = format_listing(after);
    ck_assert(rw_graph_prune(after, &(rw_prune_options){.multiple_of = options.multiple_of}, NULL));
    g_autofree char *twice = format_listing(after);
    ck_assert_str_eq(once, twice);
    return after;
}

START_TEST(case_has_its_groups) {
    g_auto(GStrv) halves = g_strsplit(cases[_i + 1], "\n--\n", 2);
    const char *listing = strchr(halves[0], '\n');
    g_autoptr(GString) outcome = g_string_new(NULL);
    rw_graph *before = load(listing, 1), *after = pruned(listing, 1);
    describe_groups(before, "before", outcome);
    describe_groups(after, "after", outcome);
    ck_assert_msg(!strcmp(g_strstrip(outcome->str), g_strstrip(halves[1])), "\n== %.*s\n%s",
                  (int)strcspn(halves[0], "\n"), halves[0], outcome->str);
    rw_graph_free(before);
    rw_graph_free(after);
}
END_TEST

START_TEST(a_channel_costs_its_weights_on_both_sides) {
    rw_graph *graph = load("x = f32[5,3]\nw = f32[3,4]:9\nb = f32[4]:9\nv = f32[4,2]:9\n"
                           "h = MatMul(x, w)\ng = BiasAdd(h, b)\ny = MatMul(g, v)\n",
                           1);
    const rw_channel_group *hidden = rw_graph_channels(graph, 0, NULL)->groups;
    ck_assert_double_eq_tol(hidden->parameters_per_channel, 3 + 1 + 2, 1e-9);
    ck_assert_double_eq_tol(hidden->flops_per_channel, 5 * (2 * 3 + 1 + 2 * 2), 1e-9);
    ck_assert_uint_eq(hidden->member_count, 2);
    rw_graph_free(graph);
}
END_TEST

static int pick(int low, int high) {
    return g_rand_int_range(dice, low, high + 1);
}

static void append_vector(GString *text, int number, int width) {
    g_string_append_printf(text, "c%d = f32[%d]:", number, width);
    for (int i = 0; i < width; i++)
        g_string_append_printf(text, "%s%d", i ? "," : "", pick(0, 1) * ANY);
    g_string_append_c(text, '\n');
}

// Appends tensor `number`, made from the one before it and from any other, and returns its width.
static int append_layer(GString *text, int number, const int *widths) {
    static const char *const unary[] = {"Relu", "Tanh", "Sigmoid", "Sqrt", "Softmax", "Abs"};
    int last = number - 1, other = pick(0, last), width = widths[last], kind = pick(0, 7);
    if (kind <= 1) {
        int outputs = pick(1, 2) * 2;
        g_string_append_printf(text, "c%d = f32[2,2,%d,%d]:9\nt%d = %s(t%d, c%d)", number, width,
                               kind ? outputs : outputs / 2, number,
                               kind ? "Conv2D" : "DepthwiseConv2dNative", last, number);
        g_string_append(text, " strides=1,1,1,1 padding=SAME\n");
        return kind ? outputs : width * outputs / 2;
    }
    if (kind == 2) {
        g_string_append_printf(text, "t%d = %s(t%d)\n", number, unary[pick(0, 5)], last);
    } else if (kind == 3) {
        g_string_append_printf(text, "t%d = ConcatV2(t%d, t%d, axis)\n", number, last, other);
        return width + widths[other];
    } else if (kind == 4 && widths[other] == width) {
        g_string_append_printf(text, "t%d = %s(t%d, t%d)\n", number, pick(0, 1) ? "AddV2" : "Mul",
                               last, other);
    } else {
        append_vector(text, number, width);
        g_string_append_printf(text, "t%d = %s(t%d, c%d)\n", number, kind == 5 ? "BiasAdd" : "Mul",
                               last, number);
    }
    return width;
}

START_TEST(random_networks_keep_their_results) {
    enum { LAYERS = 9 };
    int shrunk = 0;
    for (guint32 seed = 0; seed < 300; seed++) {
        g_rand_set_seed(dice, seed);
        g_autoptr(GString) text =
            g_string_new("\nx = f32[?,3,3,2]\naxis = i32[]:3\nc0 = f32[1,1,2,4]:9\n"
                         "t0 = Conv2D(x, c0) strides=1,1,1,1 padding=SAME\n");
        int widths[LAYERS] = {4};
        for (int i = 1; i < LAYERS; i++)
            widths[i] = append_layer(text, i, widths);
        int flat = 9 * widths[LAYERS - 1];
        g_string_append_printf(text,
                               "s = i32[2]:-1,%d\nf = Reshape(t%d, s)\nw = f32[%d,2]:9\n"
                               "y = MatMul(f, w)\nfetch y\n",
                               flat, LAYERS - 1, flat);
        rw_graph *graph = pruned(text->str, seed);
        shrunk += rw_node_tensor(rw_graph_find_node(graph, "w"), "value")->sizes[0] < flat;
        rw_graph_free(graph);
    }
    ck_assert_int_gt(shrunk, 50);
}
END_TEST

Suite *test_suite(void) {
    g_autofree char *path =
        g_build_filename(g_getenv("RWC_SOURCE"), "tests/channels/cases.txt", NULL);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        g_error("cannot read %s", path);
    cases = g_strsplit(text, "\n== ", -1);
    context = rw_context_create(NULL);
    dice = g_rand_new();
    TCase *tests = tcase_create("channels");
    tcase_add_loop_test(tests, case_has_its_groups, 0, (int)g_strv_length(cases) - 1);
    tcase_add_test(tests, a_channel_costs_its_weights_on_both_sides);
    tcase_add_test(tests, random_networks_keep_their_results);
    Suite *suite = suite_create("channels");
    suite_add_tcase(suite, tests);
    return suite;
}
