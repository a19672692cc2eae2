#include "tests/rewrite/listing.h"

#include "ops/dialects.h"
#include "ops/infer.h"
#include "rewrite/functions.h"
#include "rewrite/roles.h"
#include "tests/ops/notation.h"

#include <check.h>
#include <glib.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

// ---- Reading

// The words of a line, among which an op's operands follow it. `(`, `)` and `, ` only part them.
static char **split_words(const char *line) {
    g_autofree char *trimmed = g_strstrip(g_strdelimit(g_strdup(line), "()", ' '));
    return g_regex_split_simple(",? +", trimmed, 0, 0);
}

static bool is_operand(const char *word) {
    return !strchr("^@+*", *word) && !strchr(word, '=');
}

static rw_attr parse_any_attr(rw_graph *graph, const rw_op *op, const char *word) {
    const char *name = rw_copy_text(graph->arena, word, strcspn(word, "="));
    const char *value = rw_format(graph->arena, "%s", word + strlen(name) + 1);
    const rw_attr_declaration *declared = rw_op_attr(op, name);
    rw_graph *nested = rw_module_function(graph->module, value);
    if (nested && graph->module->dialect == &rw_onnx)
        return (rw_attr){.name = name, .kind = RW_ATTR_GRAPH, .graph = nested};
    if (declared && declared->value.kind != RW_ATTR_FUNC)
        return parse_attr(graph->arena, op, word);
    if (declared)
        return (rw_attr){
            .name = name,
            .kind = RW_ATTR_FUNC,
            .func = rw_duplicate(graph->arena, &(rw_func){.name = value}, 1, sizeof(rw_func))};
    rw_bytes text = {value, strlen(value)};
    return (rw_attr){.name = name,
                     .kind = RW_ATTR_STRING,
                     .is_list = true,
                     .count = 1,
                     .strings = rw_duplicate(graph->arena, &text, 1, sizeof text)};
}

static rw_node *add_source(rw_graph *graph, const char *text) {
    rw_tensor parsed = parse_tensor(graph->arena, text);
    const rw_tensor *tensor = rw_duplicate(graph->arena, &parsed, 1, sizeof parsed);
    if (tensor->data)
        return rw_constant_new(graph, tensor)->node;
    rw_sizes sizes = {.rank = tensor->rank, .sizes = tensor->sizes};
    rw_value *input =
        rw_parameter_new(graph, tensor->dtype, rw_duplicate(graph->arena, &sizes, 1, sizeof sizes));
    if (!graph->name && graph->module->dialect == &rw_tensorflow) {
        graph->parameters.count--;
        input->fed = false;
    }
    return input->node;
}

static rw_node *add_op(rw_graph *graph, char **words) {
    bool onnx = graph->module->dialect == &rw_onnx && strcmp(*words, "PlaceholderWithDefault") != 0;
    const rw_op *op = rw_module_op(graph->module, onnx ? RW_ONNX_DIALECT : RW_TF_DIALECT, *words);
    rw_attr *attrs = RW_NEW(graph->arena, rw_attr, g_strv_length(words));
    int operands = 0, attr_count = 0, captures = 0, outputs = 1;
    while (*++words)
        if (is_operand(*words))
            operands++;
        else if (strchr(*words, '='))
            attrs[attr_count++] = parse_any_attr(graph, op, *words);
        else if (strchr("+*", **words))
            *(**words == '+' ? &captures : &outputs) = (int)g_ascii_strtoll(*words + 1, NULL, 10);
    if (!onnx && op->declaration)
        outputs = rw_op_output_count(op, attrs, attr_count);
    rw_node *node = rw_node_new(graph, op, operands, outputs >= 0 ? outputs : operands);
    node->capture_count = captures;
    node->attrs = attrs;
    node->attr_count = attr_count;
    return node;
}

static rw_node *find_node(const rw_graph *graph, const char *name) {
    rw_node *node = rw_graph_find_node(graph, name);
    ck_assert_msg(node, "no node `%s`", name);
    return node;
}

static rw_value *find_value(const rw_graph *graph, const char *name) {
    rw_error error;
    rw_value *value = rw_graph_find_value(graph, name, false, &error);
    ck_assert_msg(value, "%s", error.message);
    return value;
}

static void connect_node(rw_graph *graph, char **words) {
    rw_node *node = find_node(graph, *words);
    int operands = 0;
    for (words += 3; *words; words++)
        if (**words == '^')
            rw_node_add_control(node, find_node(graph, *words + 1));
        else if (**words == '@')
            node->device = rw_graph_intern(graph, *words + 1, strlen(*words + 1));
        else if (!strcmp(*words, "none"))
            operands++;
        else if (is_operand(*words))
            rw_use_set(&node->inputs[operands++], find_value(graph, *words));
    rw_derive_attrs(node);
    rw_infer_node(node, NULL);
}

static void mark_interface(rw_graph *graph, char **words) {
    for (char **name = words + 1; *name; name++)
        if (!strcmp(*words, "feed"))
            rw_graph_add_parameter(graph, find_value(graph, *name));
        else if (**name == '^')
            rw_node_add_control(graph->results, find_node(graph, *name + 1));
        else
            rw_graph_add_result(graph, find_value(graph, *name));
}

static void name_node(rw_node *node, const char *name) {
    rw_graph *graph = node->graph;
    rw_node_set_name(node, rw_graph_intern(graph, name, strlen(name)));
    for (int port = 0; graph->module->dialect == &rw_onnx && port < node->output_count; port++) {
        const char *text = port ? rw_format(graph->arena, "%s:%d", name, port) : name;
        rw_value_set_name(&node->outputs[port], rw_graph_intern(graph, text, strlen(text)));
    }
}

typedef enum reading { GRAPHS, NODES, EDGES, INTERFACE } reading;

static void read_line(rw_graph *graph, char **words, reading wanted) {
    bool is_node = words[1] && !strcmp(words[1], "=");
    if (wanted == GRAPHS && !strcmp(*words, "opset")) {
        graph->module->dialect = &rw_onnx;
        RW_PUSH(graph->arena, graph->module->opsets,
                (rw_opset){RW_ONNX_DIALECT, (int)g_ascii_strtoll(words[1], NULL, 10)});
    } else if (is_node && wanted == NODES)
        name_node(strchr(words[2], '[') ? add_source(graph, words[2]) : add_op(graph, words + 2),
                  *words);
    else if (is_node && wanted == EDGES)
        connect_node(graph, words);
    else if (wanted == INTERFACE && (!strcmp(*words, "feed") || !strcmp(*words, "fetch")))
        mark_interface(graph, words);
}

// Edges are read after all nodes, since a loop's lead backwards.
static bool read_lines(rw_graph *graph, const char *text, reading wanted) {
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    rw_module *module = graph->module;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = split_words(*line);
        if (!*words || **words == '#')
            continue;
        if (strcmp(*words, "function") != 0) {
            read_line(graph, words, wanted);
        } else if (wanted == GRAPHS) {
            graph = rw_graph_new(module, module->arena);
            graph->name = rw_format(module->arena, "%s", words[1]);
            rw_module_add_function(module, graph);
        } else if (!module->origin) {
            graph = rw_module_function(module, words[1]);
        } else {
            break;
        }
    }
    return true;
}

rw_graph *parse_listing(const rw_context *context, const char *text) {
    rw_graph *graph = rw_graph_create(context, NULL);
    for (reading wanted = GRAPHS; wanted <= INTERFACE; wanted++)
        ck_assert(RW_TRY(graph->arena, NULL, read_lines(graph, text, wanted)));
    if (graph->module->dialect == &rw_onnx)
        rw_module_clear_functions(graph->module);
    return graph;
}

// ---- Writing

static void format_tensor(GString *text, const rw_tensor *tensor) {
    int64_t count = tensor->data ? rw_tensor_count(tensor) : 0, same = 1;
    g_string_append(text, rw_tensor_type_text(tensor).text);
    while (same < count && rw_tensor_real(tensor, same) == rw_tensor_real(tensor, 0))
        same++;
    for (int64_t i = 0; i < (same == count ? 1 : count); i++)
        g_string_append_printf(text, "%c%g", i ? ',' : ':', rw_tensor_real(tensor, i));
}

static void format_item(GString *text, rw_attr item) {
    switch (item.kind) {
    case RW_ATTR_BOOL: g_string_append(text, item.i ? "true" : "false"); break;
    case RW_ATTR_TYPE: g_string_append(text, rw_dtype_name((rw_dtype)item.i)); break;
    case RW_ATTR_FLOAT: g_string_append_printf(text, "%g", item.f); break;
    case RW_ATTR_STRING: g_string_append(text, item.s.data); break;
    case RW_ATTR_GRAPH: g_string_append(text, item.graph->name); break;
    case RW_ATTR_FUNC: g_string_append(text, item.func->name); break;
    case RW_ATTR_SHAPE:
        g_string_append(text,
                        rw_shape_text(&(rw_shape){item.shape->rank, 0, item.shape->sizes}).text);
        break;
    default: g_string_append_printf(text, "%" G_GINT64_FORMAT, item.i);
    }
}

static void format_op(GString *text, const rw_node *node) {
    g_string_append_printf(text, "%s(", node->op->name);
    for (int i = 0; i < node->input_count; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "",
                               rw_value_text(node->inputs[i].value).text);
    g_string_append_c(text, ')');
    for (int index = 0; index < node->attr_count; index++) {
        const rw_attr *attr = &node->attrs[index];
        if (!rw_attr_matters(node->op, attr) && strcmp(attr->name, "_class") != 0)
            continue;
        g_string_append_printf(text, " %s=", attr->name);
        for (int i = 0; i < (attr->is_list ? attr->count : 1); i++) {
            g_string_append(text, i ? "," : "");
            format_item(text, attr->is_list ? rw_attr_item(attr, i) : *attr);
        }
    }
}

static void format_nodes(GString *text, const rw_graph *graph) {
    const rw_context *context = graph->module->context;
    RW_EACH_NODE (node, graph) {
        bool names_values = node->output_count && node->outputs->name;
        g_string_append(text, names_values ? node->outputs->name->text : rw_node_name(node));
        for (int port = 1; names_values && port < node->output_count; port++)
            g_string_append_printf(
                text, ", %s", node->outputs[port].name ? node->outputs[port].name->text : "none");
        g_string_append(text, " = ");
        if (node->op == context->constant)
            format_tensor(text, rw_node_tensor(node, "value"));
        else if (node->op == context->placeholder)
            g_string_append(text,
                            rw_tensor_type_text((rw_tensor[]){rw_value_type(node->outputs)}).text);
        else
            format_op(text, node);
        for (int i = 0; i < node->control_count; i++)
            g_string_append_printf(text, " ^%s", rw_node_name(node->controls[i].value->node));
        g_string_append_printf(text, "%s%s\n", node->device ? " @" : "",
                               node->device ? node->device->text : "");
    }
}

char *format_listing(rw_graph *graph) {
    GString *text = g_string_new(NULL);
    format_nodes(text, graph);
    rw_graphs graphs = {0};
    rw_list_graphs(graph, graph->arena, &graphs);
    for (size_t i = 0; i < graph->module->functions.count; i++)
        rw_list_graphs(graph->module->functions.items[i], graph->arena, &graphs);
    for (size_t i = 1; i < graphs.count; i++) {
        const rw_graph *function = graphs.items[i];
        g_string_append_printf(text, "function %s\n", function->name);
        format_nodes(text, function);
        for (int j = 0; j < function->results->input_count; j++)
            g_string_append_printf(text, "fetch %s\n",
                                   rw_value_text(function->results->inputs[j].value).text);
    }
    return g_string_free(text, false);
}

// ---- Saving

static GBytes *save(rw_graph *graph, const char *path) {
    rw_error error;
    char *bytes;
    gsize size;
    ck_assert_msg(rw_graph_save(graph, path, &error), "%s", error.message);
    ck_assert(g_file_get_contents(path, &bytes, &size, NULL));
    return g_bytes_new_take(bytes, size);
}

void assert_settled(rw_graph *graph, const char *listing, const rw_rewrite_options *options) {
    g_autofree char *path = NULL;
    close(g_file_open_tmp("rwc-XXXXXX.pb", &path, NULL));
    g_autoptr(GBytes) once = save(graph, path);
    rw_error error;
    rw_graph *again = rw_graph_load(graph->module->context, path, NULL, &error);
    ck_assert_msg(again && RW_TRY(again->arena, &error, read_lines(again, listing, INTERFACE)),
                  "%s in\n%.3000s", error.message, listing);
    const rw_report *report = rw_graph_rewrite(again, options, &error);
    ck_assert_msg(report, "%s", error.message);
    g_autoptr(GBytes) twice = save(again, path);
    g_remove(path);
    ck_assert_msg(!report->firing_count && g_bytes_equal(once, twice),
                  "a second rewrite (%s) changed the result of\n%.3000s",
                  report->firing_count ? report->firings->name : "no rule", listing);
    rw_graph_free(again);
}
