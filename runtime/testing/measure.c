// The plain evaluation, watched: for what leaves the range of its dtype, and for how far rounding
// can move each element. The second is found by disturbing every op, down through meanings and
// bodies, so each element is measured against just the terms that it reads.
#include "graph/op_ids.h"
#include "ops/evaluate.h"
#include "testing/tester.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

// Each op may be off by so many epsilons.
enum { ROUNDINGS = 32, HALF_PRECISION_ROUNDINGS = 6, MAX_ELEMENTS = 1 << 20, DEPTHS = 32 };
static const double fast_error = 1.0 / 32, largest_term = 1e4;

typedef struct probe {
    rw_probe base;
    const rw_run *run;
    rw_run *notes; // NULL while it disturbs.
    bool is_original;
    rw_numerics numerics;
    int turn;
    uint64_t random;
    size_t next_step;
    int depth_of_move;           // Of the last call that has a quantizing op's move in its result.
    size_t steps_before[DEPTHS]; // As of the last call that ended at each depth.
    bool made; // The op that is being run has made its outputs itself, as one with a meaning does.
} probe;

static int64_t float_count(const rw_tensor *tensor) {
    return tensor && tensor->data && rw_dtype_is_float(tensor->dtype) ? rw_tensor_count(tensor) : 0;
}

static rw_tensor copy_of(rw_arena *arena, const rw_tensor *tensor) {
    rw_tensor copy = *tensor;
    copy.data = rw_duplicate(arena, tensor->data, rw_tensor_bytes(tensor), 1);
    return copy;
}

// A last digit must not become a whole step, so a disturbed run takes these from the plain one.
static bool is_step(const rw_evaluation *call, const rw_tensor *output) {
    if (rw_dtype_is_float(output->dtype))
        return (call->node->op->traits & RW_DISCONTINUOUS) && call->node->op->key != RW_OP_DivNoNan;
    for (int i = 0; output->dtype <= RW_BOOL && i < call->input_count; i++)
        if (float_count(call->inputs[i]))
            return true;
    return false;
}

static bool quantizes(const rw_evaluation *call) {
    return (call->node->op->traits & RW_OVERLOOKS_DIGITS) && call->output_count &&
           rw_dtype_is_integer(call->outputs->dtype) && rw_dtype_size(call->outputs->dtype) <= 2;
}

// ---- Taking notes

static bool has_only_finite_inputs(const rw_evaluation *call) {
    for (int i = 0; i < call->input_count; i++)
        for (int64_t j = 0, count = float_count(call->inputs[i]); j < count; j++)
            if (!isfinite(rw_tensor_real(call->inputs[i], j)))
                return false;
    return true;
}

static void note_output(probe *self, const rw_evaluation *call, const rw_tensor *output) {
    rw_run *notes = self->notes;
    bool has_infinity = false;
    for (int64_t i = 0, count = float_count(output); i < count; i++) {
        double size = fabs(rw_tensor_real(output, i));
        notes->left_the_reals |= !isfinite(size);
        has_infinity |= isinf(size);
        // The hardware's flags know nothing of float16, and a zero may be what is left of a
        // product.
        notes->left_the_range |= output->dtype == RW_F16 && (isinf(size) || size < 0x1p-14);
    }
    if (!has_infinity || !has_only_finite_inputs(call))
        return;
    if (!strcmp(call->node->op->name, "Cast"))
        notes->cast_overflowed |= call->node->graph == notes->graph;
    else if (!self->made)
        notes->overflowed |= !fetestexcept(FE_DIVBYZERO);
}

// The steps in a quantizing op's meaning are free to move.
static void note_end(probe *self, const rw_evaluation *call) {
    int depth = call->depth < DEPTHS ? call->depth : DEPTHS - 1;
    size_t first = 0, count = self->notes->steps.count;
    for (int outer = 0; outer <= depth; outer++)
        first = self->steps_before[outer] > first ? self->steps_before[outer] : first;
    for (size_t i = first; quantizes(call) && i < count; i++)
        self->notes->steps.items[i].dtype = RW_UNKNOWN_DTYPE;
    self->steps_before[depth] = count;
}

static bool run_plainly(probe *self, rw_evaluation *call) {
    rw_arena *arena = self->run->graph->arena;
    feclearexcept(FE_DIVBYZERO);
    if (!self->made && !rw_evaluate_call(call))
        return false;
    for (int i = 0; i < call->output_count; i++) {
        note_output(self, call, &call->outputs[i]);
        if (self->is_original && !self->made && is_step(call, &call->outputs[i]))
            RW_PUSH(arena, self->notes->steps, copy_of(arena, &call->outputs[i]));
    }
    for (int i = 0; i < call->input_count; i++)
        self->notes->had_empty_operand |= call->inputs[i] && !rw_tensor_count(call->inputs[i]);
    note_end(self, call);
    return true;
}

// ---- Disturbing

// From -1 to 1.
static double random_share(probe *self) {
    self->random = self->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(self->random >> 40) / 0x1p23 - 1;
}

// The error is a share of the element or of its term, if there are terms. A result may also
// underflow. A zero becomes positive, as a root may be taken of it.
static void disturb(probe *self, rw_tensor *tensor, const rw_tensor *terms, bool is_result) {
    rw_dtype dtype = tensor->dtype;
    int64_t count = float_count(tensor);
    if (!count)
        return;
    double error = rw_dtype_epsilon(dtype) *
                   (rw_dtype_size(dtype) == 2 ? HALF_PRECISION_ROUNDINGS : ROUNDINGS);
    error = self->numerics == RW_FAST ? fmax(error, fast_error) : error;
    double least = is_result ? ldexp(2, -ilogb(rw_dtype_largest(dtype))) : 0;
    for (int64_t i = 0; i < count; i++) {
        double element = rw_tensor_real(tensor, i), share = random_share(self);
        double term = terms ? fabs(rw_tensor_real(terms, i)) : 0;
        double size = fmax(error * fmax(fabs(element), term <= largest_term ? term : 0), least);
        if (isfinite(element))
            rw_tensor_set_real(tensor, i, element + (element == 0 ? fabs(share) : share) * size);
    }
}

// An exponent may have to be whole, and a position is no term.
static bool can_disturb(const rw_op *op, int operand) {
    return !operand || !((op->traits & RW_SAMPLES) || op->key == RW_OP_Pow);
}

// Relu(x) and Sigmoid(x) are also spelled with sums, in which x is a term.
static bool reads_terms(const rw_op *op) {
    return (op->traits & RW_ELEMENTWISE) &&
           !(op->traits & (RW_ADDS | RW_MULTIPLIES | RW_SINGULAR)) && op->key != RW_OP_Exp &&
           op->key != RW_OP_SelectV2 && op->key != RW_OP_Cast;
}

static void disturb_beside(probe *self, const rw_evaluation *call, rw_tensor *output,
                           const rw_tensor *term) {
    rw_tensor terms = rw_tensor_header(RW_F64, output->rank, output->sizes);
    rw_refit_data(&(rw_tester){.arena = call->scratch}, &terms, term, 0);
    disturb(self, output, &terms, true);
}

static void disturb_output(probe *self, const rw_evaluation *call, rw_tensor *output) {
    const rw_op *op = call->node->op;
    if (op->key == RW_OP_LogSoftmax) {
        // It is defined by the logarithm of a sum whose largest term is 1.
        rw_tensor one = rw_tensor_header(RW_F64, 0, NULL);
        one.data = &(double){1};
        disturb_beside(self, call, output, &one);
    } else if (!reads_terms(op)) {
        disturb(self, output, NULL, true);
    }
    for (int i = 0; reads_terms(op) && float_count(output) && i < call->input_count; i++)
        if (float_count(call->inputs[i]))
            disturb_beside(self, call, output, call->inputs[i]);
}

// All up, then all down, then each its own way.
static void move_one_step(probe *self, rw_tensor *output) {
    int64_t high = (int64_t)rw_dtype_largest(output->dtype);
    int64_t low = rw_dtype_is_unsigned(output->dtype) ? 0 : -high - 1;
    for (int64_t i = 0, count = rw_tensor_count(output); i < count; i++) {
        bool rises = self->turn < 2 ? self->turn == 0 : random_share(self) > 0;
        int64_t moved = rw_tensor_integer(output, i) + (rises ? 1 : -1);
        if (moved >= low && moved <= high)
            rw_tensor_set_integer(output, i, moved);
    }
}

// A quantizing op casts numbers that are whole, and a disturbance must not truncate those.
static void repeat_step(const rw_tensor *plain, const rw_evaluation *call, rw_tensor *output) {
    if (rw_tensor_same_type(plain, output) && rw_tensor_bytes(plain))
        memcpy(output->data, plain->data, rw_tensor_bytes(plain));
    bool rounds = !plain->dtype && call->node->op->key == RW_OP_Cast;
    for (int64_t i = 0, count = rounds ? rw_tensor_count(output) : 0; i < count; i++)
        rw_tensor_set_real(output, i, rint(rw_tensor_real(call->inputs[0], i)));
}

static bool run_disturbed(probe *self, rw_evaluation *call) {
    const rw_op *op = call->node->op;
    rw_tensor *first = call->outputs;
    bool moves = op->semantics->moved_inputs;
    const rw_tensor **inputs = RW_NEW(call->scratch, const rw_tensor *, call->input_count);
    for (int i = 0; i < call->input_count; i++) {
        inputs[i] = call->inputs[i];
        if (moves || !float_count(inputs[i]) || !can_disturb(op, i))
            continue;
        rw_tensor *copy = RW_NEW(call->scratch, rw_tensor, 1);
        *copy = copy_of(call->scratch, inputs[i]);
        disturb(self, copy, NULL, false);
        inputs[i] = copy;
    }
    rw_evaluation disturbed = *call;
    disturbed.inputs = inputs;
    if (!rw_evaluate_call(&disturbed))
        return false;
    for (rw_tensor *output = first; output < first + call->output_count; output++) {
        if (self->numerics != RW_FAST && is_step(call, output) &&
            self->next_step < self->run->steps.count)
            repeat_step(&self->run->steps.items[self->next_step++], &disturbed, output);
        if (!moves)
            disturb_output(self, call, output);
    }
    return true;
}

// ---- Standing between the interpreter and the ops

static bool admits(rw_probe *base, rw_evaluation *call) {
    const probe *self = (probe *)base;
    for (int i = 0; i < call->output_count; i++) {
        int64_t count = rw_tensor_count(&call->outputs[i]);
        self->run->tester->work += count + 20;
        if (count > MAX_ELEMENTS)
            return rw_fail(call->error, RW_UNSUPPORTED, "its result is too large to be tested");
    }
    const char *fault =
        self->notes && call->node->graph == self->run->graph
            ? rw_why_invalid(call->node, call->inputs, call->outputs, self->is_original)
            : NULL;
    return !fault || rw_fail(call->error, RW_INVALID, "%s", fault);
}

static bool evaluate_call(rw_probe *base, rw_evaluation *call, bool is_made) {
    probe *self = (probe *)base;
    self->made = is_made;
    if (self->notes)
        return run_plainly(self, call);
    if (!is_made && !run_disturbed(self, call))
        return false;
    // One quantizing op may be made of another, and then still moves by one step.
    bool has_moved = self->depth_of_move > call->depth;
    if (quantizes(call) && !has_moved)
        move_one_step(self, call->outputs);
    if (quantizes(call) || has_moved)
        self->depth_of_move = call->depth;
    return true;
}

static bool evaluate(probe *self, rw_tensor *results, rw_error *error) {
    const rw_run *run = self->run;
    self->base = (rw_probe){admits, evaluate_call};
    return rw_evaluate_probed(&self->base, run->graph, run->arguments, results, run->graph->arena,
                              error);
}

bool rw_measure(rw_run *run, bool is_original, rw_error *error) {
    run->results = RW_NEW(run->graph->arena, rw_tensor, run->graph->results->input_count);
    bool done = evaluate(&(probe){.run = run, .notes = run, .is_original = is_original},
                         run->results, error);
    run->left_the_range |= fetestexcept(FE_OVERFLOW | FE_UNDERFLOW) != 0;
    return done;
}

bool rw_disturb(const rw_run *run, rw_numerics numerics, int turn, rw_tensor *results) {
    rw_error error;
    probe self = {
        .run = run, .numerics = numerics, .turn = turn, .random = rw_hash(&turn, sizeof turn, 0)};
    return evaluate(&self, results, &error);
}
