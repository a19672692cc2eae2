#include "graph/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_cause(rw_error *error, const char *cause) {
    size_t length = strlen(error->message);
    snprintf(error->message + length, sizeof error->message - length, ": %.*s",
             (int)(sizeof error->message - length), cause);
}

bool rw_fail(rw_error *error, rw_status status, const char *format, ...) {
    if (!error)
        return false;
    error->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

bool rw_fail_within(rw_error *error, const char *format, ...) {
    if (!error)
        return false;
    rw_error cause = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    append_cause(error, cause.message);
    return false;
}
