// Filling in an rw_error. Each returns false, so that a caller can `return rw_fail(...)`.
#pragma once

#include <rwc/base.h>

#define RW_PRINTF(position) __attribute__((format(printf, position, (position) + 1)))

RW_PRINTF(3) bool rw_fail(rw_error *error, rw_status status, const char *format, ...);

// Puts a place, such as a file or a node, and ": " before the message already there.
RW_PRINTF(2) bool rw_fail_within(rw_error *error, const char *format, ...);
