#include "exec/steps/instructions.h"

#include "graph/op_ids.h"

#include <math.h>

enum { MOST_VALUES = 256, MOST_INSTRUCTIONS = 1024 };

// Where a value can be read from. One that the next node alone reads is only in the accumulator.
typedef struct place {
    const rw_value *value;
    rw_instruction source;
    uint32_t reads_left;
} place;

typedef struct compiler {
    const rw_source_nodes *nodes;
    rw_translated *compiled;
    rw_instruction instructions[MOST_INSTRUCTIONS];
    size_t count;
    place places[MOST_VALUES];
    size_t place_count;
    const rw_value *accumulator;
    uint32_t busy_temporaries;
    bool failed;
} compiler;

typedef struct translation {
    uint64_t op;
    void (*translate)(compiler *self, const rw_node *node, const struct translation *how);
    rw_opcode opcode, swapped; // The second is for operands in the other order.
    float value, limit;
} translation;

static void emit(compiler *self, rw_opcode opcode, rw_instruction source) {
    source.opcode = (uint8_t)opcode;
    self->failed |= self->count == MOST_INSTRUCTIONS;
    if (!self->failed)
        self->instructions[self->count++] = source;
}

static rw_instruction literal(float value) {
    return (rw_instruction){.source = RW_FROM_VALUE, .value = value};
}

static void add_place(compiler *self, const rw_value *value, rw_instruction source) {
    self->failed |= self->place_count == MOST_VALUES;
    if (!self->failed)
        self->places[self->place_count++] = (place){value, source, value->use_count};
}

static place *find_place(compiler *self, const rw_value *value) {
    for (size_t i = 0; i < self->place_count; i++)
        if (self->places[i].value == value)
            return &self->places[i];
    return NULL;
}

static const rw_value *operand(const rw_node *node, int index) {
    return node->inputs[index].value;
}

static bool is_leaf(const rw_node *node) {
    const rw_context *context = node->graph->module->context;
    return node->op == context->constant || node->op == context->placeholder;
}

static const rw_tensor *single_number(const compiler *self, const rw_value *value) {
    const rw_tensor *constant = self->nodes->find_constant(value, self->nodes->context);
    return constant && rw_tensor_count(constant) == 1 ? constant : NULL;
}

// Such a node of a body needs no instruction: its readers dequantize the operand as they load it.
static bool dequantizes_operand(const compiler *self, const rw_node *node) {
    if (node->op->key != RW_OP__Dequantize || self->nodes->first == self->nodes->last ||
        node->input_count != 3)
        return false;
    for (int i = 0; i < 3; i++)
        if (!operand(node, i) || !is_leaf(operand(node, i)->node) ||
            (single_number(self, operand(node, i)) != NULL) != (i > 0))
            return false;
    return operand(node, 0) != self->nodes->tile;
}

static rw_instruction source_of(compiler *self, const rw_value *value) {
    const place *known = find_place(self, value);
    if (known)
        return known->source;
    const rw_tensor *number = single_number(self, value);
    if (number)
        return literal((float)rw_tensor_real(number, 0));
    if (dequantizes_operand(self, value->node))
        return (rw_instruction){.source = RW_FROM_QUANTIZED,
                                .index = source_of(self, operand(value->node, 0)).index,
                                .value = source_of(self, operand(value->node, 1)).value,
                                .limit = source_of(self, operand(value->node, 2)).value};
    rw_translated *compiled = self->compiled;
    self->failed |= compiled->operand_count == RW_MAX_OPERANDS;
    rw_instruction source = {.source = RW_FROM_OPERAND, .index = (uint8_t)compiled->operand_count};
    if (!self->failed)
        compiled->operands[compiled->operand_count++] = value;
    add_place(self, value, source);
    return source;
}

static void load(compiler *self, const rw_value *value) {
    if (self->accumulator != value)
        emit(self, RW_DO_LOAD, source_of(self, value));
    self->accumulator = value;
}

// Copies the accumulator to a free temporary.
static rw_instruction keep(compiler *self) {
    int index = __builtin_ctz(~self->busy_temporaries);
    self->failed |= index >= RW_MAX_TEMPORARIES;
    if (!self->failed)
        self->busy_temporaries |= 1u << index;
    emit(self, RW_DO_KEEP, (rw_instruction){.index = (uint8_t)index});
    return (rw_instruction){.source = RW_FROM_TEMPORARY, .index = (uint8_t)index};
}

static void release(compiler *self, rw_instruction source) {
    if (source.source == RW_FROM_TEMPORARY)
        self->busy_temporaries &= ~(1u << source.index);
}

static void identity(compiler *self, const rw_node *node, const translation *how) {
    (void)how;
    load(self, operand(node, 0));
}

// Operands of other dtypes are converted before the program runs.
static void cast(compiler *self, const rw_node *node, const translation *how) {
    self->failed |= rw_node_dtype(node, "DstT") != RW_F32 || rw_node_int(node, "Truncate");
    identity(self, node, how);
}

static void unary(compiler *self, const rw_node *node, const translation *how) {
    load(self, operand(node, 0));
    emit(self, how->opcode, (rw_instruction){.value = how->value, .limit = how->limit});
}

static void with_literal(compiler *self, const rw_node *node, const translation *how) {
    load(self, operand(node, 0));
    emit(self, how->opcode, literal(how->value));
}

static void leaky_relu(compiler *self, const rw_node *node, const translation *how) {
    load(self, operand(node, 0));
    emit(self, how->opcode, literal(rw_node_float(node, "alpha")));
}

// Also folds any further operands, as AddN has.
static void binary(compiler *self, const rw_node *node, const translation *how) {
    int first = 0;
    for (int i = node->input_count - 1; i >= 0; i--)
        if (operand(node, i) == self->accumulator)
            first = i;
    load(self, operand(node, first));
    for (int i = 0; i < node->input_count; i++)
        if (i != first)
            emit(self, first ? how->swapped : how->opcode, source_of(self, operand(node, i)));
}

static void bias_add(compiler *self, const rw_node *node, const translation *how) {
    self->failed |= rw_node_string_is(node, "data_format", "NCHW");
    binary(self, node, how);
}

static void squared_difference(compiler *self, const rw_node *node, const translation *how) {
    binary(self, node, how);
    emit(self, RW_DO_SQUARE, (rw_instruction){0});
}

static void clip(compiler *self, const rw_node *node, const translation *how) {
    (void)how;
    load(self, operand(node, 0));
    for (int i = 2; i > 0; i--) {
        rw_instruction bound = source_of(self, operand(node, i));
        self->failed |= bound.source != RW_FROM_VALUE || isnan(bound.value); // A NaN is no bound.
        emit(self, i == 2 ? RW_DO_MINIMUM : RW_DO_MAXIMUM, bound);
    }
}

static void power(compiler *self, const rw_node *node, const translation *how) {
    (void)how;
    rw_instruction exponent = source_of(self, operand(node, 1));
    bool is_whole = exponent.value == floorf(exponent.value);
    self->failed |= exponent.source != RW_FROM_VALUE || isnan(exponent.value) ||
                    (is_whole && exponent.value != 2 && exponent.value != 3);
    load(self, operand(node, 0));
    emit(self, is_whole ? RW_DO_SQUARE : RW_DO_POWER, (rw_instruction){.value = exponent.value});
    if (exponent.value == 3)
        emit(self, RW_DO_MULTIPLY, source_of(self, operand(node, 0)));
}

static void choose(compiler *self, const rw_node *node, const translation *how) {
    load(self, operand(node, 0));
    rw_instruction condition = keep(self);
    load(self, operand(node, 1));
    rw_instruction otherwise = source_of(self, operand(node, 2));
    otherwise.condition = condition.index;
    emit(self, how->opcode, otherwise);
    release(self, condition);
}

static rw_dtype dtype_of(const compiler *self, const rw_value *value);

static void quantize(compiler *self, const rw_node *node, const translation *how) {
    rw_dtype dtype = dtype_of(self, operand(node, 2));
    self->failed |= dtype != RW_U8 && dtype != RW_I8;
    load(self, operand(node, 0));
    rw_instruction scale = source_of(self, operand(node, 1)),
                   zero = source_of(self, operand(node, 2));
    rw_instruction own = {.index = dtype == RW_I8, .value = 1, .limit = zero.value};
    if (scale.source != RW_FROM_VALUE || scale.value != 1)
        emit(self, RW_DO_DIVIDE, scale);
    if (zero.source != RW_FROM_VALUE) {
        emit(self, RW_DO_ROUND, (rw_instruction){0});
        emit(self, RW_DO_ADD, zero);
    }
    // No instruction has kept a product that comes last, so this one can take it over.
    const rw_instruction *last = self->count ? &self->instructions[self->count - 1] : NULL;
    if (last && last->opcode == RW_DO_MULTIPLY && last->source == RW_FROM_VALUE) {
        own.value = last->value;
        self->count--;
    }
    emit(self, how->opcode, own);
}

static void dequantize(compiler *self, const rw_node *node, const translation *how) {
    load(self, operand(node, 0));
    rw_instruction scale = source_of(self, operand(node, 1)),
                   zero = source_of(self, operand(node, 2));
    if (scale.source == RW_FROM_VALUE && zero.source == RW_FROM_VALUE) {
        emit(self, how->opcode, (rw_instruction){.value = scale.value, .limit = zero.value});
        return;
    }
    emit(self, RW_DO_SUBTRACT, zero);
    emit(self, RW_DO_MULTIPLY, scale);
}

#define UNARY(op, code)                                                                            \
    { op, unary, .opcode = RW_DO_##code }
#define BINARY(op, code, other)                                                                    \
    { op, binary, .opcode = RW_DO_##code, .swapped = RW_DO_##other }
static const translation translations[] = {
    BINARY(RW_OP_Add, ADD, ADD),
    BINARY(RW_OP_AddN, ADD, ADD),
    BINARY(RW_OP_AddV2, ADD, ADD),
    BINARY(RW_OP_Sub, SUBTRACT, SUBTRACT_FROM),
    BINARY(RW_OP_Mul, MULTIPLY, MULTIPLY),
    BINARY(RW_OP_Div, DIVIDE, DIVIDE_INTO),
    BINARY(RW_OP_RealDiv, DIVIDE, DIVIDE_INTO),
    BINARY(RW_OP_Maximum, MAXIMUM, MAXIMUM),
    BINARY(RW_OP_Minimum, MINIMUM, MINIMUM),
    BINARY(RW_OP_Less, LESS, GREATER),
    BINARY(RW_OP_LessEqual, LESS_EQUAL, GREATER_EQUAL),
    BINARY(RW_OP_Greater, GREATER, LESS),
    BINARY(RW_OP_GreaterEqual, GREATER_EQUAL, LESS_EQUAL),
    BINARY(RW_OP_Equal, EQUAL, EQUAL),
    BINARY(RW_OP_NotEqual, NOT_EQUAL, NOT_EQUAL),
    BINARY(RW_OP_LogicalAnd, MULTIPLY, MULTIPLY),
    BINARY(RW_OP_LogicalOr, MAXIMUM, MAXIMUM),
    UNARY(RW_OP_Neg, NEGATE),
    UNARY(RW_OP_Abs, ABS),
    UNARY(RW_OP_Square, SQUARE),
    UNARY(RW_OP_Round, ROUND),
    UNARY(RW_OP_Rint, ROUND),
    UNARY(RW_OP_Floor, FLOOR),
    UNARY(RW_OP_Sin, SIN),
    UNARY(RW_OP_Cos, COS),
    UNARY(RW_OP_Sqrt, SQRT),
    UNARY(RW_OP_Rsqrt, RSQRT),
    UNARY(RW_OP_Exp, EXP),
    UNARY(RW_OP_Log, LOG),
    UNARY(RW_OP_Tanh, TANH),
    UNARY(RW_OP_Sigmoid, SIGMOID),
    UNARY(RW_OP_Erf, ERF),
    UNARY(RW_OP_Erfc, ERFC),
    UNARY(RW_OP_Elu, ELU),
    UNARY(RW_OP_Softplus, SOFTPLUS),
    UNARY(RW_OP__Swish, SWISH),
    UNARY(RW_OP__HardSwish, HARD_SWISH),
    UNARY(RW_OP__Gelu, GELU),
    UNARY(RW_OP__GeluTanh, GELU_TANH),
    {RW_OP_Relu, unary, .opcode = RW_DO_CLAMP, .limit = INFINITY},
    {RW_OP_Relu6, unary, .opcode = RW_DO_CLAMP, .limit = 6},
    {RW_OP_Reciprocal, with_literal, .opcode = RW_DO_DIVIDE_INTO, .value = 1},
    {RW_OP_Inv, with_literal, .opcode = RW_DO_DIVIDE_INTO, .value = 1},
    {RW_OP_LogicalNot, with_literal, .opcode = RW_DO_SUBTRACT_FROM, .value = 1},
    {RW_OP_LeakyRelu, leaky_relu, .opcode = RW_DO_LEAKY_RELU},
    {RW_OP_BiasAdd, bias_add, .opcode = RW_DO_ADD, .swapped = RW_DO_ADD},
    {RW_OP_SquaredDifference, squared_difference, .opcode = RW_DO_SUBTRACT,
     .swapped = RW_DO_SUBTRACT},
    {RW_OP_SelectV2, choose, .opcode = RW_DO_SELECT},
    {RW_OP__Quantize, quantize, .opcode = RW_DO_QUANTIZE},
    {RW_OP__Dequantize, dequantize, .opcode = RW_DO_DEQUANTIZE},
    {RW_OP_ClipByValue, .translate = clip},
    {RW_OP_Pow, .translate = power},
    {RW_OP_Cast, .translate = cast},
    {RW_OP_Identity, .translate = identity},
};

static const translation *find_translation(const rw_op *op) {
    for (size_t i = 0; i < RW_COUNT(translations); i++)
        if (op->key == translations[i].op)
            return &translations[i];
    return NULL;
}

bool rw_op_has_instruction(const rw_op *op) {
    return find_translation(op);
}

static const rw_node *next_computed(const compiler *self, const rw_node *node) {
    const rw_node *end = self->nodes->last->next;
    while (node != end && (is_leaf(node) || dequantizes_operand(self, node)))
        node = node->next;
    return node == end ? NULL : node;
}

// Whether `next` can take the value from the accumulator, and nothing else needs it.
static bool is_consumed_at_once(const rw_value *value, const rw_node *next) {
    if (value->use_count != 1 || value->uses->user != next)
        return false;
    const translation *how = find_translation(next->op);
    if (!how || how->translate == power)
        return false;
    return value->uses == next->inputs ||
           (how->translate != choose && how->translate != clip && how->translate != quantize &&
            how->translate != dequantize);
}

static void note_result(compiler *self, const rw_value *value, const rw_node *next) {
    self->accumulator = value;
    if (next && value->use_count && !is_consumed_at_once(value, next))
        add_place(self, value, keep(self));
}

// A body's values have no facts. Those that it computes are floats, truths or quantized.
static rw_dtype dtype_of(const compiler *self, const rw_value *value) {
    if (value->facts.dtype)
        return value->facts.dtype;
    if (value->node->op->key == RW_OP__Quantize)
        return dtype_of(self, operand(value->node, 2));
    const rw_tensor *constant = rw_node_tensor(value->node, "value");
    if (constant)
        return constant->dtype;
    if (!is_leaf(value->node))
        return RW_F32;
    rw_dtype stated = rw_node_dtype(value->node, "dtype"); // ONNX states none for a capture.
    return stated ? stated : self->nodes->input_dtype(value, self->nodes->context);
}

static bool takes_dtypes(const compiler *self, const rw_node *node) {
    uint64_t op = node->op->key;
    bool converts = op == RW_OP_Cast || op == RW_OP__Quantize || op == RW_OP__Dequantize;
    for (int i = 0; i < node->input_count; i++) {
        if (!operand(node, i))
            return false;
        rw_dtype dtype = dtype_of(self, operand(node, i));
        bool is_number = rw_dtype_is_integer(dtype) || rw_dtype_is_float(dtype);
        if (dtype != RW_F32 && dtype != RW_BOOL && !(is_number && converts))
            return false;
    }
    return node->input_count && node->output_count == 1;
}

static void compile_node(compiler *self, const rw_node *node) {
    const translation *how = find_translation(node->op);
    self->failed |= !how || !takes_dtypes(self, node);
    if (self->failed)
        return;
    how->translate(self, node, how);
    for (int i = 0; i < node->input_count; i++) {
        place *read = find_place(self, operand(node, i));
        if (read && !--read->reads_left)
            release(self, read->source);
    }
    note_result(self, node->outputs, next_computed(self, node->next));
}

bool rw_translate_nodes(const rw_source_nodes *source, rw_arena *arena, rw_translated *compiled) {
    *compiled = (rw_translated){0};
    compiler self = {.nodes = source, .compiled = compiled};
    const rw_node *first = next_computed(&self, source->first);
    if (source->tile)
        note_result(&self, source->tile, first);
    for (const rw_node *node = first; node && !self.failed; node = next_computed(&self, node->next))
        compile_node(&self, node);
    if (!self.failed)
        load(&self, source->result);
    compiled->program =
        (rw_program){rw_duplicate(arena, self.instructions, self.count, sizeof(rw_instruction)),
                     .count = self.count};
    return !self.failed;
}

double rw_program_cycles(const rw_program *program, size_t lanes) {
    double cycles = program->table ? 6 : 2;
    for (size_t i = 0; i < program->count; i++) {
        const rw_instruction *now = &program->instructions[i];
        bool divides = now->opcode == RW_DO_DIVIDE || now->opcode == RW_DO_DIVIDE_INTO;
        cycles += divides || now->opcode >= RW_DO_SQRT ? 12 : rw_reads_operand(now) ? 2 : 1;
    }
    return cycles / (double)lanes;
}
