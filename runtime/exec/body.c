// Binds compiled programs to views, for fused bodies and for elementwise nodes of their own.
#include "exec/body.h"

#include "exec/compile.h"
#include "exec/grid.h"
#include "exec/planners.h"
#include "exec/widen.h"

// Says which of the node's inputs a value of its body stands for.
typedef struct binding {
    rw_planner *planner;   // NULL while only asking whether a body compiles.
    const rw_graph *graph; // NULL if the node is its own body.
    int shift;             // From a parameter's place to the input's.
    const rw_value *tile;
} binding;

static int input_of(const binding *names, const rw_value *value) {
    if (!names->graph) {
        int index = 0;
        while (names->planner->node->inputs[index].value != value)
            index++;
        return index;
    }
    for (size_t i = 0; i < names->graph->parameters.count; i++)
        if (names->graph->parameters.items[i] == value)
            return (int)i + names->shift;
    return -1;
}

static const rw_tensor *find_constant(const rw_value *value, const void *context) {
    const binding *names = context;
    if (!names->graph)
        return value->facts.constant;
    if (!value->fed)
        return rw_node_tensor(value->node, "value");
    return names->planner ? rw_plan_constant(names->planner, input_of(names, value)) : NULL;
}

static bool compile(const binding *names, rw_arena *arena, rw_compiled *compiled) {
    const rw_graph *graph = names->graph;
    if (!graph) {
        const rw_node *node = names->planner->node;
        return rw_compile_nodes(
            &(rw_source_nodes){node, node, NULL, node->outputs, find_constant, names}, arena,
            compiled);
    }
    return graph->results->input_count == 1 &&
           rw_compile_nodes(&(rw_source_nodes){graph->first, graph->last, names->tile,
                                               graph->results->inputs->value, find_constant, names},
                            arena, compiled);
}

bool rw_body_compiles(const rw_graph *graph, rw_arena *arena) {
    rw_compiled compiled;
    return graph->parameters.count &&
           compile(&(binding){.graph = graph, .tile = graph->parameters.items[0]}, arena,
                   &compiled);
}

// A mask is often a broadcast view, of which only the distinct elements need a copy.
static rw_view operand_view(const binding *names, const rw_value *value, const rw_shape *whole) {
    rw_planner *planner = names->planner;
    int input = input_of(names, value);
    rw_view part = rw_view_distinct(
        input < 0 ? rw_plan_as_floats(planner,
                                      rw_plan_constant_view(planner, find_constant(value, names)))
                  : rw_plan_float_input(planner, input));
    return rw_view_broadcast(rw_plan_arrange(planner, &part, RW_LINES), whole->rank, whole->dims);
}

static rw_operand operand_at(const rw_run *run, const rw_view *view, size_t plane) {
    const int64_t *strides = view->strides + view->rank - 2;
    const float *data = rw_view_data(run, view);
    return (rw_operand){data + rw_view_locate(view, view->rank - 2, plane), (size_t)strides[0],
                        !strides[1]};
}

void rw_body_operands_in_plane(const rw_run *run, const rw_body *body, size_t plane,
                               rw_operand *operands) {
    for (int i = 0; i < body->operand_count; i++)
        operands[i] = operand_at(run, &body->operands[i], plane);
}

void rw_body_operands(const rw_run *run, const rw_body *body, rw_operand *operands) {
    rw_body_operands_in_plane(run, body, 0, operands);
}

// Joins the axes between the planes and the columns, at the price of a copy if need be.
static rw_view in_rows(rw_planner *planner, const rw_view *view, int plane_axes) {
    int64_t sizes[RW_MAX_RANK], columns = (int64_t)rw_view_columns(view);
    int64_t rows = (int64_t)rw_view_rows(view);
    for (int axis = 0; axis < plane_axes; axis++)
        rows /= sizes[axis] = view->sizes[axis];
    sizes[plane_axes] = rows;
    sizes[plane_axes + 1] = columns;
    rw_view result;
    if (!rw_view_reshape(view, plane_axes + 2, sizes, &result))
        rw_view_reshape(rw_plan_arrange(planner, view, RW_DENSE), plane_axes + 2, sizes, &result);
    if (rows == 1)
        result.strides[plane_axes] = 0;
    return result;
}

const rw_body *rw_plan_body(rw_planner *planner, const rw_graph *graph, int first_input,
                            const rw_shape *whole, int plane_axes) {
    binding names = {planner, graph, first_input - 1, graph->parameters.items[0]};
    rw_compiled compiled;
    compile(&names, planner->arena, &compiled);
    rw_view *views = RW_NEW(planner->arena, rw_view, (size_t)compiled.operand_count);
    for (int i = 0; i < compiled.operand_count; i++) {
        rw_view view = operand_view(&names, compiled.operands[i], whole);
        views[i] = in_rows(planner, &view, plane_axes);
    }
    rw_body body = {compiled.program, views, compiled.operand_count};
    return rw_duplicate(planner->arena, &body, 1, sizeof body);
}

typedef struct map {
    rw_body body;
    const rw_view *output;
    rw_grid grid;
} map;

static void map_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)scratch;
    const map *step = state;
    const rw_view *output = step->output;
    rw_operand operands[RW_MAX_OPERANDS];
    for (rw_patch patch = rw_grid_start(&step->grid, index); rw_grid_next(&step->grid, &patch);) {
        rw_body_operands_in_plane(run, &step->body, patch.plane, operands);
        rw_tile tile = {.output = rw_patch_data(run, output, &patch),
                        .output_stride = (size_t)output->strides[output->rank - 2],
                        .rows = patch.rows.count,
                        .columns = patch.columns.count,
                        .first_row = patch.rows.first,
                        .first_column = patch.columns.first};
        run->kernels->program(&step->body.program, operands, &tile);
    }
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

static bool plan_map(const binding *names) {
    rw_planner *planner = names->planner;
    rw_compiled compiled;
    if (planner->node->output_count != 1 || planner->node->outputs->facts.dtype != RW_F32 ||
        !compile(names, planner->arena, &compiled))
        return false;
    const rw_shape *shape = planner->node->outputs->facts.shape;
    int count = compiled.operand_count;
    rw_view *views = RW_NEW(planner->arena, rw_view, (size_t)count + 1);
    const rw_view *spare = NULL;
    for (int i = 0; i < count; i++) {
        views[i] = operand_view(names, compiled.operands[i], shape);
        if (!spare && rw_plan_can_overwrite(planner, 0, &views[i]))
            spare = rw_plan_keep_view(planner, &views[i]);
    }
    views[count] = *rw_plan_output_over(planner, 0, RW_LINES, spare);
    rw_views_simplify(views, count + 1, 2);
    restore_lines(views, count + 1);
    rw_widen_rows(planner, views, count + 1);
    map *step = RW_NEW(planner->arena, map, 1);
    *step = (map){{compiled.program, views, count},
                  &views[count],
                  rw_plan_grid(planner, views,
                               rw_program_cycles(&compiled.program, planner->kernels->lanes))};
    rw_plan_step(planner, (rw_step){.task = map_task,
                                    .tasks = step->grid.tasks,
                                    .state = step,
                                    .flops = rw_node_flops(planner->node)});
    return true;
}

// A power that is fit for the kernel, which may miss a whole result, is in a map by now.
bool rw_plan_elementwise(rw_planner *planner) {
    return !rw_op_is(planner->node->op, "Pow") && plan_map(&(binding){.planner = planner});
}

bool rw_plan_map(rw_planner *planner) {
    const rw_graph *graph = rw_node_body(planner->node, "body");
    return graph && (int)graph->parameters.count == planner->node->input_count &&
           plan_map(&(binding){.planner = planner, .graph = graph});
}
