// Keeps a graph free of cycles as edges are added. Each node's `order` is at least that of the
// nodes that it reads, so only those between an edge's two ends need to be searched.
#include "graph/graph.h"

typedef enum outcome { CLEAR, CYCLE, OVER_BUDGET } outcome;

// From one end of the new edge toward the other, along the old edges or against them.
typedef struct search {
    rw_arena *arena;
    const rw_node *goal;
    bool is_forward;
    size_t budget;
    RW_ARRAY(rw_node *) found;
    rw_table seen;
} search;

static outcome reach(search *walk, rw_node *node) {
    if (node == walk->goal)
        return CYCLE;
    if (!walk->budget--)
        return OVER_BUDGET;
    bool is_between = node && (walk->is_forward ? node->order <= walk->goal->order
                                                : node->order >= walk->goal->order);
    if (is_between && rw_pointer_set_add(&walk->seen, walk->arena, node))
        RW_PUSH(walk->arena, walk->found, node);
    return CLEAR;
}

static bool closes_loop(const rw_node *node) {
    return node->op->traits & RW_LOOP_BACK;
}

static outcome reach_sources(search *walk, const rw_node *node) {
    outcome result = CLEAR;
    for (int i = 0; !result && i < node->input_count + node->control_count; i++) {
        const rw_value *value = i < node->input_count ? node->inputs[i].value
                                                      : node->controls[i - node->input_count].value;
        result = reach(walk, value && !closes_loop(value->node) ? value->node : NULL);
    }
    return result;
}

static outcome reach_readers(search *walk, const rw_node *node) {
    outcome result = CLEAR;
    for (int port = RW_CONTROL_PORT; !closes_loop(node) && port < node->output_count; port++) {
        const rw_value *value = port == RW_CONTROL_PORT ? node->control : &node->outputs[port];
        for (const rw_use *use = value ? value->uses : NULL; use && !result; use = use->next)
            result = reach(walk, use->user);
    }
    return result;
}

// If the search ends, what it found moves to the goal's place, which makes room for the edge.
static outcome run(search walk, rw_node *start) {
    outcome result = reach(&walk, start);
    for (size_t i = 0; !result && i < walk.found.count; i++)
        result = (walk.is_forward ? reach_readers : reach_sources)(&walk, walk.found.items[i]);
    for (size_t i = 0; !result && i < walk.found.count; i++)
        walk.found.items[i]->order = walk.goal->order;
    rw_block_free((void *)walk.found.items);
    rw_block_free(walk.seen.slots);
    return result;
}

// Either direction may be far the shorter, so they take turns.
bool rw_admit_edge(rw_node *source, rw_node *reader) {
    if (source->order < reader->order || closes_loop(source))
        return true;
    rw_graph *graph = source->graph;
    outcome result = OVER_BUDGET;
    for (size_t budget = 8; result == OVER_BUDGET; budget *= 2) {
        graph->editing.search_work += budget;
        result = run((search){.arena = graph->arena, .goal = reader, .budget = budget}, source);
        if (result == OVER_BUDGET)
            result = run(
                (search){
                    .arena = graph->arena, .goal = source, .is_forward = true, .budget = budget},
                reader);
    }
    return result == CLEAR;
}
