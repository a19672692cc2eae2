#include "exec/contract/integer_epilogue.h"

bool rw_compile_after_sums(rw_compilation *compilation, const rw_compiled_body **after) {
    rw_dtype result = compilation->node->outputs->facts.dtype;
    return rw_is_bytes(compilation->node->inputs->value->facts.dtype) &&
           rw_compile_body_of_bytes(compilation, "after", after) &&
           (*after ? result == RW_F32 || rw_is_bytes(result) : result == RW_I32);
}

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

static rw_quantizer quantizer_of(const rw_instruction *instruction) {
    return (rw_quantizer){instruction->value, instruction->limit, instruction->index};
}

static void take_residual(rw_integer_epilogue *bound) {
    rw_epilogue *floats = &bound->floats;
    rw_integer_sink *sink = &bound->sink;
    sink->rounds = has_rounding(floats);
    if (sink->rounds) {
        sink->rounding = quantizer_of(take(&floats->rest, 1));
        sink->step = take(&floats->rest, 1)->value;
    }
    if (has_byte_addend(floats)) {
        const rw_instruction *adding = bound->byte_addend = take(&floats->rest, 1);
        sink->addend_steps = (rw_dequantizer){adding->value, adding->limit};
        sink->addend_is_signed = floats->body->operands[adding->index].dtype == RW_I8;
    } else if (sink->rounds) { // What is added now comes too late to be the bias.
        rw_peel_epilogue(floats, RW_SINK_ONLY_ADDS);
    }
}

rw_integer_epilogue rw_bind_integer_epilogue(rw_binder *binder, const rw_compiled_body *after) {
    rw_integer_epilogue bound = {
        rw_bind_epilogue(binder, after, rw_output_shape(binder, 0), RW_SINK_STORES),
        .sink = {.keeps_integers = !after, .scale = 1}};
    rw_epilogue *floats = &bound.floats;
    rw_program *rest = &floats->rest;
    if (has_scaling(floats) && rest->instructions->source == RW_FROM_VALUE)
        bound.sink.scale = take(rest, 1)->value;
    else if (has_scaling(floats))
        bound.scaling = take(rest, 1);
    rw_peel_epilogue(floats, RW_SINK_ADDS);
    take_residual(&bound);
    if (!floats->clamp && rest->count && rest->instructions->opcode == RW_DO_CLAMP)
        floats->clamp = take(rest, 1);
    rw_dtype result = binder->node->outputs->facts.dtype;
    bound.quantizes =
        rw_is_bytes(result) && rest->count == 1 && rest->instructions->opcode == RW_DO_QUANTIZE;
    if (bound.quantizes)
        bound.sink.quantizer = quantizer_of(take(rest, 1));
    bound.output = result == RW_F32 ? rw_bind_epilogue_output(binder, floats)
                                    : rw_bind_output(binder, 0, RW_ROWS);
    return bound;
}

// ---- Running

rw_integer_sink rw_integer_tile_sink(const rw_integer_epilogue *epilogue,
                                     const rw_placed_epilogue *placed, rw_tile *tile,
                                     float *floats) {
    rw_integer_sink sink = epilogue->sink;
    sink.floats = rw_tile_sink(placed, tile);
    sink.bytes = epilogue->quantizes ? tile->bytes : NULL;
    if (rw_needs_floats(epilogue)) {
        sink.floats.data = floats;
        sink.floats.stride = rw_round_up(tile->columns, 16);
    }
    tile->input = sink.floats.data;
    tile->input_stride = sink.floats.stride;
    const rw_instruction *scaling = epilogue->scaling, *adding = epilogue->byte_addend;
    if (scaling && placed->operands[scaling->index].splat)
        sink.scale = *placed->operands[scaling->index].data;
    else if (scaling)
        sink.scales = placed->operands[scaling->index].data + tile->first_column;
    if (adding) {
        const rw_operand *addend = &placed->operands[adding->index];
        sink.byte_addend =
            addend->bytes + tile->first_row * addend->row_stride + tile->first_column;
        sink.floats.addend_stride = addend->row_stride;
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

void rw_finish_sums(const rw_run *run, const rw_integer_epilogue *epilogue,
                    const rw_placed_epilogue *placed, rw_span rows, rw_span columns,
                    int32_t *sums) {
    rw_tile tile = rw_output_tile(run, epilogue->output, rows, columns);
    const rw_integer_sink sink = rw_integer_tile_sink(epilogue, placed, &tile, (float *)sums);
    run->kernels->finish_sums(&(rw_sums){sums, rw_round_up(columns.count, 16), rows.count,
                                         columns.count, .first_column = 0},
                              &sink);
    rw_finish_integer_tile(placed, &tile);
}
