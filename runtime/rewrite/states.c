// What the rewriter knows of each node, and its queues.
#include "rewrite/selection.h"

#include <stdlib.h>
#include <string.h>

void rw_grow_states(rw_rewriter *rewriter) {
    size_t old = rewriter->state_capacity,
           capacity = (size_t)rewriter->graph->id_limit * 3 / 2 + 16;
    rw_state *states = rw_block_alloc(rewriter->arena, capacity, sizeof *states);
    if (old)
        memcpy(states, rewriter->states, old * sizeof *states);
    memset(states + old, 0, (capacity - old) * sizeof *states);
    rw_block_free(rewriter->states);
    rewriter->states = states;
    rewriter->state_capacity = capacity;
}

void rw_set_lineage(rw_rewriter *rewriter, const rw_node *node, rw_state from) {
    rw_state *state = rw_state_of(rewriter, node);
    state->age = from.age;
    state->streak = from.streak;
    state->epoch = from.epoch;
}

void rw_unsettle_all(rw_rewriter *rewriter) {
    for (size_t id = 0; id < rewriter->state_capacity; id++)
        rewriter->states[id].settled = 0;
}

void rw_survey(rw_rewriter *rewriter, const rw_node *node) {
    uint8_t *known = &rewriter->job->roles[node->op->id];
    if (!*known || !node->op->id)
        *known = (uint8_t)(rw_op_role(node->op) + 1);
    rw_role role = (rw_role)(*known - 1);
    // A fused node's body is pure, but one of ONNX's subgraphs can hold anything.
    if (node->capture_count && rw_role_is_pure(role) && !rw_op_is_base(node->op))
        role = RW_ROLE_EFFECT;
    for (int i = 0; i < node->attr_count; i++) {
        const char *name = node->attrs[i].name;
        rewriter->branches |= node->attrs[i].kind >= RW_ATTR_GRAPH;
        if (name[0] != '_')
            continue;
        rewriter->colocates |= !strcmp(name, "_class");
        // It writes into a shared buffer, where another node counts on finding its output.
        if (!strcmp(name, "_scoped_allocator")) {
            role = rw_role_is_pure(role) ? RW_ROLE_EFFECT : role;
            rewriter->has_scopes = true;
        }
    }
    rewriter->branches |= role == RW_ROLE_SWITCH;
    rw_note_sensitivity(&rewriter->sensitivities, node);
    rw_state *state = rw_state_of(rewriter, node);
    state->role = (uint8_t)role;
    if (!rewriter->job->module->dialect->has_control_edges)
        return;
    bool bound = role >= RW_ROLE_EFFECT, conditional = rw_role_is_control_flow(role);
    bool aliases = false;
    unsigned frames = 0;
    for (int i = 0; i < rw_edge_count(node); i++) {
        const rw_value *value = rw_edge(node, i);
        if (!value || value->fed || (value->node->op->traits & RW_LOOP_BACK))
            continue;
        const rw_state *earlier = &rewriter->states[value->node->id];
        bound |= earlier->bound;
        aliases |= earlier->aliases && i < node->input_count;
        conditional |= earlier->conditional;
        frames = earlier->frames > frames ? earlier->frames : frames;
    }
    state->bound = bound;
    state->conditional = conditional;
    // An Identity, a Reshape or a slice need not copy.
    state->aliases = role == RW_ROLE_EFFECT
                         ? node->op->declaration && node->output_count &&
                               rw_may_be_reference(rewriter, node->outputs)
                         : aliases && !(node->op->traits & (RW_ELEMENTWISE | RW_COSTLY));
    state->frames = (uint16_t)(frames + (role == RW_ROLE_ENTER) - (role == RW_ROLE_EXIT && frames));
}

bool rw_binds(rw_rewriter *rewriter, const rw_value *value) {
    if (!value || value->fed)
        return false;
    return rw_state_of(rewriter, value->node)->bound ||
           (value->port == RW_CONTROL_PORT && !rewriter->job->passes[RW_PASS_CONTROL]);
}

bool rw_may_be_reference(rw_rewriter *rewriter, const rw_value *value) {
    const rw_state *state = rw_state_of(rewriter, value->node);
    const rw_op *op = value->node->op;
    if (!state->bound || value->fed || rw_role_is_pure(state->role))
        return false;
    // TensorFlow names its ops' outputs, and its variants of Switch and the like, to say so.
    const char *output = op->declaration ? op->declaration->outputs[0].name : "ref";
    return !strcmp(output, "ref") || !strcmp(output, "output_ref") || !strncmp(op->name, "Ref", 3);
}

bool rw_is_interface(const rw_rewriter *rewriter, const rw_node *node) {
    if (rewriter->names_results ? rw_node_is_fetched(node)
                                : node->control && node->control->result_count)
        return true;
    return rw_node_is_fed(node);
}

void rw_touch(rw_rewriter *rewriter, rw_node *node) {
    if (node == rewriter->graph->results)
        return;
    rw_state *state = rw_state_of(rewriter, node);
    if (!state->untidy) {
        rw_nodes *queue = rw_is_wide(node) ? &rewriter->untidy_wide : &rewriter->untidy;
        RW_PUSH(rewriter->arena, *queue, node);
    }
    if (!state->touched)
        RW_PUSH(rewriter->arena, rewriter->touched, node);
    state->untidy = state->touched = true;
}

void rw_touch_readers(rw_rewriter *rewriter, const rw_value *value, bool stale) {
    for (const rw_use *use = value->uses; use; use = use->next) {
        rw_touch(rewriter, use->user);
        rw_state *state = rw_state_of(rewriter, use->user);
        state->stale |= stale;
        rewriter->changed_settled |= state->settled != 0;
    }
}

const char *rw_pass_name(rw_pass pass) {
#define PASS_NAME(constant, name) name,
    static const char *const names[] = {RW_PASSES(PASS_NAME)};
    return names[pass];
}

void rw_announce(rw_job *job, const char *name, const rw_node *node) {
    job->changes++;
    if (job->options.trace)
        job->options.trace(job->options.user, name, node);
    if (job->observer)
        job->observer->change(job->observer, name, node);
}

void rw_count_pass(rw_job *job, rw_pass pass, const rw_node *node) {
    job->pass_counts[pass]++;
    rw_announce(job, rw_pass_name(pass), node);
}

static int compare_places(const void *a, const void *b) {
    const rw_node *left = *(rw_node *const *)a, *right = *(rw_node *const *)b;
    if (left->order != right->order)
        return left->order < right->order ? -1 : 1;
    return (left->id > right->id) - (left->id < right->id);
}

void rw_sort_nodes(rw_nodes *nodes) {
    if (nodes->count)
        qsort((void *)nodes->items, nodes->count, sizeof(rw_node *), compare_places);
}
