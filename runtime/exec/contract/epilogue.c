#include "exec/contract/epilogue.h"

bool rw_suits_kernels(const rw_planner *planner) {
    const rw_node *node = planner->node;
    for (int i = 0; i < node->attr_count; i++)
        if (node->attrs[i].kind == RW_ATTR_GRAPH &&
            (node->attrs[i].is_list || !rw_body_compiles(node->attrs[i].graph, planner->arena)))
            return false;
    return node->outputs->facts.dtype == RW_F32 && node->inputs[1].value->facts.dtype == RW_F32;
}

const rw_body *rw_plan_named_body(rw_planner *planner, const char *name, const rw_shape *whole,
                                  int plane_axes) {
    const rw_node *node = planner->node;
    const rw_graph *graph = rw_node_body(node, name);
    if (!graph)
        return NULL;
    int captures = (int)graph->parameters.count - 1;
    return rw_plan_body(planner, graph, node->input_count - captures, whole, plane_axes);
}

// Returns whether the kernel takes over the instruction.
static bool peel(rw_epilogue *epilogue, const rw_instruction *instruction, rw_sink_skill skill) {
    if (skill == RW_SINK_STORES || epilogue->clamp)
        return false;
    if (instruction->opcode == RW_DO_CLAMP) {
        epilogue->clamp = instruction;
        return true;
    }
    if (instruction->opcode != RW_DO_ADD || instruction->source != RW_FROM_OPERAND)
        return false;
    const rw_view *view = &epilogue->body->operands[instruction->index];
    if (view->sizes[1] > 1 && view->strides[1] != 1)
        return false;
    if (epilogue->bias < 0 && view->strides[0] == 0)
        epilogue->bias = instruction->index;
    else if (epilogue->addend < 0 && skill == RW_SINK_ADDS)
        epilogue->addend = instruction->index;
    else
        return false;
    return true;
}

rw_epilogue rw_plan_epilogue(rw_planner *planner, const char *name, const rw_shape *whole,
                             rw_sink_skill skill) {
    rw_epilogue epilogue = {rw_plan_named_body(planner, name, whole, 0), .bias = -1, .addend = -1};
    if (epilogue.body)
        epilogue.rest = epilogue.body->program;
    for (rw_program *rest = &epilogue.rest;
         rest->count && peel(&epilogue, rest->instructions, skill); rest->count--)
        rest->instructions++;
    return epilogue;
}

const rw_view *rw_plan_epilogue_output(rw_planner *planner, const rw_epilogue *epilogue) {
    bool is_spent = epilogue->addend >= 0;
    for (size_t i = 0; i < epilogue->rest.count; i++) {
        const rw_instruction *instruction = &epilogue->rest.instructions[i];
        is_spent &=
            instruction->source != RW_FROM_OPERAND || instruction->index != epilogue->addend;
    }
    const rw_shape *shape = planner->node->outputs->facts.shape;
    rw_view *residual = RW_NEW(planner->arena, rw_view, 1);
    is_spent = is_spent && rw_view_reshape(&epilogue->body->operands[epilogue->addend], shape->rank,
                                           shape->dims, residual);
    return rw_plan_output_over(planner, 0, RW_ROWS, is_spent ? residual : NULL);
}

void rw_bind_epilogue(const rw_run *run, const rw_epilogue *epilogue, rw_bound_epilogue *bound) {
    bound->kernels = run->kernels;
    bound->plan = epilogue;
    if (epilogue->body)
        rw_body_operands(run, epilogue->body, bound->operands);
}

rw_sink rw_tile_sink(const rw_bound_epilogue *epilogue, const rw_tile *tile) {
    const rw_epilogue *plan = epilogue->plan;
    rw_sink sink = {.data = tile->output, .stride = tile->output_stride};
    if (plan->bias >= 0)
        sink.bias = epilogue->operands[plan->bias].data + tile->first_column;
    if (plan->addend >= 0) {
        const rw_operand *addend = &epilogue->operands[plan->addend];
        sink.addend = addend->data + tile->first_row * addend->row_stride + tile->first_column;
        sink.addend_stride = addend->row_stride;
    }
    if (plan->clamp) {
        sink.clamps = true;
        sink.low = plan->clamp->value;
        sink.high = plan->clamp->limit;
    }
    return sink;
}

void rw_finish_tile(const rw_bound_epilogue *epilogue, rw_tile tile) {
    if (!epilogue->plan->rest.count)
        return;
    tile.input = tile.output;
    tile.input_stride = tile.output_stride;
    epilogue->kernels->program(&epilogue->plan->rest, epilogue->operands, &tile);
}

void rw_multiply_tile(const rw_bound_epilogue *epilogue, rw_gemm *gemm, size_t right_column,
                      rw_tile tile) {
    gemm->sink = rw_tile_sink(epilogue, &tile);
    epilogue->kernels->gemm(gemm, tile.rows, (rw_span){right_column, tile.columns});
    rw_finish_tile(epilogue, tile);
}
