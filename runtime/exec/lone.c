#include "exec/lone.h"

#include "ops/infer.h"

static uint64_t hash_node(const rw_node *node) {
    return rw_hash((const void *)&node, sizeof node, 0);
}

static bool is_stage_of(const void *stage, const void *node) {
    return ((const rw_stage *)stage)->node == node;
}

rw_stage *rw_find_lone_stage(const rw_stage *plain, const rw_node *node) {
    return rw_table_find(&plain->lone_stages, hash_node(node), is_stage_of, node);
}

// As an op that could not be lowered while its shapes were unknown does.
static bool needs_rewriting(const rw_op *op) {
    return !op->kernel && !rw_find_step_planner(op);
}

static void add_lone_stage(void *context, const rw_node *node) {
    rw_stage *plain = context;
    bool is_costly = node->op->traits & RW_COSTLY;
    // Plain evaluation already passes on the data of a reshape without a copy.
    if ((needs_rewriting(node->op) && !is_costly) || rw_only_reshapes(node->op))
        return;
    rw_stage *lone = RW_NEW(plain->arena, rw_stage, 1);
    *lone = (rw_stage){.arena = plain->arena,
                       .roles = RW_NEW(plain->arena, rw_input_role, node->input_count),
                       .input_count = node->input_count,
                       .depth = plain->depth,
                       .weights = plain->weights,
                       .node = node};
    for (int i = 0; i < node->input_count; i++)
        lone->roles[i] = node->inputs[i].value ? RW_INPUT_DATA : RW_INPUT_UNUSED;
    rw_table_add(&plain->lone_stages, plain->arena, hash_node(node), lone);
    plain->is_costly |= is_costly;
}

void rw_add_lone_stages(rw_stage *plain) {
    rw_module_visit(plain->graph->module, add_lone_stage, plain);
}

static bool fill_graph(rw_graph *graph, const rw_plan *plan, rw_error *error) {
    const rw_node *original = plan->stage->node;
    const rw_module *source = original->graph->module;
    graph->module->dialect = source->dialect;
    graph->module->opsets = source->opsets;
    rw_node *node = rw_node_clone_into(graph, original);
    rw_node_set_name(node, rw_graph_fresh_name(graph, "lone", 4));
    for (int i = 0; i < node->input_count; i++) {
        rw_value *input = rw_add_planned_input(graph, &plan->inputs[i]);
        rw_use_set(&node->inputs[i], original->inputs[i].value ? input : NULL);
    }
    for (int port = 0; port < node->output_count; port++)
        if (original->outputs[port].use_count)
            rw_graph_add_result(graph, &node->outputs[port]);
    return rw_infer_graph(graph, false, error);
}

const rw_graph *rw_lone_graph(const rw_model *model, rw_plan *plan, rw_error *error) {
    const rw_node *node = plan->stage->node;
    rw_graph *graph = rw_graph_create(node->graph->module->context, error);
    if (!graph)
        return NULL;
    rw_arena_own_graph(plan->arena, graph);
    bool done = RW_TRY(graph->arena, error, fill_graph(graph, plan, error)) &&
                (!needs_rewriting(node->op) || rw_graph_rewrite(graph, &model->rewrite, error));
    return done ? graph : NULL;
}
