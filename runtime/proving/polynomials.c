// A normal form for scalars: a sum of coefficients times powers of atoms, where an atom is a
// variable or another function of normal forms. Integer coefficients wrap. A float coefficient is a
// real number with a bound on its error, since constants have been rounded.
#include "proving/decide.h"
#include "terms/term.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// How much more error a coefficient may have after the rewrite than before.
enum { ERROR_GROWTH = 16 };

typedef struct factor {
    int atom, power;
} factor;

typedef struct coefficient {
    double value, error;
    uint64_t bits;
} coefficient;

typedef struct monomial {
    const factor *factors; // By atom.
    int count;
    coefficient times;
} monomial;

// A float is not finite if and only if one of its spoilers holds, overflow apart. Spoiler 2a says
// that atom a is not finite, and 2a + 1 that its inverse is not. So x - x is not 0, nor x / x 1.
typedef struct polynomial {
    rw_dtype dtype;
    monomial *terms; // In order. Those that have cancelled stay, for their errors.
    int count;
    const int *spoilers; // In order.
    int spoiler_count;
} polynomial;

typedef struct atom {
    int kind; // An rw_scalar_kind, or GROUP.
    const char *name;
    rw_dtype dtype;          // For a float, always RW_F32.
    const rw_scalar *itself; // Or NULL, if it is known by its arguments.
    const polynomial **arguments;
    int count, id;
} atom;
enum { GROUP = -1 }; // A divisor of several terms.

struct rw_normal_forms {
    rw_scalars *all;
    rw_arena *arena;
    rw_numerics level;
    rw_map known;
    rw_table atoms;
};

// ---- Coefficients

static coefficient real_coefficient(double value, double error) {
    return (coefficient){value, error + fabs(value) * DBL_EPSILON, 0};
}

static coefficient plus(coefficient a, coefficient b) {
    coefficient sum = real_coefficient(a.value + b.value, a.error + b.error);
    sum.bits = a.bits + b.bits;
    return sum;
}

static coefficient times(coefficient a, coefficient b) {
    coefficient product =
        real_coefficient(a.value * b.value, fabs(a.value) * b.error + fabs(b.value) * a.error);
    product.bits = a.bits * b.bits;
    return product;
}

static coefficient inverse(coefficient of) {
    return real_coefficient(1 / of.value, of.error / of.value / of.value);
}

static const coefficient one = {1, 0, 1}, minus_one = {-1, 0, UINT64_MAX}, zero = {0, 0, 0};

static bool near(rw_dtype dtype, coefficient a, coefficient b) {
    if (!rw_dtype_is_float(dtype))
        return !((a.bits - b.bits) << (64 - 8 * rw_dtype_size(dtype)));
    return isfinite(a.error + b.error) && fabs(a.value - b.value) <= a.error + b.error;
}

static bool has_cancelled(const polynomial *of, int index) {
    return near(of->dtype, of->terms[index].times, zero);
}

// ---- Arithmetic

static int compare_monomials(const void *left, const void *right) {
    const monomial *a = left, *b = right;
    for (int i = 0; i < a->count && i < b->count; i++) {
        factor x = a->factors[i], y = b->factors[i];
        if (x.atom != y.atom || x.power != y.power)
            return x.atom != y.atom ? x.atom - y.atom : x.power - y.power;
    }
    return a->count - b->count;
}

static polynomial *with_room(rw_normal_forms *forms, rw_dtype dtype, int64_t count) {
    rw_spend(forms->all, count + 1);
    polynomial *made = RW_NEW(forms->arena, polynomial, 1);
    *made = (polynomial){dtype, .terms = RW_NEW(forms->arena, monomial, count + 1)};
    return made;
}

static polynomial *collected(polynomial *of) {
    qsort(of->terms, (size_t)of->count, sizeof *of->terms, compare_monomials);
    int kept = 0;
    for (int i = 0; i < of->count; i++)
        if (kept && !compare_monomials(&of->terms[kept - 1], &of->terms[i]))
            of->terms[kept - 1].times = plus(of->terms[kept - 1].times, of->terms[i].times);
        else
            of->terms[kept++] = of->terms[i];
    of->count = kept;
    return of;
}

static int compare_integers(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static void gather_spoilers(rw_normal_forms *forms, polynomial *into,
                            const polynomial *const *parts, int count) {
    int total = 0, kept = 0;
    for (int i = 0; i < count; i++)
        total += parts[i]->spoiler_count;
    rw_spend(forms->all, total / 4);
    int *all = RW_NEW(forms->arena, int, total + 1);
    for (int i = 0, next = 0; i < count; i++)
        for (int j = 0; j < parts[i]->spoiler_count; j++)
            all[next++] = parts[i]->spoilers[j];
    qsort(all, (size_t)total, sizeof *all, compare_integers);
    for (int i = 0; i < total; i++)
        if (!kept || all[kept - 1] != all[i])
            all[kept++] = all[i];
    into->spoilers = all;
    into->spoiler_count = kept;
}

static polynomial *constant(rw_normal_forms *forms, rw_dtype dtype, coefficient value) {
    polynomial *made = with_room(forms, dtype, 1);
    made->terms[made->count++] = (monomial){.times = value};
    return made;
}

static polynomial *sum(rw_normal_forms *forms, const polynomial *const *parts, int count) {
    int64_t total = 0;
    for (int i = 0; i < count; i++)
        total += parts[i]->count;
    polynomial *made = with_room(forms, parts[0]->dtype, total);
    for (int i = 0; i < count; i++)
        for (int j = 0; j < parts[i]->count; j++)
            made->terms[made->count++] = parts[i]->terms[j];
    gather_spoilers(forms, made, parts, count);
    return collected(made);
}

static monomial monomial_product(rw_normal_forms *forms, const monomial *a, const monomial *b) {
    enum { HIGHEST_POWER = 1 << 16 };
    factor *factors = RW_NEW(forms->arena, factor, a->count + b->count + 1);
    int count = 0;
    for (int i = 0, j = 0; i < a->count || j < b->count;) {
        bool takes_a = j == b->count || (i < a->count && a->factors[i].atom <= b->factors[j].atom);
        factor next = takes_a ? a->factors[i++] : b->factors[j++];
        if (j < b->count && b->factors[j].atom == next.atom)
            next.power += b->factors[j++].power;
        if (abs(next.power) > HIGHEST_POWER)
            RW_GIVE_UP(forms->arena, "a power is too high");
        if (next.power)
            factors[count++] = next;
    }
    rw_spend(forms->all, count / 4);
    return (monomial){factors, count, times(a->times, b->times)};
}

static polynomial *product(rw_normal_forms *forms, const polynomial *a, const polynomial *b) {
    polynomial *made = with_room(forms, a->dtype, (int64_t)a->count * b->count);
    for (int i = 0; i < a->count; i++)
        for (int j = 0; j < b->count; j++)
            made->terms[made->count++] = monomial_product(forms, &a->terms[i], &b->terms[j]);
    gather_spoilers(forms, made, (const polynomial *[]){a, b}, 2);
    return collected(made);
}

static polynomial *scaled(rw_normal_forms *forms, const polynomial *of, coefficient by) {
    return product(forms, of, constant(forms, of->dtype, by));
}

// ---- Comparing

static rw_likeness compare_polynomials(const polynomial *a, const polynomial *b) {
    if (a->spoiler_count != b->spoiler_count)
        return RW_UNLIKE;
    for (int i = 0; i < a->spoiler_count; i++)
        if (a->spoilers[i] != b->spoilers[i])
            return RW_UNLIKE;
    rw_likeness likeness = RW_ALIKE;
    double epsilon = rw_dtype_epsilon(a->dtype);
    for (int i = 0, j = 0; i < a->count || j < b->count;) {
        int order = i == a->count   ? 1
                    : j == b->count ? -1
                                    : compare_monomials(&a->terms[i], &b->terms[j]);
        coefficient old = order <= 0 ? a->terms[i++].times : zero;
        coefficient new = order >= 0 ? b->terms[j++].times : zero;
        if (!near(a->dtype, old, new))
            return RW_UNLIKE;
        if (rw_dtype_is_float(a->dtype) &&
            new.error > ERROR_GROWTH *(old.error + epsilon * fabs(old.value)))
            likeness = RW_ALIKE_BUT_CANCELS;
    }
    return likeness;
}

// ---- Atoms

static bool same_atom(const void *item, const void *key) {
    const atom *a = item, *b = key;
    if (a->kind != b->kind || a->dtype != b->dtype || a->itself != b->itself ||
        a->count != b->count || strcmp(a->name, b->name) != 0)
        return false;
    for (int i = 0; i < a->count; i++) {
        rw_dtype x = a->arguments[i]->dtype, y = b->arguments[i]->dtype;
        if ((x != y && !(rw_dtype_is_float(x) && rw_dtype_is_float(y))) ||
            compare_polynomials(a->arguments[i], b->arguments[i]) != RW_ALIKE)
            return false;
    }
    return true;
}

// It leaves out the coefficients, which need only be near.
static uint64_t hash_atom(const atom *of) {
    uint64_t hash = rw_hash_text(of->name) + rw_hash_pointer(of->itself) + (uint64_t)of->kind;
    for (int i = 0; i < of->count; i++) {
        const polynomial *argument = of->arguments[i];
        for (int j = 0; j < argument->count; j++)
            if (argument->terms[j].count && !has_cancelled(argument, j))
                hash = rw_hash(argument->terms[j].factors,
                               argument->terms[j].count * sizeof(factor), hash);
        hash++;
    }
    return hash;
}

static polynomial *atom_power(rw_normal_forms *forms, rw_dtype dtype, atom outline, int power) {
    outline.dtype = rw_dtype_is_float(dtype) ? RW_F32 : dtype;
    uint64_t hash = hash_atom(&outline);
    const atom *found = rw_table_find(&forms->atoms, hash, same_atom, &outline);
    if (!found) {
        outline.id = (int)forms->atoms.count;
        found = rw_duplicate(forms->arena, &outline, 1, sizeof outline);
        rw_table_add(&forms->atoms, forms->arena, hash, (void *)found);
    }
    polynomial *made = constant(forms, dtype, one);
    made->terms->factors =
        rw_duplicate(forms->arena, &(factor){found->id, power}, 1, sizeof(factor));
    made->terms->count = 1;
    if (rw_dtype_is_float(dtype) && forms->level == RW_ROUNDING) {
        made->spoilers =
            rw_duplicate(forms->arena, &(int){2 * found->id + (power < 0)}, 1, sizeof(int));
        made->spoiler_count = 1;
    }
    return made;
}

static polynomial *atom_of_one(rw_normal_forms *forms, int kind, const char *name,
                               const polynomial *argument, int power) {
    const polynomial **arguments = RW_NEW(forms->arena, const polynomial *, 1);
    *arguments = argument;
    return atom_power(forms, argument->dtype,
                      (atom){kind, name, .arguments = arguments, .count = 1}, power);
}

// That of the first term that has not cancelled, or else 1.
static coefficient leading(const polynomial *of) {
    for (int i = 0; i < of->count; i++)
        if (!has_cancelled(of, i))
            return of->terms[i].times;
    return one;
}

// Whether it is one term that hides no division, so that it is 0 where one of its atoms is.
static bool is_plain_product(const polynomial *of) {
    if (of->count != 1 || has_cancelled(of, 0))
        return false;
    for (int i = 0; i < of->spoiler_count; i++)
        if (of->spoilers[i] % 2 || of->spoiler_count != of->terms->count)
            return false;
    return true;
}

static polynomial *reciprocal(rw_normal_forms *forms, const polynomial *of) {
    coefficient scale = inverse(leading(of));
    if (!is_plain_product(of))
        return scaled(forms, atom_of_one(forms, GROUP, "", scaled(forms, of, scale), -1), scale);
    polynomial *made = constant(forms, of->dtype, scale);
    factor *factors = RW_NEW(forms->arena, factor, of->terms->count + 1);
    int *spoilers = RW_NEW(forms->arena, int, of->spoiler_count + 1);
    for (int i = 0; i < of->terms->count; i++)
        factors[i] = (factor){of->terms->factors[i].atom, -of->terms->factors[i].power};
    for (int i = 0; i < of->spoiler_count; i++)
        spoilers[i] = of->spoilers[i] + 1;
    made->terms->factors = factors;
    made->terms->count = of->terms->count;
    made->spoilers = spoilers;
    made->spoiler_count = of->spoiler_count;
    return made;
}

static const polynomial *root(rw_normal_forms *forms, const polynomial *of) {
    if (!is_plain_product(of) || of->terms->count || of->terms->times.value < 0)
        return atom_of_one(forms, RW_S_ROOT, "", of, 1);
    double value = sqrt(of->terms->times.value);
    return constant(forms, of->dtype, real_coefficient(value, of->terms->times.error / value));
}

static const polynomial *odd_function(rw_normal_forms *forms, const char *name,
                                      const polynomial *of) {
    coefficient sign = leading(of).value < 0 ? minus_one : one;
    return scaled(forms, atom_of_one(forms, RW_S_OPAQUE, name, scaled(forms, of, sign), 1), sign);
}

// ---- Scalars

static const polynomial *number(rw_normal_forms *forms, const rw_scalar *of) {
    // A constant may come of a few roundings, each of half an epsilon.
    double roundings = rw_dtype_size(of->dtype) < 4 ? 1 : 2;
    return constant(
        forms, of->dtype,
        rw_dtype_is_float(of->dtype)
            ? real_coefficient(of->real, fabs(of->real) * roundings * rw_dtype_epsilon(of->dtype))
            : (coefficient){.bits = (uint64_t)of->integer});
}

static const polynomial *with_dtype(rw_normal_forms *forms, const polynomial *of, rw_dtype dtype) {
    polynomial *made = rw_duplicate(forms->arena, of, 1, sizeof *of);
    made->dtype = dtype;
    return made;
}

// NULL if the scalar is an atom.
static const polynomial *combine(rw_normal_forms *forms, const rw_scalar *of,
                                 const polynomial **parts) {
    bool is_float = rw_dtype_is_float(of->dtype);
    switch (of->kind) {
    case RW_S_ADD:
    case RW_S_SUM: return sum(forms, parts, of->count);
    case RW_S_MULTIPLY: return product(forms, parts[0], parts[1]);
    case RW_S_NEGATE: return scaled(forms, parts[0], minus_one);
    case RW_S_DIVIDE:
        return is_float ? product(forms, parts[0], reciprocal(forms, parts[1])) : NULL;
    case RW_S_ROOT: return root(forms, parts[0]);
    case RW_S_ROUNDED: return is_float ? parts[0] : NULL;
    case RW_S_CAST:
        return is_float && rw_dtype_is_float(parts[0]->dtype)
                   ? with_dtype(forms, parts[0], of->dtype)
                   : NULL;
    case RW_S_OPAQUE:
        return !strcmp(of->name, "Erf") || !strcmp(of->name, "Tanh")
                   ? odd_function(forms, of->name, parts[0])
                   : NULL;
    default: return NULL;
    }
}

static const polynomial *normal_form(rw_normal_forms *forms, const rw_scalar *of);

static const polynomial *new_normal_form(rw_normal_forms *forms, const rw_scalar *of) {
    bool is_float = rw_dtype_is_float(of->dtype);
    if (of->steps || of->kind == RW_S_VARIABLE || (is_float && forms->level == RW_EXACT) ||
        (is_float && of->kind == RW_S_NUMBER && !isfinite(of->real)))
        return atom_power(forms, of->dtype,
                          (atom){.name = "", .itself = rw_spelled(forms->all, of)}, 1);
    if (of->kind == RW_S_NUMBER)
        return number(forms, of);
    if (of->kind == RW_S_OP && !rw_is_piecewise(of))
        return normal_form(forms, rw_unfolded(forms->all, of));
    const polynomial **parts = RW_NEW(forms->arena, const polynomial *, of->count);
    for (int i = 0; i < of->count; i++)
        parts[i] = normal_form(forms, of->arguments[i]);
    const polynomial *combined = combine(forms, of, parts);
    return combined
               ? combined
               : atom_power(forms, of->dtype,
                            (atom){of->kind, of->name, .arguments = parts, .count = of->count}, 1);
}

static const polynomial *normal_form(rw_normal_forms *forms, const rw_scalar *of) {
    const polynomial *found = rw_map_get(&forms->known, of);
    if (!found)
        rw_map_put(&forms->known, of, (void *)(found = new_normal_form(forms, of)));
    return found;
}

rw_likeness rw_compare_forms(rw_question *question, const rw_scalar *before,
                             const rw_scalar *after) {
    rw_arena *arena = question->all->arena;
    if (!question->forms) {
        question->forms = RW_NEW(arena, rw_normal_forms, 1);
        *question->forms =
            (rw_normal_forms){question->all, arena, question->level, .known = {.arena = arena}};
    }
    const polynomial *old = normal_form(question->forms, before);
    rw_likeness likeness = compare_polynomials(old, normal_form(question->forms, after));
    return likeness == RW_ALIKE_BUT_CANCELS && question->level == RW_FAST ? RW_ALIKE : likeness;
}
