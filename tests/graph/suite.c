#include "tests/graph/suite.h"

#include "tests/support/main.h"

Suite *test_suite(void) {
    Suite *suite = suite_create("graph");
    suite_add_tcase(suite, memory_tests());
    suite_add_tcase(suite, shape_tests());
    suite_add_tcase(suite, edge_tests());
    return suite;
}
