// From the cheapest way to a proof to the dearest: one expression, one normal form, the solver.
#include "proving/decide.h"

#include "terms/term.h"

#include <math.h>
#include <string.h>

static bool takes_risk(rw_question *question, const rw_scalar *risk) {
    for (size_t i = 0; i < question->before.risks.count; i++)
        if (rw_spelled(question->all, question->before.risks.items[i]) ==
            rw_spelled(question->all, risk))
            return true;
    rw_spend(question->all, (int64_t)question->before.risks.count);
    return false;
}

const char *rw_compare_conduct(rw_question *question) {
    const rw_conduct *before = &question->before, *after = &question->after;
    for (size_t i = 0; i < after->risks.count; i++)
        if (!takes_risk(question, after->risks.items[i]))
            return "the replacement may fail on data that the pattern takes";
    if (question->level != RW_ROUNDING)
        return NULL;
    if (after->coarsest > before->coarsest)
        return "the replacement computes in a coarser dtype";
    if (before->keeps_small_digits && !after->keeps_small_digits)
        return "the replacement may lose digits that Log1p or Expm1 keeps";
    if (after->has_inverse_half_power && !before->has_inverse_half_power)
        return "a power of -0.5 is 0 at -inf, where a root is NaN";
    return NULL;
}

// ---- Overflow, which real numbers do not show. This is an estimate, and can only cost a proof.

typedef struct growth {
    double reach; // Of the scalar, on inputs of ordinary size.
    double peak;  // Of any float on the way, as a share of the largest of its dtype.
} growth;

static double ordinary(rw_dtype dtype) {
    return dtype == RW_F16 ? 16 : 1e4;
}

static bool is_named(const rw_scalar *of, const char *const *names) {
    for (; *names; names++)
        if (!strcmp(of->name, *names))
            return true;
    return false;
}

static double opaque_reach(const rw_scalar *of, double first, double most) {
    static const char *const exponential[] = {"Exp", "Sinh", "Cosh", NULL};
    static const char *const bounded[] = {"Tanh", "Erf", "Sin", "Cos", "Softmax", NULL};
    const rw_scalar *last = of->arguments[of->count - 1];
    if (!strcmp(of->name, "Pow"))
        return pow(fmax(first, 1), last->kind == RW_S_NUMBER ? fabs(last->real) : most);
    return is_named(of, exponential) ? exp(first) : is_named(of, bounded) ? 1 : most;
}

static double number_reach(const rw_scalar *of) {
    double size = fabs(rw_dtype_is_float(of->dtype) ? of->real : (double)of->integer);
    return isfinite(size) ? size : 0;
}

static double inverse_reach(const rw_scalar *of) {
    while (of->kind == RW_S_CAST)
        of = of->arguments[0];
    return of->kind == RW_S_NUMBER && number_reach(of) ? 1 / number_reach(of) : ordinary(of->dtype);
}

static growth growth_of(rw_question *question, const rw_scalar *of);

static growth measure_growth(rw_question *question, const rw_scalar *of) {
    growth made = {0};
    double first = 0, total = 0, product = 1;
    for (int i = 0; i < of->count; i++) {
        growth part = growth_of(question, of->arguments[i]);
        made = (growth){fmax(made.reach, part.reach), fmax(made.peak, part.peak)};
        first = i ? first : part.reach;
        total += part.reach;
        product *= part.reach;
    }
    if (of->kind == RW_S_OP && !strcmp(of->name, "Sigmoid"))
        return (growth){1, made.peak};
    if (of->kind == RW_S_OP && (!strcmp(of->name, "Elu") || !strcmp(of->name, "Selu")))
        return (growth){2 * first + 2, made.peak};
    switch (of->kind) {
    case RW_S_OP: return growth_of(question, rw_unfolded(question->all, of));
    case RW_S_VARIABLE: made.reach = ordinary(of->dtype); break;
    case RW_S_NUMBER: return (growth){number_reach(of), 0};
    case RW_S_ADD:
    case RW_S_SUM: made.reach = total; break;
    case RW_S_MULTIPLY: made.reach = product; break;
    case RW_S_DIVIDE: made.reach = first * inverse_reach(of->arguments[1]); break;
    case RW_S_ROOT: made.reach = sqrt(first); break;
    case RW_S_OPAQUE: made.reach = opaque_reach(of, first, made.reach); break;
    default: break;
    }
    if (rw_dtype_is_float(of->dtype))
        made.peak = fmax(made.peak, made.reach / rw_dtype_largest(of->dtype));
    return made;
}

static growth growth_of(rw_question *question, const rw_scalar *of) {
    rw_map *known = &question->growths;
    known->arena = question->all->arena;
    growth *found = rw_map_get(known, of);
    if (!found) {
        growth made = measure_growth(question, of);
        rw_map_put(known, of, found = rw_duplicate(known->arena, &made, 1, sizeof made));
    }
    return *found;
}

static bool may_overflow(rw_question *question, const rw_scalar *before, const rw_scalar *after) {
    enum { SLACK = 16 };
    double peak = growth_of(question, after).peak;
    return peak > 1 && peak > SLACK * growth_of(question, before).peak;
}

// ---- Deciding

static const char *ask_solver(rw_question *question, rw_query query) {
    const char *values = NULL;
    switch (rw_solve(question->solver, &query, &values)) {
    case RW_UNSATISFIABLE: return NULL;
    case RW_TIMED_OUT: return "z3 ran out of time";
    case RW_NO_ANSWER: return "z3 gave no answer";
    default: break;
    }
    rw_read_witness(question, &query, values);
    return "the sides may differ for all that z3 knows of their ops";
}

const char *rw_compare_scalars(rw_question *question, const rw_scalar *before,
                               const rw_scalar *after) {
    if (before == after)
        return NULL;
    if (before->dtype != after->dtype)
        return "the sides have different dtypes";
    bool is_exact = question->level == RW_EXACT;
    const rw_scalar *old = rw_spelled(question->all, before),
                    *new = rw_spelled(question->all, after);
    if (old == new)
        return NULL;
    if (question->level == RW_ROUNDING && may_overflow(question, before, after))
        return "the replacement may overflow on ordinary input";
    rw_likeness likeness =
        is_exact ? rw_compare_forms(question, old, new) : rw_compare_forms(question, before, after);
    if (likeness == RW_ALIKE)
        return NULL;
    if (likeness == RW_ALIKE_BUT_CANCELS)
        return "the replacement has terms that cancel, and so may lose digits";
    if (!question->solver)
        return "it needs z3, which is not installed";
    if (is_exact || (question->level == RW_ROUNDING && !rw_dtype_is_float(before->dtype)))
        return ask_solver(question, rw_ieee_query(question, old, new));
    return ask_solver(question, rw_real_query(question, before, after));
}
