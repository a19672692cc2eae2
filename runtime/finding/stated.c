#include "finding/stated.h"

#include "formats/onnx/onnx.h"
#include "terms/map.h"

#include <glib.h>
#include <string.h>

const rw_op *rw_stated_op(const rw_node *node) {
    const rw_onnx_node_origin *origin =
        node->graph->module->dialect->names_values ? node->origin : NULL;
    return origin && origin->op ? origin->op : node->op;
}

static const char *past_identifier(const char *text) {
    if (g_ascii_isdigit(*text))
        return text;
    while (g_ascii_isalnum(*text) || *text == '_')
        text++;
    return text;
}

bool rw_is_identifier(const char *name) {
    return *name && !*past_identifier(name);
}

const char *rw_spelled_dialect(const rw_op *op) {
    for (const char *part = op->dialect, *end; (end = past_identifier(part)) != part;
         part = end + 1)
        if (*end != '.')
            return *end ? "custom" : op->dialect;
    return "custom";
}

const rw_op *rw_declared_op(const rw_context *context, const rw_op *op) {
    return op->declaration ? op : rw_context_find_op(context, op->dialect, op->name, 0);
}

static const rw_op *searched_op(const rw_context *context, const rw_op *stated,
                                const rw_op_declaration *extra, int extra_count, rw_arena *arena) {
    const rw_op *known = rw_declared_op(context, stated);
    for (int i = 0; !known && i < extra_count; i++) {
        const rw_op_declaration *declared = &extra[i];
        if (strcmp(declared->name, stated->name) != 0 ||
            strcmp(declared->dialect, rw_spelled_dialect(stated)) != 0)
            continue;
        rw_op *made = rw_duplicate(arena, stated, 1, sizeof *stated);
        made->declaration = declared;
        made->key = declared->key;
        known = made;
    }
    return known ? known : stated;
}

void rw_restate_graph(rw_graph *graph, const rw_op_declaration *extra, int extra_count,
                      rw_arena *arena) {
    rw_map ops = {.arena = arena};
    RW_EACH_NODE (node, graph) {
        const rw_op *stated = rw_stated_op(node);
        node->op = stated->declaration ? stated : rw_map_get(&ops, stated);
        if (!node->op) {
            node->op = searched_op(graph->module->context, stated, extra, extra_count, arena);
            rw_map_put(&ops, stated, (void *)node->op);
        }
        if (!node->output_count) {
            rw_node_widen(node, 1);
            node->outputs->facts.shape = rw_facts_own_shape(graph->shapes, &node->outputs->facts);
        }
        // The operands of a fused node do include what its body captures.
        if (!rw_op_is_base(node->op)) {
            node->input_count -= node->capture_count;
            node->capture_count = 0;
        }
        node->invalid = false;
        for (int port = 0; port < node->output_count; port++)
            node->outputs[port].fed = false;
    }
}
