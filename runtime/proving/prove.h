// Proving a rule. This is part of rwgraph, and not of librwc, which starts no programs.
#pragma once

#include <rwc/testing.h>

// What `rwc --statements` printed of a rule set.
typedef struct rw_statements rw_statements;
rw_statements *rw_statements_read(const char *text, rw_error *error);
void rw_statements_free(rw_statements *statements);

typedef struct rw_proof_options {
    rw_test_options search;
    const char *solver; // The path of z3, or NULL to do without.
    double seconds;     // How long z3 may take over each grade of proof.
} rw_proof_options;

typedef enum rw_proof_verdict {
    RW_PROVED,
    RW_PROVED_FOR_SHAPES,
    RW_REFUTED,
    RW_NOT_PROVED,
} rw_proof_verdict;

typedef struct rw_proof {
    rw_proof_verdict verdict;
    int count;            // Of the cases, or the graphs, that the proof covers.
    int set_aside;        // Graphs that it does not.
    char *reason;         // Why the verdict is no better; NULL if it is RW_PROVED.
    char *counterexample; // An `example` clause, or NULL.
} rw_proof;

// Threads may share the context and the statements.
bool rw_prove_rule(const rw_context *context, const rw_rule *rule, const rw_statements *statements,
                   const rw_proof_options *options, rw_proof *proof, rw_error *error);
void rw_proof_clear(rw_proof *proof);
