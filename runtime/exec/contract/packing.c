#include "exec/contract/packing.h"

#include "exec/compile/weights.h"

typedef struct packing {
    rw_pieces pieces;
    size_t tasks;
    const rw_view *input, *output; // For a step.
    const float *from;             // For a constant.
    float *to;
    const rw_run *run;
} packing;

static void pack_share(const rw_run *run, const void *state, size_t task, void *scratch) {
    (void)scratch;
    const packing *job = state;
    const rw_pieces *pieces = &job->pieces;
    const float *from = job->input ? rw_view_data(run, job->input) : job->from;
    float *to = job->output ? rw_view_data(run, job->output) : job->to;
    rw_span share = rw_share(pieces->count, 1, job->tasks, task);
    for (size_t i = share.first; i < share.first + share.count; i++) {
        rw_piece piece = pieces->list[i];
        piece.layout.data = to + piece.to;
        (piece.layout.in_pairs ? run->kernels->pack_pairs : run->kernels->pack)(
            &piece.layout, piece.depth, from + piece.from, pieces->stride, pieces->transposed);
    }
}

static void pack_constant(void *packed, const void *context) {
    packing job = *(const packing *)context;
    job.to = packed;
    rw_parallel(job.run, job.tasks, pack_share, &job);
}

rw_packed_input rw_pack_pieces(rw_compilation *compilation, int index, const char *form,
                               const rw_pieces *pieces) {
    enum { WORTH_SHARING = 1 << 17 };
    packing job = {*pieces, pieces->size > WORTH_SHARING ? pieces->count : 1,
                   .from = rw_compiled_constant(compilation, index)->data, .run = compilation->run};
    const rw_packing how = {form, pieces->size * sizeof(float), pack_constant, &job};
    return (rw_packed_input){.constant = (float *)rw_pack_input(compilation, index, how)};
}

rw_packed_input rw_bind_pieces(rw_binder *binder, int index, const rw_pieces *pieces) {
    packing job = {*pieces, rw_count_tasks(binder, (double)pieces->size / 2, pieces->count),
                   .input = rw_bind_input(binder, index, RW_DENSE)};
    job.output = rw_bind_temporary(binder, pieces->size);
    rw_add_step(binder, (rw_step){.task = pack_share,
                                  .tasks = job.tasks,
                                  .state = rw_duplicate(binder->arena, &job, 1, sizeof job),
                                  .label = "pack"});
    return (rw_packed_input){.temporary = job.output};
}

bool rw_suits_pairs(const rw_kernels *kernels, rw_precision precision, size_t channels,
                    size_t columns) {
    return precision == RW_PRECISION_BF16 && kernels->multiplies_pairs() && channels % 2 == 0 &&
           channels >= 32 && columns > 32;
}

static rw_packed layout_of(const rw_kernels *kernels, int64_t count, rw_matrices source) {
    size_t depth = (size_t)count / rw_greater(source.groups, 1) / source.columns;
    rw_packed layout = kernels->packed_layout(depth >> source.in_pairs, source.columns,
                                              rw_greater(source.taps, 1));
    layout.in_pairs = source.in_pairs;
    return layout;
}

static rw_pieces cut_matrices(rw_arena *arena, size_t threads, rw_packed layout,
                              rw_matrices source) {
    size_t groups = rw_greater(source.groups, 1);
    size_t cuts = rw_lesser(rw_parts(layout.depth, 64), rw_parts(threads, groups));
    rw_pieces pieces = {.list = RW_NEW(arena, rw_piece, groups * cuts),
                        .stride = source.transposed ? layout.depth << source.in_pairs
                                                    : groups * source.columns,
                        .transposed = source.transposed,
                        .size = groups * layout.size};
    size_t step = (source.transposed ? 1 : pieces.stride) << source.in_pairs;
    for (size_t group = 0; group < groups; group++)
        for (size_t cut = 0; cut < cuts; cut++) {
            rw_span part = rw_share(layout.depth, 16, cuts, cut);
            pieces.list[pieces.count++] = (rw_piece){
                layout, part, part.first * step + group * source.columns, group * layout.size};
        }
    return pieces;
}

const rw_tensor *rw_constant_weights(const rw_compilation *compilation, int index, int rank) {
    const rw_tensor *tensor = rw_compiled_constant(compilation, index);
    return tensor && tensor->dtype == RW_F32 && tensor->rank == rank && rw_tensor_count(tensor)
               ? tensor
               : NULL;
}

typedef struct transposed_matrix {
    const rw_kernels *kernels;
    rw_packed layout;
    const float *from;
} transposed_matrix;

// Whole panels are a matrix of their own.
static void pack_columns(void *packed, const void *context, rw_span columns) {
    const transposed_matrix *matrix = context;
    rw_packed part = matrix->layout;
    size_t start = columns.first * part.depth;
    part.data = (float *)packed + start;
    part.columns = columns.count;
    matrix->kernels->pack(&part, (rw_span){0, part.depth}, matrix->from + start, part.depth, true);
}

static rw_packed_input pack_gradually(rw_compilation *compilation, int index, const char *form,
                                      rw_packed layout) {
    transposed_matrix *matrix = RW_NEW(compilation->arena, transposed_matrix, 1);
    *matrix = (transposed_matrix){compilation->kernels, layout,
                                  rw_compiled_constant(compilation, index)->data};
    const rw_gradual_packing how = {
        form, layout.size * sizeof(float), layout.columns, layout.panel, pack_columns, matrix};
    return (rw_packed_input){.constant = (float *)rw_pack_input_gradually(compilation, index, how)};
}

rw_right_side rw_pack_right_side(rw_compilation *compilation, int index, rw_matrices source) {
    rw_packed layout = layout_of(compilation->kernels,
                                 rw_tensor_count(rw_compiled_constant(compilation, index)), source);
    rw_pieces pieces = cut_matrices(compilation->arena, compilation->threads, layout, source);
    const char *form = rw_format(compilation->arena, "%zu of %zu columns, forms %d %d %d",
                                 rw_greater(source.groups, 1), source.columns, source.transposed,
                                 source.in_pairs, layout.interleaved);
    if (source.transposed && !layout.in_pairs && !layout.interleaved &&
        rw_is_bulky_input(compilation, index))
        return (rw_right_side){layout, .input = pack_gradually(compilation, index, form, layout)};
    return (rw_right_side){layout, .input = rw_pack_pieces(compilation, index, form, &pieces)};
}

rw_right_side rw_bind_right_side(rw_binder *binder, int index, const rw_right_side *packed,
                                 rw_matrices source) {
    if (packed->input.constant) {
        rw_note_bytes(binder, rw_greater(source.groups, 1) * packed->layout.size * sizeof(float));
        return *packed;
    }
    rw_packed layout = layout_of(binder->kernels, rw_input_shape(binder, index)->count, source);
    rw_pieces pieces = cut_matrices(binder->arena, binder->threads, layout, source);
    return (rw_right_side){layout, .input = rw_bind_pieces(binder, index, &pieces)};
}
