// The standard layout of a rule file.
#pragma once

#include "dsl/diagnostics.h"

// NULL if the file has a syntax error.
GString *format_source(const source *file, diagnostics *report);

// Where `text` first departs from the file, or no place if it does not.
location first_difference(const source *file, const GString *text);
