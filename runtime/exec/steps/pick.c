// Steps that pick among elements: gathers by constant indices, and the places of extremes.
#include "exec/contract/tied.h"
#include "exec/steps/kinds.h"
#include "ops/support/vectorize.h"
#include "ops/support/walk.h"
#include "ops/support/wide.h"

#include <string.h>

// Each works along the middle axis of a dense [outer, length, inner].
typedef struct picking {
    const rw_view *input, *output;
    rw_slab slab;
    const int64_t *indices;
    size_t index_count, tasks;
    rw_fold fold;
} picking;

static void gather_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)scratch;
    const picking *step = state;
    size_t inner = (size_t)step->slab.inner, count = step->index_count;
    rw_span share = rw_share((size_t)step->slab.outer * count, 1, step->tasks, index);
    const float *from = rw_view_data(run, step->input);
    float *to = (float *)rw_view_data(run, step->output) + share.first * inner;
    from += share.first / count * (size_t)step->slab.length * inner;
    for (size_t left = share.count, next = share.first % count; left; left--, to += inner) {
        if (inner == 1)
            *to = from[step->indices[next]];
        else
            memcpy(to, from + (size_t)step->indices[next] * inner, inner * sizeof *to);
        if (++next == count) {
            next = 0;
            from += (size_t)step->slab.length * inner;
        }
    }
}

static void add_step(rw_binder *binder, picking step, rw_task *task, size_t most_tasks) {
    step.input = rw_bind_input(binder, 0, RW_DENSE);
    step.output = rw_bind_output(binder, 0, RW_DENSE);
    size_t elements = rw_view_count(step.indices ? step.output : step.input);
    step.tasks = rw_count_tasks(binder, (double)elements, most_tasks);
    rw_add_step(binder, (rw_step){.task = task,
                                  .tasks = step.tasks,
                                  .state = rw_duplicate(binder->arena, &step, 1, sizeof step)});
}

static int axis_of(const rw_tensor *axis, const rw_tensor *input) {
    int64_t number = rw_tensor_integer(axis, 0);
    return (int)(number < 0 ? number + input->rank : number);
}

typedef struct compiled_gather {
    const rw_tied_table *table; // May be NULL.
} compiled_gather;

static const void *compile_gather(rw_compilation *compilation) {
    const compiled_gather compiled = {rw_compile_tied_table(compilation)};
    return rw_duplicate(compilation->arena, &compiled, 1, sizeof compiled);
}

// An index that is out of range is left for the plain evaluation to report.
static bool bind_gather(rw_binder *binder) {
    const rw_tied_table *table = ((const compiled_gather *)binder->compiled)->table;
    if (table) {
        rw_bind_tied_table(binder, table);
        return true;
    }
    const rw_tensor *given = rw_input_constant(binder, 1), *axis = rw_input_constant(binder, 2);
    if (!given || !axis || rw_node_int(binder->node, "batch_dims"))
        return false;
    const rw_tensor input = rw_input_type(binder, 0);
    picking step = {.slab = rw_slab_around(&input, axis_of(axis, &input)),
                    .index_count = (size_t)rw_tensor_count(given)};
    int64_t *indices = RW_NEW(binder->arena, int64_t, step.index_count);
    for (size_t i = 0; i < step.index_count; i++) {
        indices[i] = rw_tensor_integer(given, (int64_t)i);
        if (indices[i] < 0 || indices[i] >= step.slab.length)
            return false;
    }
    step.indices = indices;
    if (step.index_count == 1) {
        rw_view part =
            rw_view_slice(rw_bind_input(binder, 0, RW_STRIDED), axis_of(axis, &input), *indices, 1);
        rw_alias_reshaped(binder, 0, &part);
    } else if (rw_is_f32(binder->node)) {
        add_step(binder, step, gather_task, (size_t)step.slab.outer * step.index_count);
    }
    return step.index_count == 1 || rw_is_f32(binder->node);
}

static float sign_of(const picking *step) {
    return step->fold == RW_FOLD_MAX ? 1 : -1;
}

// The first of equals wins, and NaN is passed over.
static size_t place_of_extreme(const float *row, size_t count, float sign) {
    size_t place = 0;
    while (place < count && isnan(row[place]))
        place++;
    if (place == count)
        return 0;
    float best = sign * row[place];
    for (size_t i = place + 1; i < count; i++) {
        float value = sign * row[i];
        place = value > best ? i : place;
        best = value > best ? value : best;
    }
    return place;
}

enum { ABREAST = 256 };

static void places_in_rows(const rw_run *run, const picking *step, const float *row, size_t count,
                           int32_t *places) {
    size_t length = (size_t)step->slab.length;
    float best[ABREAST];
    run->kernels->fold_rows(&(rw_rows){row, best, length, 1, count, length}, step->fold, 1);
    for (size_t i = 0; i < count; i++, row += length) {
        size_t place = 0;
        while (place + 1 < length && islessgreater(row[place], best[i]))
            place++;
        places[i] =
            (int32_t)(isnan(best[i]) ? place_of_extreme(row, length, sign_of(step)) : place);
    }
}

// For neighbouring results, whose elements lie side by side.
static void places_in_columns(const picking *step, const float *from, size_t count,
                              int32_t *restrict places) {
    float best[ABREAST], sign = sign_of(step);
    for (size_t j = 0; j < count; j++) {
        best[j] = NAN;
        places[j] = 0;
    }
    for (int32_t i = 0; i < step->slab.length; i++, from += step->slab.inner)
        for (size_t j = 0; j < count; j++) {
            float value = sign * from[j];
            bool wins = !(value <= best[j]) & !isnan(value);
            best[j] = wins ? value : best[j];
            places[j] += (i - places[j]) & -(int32_t)wins;
        }
}

static void extreme_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)scratch;
    const picking *step = state;
    size_t length = (size_t)step->slab.length, inner = (size_t)step->slab.inner;
    rw_span share = rw_share(rw_view_count(step->output), 1, step->tasks, index);
    const float *input = rw_view_data(run, step->input);
    rw_tensor output = {.dtype = step->output->dtype, .data = rw_view_data(run, step->output)};
    for (size_t i = share.first, end = i + share.count, count; i < end; i += count) {
        const float *from = input + i / inner * length * inner + i % inner;
        int32_t places[ABREAST];
        count = rw_lesser(end - i, inner == 1 ? ABREAST : rw_lesser(inner - i % inner, ABREAST));
        if (inner == 1)
            places_in_rows(run, step, from, count, places);
        else
            places_in_columns(step, from, count, places);
        rw_convert(output.dtype, rw_element_at(&output, (int64_t)i), RW_I32, places, 1,
                   (int64_t)count);
    }
}

static bool bind_extreme(rw_binder *binder) {
    const rw_tensor *axis = rw_input_constant(binder, 1), input = rw_input_type(binder, 0);
    if (!axis || input.dtype != RW_F32 || input.sizes[axis_of(axis, &input)] > INT32_MAX)
        return false;
    picking step = {.slab = rw_slab_around(&input, axis_of(axis, &input)),
                    .fold = binder->node->op->key == RW_OP_ArgMax ? RW_FOLD_MAX : RW_FOLD_MIN};
    add_step(binder, step, extreme_task, (size_t)(step.slab.outer * step.slab.inner));
    return true;
}

const rw_step_kind rw_gather_step = {.compile = compile_gather, .bind = bind_gather};
const rw_step_kind rw_extreme_step = {.bind = bind_extreme};
