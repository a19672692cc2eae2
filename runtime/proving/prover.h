// What the two grades of proof share.
#pragma once

#include "proving/decide.h"
#include "proving/prove.h"
#include "proving/sexpr.h"
#include "testing/tester.h"

// The outcome of one grade.
typedef struct rw_grade {
    int proved;        // Cases or graphs.
    int set_aside;     // Graphs.
    char reason[1024]; // Why there is no proof; empty if nothing has failed.
} rw_grade;

// Each may offer the tester a counterexample.

// ---- all_shapes.c

void rw_prove_for_all_shapes(rw_tester *tester, rw_solver *solver, const rw_statements *statements,
                             rw_grade *grade);

// ---- some_shapes.c

// Adds one graph on which the rule fires to the grade.
void rw_prove_for_specimen(rw_tester *tester, rw_solver *solver, const rw_specimen *specimen,
                           rw_grade *grade);

// ---- prove.c

struct rw_statements {
    rw_arena *arena;
    rw_sexpr all;
};

void rw_store_scalar(rw_tensor *tensor, int64_t index, const rw_scalar *number);
