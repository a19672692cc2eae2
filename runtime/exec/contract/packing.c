#include "exec/contract/packing.h"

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
    rw_span share = rw_share(pieces->list.count, 1, job->tasks, task);
    for (size_t i = share.first; i < share.first + share.count; i++) {
        rw_piece piece = pieces->list.items[i];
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

rw_packed_input rw_plan_pieces(rw_planner *planner, int index, const char *form,
                               rw_pieces *pieces) {
    packing job = {.pieces = *pieces, .run = planner->run};
    const rw_tensor *constant = rw_plan_constant(planner, index);
    // Starting the threads costs more than a small model's whole packing.
    bool is_shared = !constant || pieces->size > 1 << 17;
    job.tasks =
        is_shared ? rw_plan_tasks(planner, (double)pieces->size / 2, pieces->list.count) : 1;
    if (constant) {
        job.from = constant->data;
        return (rw_packed_input){
            .constant = (float *)rw_plan_packed(
                planner, index,
                rw_format(planner->arena, "%s for %s", form, planner->kernels->name),
                pieces->size * sizeof(float), pack_constant, &job)};
    }
    job.input = rw_plan_input(planner, index, RW_DENSE);
    job.output = rw_plan_temporary(planner, pieces->size);
    rw_plan_step(planner, (rw_step){.task = pack_share,
                                    .tasks = job.tasks,
                                    .state = rw_duplicate(planner->arena, &job, 1, sizeof job),
                                    .label = "pack"});
    return (rw_packed_input){.temporary = job.output};
}

bool rw_suits_pairs(const rw_planner *planner, size_t channels, size_t columns) {
    return planner->precision == RW_PRECISION_BF16 && planner->kernels->multiplies_pairs() &&
           channels % 2 == 0 && channels >= 32 && columns > 32;
}

rw_right_side rw_plan_right_side(rw_planner *planner, int index, rw_matrices source) {
    size_t groups = rw_greater(source.groups, 1), columns = source.columns;
    size_t depth = (size_t)rw_plan_input_shape(planner, index)->count / groups / columns;
    rw_packed layout = planner->kernels->packed_layout(depth >> source.in_pairs, columns,
                                                       rw_greater(source.taps, 1));
    layout.in_pairs = source.in_pairs;
    rw_pieces pieces = {.stride = source.transposed ? groups * depth
                                  : source.stacked  ? columns
                                                    : groups * columns,
                        .transposed = source.transposed,
                        .size = groups * layout.size};
    size_t cuts = rw_lesser(rw_parts(layout.depth, 64), rw_parts(planner->threads, groups));
    size_t step = (source.transposed ? 1 : pieces.stride) << source.in_pairs;
    size_t group_step = source.stacked ? layout.depth * step : columns;
    for (size_t group = 0; group < groups; group++)
        for (size_t cut = 0; cut < cuts; cut++) {
            rw_span part = rw_share(layout.depth, 16, cuts, cut);
            RW_PUSH(planner->arena, pieces.list,
                    (rw_piece){layout, part, part.first * step + group * group_step,
                               group * layout.size});
        }
    const char *form =
        rw_format(planner->arena, "%zu of %zu columns, forms %d %d %d %d", groups, columns,
                  source.transposed, source.stacked, source.in_pairs, layout.interleaved);
    return (rw_right_side){layout, rw_plan_pieces(planner, index, form, &pieces)};
}
