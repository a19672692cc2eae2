// Whether two graphs give the same results, at a numerics level.
#include "testing/tester.h"

#include <math.h>
#include <stdio.h>

enum { DISTURBANCES = 48, PLAIN_ROUNDINGS = 4, CLOSE_ROUNDINGS = 64, CLOSE_HALF_ROUNDINGS = 12 };

// The sizes of ordinary numbers but for 0. Float16 has room for little more than 1.
typedef struct range {
    double low, high;
} range;
static const range ordinary = {1e-10, 1e4}, ordinary_halves = {0x1p-4, 4}, modest = {0.005, 10};
static const double fast_share_of_peak = 1.0 / 64;

typedef struct comparison {
    rw_run before, after;
    rw_numerics numerics;
    bool has_ordinary_inputs;
    bool is_ordinary;    // The constants are too.
    bool hides_infinity; // A NaN may become an infinity, of which a later node can make anything.
    bool has_set_aside;
    bool is_judged;   // Other runtimes approximate functions to a few epsilons of 1.
    double **spreads; // For each element of each result: how far a disturbance has moved it.
    int turns;
} comparison;

// ---- The data

static bool lies_within(const rw_tensor *tensor, range sizes) {
    int64_t count = tensor->data && tensor->dtype <= RW_BOOL ? rw_tensor_count(tensor) : 0;
    for (int64_t i = 0; i < count; i++) {
        double size = fabs(rw_tensor_real(tensor, i));
        if (size != 0 && !(size >= sizes.low && size <= sizes.high))
            return false;
    }
    return true;
}

// Whoever widens a float16 does so because it is too large to compute with.
static bool has_wide_floats(const rw_graph *graph) {
    RW_EACH_NODE (node, graph) {
        rw_dtype dtype = node->output_count ? node->outputs->facts.dtype : RW_UNKNOWN_DTYPE;
        if (node->input_count && (dtype == RW_F32 || dtype == RW_F64))
            return true;
    }
    return false;
}

static bool is_ordinary(const comparison *self, const rw_tensor *tensor) {
    bool is_cramped = tensor->dtype == RW_F16 && !has_wide_floats(self->before.graph);
    return lies_within(tensor, is_cramped ? ordinary_halves : ordinary);
}

static void survey_data(comparison *self) {
    const rw_graph *graph = self->before.graph;
    self->has_ordinary_inputs = true;
    for (size_t i = 0; i < graph->parameters.count; i++) {
        const rw_tensor *argument = self->before.arguments[i];
        self->has_ordinary_inputs &=
            self->numerics == RW_FAST ? lies_within(argument, modest) : is_ordinary(self, argument);
    }
    self->is_ordinary = self->has_ordinary_inputs;
    RW_EACH_NODE (node, graph) {
        const rw_tensor *constant = node->input_count ? NULL : node->outputs->facts.constant;
        if (constant && rw_dtype_is_float(constant->dtype))
            self->is_ordinary &= is_ordinary(self, constant);
    }
}

// ---- Elements

static bool are_equal(const rw_tensor *a, const rw_tensor *b, int64_t index) {
    if (!rw_dtype_is_float(a->dtype))
        return rw_tensor_integer(a, index) == rw_tensor_integer(b, index);
    double left = rw_tensor_real(a, index), right = rw_tensor_real(b, index);
    return left == right || (isnan(left) && isnan(right));
}

static int64_t comparable_count(const rw_tensor *a, const rw_tensor *b) {
    return a->data && b->data && a->dtype <= RW_BOOL ? rw_tensor_count(a) : 0;
}

static double finite_peak(const rw_tensor *tensor) {
    double peak = 0;
    for (int64_t i = 0, count = comparable_count(tensor, tensor); i < count; i++)
        if (isfinite(rw_tensor_real(tensor, i)))
            peak = fmax(peak, fabs(rw_tensor_real(tensor, i)));
    return peak;
}

bool rw_tensors_close(const rw_tensor *a, const rw_tensor *b) {
    if (!rw_tensor_same_type(a, b))
        return false;
    double tolerance = finite_peak(a) * rw_dtype_epsilon(a->dtype) *
                       (rw_dtype_size(a->dtype) == 2 ? CLOSE_HALF_ROUNDINGS : CLOSE_ROUNDINGS);
    for (int64_t i = 0, count = comparable_count(a, b); i < count; i++)
        if (!are_equal(a, b, i) &&
            (tolerance == 0 || !(fabs(rw_tensor_real(a, i) - rw_tensor_real(b, i)) <= tolerance)))
            return false;
    return true;
}

static void disturb_once(comparison *self) {
    rw_arena *arena = self->before.graph->arena;
    int count = self->before.graph->results->input_count;
    if (!self->spreads) {
        self->spreads = RW_NEW(arena, double *, count);
        for (int i = 0; i < count; i++)
            self->spreads[i] = RW_NEW(arena, double, rw_tensor_count(&self->before.results[i]));
    }
    rw_tensor *moved = RW_NEW(arena, rw_tensor, count);
    if (!rw_disturb(&self->before, self->numerics, self->turns++, moved))
        return;
    for (int i = 0; i < count; i++) {
        const rw_tensor *plain = &self->before.results[i];
        int64_t size =
            rw_tensor_same_type(plain, &moved[i]) ? comparable_count(plain, &moved[i]) : 0;
        for (int64_t j = 0; j < size; j++) {
            double distance = fabs(rw_tensor_real(&moved[i], j) - rw_tensor_real(plain, j));
            self->spreads[i][j] = isnan(distance) ? INFINITY : fmax(self->spreads[i][j], distance);
        }
    }
}

static bool is_within_rounding(comparison *self, int result, int64_t index, double distance) {
    while (!self->spreads || self->spreads[result][index] < distance) {
        if (self->turns == DISTURBANCES)
            return false;
        disturb_once(self);
    }
    return true;
}

// Whether the level says anything of an element that was `before` and is `after`.
static bool is_promised(const comparison *self, double before, double after) {
    bool left_the_range = self->before.left_the_range || self->after.left_the_range;
    if (self->numerics == RW_FAST)
        return self->has_ordinary_inputs && !self->before.left_the_reals && isfinite(before) &&
               (self->is_ordinary || !left_the_range);
    if (self->hides_infinity)
        return false;
    if (isinf(before) && self->before.cast_overflowed)
        return true;
    if (isinf(before) && self->before.overflowed)
        return false;
    // An empty sum is 0 whatever it is taken of, and no longer once it is regrouped.
    if (isfinite(before) && !isfinite(after))
        return self->has_ordinary_inputs || !(left_the_range || self->before.had_empty_operand);
    return (self->is_ordinary || !left_the_range) && !(isfinite(before) && self->before.overflowed);
}

static bool element_agrees(comparison *self, int result, const rw_tensor *changed, int64_t index,
                           double allowance) {
    const rw_tensor *original = &self->before.results[result];
    if (are_equal(original, changed, index))
        return true;
    if (self->numerics == RW_EXACT)
        return false;
    double before = rw_tensor_real(original, index), after = rw_tensor_real(changed, index);
    double distance = isfinite(after) ? fabs(after - before) : INFINITY;
    if (!rw_dtype_is_float(original->dtype))
        distance = fmax(distance, 1);
    if (isfinite(before)
            ? distance <= PLAIN_ROUNDINGS * rw_dtype_epsilon(original->dtype) * fabs(before)
            : !isfinite(after))
        return true;
    if (!is_promised(self, before, after)) {
        self->has_set_aside = true;
        return true;
    }
    return isfinite(before) && is_within_rounding(self, result, index, distance - allowance);
}

// ---- Results

static const char *position_text(rw_arena *arena, const rw_tensor *tensor, int64_t index) {
    const char *text = "]";
    for (int axis = tensor->rank; axis-- > 0; index /= tensor->sizes[axis])
        text = rw_format(arena, "%s%lld%s", axis ? ", " : " at [",
                         (long long)(index % tensor->sizes[axis]), text);
    return tensor->rank ? text : "";
}

// NULL if they agree. The two phrases say where each value is from.
static const char *describe_difference(comparison *self, const rw_tensor *results,
                                       const char *first, const char *second) {
    rw_arena *arena = self->before.graph->arena;
    int count = self->before.graph->results->input_count;
    for (int i = 0; i < count; i++) {
        const rw_tensor *before = &self->before.results[i], *after = &results[i];
        const char *subject = count == 1 ? "the result" : rw_format(arena, "result %d", i);
        if (!rw_tensor_same_type(before, after))
            return rw_format(arena, "%s is %s %s and %s %s", subject,
                             rw_tensor_type_text(before).text, first,
                             rw_tensor_type_text(after).text, second);
        double allowance = self->numerics == RW_FAST ? fast_share_of_peak * finite_peak(before) : 0;
        allowance += self->is_judged ? PLAIN_ROUNDINGS * rw_dtype_epsilon(before->dtype) : 0;
        for (int64_t j = 0, size = comparable_count(before, after); j < size; j++)
            if (!element_agrees(self, i, after, j, allowance))
                return rw_format(arena, "%s%s is %s %s and %s %s", subject,
                                 position_text(arena, before, j), rw_number_text(arena, before, j),
                                 first, rw_number_text(arena, after, j), second);
    }
    return NULL;
}

static bool is_vacuous(const rw_run *run) {
    for (int i = 0; i < run->graph->results->input_count; i++) {
        const rw_tensor *result = &run->results[i];
        for (int64_t j = 0, count = rw_tensor_count(result); j < count; j++)
            if (!comparable_count(result, result) || isfinite(rw_tensor_real(result, j)))
                return false;
    }
    return true;
}

static void conclude(rw_trial *trial, rw_outcome outcome, const char *subject, const char *rest) {
    trial->outcome = outcome;
    snprintf(trial->reason, sizeof trial->reason, "%.100s%.900s", subject, rest);
}

static bool has_users_op(const rw_graph *graph) {
    RW_EACH_NODE (node, graph) {
        if (node->op->is_user_op)
            return true;
    }
    return false;
}

// Each of its results is held against our own of the original, which has the tolerances. No two
// runtimes are exactly alike, and where it differs on standard ops alone, it cannot tell.
static void consult_judge(comparison *self, rw_graph *original, rw_graph *rewritten,
                          rw_trial *trial) {
    rw_tester *tester = self->before.tester;
    rw_error error;
    self->is_judged = true;
    self->numerics = self->numerics == RW_EXACT ? RW_ROUNDING : self->numerics;
    const rw_tensor *results = rw_ask_judge(tester, original, self->before.arguments, &error);
    const char *difference =
        results ? describe_difference(self, results, "by the ops' meanings", "for the judge")
                : NULL;
    if (difference && !has_users_op(original))
        return;
    if (results && !difference) {
        results = rw_ask_judge(tester, rewritten, self->before.arguments, &error);
        difference =
            results
                ? describe_difference(self, results, "before the rewrite", "after, for the judge")
            : error.status == RW_INVALID
                ? rw_format(original->arena, "the judge refuses the replacement: %s", error.message)
                : NULL;
    }
    if (!results)
        snprintf(tester->judges_excuse, sizeof tester->judges_excuse, "%.250s", error.message);
    trial->was_judged = results;
    tester->judges_all |= difference != NULL;
    if (difference)
        conclude(trial, RW_DIFFERED, "", difference);
    else if (results)
        trial->outcome = RW_AGREED;
}

void rw_compare_results(rw_tester *tester, const rw_instance *instance, rw_graph *rewritten,
                        bool asks_judge, rw_trial *trial) {
    comparison self = {.before = {tester, instance->graph, .arguments = instance->arguments},
                       .after = {tester, rewritten, .arguments = instance->arguments},
                       .numerics = tester->rule->numerics};
    rw_error error;
    if (!rw_measure(&self.before, true, &error)) {
        conclude(trial, RW_NOT_COMPARED, "the pattern cannot run: ", error.message);
        return;
    }
    trial->pattern_ran = true;
    trial->is_vacuous = is_vacuous(&self.before);
    survey_data(&self);
    self.hides_infinity = self.before.left_the_reals && trial->fired_inside;
    bool can_run = rw_measure(&self.after, false, &error);
    const char *difference =
        can_run ? describe_difference(&self, self.after.results, "before the rewrite", "after")
                : NULL;
    if (!can_run) {
        bool is_wrong =
            error.status == RW_INVALID && (self.numerics != RW_FAST || self.has_ordinary_inputs);
        conclude(trial, is_wrong ? RW_DIFFERED : RW_NOT_COMPARED,
                 "the replacement cannot run: ", error.message);
    } else if (difference) {
        conclude(trial, RW_DIFFERED, "", difference);
    } else if (self.has_set_aside) {
        conclude(trial, RW_NOT_COMPARED, "",
                 "the two sides differ only on data that is not ordinary");
    } else {
        trial->outcome = RW_AGREED;
    }
    // Runtimes differ among themselves on other data.
    if (asks_judge && trial->outcome != RW_DIFFERED && self.is_ordinary && !trial->is_vacuous &&
        !self.before.left_the_reals && !self.before.had_empty_operand)
        consult_judge(&self, instance->graph, rewritten, trial);
}
