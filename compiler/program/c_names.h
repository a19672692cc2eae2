// The names that users give to things in C.
#pragma once

#include <stdbool.h>

// By C itself, or by the code that rwc writes.
bool is_reserved_in_c(const char *name);

// `text`, changed as little as makes it a name that a program can define. g_free it.
char *global_c_name(const char *text);
