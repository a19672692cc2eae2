#include "ops/signature.h"

#include "ops/infer.h"
#include "ops/support/operands.h"

#include <string.h>

// Steps through the declared operands or outputs, giving each its share of the node's own.
typedef struct port_cursor {
    const rw_node *node;
    const rw_port_declaration *port, *next, *end;
    int first, width, total;
} port_cursor;

static port_cursor operand_cursor(const rw_node *node, int count) {
    const rw_op_declaration *declared = node->op->declaration;
    return (port_cursor){.node = node,
                         .next = declared->operands,
                         .end = declared->operand_count
                                    ? declared->operands + declared->operand_count
                                    : declared->operands,
                         .total = count - node->capture_count};
}

static port_cursor output_cursor(const rw_node *node, int count) {
    const rw_op_declaration *declared = node->op->declaration;
    return (port_cursor){.node = node,
                         .next = declared->outputs,
                         .end = declared->output_count ? declared->outputs + declared->output_count
                                                       : declared->outputs,
                         .total = count};
}

static const rw_attr *own_attr(const rw_node *node, const char *name) {
    return name ? rw_find_attr(node->attrs, node->attr_count, name) : NULL;
}

static bool same_name(const char *a, const char *b) {
    return a == b || (a && b && !strcmp(a, b));
}

// As the node's attributes state it, or -1.
static int64_t stated_width(const rw_node *node, const rw_port_declaration *port) {
    const rw_attr *count = own_attr(node, port->count_attr);
    if (count && count->kind == RW_ATTR_INT && !count->is_list)
        return count->i;
    const rw_attr *types = own_attr(node, port->type_attr);
    return types && types->is_list ? types->count : -1;
}

// A list of no stated length shares what the later ports leave with the lists of the same length.
static int64_t variadic_width(const port_cursor *cursor) {
    int64_t width = stated_width(cursor->node, cursor->port);
    if (width >= 0)
        return width;
    int64_t left = cursor->total - cursor->first, sharers = 1;
    for (const rw_port_declaration *later = cursor->next; later != cursor->end; later++) {
        int64_t stated = later->variadic ? stated_width(cursor->node, later) : 1;
        if (stated >= 0)
            left -= stated < cursor->total ? stated : cursor->total;
        else
            sharers += later->count_attr && same_name(later->count_attr, cursor->port->count_attr);
    }
    return left > 0 ? left / sharers : 0;
}

// Afterwards `first + width` may pass `total`, if the node has too few.
static inline bool next_port(port_cursor *cursor) {
    cursor->first += cursor->width;
    cursor->width = 0;
    if (cursor->next == cursor->end || cursor->first > cursor->total)
        return false;
    cursor->port = cursor->next++;
    int64_t width = cursor->port->variadic ? variadic_width(cursor) : 1;
    if (cursor->port->optional && cursor->first == cursor->total)
        width = 0;
    cursor->width =
        width <= cursor->total - cursor->first ? (int)width : cursor->total - cursor->first + 1;
    return true;
}

static bool port_fits(const port_cursor *cursor) {
    return cursor->first + cursor->width <= cursor->total;
}

static rw_dtype dtype_in(const rw_attr *attr, int item) {
    if (!attr || (attr->kind != RW_ATTR_TYPE && attr->kind != RW_ATTR_INT))
        return RW_UNKNOWN_DTYPE;
    if (!attr->is_list)
        return (rw_dtype)attr->i;
    return item < attr->count ? (rw_dtype)attr->ints[item] : RW_UNKNOWN_DTYPE;
}

static rw_dtype stated_dtype(const rw_node *node, const rw_port_declaration *port, int item) {
    return port->type_attr ? dtype_in(own_attr(node, port->type_attr), item) : port->dtype;
}

static bool is_type_list(const rw_op *op, const rw_port_declaration *port) {
    const rw_attr_declaration *declared = port->variadic ? rw_op_attr(op, port->type_attr) : NULL;
    return declared && declared->value.is_list;
}

// For a node that leaves a type attribute out, as those of ONNX all do.
static rw_dtype implied_dtype(const rw_inference *call, const char *type_attr, int item) {
    port_cursor cursor = operand_cursor(call->node, call->input_count);
    while (next_port(&cursor) && port_fits(&cursor)) {
        if (!same_name(cursor.port->type_attr, type_attr))
            continue;
        bool listed = is_type_list(call->node->op, cursor.port);
        for (int i = listed ? item : 0; i < cursor.width && (!listed || i == item); i++) {
            const rw_facts *input = call->inputs[cursor.first + i];
            if (input && input->dtype)
                return input->dtype;
        }
    }
    return dtype_in(rw_node_attr(call->node, type_attr), item);
}

static rw_dtype port_dtype(const rw_inference *call, const rw_port_declaration *port, int item) {
    rw_dtype dtype = stated_dtype(call->node, port, item);
    return dtype || !port->type_attr ? dtype : implied_dtype(call, port->type_attr, item);
}

static bool check_operand(rw_inference *call, const port_cursor *cursor, int item) {
    const rw_facts *input = call->inputs[cursor->first + item];
    if (!input)
        return cursor->port->optional ||
               RW_REJECT(call, "operand `%s` is missing", cursor->port->name);
    rw_dtype wanted = input->dtype ? port_dtype(call, cursor->port, item) : RW_UNKNOWN_DTYPE;
    if (!wanted || wanted == input->dtype)
        return true;
    return RW_REJECT(call, "operand `%s` is %s, but should be %s", cursor->port->name,
                     rw_dtype_name(input->dtype), rw_dtype_name(wanted));
}

static bool check_operands(rw_inference *call) {
    port_cursor cursor = operand_cursor(call->node, call->input_count);
    while (next_port(&cursor)) {
        if (!port_fits(&cursor))
            return RW_REJECT(call, "it has %d operands, and lacks `%s`", cursor.total,
                             cursor.port->name);
        for (int item = 0; item < cursor.width; item++)
            if (!check_operand(call, &cursor, item))
                return false;
    }
    return cursor.first == cursor.total ||
           RW_REJECT(call, "it has %d operands, but takes %d", cursor.total, cursor.first);
}

static bool type_outputs(rw_inference *call) {
    port_cursor cursor = output_cursor(call->node, call->output_count);
    while (next_port(&cursor)) {
        if (!port_fits(&cursor))
            return RW_REJECT(call, "it has %d outputs, and lacks `%s`", cursor.total,
                             cursor.port->name);
        for (int item = 0; item < cursor.width; item++)
            call->outputs[cursor.first + item].dtype = port_dtype(call, cursor.port, item);
    }
    return cursor.first == cursor.total ||
           RW_REJECT(call, "it has %d outputs, but makes %d", cursor.total, cursor.first);
}

// ONNX writes truth values and dtypes as integers.
static bool kinds_agree(const rw_attr *given, const rw_attr *declared) {
    if (given->is_list != declared->is_list)
        return false;
    if (given->kind == declared->kind || (given->is_list && !given->count))
        return true;
    return given->kind == RW_ATTR_INT &&
           (declared->kind == RW_ATTR_BOOL || declared->kind == RW_ATTR_TYPE);
}

// Those with a leading `_` are hints to a runtime, which any node may carry.
const char *rw_undeclared_attr(const rw_node *node) {
    for (int i = 0; i < node->attr_count; i++)
        if (node->attrs[i].name[0] != '_' && !rw_op_attr(node->op, node->attrs[i].name))
            return node->attrs[i].name;
    return NULL;
}

// It may change anything about the outputs, even their dtypes.
static bool refuse_attr(rw_inference *call, const char *name) {
    for (int i = 0; i < call->output_count; i++)
        call->outputs[i].dtype = RW_UNKNOWN_DTYPE;
    return rw_fail(call->error, RW_UNSUPPORTED, "the attribute `%s` is not known", name);
}

// A missing attribute reads as zero or empty, which the op's own checks then meet.
static bool check_attrs(rw_inference *call) {
    const rw_node *node = call->node;
    for (int i = 0; i < node->attr_count; i++) {
        const rw_attr *given = &node->attrs[i];
        if (given->name[0] == '_')
            continue;
        const rw_attr_declaration *declared = rw_op_attr(node->op, given->name);
        if (!declared)
            return refuse_attr(call, given->name);
        if (!kinds_agree(given, &declared->value))
            return RW_REJECT(call, "attribute `%s` is of the wrong kind", given->name);
    }
    return true;
}

bool rw_apply_signature(rw_inference *call) {
    return type_outputs(call) && check_attrs(call) && check_operands(call);
}

void rw_lend_dtypes(const rw_node *node) {
    port_cursor cursor = operand_cursor(node, node->input_count);
    while (next_port(&cursor) && port_fits(&cursor))
        for (int item = 0; item < cursor.width; item++) {
            rw_value *value = node->inputs[cursor.first + item].value;
            if (value && !value->facts.dtype)
                value->facts.dtype = stated_dtype(node, cursor.port, item);
        }
}

static rw_dtype operand_dtype(const port_cursor *cursor, int item) {
    const rw_value *value = cursor->node->inputs[cursor->first + item].value;
    return value ? value->facts.dtype : RW_UNKNOWN_DTYPE;
}

// False if a dtype that it needs is unknown.
static bool derive_types(const port_cursor *cursor, rw_attr *attr) {
    const rw_node *node = cursor->node;
    *attr = rw_type_attr(cursor->port->type_attr, RW_UNKNOWN_DTYPE);
    if (!is_type_list(node->op, cursor->port)) {
        for (int item = 0; item < cursor->width && !attr->i; item++)
            attr->i = operand_dtype(cursor, item);
        return attr->i;
    }
    int64_t *dtypes = RW_NEW(node->graph->arena, int64_t, cursor->width);
    for (int item = 0; item < cursor->width; item++) {
        dtypes[item] = operand_dtype(cursor, item);
        if (!dtypes[item])
            return false;
    }
    attr->is_list = true;
    attr->count = cursor->width;
    attr->ints = dtypes;
    return true;
}

void rw_derive_attrs(rw_node *node) {
    if (!node->op->declaration || !rw_op_is_base(node->op))
        return;
    port_cursor cursor = operand_cursor(node, node->input_count);
    while (next_port(&cursor) && port_fits(&cursor)) {
        const rw_port_declaration *port = cursor.port;
        rw_attr types;
        if (port->type_attr && !own_attr(node, port->type_attr) && derive_types(&cursor, &types))
            rw_node_set_attr(node, types);
        if (port->count_attr && !own_attr(node, port->count_attr))
            rw_node_set_attr(node, rw_int_attr(port->count_attr, cursor.width));
    }
}
