// A file keeps weights outside the branches and loops that read them, where they look like any
// other input. Inside, they can be folded, fused and packed.
#include "exec/compile/routine.h"

#include "exec/compile/invariants.h"
#include "rewrite/functions.h"

typedef struct sinking {
    rw_arena *arena;
    rw_library library;
    size_t *references; // To each function.
    bool has_moved;
} sinking;

static const rw_tensor *constant_in(const rw_value *value) {
    if (!value || value->fed || value->node->op->key != RW_OP_Const)
        return NULL;
    const rw_tensor *tensor = rw_node_tensor(value->node, "value");
    return tensor && tensor->data ? tensor : NULL;
}

// A loop that hands the parameter on to its next turn goes on doing so.
static void replace_parameter(sinking *work, rw_graph *body, size_t index,
                              const rw_tensor *tensor) {
    rw_value *constant = NULL;
    RW_EACH_USE (use, body->parameters.items[index]) {
        if (use->user == body->results)
            continue;
        if (!constant) {
            constant = rw_constant_new(body, tensor);
            rw_node_set_name(constant->node, rw_graph_fresh_name(body, "captured", 8));
            rw_node_move_before(constant->node, body->first);
        }
        rw_use_set(use, constant);
        work->has_moved = true;
    }
}

static void sink_captures(sinking *work, const rw_node *node) {
    rw_graphs nested = {0};
    for (int i = 0; i < node->attr_count; i++)
        if (node->attrs[i].kind == RW_ATTR_GRAPH && !node->attrs[i].is_list)
            RW_PUSH(work->arena, nested, node->attrs[i].graph);
    for (int back = 1; back <= node->capture_count; back++) {
        const rw_tensor *tensor = constant_in(node->inputs[node->input_count - back].value);
        for (size_t i = 0; tensor && i < nested.count; i++)
            if (nested.items[i]->parameters.count >= (size_t)back)
                replace_parameter(work, nested.items[i], nested.items[i]->parameters.count - back,
                                  tensor);
    }
    rw_block_free((void *)nested.items);
}

// Only into functions that nothing else calls.
static void sink_arguments(sinking *work, rw_node *node, bool is_loop) {
    rw_functions called = {0};
    rw_list_references(&work->library, node, &called);
    bool are_own = true;
    for (size_t i = 0; i < called.count; i++)
        are_own &= work->references[called.items[i] - work->library.functions] == 1;
    if (is_loop && are_own)
        work->has_moved |= rw_hoist_products(node);
    int first = !is_loop;
    for (int index = first; index < node->input_count; index++) {
        const rw_tensor *tensor = constant_in(node->inputs[index].value);
        if (!tensor || (is_loop && !rw_is_handed_on(node, index)))
            continue;
        for (size_t i = 0; i < called.count; i++)
            if (work->references[called.items[i] - work->library.functions] == 1 &&
                (int)called.items[i]->graph->parameters.count == node->input_count - first)
                replace_parameter(work, called.items[i]->graph, (size_t)(index - first), tensor);
    }
    rw_block_free((void *)called.items);
}

static void sink_into(sinking *work, rw_node *node) {
    switch (node->op->key) {
    case RW_OP__Recurrence:
    case RW_OP_onnx_If:
    case RW_OP_onnx_Loop:
    case RW_OP_onnx_Scan: sink_captures(work, node); break;
    case RW_OP_If:
    case RW_OP_StatelessIf:
    case RW_OP_Case:
    case RW_OP_StatelessCase: sink_arguments(work, node, false); break;
    case RW_OP_While:
    case RW_OP_StatelessWhile: sink_arguments(work, node, true); break;
    case RW_OP_MatMul: work->has_moved |= rw_hoist_products(node); break;
    default: break;
    }
}

static void count_references(sinking *work, rw_graphs graphs) {
    rw_functions found = {0};
    for (size_t i = 0; i < graphs.count; i++)
        RW_EACH_NODE (node, graphs.items[i])
            for (rw_list_references(&work->library, node, &found); found.count;)
                work->references[found.items[--found.count] - work->library.functions]++;
}

bool rw_sink_constants(rw_graph *main) {
    rw_module *module = main->module;
    rw_arena *arena = rw_arena_child(module->arena);
    sinking work = {arena, rw_library_of(module, arena),
                    .references = RW_NEW(arena, size_t, module->functions.count)};
    rw_graphs graphs = {0};
    rw_list_graphs(main, arena, &graphs);
    for (size_t i = 0; i < module->functions.count; i++)
        rw_list_graphs(module->functions.items[i], arena, &graphs);
    if (module->functions.count)
        count_references(&work, graphs);
    for (size_t i = 0; i < graphs.count; i++)
        RW_EACH_NODE (node, graphs.items[i])
            sink_into(&work, node);
    rw_arena_free(arena);
    return work.has_moved;
}
