#include "rewrite/sensitivity.h"

#include "graph/compact.h"
#include "graph/op_ids.h"
#include "ops/composite.h"
#include "terms/term.h"

#include <math.h>
#include <string.h>

// A list or a handle may hold floats.
static bool may_hold_floats(const rw_value *value) {
    return value && !rw_dtype_is_integer(value->facts.dtype) && value->facts.dtype != RW_BOOL &&
           value->facts.dtype != RW_STRING;
}

static bool may_be_float(const rw_value *value) {
    return may_hold_floats(value) && value->facts.dtype < RW_FOREIGN;
}

static unsigned matters_of(const rw_sensitivities *facts, const rw_node *node) {
    return node->id < facts->capacity ? facts->matters[node->id] : 0;
}

static void mark(rw_sensitivities *facts, const rw_value *value, unsigned matters) {
    if (!may_hold_floats(value) || !(matters & ~matters_of(facts, value->node)))
        return;
    if (value->node->id >= facts->capacity) {
        size_t capacity = (size_t)facts->graph->id_limit * 3 / 2 + 16;
        uint8_t *grown = memset(rw_block_alloc(facts->arena, capacity, 1), 0, capacity);
        if (facts->capacity)
            memcpy(grown, facts->matters, facts->capacity);
        rw_block_free(facts->matters);
        facts->matters = grown;
        facts->capacity = capacity;
    }
    facts->matters[value->node->id] |= (uint8_t)matters;
    RW_PUSH(facts->arena, facts->pending, value->node);
}

// ---- One op

static bool makes_integers(const rw_node *node) {
    for (int port = 0; port < node->output_count; port++) {
        const rw_value *output = &node->outputs[port];
        if ((output->use_count || node->output_count == 1) &&
            (!output->facts.dtype || !may_hold_floats(output)))
            return true;
    }
    return false;
}

// What is stored, or sent away, may be read by anything.
static bool swallows_operands(const rw_node *node) {
    return !node->output_count && (node->op->traits & RW_STATEFUL);
}

// What a capture stands for, as a map's epsilon does; or else the value itself.
static const rw_value *captured(const rw_sensitivities *facts, const rw_value *value) {
    enum { MOST_SEARCHED = 32 };
    const rw_node *owner = facts->owner;
    for (int back = 1; owner && back <= owner->capture_count && back <= MOST_SEARCHED; back++)
        if (facts->graph->parameters.items[facts->graph->parameters.count - (size_t)back] == value)
            return owner->inputs[owner->input_count - back].value;
    return value;
}

// The one number that all elements of a constant are, or else 0.
static double number_of(const rw_sensitivities *facts, const rw_value *value) {
    value = captured(facts, value);
    const rw_tensor *tensor = value ? value->facts.constant : NULL;
    return tensor && tensor->dtype < RW_BOOL && rw_tensor_is_uniform(tensor)
               ? rw_tensor_real(tensor, 0)
               : 0;
}

// The number that a sum of two adds or takes away, or else 0.
static double shift_of(const rw_sensitivities *facts, const rw_node *node) {
    if (!(node->op->traits & RW_ADDS) || node->input_count != 2)
        return 0;
    double second = number_of(facts, node->inputs[1].value);
    return second != 0 ? second : number_of(facts, node->inputs[0].value);
}

// Adding 12582912 leaves a float32 no fraction, which is how some graphs round.
static bool rounds_by_adding(const rw_sensitivities *facts, const rw_node *node) {
    double shift = fabs(shift_of(facts, node));
    if (shift == 0 || !rw_dtype_is_float(node->outputs->facts.dtype))
        return false;
    double last_digit = shift * rw_dtype_epsilon(node->outputs->facts.dtype);
    return last_digit >= 0.5 && last_digit <= 2;
}

static bool is_singular_in(const rw_sensitivities *facts, const rw_node *node, int operand) {
    if (node->op->traits & RW_MULTIPLIES)
        return operand == node->input_count - 1;
    double exponent = node->input_count == 2 ? number_of(facts, node->inputs[1].value) : 0;
    return exponent <= 0 || exponent != floor(exponent);
}

// A composition does all that its parts do.
static uint64_t traits_of(const rw_node *node) {
    uint64_t traits = node->op->traits;
    if (node->op->key != RW_OP__UnaryOpsComposition)
        return traits;
    const rw_attr *names = rw_node_list(node, "op_names", RW_ATTR_STRING);
    for (int i = 0; i < names->count; i++) {
        const rw_op *part = rw_context_find_op(node->graph->module->context, RW_TF_DIALECT,
                                               names->strings[i].data, 0);
        traits |= part ? part->traits : RW_DISCONTINUOUS | RW_SINGULAR;
    }
    return traits;
}

static unsigned matters_to_op(const rw_sensitivities *facts, const rw_node *node, int operand) {
    uint64_t traits = traits_of(node);
    if (!may_be_float(node->inputs[operand].value) || (traits & RW_OVERLOOKS_DIGITS))
        return 0;
    bool steps = (traits & RW_DISCONTINUOUS) || (operand && (traits & RW_SAMPLES)) ||
                 makes_integers(node) || swallows_operands(node) || rounds_by_adding(facts, node);
    bool jumps = (traits & RW_SINGULAR) && is_singular_in(facts, node, operand);
    return (steps ? RW_DIGIT_MATTERS : 0) | (jumps ? RW_SIGN_MATTERS : 0);
}

static bool subtracts(const rw_sensitivities *facts, const rw_node *node) {
    return node->op->key == RW_OP_Sub || node->op->key == RW_OP_onnx_Sub ||
           shift_of(facts, node) < 0;
}

// The last digits of its terms decide the sign of a difference, as in Sqrt(1 - Square(x)). A
// positive shift is there to keep a sum from zero.
static unsigned handed_back(const rw_sensitivities *facts, const rw_node *node) {
    unsigned matters = matters_of(facts, node);
    if ((matters & RW_SIGN_MATTERS) && subtracts(facts, node))
        return RW_ALL_MATTERS;
    if ((node->op->traits & RW_HIDES_SIGN) || shift_of(facts, node) != 0)
        matters &= ~RW_SIGN_MATTERS;
    return node->op->traits & RW_OVERLOOKS_DIGITS && makes_integers(node) ? 0 : matters;
}

// ---- Graphs inside a node

// Only its meaning tells what such an op does.
static bool is_defined_by_meaning(const rw_op *op) {
    return op->is_user_op && op->declaration->rules && op->declaration->rules->meaning;
}

static bool has_inside(const rw_node *node) {
    for (int i = 0; i < node->attr_count; i++)
        if (node->attrs[i].kind >= RW_ATTR_GRAPH)
            return true;
    return !node->op->declaration || is_defined_by_meaning(node->op);
}

// What the graphs inside a node ask of its operands.
typedef struct inside {
    bool is_known;
    unsigned formals;  // A loop mixes these, so they are not told apart.
    uint8_t *captures; // One for each.
} inside;

static void settle(rw_sensitivities *facts);

static void look_into(const rw_sensitivities *outer, const rw_graph *graph, const rw_node *owner,
                      inside *found) {
    int capture_count = owner ? owner->capture_count : 0;
    found->is_known = true;
    if (!graph || outer->depth > RW_DEEPEST_GRAPH ||
        graph->parameters.count < (size_t)capture_count) {
        found->formals = RW_ALL_MATTERS;
        return;
    }
    rw_sensitivities facts = {rw_arena_child(outer->arena), graph, outer->library,
                              .depth = outer->depth + 1, .owner = owner};
    RW_EACH_NODE (node, graph)
        rw_note_sensitivity(&facts, node);
    settle(&facts);
    size_t formal_count = graph->parameters.count - (size_t)capture_count;
    for (size_t i = 0; i < graph->parameters.count; i++) {
        unsigned matters = matters_of(&facts, graph->parameters.items[i]->node);
        if (i < formal_count)
            found->formals |= matters;
        else
            found->captures[i - formal_count] |= (uint8_t)matters;
    }
    rw_arena_free(facts.arena);
}

// A function that calls itself meets the worst case there.
static unsigned matters_to_function(const rw_sensitivities *facts, rw_function *function) {
    if (!function->weighed) {
        inside found = {0};
        function->weighed = true;
        function->parameters_matter = RW_ALL_MATTERS;
        look_into(facts, function->graph, NULL, &found);
        function->parameters_matter = (uint8_t)found.formals;
    }
    return function->parameters_matter;
}

// The result's `captures` is a block.
static inside inside_of(const rw_sensitivities *facts, const rw_node *node) {
    inside found = {0};
    if (!has_inside(node))
        return found;
    size_t captures = (size_t)node->capture_count;
    found.captures = memset(rw_block_alloc(facts->arena, captures + 1, 1), 0, captures);
    for (int i = 0; i < node->attr_count; i++) {
        rw_graph *const *nested;
        for (int j = 0, count = rw_attr_graphs(&node->attrs[i], &nested); j < count; j++)
            look_into(facts, nested[j], node, &found);
    }
    rw_functions called = {0};
    rw_list_references(facts->library, node, &called);
    for (size_t i = 0; i < called.count; i++)
        found.formals |= matters_to_function(facts, called.items[i]);
    found.is_known |= called.count || !node->op->declaration;
    rw_block_free((void *)called.items);
    if (!node->op->declaration && !rw_callee(facts->library, node))
        found.formals = RW_ALL_MATTERS;
    if (!found.is_known && is_defined_by_meaning(node->op)) {
        rw_arena *arena = rw_arena_child(facts->arena);
        look_into(facts, rw_meaning_of(node, arena), NULL, &found);
        rw_arena_free(arena);
    }
    return found;
}

static unsigned matters_to(const rw_sensitivities *facts, const rw_node *node, const inside *found,
                           int operand) {
    int capture = operand - (node->input_count - node->capture_count);
    if (!found->is_known)
        return matters_to_op(facts, node, operand);
    return node->op->traits & RW_OVERLOOKS_DIGITS
               ? 0
               : found->formals | (capture >= 0 ? found->captures[capture] : 0);
}

// ---- The whole graph

static void mark_what_it_asks(rw_sensitivities *facts, const rw_node *node) {
    inside found = inside_of(facts, node);
    for (int i = 0; i < node->input_count; i++)
        mark(facts, node->inputs[i].value, matters_to(facts, node, &found, i));
    rw_block_free(found.captures);
}

// An Einsum of one operand multiplies nothing.
static void hand_back(rw_sensitivities *facts, const rw_node *node) {
    bool multiplies = (node->op->traits & RW_COSTLY) && node->input_count >= RW_FACTOR_COUNT;
    unsigned back = handed_back(facts, node);
    for (int i = multiplies ? RW_FACTOR_COUNT : 0; i < node->input_count; i++)
        mark(facts, node->inputs[i].value, back);
}

// A node's graphs are looked into only when it is noted. Doing so for each fact that it takes would
// multiply the time at each level of nesting.
static void settle(rw_sensitivities *facts) {
    while (facts->noted.count) {
        const rw_node *node = facts->noted.items[--facts->noted.count];
        if (node->removed)
            continue;
        mark_what_it_asks(facts, node);
        hand_back(facts, node);
    }
    while (facts->pending.count) {
        const rw_node *node = facts->pending.items[--facts->pending.count];
        if (!node->removed)
            hand_back(facts, node);
    }
}

void rw_forget_sensitivities(rw_sensitivities *facts, unsigned of_results) {
    if (facts->capacity)
        memset(facts->matters, 0, facts->capacity);
    facts->noted.count = facts->pending.count = 0;
    const rw_node *results = facts->graph->results;
    for (int i = 0; of_results && i < results->input_count; i++)
        mark(facts, results->inputs[i].value, of_results);
}

void rw_note_sensitivity(rw_sensitivities *facts, const rw_node *node) {
    if (node->input_count &&
        ((traits_of(node) & (RW_DISCONTINUOUS | RW_SAMPLES | RW_SINGULAR)) || !node->output_count ||
         makes_integers(node) || has_inside(node) || rounds_by_adding(facts, node)))
        RW_PUSH(facts->arena, facts->noted, node);
}

void rw_pass_sensitivity(rw_sensitivities *facts, const rw_value *old,
                         const rw_value *replacement) {
    if (old->port != RW_CONTROL_PORT)
        mark(facts, replacement, matters_of(facts, old->node));
}

unsigned rw_what_matters(rw_sensitivities *facts, const rw_value *value) {
    settle(facts);
    return may_hold_floats(value) ? matters_of(facts, value->node) : 0;
}

unsigned rw_what_matters_to(rw_sensitivities *facts, const rw_node *node, int operand) {
    inside found = inside_of(facts, node);
    unsigned matters = matters_to(facts, node, &found, operand);
    rw_block_free(found.captures);
    return may_hold_floats(node->inputs[operand].value) ? matters : 0;
}

unsigned rw_what_matters_inside(rw_sensitivities *facts, const rw_node *node) {
    inside found = inside_of(facts, node);
    rw_block_free(found.captures);
    return found.formals;
}

// A loop's results are its next turn's parameters.
unsigned rw_what_matters_of_bodies(rw_sensitivities *facts, const rw_node *node) {
    settle(facts);
    return matters_of(facts, node) | rw_what_matters_inside(facts, node);
}
