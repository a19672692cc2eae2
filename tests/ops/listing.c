// Holds docs/supported-ops.md against the op table.
#include "ops/evaluate.h"
#include "tests/ops/suite.h"

#include <glib.h>
#include <string.h>

enum { PAGE_WIDTH = 100 };

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void append_section(GString *page, const char *title, const rw_context *context, bool is_tf,
                           bool runs) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 1; i < context->ops.count; i++) {
        const rw_op *op = context->ops.items[i];
        bool is_standard = is_tf || !strcmp(op->dialect, RW_ONNX_DIALECT);
        if (!strcmp(op->dialect, RW_TF_DIALECT) == is_tf && rw_can_evaluate(op) == runs)
            g_ptr_array_add(names, g_strdup_printf("`%s%s%s`", is_standard ? "" : op->dialect,
                                                   is_standard ? "" : ".", op->name));
    }
    g_ptr_array_sort(names, compare_names);
    if (names->len)
        g_string_append_printf(page, "\n## %s\n", title);
    size_t column = PAGE_WIDTH;
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if (i && !strcmp(name, names->pdata[i - 1]))
            continue;
        bool wraps = column + 1 + strlen(name) > PAGE_WIDTH;
        column = (wraps ? 0 : column + 1) + strlen(name);
        g_string_append_printf(page, "%c%s", wraps ? '\n' : ' ', name);
    }
    if (names->len)
        g_string_append_c(page, '\n');
}

START_TEST(the_page_lists_every_op) {
    g_autofree char *path = g_build_filename(g_getenv("RWC_SOURCE"), "docs/supported-ops.md", NULL);
    g_autofree char *text = NULL;
    ck_assert(g_file_get_contents(path, &text, NULL, NULL));
    const char *sections = strstr(text, "\n## ");
    g_autoptr(GString) page = g_string_new_len(text, sections ? sections - text : -1);
    rw_context *context = rw_context_create(NULL);
    append_section(page, "TensorFlow ops that run", context, true, true);
    append_section(page, "TensorFlow ops that are only declared", context, true, false);
    append_section(page, "ONNX ops that run", context, false, true);
    append_section(page, "ONNX ops that are only declared", context, false, false);
    rw_context_free(context);
    if (g_getenv("RWC_UPDATE_DOCS"))
        ck_assert(g_file_set_contents(path, page->str, -1, NULL));
    else
        ck_assert_msg(!strcmp(text, page->str), "%s is stale: run again with RWC_UPDATE_DOCS=1",
                      path);
}
END_TEST

TCase *listing_tests(void) {
    TCase *tests = tcase_create("listing");
    tcase_add_test(tests, the_page_lists_every_op);
    return tests;
}
