// The step for _Attention. A few rows of scores at a time go from one product through the softmax
// to the other, and never leave the cache.
#include "exec/body.h"
#include "exec/planners.h"

enum { QUERIES, KEYS, VALUES, FIRST_CAPTURE };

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
static const rw_view *planes_of_input(rw_planner *planner, int index, bool is_packed) {
    const rw_view *view = rw_plan_input(planner, index, RW_STRIDED);
    rw_view other = rw_view_flip(view);
    if (!is_packed || !rw_view_has_layout(&other, RW_LINES))
        view = rw_plan_input(planner, index, RW_LINES);
    rw_tensor type = rw_value_type(planner->node->outputs);
    for (int back = 1; back <= 2; back++)
        type.sizes[type.rank - back] = view->sizes[view->rank - back];
    rw_view result = rw_view_broadcast(view, type.rank, type.sizes);
    return rw_plan_keep_view(planner, &result);
}

// The softmax can do a positive scaling itself.
static void plan_adjustment(rw_planner *planner, attention *step, const rw_graph *graph) {
    rw_tensor type = rw_value_type(planner->node->outputs);
    type.sizes[type.rank - 1] = (int64_t)step->packed_keys.columns;
    const rw_shape scores = {type.rank, rw_tensor_count(&type), type.sizes};
    step->adjustment = rw_plan_body(planner, graph, FIRST_CAPTURE, &scores, type.rank - 2);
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

static double divide_work(rw_planner *planner, attention *step) {
    size_t keys = step->packed_keys.columns, lanes = planner->kernels->lanes;
    step->rows = (size_t)step->output->sizes[step->output->rank - 2];
    step->planes = rw_view_rows(step->output) / step->rows;
    double scores = (double)(step->planes * step->rows) * (double)keys;
    double flops = 2 * scores * (double)(step->packed_keys.depth + step->packed_values.columns);
    size_t units = rw_parts(step->rows, ROW_UNIT);
    step->tasks =
        rw_plan_tasks(planner, (flops / 4 + 12 * scores) / (double)lanes, step->planes * units);
    // Each band packs its plane again, so planes are cut only if the threads cannot share them.
    bool whole_planes =
        step->planes % planner->threads == 0 || step->planes >= 8 * planner->threads;
    step->bands = whole_planes || step->tasks == 1 ? 1 : rw_lesser(planner->threads, units);
    step->tasks =
        step->tasks == 1 ? 1 : rw_lesser(step->planes * step->bands, 16 * planner->threads);
    step->score_stride = rw_parts(keys, 16) * 16;
    step->block_rows =
        rw_greater(BLOCK_FLOATS / step->score_stride / ROW_UNIT * ROW_UNIT, LEAST_BLOCK_ROWS);
    rw_plan_scratch(planner,
                    sizeof(float) * (step->packed_keys.size + step->packed_values.size +
                                     rw_lesser(step->block_rows, step->rows) * step->score_stride));
    return flops;
}

// A mask may stretch a lone query or key over its own rows or columns.
static bool stretches_scores(const rw_node *node) {
    rw_tensor queries = rw_value_type(node->inputs[QUERIES].value),
              keys = rw_value_type(node->inputs[KEYS].value);
    rw_tensor values = rw_value_type(node->inputs[VALUES].value),
              output = rw_value_type(node->outputs);
    return queries.sizes[queries.rank - 2] != output.sizes[output.rank - 2] ||
           keys.sizes[keys.rank - 1] != values.sizes[values.rank - 2];
}

bool rw_plan_attention(rw_planner *planner) {
    const rw_graph *graph = rw_node_body(planner->node, "scores");
    if (!rw_plan_is_f32(planner) || stretches_scores(planner->node) ||
        (graph && !rw_body_compiles(graph, planner->arena)))
        return false;
    attention *step = RW_NEW(planner->arena, attention, 1);
    step->queries = planes_of_input(planner, QUERIES, false);
    step->keys = planes_of_input(planner, KEYS, true);
    step->values = planes_of_input(planner, VALUES, true);
    size_t keys = rw_view_columns(step->keys);
    step->packed_keys = planner->kernels->packed_layout(rw_view_columns(step->queries), keys, 1);
    step->packed_values = planner->kernels->packed_layout(keys, rw_view_columns(step->values), 1);
    step->scale = 1;
    if (graph)
        plan_adjustment(planner, step, graph);
    step->output = rw_plan_output(planner, 0, RW_LINES);
    double flops = divide_work(planner, step);
    rw_plan_step(
        planner,
        (rw_step){.task = attention_task, .tasks = step->tasks, .state = step, .flops = flops});
    return true;
}
