// Runs each line of each file in cases/:
//
//     Sum keep_dims=true f32[2,2]:1,2,3,4 i32[]:0 -> f32[1,2]:4,6
//     Switch f32[]:1 bool[]:1 ; Neg %0.1 -> f32[]:-1         a later node reads earlier outputs
//     Div i32[]:1 i32[]:0 -> invalid 'division by zero'      or `unsupported`
//     Relu f32[?,3] -> f32[?,3]                              with no data, only inference
//     onnx.Clip@13 f32[]:9 none f32[]:6 -> f32[]:6           ONNX at an opset; an absent operand
#include "ops/dialects.h"
#include "ops/evaluate.h"
#include "ops/infer.h"
#include "tests/ops/notation.h"
#include "tests/ops/suite.h"
#include "tests/support/main.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ITEMS = 64 };

// How much the graph says of the operands that have data. Inference must be right however little.
typedef enum disclosure { VALUES, SHAPES, RANKS, DTYPES, DISCLOSURE_COUNT } disclosure;

typedef struct trial {
    const char *place;
    disclosure disclosed;
    rw_graph *graph;
    rw_node *nodes[MOST_ITEMS];
    const rw_tensor *arguments[MOST_ITEMS];
    int node_count;
    bool lacks_data;
    rw_error error;
} trial;

static rw_value *add_operand(trial *run, const char *text) {
    if (!strcmp(text, "none"))
        return NULL;
    if (*text == '%') {
        char *end;
        const rw_node *node = run->nodes[strtol(text + 1, &end, 10)];
        return &node->outputs[*end ? strtol(end + 1, NULL, 10) : 0];
    }
    rw_tensor parsed = parse_tensor(run->graph->arena, text);
    const rw_tensor *tensor = rw_duplicate(run->graph->arena, &parsed, 1, sizeof parsed);
    if (tensor->data && run->disclosed == VALUES)
        return rw_constant_new(run->graph, tensor);
    run->lacks_data |= !tensor->data;
    run->arguments[run->graph->parameters.count] = tensor;
    for (int axis = 0; run->disclosed == RANKS && axis < parsed.rank; axis++)
        parsed.sizes[axis] = -1;
    return rw_graph_add_input(run->graph, NULL, parsed.dtype,
                              run->disclosed == DTYPES ? -1 : parsed.rank, parsed.sizes, NULL);
}

static const rw_op *find_op(rw_module *module, const char *word) {
    const char *sign = strchr(word, '@');
    if (!sign)
        return rw_module_op(module, RW_TF_DIALECT, word);
    module->dialect = &rw_onnx;
    RW_PUSH(module->arena, module->opsets,
            (rw_opset){RW_ONNX_DIALECT, (int)strtol(sign + 1, NULL, 10)});
    g_autofree char *name = g_strndup(word + strlen("onnx."), sign - word - strlen("onnx."));
    return rw_module_op(module, RW_ONNX_DIALECT, name);
}

// As in a file, an ONNX node has as many outputs as are asked of it.
static rw_node *add_onnx_node(trial *run, const rw_op *op, char **rest) {
    bool is_asked = **rest == '-' && strchr(rest[1], '[');
    return rw_node_new(run->graph, op, 0, is_asked ? (int)g_strv_length(rest + 1) : 1);
}

// Gives the word after the node, or NULL if the node is refused.
static char **add_node(trial *run, char **words) {
    const rw_op *op = find_op(run->graph->module, *words++);
    rw_value *operands[MOST_ITEMS];
    rw_attr attrs[MOST_ITEMS];
    int operand_count = 0, attr_count = 0;
    for (; *words && strcmp(*words, ";") != 0 && strcmp(*words, "->") != 0; words++)
        if (strchr(*words, '='))
            attrs[attr_count++] = parse_attr(run->graph->arena, op, *words);
        else
            operands[operand_count++] = add_operand(run, *words);
    ck_assert_msg(*words, "%s: no arrow", run->place);
    rw_node *node = NULL;
    if (run->graph->module->dialect == &rw_onnx) {
        node = add_onnx_node(run, op, words);
        rw_node_set_inputs(node, operands, operand_count);
        for (int i = 0; i < attr_count; i++)
            rw_node_set_attr(node, attrs[i]);
        node = rw_infer_graph(run->graph, true, &run->error) ? node : NULL;
    } else {
        node = rw_graph_add_node(run->graph, NULL, op->name, operands, operand_count, attrs,
                                 attr_count, &run->error);
    }
    run->nodes[run->node_count++] = node;
    return node ? words : NULL;
}

static bool is_close(const rw_tensor *got, const rw_tensor *wanted, int64_t index) {
    if (!rw_dtype_is_float(got->dtype))
        return rw_tensor_integer(got, index) == rw_tensor_integer(wanted, index);
    double a = rw_tensor_real(got, index), b = rw_tensor_real(wanted, index);
    if (!isfinite(b))
        return a == b || (isnan(a) && isnan(b));
    return fabs(a - b) <= (rw_dtype_size(got->dtype) == 2 ? 2e-2 : 2e-5) * (fabs(b) + 0.05);
}

static void expect_tensor(const trial *run, const rw_tensor *got, const rw_tensor *wanted) {
    ck_assert_msg(!strcmp(rw_tensor_type_text(got).text, rw_tensor_type_text(wanted).text),
                  "%s: got %s", run->place, rw_tensor_type_text(got).text);
    ck_assert_msg(!got->data == !wanted->data || !rw_tensor_count(got), "%s: the value is %sknown",
                  run->place, got->data ? "" : "not ");
    for (int64_t i = 0; wanted->data && i < rw_tensor_count(wanted); i++)
        if (!is_close(got, wanted, i))
            ck_abort_msg("%s: element %d is %.9g", run->place, (int)i, rw_tensor_real(got, i));
}

// Whatever inference claims must be true of the result.
static void expect_sound(const trial *run, const rw_value *value, const rw_tensor *result) {
    rw_tensor claim = rw_value_type(value);
    if (!claim.dtype)
        claim.dtype = result->dtype;
    if (claim.rank < 0)
        claim.rank = result->rank, memset(claim.sizes, -1, sizeof claim.sizes);
    for (int axis = 0; axis < claim.rank && axis < result->rank; axis++)
        if (claim.sizes[axis] < 0)
            claim.sizes[axis] = result->sizes[axis];
    if (!claim.data && rw_tensor_same_type(&claim, result))
        claim.data = result->data;
    expect_tensor(run, &claim, result);
}

// A lone node gives the same apart from its graph, into memory that is not zeroed.
static void expect_same_alone(trial *run, const rw_node *node, const rw_tensor *results) {
    rw_arena *arena = run->graph->arena, *scratch = rw_arena_child(arena);
    const rw_tensor *inputs[MOST_ITEMS];
    rw_tensor outputs[MOST_ITEMS] = {0};
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = node->inputs[i].value ? node->inputs[i].value->facts.constant : NULL;
    ck_assert_msg(rw_evaluate_types(node, inputs, outputs, scratch, &run->error), "%s", run->place);
    for (int i = 0; i < node->output_count; i++) {
        size_t bytes = rw_tensor_bytes(&outputs[i]);
        outputs[i].data = memset(rw_alloc(arena, bytes, 1), 1, bytes);
    }
    ck_assert_msg(rw_evaluate_node(node, inputs, outputs, scratch, &run->error), "%s", run->place);
    for (int i = 0; i < node->output_count; i++)
        expect_tensor(run, &outputs[i], &results[i]);
}

static bool compute(trial *run, char **words, rw_tensor *results) {
    for (words = add_node(run, words); words && **words == ';';)
        words = add_node(run, words + 1);
    if (!words)
        return false;
    rw_node *last = run->nodes[run->node_count - 1];
    for (int i = 0; i < last->output_count; i++) {
        rw_graph_add_result(run->graph, &last->outputs[i]);
        results[i] = rw_value_type(&last->outputs[i]);
    }
    rw_node_add_control(run->graph->results, last);
    return run->lacks_data ||
           rw_evaluate_graph(run->graph, run->arguments, results, run->graph->arena, &run->error);
}

static void expect_results(trial *run, char **wanted, const rw_tensor *results) {
    const rw_node *last = run->nodes[run->node_count - 1];
    ck_assert_msg((int)g_strv_length(wanted) == last->output_count, "%s: %d outputs", run->place,
                  last->output_count);
    for (int i = 0; i < last->output_count; i++) {
        rw_tensor tensor = parse_tensor(run->graph->arena, wanted[i]);
        expect_tensor(run, &results[i], &tensor);
        if (!run->lacks_data)
            expect_sound(run, &last->outputs[i], &results[i]);
    }
    if (run->node_count == 1 && run->disclosed == VALUES && !run->lacks_data &&
        !(last->op->traits & RW_CONTROL_FLOW))
        expect_same_alone(run, last, results);
}

static void try_words(trial *run, char **words) {
    char **wanted = words;
    while (*wanted && strcmp(*wanted++, "->") != 0)
        continue;
    rw_status status = !g_strcmp0(*wanted, "invalid")       ? RW_INVALID
                       : !g_strcmp0(*wanted, "unsupported") ? RW_UNSUPPORTED
                                                            : RW_OK;
    rw_tensor results[MOST_ITEMS];
    bool done = compute(run, words, results);
    ck_assert_msg(done ? !status : run->error.status == status && status, "%s: %s", run->place,
                  done ? "it did not fail" : run->error.message);
    if (done)
        expect_results(run, wanted, results);
    else if (wanted[1] && run->disclosed == VALUES)
        ck_assert_msg(strstr(run->error.message, wanted[1]), "%s: %s", run->place,
                      run->error.message);
}

static void try_line(const rw_context *context, const char *place, const char *line) {
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(line, NULL, &words, NULL))
        return; // A comment, or nothing.
    bool lacks_data = false;
    for (disclosure disclosed = VALUES; disclosed < DISCLOSURE_COUNT && !lacks_data; disclosed++) {
        g_autofree char *label = g_strdup_printf("%s (disclosure %d)", place, disclosed);
        trial run = {
            .place = label, .disclosed = disclosed, .graph = rw_graph_create(context, NULL)};
        try_words(&run, words);
        lacks_data = run.lacks_data;
        rw_graph_free(run.graph);
    }
}

static GPtrArray *paths;

START_TEST(file_holds) {
    const char *path = paths->pdata[_i];
    g_autofree char *text = NULL;
    ck_assert(g_file_get_contents(path, &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    rw_context *context = rw_context_create(NULL);
    for (int i = 0; lines[i]; i++) {
        g_autofree char *place = g_strdup_printf("%s:%d", path, i + 1);
        try_line(context, place, lines[i]);
    }
    rw_context_free(context);
}
END_TEST

Suite *test_suite(void) {
    g_autofree char *folder = g_build_filename(g_getenv("RWC_SOURCE"), "tests/ops/cases", NULL);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_assert(listing);
    paths = g_ptr_array_new();
    for (const char *name; (name = g_dir_read_name(listing));)
        g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    TCase *files = tcase_create("files");
    tcase_add_loop_test(files, file_holds, 0, (int)paths->len);
    Suite *suite = suite_create("ops");
    suite_add_tcase(suite, files);
    suite_add_tcase(suite, graph_tests());
    suite_add_tcase(suite, example_tests());
    return suite;
}
