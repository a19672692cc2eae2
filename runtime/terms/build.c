// Building a node from an op, operands and attribute settings.
#include "terms/term.h"

#include <string.h>

// What is known of each attribute that the op declares.
typedef struct draft_attr {
    rw_attr attr;           // Its name is NULL while it is unset.
    const rw_closure *body; // Of a graph attribute.
    const rw_attr *carried; // What was first carried, even if it is the default.
    bool named;
} draft_attr;

typedef struct draft {
    rw_scope *scope;
    const rw_op *op;
    const rw_op_declaration *declared;
    const rw_node *model; // The node that is being built again, or NULL.
    draft_attr *attrs;
    rw_term *operands;
    int operand_count;
    rw_term captures;
} draft;

static rw_term refusal(const draft *node, const char *name, const char *fault) {
    return rw_undecided(
        rw_format(node->scope->scratch, "%s: `%s` %s", node->op->name, name, fault));
}

static const rw_module *model_of(const rw_scope *scope) {
    return scope->expanded ? scope->expanded->graph->module : scope->graph->module;
}

static rw_term missing_op(rw_scope *scope, rw_term op) {
    int version = op.kind == RW_TERM_OP ? rw_module_opset(model_of(scope), op.op->dialect) : 0;
    if (!version)
        return rw_undecided(
            rw_format(scope->scratch, "%s is not a declared op", rw_term_text(scope, op)));
    return rw_undecided(rw_format(scope->scratch, "the model's opset, %d, has no %s.%s", version,
                                  op.op->dialect, op.op->name));
}

static const rw_op *find_op(const rw_scope *scope, const rw_op_name *name) {
    const rw_module *module = model_of(scope);
    const rw_op *twin = scope->builds_twins && name->twin ? find_op(scope, name->twin) : NULL;
    int version = rw_module_opset(module, name->dialect);
    return twin ? twin
                : rw_context_op_with_key(module->context, name->key,
                                         (rw_versions){version, version});
}

// ---- Attributes

static rw_term set_attr(draft *node, int index, rw_term value) {
    const rw_attr *declared = &node->declared->attrs[index].value;
    draft_attr *slot = &node->attrs[index];
    if (value.kind <= RW_TERM_UNDECIDED)
        return value;
    if (value.kind == RW_TERM_GRAPH && declared->kind == RW_ATTR_GRAPH && !declared->is_list)
        slot->body = value.closure;
    else if (!rw_term_to_attr(node->scope, value, declared, &slot->attr))
        return refusal(
            node, declared->name,
            rw_format(node->scope->scratch, "cannot be %s", rw_term_text(node->scope, value)));
    return RW_NONE;
}

static rw_term set_named(draft *node, const rw_setting *setting) {
    const rw_attr_declaration *declared = rw_op_attr(node->op, setting->name);
    if (!declared && setting->value.kind == RW_TERM_NONE)
        return RW_NONE;
    if (!declared)
        return refusal(node, setting->name, "is not one of its attributes");
    int index = (int)(declared - node->declared->attrs);
    node->attrs[index].named = true;
    return set_attr(node, index, setting->value);
}

static bool fits(const rw_attr *given, const rw_attr *declared) {
    return given->is_list == declared->is_list &&
           (given->kind == declared->kind || (given->is_list && !given->count) ||
            (given->kind == RW_ATTR_INT && declared->kind == RW_ATTR_BOOL));
}

static rw_term carry_attr(draft *node, int index, rw_node *source) {
    const rw_attr_declaration *declared = &node->declared->attrs[index];
    draft_attr *slot = &node->attrs[index];
    const char *name = declared->value.name;
    const rw_attr *given = slot->named || declared->derived ? NULL : rw_node_attr(source, name);
    if (!given || !fits(given, &declared->value))
        return RW_NONE;
    rw_scope_note(node->scope, (rw_note){.kind = RW_CARRIED, .node = source, .attr = name});
    if (slot->carried)
        return rw_attr_equal(slot->carried, given)
                   ? RW_NONE
                   : refusal(node, name, "differs among the nodes that pass it on");
    slot->carried = given;
    if (given->kind == RW_ATTR_GRAPH && !given->is_list)
        return set_attr(node, index, rw_closure_of(node->scope, source, given->graph));
    bool is_own = rw_find_attr(source->attrs, source->attr_count, name);
    if (!is_own && declared->has_default && rw_attr_equal(given, &declared->value))
        return RW_NONE;
    slot->attr = *given;
    // What a format kept of the value may not suit another dialect's node.
    if (strcmp(source->op->dialect, node->op->dialect) != 0)
        slot->attr.origin = NULL;
    return RW_NONE;
}

static rw_term carry(draft *node, rw_term sources) {
    RW_PASS_ON(sources);
    rw_term list = sources.kind == RW_TERM_LIST ? sources : rw_list_term(&sources, 1);
    for (int i = 0; i < list.count; i++) {
        for (int j = 0; list.items[i].kind == RW_TERM_VALUE && j < node->declared->attr_count;
             j++) {
            rw_term outcome = carry_attr(node, j, list.items[i].value->node);
            RW_PASS_ON(outcome);
        }
    }
    return RW_NONE;
}

// A rule that serves many opsets may spell out a default, also where the op lacks the attribute.
static void drop_unspellable_defaults(draft *node) {
    for (int i = 0; i < node->declared->attr_count; i++) {
        const rw_attr_declaration *declared = &node->declared->attrs[i];
        rw_attr *attr = &node->attrs[i].attr;
        if (attr->name && declared->has_default &&
            !rw_versions_have(declared->versions,
                              rw_module_opset(node->scope->graph->module, node->op->dialect)) &&
            rw_attr_equal(attr, &declared->value))
            attr->name = NULL;
    }
}

static rw_term gather_attrs(draft *node, int count, const rw_setting *settings) {
    rw_term outcome = RW_NONE;
    for (int i = 0; i < count && !rw_is_undecided(outcome); i++)
        outcome = settings[i].name ? set_named(node, &settings[i]) : RW_NONE;
    for (int i = 0; i < count && !rw_is_undecided(outcome); i++)
        outcome = settings[i].name ? RW_NONE : carry(node, settings[i].value);
    RW_PASS_ON(outcome);
    return node->model ? carry(node, rw_value_term(node->model->outputs)) : RW_NONE;
}

// Gives the outline, which stands in for the node until its operands are ready, its attributes.
static void pack_attrs(draft *node, rw_node *outline) {
    int count = 0;
    for (int i = 0; i < node->declared->attr_count; i++) {
        if (node->attrs[i].body)
            rw_closure_collect(node->scope, node->attrs[i].body, &node->captures);
        count += node->attrs[i].body || node->attrs[i].attr.name;
    }
    rw_attr *attrs = RW_NEW(node->scope->graph->arena, rw_attr, count);
    outline->attrs = attrs;
    outline->attr_count = count;
    for (int i = 0; i < node->declared->attr_count; i++) {
        const draft_attr *slot = &node->attrs[i];
        if (slot->body)
            *attrs++ =
                (rw_attr){.name = node->declared->attrs[i].value.name,
                          .kind = RW_ATTR_GRAPH,
                          .graph = rw_closure_graph(node->scope, slot->body, node->captures)};
        else if (slot->attr.name)
            *attrs++ = slot->attr;
    }
}

// ---- Operands

static int first_variadic(const rw_port_declaration *ports, int count) {
    for (int i = 0; i < count; i++)
        if (ports[i].variadic)
            return i;
    return INT32_MAX;
}

static rw_term gather_operands(draft *node, int count, const rw_term *given) {
    int variadic = first_variadic(node->declared->operands, node->declared->operand_count);
    rw_term list = RW_EMPTY_LIST;
    for (int i = 0; i < count; i++) {
        rw_term part = given[i].kind == RW_TERM_SPREAD ? given[i] : rw_list_term(&given[i], 1);
        for (int j = 0; j < part.count; j++)
            if (part.items[j].kind != RW_TERM_NONE || list.count < variadic)
                rw_list_push(node->scope, &list, part.items[j]);
    }
    RW_PASS_ON(list);
    while (list.count && list.items[list.count - 1].kind == RW_TERM_NONE)
        list.count--;
    node->operands = (rw_term *)list.items;
    node->operand_count = list.count;
    return RW_NONE;
}

// The dtype of data for a port: that of a sibling value, or else one that holds all sibling data.
static rw_dtype data_dtype(const draft *node, const rw_node *outline, const char *type_attr,
                           rw_term data) {
    bool is_tensorflow = rw_op_is_base(node->op);
    rw_dtype dtype = is_tensorflow && !node->scope->builds_twins ? RW_I32 : RW_I64;
    const rw_attr *stated = type_attr ? rw_node_attr(outline, type_attr) : NULL;
    if (!type_attr || (stated && stated->is_list))
        return rw_natural_dtype(node->scope, data, dtype);
    if (rw_find_attr(outline->attrs, outline->attr_count, type_attr))
        return rw_node_dtype(outline, type_attr);

    rw_term siblings = RW_EMPTY_LIST;
    for (int port = 0; port < node->declared->operand_count; port++) {
        const char *name = node->declared->operands[port].type_attr;
        rw_port_span span = rw_operand_span(outline, node->operand_count, port);
        for (int i = span.first; name && !strcmp(name, type_attr) && span.count--; i++) {
            if (node->operands[i].kind == RW_TERM_VALUE)
                return node->operands[i].value->facts.dtype;
            if (node->operands[i].kind != RW_TERM_NONE)
                rw_list_push(node->scope, &siblings, node->operands[i]);
        }
    }
    return rw_natural_dtype(node->scope, siblings, stated && stated->i == RW_I64 ? RW_I64 : dtype);
}

static rw_term make_operand(draft *node, const rw_node *outline, const rw_port_declaration *port,
                            rw_term given) {
    if (given.kind == RW_TERM_NONE)
        return given;
    if (given.kind != RW_TERM_VALUE) {
        rw_dtype dtype =
            port->dtype ? port->dtype : data_dtype(node, outline, port->type_attr, given);
        return rw_fn_constant(node->scope, given, rw_dtype_term(dtype));
    }
    // A constant axis or size may come in the other integer type.
    rw_dtype dtype = given.value->facts.dtype;
    if (dtype != port->dtype && rw_is_constant(given) && rw_dtype_is_integer(dtype) &&
        rw_dtype_is_integer(port->dtype))
        return rw_fn_constant(node->scope, given, rw_dtype_term(port->dtype));
    return given;
}

static rw_term make_operands(draft *node, const rw_node *outline) {
    int next = 0;
    for (int port = 0; port < node->declared->operand_count; port++) {
        int end = next + rw_operand_span(outline, node->operand_count, port).count;
        for (; next < end; next++) {
            node->operands[next] =
                make_operand(node, outline, &node->declared->operands[port], node->operands[next]);
            RW_PASS_ON(node->operands[next]);
        }
    }
    return next == node->operand_count ? RW_NONE : rw_undecided("a new node has too many operands");
}

// ---- The node

// Optional outputs at the end are left off. -1 if nothing says how many there are.
static int output_count(const draft *node, const rw_node *outline) {
    const rw_op_declaration *declared = node->declared;
    int count = rw_op_output_count(node->op, outline->attrs, outline->attr_count);
    int variadic = first_variadic(declared->operands, declared->operand_count);
    if (count < 0 && variadic < declared->operand_count)
        return declared->output_count - 1 +
               rw_operand_span(outline, node->operand_count, variadic).count;
    if (node->model && (count < 0 || declared->outputs[declared->output_count - 1].optional))
        return node->model->output_count;
    for (int port = declared->output_count; count > 1 && declared->outputs[--port].optional;)
        count--;
    return count;
}

rw_term rw_finish_node(rw_scope *scope, rw_node *node) {
    rw_scope_note(scope, (rw_note){.kind = RW_BUILT, .node = node});
    rw_error error;
    if (scope->complete(node, &error))
        return RW_NONE;
    rw_term misfit =
        rw_undecided(rw_copy_text(scope->scratch, error.message, strlen(error.message)));
    misfit.count = error.status; // For rw_expand, which tells bad operands from a refusal.
    return misfit;
}

static rw_term add_node(draft *node, const rw_node *outline, size_t first_note) {
    rw_scope *scope = node->scope;
    int outputs = output_count(node, outline);
    if (outputs < 1)
        return refusal(node, "outputs", "cannot be counted");
    rw_node *made =
        rw_node_new(scope->graph, node->op, node->operand_count + node->captures.count, outputs);
    made->attrs = outline->attrs;
    made->attr_count = outline->attr_count;
    made->capture_count = node->captures.count;
    for (int i = 0; i < made->input_count; i++) {
        rw_term input = i < node->operand_count ? node->operands[i]
                                                : node->captures.items[i - node->operand_count];
        rw_use_set(&made->inputs[i], input.kind == RW_TERM_VALUE ? input.value : NULL);
    }
    for (size_t i = first_note; i < scope->trail.count; i++)
        if (scope->trail.items[i].kind == RW_CARRIED)
            scope->trail.items[i].heir = made;
    rw_term outcome = rw_finish_node(scope, made), first = rw_value_term(made->outputs);
    RW_PASS_ON(outcome);
    bool gives_list = first_variadic(node->declared->outputs, node->declared->output_count) == 0;
    return gives_list ? rw_fn_outputs(scope, first) : first;
}

static rw_term build_chain(rw_scope *scope, rw_term links, rw_term below) {
    for (int i = 0; i < links.count && !rw_is_undecided(below); i++) {
        rw_term link = links.items[i], operands = rw_operands(scope, link);
        if (!operands.count)
            return rw_undecided("a chain has a link with no operand");
        ((rw_term *)operands.items)[0] = below;
        below = rw_build(scope, link, operands.count - link.value->node->capture_count,
                         operands.items, 0, NULL);
    }
    return below;
}

rw_term rw_build(rw_scope *scope, rw_term op, int operand_count, const rw_term *operands,
                 int setting_count, const rw_setting *settings) {
    RW_PASS_ON(op);
    if (op.kind == RW_TERM_NONE || op.kind == RW_TERM_LIST)
        return build_chain(
            scope, op,
            rw_term_index(scope, rw_list(scope, operand_count, operands), rw_int_term(0)));
    draft node = {.scope = scope, .captures = RW_EMPTY_LIST};
    node.model = op.kind == RW_TERM_VALUE ? op.value->node : NULL;
    node.op = node.model ? node.model->op : op.kind == RW_TERM_OP ? find_op(scope, op.op) : NULL;
    if (!node.op || !node.op->declaration)
        return missing_op(scope, op);
    node.declared = node.op->declaration;
    node.attrs = RW_NEW(scope->scratch, draft_attr, node.declared->attr_count);

    size_t first_note = rw_mark(scope);
    rw_term outcome = gather_operands(&node, operand_count, operands);
    RW_PASS_ON(outcome);
    outcome = gather_attrs(&node, setting_count, settings);
    RW_PASS_ON(outcome);
    drop_unspellable_defaults(&node);
    rw_node outline = {.op = node.op};
    pack_attrs(&node, &outline);
    outcome = make_operands(&node, &outline);
    RW_PASS_ON(outcome);
    return add_node(&node, &outline, first_note);
}
