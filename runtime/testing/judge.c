// Running an ONNX graph in the application's other runtime.
#include "ops/dialects.h"
#include "testing/tester.h"

#include <stdlib.h>

// Another runtime takes milliseconds to load a model, so after the first it sees only a sample.
enum { ALWAYS_JUDGED = 80, PERCENT_JUDGED = 6 };

bool rw_wants_judge(rw_tester *tester, const rw_specimen *specimen) {
    return tester->options.judge && specimen->dialect == &rw_onnx &&
           !rw_target_extends(tester, specimen->target, "native") &&
           (tester->judges_all || tester->judge_calls < 2 * ALWAYS_JUDGED ||
            rw_chance(tester, PERCENT_JUDGED));
}

const rw_tensor *rw_ask_judge(rw_tester *tester, rw_graph *graph, const rw_tensor *const *arguments,
                              rw_error *error) {
    int count = graph->results->input_count;
    rw_tensor **given = RW_NEW(graph->arena, rw_tensor *, count);
    rw_tensor *results = RW_NEW(graph->arena, rw_tensor, count);
    size_t size;
    char *model = rw_graph_save_bytes(graph, RW_ONNX_FORMAT, &size, error);
    if (!model) {
        error->status = RW_UNSUPPORTED;
        return NULL;
    }
    tester->judge_calls++;
    *error = (rw_error){RW_SYSTEM, "the judge gave no result and no reason"};
    bool has_run = tester->options.judge(tester->options.user, (rw_bytes){model, size}, arguments,
                                         (int)graph->parameters.count, given, count, error);
    free(model);
    for (int i = 0; i < count; i++) {
        has_run = has_run && given[i];
        if (has_run) {
            results[i] = *given[i];
            results[i].data =
                rw_duplicate(graph->arena, given[i]->data, rw_tensor_bytes(given[i]), 1);
        }
        rw_tensor_free(given[i]);
    }
    if (!has_run && error->status != RW_INVALID && error->status != RW_UNSUPPORTED)
        rw_unwind(tester->arena, error->status, "%s", error->message);
    return has_run ? results : NULL;
}
