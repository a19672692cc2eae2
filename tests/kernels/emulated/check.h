// The part of libcheck that the kernels' tests use, for cross builds, which have no libcheck.
// A test runs as it is added, and the first failure ends the program.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef ONLY_TESTS
#define ONLY_TESTS "" // Those whose names have this in them.
#endif

typedef void Suite, TCase, SRunner;

#define START_TEST(name) static void name(int _i __attribute__((unused)))
#define END_TEST
#define ck_assert_msg(condition, ...)                                                              \
    ((condition) ? (void)0 : (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), exit(1)))
#define ck_assert(condition) ck_assert_msg(condition, "%s:%d: %s", __FILE__, __LINE__, #condition)

#define suite_create(name) NULL
#define tcase_create(name) NULL
#define suite_add_tcase(suite, tcase) ((void)(suite), (void)(tcase))
#define tcase_add_loop_test(tcase, test, first, end)                                               \
    for (int index = (first); strstr(#test, ONLY_TESTS) && index < (end); index++)                 \
    test(index)
#define tcase_add_test(tcase, test) tcase_add_loop_test(tcase, test, 0, 1)

#define srunner_create(suite) (suite)
#define srunner_run_all(runner, verbosity) (void)(runner)
#define srunner_ntests_failed(runner) 0
#define srunner_free(runner) (void)(runner)
