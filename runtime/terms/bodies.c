// Nested graphs: cutting one out of a match, giving it to a new node, and inlining it.
#include "terms/map.h"
#include "terms/term.h"

static rw_term closure_term(rw_scope *scope, rw_closure closure) {
    return (rw_term){.kind = RW_TERM_GRAPH,
                     .closure = rw_duplicate(scope->scratch, &closure, 1, sizeof closure)};
}

static rw_closure empty_closure(void) {
    return (rw_closure){RW_EMPTY_LIST, RW_EMPTY_LIST, RW_EMPTY_LIST,
                        RW_EMPTY_LIST, RW_EMPTY_LIST, NULL};
}

static bool reads_only(const rw_node *node, const rw_map *earlier) {
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value && !rw_map_get(earlier, node->inputs[i].value->node))
            return false;
    return !node->control_count;
}

rw_term rw_closure_of(rw_scope *scope, const rw_node *holder, const rw_graph *graph) {
    rw_closure closure = empty_closure();
    closure.graph = graph;
    rw_map earlier = {.arena = scope->scratch};
    int count = (int)graph->parameters.count, formal_count = count - holder->capture_count;
    for (int i = 0; i < count; i++) {
        rw_value *parameter = graph->parameters.items[i];
        rw_map_put(&earlier, parameter->node, parameter);
        rw_list_push(scope, i < formal_count ? &closure.formals : &closure.captured,
                     rw_value_term(parameter));
    }
    for (int i = holder->input_count - holder->capture_count; i < holder->input_count; i++) {
        rw_value *outer = holder == scope->expanded ? scope->stand_ins[i] : holder->inputs[i].value;
        rw_list_push(scope, &closure.captures, rw_value_term(outer));
    }
    bool is_plain = formal_count >= 0 && !graph->results->control_count;
    RW_EACH_NODE (node, graph) {
        is_plain = is_plain && node->output_count && reads_only(node, &earlier);
        if (is_plain && rw_map_put(&earlier, node, node))
            rw_list_push(scope, &closure.nodes, rw_value_term(node->outputs));
    }
    for (int i = 0; i < graph->results->input_count; i++)
        rw_list_push(scope, &closure.results, rw_value_term(graph->results->inputs[i].value));
    return is_plain ? closure_term(scope, closure)
                    : rw_undecided("a nested graph has control edges or is out of order");
}

typedef struct cutting {
    rw_closure closure;
    rw_map members; // The nodes that may go into the body.
    rw_map known;   // Formals and captures, by value, and the nodes that are taken.
} cutting;

// Whether `value` needs its node taken first. One from outside becomes a capture.
static bool is_pending(rw_scope *scope, cutting *cut, rw_value *value) {
    if (!value || rw_map_get(&cut->known, value) || rw_map_get(&cut->known, value->node))
        return false;
    if (rw_map_get(&cut->members, value->node) && !value->fed)
        return true;
    rw_map_put(&cut->known, value, value);
    rw_list_push(scope, &cut->closure.captured, rw_value_term(value));
    return false;
}

// Takes the nodes before `result`, each after its operands. An entry's count is its next operand.
static void cut_out(rw_scope *scope, cutting *cut, rw_term result) {
    rw_stack path = {0};
    if (is_pending(scope, cut, result.value))
        rw_stack_push(scope, &path, result);
    while (path.count) {
        rw_term *top = &path.items[path.count - 1];
        rw_node *node = top->value->node;
        if (top->count < node->input_count) {
            rw_value *operand = node->inputs[top->count++].value;
            if (is_pending(scope, cut, operand))
                rw_stack_push(scope, &path, rw_value_term(operand));
            continue;
        }
        path.count--;
        rw_map_put(&cut->known, node, node);
        rw_list_push(scope, &cut->closure.nodes, rw_value_term(node->outputs));
        rw_scope_note(scope, (rw_note){.kind = RW_READ, .node = node});
    }
}

RW_FUNCTION(body, rw_term formals, rw_term result) {
    cutting cut = {empty_closure(), {.arena = scope->scratch}, {.arena = scope->scratch}};
    rw_term results = result.kind == RW_TERM_LIST ? result : rw_list(scope, 1, &result);
    results = rw_term_needed_as(scope, results, RW_TERM_VALUE, 1);
    RW_PASS_ON(results);
    for (size_t i = 0; i < scope->trail.count; i++) {
        const rw_note *note = &scope->trail.items[i];
        if (note->kind == RW_MATCHED || note->kind == RW_BUILT)
            rw_map_put(&cut.members, note->node, note->node);
        else if (note->kind == RW_CAPTURED)
            rw_map_put(&cut.members, note->node, NULL);
    }
    for (int i = 0; i < formals.count; i++)
        rw_map_put(&cut.known, formals.items[i].value, formals.items[i].value);
    for (int i = 0; i < results.count; i++)
        cut_out(scope, &cut, results.items[i]);
    cut.closure.formals = formals;
    cut.closure.results = results;
    cut.closure.captures = cut.closure.captured;
    return closure_term(scope, cut.closure);
}

RW_FUNCTION(captured, rw_term value) {
    rw_scope_note(scope, (rw_note){.kind = RW_CAPTURED, .node = value.value->node});
    return value;
}

void rw_closure_collect(rw_scope *scope, const rw_closure *closure, rw_term *captures) {
    rw_map seen = {.arena = scope->scratch};
    for (int i = 0; i < captures->count; i++)
        rw_map_put(&seen, captures->items[i].value, NULL);
    for (int i = 0; i < closure->captures.count; i++)
        if (rw_map_put(&seen, closure->captures.items[i].value, NULL))
            rw_list_push(scope, captures, closure->captures.items[i]);
}

// `copies` holds what stands for each value that the node reads, and gets its outputs.
static rw_node *copy_node(rw_graph *graph, const rw_node *node, rw_map *copies) {
    rw_node *copy = rw_node_clone_into(graph, node);
    copy->device = NULL;
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value)
            rw_use_set(&copy->inputs[i], rw_map_get(copies, node->inputs[i].value));
    for (int port = 0; port < node->output_count; port++)
        if (!rw_map_get(copies, &node->outputs[port]))
            rw_map_put(copies, &node->outputs[port], &copy->outputs[port]);
    return copy;
}

// It states no sizes, so that the body fits whatever it is later given.
static rw_value *add_parameter(rw_scope *scope, rw_graph *graph, const rw_value *like) {
    rw_value *parameter = rw_parameter_new(graph, like->facts.dtype, NULL);
    scope->complete(parameter->node, NULL);
    return parameter;
}

rw_graph *rw_closure_graph(rw_scope *scope, const rw_closure *closure, rw_term captures) {
    rw_graph *graph = rw_graph_new(scope->graph->module, scope->graph->arena);
    rw_map copies = {.arena = scope->scratch}, parameters = {.arena = scope->scratch};
    for (int i = 0; i < closure->formals.count; i++) {
        rw_value *formal = closure->formals.items[i].value;
        rw_map_put(&copies, formal, add_parameter(scope, graph, formal));
    }
    for (int i = 0; i < captures.count; i++) {
        rw_value *capture = captures.items[i].value;
        rw_map_put(&parameters, capture, add_parameter(scope, graph, capture));
    }
    for (int i = 0; i < closure->captured.count; i++)
        rw_map_put(&copies, closure->captured.items[i].value,
                   rw_map_get(&parameters, closure->captures.items[i].value));
    for (int i = 0; i < closure->nodes.count; i++)
        scope->complete(copy_node(graph, closure->nodes.items[i].value->node, &copies), NULL);
    for (int i = 0; i < closure->results.count; i++)
        rw_graph_add_result(graph, rw_map_get(&copies, closure->results.items[i].value));
    return graph;
}

RW_FUNCTION(apply, rw_term nested, rw_term arguments) {
    if (nested.kind == RW_TERM_NONE && arguments.count)
        return arguments.items[0];
    if (nested.kind != RW_TERM_GRAPH || arguments.count < nested.closure->formals.count ||
        arguments.count > nested.closure->formals.count + nested.closure->captured.count)
        return rw_undecided("`apply` needs a graph, and an argument for each of its formals");
    const rw_closure *closure = nested.closure;
    rw_map copies = {.arena = scope->scratch};
    for (int i = 0; i < closure->captured.count; i++)
        rw_map_put(&copies, closure->captured.items[i].value, closure->captures.items[i].value);
    for (int i = 0, formals = closure->formals.count; i < arguments.count; i++)
        rw_map_put(
            &copies,
            (i < formals ? closure->formals.items[i] : closure->captured.items[i - formals]).value,
            arguments.items[i].value);
    for (int i = 0; i < closure->nodes.count; i++) {
        rw_node *copy = copy_node(scope->graph, closure->nodes.items[i].value->node, &copies);
        rw_term outcome = rw_finish_node(scope, copy);
        RW_PASS_ON(outcome);
    }
    rw_term results = RW_EMPTY_LIST;
    for (int i = 0; i < closure->results.count; i++)
        rw_list_push(scope, &results,
                     rw_value_term(rw_map_get(&copies, closure->results.items[i].value)));
    return results.count == 1 ? results.items[0] : results;
}

RW_FUNCTION(node_count, rw_term nested) {
    return rw_int_term(nested.kind == RW_TERM_GRAPH ? nested.closure->nodes.count : 0);
}
