// Diagnostics for a terminal.
#pragma once

#include "dsl/diagnostics.h"

// Each as `file:line:column: error: ...`, with its source line and a caret. The text is valid
// UTF-8 with no control codes. The caller frees it.
char *render_diagnostics(const diagnostics *report);
