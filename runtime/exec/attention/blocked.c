// Attention for many queries, as in an encoder or a prompt. A group's keys and values are packed
// once, in blocks, and its queries go through them a few register tiles at a time.
#include "exec/attention/attention.h"
#include "exec/contract/packing.h"

// Rows are cut at multiples of a product's tile, and keys at multiples of its panels.
enum { ROW_UNIT = 12, KEY_UNIT = 64, BLOCK_ROWS = 96, BLOCK_KEYS = 256 };

// A block of keys that a mask bars for all its queries is passed over, if that changes nothing.
// With elements and scales no larger than `tame`, no product makes up for a bias of `barred`, and
// the weights are zero beside a score above `visible`.
static const float tame = 1e6f, barred = -1e30f, visible = -1e29f;

typedef struct packed_block {
    rw_packed keys, values;
} packed_block;

typedef struct blocked {
    const rw_attention *attention;
    packed_block whole, last;    // The layouts of a block of keys.
    size_t blocks, bands, tasks; // A group's rows are cut into bands.
} blocked;

// What a task holds of the group that it is working on.
typedef struct work {
    const rw_run *run;
    const blocked *step;
    size_t group;
    float *packed, *scores, *sums, *paired_queries;
    rw_running_softmax *softmaxes;
    enum { UNCHECKED, TAME, WILD } magnitudes;
} work;

static size_t floats_of(const packed_block *block) {
    return block->keys.size + block->values.size;
}

static size_t packed_floats(const blocked *step) {
    return (step->blocks - 1) * floats_of(&step->whole) + floats_of(&step->last);
}

static packed_block block_at(const work *job, size_t index) {
    packed_block block = index + 1 < job->step->blocks ? job->step->whole : job->step->last;
    block.keys.data = job->packed + index * floats_of(&job->step->whole);
    block.values.data = block.keys.data + block.keys.size;
    return block;
}

// `depth` counts elements, of which there may be an odd number. Their last pair then overlaps the
// one before it.
static void pack_side(const work *job, const rw_packed *packed, const rw_attended *side,
                      rw_span depth, size_t column) {
    const rw_kernels *kernels = job->run->kernels;
    (packed->in_pairs ? kernels->pack_pairs : kernels->pack)(
        packed, (rw_span){0, depth.count >> packed->in_pairs},
        rw_attended_at(job->run, side, job->group, depth.first, column), side->stride,
        side->transposed);
    if (packed->in_pairs && depth.count % 2)
        kernels->pack_pairs(
            packed, (rw_span){packed->depth - 1, 1},
            rw_attended_at(job->run, side, job->group, depth.first + depth.count - 2, column),
            side->stride, side->transposed);
}

// In place, to match values that were so packed.
static void pair_weights(const work *job, size_t stride, size_t rows, size_t keys) {
    for (size_t row = 0; keys % 2 && row < rows; row++) {
        float *last = job->scores + row * stride + keys - 1;
        last[1] = last[0];
        last[0] = 0;
    }
    job->run->kernels->pair_rows(job->scores, stride, job->scores, stride, rows, rw_parts(keys, 2));
}

static void start_group(work *job, size_t group) {
    job->group = group;
    job->magnitudes = UNCHECKED;
    for (size_t index = 0; index < job->step->blocks; index++) {
        packed_block block = block_at(job, index);
        size_t key = index * job->step->whole.keys.columns;
        pack_side(job, &block.keys, &job->step->attention->keys,
                  (rw_span){0, job->step->attention->depth}, key);
        pack_side(job, &block.values, &job->step->attention->values,
                  (rw_span){key, block.keys.columns}, 0);
    }
}

static bool is_tame(const work *job, const float *data, size_t stride, size_t rows,
                    size_t columns) {
    const rw_rows lines = {data, .input_stride = stride, .rows = rows, .columns = columns};
    return job->run->kernels->all_within(&lines, -tame, tame);
}

static bool is_side_tame(const work *job, const rw_attended *side) {
    const int64_t *sizes = side->view->sizes + side->view->rank - 2;
    return is_tame(job, rw_attended_at(job->run, side, job->group, 0, 0), side->stride,
                   (size_t)sizes[side->transposed], (size_t)sizes[!side->transposed]);
}

static bool can_pass_over(work *job, const float *queries, const rw_operand *mask, rw_span rows,
                          rw_span keys) {
    const rw_attention *attention = job->step->attention;
    const rw_rows bias = {mask->data + rows.first * mask->row_stride + keys.first,
                          .input_stride = mask->row_stride,
                          .rows = mask->row_stride ? rows.count : 1, .columns = keys.count};
    if (!job->run->kernels->all_within(&bias, -INFINITY, barred))
        return false;
    for (size_t row = 0; row < rows.count; row++)
        if (job->softmaxes[row].greatest < visible)
            return false;
    if (job->magnitudes == UNCHECKED)
        job->magnitudes = attention->scale <= tame && is_side_tame(job, &attention->keys) &&
                                  is_side_tame(job, &attention->values)
                              ? TAME
                              : WILD;
    return job->magnitudes == TAME &&
           is_tame(job, queries, rw_line_stride(attention->queries), rows.count, attention->depth);
}

static void attend(work *job, size_t plane, rw_span rows) {
    const rw_run *run = job->run;
    const rw_attention *attention = job->step->attention;
    const float *queries = rw_line_of(run, attention->queries, plane, rows.first);
    size_t stride = job->step->whole.keys.columns, width = attention->width;
    rw_operand operands[RW_MAX_OPERANDS];
    if (attention->adjustment)
        rw_body_operands_in_plane(run, attention->adjustment, plane, operands);
    size_t query_stride = rw_line_stride(attention->queries), pairs = attention->depth / 2;
    if (job->step->whole.keys.in_pairs)
        run->kernels->pair_rows(job->paired_queries, pairs, queries, query_stride, rows.count,
                                pairs);
    for (size_t index = 0; index < job->step->blocks; index++) {
        packed_block block = block_at(job, index);
        bool in_pairs = block.keys.in_pairs;
        rw_span keys = {index * stride, block.keys.columns};
        float *earlier = index ? job->sums : NULL;
        if (index && attention->has_bias && can_pass_over(job, queries, operands, rows, keys))
            continue;
        run->kernels->gemm(&(rw_gemm){in_pairs ? job->paired_queries : queries,
                                      in_pairs ? pairs : query_stride, block.keys,
                                      .sink = {.data = job->scores, .stride = stride}},
                           rows.count, (rw_span){0, keys.count});
        rw_weigh_block(run, attention, operands, rows.first, keys.first,
                       (rw_score_block){job->scores, stride, rows.count, keys.count,
                                        .softmaxes = job->softmaxes, .sums = earlier});
        if (block.values.in_pairs)
            pair_weights(job, stride, rows.count, keys.count);
        run->kernels->gemm(
            &(rw_gemm){job->scores, stride, block.values,
                       .sink = {job->sums, width, .addend = earlier, .addend_stride = width}},
            rows.count, (rw_span){0, width});
    }
    run->kernels->weighted_means(
        &(rw_weighted_means){{job->sums, rw_line_of(run, attention->output, plane, rows.first),
                              width, rw_line_stride(attention->output), rows.count, width},
                             job->softmaxes,
                             .parts = 1,
                             .part_rows = rows.count,
                             attention->clears_nan});
}

// A band is a share of the units of rows of all the group's heads.
static void attend_band(work *job, size_t band) {
    const rw_attention *attention = job->step->attention;
    size_t head_rows = rw_round_up(attention->rows, ROW_UNIT);
    rw_span share = rw_share(attention->group_size * head_rows, ROW_UNIT, job->step->bands, band);
    for (size_t at = share.first, end = at + share.count, count; at < end; at += count) {
        size_t row = at % head_rows, left = rw_lesser(head_rows - row, end - at);
        count = rw_share(left, ROW_UNIT, rw_parts(left, BLOCK_ROWS), 0).count;
        attend(job, job->group * attention->group_size + at / head_rows,
               (rw_span){row, rw_lesser(count, attention->rows - row)});
    }
}

static void blocked_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    const blocked *step = state;
    work job = {run, step, .scores = scratch};
    job.packed = job.scores + BLOCK_ROWS * step->whole.keys.columns;
    job.sums = job.packed + packed_floats(step);
    job.paired_queries = job.sums + BLOCK_ROWS * step->attention->width;
    job.softmaxes =
        (rw_running_softmax *)(job.paired_queries + BLOCK_ROWS * (step->attention->depth / 2));
    rw_span pieces = rw_share(step->attention->groups * step->bands, 1, step->tasks, index);
    for (size_t piece = pieces.first; piece < pieces.first + pieces.count; piece++) {
        if (piece == pieces.first || piece % step->bands == 0)
            start_group(&job, piece / step->bands);
        attend_band(&job, piece % step->bands);
    }
}

static rw_packed side_layout(const rw_binder *binder, size_t depth, size_t columns,
                             bool may_be_odd) {
    bool in_pairs = rw_suits_pairs(binder->kernels, binder->precision,
                                   may_be_odd ? rw_round_up(depth, 2) : depth, columns);
    rw_packed layout =
        binder->kernels->packed_layout(in_pairs ? rw_parts(depth, 2) : depth, columns, 1);
    layout.in_pairs = in_pairs;
    return layout;
}

static packed_block layout_of(const rw_binder *binder, const rw_attention *attention, size_t keys) {
    return (packed_block){side_layout(binder, attention->depth, keys, false),
                          side_layout(binder, keys, attention->width, true)};
}

void rw_bind_blocked_attention(rw_binder *binder, const rw_attention *attention) {
    blocked *step = RW_NEW(binder->arena, blocked, 1);
    size_t keys = attention->key_count;
    size_t block_keys = rw_round_up(rw_parts(keys, rw_parts(keys, BLOCK_KEYS)), KEY_UNIT);
    step->attention = attention;
    step->blocks = rw_parts(keys, block_keys);
    step->whole = layout_of(binder, attention, block_keys);
    step->last = layout_of(binder, attention, keys - (step->blocks - 1) * block_keys);
    double flops = rw_attention_flops(attention);
    double scores = (double)rw_view_rows(attention->output) * (double)keys;
    size_t units = attention->group_size * rw_parts(attention->rows, ROW_UNIT);
    bool is_shared =
        rw_count_tasks(binder, (flops / 4 + 8 * scores) / (double)binder->kernels->lanes,
                       attention->groups * units) > 1;
    // Each band packs its group again, so groups are cut only if the threads cannot share them.
    step->bands = is_shared ? rw_lesser(rw_parts_per_group(binder, attention), units) : 1;
    step->tasks = is_shared ? rw_lesser(attention->groups * step->bands, 16 * binder->threads) : 1;
    size_t packed = packed_floats(step);
    rw_bind_scratch(binder, sizeof(float) * (packed + BLOCK_ROWS * (block_keys + attention->width +
                                                                    attention->depth / 2)) +
                                BLOCK_ROWS * sizeof(rw_running_softmax));
    rw_add_step(
        binder,
        (rw_step){.task = blocked_task, .tasks = step->tasks, .state = step, .flops = flops});
}
