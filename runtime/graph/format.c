#include "graph/arena.h"

#include <stdarg.h>
#include <stdio.h>

char *rw_format(rw_arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = rw_alloc(arena, (size_t)(unsigned)length + 1, 1);
    va_start(arguments, format);
    vsnprintf(text, (size_t)(unsigned)length + 1, format, arguments);
    va_end(arguments);
    return text;
}
