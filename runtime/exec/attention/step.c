// The step for _Attention: its sizes, its views, and the choice of a way to run it.
#include "exec/attention/attention.h"
#include "exec/steps/kinds.h"

enum { QUERIES, KEYS, VALUES };

// Packing pays only if more rows than this share the keys. It is never done for a single token.
enum { MOST_STREAMED_ROWS = 8 };

void rw_weigh_block(const rw_run *run, const rw_attention *attention, const rw_operand *operands,
                    size_t row, size_t key, rw_score_block block) {
    block.scale = attention->scale;
    block.width = attention->width;
    if (attention->has_bias) {
        block.bias = operands->data + row * operands->row_stride + key;
        block.bias_stride = operands->row_stride;
    } else if (attention->adjustment) {
        run->kernels->program(&attention->adjustment->program, operands,
                              &(rw_tile){block.scores, block.scores, block.stride, block.stride,
                                         block.rows, block.columns, .first_row = row, key});
    }
    run->kernels->weigh_scores(&block);
}

double rw_attention_flops(const rw_attention *attention) {
    return 2 * (double)rw_view_rows(attention->output) * (double)attention->key_count *
           (double)(attention->depth + attention->width);
}

size_t rw_parts_per_group(const rw_binder *binder, const rw_attention *attention) {
    size_t parts = 1;
    while (attention->groups * parts % binder->threads &&
           attention->groups * parts < 8 * binder->threads)
        parts++;
    return parts;
}

typedef struct compiled_attention {
    const rw_compiled_body *adjustment;
    bool grouped, clears_nan;
} compiled_attention;

static const void *compile_attention(rw_compilation *compilation) {
    compiled_attention *compiled = RW_NEW(compilation->arena, compiled_attention, 1);
    compiled->grouped = rw_node_int(compilation->node, "grouped");
    compiled->clears_nan = rw_node_int(compilation->node, "clears_nan");
    return rw_is_f32(compilation->node) &&
                   rw_compile_body(compilation, "scores", &compiled->adjustment)
               ? compiled
               : NULL;
}

// The planes of an operand, with as many heads as the queries have. NULL if they cannot be grouped.
static const rw_shape *planes_of(const rw_inference *call, int index, bool grouped) {
    const rw_shape *shape = call->inputs[index]->shape, *keys = call->inputs[KEYS]->shape;
    const rw_shape *queries = call->inputs[QUERIES]->shape;
    rw_tensor planes = rw_tensor_header(RW_F32, shape->rank - 2, shape->dims);
    if (grouped && index != QUERIES) {
        if (shape->rank < 3 || queries->rank < 3)
            return NULL;
        int64_t *own = &planes.sizes[planes.rank - 1], heads = queries->dims[queries->rank - 3];
        if (!*own || heads % *own || *own != keys->dims[keys->rank - 3])
            return NULL;
        *own = heads;
    }
    return rw_shape_of(call->shapes, planes.rank, planes.sizes);
}

// Declines a mask that stretches a lone query or key over its own rows or columns.
static bool infer_attention(rw_inference *call, const void *state) {
    const compiled_attention *compiled = state;
    const rw_shape *planes = rw_shape_of(call->shapes, 0, NULL);
    const rw_dim *sizes[3]; // The last two of each.
    for (int i = QUERIES; i <= VALUES; i++) {
        const rw_shape *shape = call->inputs[i]->shape;
        const rw_shape *own = shape->rank < 2 ? NULL : planes_of(call, i, compiled->grouped);
        if (!own || !(planes = rw_shape_broadcast(call->shapes, planes, own)))
            return false;
        sizes[i] = shape->dims + shape->rank - 2;
    }
    rw_dim dims[RW_MAX_RANK];
    int rank = planes->rank + 2;
    for (int axis = 0; axis < planes->rank; axis++)
        dims[axis] = planes->dims[axis];
    dims[rank - 2] = sizes[QUERIES][0];
    dims[rank - 1] = sizes[KEYS][1];
    if (sizes[QUERIES][1] != sizes[KEYS][0] || sizes[KEYS][1] != sizes[VALUES][0] ||
        !rw_body_keeps_shape(call, compiled->adjustment, &(rw_shape){.rank = rank, .dims = dims}))
        return false;
    dims[rank - 1] = sizes[VALUES][1];
    call->outputs->shape = rw_shape_of(call->shapes, rank, dims);
    return true;
}

static int64_t heads_of(const rw_shape *shape) {
    return shape->rank < 3 ? 1 : shape->dims[shape->rank - 3];
}

// The view with the output's planes, but with this many heads.
static const rw_view *with_planes(rw_binder *binder, const rw_view *view, int64_t heads) {
    rw_tensor type = rw_output_type(binder, 0);
    for (int back = 1; back <= 2; back++)
        type.sizes[type.rank - back] = view->sizes[view->rank - back];
    if (type.rank > 2)
        type.sizes[type.rank - 3] = heads;
    rw_view result = rw_view_broadcast(view, type.rank, type.sizes);
    return rw_keep_view(binder, &result);
}

// It may lie either way round.
static rw_attended bind_attended(rw_binder *binder, int index, int64_t heads) {
    const rw_view *view = rw_bind_input(binder, index, RW_STRIDED);
    rw_view flipped = rw_view_flip(view);
    bool transposed = rw_view_has_layout(&flipped, RW_LINES) &&
                      (!rw_view_has_layout(view, RW_LINES) || rw_view_columns(view) == 1);
    if (!transposed)
        view = rw_bind_input(binder, index, RW_LINES);
    return (rw_attended){with_planes(binder, view, heads),
                         rw_line_stride(transposed ? &flipped : view), transposed};
}

// The factor by which an instruction multiplies, if that is positive, and otherwise 0.
static float factor_of(const rw_instruction *instruction) {
    float factor = instruction->opcode == RW_DO_MULTIPLY ? instruction->value
                   : instruction->opcode == RW_DO_DIVIDE ? 1 / instruction->value
                                                         : 0;
    return instruction->source == RW_FROM_VALUE && isnormal(factor) && factor > 0 ? factor : 0;
}

// The softmax itself can scale, and then add a mask.
static void bind_adjustment(rw_binder *binder, rw_attention *attention,
                            const rw_compiled_body *body) {
    rw_tensor type = rw_output_type(binder, 0);
    type.sizes[type.rank - 1] = (int64_t)attention->key_count;
    const rw_shape scores = {type.rank, rw_tensor_count(&type), type.sizes};
    const rw_body *bound = attention->adjustment =
        rw_bind_body(binder, body, &scores, type.rank - 2);
    const rw_instruction *next = bound->program.instructions;
    size_t left = bound->program.count;
    float scale = 1;
    if (left && factor_of(next) > 0) {
        scale = factor_of(next++);
        left--;
    }
    attention->has_bias = left == 1 && next->opcode == RW_DO_ADD &&
                          next->source == RW_FROM_OPERAND && next->index == 0 &&
                          bound->operands->strides[bound->operands->rank - 1] == 1;
    if (!left || attention->has_bias)
        attention->scale = scale;
    if (!left)
        attention->adjustment = NULL;
}

static bool bind_attention(rw_binder *binder) {
    const compiled_attention *compiled = binder->compiled;
    int64_t heads = heads_of(rw_output_shape(binder, 0));
    int64_t shared_heads = (int64_t)rw_greater((size_t)heads_of(rw_input_shape(binder, KEYS)),
                                               (size_t)heads_of(rw_input_shape(binder, VALUES)));
    rw_attention *attention = RW_NEW(binder->arena, rw_attention, 1);
    attention->queries = with_planes(binder, rw_bind_input(binder, QUERIES, RW_LINES), heads);
    attention->keys = bind_attended(binder, KEYS, shared_heads);
    attention->values = bind_attended(binder, VALUES, shared_heads);
    attention->rows = (size_t)attention->queries->sizes[attention->queries->rank - 2];
    attention->depth = rw_view_columns(attention->queries);
    attention->key_count = rw_view_columns(attention->keys.view);
    attention->width = rw_view_columns(attention->values.view);
    attention->group_size = (size_t)(heads / shared_heads);
    attention->groups = rw_view_rows(attention->keys.view) / attention->depth;
    attention->scale = 1;
    attention->clears_nan = compiled->clears_nan;
    if (compiled->adjustment)
        bind_adjustment(binder, attention, compiled->adjustment);
    attention->output = rw_bind_output(binder, 0, RW_LINES);
    if (attention->rows == 1 || attention->rows * attention->group_size <= MOST_STREAMED_ROWS)
        rw_bind_streamed_attention(binder, attention);
    else
        rw_bind_blocked_attention(binder, attention);
    return true;
}

const rw_step_kind rw_attention_step = {
    .compile = compile_attention, .infer = infer_attention, .bind = bind_attention};
