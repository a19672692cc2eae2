// Putting a function's body in the place of a call. In TensorFlow a call starts when all its inputs
// are there and ends when its effects are done, so the body goes between two NoOps that say so. The
// clean-up later removes as much of that as orders nothing.
#include "graph/op_ids.h"
#include "rewrite/inline.h"
#include "rewrite/rewriter.h"

#include <string.h>

// Deeper scopes are dropped, or a tall stack of calls would make names of quadratic size.
enum { LONGEST_SCOPE = 512 };

typedef struct splice {
    rw_node *call;
    const rw_graph *body;
    rw_graph *graph;
    rw_arena *scratch;
    const char *scope;
    bool ordered; // The graph has control edges.
    rw_node **copies;
} splice;

rw_dtype rw_call_dtype(const rw_node *call, const rw_graph *body, int port) {
    const rw_attr *declared = rw_node_list(call, "Tout", RW_ATTR_TYPE);
    const rw_value *result = body->results->inputs[port].value;
    return port < declared->count ? (rw_dtype)declared->ints[port]
           : result               ? result->facts.dtype
                                  : RW_UNKNOWN_DTYPE;
}

static rw_node *add(const splice *state, rw_node *node, const char *name) {
    rw_node_move_before(node, state->call);
    if (!node->device)
        node->device = state->call->device;
    node->provenance =
        rw_provenance_join(state->graph->arena, node->provenance, state->call->provenance);
    if (state->ordered) {
        const char *stem = rw_format(state->scratch, "%s/%s", state->scope, name);
        rw_node_set_name(node, rw_graph_fresh_name(state->graph, stem, strlen(stem)));
    }
    return node;
}

// It has no provenance, or the argument's node would come to stand for the call.
static rw_node *add_argument(const splice *state, rw_value *actual, rw_dtype dtype,
                             const char *name) {
    rw_node *identity = add(state, rw_identity_new(actual, dtype), name);
    identity->provenance = NULL;
    return identity;
}

static rw_node *add_barrier(const splice *state, const char *name) {
    const rw_op *op = rw_base_op(state->graph, RW_OP_NoOp);
    return add(state, rw_node_new(state->graph, op, 0, 0), name);
}

static rw_value *copy_of(const splice *state, const rw_value *value) {
    if (!value)
        return NULL;
    rw_node *copy = state->copies[value->node->id];
    return copy ? &copy->outputs[value->port] : NULL;
}

static void copy_nodes(const splice *state) {
    for (int i = 0; i < state->call->input_count; i++) {
        const rw_node *formal = state->body->parameters.items[i]->node;
        rw_value *actual = state->call->inputs[i].value;
        if (actual)
            state->copies[formal->id] =
                add_argument(state, actual, rw_node_dtype(formal, "dtype"), rw_node_name(formal));
    }
    RW_EACH_NODE (node, state->body)
        if (!rw_node_is_fed(node))
            state->copies[node->id] =
                add(state, rw_node_clone_into(state->graph, node), rw_node_name(node));
    RW_EACH_NODE (node, state->body) {
        for (int i = 0; i < node->input_count; i++)
            rw_use_set(&state->copies[node->id]->inputs[i], copy_of(state, node->inputs[i].value));
        for (int i = 0; i < node->control_count; i++)
            rw_node_add_control(state->copies[node->id],
                                state->copies[node->controls[i].value->node->id]);
    }
}

// Colocation and loop frames go by names, which were the function's own.
static void rescope_attrs(const splice *state, rw_node *copy, const rw_node *barrier) {
    rw_arena *arena = state->graph->arena;
    if (rw_op_role(copy->op) == RW_ROLE_ENTER)
        rw_node_set_attr(
            copy, rw_string_attr("frame_name", rw_format(arena, "%s/%s", rw_node_name(barrier),
                                                         rw_node_string(copy, "frame_name"))));
    rw_attr classes = *rw_node_list(copy, "_class", RW_ATTR_STRING);
    if (!classes.count)
        return;
    rw_bytes *locations = RW_NEW(arena, rw_bytes, (size_t)classes.count);
    for (int i = 0; i < classes.count; i++) {
        const char *at = strchr(classes.strings[i].data, '@');
        const rw_node *named = at ? rw_graph_find_node(state->body, at + 1) : NULL;
        const char *text =
            rw_format(arena, "loc:@%s", rw_node_name(named ? state->copies[named->id] : copy));
        locations[i] = (rw_bytes){text, strlen(text)};
    }
    classes.strings = locations;
    classes.origin = NULL;
    rw_node_set_attr(copy, classes);
}

// Returns the node that all of the body waits for.
static rw_node *order_start(const splice *state) {
    const rw_node *call = state->call;
    rw_node *start = add_barrier(state, "start");
    for (int i = 0; i < call->control_count; i++)
        rw_node_add_control(start, call->controls[i].value->node);
    for (int i = 0; i < call->input_count; i++) {
        rw_node **formal = &state->copies[state->body->parameters.items[i]->node->id];
        rw_node_add_control(start, add_argument(state, (*formal)->inputs->value,
                                                rw_node_dtype(*formal, "T"), "arrival"));
    }
    RW_EACH_NODE (node, state->body) {
        if (!rw_edge_count(node))
            rw_node_add_control(state->copies[node->id], start);
        rescope_attrs(state, state->copies[node->id], start);
    }
    return start;
}

static bool has_control_flow(const rw_graph *body) {
    RW_EACH_NODE (node, body)
        if (rw_role_is_control_flow(rw_op_role(node->op)))
            return true;
    return false;
}

// Returns the node that waits for the body's effects. An effect in a branch may never happen, so
// with branches only those that the function names count.
static rw_node *order_end(const splice *state, rw_node *start) {
    const rw_node *results = state->body->results;
    rw_node *end = add_barrier(state, "end");
    rw_node_add_control(end, start);
    for (int i = 0; i < results->control_count; i++)
        rw_node_add_control(end, state->copies[results->controls[i].value->node->id]);
    if (state->call->op->key != RW_OP_PartitionedCall && !has_control_flow(state->body))
        RW_EACH_NODE (node, state->body)
            if (rw_op_role(node->op) == RW_ROLE_EFFECT)
                rw_node_add_control(end, state->copies[node->id]);
    return end;
}

// One node stands for the call, so that its name and its ports stay.
static rw_node *gather_outputs(const splice *state) {
    const rw_node *call = state->call;
    int count = call->output_count;
    uint64_t op = !count ? RW_OP_NoOp : count == 1 ? RW_OP_Identity : RW_OP_IdentityN;
    rw_node *exit = rw_node_new(state->graph, rw_base_op(state->graph, op), count, count);
    int64_t *dtypes = RW_NEW(state->graph->arena, int64_t, (size_t)count);
    for (int port = 0; port < count; port++) {
        rw_use_set(&exit->inputs[port], copy_of(state, state->body->results->inputs[port].value));
        dtypes[port] = rw_call_dtype(call, state->body, port);
    }
    rw_attr list = rw_ints_attr("T", dtypes, count);
    list.kind = RW_ATTR_TYPE;
    if (count)
        rw_node_set_attr(exit, count == 1 ? rw_type_attr("T", (rw_dtype)dtypes[0]) : list);
    rw_node_move_before(exit, state->call);
    exit->device = call->device;
    exit->provenance = call->provenance;
    return exit;
}

static void finish_tensorflow(const splice *state) {
    rw_node *call = state->call, *end = order_end(state, order_start(state));
    rw_node *exit = gather_outputs(state);
    rw_node_add_control(exit, end);
    for (int port = 0; port < call->output_count; port++)
        rw_value_replace_uses(&call->outputs[port], &exit->outputs[port]);
    if (call->control)
        rw_value_replace_uses(call->control, rw_node_control_value(exit));
    rw_node_set_name(exit, call->name);
}

static void finish_onnx(const splice *state) {
    // An output with no name would be an absent one.
    RW_EACH_NODE (node, state->body)
        for (int port = 0; node->output_count > 1 && port < node->output_count; port++) {
            const rw_name *name = node->outputs[port].name;
            if (name)
                rw_value_set_name(copy_of(state, &node->outputs[port]),
                                  rw_graph_fresh_name(state->graph, name->text, name->length));
        }
    for (int port = 0; port < state->call->output_count; port++) {
        rw_value *output = &state->call->outputs[port];
        rw_value *result = copy_of(state, state->body->results->inputs[port].value);
        if (!result)
            continue;
        rw_value *named = add(state, rw_identity_new(result, RW_UNKNOWN_DTYPE), "")->outputs;
        rw_value_set_name(named, output->name);
        rw_value_replace_uses(output, named);
    }
}

void rw_splice_body(rw_node *call, const rw_graph *body, rw_arena *scratch) {
    rw_arena_mark mark = rw_arena_tell(scratch);
    const char *name = rw_node_name(call);
    splice state = {.call = call,
                    .body = body,
                    .graph = call->graph,
                    .scratch = scratch,
                    .scope = *name && strlen(name) <= LONGEST_SCOPE ? name : "call",
                    .ordered = call->graph->module->dialect->has_control_edges,
                    .copies = RW_NEW(scratch, rw_node *, body->id_limit)};
    copy_nodes(&state);
    if (state.ordered)
        finish_tensorflow(&state);
    else
        finish_onnx(&state);
    rw_node_remove(call);
    rw_arena_rewind(scratch, mark);
}
