#pragma once

#include <check.h>

TCase *graph_tests(void);
