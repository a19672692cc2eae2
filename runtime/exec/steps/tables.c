#include "exec/steps/tables.h"

enum { ENTRIES = 256 };

// The operand has every byte in turn.
static const uint8_t *tabulate(rw_compilation *compilation, rw_program work, bool is_signed) {
    float numbers[ENTRIES];
    for (int i = 0; i < ENTRIES; i++)
        numbers[i] = (float)(is_signed && i >= ENTRIES / 2 ? i - ENTRIES : i);
    const rw_tile tile = {numbers, .rows = 1, .columns = ENTRIES,
                          .bytes = RW_NEW(compilation->arena, uint8_t, ENTRIES)};
    compilation->kernels->program(&work, &(rw_operand){.data = numbers}, &tile);
    return tile.bytes;
}

// The first quantizing instruction whose result is all that the rest reads, or else the last one.
static size_t find_cut(const rw_program *program) {
    size_t cut = program->count - 1;
    uint32_t wanted_temporaries = 0;
    for (size_t i = cut; i > 0 && !rw_reads_operand(&program->instructions[i]); i--) {
        const rw_instruction *now = &program->instructions[i];
        if (now->opcode == RW_DO_KEEP)
            wanted_temporaries &= ~(1U << now->index);
        if (now->source == RW_FROM_TEMPORARY)
            wanted_temporaries |= 1U << now->index;
        if (now->opcode == RW_DO_SELECT)
            wanted_temporaries |= 1U << now->condition;
        if (!wanted_temporaries && now[-1].opcode == RW_DO_QUANTIZE)
            cut = i - 1;
    }
    return cut;
}

void rw_tabulate_body(rw_compilation *compilation, rw_compiled_body *body, bool has_tile) {
    static const rw_instruction load = {RW_DO_LOAD, .source = RW_FROM_OPERAND};
    rw_program *program = &body->program;
    int input = !has_tile && body->operand_count == 1 ? body->operands->input : -1;
    rw_dtype given = input < 0 ? RW_F32 : rw_node_input(compilation->node, input)->facts.dtype;
    if (rw_is_bytes(given)) {
        *program = (rw_program){&load, 1, tabulate(compilation, *program, given == RW_I8)};
        return;
    }
    size_t kept = program->count ? find_cut(program) + 1 : 0;
    if (kept == program->count)
        return;
    const rw_instruction *rest = program->instructions + kept;
    program->table =
        tabulate(compilation, (rw_program){rest, .count = program->count - kept}, rest[-1].index);
    program->count = kept;
}
