// Looking at nodes and their edges.
#include "terms/map.h"
#include "terms/term.h"

#include <stdlib.h>
#include <string.h>

// depends_on looks at no more nodes, so that a guard cannot make rewriting quadratic.
enum { MAX_SEARCHED_NODES = 4096 };

// A rule is tried at every link of a chain, and for that reason sees all of it only near its top.
enum { LONGEST_INNER_CHAIN = 64 };

enum { FEW_OPERANDS = 32 };

static rw_node *node_of(rw_term value) {
    return value.kind == RW_TERM_VALUE ? value.value->node : NULL;
}

uint64_t rw_op_key(rw_term value) {
    const rw_node *node = node_of(value);
    if (!node || value.value->fed || node->invalid || !node->op->declaration)
        return 0;
    return node->op->declaration->key;
}

bool rw_op_has_trait(rw_term value, uint32_t trait) {
    return rw_op_key(value) && node_of(value)->op->declaration->traits & trait;
}

int rw_port_number(rw_term value) {
    return node_of(value) ? value.value->port : -1;
}

bool rw_is_constant(rw_term value) {
    return node_of(value) && value.value->facts.constant;
}

int rw_operand_count(rw_term value) {
    const rw_node *node = node_of(value);
    int count = node ? node->input_count : 0;
    while (count > 0 && !node->inputs[count - 1].value)
        count--;
    return count;
}

rw_term rw_operand(rw_term value, int index) {
    const rw_node *node = node_of(value);
    return rw_value_term(node && index >= 0 && index < node->input_count ? node->inputs[index].value
                                                                         : NULL);
}

rw_term rw_operands(rw_scope *scope, rw_term value) {
    int count = rw_operand_count(value);
    rw_term *items = RW_NEW(scope->scratch, rw_term, count);
    for (int i = 0; i < count; i++)
        items[i] = rw_operand(value, i);
    return rw_list_term(items, count);
}

// -1 for a variadic port whose length the node's attributes do not state.
static int64_t stated_width(const rw_node *node, const rw_port_declaration *port) {
    if (!port->variadic)
        return 1;
    const char *name = port->count_attr ? port->count_attr : port->type_attr;
    const rw_attr *attr = name ? rw_find_attr(node->attrs, node->attr_count, name) : NULL;
    if (attr && attr->is_list)
        return attr->count;
    return attr && attr->kind == RW_ATTR_INT && attr->i <= INT32_MAX ? attr->i : -1;
}

// Lists of no stated length take what is left: in equal parts if one attribute counts them all,
// and otherwise the first takes it all.
static int64_t port_width(const rw_node *node, int left, int port) {
    const rw_op_declaration *declared = node->op->declaration;
    const rw_port_declaration *own = &declared->operands[port];
    int64_t width = stated_width(node, own), spare = left, sharers = 1;
    for (int i = port + 1; width < 0 && i < declared->operand_count; i++) {
        const rw_port_declaration *later = &declared->operands[i];
        if (stated_width(node, later) >= 0)
            spare -= stated_width(node, later);
        else if (own->count_attr && later->count_attr)
            sharers += !strcmp(own->count_attr, later->count_attr);
    }
    return width >= 0 ? width : spare > 0 ? spare / sharers : 0;
}

rw_port_span rw_operand_span(const rw_node *node, int total, int port) {
    rw_port_span span = {0, 0};
    for (int i = 0; i <= port; i++) {
        span.first += span.count;
        int64_t width = port_width(node, total - span.first, i);
        span.count = width < total - span.first ? (int)width : total - span.first;
    }
    return span;
}

rw_term rw_declared_operand(rw_scope *scope, rw_term self, rw_term operands, int index) {
    (void)scope;
    const rw_node *node = self.value->node;
    rw_port_span span = rw_operand_span(node, operands.count - node->capture_count, index);
    if (node->op->declaration->operands[index].variadic)
        return span.count ? rw_list_term(operands.items + span.first, span.count) : RW_EMPTY_LIST;
    return span.count ? operands.items[span.first] : RW_NONE;
}

rw_term rw_output(rw_term value, int port) {
    RW_PASS_ON(value);
    if (value.kind == RW_TERM_LIST && port >= 0 && port < value.count)
        return value.items[port];
    rw_node *node = node_of(value);
    return node && port >= 0 && port < node->output_count ? rw_value_term(&node->outputs[port])
                                                          : rw_undecided("there is no such output");
}

static bool is_built(const rw_scope *scope, const rw_node *node) {
    for (size_t i = scope->trail.count; i--;)
        if (scope->trail.items[i].kind == RW_BUILT && scope->trail.items[i].node == node)
            return true;
    return false;
}

rw_term rw_wanted_output(rw_scope *scope, rw_term value, int port) {
    rw_node *node = node_of(value);
    if (node && port >= node->output_count && port < rw_op_output_room(node->op) &&
        is_built(scope, node)) {
        node->output_count = port + 1;
        if (!scope->complete(node, NULL))
            return rw_undecided("the new node cannot have that output");
    }
    return rw_output(value, port);
}

static bool is_link(rw_term value, rw_op_set *ops, bool is_top) {
    return ops(value) && value.value->port == 0 && (is_top || value.value->use_count == 1);
}

// The link that reads this one, or none. With `shares`, other nodes may read it too.
static rw_term link_above(rw_term link, rw_op_set *ops, bool shares) {
    for (const rw_use *use = link.value->uses; use && (shares || link.value->use_count == 1);
         use = use->next)
        if (use == use->user->inputs && use->user->output_count &&
            ops(rw_value_term(use->user->outputs)))
            return rw_value_term(use->user->outputs);
    return RW_NONE;
}

static bool is_deep_in_chain(rw_term link, rw_op_set *ops, bool shares) {
    for (int above = 0; above < LONGEST_INNER_CHAIN && node_of(link); above++)
        link = link_above(link, ops, shares);
    return node_of(link);
}

// No chain is longer than its graph, though shared links can go round a loop.
static rw_term chain(rw_scope *scope, rw_term value, rw_op_set *ops, bool shares) {
    int count = 0;
    for (rw_term link = value;
         is_link(link, ops, count == 0 || shares) &&
         (size_t)count < link.value->node->graph->node_count &&
         !(count == LONGEST_INNER_CHAIN && is_deep_in_chain(value, ops, shares));
         link = rw_operand(link, 0))
        count++;
    rw_term *links = RW_NEW(scope->scratch, rw_term, count);
    for (int i = count; i-- > 0; value = rw_operand(value, 0))
        links[i] = value;
    return rw_list_term(links, count);
}

rw_term rw_chain(rw_scope *scope, rw_term value, rw_op_set *ops) {
    return chain(scope, value, ops, false);
}

// For a search, which other readers do not stop.
RW_API rw_term rw_shared_chain(rw_scope *scope, rw_term value, rw_op_set *ops) {
    return chain(scope, value, ops, true);
}

rw_term rw_tree_leaves(rw_scope *scope, rw_term value, rw_op_set *ops, bool enters) {
    rw_term leaves = RW_EMPTY_LIST;
    rw_stack waiting = {0};
    rw_stack_push(scope, &waiting, value);
    for (bool is_top = true; waiting.count; is_top = false) {
        rw_term next = waiting.items[--waiting.count];
        if (!is_link(next, ops, is_top)) {
            rw_list_push(scope, &leaves, next);
            continue;
        }
        if (enters)
            rw_enter(scope, next);
        for (int i = rw_operand_count(next); i-- > 0;)
            rw_stack_push(scope, &waiting, rw_operand(next, i));
    }
    return leaves;
}

bool rw_is_inside_tree(rw_term value, rw_op_set *ops) {
    if (!node_of(value) || value.value->use_count != 1)
        return false;
    rw_node *user = value.value->uses->user;
    return user->output_count && is_link(rw_value_term(user->outputs), ops, true);
}

// Nodes that the rule itself has built so far do not count as readers. New uses come first.
RW_FUNCTION(readers, rw_term value) {
    int64_t count = value.value->use_count;
    for (const rw_use *use = value.value->uses;
         use && scope->first_built && use->user->id >= scope->first_built->id; use = use->next)
        count--;
    return rw_int_term(count);
}

RW_FUNCTION(is_fetched, rw_term value) {
    return rw_bool_term(value.value->result_count);
}

RW_FUNCTION(sole, rw_term value) {
    return rw_bool_term(!value.value->result_count && rw_fn_readers(scope, value).integer == 1);
}

static rw_term is_noticed(rw_scope *scope, rw_term value, bool last_digit) {
    return scope->notices ? rw_bool_term(scope->notices(scope, value.value, last_digit))
                          : rw_undecided("only a rule can ask what later nodes notice");
}

RW_FUNCTION(is_rounded, rw_term value) {
    return is_noticed(scope, value, true);
}

RW_FUNCTION(shows_sign_of_zero, rw_term value) {
    return is_noticed(scope, value, false);
}

static int compare_places(const void *left, const void *right) {
    const rw_node *a = ((const rw_term *)left)->value->node;
    const rw_node *b = ((const rw_term *)right)->value->node;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

RW_FUNCTION(consumers, rw_term value) {
    rw_map seen = {.arena = scope->scratch};
    for (size_t i = 0; i < scope->trail.count; i++)
        if (scope->trail.items[i].kind == RW_BUILT)
            rw_map_put(&seen, scope->trail.items[i].node, NULL);
    rw_term users = RW_EMPTY_LIST;
    RW_EACH_USE (use, value.value) {
        if (use->user->output_count && rw_map_put(&seen, use->user, NULL))
            rw_list_push(scope, &users, rw_value_term(use->user->outputs));
    }
    if (users.count > 1)
        qsort((void *)users.items, users.count, sizeof(rw_term), compare_places);
    return users;
}

// A guard on each operand of a wide node may ask this of the node itself.
RW_FUNCTION(operands, rw_term value) {
    const rw_node *node = value.value->node;
    if (node->input_count < FEW_OPERANDS ||
        (scope->widest && node->input_count < scope->widest->input_count))
        return rw_operands(scope, value);
    if (node != scope->widest)
        scope->widest_operands = rw_operands(scope, value);
    scope->widest = node;
    return scope->widest_operands;
}

RW_FUNCTION(outputs, rw_term value) {
    rw_term outputs = RW_EMPTY_LIST;
    for (int port = 0; port < value.value->node->output_count; port++)
        rw_list_push(scope, &outputs, rw_output(value, port));
    return outputs;
}

RW_FUNCTION(port, rw_term value) {
    return rw_int_term(value.value->port);
}

RW_FUNCTION(depends_on, rw_term a, rw_term b) {
    rw_map seen = {.arena = scope->scratch};
    rw_stack waiting = {0};
    rw_stack_push(scope, &waiting, a);
    while (waiting.count) {
        rw_term next = waiting.items[--waiting.count];
        const rw_node *node = node_of(next);
        if (node == b.value->node)
            return rw_bool_term(true);
        if (!node || !rw_map_put(&seen, node, NULL))
            continue;
        if (seen.count > MAX_SEARCHED_NODES)
            return rw_undecided("too many nodes lie before it to search");
        for (int i = 0; i < node->input_count; i++)
            rw_stack_push(scope, &waiting, rw_operand(next, i));
        for (int i = 0; i < node->control_count; i++)
            rw_stack_push(scope, &waiting, rw_value_term(node->controls[i].value));
    }
    return rw_bool_term(false);
}
