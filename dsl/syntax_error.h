// Saying what the parser expected.
#pragma once

#include "dsl/diagnostics.h"
#include "dsl/lexer.h"

// The parser has read the item from `first` up to `found`. With `cut_short`, `found` belongs to the
// next item or ends the file.
void report_syntax_error(diagnostics *report, const void *parser, const token *first,
                         const token *found, bool cut_short);
