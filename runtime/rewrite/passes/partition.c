// Gathering the nodes that a closed target runs into functions. A node's stage is how often the
// longest path to it leaves the target and comes back. The nodes of one stage form a region: no
// path leads out of it and in again, and no fewer regions would do.
#include "rewrite/match.h"

#include <string.h>

enum { BEFORE_ALL = -1 };

typedef struct placing {
    int stage;
    bool is_inside;
    rw_node *copy;       // In its region's function.
    rw_value **imported; // For each output: its parameter in the region `importer`.
    int importer;
} placing;

typedef struct region {
    rw_rewriter *rewriter;
    placing *places; // By node id.
    size_t place_count;
    int stage;
    rw_graph *function;
    rw_values operands, results;
} region;

// Data stays outside, and so does a node with subgraphs, which read values by their outer names.
static bool belongs_inside(rw_matcher *matcher, const rw_node *node) {
    for (int i = 0; i < node->attr_count; i++)
        if (node->attrs[i].kind == RW_ATTR_GRAPH)
            return false;
    return node->input_count && !rw_node_is_fed(node) && !rw_op_is_base(node->op) &&
           rw_is_permitted(matcher, node);
}

static int place_nodes(rw_rewriter *rewriter, placing *places) {
    int stage_count = 0;
    RW_EACH_NODE (node, rewriter->graph) {
        placing *own = &places[node->id];
        own->is_inside = belongs_inside(rewriter->matcher, node);
        own->stage = own->is_inside ? 0 : BEFORE_ALL;
        own->importer = BEFORE_ALL;
        for (int i = 0; i < node->input_count; i++) {
            if (!node->inputs[i].value)
                continue;
            const placing *earlier = &places[node->inputs[i].value->node->id];
            int stage = earlier->stage + (own->is_inside && !earlier->is_inside);
            own->stage = stage > own->stage ? stage : own->stage;
        }
        if (own->is_inside && own->stage >= stage_count)
            stage_count = own->stage + 1;
    }
    return stage_count;
}

static bool has_node(const region *part, const rw_node *node) {
    return node != node->graph->results && node->id < part->place_count &&
           part->places[node->id].is_inside && part->places[node->id].stage == part->stage;
}

static void copy_name(rw_value *copy, const rw_value *value) {
    if (value->name)
        rw_value_set_name(
            copy, rw_graph_intern(copy->node->graph, value->name->text, value->name->length));
}

// Regions are made from the last to the first, so an operand's node has a place.
static rw_value *value_inside(region *part, rw_value *value) {
    placing *source = &part->places[value->node->id];
    if (has_node(part, value->node))
        return &source->copy->outputs[value->port];
    if (source->importer != part->stage) {
        source->importer = part->stage;
        source->imported = RW_NEW(part->rewriter->arena, rw_value *, value->node->output_count);
    }
    if (!source->imported[value->port]) {
        source->imported[value->port] = rw_parameter_new(part->function, value->facts.dtype, NULL);
        copy_name(source->imported[value->port], value);
        RW_PUSH(part->rewriter->arena, part->operands, value);
    }
    return source->imported[value->port];
}

static bool is_read_outside(const region *part, const rw_value *value) {
    RW_EACH_USE (use, value)
        if (!has_node(part, use->user))
            return true;
    return false;
}

static void copy_into_function(region *part, rw_node *node) {
    rw_value **inputs = RW_NEW(part->rewriter->arena, rw_value *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = node->inputs[i].value ? value_inside(part, node->inputs[i].value) : NULL;
    rw_node *copy = part->places[node->id].copy = rw_node_clone_into(part->function, node);
    rw_node_set_inputs(copy, inputs, node->input_count);
    if (node->name)
        rw_node_set_name(copy,
                         rw_graph_intern(part->function, node->name->text, node->name->length));
    for (int port = 0; port < node->output_count; port++) {
        copy_name(&copy->outputs[port], &node->outputs[port]);
        if (!is_read_outside(part, &node->outputs[port]))
            continue;
        rw_graph_add_result(part->function, &copy->outputs[port]);
        RW_PUSH(part->rewriter->arena, part->results, &node->outputs[port]);
    }
}

static void replace_by_call(region *part, rw_nodes nodes, const char *name) {
    rw_graph *graph = part->rewriter->graph;
    rw_module *module = graph->module;
    part->function = rw_graph_new(module, module->arena);
    part->function->name = name;
    for (size_t i = 0; i < nodes.count; i++)
        copy_into_function(part, nodes.items[i]);
    rw_module_add_function(module, part->function);
    const rw_op *op = rw_module_op(module, rw_region_dialect(part->rewriter->job), name);
    rw_node *call = rw_node_new(graph, op, 0, (int)part->results.count);
    rw_node_set_inputs(call, part->operands.items, (int)part->operands.count);
    for (size_t port = 0; port < part->results.count; port++) {
        rw_value *old = part->results.items[port];
        call->outputs[port].facts = old->facts;
        rw_value_set_name(&call->outputs[port], old->name);
        rw_value_replace_uses(old, &call->outputs[port]);
    }
    for (size_t i = nodes.count; i--;)
        rw_node_remove(nodes.items[i]);
}

const char *rw_region_dialect(const rw_job *job) {
    return job->selection->targets[0];
}

// Those of an earlier partition keep their numbers.
static int count_regions(const rw_rewriter *rewriter) {
    int count = 0;
    RW_EACH_NODE (node, rewriter->graph)
        count += !strcmp(node->op->dialect, rw_region_dialect(rewriter->job));
    return count;
}

bool rw_partition(rw_rewriter *rewriter) {
    rw_graph *graph = rewriter->graph;
    size_t place_count = graph->id_limit;
    placing *places = RW_NEW(rewriter->arena, placing, place_count);
    int stage_count = place_nodes(rewriter, places), earlier = count_regions(rewriter);
    rw_nodes *stages = RW_NEW(rewriter->arena, rw_nodes, stage_count);
    RW_EACH_NODE (node, graph)
        if (places[node->id].is_inside)
            RW_PUSH(rewriter->arena, stages[places[node->id].stage], node);
    for (int stage = stage_count; stage--;) {
        region part = {rewriter, places, place_count, .stage = stage};
        rw_count_pass(rewriter->job, RW_PASS_PARTITION, stages[stage].items[0]);
        replace_by_call(&part, stages[stage],
                        rw_format(graph->module->arena, "Region%d", earlier + stage));
    }
    return rw_graph_sort(graph, rewriter->job->error);
}
