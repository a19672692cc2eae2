#include "exec/contract/integer_epilogue.h"

// ---- Binding. Each function looks at the start of what is left of the program.

static bool has_scaling(const rw_epilogue *epilogue) {
    const rw_instruction *first = epilogue->rest.instructions;
    return epilogue->rest.count && first->opcode == RW_DO_MULTIPLY &&
           (first->source == RW_FROM_VALUE || (first->source == RW_FROM_OPERAND &&
                                               !epilogue->body->operands[first->index].strides[0]));
}

static bool has_rounding(const rw_epilogue *epilogue) {
    const rw_instruction *first = epilogue->rest.instructions;
    return epilogue->rest.count >= 2 && !epilogue->clamp && epilogue->addend < 0 &&
           first->opcode == RW_DO_QUANTIZE && first[1].opcode == RW_DO_DEQUANTIZE &&
           first->limit == first[1].limit;
}

static bool has_byte_addend(const rw_epilogue *epilogue) {
    const rw_instruction *first = epilogue->rest.instructions;
    return epilogue->rest.count && !epilogue->clamp && epilogue->addend < 0 &&
           first->opcode == RW_DO_ADD && first->source == RW_FROM_QUANTIZED &&
           rw_is_bytes(epilogue->body->operands[first->index].dtype);
}

static const rw_instruction *take(rw_program *rest, size_t count) {
    rest->instructions += count;
    rest->count -= count;
    return rest->instructions - count;
}

rw_integer_epilogue rw_bind_integer_epilogue(rw_binder *binder, const rw_compiled_body *after) {
    rw_integer_epilogue bound = {
        .floats = rw_bind_epilogue(binder, after, rw_output_shape(binder, 0), RW_SINK_STORES)};
    rw_epilogue *floats = &bound.floats;
    rw_program *rest = &floats->rest;
    if (has_scaling(floats))
        bound.scaling = take(rest, 1);
    rw_peel_epilogue(floats, RW_SINK_ADDS);
    if (has_rounding(floats))
        bound.rounding = take(rest, 2);
    if (has_byte_addend(floats))
        bound.byte_addend = take(rest, 1);
    // What is added now comes too late to be the bias.
    if (bound.rounding && !bound.byte_addend)
        rw_peel_epilogue(floats, RW_SINK_ONLY_ADDS);
    if (!floats->clamp && rest->count && rest->instructions->opcode == RW_DO_CLAMP)
        floats->clamp = take(rest, 1);
    rw_dtype result = binder->node->outputs->facts.dtype;
    if (rw_is_bytes(result) && rest->count == 1 && rest->instructions->opcode == RW_DO_QUANTIZE)
        bound.quantizing = take(rest, 1);
    bound.output = result == RW_F32 ? rw_bind_epilogue_output(binder, floats)
                                    : rw_bind_output(binder, 0, RW_ROWS);
    return bound;
}

// ---- Running

static rw_quantizer quantizer_of(const rw_instruction *instruction) {
    return (rw_quantizer){instruction->value, instruction->limit, instruction->index};
}

rw_integer_sink rw_integer_tile_sink(const rw_integer_epilogue *epilogue,
                                     const rw_placed_epilogue *placed, rw_tile *tile,
                                     float *floats) {
    rw_integer_sink sink = {!epilogue->floats.body, 1, .floats = rw_tile_sink(placed, tile)};
    if (rw_needs_floats(epilogue)) {
        sink.floats.data = floats;
        sink.floats.stride = rw_round_up(tile->columns, 16);
    }
    tile->input = sink.floats.data;
    tile->input_stride = sink.floats.stride;
    const rw_instruction *scaling = epilogue->scaling, *adding = epilogue->byte_addend;
    if (scaling && scaling->source == RW_FROM_VALUE)
        sink.scale = scaling->value;
    else if (scaling && placed->operands[scaling->index].splat)
        sink.scale = *placed->operands[scaling->index].data;
    else if (scaling)
        sink.scales = placed->operands[scaling->index].data + tile->first_column;
    if (epilogue->rounding) {
        sink.rounds = true;
        sink.rounding = quantizer_of(epilogue->rounding);
        sink.step = epilogue->rounding[1].value;
    }
    if (adding) {
        const rw_operand *addend = &placed->operands[adding->index];
        sink.byte_addend =
            addend->bytes + tile->first_row * addend->row_stride + tile->first_column;
        sink.floats.addend_stride = addend->row_stride;
        sink.addend_steps = (rw_dequantizer){adding->value, adding->limit};
        sink.addend_is_signed = addend->kind == RW_AS_SIGNED_BYTE;
    }
    if (epilogue->quantizing) {
        sink.bytes = tile->bytes;
        sink.quantizer = quantizer_of(epilogue->quantizing);
    }
    return sink;
}

void rw_finish_integer_tile(const rw_placed_epilogue *placed, const rw_tile *tile) {
    const rw_program *rest = &placed->parts->rest;
    if (rest->count)
        placed->kernels->program(rest, placed->operands, tile);
    else if (rest->table)
        placed->kernels->look_up_bytes(rest->table, tile->bytes, tile->output_stride, tile);
}
