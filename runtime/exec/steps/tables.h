// Work that depends on nothing but one byte has 256 results, which are computed once.
#pragma once

#include "exec/steps/body.h"

// Replaces as much of the end of the body's program as it can by a table. The node must give the
// body's result as bytes.
void rw_tabulate_body(rw_compilation *compilation, rw_compiled_body *body, bool has_tile);
