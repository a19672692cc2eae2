// Short rows, such as pixels of three channels, leave most of a vector idle. These join several.
#pragma once

#include "exec/step.h"

// How many of `rows` rows to take as one, which divides `rows`. 1 if they are long enough.
size_t rw_rows_to_join(size_t rows, size_t columns);

// For simplified views of equal sizes, of which the last is written. An operand that repeats from
// row to row is first copied out to the new length.
void rw_widen_rows(rw_binder *binder, rw_view *views, int count);
