// Whether the two sides of a rewrite give the same scalars, at a level of numerics.
#pragma once

#include "proving/scalars.h"

#include <rwc/rewrite.h>

typedef struct rw_solver rw_solver;
typedef struct rw_normal_forms rw_normal_forms;

typedef struct rw_assignment {
    const rw_scalar *variable, *number;
} rw_assignment;

// Fill in the first group of fields, and leave the rest zero.
typedef struct rw_question {
    rw_scalars *all;
    rw_solver *solver; // May be NULL.
    rw_numerics level;
    rw_conduct before, after;
    RW_ARRAY(const rw_scalar *) assumptions; // Each is true.

    rw_normal_forms *forms;
    rw_map growths;
    RW_ARRAY(rw_assignment) witness; // After a failure: data on which the sides may differ.
} rw_question;

// ---- decide.c. Each returns NULL for a proof, or else why there is none.

const char *rw_compare_conduct(rw_question *question);
const char *rw_compare_scalars(rw_question *question, const rw_scalar *before,
                               const rw_scalar *after);

// ---- polynomials.c

typedef enum rw_likeness {
    RW_UNLIKE, // Which proves nothing.
    RW_ALIKE,
    RW_ALIKE_BUT_CANCELS, // The second has large terms that cancel, and the first does not.
} rw_likeness;

// Compares normal forms. At the level `exact` only integers have one, and the scalars are spelled.
rw_likeness rw_compare_forms(rw_question *question, const rw_scalar *before,
                             const rw_scalar *after);

// ---- smt.c

typedef struct rw_query {
    const char *text; // Satisfiable if the sides can differ.
    RW_ARRAY(const rw_scalar *) variables;
    const char *unknowns; // The solver's names for those.
} rw_query;

// The first is about bits, and the second about real numbers, infinities and NaN.
rw_query rw_ieee_query(rw_question *question, const rw_scalar *before, const rw_scalar *after);
rw_query rw_real_query(rw_question *question, const rw_scalar *before, const rw_scalar *after);

// Sets the witness from the solver's values for the unknowns.
void rw_read_witness(rw_question *question, const rw_query *query, const char *values);

// ---- solver.c

typedef enum rw_answer { RW_UNSATISFIABLE, RW_SATISFIABLE, RW_TIMED_OUT, RW_NO_ANSWER } rw_answer;

// `program` is the path of z3, which starts at the first query. `seconds` is for all queries.
rw_solver *rw_solver_new(const char *program, double seconds);
void rw_solver_free(rw_solver *solver);

bool rw_solver_has_time(const rw_solver *solver);
void rw_solver_rewind(rw_solver *solver); // Gives it its time anew.

// If satisfiable, sets `values`, which last until the next query.
rw_answer rw_solve(rw_solver *solver, const rw_query *query, const char **values);
