// What every libcheck program shares.
#pragma once

#include <check.h>

// Each program defines this; main() runs it.
Suite *test_suite(void);
