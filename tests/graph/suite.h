#pragma once

#include <check.h>

TCase *memory_tests(void);
TCase *shape_tests(void);
TCase *edge_tests(void);
