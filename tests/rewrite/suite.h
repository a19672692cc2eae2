#pragma once

#include <check.h>

void add_data_cases(TCase *tests);
void add_random_graphs(TCase *tests);
void add_large_graphs(TCase *tests);
