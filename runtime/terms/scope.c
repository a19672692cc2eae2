// The trail, the limits on recursion, and running an op's meaning.
#include "terms/map.h"
#include "terms/term.h"

#include <string.h>

enum { MAX_CALL_DEPTH = 256, MAX_CALLS = 1 << 20 };

void rw_scope_reset(rw_scope *scope) {
    scope->trail.count = 0;
    scope->first_built = scope->widest = NULL;
    scope->call_depth = 0;
    scope->expanded = NULL;
}

void rw_scope_note(rw_scope *scope, rw_note note) {
    if (note.kind == RW_BUILT && !scope->first_built)
        scope->first_built = note.node;
    RW_PUSH(scope->scratch, scope->trail, note);
}

void rw_enter(rw_scope *scope, rw_term value) {
    if (value.kind == RW_TERM_VALUE)
        rw_scope_note(scope, (rw_note){.kind = RW_MATCHED, .node = value.value->node});
}

size_t rw_mark(const rw_scope *scope) {
    return scope->trail.count;
}

void rw_rewind(rw_scope *scope, size_t mark) {
    while (scope->trail.count > mark) {
        rw_note note = scope->trail.items[--scope->trail.count];
        if (note.kind == RW_BUILT)
            rw_node_remove(note.node);
    }
}

bool rw_call_enter(rw_scope *scope) {
    if (scope->call_depth == 0)
        scope->call_count = 0;
    // A function that runs away in one branch would do so again in each of the others.
    if (scope->call_depth >= MAX_CALL_DEPTH)
        scope->call_count = MAX_CALLS;
    if (scope->call_count >= MAX_CALLS)
        return false;
    scope->call_depth++;
    scope->call_count++;
    return true;
}

void rw_call_leave(rw_scope *scope) {
    scope->call_depth--;
}

// A list for one output is that output's data, unless it holds a value.
static bool lists_outputs(const rw_node *node, rw_term meaning) {
    if (meaning.kind != RW_TERM_LIST)
        return false;
    return node->output_count != 1 || (meaning.count && meaning.items->kind == RW_TERM_VALUE);
}

static rw_term take_results(rw_scope *scope, const rw_node *node, rw_term meaning,
                            rw_value **results) {
    RW_PASS_ON(meaning);
    rw_term outputs = lists_outputs(node, meaning) ? meaning : rw_list_term(&meaning, 1);
    for (int port = 0; port < node->output_count; port++) {
        results[port] = NULL;
        if (port >= outputs.count || outputs.items[port].kind == RW_TERM_NONE)
            continue;
        rw_term value =
            rw_term_to_value(scope, outputs.items[port], node->outputs[port].facts.dtype);
        RW_PASS_ON(value);
        results[port] = value.value;
    }
    return RW_NONE;
}

bool rw_expand(rw_scope *scope, const rw_node *node, rw_value *const *operands, rw_value **results,
               rw_error *error) {
    const rw_op_declaration *declared = node->op->declaration;
    if (!declared || !declared->rules || !declared->rules->meaning || !node->output_count)
        return rw_fail(error, RW_UNSUPPORTED, "it has no meaning in other ops");
    rw_term *items = RW_NEW(scope->scratch, rw_term, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        items[i] = rw_value_term(operands[i]);

    rw_scope outer = *scope;
    scope->expanded = node;
    scope->stand_ins = operands;
    rw_term given = rw_list_term(items, node->input_count);
    rw_term meaning = rw_needs_widening(node, given)
                          ? rw_widened_meaning(scope, node, given)
                          : declared->rules->meaning(scope, rw_value_term(node->outputs), given);
    rw_term outcome = take_results(scope, node, meaning, results);
    scope->expanded = outer.expanded;
    scope->stand_ins = outer.stand_ins;
    if (!rw_is_undecided(outcome))
        return true;
    rw_rewind(scope, outer.trail.count);
    return rw_fail(error, outcome.count == RW_INVALID ? RW_INVALID : RW_UNSUPPORTED, "%s",
                   outcome.text ? outcome.text : "its meaning depends on what is not known");
}

RW_FUNCTION(matched) {
    // Patterns enter nodes from the root down, so the last entry of each comes first.
    rw_map seen = {.arena = scope->scratch};
    rw_term nodes = RW_EMPTY_LIST;
    for (size_t i = scope->trail.count; i-- > 0;) {
        rw_node *node = scope->trail.items[i].node;
        if (scope->trail.items[i].kind == RW_MATCHED && rw_map_put(&seen, node, node))
            rw_list_push(scope, &nodes, rw_value_term(node->outputs));
    }
    return nodes;
}

RW_FUNCTION(named, rw_term old, rw_term new) {
    rw_scope_note(scope,
                  (rw_note){.kind = RW_NAMED, .node = old.value->node, .heir = new.value->node});
    return new;
}

RW_FUNCTION(dialect) {
    return rw_string_term(scope->graph->module->dialect->name);
}

RW_FUNCTION(opset) {
    const rw_graph *graph = scope->expanded ? scope->expanded->graph : scope->graph;
    return rw_int_term(rw_module_opset(graph->module, RW_ONNX_DIALECT));
}

bool rw_same_target(const char *a, const char *b) {
    for (; *a && *b; a++, b++)
        if (*a != *b && !(strchr("-_", *a) && strchr("-_", *b)))
            return false;
    return *a == *b;
}

RW_FUNCTION(target, rw_term wanted) {
    for (const char *const *name = scope->targets; name && *name; name++)
        if (rw_same_target(*name, wanted.text))
            return rw_bool_term(true);
    return rw_bool_term(false);
}
