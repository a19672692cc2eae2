// Writing a graph in the rule language.
#include "testing/tester.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INLINE_ELEMENTS = 16 };

typedef RW_ARRAY(char) text;

typedef struct printer {
    rw_arena *arena;
    const rw_instance *instance;
    rw_map names; // Of inputs by value, and of nodes that are read more than once.
    text inputs;  // What follows `with`.
    int last_name;
    bool shows_names; // Those that the instance was given, before any rewrite.
} printer;

RW_PRINTF(3) static void add(printer *out, text *to, const char *format, ...) {
    char piece[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(piece, sizeof piece, format, arguments);
    va_end(arguments);
    for (const char *at = piece; *at; at++)
        RW_PUSH(out->arena, *to, *at);
}

static char *finished(printer *out, text whole) {
    return rw_copy_text(out->arena, whole.count ? whole.items : "", whole.count);
}

static const char *real_text(rw_arena *arena, double real, rw_dtype dtype) {
    if (!isfinite(real))
        return isnan(real) ? "nan" : real < 0 ? "-inf" : "inf";
    const char *digits = NULL;
    for (int precision = 3; !digits || rw_round_to(strtod(digits, NULL), dtype) != real;
         precision++)
        digits = rw_format(arena, "%.*g", precision, real);
    return strpbrk(digits, ".e") ? digits : rw_format(arena, "%s.0", digits);
}

const char *rw_number_text(rw_arena *arena, const rw_tensor *tensor, int64_t index) {
    if (rw_dtype_is_float(tensor->dtype))
        return real_text(arena, rw_tensor_real(tensor, index), tensor->dtype);
    long long integer = rw_tensor_integer(tensor, index);
    if (tensor->dtype == RW_BOOL)
        return integer ? "true" : "false";
    return integer == INT64_MIN ? "-9223372036854775807 - 1" : rw_format(arena, "%lld", integer);
}

static void add_data(printer *out, text *to, const rw_tensor *tensor, int axis, int64_t *next) {
    if (axis == tensor->rank) {
        add(out, to, "%s", rw_number_text(out->arena, tensor, (*next)++));
        return;
    }
    add(out, to, "[");
    for (int64_t i = 0; i < tensor->sizes[axis]; i++) {
        add(out, to, "%s", i ? ", " : "");
        add_data(out, to, tensor, axis + 1, next);
    }
    add(out, to, "]");
}

static bool is_uniform(const rw_tensor *tensor) {
    size_t size = rw_dtype_size(tensor->dtype);
    return !memcmp(tensor->data, (char *)tensor->data + size, rw_tensor_bytes(tensor) - size);
}

static void declare_input(printer *out, const char *name, const rw_input *input) {
    rw_tensor tensor = input->tensor;
    text *to = &out->inputs;
    bool hides_rank = input->hides_rank && !input->constant;
    add(out, to, "%s%s: %s%s[%s", to->count ? ", " : "", name, input->constant ? "const " : "",
        rw_dtype_name(tensor.dtype), hides_rank ? ".." : "");
    for (int axis = 0; axis < tensor.rank; axis++)
        add(out, to, "%s%s%lld", axis || hides_rank ? ", " : "",
            !input->constant && (input->hidden_sizes >> axis & 1) ? "?" : "",
            (long long)tensor.sizes[axis]);
    add(out, to, "]");
    if (!tensor.data || !rw_tensor_count(&tensor))
        return;
    tensor.rank = is_uniform(&tensor) ? 0 : tensor.rank;
    add(out, to, " = ");
    add_data(out, to, &tensor, 0, &(int64_t){0});
}

// The graph's own names are unique, but may be keywords or ops.
static char *name_input(printer *out, const rw_value *value, const rw_input *input) {
    char *name = input->name && !rw_map_get(&out->instance->names, value->node)
                     ? rw_format(out->arena, "%s", rw_value_text(value).text)
                     : rw_format(out->arena, "%c%d", input->constant ? 'c' : 'x', ++out->last_name);
    rw_map_put(&out->names, value, name);
    declare_input(out, name, input);
    return name;
}

// Whether the reader would make this dtype of plain numbers.
static bool dtype_is_implied(const rw_node *reader, rw_dtype dtype) {
    for (int i = 0; reader && i < reader->input_count; i++) {
        const rw_value *other = reader->inputs[i].value;
        if (other && !other->facts.constant && other->facts.dtype == dtype)
            return true;
    }
    return reader && (dtype == RW_F32 || dtype == reader->graph->module->dialect->index_dtype);
}

static void add_input(printer *out, text *to, const rw_value *value, const rw_node *reader) {
    const rw_input *input = rw_map_get(&out->instance->inputs, value);
    const rw_tensor *constant = value->facts.constant;
    int64_t count = constant ? rw_tensor_count(constant) : 0;
    if (count > 0 && count <= MAX_INLINE_ELEMENTS && !(input && input->name)) {
        bool implied = dtype_is_implied(reader, constant->dtype);
        add(out, to, "%s", implied ? "" : "constant(");
        add_data(out, to, constant, 0, &(int64_t){0});
        if (!implied)
            add(out, to, ", %s)", rw_dtype_name(constant->dtype));
        return;
    }
    rw_input stand_in = {.tensor = constant ? *constant : (rw_tensor){.dtype = value->facts.dtype},
                         .constant = constant};
    add(out, to, "%s", name_input(out, value, input ? input : &stand_in));
}

static void add_value(printer *out, text *to, const rw_value *value, const rw_node *reader);

static void add_results(printer *out, text *to, const rw_graph *graph) {
    int count = graph->results->input_count;
    for (int i = 0; i < count; i++) {
        add(out, to, "%s", i ? ", " : count > 1 ? "[" : "");
        add_value(out, to, graph->results->inputs[i].value, NULL);
    }
    add(out, to, "%s", count > 1 ? "]" : "");
}

// Formals become inputs of the example, and captures are written in place.
static void add_body(printer *out, text *to, const rw_node *holder, const rw_graph *body) {
    int formal_count = (int)body->parameters.count - holder->capture_count;
    add(out, to, "body([");
    for (int i = 0; i < (int)body->parameters.count; i++) {
        text capture = {0};
        if (i < formal_count) {
            add(out, to, "%s", i ? ", " : "");
            add_value(out, to, body->parameters.items[i], NULL);
            continue;
        }
        const rw_value *outer =
            holder->inputs[holder->input_count - (int)body->parameters.count + i].value;
        add(out, &capture, "%s", outer->fed ? "" : "captured(");
        add_value(out, &capture, outer, NULL);
        add(out, &capture, "%s", outer->fed ? "" : ")");
        rw_map_put(&out->names, body->parameters.items[i], finished(out, capture));
    }
    add(out, to, "], ");
    add_results(out, to, body);
    add(out, to, ")");
}

static void add_string(printer *out, text *to, const char *string) {
    add(out, to, "\"");
    for (const char *at = string; *at; at++)
        add(out, to, "%s%c", strchr("\"\\\n", *at) ? "\\" : "", *at == '\n' ? 'n' : *at);
    add(out, to, "\"");
}

static void add_attr(printer *out, text *to, const rw_node *holder, rw_attr attr) {
    if (!attr.is_list && attr.kind == RW_ATTR_SHAPE && attr.shape->rank >= 0)
        attr = rw_ints_attr(attr.name, attr.shape->sizes, attr.shape->rank);
    if (attr.is_list) {
        add(out, to, "[");
        for (int i = 0; i < attr.count; i++) {
            add(out, to, "%s", i ? ", " : "");
            add_attr(out, to, holder, rw_attr_item(&attr, i));
        }
        add(out, to, "]");
        return;
    }
    switch (attr.kind) {
    case RW_ATTR_BOOL: add(out, to, "%s", attr.i ? "true" : "false"); break;
    case RW_ATTR_INT: add(out, to, "%lld", (long long)attr.i); break;
    case RW_ATTR_TYPE: add(out, to, "%s", rw_dtype_name((rw_dtype)attr.i)); break;
    case RW_ATTR_FLOAT: add(out, to, "%s", real_text(out->arena, attr.f, RW_F32)); break;
    case RW_ATTR_TENSOR: add_data(out, to, attr.tensor, 0, &(int64_t){0}); break;
    case RW_ATTR_GRAPH: add_body(out, to, holder, attr.graph); break;
    case RW_ATTR_STRING: add_string(out, to, attr.s.data); break;
    default: add(out, to, "none");
    }
}

static void add_node(printer *out, text *to, const rw_node *node) {
    bool is_tensorflow = rw_op_is_base(node->op);
    add(out, to, "%s%s%s(", is_tensorflow ? "" : node->op->dialect, is_tensorflow ? "" : ".",
        node->op->name);
    for (int i = 0; i < node->input_count - node->capture_count; i++) {
        add(out, to, "%s", i ? ", " : "");
        add_value(out, to, node->inputs[i].value, node);
    }
    add(out, to, ")");
    int shown = 0;
    for (int i = 0; i < node->attr_count; i++) {
        const rw_attr *attr = &node->attrs[i];
        const rw_attr_declaration *declared = rw_op_attr(node->op, attr->name);
        if (!declared || declared->derived ||
            (declared->has_default && rw_attr_equal(attr, &declared->value)))
            continue;
        add(out, to, "%s%s = ", shown++ ? ", " : " { ", attr->name);
        add_attr(out, to, node, *attr);
    }
    add(out, to, "%s", shown ? " }" : "");
}

// Writes an input or a node, with its name if the rule may have read that.
static void add_named(printer *out, text *to, const rw_node *node, const rw_value *input,
                      const rw_node *reader) {
    const char *name = out->shows_names ? rw_map_get(&out->instance->names, node) : NULL;
    add(out, to, "%s", name ? "with_name(" : "");
    if (input)
        add_input(out, to, input, reader);
    else
        add_node(out, to, node);
    if (!name)
        return;
    add(out, to, ", ");
    add_string(out, to, name);
    add(out, to, ")");
}

static void add_value(printer *out, text *to, const rw_value *value, const rw_node *reader) {
    // An Identity that only keeps a result's name.
    if (value && !reader && value->node->op == value->node->graph->module->context->identity &&
        !out->instance->arguments)
        value = value->node->inputs->value;
    const char *name = value ? rw_map_get(&out->names, value) : "none";
    if (name) {
        for (; *name; name++)
            RW_PUSH(out->arena, *to, *name);
    } else if (value->fed || value->node->op == value->node->graph->module->context->constant) {
        add_named(out, to, value->node, value, reader);
    } else {
        name = rw_map_get(&out->names, value->node);
        if (name)
            add(out, to, "%s", name);
        else
            add_named(out, to, value->node, NULL, NULL);
        if (value->node->op->declaration->outputs->variadic)
            add(out, to, "[%d]", value->port);
        else if (value->port)
            add(out, to, name ? " .%d" : ".%d", value->port);
    }
}

static bool is_shared(const rw_node *node) {
    uint32_t uses = 0;
    for (int port = 0; port < node->output_count; port++)
        uses += node->outputs[port].use_count;
    return uses > 1 && node->input_count;
}

const char *rw_instance_text(rw_arena *arena, const rw_instance *instance, const char *target) {
    printer out = {
        .arena = arena, .instance = instance, .names = {.arena = arena}, .shows_names = target};
    text whole = {0};
    add(&out, &whole, "%s", target ? "example " : "");
    RW_EACH_NODE (node, instance->graph) {
        if (!is_shared(node))
            continue;
        char *name = rw_format(arena, "t%d", ++out.last_name);
        add(&out, &whole, "let %s = ", name);
        add_named(&out, &whole, node, NULL, NULL);
        add(&out, &whole, "; ");
        rw_map_put(&out.names, node, name);
    }
    add_results(&out, &whole, instance->graph);
    if (target && *target)
        add(&out, &whole, " on %s", target);
    int opset = rw_module_opset(instance->graph->module, RW_ONNX_DIALECT);
    if (target && *target && opset != RW_USUAL_OPSET)
        add(&out, &whole, " opset %d", opset);
    bool declares = target && out.inputs.count;
    return rw_format(arena, "%s%s%s", finished(&out, whole), declares ? " with " : "",
                     declares ? finished(&out, out.inputs) : "");
}
