// Runs each file in cases/TARGET through its target. They are hostile inputs, and past findings.
#include "targets.h"

#include "tests/support/files.h"
#include "tests/support/main.h"

#include <glib.h>

static char **cases;

START_TEST(case_does_no_harm) {
    g_autofree char *folder = g_path_get_dirname(cases[_i]), *name = g_path_get_basename(folder);
    g_autofree char *data = NULL;
    size_t size;
    ck_assert(g_file_get_contents(cases[_i], &data, &size, NULL));
    ck_assert_msg(size, "%s is empty", cases[_i]);
    fuzz_bench bench = open_bench();
    find_target(name)->run(&bench, (rw_bytes){data, size});
    close_bench(&bench);
}
END_TEST

Suite *test_suite(void) {
    g_autofree char *root = g_build_filename(g_getenv("RWC_SOURCE"), "tests/fuzz/cases", NULL);
    g_auto(GStrv) folders = list_folder(root);
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    for (char **folder = folders; *folder; folder++) {
        g_auto(GStrv) paths = list_folder(*folder);
        for (char **path = paths; *path; path++)
            g_strv_builder_add(all, *path);
    }
    cases = g_strv_builder_end(all);
    Suite *suite = suite_create("fuzz");
    TCase *tests = tcase_create("replay");
    tcase_add_loop_test(tests, case_does_no_harm, 0, (int)g_strv_length(cases));
    suite_add_tcase(suite, tests);
    return suite;
}
