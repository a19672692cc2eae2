// Making a counterexample small, and its numbers plain.
#include "testing/tester.h"

#include <math.h>
#include <string.h>

enum { PATIENCE = 150, MAX_TIDIED_ELEMENTS = 200 };

static int64_t weight(const rw_specimen *specimen) {
    int64_t total = 8 * (int64_t)specimen->result_count;
    RW_EACH_PART (part, specimen) {
        const rw_input *input = &part->input;
        total += part->op ? part->attr_count
                          : 4 * rw_tensor_count(&input->tensor) + input->tensor.rank +
                                input->constant + input->hides_rank + !!input->hidden_sizes +
                                (input->tensor.dtype != RW_F32 && input->tensor.dtype != RW_I32);
    }
    return total;
}

static bool still_differs(rw_tester *tester, rw_specimen *specimen) {
    return rw_try_specimen(tester, specimen, false).outcome == RW_DIFFERED;
}

static void tidy_element(rw_tester *tester, rw_specimen *specimen, rw_tensor *tensor,
                         int64_t index) {
    const rw_tensor original = *tensor;
    double old = rw_tensor_real(tensor, index);
    const double plainer[] = {0, 1, -1, 2, round(old)};
    for (size_t i = 0; i < RW_COUNT(plainer) && plainer[i] != old; i++) {
        rw_copy_data(tester, tensor);
        rw_tensor_set_real(tensor, index, plainer[i]);
        if (still_differs(tester, specimen))
            return;
        *tensor = original;
    }
}

// Zeroes ever shorter runs of a long tensor.
static void clear_runs(rw_tester *tester, rw_specimen *specimen, rw_tensor *tensor) {
    int64_t count = rw_tensor_count(tensor), first = 0;
    size_t size = rw_dtype_size(tensor->dtype);
    for (int64_t length = count; length > 0; length /= 2) {
        const rw_tensor original = *tensor;
        int64_t cleared = length < count - first ? length : count - first;
        rw_copy_data(tester, tensor);
        memset((char *)tensor->data + first * size, 0, cleared * size);
        if (still_differs(tester, specimen))
            first += cleared;
        else
            *tensor = original;
    }
}

rw_specimen rw_shrink(rw_tester *tester, rw_specimen specimen) {
    bool is_example = specimen.is_example;
    specimen = rw_specimen_copy(tester, &specimen);
    specimen.is_example = is_example;
    for (int failures = 0; failures < PATIENCE; failures++) {
        rw_arena_mark mark = rw_arena_tell(tester->arena);
        rw_specimen smaller = rw_specimen_copy(tester, &specimen);
        for (int changes = rw_random_between(tester, 1, 2); changes > 0; changes--)
            rw_simplify(tester, &smaller);
        if (weight(&smaller) < weight(&specimen) && still_differs(tester, &smaller)) {
            specimen = smaller;
            failures = 0;
        } else {
            rw_arena_rewind(tester->arena, mark);
        }
    }
    rw_specimen usual = specimen;
    usual.target = rw_usual_target(tester->rule, specimen.dialect);
    if (!tester->rule->targets && still_differs(tester, &usual))
        specimen = usual;
    usual = rw_specimen_copy(tester, &specimen);
    rw_set_opset(tester, &usual, RW_USUAL_OPSET);
    if (still_differs(tester, &usual))
        specimen = usual;
    int budget = MAX_TIDIED_ELEMENTS;
    RW_EACH_INPUT (input, &specimen) {
        rw_tensor *tensor = &input->tensor;
        if (tensor->dtype && !input->pinned && rw_tensor_count(tensor) > MAX_TIDIED_ELEMENTS) {
            clear_runs(tester, &specimen, tensor);
            continue;
        }
        for (int64_t i = 0; tensor->dtype && !input->pinned && i < rw_tensor_count(tensor); i++)
            if (budget-- > 0)
                tidy_element(tester, &specimen, tensor, i);
    }
    return specimen;
}
