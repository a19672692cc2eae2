#include "tests/rewrite/suite.h"

#include "tests/support/main.h"

static void add(Suite *suite, const char *name, void (*fill)(TCase *)) {
    TCase *tests = tcase_create(name);
    fill(tests);
    suite_add_tcase(suite, tests);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("rewrite");
    add(suite, "cases", add_data_cases);
    add(suite, "random", add_random_graphs);
    add(suite, "large", add_large_graphs);
    return suite;
}
