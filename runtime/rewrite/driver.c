// Rewriting a module. Each graph goes through rounds until one changes nothing. A round starts from
// the nodes alone, with nothing remembered, so the last one is what a new run on the saved file
// would do.
#include "rewrite/inline.h"
#include "rewrite/match.h"

#include <string.h>

static bool holds_graphs(const rw_node *node) {
    return node->capture_count && strcmp(node->op->dialect, RW_TF_DIALECT) != 0;
}

// The first of these that changes anything ends the round, since the rest need fresh facts.
static void run_steps(rw_rewriter *rewriter) {
    const rw_job *job = rewriter->job;
    size_t changes = job->changes;
    if (job->passes[RW_PASS_BRANCHES] && rewriter->branches)
        rw_resolve_branches(rewriter);
    if (changes == job->changes && rewriter->has_scopes && job->native &&
        job->passes[RW_PASS_LOWER] && !job->passes[RW_PASS_SCOPED])
        rw_undo_scopes(rewriter);
    if (changes == job->changes)
        rw_run_phase(rewriter, RW_LOWER);
    if (changes == job->changes)
        for (int phase = RW_LOWER + 1; phase < RW_PHASE_COUNT; phase++)
            rw_run_phase(rewriter, phase);
}

static bool run_round(rw_rewriter *rewriter) {
    rw_job *job = rewriter->job;
    rw_graph *graph = rewriter->graph;
    size_t changes = job->changes;
    if (job->module->flavor == RW_ONNX)
        RW_EACH_NODE (node, graph)
            if (holds_graphs(node))
                rw_trim_captures(job, node);
    if (!rw_start_round(rewriter))
        return false;
    rw_tidy_all(rewriter);
    run_steps(rewriter);
    if (changes == job->changes && job->passes[RW_PASS_SCOPED] && graph == job->module->main &&
        job->module->flavor == RW_TENSORFLOW)
        rw_allocate_in_scopes(rewriter);
    if (rewriter->colocates)
        rw_repair_colocation(rewriter);
    return true;
}

static bool rewrite_graph(rw_job *job, rw_graph *graph) {
    bool function = job->module->flavor == RW_TENSORFLOW && graph != job->module->main;
    rw_rewriter rewriter = {.job = job,
                            .graph = graph,
                            .arena = rw_arena_child(job->arena),
                            .names_results = !function,
                            .keeps_effects = function};
    rw_start_matching(&rewriter);
    if (job->observer && rw_graph_sort(graph, NULL))
        rw_rehearse(&rewriter);
    bool sound = true;
    for (size_t changes = SIZE_MAX; sound && changes != job->changes;) {
        changes = job->changes;
        sound = run_round(&rewriter);
    }
    rw_arena_free(rewriter.arena);
    return sound;
}

// Leaves in `graphs` all that it has looked at.
static bool rewrite_each_graph(rw_job *job, rw_graphs *graphs) {
    rw_module *module = job->module;
    graphs->count = 0;
    RW_PUSH(job->arena, *graphs, module->main);
    for (size_t i = 0; i < module->functions.count; i++)
        RW_PUSH(job->arena, *graphs, module->functions.items[i]);
    for (size_t i = 0; i < graphs->count; i++) {
        rw_graph *graph = graphs->items[i];
        if (graph != module->main && rw_is_polymorphic(graph))
            continue;
        if (!rewrite_graph(job, graph))
            return false;
        for (rw_node *node = graph->first; node && module->flavor == RW_ONNX; node = node->next) {
            if (holds_graphs(node))
                rw_declare_captures(node);
            rw_list_nested(node, job->arena, graphs);
        }
    }
    return true;
}

// Rewriting one graph can let another be inlined, dropped or rewritten further.
static bool rewrite_graphs(rw_job *job) {
    rw_graphs graphs = {0};
    for (size_t changes = SIZE_MAX; changes != job->changes && graphs.count != 1;) {
        changes = job->changes;
        if (job->passes[RW_PASS_INLINE])
            rw_inline(job);
        job->changes += rw_drop_unused_functions(job->module);
        if (!rewrite_each_graph(job, &graphs))
            return false;
    }
    return true;
}

static size_t count_nodes(rw_job *job) {
    rw_graphs graphs = {0};
    rw_list_graphs(job->module->main, job->arena, &graphs);
    for (size_t i = 0; i < job->module->functions.count; i++)
        rw_list_graphs(job->module->functions.items[i], job->arena, &graphs);
    size_t count = 0;
    for (size_t i = 0; i < graphs.count; i++)
        count += graphs.items[i]->node_count;
    return count;
}

// With no feeds named, the caller may mean to feed any placeholder.
static void assume_feeds(rw_graph *graph) {
    RW_EACH_NODE (node, graph)
        if (node->output_count == 1 && (node->op == graph->module->context->placeholder ||
                                        rw_op_is(node->op, "PlaceholderWithDefault")))
            rw_graph_add_parameter(graph, node->outputs);
}

static const rw_report *rewrite_module(rw_job *job) {
    rw_graph *graph = job->module->main;
    job->arena = rw_arena_child(job->module->arena);
    job->scratch = rw_arena_child(job->arena);
    job->stored_bytes = job->module->stored_bytes;
    if (!rw_select(job) || !rw_graph_assume_fetches(graph, job->error))
        return NULL;
    size_t nodes_before = count_nodes(job), feeds = graph->parameters.count;
    if (!feeds)
        assume_feeds(graph);
    if (!rewrite_graphs(job))
        return NULL;
    rw_graph_keep_parameters(graph, feeds);
    rw_module_collect(job->module);
    return rw_make_report(job, nodes_before, count_nodes(job));
}

const rw_report *rw_rewrite_as(rw_job *job) {
    const rw_report *report = NULL;
    bool done = RW_TRY(job->module->arena, job->error, report = rewrite_module(job));
    rw_arena_free(job->arena);
    return done ? report : NULL;
}

const rw_report *rw_graph_rewrite(rw_graph *graph, const rw_rewrite_options *options,
                                  rw_error *error) {
    rw_job job = {.module = graph->module, .error = error};
    if (options)
        job.options = *options;
    return rw_rewrite_as(&job);
}
