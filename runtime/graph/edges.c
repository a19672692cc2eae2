// Uses, which join nodes, and the graph's results.
#include "graph/graph.h"

static bool is_result(const rw_use *use) {
    return use->user == use->user->graph->results;
}

void rw_use_set(rw_use *use, rw_value *value) {
    if (use->value) {
        *use->link = use->next;
        if (use->next)
            use->next->link = use->link;
        use->value->use_count--;
        use->value->result_count -= is_result(use);
    }
    use->value = value;
    if (!value)
        return;
    use->next = value->uses;
    if (use->next)
        use->next->link = &use->next;
    use->link = &value->uses;
    value->uses = use;
    value->use_count++;
    value->result_count += is_result(use);
}

// Keeps the use's place in its value's list, so that a walk of that list can go on.
static void relocate(rw_use *to, const rw_use *from) {
    *to = *from;
    if (!to->value)
        return;
    *to->link = to;
    if (to->next)
        to->next->link = &to->next;
}

static rw_use *append_use(rw_node *node, rw_use **uses, int *count, int *capacity) {
    if (*count >= *capacity) {
        int larger = *count ? 2 * *count : 1;
        rw_use *grown = RW_NEW(node->graph->arena, rw_use, (size_t)larger);
        for (int i = 0; i < *count; i++)
            relocate(&grown[i], &(*uses)[i]);
        *uses = grown;
        *capacity = larger;
    }
    rw_use *use = &(*uses)[(*count)++];
    *use = (rw_use){.user = node};
    return use;
}

void rw_node_set_inputs(rw_node *node, rw_value *const *values, int count) {
    rw_use *inputs = count <= node->input_count ? node->inputs
                                                : RW_NEW(node->graph->arena, rw_use, (size_t)count);
    for (int i = 0; i < node->input_count; i++)
        rw_use_set(&node->inputs[i], NULL);
    node->inputs = inputs;
    node->input_count = count;
    for (int i = 0; i < count; i++) {
        inputs[i].user = node;
        rw_use_set(&inputs[i], values[i]);
    }
    if (node == node->graph->results)
        node->graph->result_capacity = count;
}

void rw_value_replace_uses(rw_value *old, rw_value *replacement) {
    while (old != replacement && old->uses)
        rw_use_set(old->uses, replacement);
}

rw_value *rw_node_control_value(rw_node *node) {
    if (!node->control) {
        node->control = RW_NEW(node->graph->arena, rw_value, 1);
        node->control->node = node;
        node->control->port = RW_CONTROL_PORT;
    }
    return node->control;
}

void rw_node_add_control(rw_node *node, rw_node *earlier) {
    rw_value *value = rw_node_control_value(earlier);
    rw_use_set(append_use(node, &node->controls, &node->control_count, &node->control_capacity),
               value);
}

void rw_node_remove_control(rw_node *node, int index) {
    rw_use_set(&node->controls[index], NULL);
    if (index != --node->control_count)
        relocate(&node->controls[index], &node->controls[node->control_count]);
}

void rw_graph_add_result(rw_graph *graph, rw_value *value) {
    rw_node *results = graph->results;
    rw_use_set(
        append_use(results, &results->inputs, &results->input_count, &graph->result_capacity),
        value);
}

bool rw_node_is_used(const rw_node *node) {
    for (int port = 0; port < node->output_count; port++)
        if (node->outputs[port].use_count || node->outputs[port].fed)
            return true;
    return node->control && node->control->use_count;
}

bool rw_node_is_fetched(const rw_node *node) {
    for (int port = 0; port < node->output_count; port++)
        if (node->outputs[port].result_count)
            return true;
    return node->control && node->control->result_count;
}

bool rw_node_is_fed(const rw_node *node) {
    for (int port = 0; port < node->output_count; port++)
        if (node->outputs[port].fed)
            return true;
    return false;
}
