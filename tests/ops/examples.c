// The examples in the prelude's declarations, which the library itself leaves out.
#include "tests/ops/suite.h"

#include <glib.h>
#include <rwc/testing.h>

extern const rw_rule_set prelude_examples;

START_TEST(examples_hold) {
    rw_context *context = rw_context_create(NULL);
    g_autoptr(GString) faults = g_string_new(NULL);
    for (int i = 0; i < prelude_examples.op_examples_count; i++) {
        const rw_op_examples *op = &prelude_examples.op_examples[i];
        rw_error error;
        for (int j = 0; j < op->example_count; j++)
            if (!rw_test_op_example(context, op, j, &error))
                g_string_append_printf(faults, "\n%s:%d: %s", op->file, op->examples[j].line,
                                       error.message);
    }
    rw_context_free(context);
    ck_assert_msg(!faults->len, "%.3000s", faults->str);
}
END_TEST

static bool has_example(const rw_op_declaration *op) {
    for (int i = 0; i < prelude_examples.op_examples_count; i++) {
        const rw_op_examples *other = &prelude_examples.op_examples[i];
        if (!strcmp(other->dialect, op->dialect) && !strcmp(other->name, op->name))
            return true;
    }
    return false;
}

// An expression cannot say how many outputs an op has, so cases/ and models/ test those ops.
START_TEST(each_onnx_op_that_runs_has_an_example) {
    rw_context *context = rw_context_create(NULL);
    const rw_op_declaration *op;
    bool runs;
    for (size_t i = 0; (op = rw_context_op(context, i, &runs)); i++)
        if (runs && !strcmp(op->dialect, "onnx") && !op->outputs->variadic)
            ck_assert_msg(has_example(op), "onnx.%s has no example", op->name);
    rw_context_free(context);
}
END_TEST

TCase *example_tests(void) {
    TCase *tests = tcase_create("examples");
    tcase_add_test(tests, examples_hold);
    tcase_add_test(tests, each_onnx_op_that_runs_has_an_example);
    return tests;
}
