// Attention for a few queries, as when a decoder takes a token. All the queries of a group meet
// each key while it is in the cache. Threads may share a group's keys, and a last step joins their
// parts.
#include "exec/attention/attention.h"

#include <string.h>

// The scores of a block of keys should leave most of the first cache to the keys.
enum { BLOCK_FLOATS = 3072, KEY_UNIT = 16, LEAST_BLOCK_KEYS = 64 };

// What a core needs to read a float from memory.
static const double cycles_per_float = 0.75;

typedef struct streamed {
    const rw_attention *attention;
    // For each part, for each row of the output.
    const rw_view *sums, *softmaxes;
    size_t parts, tasks, block_keys, all_rows;
} streamed;

static rw_running_softmax *softmaxes_at(const rw_run *run, const streamed *step, size_t item) {
    return (rw_running_softmax *)rw_view_data(run, step->softmaxes) + item;
}

static float *sums_at(const rw_run *run, const streamed *step, size_t item) {
    return (float *)rw_view_data(run, step->sums) + item * step->attention->width;
}

static void gather_queries(const rw_run *run, const rw_attention *attention, size_t group,
                           float *to) {
    for (size_t head = 0; head < attention->group_size; head++)
        for (size_t row = 0; row < attention->rows; row++, to += attention->depth)
            memcpy(to,
                   rw_line_of(run, attention->queries, group * attention->group_size + head, row),
                   attention->depth * sizeof(float));
}

// `block` has the rows of a whole group, and each head may have a mask of its own.
static void weigh_heads(const rw_run *run, const rw_attention *attention, size_t group, size_t key,
                        rw_score_block block) {
    rw_operand operands[RW_MAX_OPERANDS];
    block.rows = attention->rows;
    for (size_t head = 0; head < attention->group_size; head++) {
        if (attention->adjustment)
            rw_body_operands_in_plane(run, attention->adjustment,
                                      group * attention->group_size + head, operands);
        rw_weigh_block(run, attention, operands, 0, key, block);
        block.scores += block.rows * block.stride;
        block.softmaxes += block.rows;
        if (block.sums)
            block.sums += block.rows * attention->width;
    }
}

static void attend(const rw_run *run, const streamed *step, size_t group, size_t part,
                   float *scratch) {
    const rw_attention *attention = step->attention;
    size_t rows = attention->group_size * attention->rows, stride = step->block_keys;
    size_t item = part * step->all_rows + group * rows;
    float *scores = scratch, *queries = scores + rows * stride, *sums = sums_at(run, step, item);
    gather_queries(run, attention, group, queries);
    rw_span keys = rw_share(attention->key_count, KEY_UNIT, step->parts, part);
    for (size_t key = keys.first, end = key + keys.count; key < end; key += step->block_keys) {
        size_t count = rw_lesser(step->block_keys, end - key);
        bool is_first = key == keys.first;
        run->kernels->thin_product(
            &(rw_thin_product){queries, rw_attended_at(run, &attention->keys, group, 0, key),
                               scores, attention->depth, attention->keys.stride, stride, rows,
                               attention->depth, count, attention->keys.transposed, .adds = false});
        weigh_heads(run, attention, group, key,
                    (rw_score_block){scores, stride, .columns = count,
                                     .softmaxes = softmaxes_at(run, step, item),
                                     .sums = is_first ? NULL : sums});
        run->kernels->thin_product(
            &(rw_thin_product){scores, rw_attended_at(run, &attention->values, group, key, 0), sums,
                               stride, attention->values.stride, attention->width, rows, count,
                               attention->width, attention->values.transposed, .adds = !is_first});
    }
}

static void finish(const rw_run *run, const streamed *step, rw_span groups) {
    const rw_attention *attention = step->attention;
    size_t first = groups.first * attention->group_size;
    for (size_t plane = first; plane < first + groups.count * attention->group_size; plane++) {
        size_t item = plane * attention->rows;
        run->kernels->weighted_means(&(rw_weighted_means){
            {sums_at(run, step, item), rw_line_of(run, attention->output, plane, 0),
             attention->width, rw_line_stride(attention->output), attention->rows,
             attention->width},
            softmaxes_at(run, step, item),
            step->parts,
            step->all_rows,
            attention->clears_nan});
    }
}

static void attend_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    const streamed *step = state;
    rw_span pieces = rw_share(step->attention->groups * step->parts, 1, step->tasks, index);
    for (size_t piece = pieces.first; piece < pieces.first + pieces.count; piece++)
        attend(run, step, piece / step->parts, piece % step->parts, scratch);
    if (step->parts == 1)
        finish(run, step, pieces);
}

static void join_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)index;
    (void)scratch;
    const streamed *step = state;
    finish(run, step, (rw_span){0, step->attention->groups});
}

void rw_bind_streamed_attention(rw_binder *binder, const rw_attention *attention) {
    streamed *step = RW_NEW(binder->arena, streamed, 1);
    size_t rows = attention->group_size * attention->rows;
    size_t units = rw_parts(attention->key_count, KEY_UNIT);
    double flops = rw_attention_flops(attention);
    double cycles =
        flops / 2 * (cycles_per_float / (double)rows + 1 / (double)binder->kernels->lanes);
    step->attention = attention;
    step->all_rows = attention->groups * rows;
    step->tasks = rw_count_tasks(binder, cycles, attention->groups * units);
    step->parts = step->tasks == 1 ? 1 : rw_lesser(rw_parts_per_group(binder, attention), units);
    step->tasks = rw_lesser(step->tasks, attention->groups * step->parts);
    step->block_keys =
        KEY_UNIT * rw_lesser(rw_greater(BLOCK_FLOATS / rows, LEAST_BLOCK_KEYS) / KEY_UNIT, units);
    size_t items = step->parts * step->all_rows;
    step->sums = rw_bind_temporary(binder, items * attention->width);
    step->softmaxes = rw_bind_temporary(binder, items * sizeof(rw_running_softmax) / sizeof(float));
    rw_bind_scratch(binder, sizeof(float) * rows * (step->block_keys + attention->depth));
    rw_add_step(
        binder,
        (rw_step){.task = attend_task, .tasks = step->tasks, .state = step, .flops = flops});
    if (step->parts > 1)
        rw_add_step(
            binder,
            (rw_step){.task = join_task, .tasks = 1, .state = step, .label = "(mean of parts)"});
}
