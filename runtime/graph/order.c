// A depth-first walk from each node in list order, which moves what a node needs in front of it.
#include "graph/graph.h"

#define UNSEEN UINT32_MAX
#define ON_STACK (UINT32_MAX - 1)

typedef struct visit {
    rw_node *node;
    int next_edge;
} visit;

typedef RW_ARRAY(visit) visits;

// The next node that this one waits for and that has no place yet.
static rw_node *next_unplaced(visit *current) {
    const rw_node *node = current->node;
    while (current->next_edge < node->input_count + node->control_count) {
        int edge = current->next_edge++;
        const rw_value *value = edge < node->input_count
                                    ? node->inputs[edge].value
                                    : node->controls[edge - node->input_count].value;
        if (value && value->node->order >= ON_STACK && !(value->node->op->traits & RW_LOOP_BACK))
            return value->node;
    }
    return NULL;
}

static bool report_cycle(const visits *stack, const rw_node *repeated, rw_error *error) {
    const rw_node *reader = stack->items[stack->count - 1].node;
    if (reader == repeated)
        return rw_fail(error, RW_INVALID, "a cycle outside a loop: `%s` reads itself",
                       rw_node_text(reader).text);
    return rw_fail(error, RW_INVALID,
                   "a cycle outside a loop: `%s` reads `%s`, which depends on it",
                   rw_node_text(reader).text, rw_node_text(repeated).text);
}

static bool place_with_inputs(rw_node *root, visits *stack, uint32_t *placed, rw_error *error) {
    rw_arena *arena = root->graph->arena;
    root->order = ON_STACK;
    RW_PUSH(arena, *stack, (visit){root, 0});
    while (stack->count) {
        visit *current = &stack->items[stack->count - 1];
        rw_node *needed = next_unplaced(current);
        if (!needed) {
            current->node->order = (*placed)++;
            rw_node_move_before(current->node, root);
            stack->count--;
        } else if (needed->order == ON_STACK) {
            return report_cycle(stack, needed, error);
        } else {
            needed->order = ON_STACK;
            RW_PUSH(arena, *stack, (visit){needed, 0});
        }
    }
    return true;
}

bool rw_graph_sort(rw_graph *graph, rw_error *error) {
    for (rw_node *node = graph->first; node; node = node->next)
        node->order = UNSEEN;
    visits stack = {0};
    uint32_t placed = 0;
    bool acyclic = true;
    for (rw_node *node = graph->first; node && acyclic; node = node->next)
        acyclic = place_with_inputs(node, &stack, &placed, error);
    rw_block_free(stack.items);
    return acyclic;
}
