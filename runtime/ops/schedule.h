// The order in which to evaluate what a graph's results need, with each loop gathered in a frame.
#pragma once

#include "graph/graph.h"

// Of calls and loops inside one another.
enum { RW_DEEPEST_NESTING = 100 };

typedef struct rw_frame rw_frame;

// A node to evaluate, or else a whole loop.
typedef struct rw_frame_task {
    const rw_node *node;
    const rw_frame *loop;
} rw_frame_task;

typedef RW_ARRAY(const rw_node *) rw_node_sequence;

// A loop's Enters are tasks of its parent, and its Exits its own.
struct rw_frame {
    rw_frame *parent; // NULL for the graph itself.
    const char *name;
    int depth;
    bool placed;
    RW_ARRAY(rw_frame_task) tasks; // Of one iteration.
    rw_node_sequence enters, exits;
    rw_node_sequence advances; // The NextIterations, which run after the tasks.
};

typedef struct rw_schedule {
    rw_frame *top;
    rw_node_sequence nodes;
    rw_frame **frames; // Where each node runs, by its id.
} rw_schedule;

// The node that must run for an edge, counting the inputs and then the controls; or NULL.
const rw_node *rw_needed_for(const rw_node *node, int edge);

// Stops at fed values. RW_UNSUPPORTED names all that evaluation lacks.
bool rw_schedule_graph(const rw_graph *graph, rw_arena *arena, rw_schedule *schedule,
                       rw_error *error);

// The frame in which the node's outputs are made once.
const rw_frame *rw_home_frame(const rw_schedule *schedule, const rw_node *node);
