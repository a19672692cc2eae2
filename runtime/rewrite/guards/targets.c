// What a target runs. A rule may build just what would not be lowered, so the two never undo each
// other.
#include "ops/schema.h"
#include "rewrite/match.h"

#include <string.h>

bool rw_is_permitted(rw_matcher *matcher, const rw_node *node) {
    const rw_job *job = matcher->rewriter->job;
    const rw_op *op = node->op;
    const rw_permit *permit = job->selection->permits[op->id];
    if (!permit && job->selection->is_closed)
        return job->selection->lists_own_dialect && !op->is_user_op &&
               !strcmp(op->dialect, job->selection->dialect);
    if (!permit)
        return !(op->traits & RW_RESTRICTED) &&
               (op->is_user_op ||
                (!strcmp(op->dialect, job->selection->dialect) && (!job->native || op->semantics)));
    while (permit && permit->condition && !rw_node_meets(&matcher->scope, permit->condition, node))
        permit = permit->next;
    return permit;
}

// What the targets say of TensorFlow's fused ops is true of its CPU kernels alone.
static bool is_off_cpu(const rw_job *job, const rw_name *device) {
    return !job->native && device &&
           (strcasestr(device->text, "gpu:") || strcasestr(device->text, "tpu"));
}

bool rw_should_lower(rw_matcher *matcher, const rw_node *node) {
    const rw_job *job = matcher->rewriter->job;
    const rw_op *op = node->op;
    if (!job->passes[RW_PASS_LOWER] || !op->declaration->rules ||
        !op->declaration->rules->meaning || (op->kernel && job->native))
        return false;
    if (job->selection->is_closed)
        return !rw_is_legal(matcher, node);
    if (op->runs_anywhere && !job->native)
        return false;
    if (op->is_user_op)
        return job->native && job->options.lowers_user_ops;
    if (!job->native && (job->module->dialect->has_twins || !(op->traits & RW_RESTRICTED) ||
                         is_off_cpu(job, node->device)))
        return false;
    return !rw_is_permitted(matcher, node);
}

bool rw_may_build(rw_matcher *matcher, const rw_node *node) {
    const rw_job *job = matcher->rewriter->job;
    const rw_op *op = node->op;
    if (op == job->module->context->constant || op == job->module->context->identity)
        return true;
    if ((!job->native || op->is_user_op) && rw_schema_breach(&matcher->scope, node))
        return false;
    // Once saved, the node would be the user's op.
    if (op->is_replaced && rw_module_op(job->module, op->dialect, op->name) != op)
        return false;
    if (!matcher->choice)
        return job->native || rw_is_permitted(matcher, node) || rw_should_lower(matcher, node);
    if (op->runs_anywhere && matcher->choice->is_users)
        return !rw_should_lower(matcher, node);
    if (op->is_user_op)
        return rw_is_permitted(matcher, node) && !rw_should_lower(matcher, node);
    return rw_is_permitted(matcher, node) &&
           !(op->name[0] == '_' && is_off_cpu(job, matcher->device));
}

const char *rw_describe_node(rw_scope *scope, const rw_node *node) {
    enum { MOST_OPERANDS = 6 };
    const char *text = rw_format(scope->scratch, "%s(", node->op->name);
    for (int i = 0; i < node->input_count && i < MOST_OPERANDS; i++) {
        const rw_value *value = node->inputs[i].value;
        text = rw_format(scope->scratch, "%s%s%s%s", text, i ? ", " : "",
                         value ? rw_dtype_name(value->facts.dtype) : "none",
                         value ? rw_shape_text(value->facts.shape).text : "");
    }
    text =
        rw_format(scope->scratch, "%s%s)", text, node->input_count > MOST_OPERANDS ? ", ..." : "");
    for (const rw_attr *attr = node->attrs; attr && attr < node->attrs + node->attr_count; attr++)
        if (rw_attr_matters(node->op, attr))
            text = rw_format(
                scope->scratch, "%s, %s = %s", text, attr->name,
                rw_term_text(scope, rw_attribute(scope, rw_value_term(node->outputs), attr->name)));
    if (node->op->is_replaced)
        return rw_format(scope->scratch, "%s: your rules declare another op of that name", text);
    const char *breach = rw_schema_breach(scope, node);
    return breach ? rw_format(scope->scratch, "%s: %s", text, breach) : text;
}
