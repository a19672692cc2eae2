// One verdict from the two grades of proof and the tester's search, which runs beside them.
#include "proving/prover.h"

#include <glib.h>

typedef struct prover {
    rw_watcher watcher;
    const rw_statements *statements;
    rw_solver *solver;
    rw_grade all_shapes, some_shapes;
    GHashTable *seen; // The hashes of the specimens.
} prover;

rw_statements *rw_statements_read(const char *text, rw_error *error) {
    rw_arena *arena = rw_arena_create(error);
    rw_statements *made = NULL;
    if (arena &&
        RW_TRY(arena, error,
               made = rw_duplicate(arena, &(rw_statements){arena, rw_read_sexprs(arena, text)}, 1,
                                   sizeof *made)))
        return made;
    rw_arena_free(arena);
    return NULL;
}

void rw_statements_free(rw_statements *statements) {
    if (statements)
        rw_arena_free(statements->arena);
}

void rw_store_scalar(rw_tensor *tensor, int64_t index, const rw_scalar *number) {
    if (rw_dtype_is_float(tensor->dtype))
        rw_tensor_set_real(tensor, index, number->real);
    else
        rw_tensor_set_integer(tensor, index, number->integer);
}

static bool holds(const rw_grade *grade) {
    return grade->proved && !*grade->reason;
}

static void begin(rw_watcher *watcher, rw_tester *tester) {
    prover *self = (prover *)watcher;
    rw_prove_for_all_shapes(tester, self->solver, self->statements, &self->all_shapes);
    // The case that was too hard may be one that the tester never makes.
    if (self->solver && !rw_solver_has_time(self->solver) && !holds(&self->all_shapes))
        self->some_shapes = self->all_shapes;
    if (self->solver)
        rw_solver_rewind(self->solver);
}

static void fired(rw_watcher *watcher, rw_tester *tester, const rw_specimen *specimen) {
    prover *self = (prover *)watcher;
    if (holds(&self->all_shapes) || *self->some_shapes.reason)
        return;
    if (g_hash_table_add(self->seen, GSIZE_TO_POINTER(rw_specimen_hash(tester, specimen))))
        rw_prove_for_specimen(tester, self->solver, specimen, &self->some_shapes);
}

static rw_proof verdict_of(const prover *self, const rw_test_result *tested) {
    static const char in_theory[] = " (it holds under the assumptions of a proof)";
    const rw_grade *all = &self->all_shapes, *some = &self->some_shapes;
    if (tested->verdict == RW_RULE_IS_WRONG)
        return (rw_proof){RW_REFUTED,
                          .reason = g_strconcat(tested->message, holds(all) ? in_theory : "", NULL),
                          .counterexample = g_strdup(tested->counterexample)};
    if (tested->verdict != RW_RULE_FAILS_EXAMPLE && holds(all))
        return (rw_proof){RW_PROVED, .count = all->proved};
    if (tested->verdict != RW_RULE_PASSES)
        return (rw_proof){RW_NOT_PROVED, .reason = g_strdup(tested->message)};
    if (holds(some) && some->proved >= some->set_aside)
        return (rw_proof){RW_PROVED_FOR_SHAPES, some->proved, some->set_aside,
                          .reason = g_strdup(all->reason)};
    return (rw_proof){RW_NOT_PROVED,
                      .reason = g_strdup(*some->reason ? some->reason
                                                       : "most graphs on which it fired are too "
                                                         "large, or have extreme constants")};
}

bool rw_prove_rule(const rw_context *context, const rw_rule *rule, const rw_statements *statements,
                   const rw_proof_options *options, rw_proof *proof, rw_error *error) {
    prover self = {{begin, fired},
                   statements,
                   .solver =
                       options->solver ? rw_solver_new(options->solver, options->seconds) : NULL};
    self.seen = g_hash_table_new(NULL, NULL);
    rw_test_result *tested = rw_test_watched(context, rule, &options->search, &self.watcher, error);
    rw_solver_free(self.solver);
    g_hash_table_unref(self.seen);
    if (!tested)
        return false;
    *proof = verdict_of(&self, tested);
    rw_test_result_free(tested);
    return true;
}

void rw_proof_clear(rw_proof *proof) {
    g_free(proof->reason);
    g_free(proof->counterexample);
}
