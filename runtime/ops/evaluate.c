// Evaluating one node.
#include "ops/evaluate.h"

#include "graph/symbols.h"
#include "ops/infer.h"
#include "ops/signature.h"
#include "ops/support/wide.h"

#include <stdio.h>
#include <string.h>

bool rw_can_evaluate(const rw_op *op) {
    const rw_semantics *semantics = rw_semantics_of(op);
    return semantics && semantics->evaluate;
}

static bool can_hold(const rw_semantics *semantics, rw_dtype dtype) {
    if (semantics->takes_any_dtype || semantics->makes_outputs)
        return true;
    return semantics->moved_inputs ? rw_dtype_size(dtype) : rw_wide_dtype(dtype);
}

static rw_dtype lacking_dtype(const rw_node *node) {
    const rw_semantics *semantics = rw_semantics_of(node->op);
    for (int i = 0; i < node->attr_count; i++) {
        const rw_attr *attr = &node->attrs[i];
        if (attr->kind == RW_ATTR_TYPE && !attr->is_list && attr->name[0] != '_' &&
            !can_hold(semantics, (rw_dtype)attr->i))
            return (rw_dtype)attr->i;
    }
    return RW_UNKNOWN_DTYPE;
}

// Words what follows the op's name. False if nothing is lacking.
static bool describe_lack(const rw_node *node, rw_text *detail) {
    const rw_op *op = node->op;
    const rw_module *module = node->graph->module;
    if (!rw_can_evaluate(op)) {
        int version = rw_module_opset(module, op->dialect);
        if (version && strcmp(op->dialect, RW_ONNX_DIALECT) != 0)
            snprintf(detail->text, sizeof detail->text, " of %.60s %d", op->dialect, version);
        else if (version && !op->declaration &&
                 rw_context_find_op(module->context, op->dialect, op->name, 0))
            snprintf(detail->text, sizeof detail->text, " of opset %d", version);
        return true;
    }
    const char *attr = rw_undeclared_attr(node);
    rw_dtype dtype = lacking_dtype(node);
    if (attr)
        snprintf(detail->text, sizeof detail->text, " with the attribute `%.60s`", attr);
    else if (dtype)
        snprintf(detail->text, sizeof detail->text, " for %s", rw_dtype_name(dtype));
    return attr || dtype;
}

void rw_note_lacks(rw_lacks *lacks, const rw_node *node) {
    rw_text detail;
    detail.text[0] = '\0';
    if (!describe_lack(node, &detail))
        return;
    char entry[208];
    snprintf(entry, sizeof entry, " %.100s%.100s,", node->op->name, detail.text);
    size_t used = strlen(lacks->names);
    if (!strstr(lacks->names, entry))
        snprintf(lacks->names + used, sizeof lacks->names - used, "%s", entry);
}

bool rw_lacks_nothing(const rw_lacks *lacks, rw_error *error) {
    int length = (int)strlen(lacks->names);
    return !length || rw_fail(error, RW_UNSUPPORTED, "cannot run%.*s", length - 1, lacks->names);
}

static bool check_inputs(rw_evaluation *call, const rw_semantics *semantics) {
    for (int i = 0; i < call->input_count && !semantics->takes_any_dtype; i++) {
        const rw_tensor *input = call->inputs[i];
        if (input && !can_hold(semantics, input->dtype))
            return rw_lacks_dtype(call, input->dtype);
    }
    return true;
}

static bool take_type(rw_evaluation *call, const rw_facts *facts, rw_tensor *output) {
    const rw_shape *shape = facts->shape;
    if (!facts->dtype)
        return rw_fail(call->error, RW_INVALID, "nothing states the dtype of an output");
    if (shape->rank < 0)
        return rw_fail(call->error, RW_UNSUPPORTED, "an output has more than %d axes", RW_MAX_RANK);
    if (shape->count < 0)
        return rw_fail(call->error, RW_INVALID, "an output of shape %s is too large",
                       rw_shape_text(shape).text);
    void *data = output->data;
    *output = rw_tensor_header(facts->dtype, shape->rank, shape->dims);
    output->data = data;
    return true;
}

bool rw_type_call(rw_evaluation *call, rw_shapes *shapes) {
    if (!rw_can_evaluate(call->node->op))
        return rw_fail(call->error, RW_UNSUPPORTED, "the op is not implemented");
    const rw_semantics *semantics = rw_semantics_of(call->node->op);
    if (!check_inputs(call, semantics))
        return false;
    rw_facts *facts = RW_NEW(call->scratch, rw_facts, call->input_count + call->output_count);
    const rw_facts **inputs = RW_NEW(call->scratch, const rw_facts *, call->input_count);
    rw_facts *outputs = facts + call->input_count;
    for (int i = 0; i < call->input_count; i++) {
        if (!call->inputs[i])
            continue;
        facts[i] = rw_facts_of_tensor(shapes, call->inputs[i]);
        // An empty tensor may have no data, and is a constant all the same.
        if (!facts[i].shape->count)
            facts[i].constant = call->inputs[i];
        inputs[i] = &facts[i];
    }
    for (int i = 0; i < call->input_count + call->output_count; i++)
        facts[i].identity = rw_shapes_new_identity(shapes);
    if (!rw_infer_call(&(rw_inference){.node = call->node,
                                       .shapes = shapes,
                                       .arena = call->scratch,
                                       .inputs = inputs,
                                       .outputs = outputs,
                                       .input_count = call->input_count,
                                       .output_count = call->output_count,
                                       .running = true,
                                       .error = call->error}))
        return false;
    if (semantics->makes_outputs)
        return semantics->evaluate(call);
    for (int i = 0; i < call->output_count; i++)
        if (!take_type(call, &outputs[i], &call->outputs[i]))
            return false;
    return true;
}

bool rw_evaluate_call(rw_evaluation *call) {
    const rw_semantics *semantics = rw_semantics_of(call->node->op);
    bool all_empty = call->output_count > 0;
    for (int i = 0; i < call->output_count; i++) {
        const rw_tensor *output = &call->outputs[i];
        if (!can_hold(semantics, output->dtype))
            return rw_lacks_dtype(call, output->dtype);
        all_empty &= rw_tensor_count(output) == 0;
    }
    return check_inputs(call, semantics) && (all_empty || semantics->evaluate(call));
}

static rw_evaluation call_of(const rw_node *node, const rw_tensor *const *inputs,
                             rw_tensor *outputs, rw_arena *scratch, rw_error *error) {
    return (rw_evaluation){.node = node,
                           .scratch = scratch,
                           .inputs = inputs,
                           .outputs = outputs,
                           .input_count = node->input_count,
                           .output_count = node->output_count,
                           .error = error};
}

static bool deliver(const rw_tensor *made, rw_tensor *output, bool types_only, rw_error *error) {
    if (types_only) {
        void *data = output->data;
        *output = *made;
        output->data = data;
    } else if (!rw_tensor_same_type(made, output)) {
        return rw_fail(error, RW_INVALID, "an output came out as %s, where %s was planned",
                       rw_tensor_type_text(made).text, rw_tensor_type_text(output).text);
    } else if (rw_tensor_bytes(made)) {
        memmove(output->data, made->data, rw_tensor_bytes(made));
    }
    return true;
}

// Types the node in an arena of its own, which for an op that makes its outputs is to run it.
static bool evaluate_apart(rw_evaluation call, bool types_only) {
    rw_tensor *outputs = call.outputs;
    call.scratch = call.lasting = rw_arena_child(call.scratch);
    call.outputs = RW_NEW(call.scratch, rw_tensor, call.output_count);
    bool done = rw_type_call(&call, rw_shapes_create(call.scratch));
    for (int i = 0; done && i < call.output_count; i++)
        done = deliver(&call.outputs[i], &outputs[i], types_only, call.error);
    rw_arena_free(call.scratch);
    return done || rw_fail_at(call.node, call.error);
}

bool rw_evaluate_types(const rw_node *node, const rw_tensor *const *inputs, rw_tensor *outputs,
                       rw_arena *scratch, rw_error *error) {
    return evaluate_apart(call_of(node, inputs, outputs, scratch, error), true);
}

bool rw_evaluate_node(const rw_node *node, const rw_tensor *const *inputs, rw_tensor *outputs,
                      rw_arena *scratch, rw_error *error) {
    rw_evaluation call = call_of(node, inputs, outputs, scratch, error);
    if (!rw_can_evaluate(node->op) || rw_semantics_of(node->op)->makes_outputs)
        return evaluate_apart(call, false);
    rw_arena_mark mark = rw_arena_tell(scratch);
    bool done = rw_evaluate_call(&call);
    rw_arena_rewind(scratch, mark);
    return done || rw_fail_at(node, error);
}
