#include "exec/contract/epilogue.h"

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
    if (epilogue->bias < 0 && view->strides[0] == 0 && skill != RW_SINK_ONLY_ADDS)
        epilogue->bias = instruction->index;
    else if (epilogue->addend < 0 && skill != RW_SINK_BIASES)
        epilogue->addend = instruction->index;
    else
        return false;
    return true;
}

void rw_peel_epilogue(rw_epilogue *epilogue, rw_sink_skill skill) {
    for (rw_program *rest = &epilogue->rest;
         rest->count && peel(epilogue, rest->instructions, skill); rest->count--)
        rest->instructions++;
}

rw_epilogue rw_bind_epilogue(rw_binder *binder, const rw_compiled_body *body, const rw_shape *whole,
                             rw_sink_skill skill) {
    rw_epilogue epilogue = {rw_bind_body(binder, body, whole, 0), .bias = -1, .addend = -1};
    if (epilogue.body)
        epilogue.rest = epilogue.body->program;
    rw_peel_epilogue(&epilogue, skill);
    return epilogue;
}

const rw_view *rw_bind_epilogue_output(rw_binder *binder, const rw_epilogue *epilogue) {
    bool is_spent = epilogue->addend >= 0;
    for (size_t i = 0; i < epilogue->rest.count; i++) {
        const rw_instruction *instruction = &epilogue->rest.instructions[i];
        is_spent &= !rw_reads_operand(instruction) || instruction->index != epilogue->addend;
    }
    const rw_shape *shape = rw_output_shape(binder, 0);
    rw_view *residual = RW_NEW(binder->arena, rw_view, 1);
    is_spent = is_spent && rw_view_reshape(&epilogue->body->operands[epilogue->addend], shape->rank,
                                           shape->dims, residual);
    return rw_bind_output_over(binder, 0, RW_ROWS, is_spent ? residual : NULL);
}

void rw_place_epilogue(const rw_run *run, const rw_epilogue *epilogue, rw_placed_epilogue *bound) {
    bound->kernels = run->kernels;
    bound->parts = epilogue;
    if (epilogue->body)
        rw_body_operands(run, epilogue->body, bound->operands);
}

rw_sink rw_tile_sink(const rw_placed_epilogue *epilogue, const rw_tile *tile) {
    const rw_epilogue *parts = epilogue->parts;
    rw_sink sink = {.data = tile->output, .stride = tile->output_stride};
    if (parts->bias >= 0)
        sink.bias = epilogue->operands[parts->bias].data + tile->first_column;
    if (parts->addend >= 0) {
        const rw_operand *addend = &epilogue->operands[parts->addend];
        sink.addend = addend->data + tile->first_row * addend->row_stride + tile->first_column;
        sink.addend_stride = addend->row_stride;
    }
    if (parts->clamp) {
        sink.clamps = true;
        sink.low = parts->clamp->value;
        sink.high = parts->clamp->limit;
    }
    return sink;
}

void rw_finish_tile(const rw_placed_epilogue *epilogue, rw_tile tile) {
    if (!epilogue->parts->rest.count)
        return;
    tile.input = tile.output;
    tile.input_stride = tile.output_stride;
    epilogue->kernels->program(&epilogue->parts->rest, epilogue->operands, &tile);
}

void rw_multiply_tile(const rw_placed_epilogue *epilogue, rw_gemm *gemm, size_t right_column,
                      rw_tile tile) {
    gemm->sink = rw_tile_sink(epilogue, &tile);
    epilogue->kernels->gemm(gemm, tile.rows, (rw_span){right_column, tile.columns});
    rw_finish_tile(epilogue, tile);
}
