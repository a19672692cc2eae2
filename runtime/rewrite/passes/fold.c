// Constant folding. A node becomes a constant if inference knows its value, as of a Shape, or if
// its operands are constants and its result takes the room that they leave. The constant waits for
// whatever bound the node, which keeps it in its branch and its loop.
#include "graph/compact.h"
#include "graph/op_ids.h"
#include "ops/evaluate.h"
#include "rewrite/rewriter.h"

#include <math.h>
#include <string.h>

// A result of this many bytes may be worked out whatever its operands. The executor would compute a
// larger one on every run, so it is worth more there than in a file.
enum { ALWAYS_EVALUATED = 128 << 10, ALWAYS_EVALUATED_TO_RUN = 128 << 20 };

// Of a result that is larger than any one operand, or Concat(c, Neg(c)) could double without end.
enum { LARGEST_JOINED = 16 << 20 };

// Bounds the time that the plain evaluator spends on one product or convolution.
#define MOST_COSTLY_WORK 1e11

static bool is_read(const rw_value *value) {
    return value->use_count;
}

static bool is_evident(const rw_facts *facts) {
    if (facts->constant || !facts->elements)
        return facts->constant;
    for (int64_t i = 0; i < facts->shape->count; i++)
        if (!rw_dim_is_known(facts->elements[i]))
            return false;
    return facts->shape->count >= 0;
}

static bool outputs_are_evident(const rw_node *node) {
    for (int port = 0; port < node->output_count; port++)
        if ((is_read(&node->outputs[port]) || node->output_count == 1) &&
            !is_evident(&node->outputs[port].facts))
            return false;
    return true;
}

bool rw_reads_only_constants(const rw_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value && !node->inputs[i].value->facts.constant)
            return false;
    return true;
}

static double bytes_of(const rw_facts *facts) {
    return (double)facts->shape->count * (double)rw_dtype_size(facts->dtype);
}

// An operand that is read again counts only once, or Concat(c, c) could double without end. Those
// that a GraphDef may hold as one value count together for no more than one of them can.
static double operand_bytes(const rw_node *node, double *largest) {
    bool shortens = node->graph->module->dialect->shortens_repeats && node->input_count > 1;
    double total = 0, uniform = 0;
    for (int i = 0; i < node->input_count; i++) {
        const rw_value *value = node->inputs[i].value;
        bool repeated = !value;
        for (int j = i - 1; j >= 0 && !repeated && value->use_count > 1; j--)
            repeated = node->inputs[j].value == value || i - j > 256;
        if (repeated)
            continue;
        double bytes = bytes_of(&value->facts);
        if (shortens && bytes <= RW_LARGEST_EXPANDED && rw_tensor_is_uniform(value->facts.constant))
            uniform += bytes;
        else
            total += bytes;
        *largest = fmax(*largest, bytes);
    }
    return total + fmin(uniform, RW_LARGEST_EXPANDED);
}

// The executor's products read their weights either way round, so it needs no second copy.
static bool only_turns_weights(const rw_node *node) {
    uint64_t op = node->op->key;
    if ((op != RW_OP_Transpose && op != RW_OP_onnx_Transpose) ||
        node->outputs->facts.shape->rank != 2 || node->outputs->facts.dtype != RW_F32)
        return false;
    RW_EACH_USE (use, node->outputs) {
        op = use->user->op->key;
        if ((op != RW_OP_MatMul && op != RW_OP_BatchMatMulV2 && op != RW_OP_onnx_MatMul) ||
            use != &use->user->inputs[1])
            return false;
    }
    return true;
}

static bool may_evaluate(const rw_node *node, const rw_job *job) {
    double bytes = 0, largest = 0;
    for (int port = 0; port < node->output_count; port++) {
        const rw_facts *facts = &node->outputs[port].facts;
        if (facts->shape->count < 0 || !rw_dtype_size(facts->dtype))
            return false;
        bytes += bytes_of(facts);
    }
    double given = operand_bytes(node, &largest);
    bool runs = job && job->options.expands_constants;
    if (runs && bytes > ALWAYS_EVALUATED && only_turns_weights(node))
        return false;
    if (!runs)
        given = fmin(given, fmax(largest, LARGEST_JOINED));
    if (bytes > given && bytes > (runs ? ALWAYS_EVALUATED_TO_RUN : ALWAYS_EVALUATED))
        return false;
    if ((node->op->traits & RW_COSTLY) && bytes * largest > MOST_COSTLY_WORK * 16)
        return false;
    // Other runtimes look for quantized weights behind these ops, and so do the rules for `native`.
    return rw_can_evaluate(node->op) && node->op->key != RW_OP__Nibbles &&
           !strcasestr(node->op->name, job && job->native ? "dequantize" : "quant");
}

static rw_tensor *tensor_for(const rw_value *value) {
    const rw_shape *shape = value->facts.shape;
    return rw_graph_tensor(value->node->graph, value->facts.dtype, shape->rank, shape->dims);
}

static void settle(rw_value *value) {
    if (value->facts.constant || !is_evident(&value->facts))
        return;
    rw_tensor *tensor = tensor_for(value);
    for (int64_t i = 0; i < value->facts.shape->count; i++)
        rw_tensor_set_integer(tensor, i, value->facts.elements[i]);
    value->facts.constant = tensor;
}

static bool evaluate(rw_node *node) {
    rw_arena *scratch = rw_arena_child(node->graph->arena);
    const rw_tensor **inputs = RW_NEW(scratch, const rw_tensor *, (size_t)node->input_count);
    const rw_tensor **tensors = RW_NEW(scratch, const rw_tensor *, (size_t)node->output_count);
    rw_tensor *outputs = RW_NEW(scratch, rw_tensor, (size_t)node->output_count);
    for (int i = 0; i < node->input_count; i++) {
        inputs[i] = node->inputs[i].value ? node->inputs[i].value->facts.constant : NULL;
        rw_module_align_tensor(node->graph->module, inputs[i]);
    }
    for (int port = 0; port < node->output_count; port++) {
        tensors[port] = tensor_for(&node->outputs[port]);
        outputs[port] = *tensors[port];
    }
    bool done = rw_evaluate_node(node, inputs, outputs, scratch, NULL);
    for (int port = 0; done && port < node->output_count; port++)
        node->outputs[port].facts.constant = tensors[port];
    rw_arena_free(scratch);
    return done;
}

bool rw_learn_constants(rw_node *node, const rw_job *job) {
    if (!outputs_are_evident(node))
        return rw_reads_only_constants(node) && may_evaluate(node, job) && evaluate(node);
    for (int port = 0; port < node->output_count; port++)
        settle(&node->outputs[port]);
    return true;
}

static bool learn_for_file(rw_node *node, const rw_job *job) {
    if (job->options.expands_constants || outputs_are_evident(node))
        return rw_learn_constants(node, job);
    if (!rw_reads_only_constants(node) || !may_evaluate(node, job) ||
        (rw_folding_grows(node) && !rw_may_be_stored_short(node)) || !evaluate(node))
        return false;
    if (!rw_folding_grows(node))
        return true;
    for (int port = 0; port < node->output_count; port++)
        node->outputs[port].facts.constant = NULL;
    return false;
}

static void replace_by_constants(rw_rewriter *rewriter, rw_node *node) {
    rw_count_pass(rewriter->job, RW_PASS_FOLD, node);
    rw_nodes *made = &rewriter->folded;
    made->count = 0;
    for (int port = node->output_count - 1; port >= 0; port--) {
        rw_value *old = &node->outputs[port];
        if (!old->facts.constant || !(is_read(old) || rw_is_awaited(node)))
            continue;
        rw_value *constant = rw_constant_new(node->graph, old->facts.constant);
        rw_wait_like(rewriter, constant->node, node);
        if (port == 0)
            rw_inherit(rewriter, constant->node, node);
        rw_place(rewriter, constant->node, node);
        rw_value_set_name(constant, old->name);
        rw_touch_readers(rewriter, old, true);
        rw_value_replace_uses(old, constant);
        RW_PUSH(rewriter->arena, *made, constant->node);
    }
    const rw_provenance *gone = rw_discard(rewriter, node);
    for (size_t i = 0; i < made->count; i++)
        rw_node_take_tags(made->items[i], gone);
}

// A new constant is put in the form that it will have once it is saved and loaded.
static void compact_if_uniform(rw_rewriter *rewriter, rw_node *node) {
    const rw_tensor *tensor = node->outputs->facts.constant;
    if (!tensor || bytes_of(&node->outputs->facts) <= RW_LARGEST_EXPANDED ||
        !rewriter->job->module->dialect->shortens_repeats || rw_node_attr(node, "value")->origin ||
        !rw_tensor_is_uniform(tensor))
        return;
    rw_compact *compact = rw_compact_new(node->graph, tensor, 1);
    memcpy(compact->start.data, tensor->data, rw_dtype_size(tensor->dtype));
    rw_attr value = rw_tensor_attr("value", &compact->whole);
    value.is_compact = true;
    rw_node_set_attr(node, value);
    node->outputs->facts.constant = NULL;
    rw_touch_readers(rewriter, node->outputs, true);
    rewriter->job->changes++;
}

bool rw_fold(rw_rewriter *rewriter, rw_node *node) {
    if (!node->output_count || (node->op->traits & RW_STATEFUL))
        return false;
    if (rw_role_of(rewriter, node) == RW_ROLE_CONSTANT) {
        bool expands = rewriter->job->options.expands_constants;
        if (!expands)
            compact_if_uniform(rewriter, node);
        if (!expands || node->outputs->facts.constant)
            return false;
    }
    // TensorFlow knows a tensor by its node and port, and a constant has but one port.
    if (node->output_count > 1 && !rewriter->job->module->dialect->names_values &&
        (rw_is_interface(rewriter, node) || rw_is_awaited(node)))
        return false;
    if (!learn_for_file(node, rewriter->job))
        return false;
    replace_by_constants(rewriter, node);
    return true;
}
