#include "ops/dialects.h"

#include "graph/graph.h"

#include <string.h>

const rw_dialect rw_tensorflow = {
    .name = RW_TF_DIALECT,
    .title = "TensorFlow",
    .target = "tensorflow",
    .closed_target = "closed_tensorflow",
    .index_dtype = RW_I32,
    .names_results = true,
    .has_stock_rules = true,
    .has_control_edges = true,
    .states_dtypes = true,
    .shortens_repeats = true,
};

const rw_dialect rw_onnx = {
    .name = RW_ONNX_DIALECT,
    .title = "ONNX",
    .target = "onnx",
    .closed_target = "closed_onnx",
    .index_dtype = RW_I64,
    .names_values = true,
    .names_results = true,
    .has_stock_rules = true,
    .nests_graphs = true,
    .has_twins = true,
};

const rw_dialect *const rw_dialects[] = {&rw_tensorflow, &rw_onnx, NULL};

// An application reads such a graph back itself, so nothing in it needs to suit a file.
static const rw_dialect *describe_users(rw_arena *arena, const char *name) {
    rw_dialect dialect = {.name = name,
                          .title = name,
                          .target = name,
                          .index_dtype = RW_I64,
                          .names_values = true,
                          .nests_graphs = true};
    return rw_duplicate(arena, &dialect, 1, sizeof dialect);
}

static const rw_dialect *find_dialect(rw_arena *arena, const rw_context *context,
                                      const char *name) {
    for (const rw_dialect *const *known = rw_dialects; *known; known++)
        if (!strcmp((*known)->name, name))
            return *known;
    for (size_t i = 0; i < context->ops.count; i++) {
        const rw_op *op = context->ops.items[i];
        if (op->is_user_op && !strcmp(op->dialect, name))
            return describe_users(arena, op->dialect);
    }
    rw_unwind(arena, RW_INVALID,
              "`%s` is not \"onnx\", \"tf\" or the dialect of an op in the context's rules", name);
}

static rw_graph *create(rw_arena *arena, const rw_context *context, const char *name, int opset) {
    const rw_dialect *dialect = find_dialect(arena, context, name ? name : "");
    if (dialect == &rw_onnx && (opset < 1 || opset > RW_LAST_ONNX_OPSET))
        rw_unwind(arena, RW_INVALID, "ONNX's opsets go from 1 to %d, and not to %d",
                  RW_LAST_ONNX_OPSET, opset);
    if (opset < 0 || (opset && dialect == &rw_tensorflow))
        rw_unwind(arena, RW_INVALID, "%s has no opset %d", dialect->title, opset);
    rw_graph *graph = rw_module_create(arena, context, dialect);
    if (opset)
        RW_PUSH(arena, graph->module->opsets, (rw_opset){dialect->name, opset});
    return graph;
}

rw_graph *rw_graph_create_in(const rw_context *context, const char *dialect, int opset,
                             rw_error *error) {
    rw_arena *arena = rw_arena_create(error);
    rw_graph *graph = NULL;
    if (arena && RW_TRY(arena, error, graph = create(arena, context, dialect, opset)))
        return graph;
    rw_arena_free(arena);
    return NULL;
}

rw_graph *rw_graph_create(const rw_context *context, rw_error *error) {
    return rw_graph_create_in(context, RW_TF_DIALECT, 0, error);
}
