// The step for _Attention. A few rows of scores at a time go from one product through the softmax
// to the other, and never leave the cache.
#include "exec/steps/body.h"
#include "exec/steps/kinds.h"

enum { QUERIES, KEYS, VALUES };

// Rows are cut at multiples of a product's tile. A block's scores should fit the first cache, but
// long rows do better to spread each pass over the keys among more of them.
enum { ROW_UNIT = 12, BLOCK_FLOATS = 6144, LEAST_BLOCK_ROWS = 48 };

typedef struct attention {
    const rw_view *queries, *keys, *values, *output; // Each [planes..., rows, columns].
    const rw_body *adjustment;                       // Of the scores; may be NULL.
    float scale;
    rw_packed packed_keys, packed_values;
    size_t planes, bands, tasks; // A plane's rows are cut into bands.
    size_t rows, block_rows, score_stride;
} attention;

static float *plane_of(const rw_run *run, const rw_view *view, size_t plane) {
    return (float *)rw_view_data(run, view) + rw_view_locate(view, view->rank - 2, plane);
}

static size_t row_stride(const rw_view *view) {
    return (size_t)view->strides[view->rank - 2];
}

static void pack_plane(const rw_run *run, const rw_packed *packed, const rw_view *view,
                       size_t plane) {
    bool transposed = !rw_view_has_layout(view, RW_LINES);
    run->kernels->pack(packed, (rw_span){0, packed->depth}, plane_of(run, view, plane),
                       transposed ? (size_t)view->strides[view->rank - 1] : row_stride(view),
                       transposed);
}

static void attend(const rw_run *run, const attention *step, size_t plane, rw_span band,
                   rw_gemm *scoring, rw_gemm *mixing) {
    rw_operand operands[RW_MAX_OPERANDS];
    if (step->adjustment)
        rw_body_operands_in_plane(run, step->adjustment, plane, operands);
    float *scores = scoring->sink.data;
    size_t stride = step->score_stride, keys = scoring->right.columns;
    for (size_t row = band.first; row < band.first + band.count; row += step->block_rows) {
        size_t rows = rw_lesser(step->block_rows, band.first + band.count - row);
        scoring->left = plane_of(run, step->queries, plane) + row * scoring->left_stride;
        run->kernels->gemm(scoring, rows, (rw_span){0, keys});
        if (step->adjustment)
            run->kernels->program(&step->adjustment->program, operands,
                                  &(rw_tile){scores, scores, stride, stride, rows, keys, row, 0});
        run->kernels->softmax(&(rw_rows){scores, scores, stride, stride, rows, keys}, step->scale);
        mixing->sink.data = plane_of(run, step->output, plane) + row * mixing->sink.stride;
        run->kernels->gemm(mixing, rows, (rw_span){0, mixing->right.columns});
    }
}

static void attention_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    const attention *step = state;
    rw_gemm scoring = {.left_stride = row_stride(step->queries), .right = step->packed_keys};
    rw_gemm mixing = {.left_stride = step->score_stride, .right = step->packed_values};
    scoring.right.data = scratch;
    mixing.right.data = scoring.right.data + scoring.right.size;
    scoring.sink =
        (rw_sink){.data = mixing.right.data + mixing.right.size, .stride = step->score_stride};
    mixing.left = scoring.sink.data;
    mixing.sink.stride = row_stride(step->output);
    rw_span pieces = rw_share(step->planes * step->bands, 1, step->tasks, index);
    for (size_t piece = pieces.first; piece < pieces.first + pieces.count; piece++) {
        size_t plane = piece / step->bands, band = piece % step->bands;
        if (piece == pieces.first || !band) {
            pack_plane(run, &scoring.right, step->keys, plane);
            pack_plane(run, &mixing.right, step->values, plane);
        }
        attend(run, step, plane, rw_share(step->rows, ROW_UNIT, step->bands, band), &scoring,
               &mixing);
    }
}

// An input with a plane for each of the output's. One that is packed may lie either way round.
static const rw_view *planes_of_input(rw_binder *binder, int index, bool is_packed) {
    const rw_view *view = rw_bind_input(binder, index, RW_STRIDED);
    rw_view other = rw_view_flip(view);
    if (!is_packed || !rw_view_has_layout(&other, RW_LINES))
        view = rw_bind_input(binder, index, RW_LINES);
    rw_tensor type = rw_output_type(binder, 0);
    for (int back = 1; back <= 2; back++)
        type.sizes[type.rank - back] = view->sizes[view->rank - back];
    rw_view result = rw_view_broadcast(view, type.rank, type.sizes);
    return rw_keep_view(binder, &result);
}

// The softmax can do a positive scaling itself.
static void bind_adjustment(rw_binder *binder, attention *step, const rw_compiled_body *body) {
    rw_tensor type = rw_output_type(binder, 0);
    type.sizes[type.rank - 1] = (int64_t)step->packed_keys.columns;
    const rw_shape scores = {type.rank, rw_tensor_count(&type), type.sizes};
    step->adjustment = rw_bind_body(binder, body, &scores, type.rank - 2);
    const rw_program *program = &step->adjustment->program;
    const rw_instruction *only = program->count == 1 ? program->instructions : NULL;
    bool is_factor =
        only && only->source == RW_FROM_VALUE && only->value > 0 && isnormal(only->value);
    if (is_factor && only->opcode == RW_DO_MULTIPLY && only->value <= 1)
        step->scale = only->value;
    if (is_factor && only->opcode == RW_DO_DIVIDE && only->value >= 1)
        step->scale = 1 / only->value;
    if (step->scale != 1 || !program->count)
        step->adjustment = NULL;
}

static double divide_work(rw_binder *binder, attention *step) {
    size_t keys = step->packed_keys.columns, lanes = binder->kernels->lanes;
    step->rows = (size_t)step->output->sizes[step->output->rank - 2];
    step->planes = rw_view_rows(step->output) / step->rows;
    double scores = (double)(step->planes * step->rows) * (double)keys;
    double flops = 2 * scores * (double)(step->packed_keys.depth + step->packed_values.columns);
    size_t units = rw_parts(step->rows, ROW_UNIT);
    step->tasks =
        rw_count_tasks(binder, (flops / 4 + 12 * scores) / (double)lanes, step->planes * units);
    // Each band packs its plane again, so planes are cut only if the threads cannot share them.
    bool whole_planes = step->planes % binder->threads == 0 || step->planes >= 8 * binder->threads;
    step->bands = whole_planes || step->tasks == 1 ? 1 : rw_lesser(binder->threads, units);
    step->tasks =
        step->tasks == 1 ? 1 : rw_lesser(step->planes * step->bands, 16 * binder->threads);
    step->score_stride = rw_parts(keys, 16) * 16;
    step->block_rows =
        rw_greater(BLOCK_FLOATS / step->score_stride / ROW_UNIT * ROW_UNIT, LEAST_BLOCK_ROWS);
    rw_bind_scratch(binder,
                    sizeof(float) * (step->packed_keys.size + step->packed_values.size +
                                     rw_lesser(step->block_rows, step->rows) * step->score_stride));
    return flops;
}

typedef struct compiled_attention {
    const rw_compiled_body *adjustment;
} compiled_attention;

static const void *compile_attention(rw_compilation *compilation) {
    compiled_attention *compiled = RW_NEW(compilation->arena, compiled_attention, 1);
    return rw_is_f32(compilation->node) &&
                   rw_compile_body(compilation, "scores", &compiled->adjustment)
               ? compiled
               : NULL;
}

// Declines a mask that stretches a lone query or key over its own rows or columns.
static bool infer_attention(rw_inference *call, const void *compiled) {
    const rw_shape *planes = rw_shape_of(call->shapes, 0, NULL);
    const rw_dim *sizes[3]; // The last two of each.
    for (int i = QUERIES; i <= VALUES; i++) {
        const rw_shape *shape = call->inputs[i]->shape;
        if (shape->rank < 2)
            return false;
        sizes[i] = shape->dims + shape->rank - 2;
        planes = rw_shape_broadcast(call->shapes, planes,
                                    rw_shape_of(call->shapes, shape->rank - 2, shape->dims));
        if (!planes)
            return false;
    }
    rw_dim dims[RW_MAX_RANK];
    int rank = planes->rank + 2;
    for (int axis = 0; axis < planes->rank; axis++)
        dims[axis] = planes->dims[axis];
    dims[rank - 2] = sizes[QUERIES][0];
    dims[rank - 1] = sizes[KEYS][1];
    if (sizes[QUERIES][1] != sizes[KEYS][0] || sizes[KEYS][1] != sizes[VALUES][0] ||
        !rw_body_keeps_shape(call, ((const compiled_attention *)compiled)->adjustment,
                             &(rw_shape){.rank = rank, .dims = dims}))
        return false;
    dims[rank - 1] = sizes[VALUES][1];
    call->outputs->shape = rw_shape_of(call->shapes, rank, dims);
    return true;
}

static bool bind_attention(rw_binder *binder) {
    const compiled_attention *compiled = binder->compiled;
    attention *step = RW_NEW(binder->arena, attention, 1);
    step->queries = planes_of_input(binder, QUERIES, false);
    step->keys = planes_of_input(binder, KEYS, true);
    step->values = planes_of_input(binder, VALUES, true);
    size_t keys = rw_view_columns(step->keys);
    step->packed_keys = binder->kernels->packed_layout(rw_view_columns(step->queries), keys, 1);
    step->packed_values = binder->kernels->packed_layout(keys, rw_view_columns(step->values), 1);
    step->scale = 1;
    if (compiled->adjustment)
        bind_adjustment(binder, step, compiled->adjustment);
    step->output = rw_bind_output(binder, 0, RW_LINES);
    double flops = divide_work(binder, step);
    rw_add_step(
        binder,
        (rw_step){.task = attention_task, .tasks = step->tasks, .state = step, .flops = flops});
    return true;
}

const rw_step_kind rw_attention_step = {
    .compile = compile_attention, .infer = infer_attention, .bind = bind_attention};
