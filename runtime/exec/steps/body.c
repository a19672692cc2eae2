// Binds compiled programs to views, for fused bodies and for elementwise nodes of their own.
#include "exec/steps/body.h"

#include "exec/steps/grid.h"
#include "exec/steps/instructions.h"
#include "exec/steps/kinds.h"
#include "exec/steps/tables.h"
#include "exec/steps/widen.h"

// ---- Compiling

// Says which of the node's inputs a value of its body stands for.
typedef struct naming {
    rw_compilation *compilation;
    const rw_graph *graph; // NULL if the node is its own body.
    int shift;             // From a parameter's place to the input's.
    int *least_rank;
} naming;

static int input_of(const naming *names, const rw_value *value) {
    const rw_node *node = names->compilation->node;
    for (int i = 0; !names->graph && i < node->input_count; i++)
        if (node->inputs[i].value == value)
            return i;
    for (size_t i = 0; names->graph && i < names->graph->parameters.count; i++)
        if (names->graph->parameters.items[i] == value)
            return (int)i + names->shift;
    return -1;
}

static const rw_tensor *find_constant(const rw_value *value, const void *context) {
    const naming *names = context;
    int input = input_of(names, value);
    const rw_tensor *constant = input < 0 ? rw_node_tensor(value->node, "value")
                                          : rw_compiled_constant(names->compilation, input);
    if (!constant || !constant->data)
        return NULL;
    if (constant->rank > *names->least_rank)
        *names->least_rank = constant->rank;
    return constant;
}

static rw_dtype input_dtype(const rw_value *value, const void *context) {
    const naming *names = context;
    int input = input_of(names, value);
    const rw_value *given = input < 0 ? NULL : rw_node_input(names->compilation->node, input);
    return given ? given->facts.dtype : RW_UNKNOWN_DTYPE;
}

// With `has_tile`, the graph's parameter 0 is what the accumulator starts with.
static const rw_compiled_body *compile(rw_compilation *compilation, const rw_graph *graph,
                                       bool has_tile, bool reads_bytes) {
    const rw_node *node = compilation->node;
    rw_compiled_body *body = RW_NEW(compilation->arena, rw_compiled_body, 1);
    body->reads_bytes = reads_bytes;
    naming names = {compilation, graph, .least_rank = &body->least_rank};
    rw_source_nodes nodes = {node, node, NULL, node->outputs, find_constant, &names, input_dtype};
    if (graph) {
        names.shift = node->input_count - (int)graph->parameters.count;
        if (graph->results->input_count != 1 || !graph->first || names.shift < 0 ||
            (has_tile ? !graph->parameters.count : names.shift > 0))
            return NULL;
        nodes.first = graph->first;
        nodes.last = graph->last;
        nodes.tile = has_tile ? graph->parameters.items[0] : NULL;
        nodes.result = graph->results->inputs->value;
    }
    rw_translated translated;
    if (!rw_translate_nodes(&nodes, compilation->arena, &translated))
        return NULL;
    body->program = translated.program;
    body->operand_count = translated.operand_count;
    body->operands = RW_NEW(compilation->arena, rw_body_operand, (size_t)body->operand_count);
    for (int i = 0; i < body->operand_count; i++) {
        int input = input_of(&names, translated.operands[i]);
        const rw_tensor *own = input < 0 ? find_constant(translated.operands[i], &names) : NULL;
        if (input < 0 ? !own : !node->inputs[input].value)
            return NULL;
        body->operands[i] = (rw_body_operand){input, own};
    }
    if (reads_bytes && rw_is_bytes(node->outputs->facts.dtype))
        rw_tabulate_body(compilation, body, has_tile);
    body->cycles = rw_program_cycles(&body->program, compilation->kernels->lanes);
    return body;
}

bool rw_compile_body(rw_compilation *compilation, const char *name, const rw_compiled_body **body) {
    const rw_graph *graph = rw_node_body(compilation->node, name);
    *body = graph ? compile(compilation, graph, true, false) : NULL;
    return !graph || *body;
}

bool rw_compile_body_of_bytes(rw_compilation *compilation, const char *name,
                              const rw_compiled_body **body) {
    const rw_graph *graph = rw_node_body(compilation->node, name);
    *body = graph ? compile(compilation, graph, true, true) : NULL;
    return !graph || *body;
}

// ---- Sizes

static rw_shape shape_of_operand(const rw_inference *call, const rw_body_operand *operand) {
    const rw_tensor *own = operand->constant;
    return own ? (rw_shape){own->rank, rw_tensor_count(own), own->sizes}
               : *call->inputs[operand->input]->shape;
}

// Stretches the sizes, which end at `end`, to hold the shape too. False if they cannot.
static bool broadcast_into(int64_t *end, rw_shape shape, bool may_stretch) {
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t *size = end - shape.rank + axis;
        if (*size == 1 && may_stretch)
            *size = shape.dims[axis];
        if (*size != shape.dims[axis] && shape.dims[axis] != 1)
            return false;
    }
    return true;
}

bool rw_body_keeps_shape(const rw_inference *call, const rw_compiled_body *body,
                         const rw_shape *whole) {
    for (int i = 0; body && i < body->operand_count; i++) {
        rw_shape shape = shape_of_operand(call, &body->operands[i]);
        if (shape.rank > whole->rank ||
            !broadcast_into((int64_t *)whole->dims + whole->rank, shape, false))
            return false;
    }
    return !body || body->least_rank <= whole->rank;
}

static bool infer_map(rw_inference *call, const void *compiled) {
    const rw_compiled_body *body = compiled;
    int64_t sizes[RW_MAX_RANK], *end = sizes + RW_MAX_RANK;
    for (int axis = 0; axis < RW_MAX_RANK; axis++)
        sizes[axis] = 1;
    int rank = body->least_rank;
    for (int i = 0; i < body->operand_count; i++) {
        rw_shape shape = shape_of_operand(call, &body->operands[i]);
        rank = shape.rank > rank ? shape.rank : rank;
        if (!broadcast_into(end, shape, true))
            return false;
    }
    call->outputs->shape = rw_shape_of(call->shapes, rank, end - rank);
    return true;
}

// ---- Binding

// NULL unless the input has a byte of its own for each element of `whole`.
static const rw_view *whole_bytes(rw_binder *binder, int input, const rw_shape *whole) {
    if (input < 0 || !rw_is_bytes(binder->node->inputs[input].value->facts.dtype))
        return NULL;
    const rw_view *view = rw_bind_input(binder, input, RW_STRIDED);
    rw_view part = rw_view_distinct(view);
    return whole->count > 1 && rw_view_count(&part) == (size_t)whole->count ? view : NULL;
}

// A mask is often a broadcast view, of which only the distinct elements need a copy.
static rw_view operand_view(rw_binder *binder, const rw_compiled_body *body, int index,
                            const rw_shape *whole) {
    const rw_body_operand *operand = &body->operands[index];
    const rw_view *view = body->reads_bytes ? whole_bytes(binder, operand->input, whole) : NULL;
    if (!view)
        view = operand->constant
                   ? rw_bind_as_floats(binder, rw_bind_constant_view(binder, operand->constant))
                   : rw_bind_float_input(binder, operand->input);
    if (!rw_view_has_layout(view, RW_LINES)) {
        rw_view part = rw_view_distinct(view);
        view = rw_bind_arrange(binder, &part, RW_LINES);
    }
    return rw_view_broadcast(view, whole->rank, whole->dims);
}

// Field by field, since a copy of the whole would wait for the narrow ones to be stored.
void rw_body_operands_in_plane(const rw_run *run, const rw_body *body, size_t plane,
                               rw_operand *operands) {
    for (int i = 0; i < body->operand_count; i++) {
        const rw_view *view = &body->operands[i];
        const int64_t *strides = view->strides + view->rank - 2;
        int64_t start = view->offset + (plane ? rw_view_locate(view, view->rank - 2, plane) : 0);
        rw_operand *operand = &operands[i];
        bool is_float = view->dtype == RW_F32;
        operand->data = is_float ? (const float *)run->regions[view->region] + start : NULL;
        operand->bytes = is_float ? NULL : (const uint8_t *)run->regions[view->region] + start;
        operand->row_stride = (size_t)strides[0];
        operand->splat = is_float && !strides[1];
        operand->kind = is_float               ? RW_AS_FLOAT
                        : view->dtype == RW_I8 ? RW_AS_SIGNED_BYTE
                                               : RW_AS_BYTE;
    }
}

void rw_body_operands(const rw_run *run, const rw_body *body, rw_operand *operands) {
    rw_body_operands_in_plane(run, body, 0, operands);
}

// Joins the axes between the planes and the columns, at the price of a copy if need be.
static rw_view in_rows(rw_binder *binder, const rw_view *view, int plane_axes) {
    int64_t sizes[RW_MAX_RANK], columns = (int64_t)rw_view_columns(view);
    int64_t rows = (int64_t)rw_view_rows(view);
    for (int axis = 0; axis < plane_axes; axis++)
        rows /= sizes[axis] = view->sizes[axis];
    sizes[plane_axes] = rows;
    sizes[plane_axes + 1] = columns;
    rw_view result;
    if (!rw_view_reshape(view, plane_axes + 2, sizes, &result))
        rw_view_reshape(rw_bind_arrange(binder, view, RW_DENSE), plane_axes + 2, sizes, &result);
    if (rows == 1)
        result.strides[plane_axes] = 0;
    return result;
}

const rw_body *rw_bind_body(rw_binder *binder, const rw_compiled_body *body, const rw_shape *whole,
                            int plane_axes) {
    if (!body)
        return NULL;
    rw_view *views = RW_NEW(binder->arena, rw_view, (size_t)body->operand_count);
    for (int i = 0; i < body->operand_count; i++) {
        rw_view view = operand_view(binder, body, i, whole);
        views[i] = in_rows(binder, &view, plane_axes);
    }
    rw_body bound = {body->program, views, body->operand_count};
    return rw_duplicate(binder->arena, &bound, 1, sizeof bound);
}

// ---- Maps

typedef struct map {
    rw_body body;
    const rw_view *output;
    rw_grid grid;
} map;

static inline void map_patch(const rw_run *run, const map *step, const rw_patch *patch,
                             void *data) {
    const rw_view *output = step->output;
    rw_operand operands[RW_MAX_OPERANDS];
    rw_body_operands_in_plane(run, &step->body, patch->plane, operands);
    rw_tile tile = {.output = output->dtype == RW_F32 ? data : NULL,
                    .bytes = output->dtype == RW_F32 ? NULL : data,
                    .output_stride = (size_t)output->strides[output->rank - 2],
                    .rows = patch->rows.count,
                    .columns = patch->columns.count,
                    .first_row = patch->rows.first,
                    .first_column = patch->columns.first};
    run->kernels->program(&step->body.program, operands, &tile);
}

static void map_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)scratch;
    const map *step = state;
    const rw_grid *grid = &step->grid;
    if (grid->tasks == 1 && grid->planes == 1) {
        map_patch(run, step, &(rw_patch){.rows = {0, grid->rows}, .columns = {0, grid->columns}},
                  rw_view_data(run, step->output));
        return;
    }
    for (rw_patch patch = rw_grid_start(grid, index); rw_grid_next(grid, &patch);)
        map_patch(run, step, &patch, rw_patch_data(run, step->output, &patch));
}

// Simplifying drops a last axis of size 1, and the one before it need not be contiguous.
static void restore_lines(rw_view *views, int count) {
    bool contiguous = true;
    for (int i = 0; i < count; i++)
        contiguous &= views[i].strides[views->rank - 1] <= 1;
    for (int i = 0; !contiguous && i < count; i++) {
        views[i].sizes[views[i].rank] = 1;
        views[i].strides[views[i].rank++] = 0;
    }
}

static bool bind_map(rw_binder *binder) {
    const rw_compiled_body *body = binder->compiled;
    const rw_shape *shape = rw_output_shape(binder, 0);
    int count = body->operand_count;
    rw_view *views = RW_NEW(binder->arena, rw_view, (size_t)count + 1);
    const rw_view *spare = NULL;
    for (int i = 0; i < count; i++) {
        views[i] = operand_view(binder, body, i, shape);
        if (!spare && rw_can_overwrite(binder, 0, &views[i]))
            spare = rw_keep_view(binder, &views[i]);
    }
    views[count] = *rw_bind_output_over(binder, 0, RW_LINES, spare);
    rw_views_simplify(views, count + 1, 2);
    restore_lines(views, count + 1);
    rw_widen_rows(binder, views, count + 1);
    map *step = RW_NEW(binder->arena, map, 1);
    *step = (map){
        {body->program, views, count}, &views[count], rw_bind_grid(binder, views, body->cycles)};
    rw_add_step(binder, (rw_step){.task = map_task,
                                  .tasks = step->grid.tasks,
                                  .state = step,
                                  .flops = (double)body->program.count * (double)shape->count});
    return true;
}

// Only _Quantize gives bytes in a program.
static bool gives_floats_or_bytes(const rw_node *node) {
    return node->output_count == 1 &&
           (node->outputs->facts.dtype == RW_F32 || rw_is_bytes(node->outputs->facts.dtype));
}

// A power that is fit for the kernel, which may miss a whole result, is in a map by now.
static const void *compile_elementwise(rw_compilation *compilation) {
    const rw_node *node = compilation->node;
    return gives_floats_or_bytes(node) && node->op->key != RW_OP_Pow
               ? compile(compilation, NULL, false, true)
               : NULL;
}

static const void *compile_map(rw_compilation *compilation) {
    const rw_graph *graph = rw_node_body(compilation->node, "body");
    return graph && gives_floats_or_bytes(compilation->node)
               ? compile(compilation, graph, false, true)
               : NULL;
}

const rw_step_kind rw_elementwise_step = {.compile = compile_elementwise, .bind = bind_map};
const rw_step_kind rw_map_step = {.compile = compile_map, .infer = infer_map, .bind = bind_map};
