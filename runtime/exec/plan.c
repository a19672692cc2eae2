// Walks a graph's nodes, giving each value a view and each node its steps.
#include "exec/planning.h"
#include "exec/threads/pool.h"

static rw_placement *placement_of(const rw_planning *planning, const rw_value *value) {
    return &planning->placements[value->node->id][value->port];
}

static rw_buffer *buffer_of(const rw_planning *planning, const rw_view *view) {
    return &planning->plan->buffers.items[view->buffer];
}

static size_t bytes_of(const rw_view *view) {
    return rw_view_count(view) * rw_dtype_size(view->dtype);
}

const rw_view *rw_plan_keep_view(rw_planner *planner, const rw_view *view) {
    return rw_duplicate(planner->arena, view, 1, sizeof *view);
}

static const rw_view *new_buffer(rw_planning *planning, const rw_tensor *type, void *constant) {
    rw_plan *plan = planning->plan;
    int rank = type->rank < 0 ? 0 : type->rank;
    rw_view view = rw_view_dense(type->dtype, rank, type->sizes, (uint32_t)plan->buffers.count);
    RW_PUSH(plan->arena, plan->buffers, (rw_buffer){.size = bytes_of(&view), .constant = constant});
    return rw_plan_keep_view(&planning->planner, &view);
}

static const rw_view *touch(rw_planning *planning, const rw_view *view) {
    rw_buffer *buffer = buffer_of(planning, view);
    if (!buffer->first)
        buffer->first = planning->now;
    buffer->last = planning->now;
    planning->bytes += (double)rw_lesser(bytes_of(view), buffer->size);
    return view;
}

static void note_readers(rw_planning *planning, const rw_value *value, const rw_view *view) {
    rw_buffer *buffer = buffer_of(planning, view);
    RW_EACH_USE (use, value) {
        // A reader outside the plan gets the value when all steps are done.
        uint32_t time =
            use->user == value->node->graph->results ? 0 : planning->times[use->user->id];
        buffer->last_reader = (uint32_t)rw_greater(buffer->last_reader, time ? time : UINT32_MAX);
    }
}

static const rw_view *assign(rw_planning *planning, const rw_value *value, const rw_view *view) {
    note_readers(planning, value, view);
    return placement_of(planning, value)->view = view;
}

const rw_view *rw_plan_constant_view(rw_planner *planner, const rw_tensor *tensor) {
    return new_buffer(rw_planning_of(planner), tensor, tensor->data);
}

static const rw_view *view_of(rw_planning *planning, const rw_value *value) {
    rw_placement *placement = placement_of(planning, value);
    if (!placement->view)
        placement->view = rw_plan_constant_view(&planning->planner, value->facts.constant);
    return placement->view;
}

const rw_view *rw_plan_dense(rw_planner *planner, rw_dtype dtype, int rank, const int64_t *sizes) {
    rw_planning *planning = rw_planning_of(planner);
    rw_tensor type = rw_tensor_header(dtype, rank, sizes);
    const rw_view *view = touch(planning, new_buffer(planning, &type, NULL));
    buffer_of(planning, view)->reusable = true;
    return view;
}

const rw_view *rw_plan_temporary(rw_planner *planner, size_t floats) {
    rw_tensor type = {.dtype = RW_F32, .rank = 1, .sizes = {(int64_t)floats}};
    rw_planning *planning = rw_planning_of(planner);
    const rw_view *view = new_buffer(planning, &type, NULL);
    buffer_of(planning, view)->first = buffer_of(planning, view)->last = planning->now;
    return view;
}

const rw_shape *rw_plan_input_shape(const rw_planner *planner, int index) {
    return planner->node->inputs[index].value->facts.shape;
}

const rw_tensor *rw_plan_constant(const rw_planner *planner, int index) {
    const rw_value *value = rw_node_input(planner->node, index);
    return value ? value->facts.constant : NULL;
}

bool rw_plan_is_f32(const rw_planner *planner) {
    const rw_node *node = planner->node;
    return node->inputs->value->facts.dtype == RW_F32 && node->outputs->facts.dtype == RW_F32;
}

const rw_view *rw_plan_arrange(rw_planner *planner, const rw_view *view, rw_layout layout) {
    if (rw_view_has_layout(view, layout))
        return rw_plan_keep_view(planner, view);
    const rw_view *copy = rw_plan_dense(planner, view->dtype, view->rank, view->sizes);
    rw_plan_copy(planner, view, copy);
    return copy;
}

const rw_view *rw_plan_input(rw_planner *planner, int index, rw_layout layout) {
    rw_planning *planning = rw_planning_of(planner);
    const rw_value *value = planner->node->inputs[index].value;
    const rw_view *view = view_of(planning, value);
    if (rw_view_has_layout(view, layout))
        return touch(planning, view);
    rw_placement *placement = placement_of(planning, value);
    if (!placement->dense) {
        placement->dense = rw_plan_arrange(planner, touch(planning, view), RW_DENSE);
        note_readers(planning, value, placement->dense);
    }
    return touch(planning, placement->dense);
}

const rw_view *rw_plan_float_input(rw_planner *planner, int index) {
    rw_planning *planning = rw_planning_of(planner);
    const rw_value *value = planner->node->inputs[index].value;
    rw_placement *placement = placement_of(planning, value);
    if (value->facts.dtype == RW_F32)
        return rw_plan_input(planner, index, RW_STRIDED);
    if (!placement->floats) {
        placement->floats = rw_plan_as_floats(planner, rw_plan_input(planner, index, RW_STRIDED));
        buffer_of(planning, placement->floats)->reusable = false;
    }
    return touch(planning, placement->floats);
}

bool rw_plan_can_overwrite(rw_planner *planner, int port, const rw_view *view) {
    const rw_planning *planning = rw_planning_of(planner);
    rw_tensor type = rw_value_type(&planner->node->outputs[port]);
    const rw_buffer *buffer = buffer_of(planning, view);
    rw_tensor own = rw_tensor_header(view->dtype, view->rank, view->sizes);
    if (!buffer->reusable || buffer->last_reader > planning->now ||
        !rw_tensor_same_type(&own, &type) || !rw_view_has_layout(view, RW_DENSE))
        return false;
    int sharers = 0;
    const rw_node *node = planning->planner.node;
    for (int i = 0; i < node->input_count; i++) {
        if (!node->inputs[i].value)
            continue;
        const rw_placement *other = placement_of(planning, node->inputs[i].value);
        sharers += (other->view && other->view->buffer == view->buffer) ||
                   (other->dense && other->dense->buffer == view->buffer);
    }
    return sharers <= 1;
}

const rw_view *rw_plan_output_over(rw_planner *planner, int port, rw_layout layout,
                                   const rw_view *input) {
    rw_planning *planning = rw_planning_of(planner);
    const rw_value *value = &planner->node->outputs[port];
    const rw_view *wish = placement_of(planning, value)->wish;
    rw_tensor type = rw_value_type(value);
    if (wish && rw_view_has_layout(wish, layout))
        return assign(planning, value, touch(planning, wish));
    if (input && rw_plan_can_overwrite(planner, port, input))
        return assign(planning, value, touch(planning, input));
    return assign(planning, value, rw_plan_dense(planner, type.dtype, type.rank, type.sizes));
}

const rw_view *rw_plan_output(rw_planner *planner, int port, rw_layout layout) {
    return rw_plan_output_over(planner, port, layout, NULL);
}

void rw_plan_alias(rw_planner *planner, int port, const rw_view *view) {
    assign(rw_planning_of(planner), &planner->node->outputs[port],
           rw_plan_keep_view(planner, view));
}

const rw_view *rw_output_wish(rw_planner *planner, bool insist) {
    rw_planning *planning = rw_planning_of(planner);
    rw_placement *placement = placement_of(planning, planner->node->outputs);
    if (!placement->wish && insist) {
        rw_tensor type = rw_value_type(planner->node->outputs);
        placement->wish = new_buffer(planning, &type, NULL);
    }
    return placement->wish;
}

void rw_wish_input(rw_planner *planner, int index, const rw_view *view) {
    rw_placement *placement =
        placement_of(rw_planning_of(planner), planner->node->inputs[index].value);
    if (!placement->wish)
        placement->wish = rw_plan_keep_view(planner, view);
}

void rw_plan_scratch(rw_planner *planner, size_t bytes) {
    rw_plan *plan = rw_planning_of(planner)->plan;
    plan->scratch_size = rw_greater(plan->scratch_size, rw_parts(bytes, 64) * 64);
}

const void *rw_plan_packed(rw_planner *planner, int index, const char *form, size_t bytes,
                           void (*pack)(void *packed, const void *context), const void *context) {
    rw_planning *planning = rw_planning_of(planner);
    planning->bytes += (double)bytes;
    rw_packing packing = {rw_plan_constant(planner, index), form, bytes, pack, context};
    placement_of(planning, planner->node->inputs[index].value)->is_packed = true;
    return rw_weights_pack(planning->plan->stage->weights, planner, &packing);
}

void rw_plan_step(rw_planner *planner, rw_step step) {
    rw_planning *planning = rw_planning_of(planner);
    RW_PUSH(planner->arena, planning->plan->steps,
            (rw_planned_step){step, planner->node, planning->bytes});
    // Nothing is known of what an application's kernel costs.
    planning->plan->cycles +=
        planner->node->op->kernel
            ? INFINITY
            : step.flops / 2 / (double)planner->kernels->lanes + planning->bytes / 32;
    planning->bytes = 0;
}

// Whether the node's values are there without any step.
static bool is_given(const rw_node *node) {
    if (node->op == node->graph->module->context->placeholder || rw_op_is(node->op, "NoOp"))
        return true;
    for (int port = 0; port < node->output_count; port++)
        if (!node->outputs[port].facts.constant)
            return false;
    return node->output_count && !(node->op->traits & RW_STATEFUL);
}

// Step planners are spared empty tensors.
static bool suits_planners(const rw_node *node) {
    const rw_value *first = node->input_count ? node->inputs->value : NULL;
    for (int i = 0; i < node->input_count; i++) {
        const rw_value *input = node->inputs[i].value;
        // An empty list of sizes or axes is no obstacle.
        if (input && !input->facts.shape->count &&
            !(first && input->facts.constant && input->facts.dtype != first->facts.dtype))
            return false;
    }
    for (int port = 0; port < node->output_count; port++)
        if (!node->outputs[port].facts.shape->count)
            return false;
    return !node->op->kernel;
}

static void discard_packed_inputs(rw_planning *planning, const rw_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        rw_value *input = node->inputs[i].value;
        rw_placement *placement = input ? placement_of(planning, input) : NULL;
        if (placement && ++placement->planned_reads == input->use_count && placement->is_packed &&
            !placement->view)
            rw_weights_discard(planning->plan->stage->weights, input);
    }
}

static void plan_node(rw_planning *planning, const rw_node *node) {
    planning->planner.node = node;
    planning->now = planning->times[node->id];
    planning->bytes = 0;
    rw_step_planner *fast = rw_find_step_planner(node->op);
    if (!fast || !suits_planners(node) || !fast(&planning->planner))
        rw_plan_evaluation(&planning->planner);
    if (planning->is_only_plan)
        discard_packed_inputs(planning, node);
}

static void pass_wishes(rw_planning *planning, const rw_graph *graph) {
    for (const rw_node *node = graph->last; node; node = node->previous) {
        rw_wisher *wisher = planning->times[node->id] ? rw_find_wisher(node->op) : NULL;
        planning->planner.node = node;
        if (wisher && suits_planners(node))
            wisher(&planning->planner);
    }
}

static uint32_t number_nodes(rw_planning *planning, const rw_cut *cut, rw_arena *arena) {
    planning->placements = RW_NEW(arena, rw_placement *, cut->graph->id_limit);
    planning->times = RW_NEW(arena, uint32_t, cut->graph->id_limit);
    uint32_t count = 0;
    RW_EACH_NODE (node, cut->graph) {
        planning->placements[node->id] = RW_NEW(arena, rw_placement, (size_t)node->output_count);
        if (!cut->deferred[node->id] && !is_given(node))
            planning->times[node->id] = ++count;
    }
    return count;
}

void rw_plan_nodes(rw_plan *plan, rw_model *model, const rw_cut *cut, const rw_run *run) {
    rw_planning planning = {
        .planner = {NULL, plan->arena, model->kernels, rw_threads_count(model->threads),
                    model->precision, run},
        .plan = plan,
        .model = model,
        .is_only_plan = cut->graph == model->first.graph && !plan->rest,
    };
    rw_arena *arena = rw_arena_child(plan->arena);
    uint32_t end = number_nodes(&planning, cut, arena) + 1;
    for (int i = 0; i < plan->stage->input_count; i++)
        placement_of(&planning, cut->graph->parameters.items[i])->view =
            new_buffer(&planning, &plan->inputs[i], NULL);
    const rw_view **outputs = RW_NEW(arena, const rw_view *, (size_t)plan->output_count);
    for (int i = 0; i < plan->output_count; i++)
        placement_of(&planning, cut->outputs[i])->wish = outputs[i] =
            new_buffer(&planning, &plan->outputs[i], NULL);
    pass_wishes(&planning, cut->graph);
    RW_EACH_NODE (node, cut->graph)
        if (planning.times[node->id])
            plan_node(&planning, node);
    planning.now = end;
    for (int i = 0; i < plan->output_count; i++) {
        planning.planner.node = cut->outputs[i]->node;
        planning.bytes = 0;
        rw_plan_copy(&planning.planner, touch(&planning, view_of(&planning, cut->outputs[i])),
                     touch(&planning, outputs[i]));
    }
    rw_arena_free(arena);
    rw_place_buffers(plan, end);
}
