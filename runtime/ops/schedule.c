// One depth-first walk finds the nodes and their frames. If there are loops, a second one puts each
// after all that enters it.
#include "ops/schedule.h"

#include "graph/op_ids.h"
#include "ops/evaluate.h"

#include <string.h>

typedef enum progress { UNSEEN, OPEN, DONE } progress;

typedef struct visit {
    const rw_node *node;
    size_t next_edge;
    const rw_frame *loop; // Set for the first Exit of a loop, which waits for all of it.
} visit;

typedef struct walker {
    rw_schedule *schedule;
    rw_arena *arena;
    uint8_t *progress;
    rw_frame **seen_from; // The frame of the readers of each node.
    rw_table loops;
    RW_ARRAY(visit) stack;
    rw_node_sequence roots;
    bool placing; // On the second walk.
    rw_error *error;
} walker;

static bool is_exit(const rw_node *node) {
    return node->op->key == RW_OP_Exit;
}

const rw_frame *rw_home_frame(const rw_schedule *schedule, const rw_node *node) {
    const rw_frame *frame = schedule->frames[node->id];
    return frame && is_exit(node) ? frame->parent : frame;
}

static bool is_all_fed(const rw_node *node) {
    for (int i = 0; i < node->output_count; i++)
        if (!node->outputs[i].fed)
            return false;
    return node->output_count > 0;
}

const rw_node *rw_needed_for(const rw_node *node, int edge) {
    if (edge < node->input_count) {
        const rw_value *value = node->inputs[edge].value;
        return value && !value->fed ? value->node : NULL;
    }
    const rw_node *earlier = node->controls[edge - node->input_count].value->node;
    return is_all_fed(earlier) ? NULL : earlier;
}

static bool is_same_loop(const void *item, const void *key) {
    const rw_frame *a = item, *b = key;
    return a->parent == b->parent && !strcmp(a->name, b->name);
}

static rw_frame *loop_entered(walker *walk, const rw_node *enter, rw_frame *parent) {
    rw_frame key = {parent, rw_node_string(enter, "frame_name"), .depth = parent->depth + 1};
    uint64_t hash = rw_hash(key.name, strlen(key.name), (uintptr_t)parent);
    rw_frame *loop = rw_table_find(&walk->loops, hash, is_same_loop, &key);
    if (!loop) {
        loop = rw_duplicate(walk->arena, &key, 1, sizeof key);
        rw_table_add(&walk->loops, walk->arena, hash, loop);
    }
    RW_PUSH(walk->arena, loop->enters, enter);
    return loop;
}

static bool find_frame(walker *walk, const rw_node *node) {
    rw_frame *frame = walk->schedule->top;
    for (int edge = 0; walk->loops.count && edge < node->input_count + node->control_count;
         edge++) {
        const rw_node *needed = rw_needed_for(node, edge);
        rw_frame *other = needed ? walk->seen_from[needed->id] : NULL;
        if (other && other->depth > frame->depth)
            frame = other;
    }
    RW_PUSH(walk->arena, walk->schedule->nodes, node);
    walk->schedule->frames[node->id] = walk->seen_from[node->id] = frame;
    bool advances = node->op->traits & RW_LOOP_BACK;
    if ((advances || is_exit(node)) && !frame->parent)
        return rw_fail(walk->error, RW_INVALID, "`%s` (%s) is in no loop", rw_node_text(node).text,
                       node->op->name);
    if (advances) {
        RW_PUSH(walk->arena, frame->advances, node);
    } else if (is_exit(node)) {
        RW_PUSH(walk->arena, frame->exits, node);
        walk->seen_from[node->id] = frame->parent;
    } else if (node->op->key == RW_OP_Enter) {
        walk->seen_from[node->id] = loop_entered(walk, node, frame);
    }
    return frame->depth < RW_DEEPEST_NESTING ||
           rw_fail(walk->error, RW_UNSUPPORTED, "loops nest more than %d deep", RW_DEEPEST_NESTING);
}

static void place(walker *walk, const rw_node *node, const rw_frame *loop) {
    if (!(node->op->traits & RW_LOOP_BACK))
        RW_PUSH(walk->arena, walk->schedule->frames[node->id]->tasks,
                (rw_frame_task){.node = node});
    if (loop)
        RW_PUSH(walk->arena, loop->parent->tasks, (rw_frame_task){.loop = loop});
}

static void open_node(walker *walk, const rw_node *node) {
    rw_frame *loop = walk->placing && is_exit(node) ? walk->schedule->frames[node->id] : NULL;
    walk->progress[node->id] = OPEN;
    RW_PUSH(walk->arena, walk->stack, (visit){node, 0, loop && !loop->placed ? loop : NULL});
    if (loop)
        loop->placed = true;
}

// The next node to wait for, or NULL. A back edge only adds a place to start from later.
static const rw_node *next_needed(walker *walk, visit *current) {
    size_t edges = (size_t)current->node->input_count + current->node->control_count;
    while (current->next_edge < edges) {
        const rw_node *needed = rw_needed_for(current->node, (int)current->next_edge++);
        if (needed && !(needed->op->traits & RW_LOOP_BACK))
            return needed;
        if (needed)
            RW_PUSH(walk->arena, walk->roots, needed);
    }
    const rw_frame *loop = current->loop;
    size_t index = current->next_edge++ - edges;
    if (!loop || index >= loop->enters.count + loop->advances.count)
        return NULL;
    return index < loop->enters.count ? loop->enters.items[index]
                                      : loop->advances.items[index - loop->enters.count];
}

static bool finish(walker *walk, visit done) {
    walk->progress[done.node->id] = DONE;
    if (done.node == done.node->graph->results)
        return true;
    if (walk->placing)
        place(walk, done.node, done.loop);
    return walk->placing || find_frame(walk, done.node);
}

static bool walk_from(walker *walk, const rw_node *root) {
    open_node(walk, root);
    while (walk->stack.count) {
        const rw_node *needed = next_needed(walk, &walk->stack.items[walk->stack.count - 1]);
        if (!needed && !finish(walk, walk->stack.items[--walk->stack.count]))
            return false;
        if (needed && walk->progress[needed->id] == OPEN)
            return rw_fail(walk->error, RW_INVALID, "`%s` depends on itself",
                           rw_node_text(needed).text);
        if (needed && walk->progress[needed->id] == UNSEEN)
            open_node(walk, needed);
    }
    return true;
}

static bool walk_graph(walker *walk, const rw_graph *graph) {
    walk->progress = RW_NEW(walk->arena, uint8_t, graph->id_limit);
    RW_PUSH(walk->arena, walk->roots, graph->results);
    while (walk->roots.count) {
        const rw_node *root = walk->roots.items[--walk->roots.count];
        if (walk->progress[root->id] == UNSEEN && !walk_from(walk, root))
            return false;
    }
    return true;
}

bool rw_schedule_graph(const rw_graph *graph, rw_arena *arena, rw_schedule *schedule,
                       rw_error *error) {
    *schedule = (rw_schedule){.top = RW_NEW(arena, rw_frame, 1),
                              .frames = RW_NEW(arena, rw_frame *, graph->id_limit)};
    walker walk = {.schedule = schedule,
                   .arena = arena,
                   .seen_from = RW_NEW(arena, rw_frame *, graph->id_limit),
                   .error = error};
    if (!walk_graph(&walk, graph))
        return false;
    rw_lacks lacks = {""};
    for (size_t i = 0; i < schedule->nodes.count; i++) {
        rw_note_lacks(&lacks, schedule->nodes.items[i]);
        if (!walk.loops.count)
            place(&walk, schedule->nodes.items[i], NULL);
    }
    walk.placing = true;
    return rw_lacks_nothing(&lacks, error) && (!walk.loops.count || walk_graph(&walk, graph));
}
