#include "cli/graph_source.h"
#include "cli/json.h"

#include <inttypes.h>
#include <rwc/terms.h>
#include <stdio.h>
#include <string.h>

static char *full_name(const rw_op_declaration *op) {
    return strcmp(op->dialect, "tf") != 0 ? g_strconcat(op->dialect, ".", op->name, NULL)
                                          : g_strdup(op->name);
}

static void print_ports(const rw_port_declaration *ports, int count) {
    putchar('(');
    for (const rw_port_declaration *port = ports; port < ports + count; port++) {
        const char *type = port->dtype ? rw_dtype_name(port->dtype) : port->type_attr;
        printf("%s%s%s%s%s%s%s", port == ports ? "" : ", ", port->name, port->optional ? "?" : "",
               type ? ": " : "", type ? type : "", port->variadic ? "..." : "",
               port->count_attr ? port->count_attr : "");
    }
    putchar(')');
}

static void print_versions(rw_versions versions) {
    if (versions.first)
        printf(" since %d", versions.first);
    if (versions.last)
        printf(" until %d", versions.last);
}

static void print_dtypes(const rw_port_declaration *port) {
    printf("  where %s:", port->name);
    const char *before = " ";
    for (int i = 0; i < port->allowance_count; i++)
        for (rw_dtype dtype = RW_F32; dtype <= RW_STRING; dtype++)
            if (port->allowances[i].dtypes >> dtype & 1) {
                printf("%s%s", before, rw_dtype_name(dtype));
                print_versions(port->allowances[i].versions);
                before = " | ";
            }
    putchar('\n');
}

static bool has_type_attr(const rw_port_declaration *ports, int count, const char *name) {
    for (int i = 0; name && i < count; i++)
        if (!g_strcmp0(ports[i].type_attr, name))
            return true;
    return false;
}

// The first port of each type attribute speaks for the rest.
static void print_constraints(const rw_op_declaration *op) {
    for (int i = 0; i < op->operand_count; i++)
        if (op->operands[i].allowance_count &&
            !has_type_attr(op->operands, i, op->operands[i].type_attr))
            print_dtypes(&op->operands[i]);
    for (int i = 0; i < op->output_count; i++)
        if (op->outputs[i].allowance_count &&
            !has_type_attr(op->operands, op->operand_count, op->outputs[i].type_attr))
            print_dtypes(&op->outputs[i]);
    for (int i = 0; i < op->condition_count; i++) {
        printf("  where %s", op->conditions[i].text);
        print_versions(op->conditions[i].versions);
        putchar('\n');
    }
}

static void print_item(const rw_attr *attr, int index) {
    switch (attr->kind) {
    case RW_ATTR_FLOAT: printf("%g", attr->is_list ? attr->floats[index] : attr->f); return;
    case RW_ATTR_STRING:
        print_json_string(attr->is_list ? attr->strings[index].data : attr->s.data);
        return;
    case RW_ATTR_BOOL:
    case RW_ATTR_INT:
    case RW_ATTR_TYPE: break;
    default: fputs("...", stdout); return;
    }
    int64_t number = attr->is_list ? attr->ints[index] : attr->i;
    if (attr->kind == RW_ATTR_INT)
        printf("%" PRId64, number);
    else if (attr->kind == RW_ATTR_TYPE)
        fputs(rw_dtype_name((rw_dtype)number), stdout);
    else
        fputs(number ? "true" : "false", stdout);
}

static void print_attr(const rw_attr_declaration *declared) {
    static const char *const kinds[] = {
        [RW_ATTR_OPAQUE] = "any",  [RW_ATTR_BOOL] = "bool",     [RW_ATTR_INT] = "int",
        [RW_ATTR_TYPE] = "type",   [RW_ATTR_FLOAT] = "float",   [RW_ATTR_STRING] = "string",
        [RW_ATTR_SHAPE] = "shape", [RW_ATTR_TENSOR] = "tensor", [RW_ATTR_GRAPH] = "graph",
        [RW_ATTR_FUNC] = "func",
    };
    const rw_attr *attr = &declared->value;
    const char *open = attr->is_list ? "[" : "", *close = attr->is_list ? "]" : "";
    printf("  %s: %s%s%s", attr->name, open, kinds[attr->kind], close);
    if (declared->has_default) {
        printf(" = %s", open);
        for (int i = 0; i < (attr->is_list ? attr->count : 1); i++) {
            fputs(i ? ", " : "", stdout);
            print_item(attr, i);
        }
        fputs(close, stdout);
    } else if (!declared->required && !declared->derived) {
        fputs(" = none", stdout);
    }
    print_versions(declared->versions);
    putchar('\n');
}

static void describe(const rw_context *context, const char *name) {
    const rw_op_declaration *op;
    const char *near = NULL;
    bool runs, found = false;
    for (size_t i = 0; (op = rw_context_op(context, i, &runs)); i++) {
        g_autofree char *own = full_name(op);
        if (!g_ascii_strcasecmp(op->name, name) && !near)
            near = g_intern_string(own);
        if (strcmp(own, name) != 0)
            continue;
        found = true;
        printf("op %s", name);
        print_ports(op->operands, op->operand_count);
        fputs(" -> ", stdout);
        print_ports(op->outputs, op->output_count);
        print_versions((rw_versions){op->first_version, op->last_version});
        puts(runs ? "" : "  # librwc cannot run it");
        for (int j = 0; j < op->attr_count; j++)
            print_attr(&op->attrs[j]);
        print_constraints(op);
    }
    if (!found && near)
        fail_input("no op is named `%s`; did you mean `%s`?", name, near);
    if (!found)
        fail_input("no op is named `%s`; `rwgraph ops` lists them", name);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void list(const rw_context *context, const char *heading, bool tensorflow, bool running) {
    enum { WIDTH = 100 };
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    const rw_op_declaration *op;
    bool runs;
    for (size_t i = 0; (op = rw_context_op(context, i, &runs)); i++)
        if (runs == running && tensorflow == !strcmp(op->dialect, "tf"))
            g_ptr_array_add(names, full_name(op));
    g_ptr_array_sort(names, compare_names);
    if (!names->len)
        return;
    printf("\n## %s\n", heading);
    size_t column = WIDTH;
    for (size_t i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if (i && !strcmp(name, names->pdata[i - 1]))
            continue;
        bool wraps = column + strlen(name) + 3 > WIDTH;
        column = (wraps ? 0 : column) + (size_t)printf("%c`%s`", wraps ? '\n' : ' ', name);
    }
    putchar('\n');
}

static int ops(char **arguments) {
    graph_source source = {0};
    const GOptionEntry options[] = {RULES_OPTION(source), {0}};
    char **names = parse_command_line(&ops_command, arguments, options, NULL);
    const rw_context *context = open_context(&source);
    for (char **name = names; name && *name; name++)
        describe(context, *name);
    if (names)
        return EXIT_SUCCESS;
    puts("# Ops\n\n"
         "`rwgraph ops` prints this page, and `rwgraph ops NAME` an op's operands and attributes.\n"
         "Rules can name every op here. Any other op passes through a rewrite untouched.");
    list(context, "TensorFlow's and the executor's ops that librwc runs", true, true);
    list(context, "TensorFlow's ops that are only rewritten", true, false);
    list(context, "ONNX's ops that librwc runs", false, true);
    list(context, "ONNX's ops that are only rewritten", false, false);
    return EXIT_SUCCESS;
}

const command ops_command = {"ops", "[OP...]", "List the declared ops, or describe some", ops};
