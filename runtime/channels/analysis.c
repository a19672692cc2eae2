// The walk, which hands each node to the function for its trait.
#include "channels/analysis.h"

#include "graph/compact.h"
#include "graph/op_ids.h"
#include "ops/evaluate.h"
#include "ops/infer.h"

#include <rwc/rewrite.h>

// Elements of compact constants, in all. Those past it pin their channels.
enum { MOST_EXPANDED = 64 << 20 };

static const struct {
    uint32_t traits;
    bool (*follow)(rw_analysis *analysis, rw_node *node);
} followers[] = {
    {RW_CONTRACTS, rw_follow_contraction},
    {RW_DEPTHWISE, rw_follow_depthwise},
    {RW_POOLS, rw_follow_pool},
    {RW_REDUCES, rw_follow_reduction},
    {RW_CONCATENATES, rw_follow_concatenation},
    {RW_REARRANGES, rw_follow_rearrangement},
    {RW_ELEMENTWISE | RW_CHANNELWISE, rw_follow_pointwise},
};

static bool is_plain(const rw_node *node) {
    for (int port = 1; port < node->output_count; port++)
        if (node->outputs[port].use_count)
            return false;
    return node->output_count && !node->invalid && !rw_node_is_fed(node) &&
           !(node->op->traits & (RW_STATEFUL | RW_CONTROL_FLOW));
}

// Parameters are often small computations, such as a spelled-out batch norm's. We need their values
// but do not fold them, since the scale inside is what says whether a channel lives.
static void evaluate_parameter(rw_analysis *analysis, rw_node *node) {
    if (!is_plain(node) || node->output_count != 1 || node->control_count ||
        node->outputs->facts.constant || !rw_can_evaluate(node->op))
        return;
    const rw_tensor **inputs =
        RW_NEW(analysis->arena, const rw_tensor *, (size_t)node->input_count);
    int64_t largest = 1 << 16;
    if (rw_value_start(node->outputs) &&
        node->outputs->facts.shape->count <= MOST_EXPANDED - analysis->expanded) {
        largest = node->outputs->facts.shape->count;
        analysis->expanded += largest;
    }
    for (int i = 0; i < node->input_count; i++) {
        inputs[i] = rw_operand_constant(node, i);
        if (!inputs[i])
            return;
        largest += rw_tensor_count(inputs[i]);
    }
    rw_facts *facts = &node->outputs->facts;
    if (facts->shape->count < 0 || facts->shape->count > largest || !rw_dtype_size(facts->dtype))
        return;
    rw_tensor *output =
        rw_graph_tensor(node->graph, facts->dtype, facts->shape->rank, facts->shape->dims);
    if (rw_evaluate_node(node, inputs, output, analysis->arena, NULL))
        facts->constant = output;
}

// Whether a reader of a shape, such as the slice that takes its batch size, misses one element.
static bool skips_element(rw_analysis *analysis, const rw_use *use, int element) {
    const rw_node *reader = use->user;
    const rw_facts *shape = &use->value->facts;
    if (reader == analysis->graph->results || reader->output_count != 1 || reader->invalid ||
        !reader->op->semantics || !(reader->op->traits & RW_REARRANGES) || use != reader->inputs)
        return false;
    const rw_tensor **inputs =
        RW_NEW(analysis->arena, const rw_tensor *, (size_t)reader->input_count);
    rw_tensor *marked = rw_tensor_new(analysis->arena, shape->dtype, 1, shape->shape->dims);
    rw_tensor_set_integer(marked, element, 1);
    inputs[0] = marked;
    for (int i = 1; i < reader->input_count; i++) {
        inputs[i] = rw_operand_constant(reader, i);
        if (!inputs[i])
            return false;
    }
    const rw_shape *result = reader->outputs->facts.shape;
    if (result->count < 0 || result->count > RW_MAX_RANK)
        return false;
    rw_tensor *picked = rw_tensor_new(analysis->arena, shape->dtype, result->rank, result->dims);
    bool skips = rw_evaluate_node(reader, inputs, picked, analysis->arena, NULL);
    for (int64_t i = 0; skips && i < result->count; i++)
        skips = !rw_tensor_integer(picked, i);
    return skips;
}

static bool reads_only_other_sizes(rw_analysis *analysis, const rw_node *node) {
    const rw_track *track = rw_operand_track(analysis, node, 0);
    if (!track || node->op->key != RW_OP_Shape || node->invalid)
        return false;
    RW_EACH_USE (use, node->outputs)
        if (!skips_element(analysis, use, track->axis))
            return false;
    return true;
}

static bool follow(rw_analysis *analysis, rw_node *node) {
    if (!is_plain(node) || node->outputs->facts.constant)
        return false;
    for (size_t i = 0; i < RW_COUNT(followers); i++)
        if (node->op->traits & followers[i].traits)
            return followers[i].follow(analysis, node);
    return false;
}

static void visit(rw_analysis *analysis, rw_node *node) {
    size_t trim_count = analysis->trims.count;
    if (follow(analysis, node)) {
        RW_PUSH(analysis->arena, analysis->tracks, analysis->track_by_node[node->id]);
        return;
    }
    analysis->track_by_node[node->id] = NULL;
    analysis->trims.count = trim_count;
    if (!reads_only_other_sizes(analysis, node))
        for (int i = 0; i < node->input_count; i++)
            rw_pin(analysis, rw_operand_track(analysis, node, i), node);
}

static void pin_results(rw_analysis *analysis) {
    const rw_node *results = analysis->graph->results;
    for (int i = 0; i < results->input_count; i++) {
        const rw_track *track = rw_operand_track(analysis, results, i);
        if (track)
            rw_pin(analysis, track, track->node);
    }
}

rw_analysis *rw_analyse_channels(rw_graph *graph, rw_error *error) {
    // Frozen graphs tie every weight to the output by control edges, which would keep the old ones.
    rw_rewrite_options tidying = {.only = "inline,identity,control"};
    if (!rw_graph_rewrite(graph, &tidying, error) || !rw_module_align_tensors(graph->module, error))
        return NULL;
    rw_arena *arena = rw_arena_child(graph->arena);
    rw_analysis *analysis = RW_NEW(arena, rw_analysis, 1);
    *analysis = (rw_analysis){.graph = graph, .arena = arena};
    analysis->track_by_node = RW_NEW(arena, rw_track *, graph->id_limit);
    RW_EACH_NODE (node, graph) {
        rw_infer_node(node, NULL);
        evaluate_parameter(analysis, node);
    }
    RW_EACH_NODE (node, graph)
        visit(analysis, node);
    pin_results(analysis);
    rw_find_groups(analysis);
    return analysis;
}
