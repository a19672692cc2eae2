#pragma once

#include <check.h>

TCase *graph_tests(void);
TCase *example_tests(void);
