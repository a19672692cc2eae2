#include "tests/ops/models/ways.h"

#include "graph/error.h"
#include "graph/tensor.h"
#include "tests/support/main.h"

#include <glib.h>
#include <math.h>

// ONNX's own tolerances, or else the dtype's last digit.
static bool is_close(const rw_tensor *got, const rw_tensor *wanted, int64_t index) {
    if (!rw_dtype_is_float(got->dtype))
        return rw_tensor_integer(got, index) == rw_tensor_integer(wanted, index);
    double a = rw_tensor_real(got, index), b = rw_tensor_real(wanted, index);
    if (!isfinite(b))
        return a == b || (isnan(a) && isnan(b));
    return fabs(a - b) <= (got->dtype == RW_BF16 ? 0x1p-7 : 1e-3) * fabs(b) + 1e-6;
}

static bool agrees(const rw_tensor *got, const rw_tensor *wanted, rw_error *error) {
    if (!got || !rw_tensor_same_type(got, wanted))
        return rw_fail(error, RW_INVALID, "it is %s, and should be %s",
                       got ? rw_tensor_type_text(got).text : "missing",
                       rw_tensor_type_text(wanted).text);
    for (int64_t i = 0; i < rw_tensor_count(wanted); i++)
        if (!is_close(got, wanted, i))
            return rw_fail(error, RW_INVALID, "element %d is %.9g, and should be %.9g", (int)i,
                           rw_tensor_real(got, i), rw_tensor_real(wanted, i));
    return true;
}

static bool run_file(const rw_context *context, const char *path, const model_case *given,
                     bool plain, rw_error *error) {
    rw_graph *graph = rw_graph_load(context, path, NULL, error);
    rw_model *model =
        graph ? rw_model_create(graph, &(rw_model_options){.plain = plain}, error) : NULL;
    if (!model)
        return false;
    rw_session *session = rw_session_create(model, error);
    bool right = rw_model_input_count(model) == given->feed_count
                     ? rw_session_run(session, given->feeds, NULL, error)
                     : rw_fail(error, RW_INVALID, "it has %d inputs", rw_model_input_count(model));
    for (int i = 0; right && i < given->wanted_count; i++)
        right = agrees(rw_session_output(session, i), &given->wanted[i], error) ||
                rw_fail_within(error, "output %d", i);
    rw_session_free(session);
    rw_model_free(model);
    return right;
}

static bool optimize(const rw_context *context, const char *from, const char *to, rw_error *error) {
    rw_graph *graph = rw_graph_load(context, from, NULL, error);
    bool done = graph && rw_graph_rewrite(graph, NULL, error) && rw_graph_save(graph, to, error);
    rw_graph_free(graph);
    return done;
}

bool run_every_way(const rw_context *context, const model_case *given, const char *folder,
                   rw_error *error) {
    g_autofree char *saved = g_build_filename(folder, "optimized.onnx", NULL);
    if (!run_file(context, given->path, given, true, error))
        return rw_fail_within(error, "%s, node by node", given->title);
    if (!run_file(context, given->path, given, false, error))
        return rw_fail_within(error, "%s, by the executor", given->title);
    return (optimize(context, given->path, saved, error) &&
            run_file(context, saved, given, true, error)) ||
           rw_fail_within(error, "%s, after opt", given->title);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("models");
    suite_add_tcase(suite, hint_tests());
    suite_add_tcase(suite, conformance_tests());
    return suite;
}
