// The names that users give to things in C.
#pragma once

#include <stdbool.h>

// In some dialect of C, or else a macro that compilers define.
bool is_c_keyword(const char *word);

// By C itself, or by the code that rwc writes.
bool is_reserved_in_c(const char *name);

// `text`, changed as little as makes it a name that a program can define. g_free it.
char *global_c_name(const char *text);
