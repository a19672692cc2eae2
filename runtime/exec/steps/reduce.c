// Steps for Sum, Mean, Max, Min and _ByteMean over constant axes.
#include "exec/steps/body.h"
#include "exec/steps/kinds.h"
#include "exec/steps/widen.h"
#include "ops/support/operands.h"

// Columns are dealt out in multiples of this.
enum { COLUMN_UNIT = 64 };

// Folds the middle axis of a dense [outer, length, inner], in `parts` pieces with a result each.
typedef struct reduction {
    const rw_view *input, *output;
    const rw_view *zero; // For an input of bytes.
    size_t outer, length, inner, parts;
    size_t bands; // How many pieces the inner axis is cut into.
    size_t tasks;
    rw_fold fold;
    float divisor;
} reduction;

static void fold_piece(const rw_run *run, const reduction *step, size_t piece) {
    size_t result = piece / step->bands, outer = result / step->parts;
    rw_span part = rw_share(step->length, 1, step->parts, result % step->parts);
    rw_span band = rw_share(step->inner, COLUMN_UNIT, step->bands, piece % step->bands);
    size_t first = (outer * step->length + part.first) * step->inner + band.first;
    float *output = (float *)rw_view_data(run, step->output) + result * step->inner + band.first;
    if (step->input->dtype != RW_F32) {
        const rw_byte_windows bytes = {{.pixel_stride = step->inner, band.count},
                                       (const uint8_t *)rw_view_data(run, step->input) + first,
                                       .zero = rw_byte_at(run, step->zero),
                                       step->input->dtype == RW_I8};
        run->kernels->sum_bytes(output, &bytes, (rw_span){0, part.count}, step->divisor);
        return;
    }
    rw_rows job = {.input = (const float *)rw_view_data(run, step->input) + first,
                   .output = output,
                   .input_stride = step->inner,
                   .rows = step->inner == 1 ? 1 : part.count,
                   .columns = step->inner == 1 ? part.count : band.count};
    (step->inner == 1 ? run->kernels->fold_rows : run->kernels->fold_columns)(&job, step->fold,
                                                                              step->divisor);
}

static void reduce_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)scratch;
    const reduction *step = state;
    rw_span pieces = rw_share(step->outer * step->parts * step->bands, 1, step->tasks, index);
    if (step->inner == 1 && step->parts == 1 && step->input->dtype == RW_F32) {
        rw_rows job = {(const float *)rw_view_data(run, step->input) + pieces.first * step->length,
                       (float *)rw_view_data(run, step->output) + pieces.first,
                       step->length,
                       1,
                       pieces.count,
                       step->length};
        run->kernels->fold_rows(&job, step->fold, step->divisor);
        return;
    }
    for (size_t piece = pieces.first; piece < pieces.first + pieces.count; piece++)
        fold_piece(run, step, piece);
}

static void add_step(rw_binder *binder, const reduction *step) {
    rw_add_step(binder, (rw_step){.task = reduce_task,
                                  .tasks = step->tasks,
                                  .state = rw_duplicate(binder->arena, step, 1, sizeof *step),
                                  .flops = (double)(step->outer * step->length * step->inner)});
}

// With few results, cutting the folded axis leaves each core the rows that it has just written.
static void bind_fold(rw_binder *binder, reduction step) {
    size_t count = step.outer * step.length * step.inner;
    step.tasks = rw_count_tasks(binder, 3 * (double)count / (double)binder->kernels->lanes, count);
    step.parts = step.bands = 1;
    size_t cuts = step.outer < step.tasks ? rw_parts(step.tasks, step.outer) : 1;
    if (cuts == 1 || step.length < 8 * cuts) {
        step.bands = rw_lesser(cuts, rw_parts(step.inner, COLUMN_UNIT));
        add_step(binder, &step);
        return;
    }
    reduction partial = step;
    partial.parts = step.length = cuts;
    partial.divisor = 1;
    partial.output = step.input = rw_bind_temporary(binder, step.outer * cuts * step.inner);
    add_step(binder, &partial);
    step.tasks = 1;
    add_step(binder, &step);
}

// Short rows are first folded several abreast.
static void bind_wide_fold(rw_binder *binder, reduction step) {
    size_t abreast = step.inner == 1 ? 1 : rw_rows_to_join(step.length, step.inner);
    if (abreast > 1 && step.length >= 16 * abreast) {
        reduction wide = step;
        wide.length /= abreast;
        wide.inner *= abreast;
        wide.divisor = 1;
        wide.output = step.input = rw_bind_temporary(binder, wide.outer * wide.inner);
        bind_fold(binder, wide);
        step.length = abreast;
    }
    bind_fold(binder, step);
}

static size_t product(const int64_t *sizes, size_t first, size_t end) {
    return (size_t)rw_count_sizes((int)(end - first), sizes + first);
}

// The neighbouring folded axes with the most elements, since those leave the least for the others.
// Axes of size 1 do not part them.
static rw_span longest_run(const rw_view *view, uint32_t folded) {
    rw_span best = {0};
    size_t most = 0, first = 0;
    for (size_t axis = 0; axis < (size_t)view->rank; axis++) {
        if (!(folded >> axis & 1) && view->sizes[axis] != 1)
            first = axis + 1;
        else if (folded >> axis & 1 && product(view->sizes, first, axis + 1) >= most) {
            best = (rw_span){first, axis + 1 - first};
            most = product(view->sizes, first, axis + 1);
        }
    }
    return best;
}

static bool bind_reduction(rw_binder *binder) {
    const rw_op *op = binder->node->op;
    const rw_tensor *axes = rw_input_constant(binder, 1);
    int rank = rw_input_shape(binder, 0)->rank;
    uint32_t folded = 0;
    bool has_bytes = op->key == RW_OP__ByteMean;
    if (!(has_bytes || rw_is_f32(binder->node)) || !axes ||
        !rw_resolve_axes(axes, rank, true, &folded, NULL) || !folded)
        return false;
    reduction step = {.output = rw_bind_input(binder, 0, RW_DENSE),
                      .zero = has_bytes ? rw_bind_input(binder, 2, RW_DENSE) : NULL,
                      .fold = op->key == RW_OP_Max   ? RW_FOLD_MAX
                              : op->key == RW_OP_Min ? RW_FOLD_MIN
                                                     : RW_FOLD_SUM};
    rw_view left = *step.output;
    for (rw_span run = longest_run(&left, folded); run.count;) {
        size_t end = run.first + run.count;
        step.input = step.output;
        step.outer = product(left.sizes, 0, run.first);
        step.length = product(left.sizes, run.first, end);
        step.inner = product(left.sizes, end, (size_t)rank);
        step.divisor = op->key == RW_OP_Mean || has_bytes ? (float)step.length : 1;
        for (size_t axis = run.first; axis < end; axis++) {
            left.sizes[axis] = 1;
            folded &= ~(1u << axis);
        }
        run = longest_run(&left, folded);
        step.output = run.count ? rw_bind_temporary(binder, step.outer * step.inner)
                                : rw_bind_output(binder, 0, RW_DENSE);
        bind_wide_fold(binder, step);
    }
    return true;
}

const rw_step_kind rw_reduction_step = {.bind = bind_reduction};
