#include "ops/schema.h"

#include "terms/term.h"

enum { NAMED_DTYPES = (2 << RW_STRING) - (1 << RW_F32) };

uint32_t rw_port_dtypes(const rw_port_declaration *port, int version) {
    uint32_t dtypes = port->allowance_count ? 0 : NAMED_DTYPES;
    for (int i = 0; i < port->allowance_count; i++)
        if (rw_versions_have(port->allowances[i].versions, version))
            dtypes |= port->allowances[i].dtypes;
    return port->dtype ? dtypes & 1U << port->dtype : dtypes;
}

bool rw_node_meets(rw_scope *scope, rw_node_function *condition, const rw_node *node) {
    size_t mark = rw_mark(scope);
    rw_term self = rw_value_term(node->outputs);
    bool result = rw_is_true(condition(scope, self, rw_operands(scope, self)));
    rw_rewind(scope, mark);
    return result;
}

// Ports are numbered through the operands and on through the outputs.
static const rw_port_declaration *declared_port(const rw_op_declaration *declared, int port) {
    return port < declared->operand_count ? &declared->operands[port]
                                          : &declared->outputs[port - declared->operand_count];
}

// The `item`th value of the port; NULL if it is absent or there are no more.
static const rw_value *port_value(const rw_node *node, int port, int item) {
    const rw_op_declaration *declared = node->op->declaration;
    if (port < declared->operand_count) {
        rw_port_span span = rw_operand_span(node, node->input_count - node->capture_count, port);
        return item < span.count ? node->inputs[span.first + item].value : NULL;
    }
    int index = port - declared->operand_count + item;
    bool exists = index < node->output_count && (!item || declared_port(declared, port)->variadic);
    return exists ? &node->outputs[index] : NULL;
}

static bool has_precedent(const rw_scope *scope, const rw_node *node, int port, rw_dtype dtype) {
    for (size_t i = 0; i < scope->trail.count; i++) {
        const rw_note *note = &scope->trail.items[i];
        bool is_alike = note->kind == RW_MATCHED && note->node->op == node->op;
        const rw_value *value = is_alike ? port_value(note->node, port, 0) : NULL;
        if (value && value->facts.dtype == dtype)
            return true;
    }
    return false;
}

static const char *dtype_breach(rw_scope *scope, const rw_node *node, int port, int version) {
    const rw_port_declaration *declared = declared_port(node->op->declaration, port);
    if (!declared->allowance_count)
        return NULL;
    uint32_t allowed = rw_port_dtypes(declared, version);
    const rw_value *value;
    for (int item = 0; (value = port_value(node, port, item)); item++) {
        rw_dtype dtype = value->facts.dtype;
        bool is_named = dtype && dtype <= RW_STRING;
        if (is_named ? !(allowed >> dtype & 1) : !has_precedent(scope, node, port, dtype))
            return rw_format(scope->scratch, "`%s` cannot be %s", declared->name,
                             dtype ? rw_dtype_name(dtype) : "of an unknown dtype");
    }
    return NULL;
}

static const char *breach_at(rw_scope *scope, const rw_node *node, int version) {
    const rw_op_declaration *declared = node->op->declaration;
    for (int port = 0; port < declared->operand_count + declared->output_count; port++) {
        const char *breach = dtype_breach(scope, node, port, version);
        if (breach)
            return breach;
    }
    for (int i = 0; i < declared->attr_count; i++) {
        const char *name = declared->attrs[i].value.name;
        if (!rw_versions_have(declared->attrs[i].versions, version) &&
            rw_find_attr(node->attrs, node->attr_count, name))
            return rw_format(scope->scratch, "it has no attribute `%s`", name);
    }
    for (int i = 0; i < declared->condition_count; i++) {
        const struct rw_condition *condition = &declared->conditions[i];
        if (rw_versions_have(condition->versions, version) &&
            !rw_node_meets(scope, condition->holds, node))
            return rw_format(scope->scratch, "it needs `%s`", condition->text);
    }
    return NULL;
}

const char *rw_schema_breach(rw_scope *scope, const rw_node *node) {
    if (!node->op->declaration)
        return NULL;
    int version = rw_module_opset(node->graph->module, node->op->dialect);
    const char *breach = breach_at(scope, node, version);
    return breach && version ? rw_format(scope->scratch, "in opset %d, %s", version, breach)
                             : breach;
}
