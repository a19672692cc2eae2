#include "ops/elements.h"

#include "ops/support/operands.h"
#include "ops/support/walk.h"

enum { MOST_PORTS = 16 };

static bool is_small_integer(const rw_facts *facts) {
    return (facts->dtype == RW_I32 || facts->dtype == RW_I64 || facts->dtype == RW_BOOL) &&
           facts->shape->count >= 0 && facts->shape->count <= RW_MAX_SYMBOLIC_ELEMENTS;
}

bool rw_has_elements(const rw_facts *facts) {
    return (facts->elements || facts->constant) && is_small_integer(facts);
}

// A tensor of the value's shape whose data is dims.
typedef struct dim_tensor {
    rw_tensor tensor;
    rw_dim dims[RW_MAX_SYMBOLIC_ELEMENTS];
} dim_tensor;

static void shape_dims(dim_tensor *result, const rw_facts *facts) {
    result->tensor = rw_tensor_header(RW_I64, facts->shape->rank, facts->shape->dims);
    result->tensor.data = result->dims;
}

static void read_dims(dim_tensor *result, rw_inference *call, int input) {
    shape_dims(result, call->inputs[input]);
    rw_input_integers(call, input, result->dims, RW_MAX_SYMBOLIC_ELEMENTS);
}

static bool is_moved(const rw_semantics *semantics, int input) {
    return semantics->moved_inputs >> input & 1;
}

static bool can_move(const rw_inference *call, const rw_semantics *semantics) {
    if (call->input_count > MOST_PORTS || call->output_count > MOST_PORTS)
        return false;
    bool any_output = false, any_known = false;
    for (int i = 0; i < call->output_count; i++) {
        const rw_facts *output = &call->outputs[i];
        if (!is_small_integer(output) || output->elements || output->constant)
            return false;
        any_output |= output->shape->count > 0;
    }
    for (int i = 0; i < call->input_count; i++) {
        const rw_facts *input = call->inputs[i];
        if (!input)
            continue;
        if (is_moved(semantics, i) ? !is_small_integer(input) : !input->constant)
            return false;
        any_known |= is_moved(semantics, i) && rw_has_elements(input);
    }
    return any_output && any_known;
}

void rw_move_elements(rw_inference *call, const rw_semantics *semantics) {
    if (!can_move(call, semantics))
        return;
    dim_tensor sources[MOST_PORTS], targets[MOST_PORTS];
    const rw_tensor *inputs[MOST_PORTS];
    rw_tensor outputs[MOST_PORTS];
    for (int i = 0; i < call->input_count; i++) {
        inputs[i] = call->inputs[i] ? call->inputs[i]->constant : NULL;
        if (call->inputs[i] && is_moved(semantics, i)) {
            read_dims(&sources[i], call, i);
            inputs[i] = &sources[i].tensor;
        }
    }
    for (int i = 0; i < call->output_count; i++) {
        shape_dims(&targets[i], &call->outputs[i]);
        outputs[i] = targets[i].tensor;
    }
    rw_arena_mark mark = rw_arena_tell(call->arena);
    bool moved = semantics->evaluate(&(rw_evaluation){.node = call->node,
                                                      .scratch = call->arena,
                                                      .inputs = inputs,
                                                      .outputs = outputs,
                                                      .input_count = call->input_count,
                                                      .output_count = call->output_count});
    rw_arena_rewind(call->arena, mark);
    for (int i = 0; moved && i < call->output_count; i++)
        rw_set_elements(call, i, targets[i].dims);
}

void rw_map_elements(rw_inference *call, rw_element_function *function) {
    enum { MOST_OPERANDS = RW_WALK_OPERANDS };
    if (call->running || !is_small_integer(call->outputs))
        return;
    for (int i = 0; i < call->input_count; i++)
        if (!rw_has_elements(call->inputs[i]))
            return;
    dim_tensor sources[MOST_OPERANDS];
    rw_walk walk;
    rw_walk_over(&walk, call->outputs->shape->rank, call->outputs->shape->dims);
    for (int i = 0; i < call->input_count; i++) {
        read_dims(&sources[i], call, i);
        rw_walk_add_tensor(&walk, &sources[i].tensor);
    }
    rw_dim results[RW_MAX_SYMBOLIC_ELEMENTS], operands[MOST_OPERANDS];
    for (int count = 0; rw_walk_next(&walk);)
        for (int64_t at = 0; at < walk.length; at++) {
            for (int i = 0; i < call->input_count; i++)
                operands[i] = sources[i].dims[walk.offsets[i] + at * walk.steps[i]];
            results[count++] = function(call->shapes, operands);
        }
    rw_set_elements(call, 0, results);
}

static bool holds(rw_dtype dtype, int64_t value) {
    if (dtype == RW_BOOL)
        return value == 0 || value == 1;
    return dtype == RW_I64 || (value >= INT32_MIN && value <= INT32_MAX);
}

void rw_settle_elements(rw_arena *arena, rw_facts *facts) {
    const rw_dim *elements = facts->elements;
    facts->elements = NULL;
    if (facts->constant || !is_small_integer(facts))
        return;
    bool all_known = true;
    for (int64_t i = 0; i < facts->shape->count; i++) {
        if (!rw_dim_is_known(elements[i]))
            all_known = false;
        else if (!holds(facts->dtype, elements[i]))
            return;
    }
    if (!all_known) {
        facts->elements = elements;
        return;
    }
    rw_tensor *constant =
        rw_tensor_new(arena, facts->dtype, facts->shape->rank, facts->shape->dims);
    for (int64_t i = 0; i < facts->shape->count; i++)
        rw_tensor_set_integer(constant, i, elements[i]);
    facts->constant = constant;
}
