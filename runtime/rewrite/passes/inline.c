// Which calls are inlined. Those of a recursive or a polymorphic function stay, and so do all calls
// if inlining them would grow the module past a limit.
#include "rewrite/inline.h"

#include "ops/infer.h"
#include "rewrite/match.h"

#include <string.h>

// Nodes and edges that inlining may add.
enum { MOST_GROWTH = 8 << 20 };

typedef struct inliner {
    rw_job *job;
    rw_library library;
} inliner;

static bool fits(const rw_node *call, const rw_graph *body) {
    if ((size_t)call->input_count != body->parameters.count ||
        call->output_count > body->results->input_count || rw_node_is_fed(call))
        return false;
    for (int port = 0; port < call->output_count; port++)
        if (call->graph->module->dialect->states_dtypes && !rw_call_dtype(call, body, port))
            return false;
    return true;
}

static rw_function *inlined_callee(const inliner *plan, const rw_node *node) {
    rw_function *callee = rw_callee(&plan->library, node);
    if (!callee || !callee->inlinable || !fits(node, callee->graph))
        return NULL;
    if (plan->job->passes[RW_PASS_PARTITION] &&
        !strcmp(node->op->dialect, rw_region_dialect(plan->job)))
        return NULL;
    return plan->job->native || !rw_node_int(node, "_XlaMustCompile") ? callee : NULL;
}

static double size_when_inlined(const inliner *plan, const rw_node *node) {
    const rw_function *callee = inlined_callee(plan, node);
    return 1 + rw_edge_count(node) + (callee ? callee->size : 0);
}

// A TensorFlow function names outputs where a graph numbers them, so the ports of an undeclared op
// mean nothing outside the function, unless the op is known to have only one.
static bool has_guessed_ports(const rw_graph *function) {
    RW_EACH_NODE (node, function) {
        if (node->op->declaration || function->module->dialect->names_values)
            continue;
        bool has_one = rw_node_list(node, "_output_shapes", RW_ATTR_SHAPE)->count == 1;
        for (int port = has_one; port < node->output_count; port++)
            if (node->outputs[port].use_count)
                return true;
    }
    return false;
}

// A direct call states no dtypes, and the function that makes it could not be inlined without them.
static void type_outputs(rw_node *call, const rw_graph *body) {
    for (int port = 0; port < call->output_count && port < body->results->input_count; port++)
        if (!call->outputs[port].facts.dtype)
            call->outputs[port].facts.dtype = rw_call_dtype(call, body, port);
}

// A callee that is still open is part of a cycle, and counts as one that stays.
static void close_function(const inliner *plan, rw_function *function, rw_graphs graphs) {
    bool inlinable = !has_guessed_ports(function->graph);
    double size = 1;
    for (size_t i = 0; i < graphs.count; i++) {
        inlinable &= !rw_is_polymorphic(graphs.items[i]);
        RW_EACH_NODE (node, graphs.items[i]) {
            rw_function *callee = rw_callee(&plan->library, node);
            if (callee && !callee->size)
                callee->stays = true;
            else if (callee)
                type_outputs(node, callee->graph);
            size += size_when_inlined(plan, node);
        }
    }
    function->inlinable =
        inlinable && !function->stays && rw_infer_graph(function->graph, false, NULL);
    function->size = size < 2.0 * MOST_GROWTH ? size : 2.0 * MOST_GROWTH;
}

// Measures each function after those that it calls.
static void measure(const inliner *plan, rw_function *first) {
    rw_arena *arena = plan->library.arena;
    rw_functions stack = {0};
    rw_graphs graphs = {0};
    RW_PUSH(arena, stack, first);
    while (stack.count) {
        rw_function *function = stack.items[stack.count - 1];
        graphs.count = 0;
        if (!function->size)
            rw_list_graphs(function->graph, arena, &graphs);
        if (function->opened) {
            stack.count--;
            if (!function->size)
                close_function(plan, function, graphs);
            continue;
        }
        function->opened = true;
        for (size_t i = 0; i < graphs.count; i++)
            RW_EACH_NODE (node, graphs.items[i]) {
                rw_function *callee = rw_callee(&plan->library, node);
                if (callee && !callee->opened)
                    RW_PUSH(arena, stack, callee);
            }
    }
    rw_block_free((void *)stack.items);
    rw_block_free((void *)graphs.items);
}

// Marks the functions that something will still refer to, and lists them after the main graph.
static rw_graphs lasting_graphs(const inliner *plan) {
    rw_arena *arena = plan->library.arena;
    rw_graphs lasting = {0}, graphs = {0};
    rw_functions found = {0};
    RW_PUSH(arena, lasting, plan->job->module->main);
    rw_list_graphs(plan->job->module->main, arena, &graphs);
    for (size_t next = 0; next < graphs.count; next++)
        RW_EACH_NODE (node, graphs.items[next]) {
            const rw_function *inlined = inlined_callee(plan, node);
            rw_list_references(&plan->library, node, &found);
            while (found.count) {
                rw_function *function = found.items[--found.count];
                if (!function->used)
                    rw_list_graphs(function->graph, arena, &graphs);
                function->used = true;
                if (function != inlined && !function->lasts)
                    RW_PUSH(arena, lasting, function->graph);
                function->lasts |= function != inlined;
            }
        }
    return lasting;
}

static void inline_into(const inliner *plan, rw_graph *outer) {
    rw_graphs graphs = {0};
    rw_list_graphs(outer, plan->library.arena, &graphs);
    for (size_t i = 0; i < graphs.count; i++)
        for (rw_node *node = graphs.items[i]->first; node;) {
            const rw_function *callee = inlined_callee(plan, node);
            if (!callee) {
                node = node->next;
                continue;
            }
            // The body goes just before the call, and may hold calls itself.
            rw_node *previous = node->previous;
            rw_count_pass(plan->job, RW_PASS_INLINE, node);
            rw_splice_body(node, callee->graph, plan->job->scratch);
            node = previous ? previous->next : graphs.items[i]->first;
        }
}

static double growth_of(const inliner *plan, rw_graphs lasting) {
    rw_graphs graphs = {0};
    double growth = 0;
    for (size_t i = 0; i < lasting.count; i++)
        rw_list_graphs(lasting.items[i], plan->library.arena, &graphs);
    for (size_t i = 0; i < graphs.count; i++)
        RW_EACH_NODE (node, graphs.items[i])
            growth += size_when_inlined(plan, node) - 1 - rw_edge_count(node);
    return growth;
}

void rw_inline(rw_job *job) {
    rw_module *module = job->module;
    if (!module->functions.count)
        return;
    inliner plan = {job, rw_library_of(module, rw_arena_child(job->arena))};
    for (size_t i = 0; i < module->functions.count; i++)
        measure(&plan, &plan.library.functions[i]);
    rw_graphs lasting = lasting_graphs(&plan);
    if (growth_of(&plan, lasting) <= MOST_GROWTH)
        for (size_t i = 0; i < lasting.count; i++)
            inline_into(&plan, lasting.items[i]);
    rw_arena_free(plan.library.arena);
}

static bool inline_only(rw_job *job) {
    job->arena = rw_arena_child(job->module->arena);
    job->scratch = rw_arena_child(job->arena);
    rw_inline(job);
    rw_arena_free(job->arena);
    return true;
}

bool rw_inline_calls(rw_graph *graph, rw_error *error) {
    rw_job job = {.module = graph->module, .native = true};
    return RW_TRY(graph->arena, error, inline_only(&job));
}
