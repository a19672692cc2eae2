// Gathers from a table that a product's packed weights hold too.
#pragma once

#include "exec/step.h"

typedef struct rw_tied_table {
    rw_packed packed; // The table's rows are its columns.
    size_t lanes;
} rw_tied_table;

// Gives a product the table itself in place of a transposed copy.
void rw_tie_tables(rw_module *module, rw_arena *scratch);

// For a GatherV2. NULL unless it picks rows of such a table.
const rw_tied_table *rw_compile_tied_table(rw_compilation *compilation);
void rw_bind_tied_table(rw_binder *binder, const rw_tied_table *table);
