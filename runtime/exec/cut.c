// Cuts a graph into the nodes that can be planned now and a stage of those that must wait.
#include "exec/lone.h"

// Longer operands are taken for data, and do not get a plan for each value.
enum { LONGEST_DECISIVE = 2 * RW_MAX_RANK };

rw_value *rw_add_planned_input(rw_graph *graph, const rw_tensor *type) {
    const rw_tensor *kept = rw_duplicate(graph->arena, type, 1, sizeof *type);
    rw_sizes sizes = {kept->rank, kept->sizes, NULL};
    rw_value *input =
        rw_parameter_new(graph, type->dtype, rw_duplicate(graph->arena, &sizes, 1, sizeof sizes));
    rw_node_set_name(input->node, rw_graph_fresh_name(graph, "input", 5));
    if (type->data) {
        input = rw_constant_new(graph, kept);
        rw_node_set_name(input->node, rw_graph_fresh_name(graph, "pinned", 6));
    }
    return input;
}

void rw_replace_with_input(rw_value *value, const rw_tensor *type) {
    rw_value *input = rw_add_planned_input(value->node->graph, type);
    rw_value_replace_uses(value, input);
    if (value->node->control && value->node->output_count == 1)
        rw_value_replace_uses(value->node->control, rw_node_control_value(input->node));
}

static bool is_known(const rw_value *value) {
    return value->facts.shape->count >= 0 && rw_dtype_size(value->facts.dtype);
}

static bool follows_deferred(const rw_node *node, const bool *deferred) {
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value && deferred[node->inputs[i].value->node->id])
            return true;
    for (int i = 0; i < node->control_count; i++)
        if (deferred[node->controls[i].value->node->id])
            return true;
    return false;
}

static bool is_placeholder(const rw_node *node) {
    return node->op == node->graph->module->context->placeholder;
}

static bool must_wait(const rw_node *node, const bool *deferred) {
    if (node->invalid || node->op->traits & RW_CONTROL_FLOW || follows_deferred(node, deferred))
        return true;
    if (is_placeholder(node))
        return node->outputs->use_count && !(node->outputs->fed && is_known(node->outputs));
    for (int port = 0; port < node->output_count; port++)
        if (!is_known(&node->outputs[port]))
            return true;
    return false;
}

static bool could_decide(const rw_value *value) {
    const rw_shape *shape = value->facts.shape;
    return !value->facts.constant && shape->count > 0 &&
           (rw_dtype_is_float(value->facts.dtype) ? !shape->rank
                                                  : shape->count <= LONGEST_DECISIVE);
}

// A value that crosses the cut is decisive if the first of the waiting nodes read it.
static rw_input_role role_across(const rw_value *value, const bool *deferred, const bool *leads) {
    rw_input_role role = RW_INPUT_UNUSED;
    RW_EACH_USE (use, value) {
        bool is_result = use->user == value->node->graph->results;
        if (!is_result && !deferred[use->user->id])
            continue;
        bool is_switched = rw_op_is(use->user->op, "Switch") && use == use->user->inputs;
        if (!is_result && leads[use->user->id] && !is_switched && could_decide(value))
            return RW_INPUT_DECISIVE;
        role = RW_INPUT_DATA;
    }
    return role;
}

static bool stays(const rw_node *node, const bool *deferred) {
    return deferred[node->id] || node->op == node->graph->module->context->constant;
}

// Turns a copy of the graph into the waiting nodes alone, with a parameter for each output.
static bool trim_to_rest(rw_graph *rest, const rw_plan *plan, const rw_cut *cut, rw_error *error) {
    rw_node **twins = RW_NEW(rest->arena, rw_node *, cut->graph->id_limit), *twin = rest->first;
    RW_EACH_NODE (node, cut->graph) {
        twins[node->id] = twin;
        twin = twin->next;
    }
    rw_graph_keep_parameters(rest, 0);
    for (int i = 0; i < plan->output_count; i++)
        rw_replace_with_input(&twins[cut->outputs[i]->node->id]->outputs[cut->outputs[i]->port],
                              &plan->outputs[i]);
    RW_EACH_NODE (node, cut->graph) {
        if (stays(node, cut->deferred))
            continue;
        twin = twins[node->id];
        while (twin->control && twin->control->uses)
            rw_node_remove_control(
                twin->control->uses->user,
                (int)(twin->control->uses - twin->control->uses->user->controls));
        rw_node_remove(twin);
    }
    return rw_graph_sort(rest, error);
}

static void set_outputs(rw_plan *plan, rw_cut *cut, rw_value **values, size_t count) {
    cut->outputs = values;
    plan->output_count = (int)count;
    plan->outputs = RW_NEW(plan->arena, rw_tensor, count);
    for (size_t i = 0; i < count; i++) {
        plan->outputs[i] = rw_value_type(values[i]);
        plan->outputs[i].data = NULL;
    }
}

static bool is_worth_planning(const rw_node *node) {
    for (int i = 0; i < node->attr_count; i++)
        if (node->attrs[i].kind == RW_ATTR_GRAPH || node->attrs[i].kind == RW_ATTR_FUNC)
            return true;
    return node->op->traits & RW_COSTLY;
}

static bool add_rest(rw_plan *plan, rw_cut *cut, const bool *leads, rw_error *error) {
    RW_ARRAY(rw_value *) values = {0};
    RW_ARRAY(rw_input_role) roles = {0};
    bool costly = false, decidable = false;
    RW_EACH_NODE (node, cut->graph) {
        costly |= cut->deferred[node->id] && is_worth_planning(node);
        for (int port = 0; !stays(node, cut->deferred) && port < node->output_count; port++) {
            rw_input_role role = role_across(&node->outputs[port], cut->deferred, leads);
            if (role == RW_INPUT_UNUSED)
                continue;
            RW_PUSH(plan->arena, values, &node->outputs[port]);
            RW_PUSH(plan->arena, roles, role);
            decidable |= role == RW_INPUT_DECISIVE;
        }
    }
    set_outputs(plan, cut, values.items, values.count);
    rw_graph *rest = rw_graph_copy(cut->graph, error);
    if (!rest)
        return false;
    rw_arena_own_graph(plan->arena, rest);
    int depth = plan->stage->depth + 1;
    plan->rest = RW_NEW(plan->arena, rw_stage, 1);
    *plan->rest = (rw_stage){.arena = plan->arena,
                             .graph = rest,
                             .roles = roles.items,
                             .input_count = plan->output_count,
                             .depth = depth,
                             .plain = !costly || !decidable || depth == RW_MAX_STAGES};
    if (!RW_TRY(rest->arena, error, trim_to_rest(rest, plan, cut, error)))
        return false;
    plan->rest->weights = rw_weights_create(plan->arena, rest->module, plan->stage->weights);
    if (plan->rest->plain)
        rw_add_lone_stages(plan->rest);
    return true;
}

bool rw_cut_graph(rw_plan *plan, const rw_graph *graph, rw_cut *cut, rw_error *error) {
    bool *deferred = RW_NEW(plan->arena, bool, graph->id_limit);
    bool *leads = RW_NEW(plan->arena, bool, graph->id_limit);
    bool any_waits = false;
    RW_EACH_NODE (node, graph) {
        deferred[node->id] = must_wait(node, deferred);
        leads[node->id] = deferred[node->id] && !follows_deferred(node, deferred);
        any_waits |= deferred[node->id];
    }
    *cut = (rw_cut){graph, deferred, NULL};
    size_t count = (size_t)graph->results->input_count;
    rw_value **results = RW_NEW(plan->arena, rw_value *, count);
    for (size_t i = 0; i < count; i++)
        results[i] = graph->results->inputs[i].value;
    set_outputs(plan, cut, results, count);
    plan->final_types = plan->outputs;
    return !any_waits || add_rest(plan, cut, leads, error);
}
