// Finding a segment's sizes, by the ops' own inference on numbers. Small tensors that follow from
// sizes are evaluated on the way, and the layers of a network, which repeat, share one inference.
#include "exec/bind/binding.h"

#include "exec/run/buffers.h"
#include "exec/steps/kinds.h"
#include "ops/evaluate.h"
#include "ops/infer.h"

#include <string.h>

typedef enum outcome { FOUND, UNKNOWN, FAILED } outcome;

static const rw_shape scalar = {.count = 1};
static const rw_tensor truth = {.dtype = RW_BOOL, .data = (bool[]){true}};

static bool is_small(const rw_facts *facts) {
    return facts->shape->count <= RW_MOST_BOUND_ELEMENTS && rw_dtype_size(facts->dtype);
}

static rw_facts *define(rw_binding *binding, uint32_t value, rw_dtype dtype) {
    binding->placements[value] = (rw_placement){.serial = binding->serial};
    binding->facts[value] = (rw_facts){.dtype = dtype, .identity = value};
    return &binding->facts[value];
}

// ---- Imports

// Makes the binding hold only for the elements that the import has now.
static bool pin(rw_binding *binding, uint32_t value) {
    const rw_array *array = &binding->find_slot(binding->context, value)->array;
    const rw_tensor *tensor = &array->tensor;
    size_t bytes = rw_tensor_bytes(tensor);
    if (bytes && !tensor->data) {
        binding->lacks_data = true;
        return false;
    }
    rw_segment *segment = binding->segment;
    rw_tensor *copy = rw_duplicate(segment->arena, tensor, 1, sizeof *tensor);
    copy->data = rw_alloc(segment->arena, bytes, 1);
    rw_array_copy_to(array, copy->data);
    binding->facts[value].constant = copy;
    rw_import *import = &segment->imports.items[binding->placements[value].import - 1];
    import->pinned = copy;
    import->pinned_bytes = bytes;
    return true;
}

static bool import_slot(rw_binding *binding, uint32_t value, const rw_slot *slot) {
    rw_segment *segment = binding->segment;
    const rw_routine_value *known = &binding->routine->values[value];
    const rw_tensor *tensor = &slot->array.tensor;
    rw_facts *facts = define(binding, value, tensor->dtype);
    rw_view *view = slot->is_alive ? RW_NEW(segment->arena, rw_view, 1) : NULL;
    RW_PUSH(segment->arena, segment->imports, (rw_import){.value = value, .view = view});
    binding->placements[value].import = (uint32_t)segment->imports.count;
    if (!view)
        return true;
    if (known->dtype && tensor->dtype != known->dtype)
        return rw_fail(binding->error, RW_INVALID, "`%s` is %s, but should be %s",
                       rw_value_text(known->origin).text, rw_dtype_name(tensor->dtype),
                       rw_dtype_name(known->dtype));
    view->dtype = tensor->dtype;
    view->rank = tensor->rank;
    memcpy(view->sizes, tensor->sizes, sizeof view->sizes);
    memcpy(view->strides, slot->array.strides, sizeof view->strides);
    view->region = rw_add_region(
        binding, (rw_region){rw_tensor_bytes(tensor), .value = value, .kind = RW_IN_IMPORT});
    binding->placements[value].view = view;
    facts->shape = rw_shape_of(binding->shapes, tensor->rank, tensor->sizes);
    if (is_small(facts) && (slot->is_steady || !facts->shape->count))
        pin(binding, value);
    return true;
}

bool rw_import_value(rw_binding *binding, uint32_t value) {
    if (binding->placements[value].serial == binding->serial)
        return true;
    const rw_routine_value *known = &binding->routine->values[value];
    if (value != RW_ABSENT && !known->constant)
        return import_slot(binding, value, binding->find_slot(binding->context, value));
    rw_facts *facts = define(binding, value, known->dtype);
    facts->shape = known->shape;
    facts->constant = known->is_packed ? NULL : known->constant;
    return true;
}

// ---- One operation

static rw_facts *start_outputs(rw_binding *binding, const rw_operation *operation, bool is_alive) {
    uint32_t end = operation->first_output + (uint32_t)operation->output_count;
    for (uint32_t value = operation->first_output; value < end; value++)
        define(binding, value, binding->routine->values[value].dtype);
    if (operation->has_token)
        *define(binding, end, RW_BOOL) =
            (rw_facts){.dtype = RW_BOOL, .shape = is_alive ? &scalar : NULL, .constant = &truth};
    return &binding->facts[operation->first_output];
}

static bool has_dead_input(const rw_binding *binding, const rw_operation *operation) {
    for (int i = 0; i < operation->input_count + operation->awaited_count; i++)
        if (operation->inputs[i] != RW_ABSENT && !binding->facts[operation->inputs[i]].shape)
            return true;
    return false;
}

// It passes on the first input that is alive, and that one's place.
static bool merge(rw_binding *binding, const rw_operation *operation) {
    int index = 0;
    while (index < operation->input_count && !binding->facts[operation->inputs[index]].shape)
        index++;
    rw_facts *outputs = start_outputs(binding, operation, index < operation->input_count);
    if (index == operation->input_count)
        return false;
    rw_tensor *place = rw_tensor_new(binding->binder.arena, RW_I32, 0, NULL);
    rw_tensor_set_integer(place, 0, index);
    outputs[0].dtype = binding->facts[operation->inputs[index]].dtype;
    outputs[0].shape = binding->facts[operation->inputs[index]].shape;
    outputs[1] = (rw_facts){.dtype = RW_I32, .shape = &scalar, .constant = place};
    return true;
}

static bool has_shapes(const rw_inference *call) {
    for (int port = 0; port < call->output_count; port++)
        if (call->outputs[port].shape->count < 0)
            return false;
    return true;
}

static outcome refuse_operands(const rw_inference *call) {
    char types[4 * sizeof(rw_text)] = "";
    for (int i = 0; i < call->input_count && i < 3; i++)
        strcat(strcat(types, i ? ", " : ""), rw_shape_text(call->inputs[i]->shape).text);
    rw_fail(call->error, RW_INVALID, "operands of shapes %s%s do not fit each other", types,
            call->input_count > 3 ? ", ..." : "");
    return FAILED;
}

// Also sets the treatment.
static outcome infer(rw_binding *binding, uint32_t index) {
    const rw_operation *operation = &binding->routine->operations[index];
    for (int i = 0; i < operation->input_count; i++)
        binding->operands[i] = operation->inputs[i] ? &binding->facts[operation->inputs[i]] : NULL;
    rw_inference call = {.node = operation->node,
                         .shapes = binding->shapes,
                         .arena = binding->binder.arena,
                         .inputs = binding->operands,
                         .outputs = start_outputs(binding, operation, true),
                         .input_count = operation->input_count,
                         .output_count = operation->output_count,
                         .error = binding->error};
    const rw_step_kind *kind = operation->kind;
    binding->treatments[index] = kind ? RW_STEPPED : RW_EVALUATED;
    if (kind && kind->infer) {
        if (kind->infer(&call, operation->compiled))
            return has_shapes(&call) ? FOUND : UNKNOWN;
        if (operation->has_packed_inputs)
            return refuse_operands(&call);
        binding->treatments[index] = RW_EVALUATED;
        call.outputs = start_outputs(binding, operation, true);
    }
    if (!rw_infer_call(&call))
        return FAILED;
    if (operation->node->op->key != RW_OP_Switch)
        return has_shapes(&call) ? FOUND : UNKNOWN;
    if (!call.inputs[1]->constant)
        return UNKNOWN;
    call.outputs[!rw_tensor_integer(call.inputs[1]->constant, 0)].shape = NULL;
    return FOUND;
}

// Whether the input's elements could be sizes, axes or a condition.
static bool could_decide(const rw_binding *binding, const rw_operation *operation, int index) {
    const rw_facts *facts = &binding->facts[operation->inputs[index]];
    const rw_op *op = operation->node->op;
    uint32_t moved = op->key == RW_OP_Switch ? 1 : op->semantics ? op->semantics->moved_inputs : 0;
    return facts->shape && !facts->constant && is_small(facts) &&
           !(moved >> (index < 31 ? index : 31) & 1) &&
           !(operation->has_packed_inputs && rw_dtype_is_float(facts->dtype));
}

// False if none could help, or if one is yet to be computed.
static bool pin_inputs(rw_binding *binding, const rw_operation *operation) {
    bool any = false;
    for (int i = 0; i < operation->input_count; i++)
        if (could_decide(binding, operation, i) &&
            !binding->placements[operation->inputs[i]].import)
            return false;
    for (int i = 0; i < operation->input_count; i++)
        any |= could_decide(binding, operation, i) && pin(binding, operation->inputs[i]);
    return any;
}

static void fold(rw_binding *binding, const rw_operation *operation) {
    rw_facts *facts = &binding->facts[operation->first_output];
    for (int i = 0; i < operation->input_count; i++)
        if (operation->inputs[i] && !binding->facts[operation->inputs[i]].constant)
            return;
    for (int port = 0; port < operation->output_count; port++)
        if (!is_small(&facts[port]))
            return;
    rw_arena *arena = binding->binder.arena;
    const rw_tensor **inputs = RW_NEW(arena, const rw_tensor *, (size_t)operation->input_count);
    rw_tensor *outputs = RW_NEW(arena, rw_tensor, (size_t)operation->output_count);
    for (int i = 0; i < operation->input_count; i++)
        inputs[i] = binding->facts[operation->inputs[i]].constant;
    for (int port = 0; port < operation->output_count; port++) {
        const rw_shape *shape = facts[port].shape;
        outputs[port] = rw_tensor_header(facts[port].dtype, shape->rank, shape->dims);
        outputs[port].data =
            rw_alloc(arena, (size_t)shape->count, rw_dtype_size(facts[port].dtype));
    }
    // If this fails, so does the step, should it be needed.
    if (rw_evaluate_node(operation->node, inputs, outputs, arena, NULL))
        for (int port = 0; port < operation->output_count; port++)
            facts[port].constant = &outputs[port];
}

// Whether no step is needed to have the outputs.
static bool settle_outputs(rw_binding *binding, const rw_operation *operation) {
    bool is_settled = operation->output_count || !operation->input_count;
    for (int port = 0; port < operation->output_count; port++) {
        rw_facts *facts = &binding->facts[operation->first_output + (uint32_t)port];
        facts->elements = NULL;
        if (facts->shape && !facts->shape->count && !facts->constant && is_small(facts))
            facts->constant = rw_tensor_new(binding->binder.arena, facts->dtype, facts->shape->rank,
                                            facts->shape->dims);
        is_settled &= !facts->shape || facts->constant;
    }
    return is_settled;
}

// ---- Sharing one inference

// Weights differ from layer to layer, but no float decides the sizes of a kind of step.
static const rw_tensor *telling_constant(const rw_operation *operation, const rw_facts *facts) {
    return operation->kind && facts->dtype <= RW_BF16 && facts->shape && facts->shape->count > 1
               ? NULL
               : facts->constant;
}

static uint32_t *memo_place(rw_binding *binding, const rw_operation *operation) {
    uint64_t hash = operation->likeness;
    for (int i = 0; i < operation->input_count; i++) {
        const rw_facts *facts = &binding->facts[operation->inputs[i]];
        hash =
            (hash + (uintptr_t)facts->shape + 3 * (uintptr_t)telling_constant(operation, facts)) *
            0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return &binding->memo[hash % RW_MEMO_SIZE];
}

// The memo is never cleared, so what it names must be checked.
static bool repeats(const rw_binding *binding, uint32_t index, uint32_t earlier) {
    if (earlier >= index || earlier < binding->segment->start)
        return false;
    const rw_operation *own = &binding->routine->operations[index];
    const rw_operation *other = &binding->routine->operations[earlier];
    if (own->likeness != other->likeness || own->kind != other->kind)
        return false;
    for (int i = 0; i < own->input_count; i++) {
        const rw_facts *a = &binding->facts[own->inputs[i]], *b = &binding->facts[other->inputs[i]];
        if (a->shape != b->shape || a->dtype != b->dtype ||
            telling_constant(own, a) != telling_constant(own, b) ||
            (a->constant != b->constant && binding->treatments[earlier] == RW_SKIPPED))
            return false;
    }
    for (int port = 0; port < own->output_count; port++)
        if (!binding->facts[other->first_output + (uint32_t)port].shape)
            return false;
    return own->output_count;
}

static void repeat(rw_binding *binding, uint32_t index, uint32_t earlier) {
    const rw_operation *operations = binding->routine->operations;
    rw_facts *outputs = start_outputs(binding, &operations[index], true);
    for (int port = 0; port < operations[index].output_count; port++) {
        const rw_facts *same = &binding->facts[operations[earlier].first_output + (uint32_t)port];
        outputs[port].dtype = same->dtype;
        outputs[port].shape = same->shape;
        outputs[port].constant = same->constant;
    }
    binding->treatments[index] = binding->treatments[earlier];
}

static outcome infer_operation(rw_binding *binding, uint32_t index) {
    const rw_operation *operation = &binding->routine->operations[index];
    for (int i = 0; i < operation->input_count + operation->awaited_count; i++)
        if (binding->placements[operation->inputs[i]].serial != binding->serial &&
            !rw_import_value(binding, operation->inputs[i]))
            return FAILED;
    binding->treatments[index] = RW_SKIPPED;
    if (operation->kind == &rw_merge_step) {
        binding->treatments[index] = merge(binding, operation) ? RW_STEPPED : RW_SKIPPED;
        return FOUND;
    }
    if (has_dead_input(binding, operation)) {
        start_outputs(binding, operation, false);
        return FOUND;
    }
    uint32_t *memo = operation->likeness ? memo_place(binding, operation) : NULL;
    if (memo && repeats(binding, index, *memo)) {
        repeat(binding, index, *memo);
        return FOUND;
    }
    outcome result = infer(binding, index);
    if (result == UNKNOWN && operation->method != RW_BY_SLICING && pin_inputs(binding, operation))
        result = infer(binding, index);
    if (result == FAILED)
        rw_fail_at(operation->node, binding->error);
    if (result != FOUND)
        return result;
    bool is_settled = settle_outputs(binding, operation);
    if (!is_settled && operation->folds && operation->output_count) {
        fold(binding, operation);
        is_settled = settle_outputs(binding, operation);
    }
    if (is_settled && !(operation->node->op->traits & RW_STATEFUL))
        binding->treatments[index] = RW_SKIPPED;
    if (memo)
        *memo = index;
    return FOUND;
}

bool rw_infer_segment(rw_binding *binding) {
    rw_segment *segment = binding->segment;
    const rw_routine *routine = binding->routine;
    for (segment->end = segment->start;
         segment->end < routine->operation_count && routine->operations[segment->end].binds;
         segment->end++) {
        outcome result = infer_operation(binding, segment->end);
        if (result != FOUND)
            return result == UNKNOWN;
    }
    return true;
}

// What is not known counts as dead, and so does all that follows from it.
bool rw_infer_routine(rw_binding *binding) {
    for (uint32_t index = 0; index < binding->routine->operation_count; index++) {
        const rw_operation *operation = &binding->routine->operations[index];
        bool is_knowable = operation->binds && operation->kind != &rw_merge_step;
        outcome result = is_knowable ? infer_operation(binding, index) : UNKNOWN;
        if (result == FAILED)
            return false;
        if (result == UNKNOWN)
            start_outputs(binding, operation, false);
    }
    return true;
}
