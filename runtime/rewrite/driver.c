// Rewriting a module. Each graph goes through rounds until one changes nothing. A round starts from
// the nodes alone, with nothing remembered, so the last one is what a new run on the saved file
// would do.
#include "graph/op_ids.h"
#include "rewrite/inline.h"
#include "rewrite/match.h"

#include <string.h>

// Over the whole module. Only a branch inside another needs a pass of its own.
enum { MOST_PASSES = 4 * RW_DEEPEST_GRAPH };

static bool holds_graphs(const rw_node *node) {
    return node->capture_count && !rw_op_is_base(node->op);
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
    // A closed target's own rules should see an op before its meaning takes it apart.
    bool lowers_last = job->selection->is_closed;
    if (changes == job->changes && !lowers_last)
        rw_run_phase(rewriter, RW_LOWER);
    if (changes == job->changes)
        for (int phase = RW_LOWER + 1; phase < RW_PHASE_COUNT; phase++)
            rw_run_phase(rewriter, phase);
    if (changes == job->changes && lowers_last)
        rw_run_phase(rewriter, RW_LOWER);
}

static bool run_round(rw_rewriter *rewriter) {
    rw_job *job = rewriter->job;
    rw_graph *graph = rewriter->graph;
    size_t changes = job->changes;
    if (job->module->dialect->nests_graphs)
        RW_EACH_NODE (node, graph)
            if (holds_graphs(node))
                rw_trim_captures(job, node);
    if (!rw_start_round(rewriter))
        return false;
    rw_tidy_all(rewriter);
    run_steps(rewriter);
    if (changes == job->changes && job->passes[RW_PASS_SCOPED] && graph == job->module->main &&
        job->module->dialect->has_control_edges)
        rw_allocate_in_scopes(rewriter);
    if (rewriter->colocates)
        rw_repair_colocation(rewriter);
    return true;
}

// A graph that waits to be rewritten.
typedef struct task {
    rw_graph *graph;
    int depth;
    unsigned results_matter;
} task;

// One pass over all graphs. Each comes after those that hold or call it, since they tell what
// matters of its results.
typedef struct module_pass {
    rw_job *job;
    rw_library library;
    RW_ARRAY(task) tasks;
    size_t graph_count;
} module_pass;

static void pass_on_to_bodies(module_pass *pass, rw_rewriter *rewriter, const rw_node *node) {
    rw_graphs nested = {0};
    rw_functions called = {0};
    rw_list_nested(node, pass->library.arena, &nested);
    rw_list_references(&pass->library, node, &called);
    if (nested.count && !rw_op_is_base(node->op))
        rw_declare_captures(node);
    unsigned matters = nested.count || called.count
                           ? rw_what_matters_of_bodies(&rewriter->sensitivities, node)
                           : 0;
    for (size_t i = nested.count; i--;)
        RW_PUSH(pass->library.arena, pass->tasks,
                (task){nested.items[i], rewriter->depth + 1, matters});
    for (size_t i = 0; i < called.count; i++)
        called.items[i]->results_matter |= (uint8_t)matters;
    rw_block_free((void *)nested.items);
    rw_block_free((void *)called.items);
}

static bool rewrite_graph(module_pass *pass, task next) {
    rw_job *job = pass->job;
    rw_graph *graph = next.graph;
    bool function = !job->module->dialect->nests_graphs && graph != job->module->main;
    rw_arena *arena = rw_arena_child(job->arena);
    rw_rewriter rewriter = {.job = job,
                            .graph = graph,
                            .arena = arena,
                            .names_results = !function && job->module->dialect->names_results,
                            .keeps_effects = function,
                            .depth = next.depth,
                            .first_node_count = graph->node_count,
                            .results_matter = next.results_matter,
                            .sensitivities = {arena, graph, .library = &pass->library}};
    rewriter.matcher = rw_matcher_new(&rewriter);
    if (job->observer && rw_graph_sort(graph, NULL))
        rw_rehearse(&rewriter);
    bool sound = true;
    for (size_t changes = SIZE_MAX; sound && changes != job->changes;) {
        changes = job->changes;
        sound = run_round(&rewriter);
    }
    if (sound && (rewriter.branches || job->module->functions.count))
        RW_EACH_NODE (node, graph)
            pass_on_to_bodies(pass, &rewriter, node);
    if (sound && job->selection->is_closed)
        rw_count_leftovers(&rewriter);
    rw_arena_free(arena);
    return sound;
}

// Takes the innermost graphs first, so that a rule which nests them without end soon shows.
static bool rewrite_with_nested(module_pass *pass, rw_graph *graph, unsigned results_matter) {
    RW_PUSH(pass->library.arena, pass->tasks, (task){graph, 0, results_matter});
    for (; pass->tasks.count; pass->graph_count++)
        if (!rewrite_graph(pass, pass->tasks.items[--pass->tasks.count]))
            return false;
    return true;
}

bool rw_rewrite_alone(rw_job *job, rw_graph *graph) {
    module_pass pass = {job, .library.arena = rw_arena_child(job->arena)};
    bool sound = rewrite_with_nested(&pass, graph, 0);
    rw_arena_free(pass.library.arena);
    return sound;
}

// The callees of a function that is left as it is must reckon with anything.
static bool rewrite_function(module_pass *pass, rw_function *function) {
    if (!rw_is_polymorphic(function->graph))
        return rewrite_with_nested(pass, function->graph,
                                   function->callers_left ? RW_ALL_MATTERS
                                                          : function->results_matter);
    for (size_t i = 0; i < function->callees.count; i++)
        function->callees.items[i]->results_matter = RW_ALL_MATTERS;
    pass->graph_count++;
    return true;
}

static bool rewrite_each_graph(module_pass *pass) {
    rw_functions functions = rw_callers_first(&pass->library, pass->job->module);
    if (!rewrite_with_nested(pass, pass->job->module->main, 0))
        return false;
    for (size_t i = 0; i < functions.count; i++)
        if (!rewrite_function(pass, functions.items[i]))
            return false;
    return true;
}

// Rewriting one graph can let another be inlined, dropped or rewritten further. The first pass also
// has to assume the worst of graphs whose dtypes it has yet to infer.
static bool rewrite_graphs(rw_job *job) {
    for (int count = 1;; count++) {
        size_t changes = job->changes;
        if (job->passes[RW_PASS_INLINE])
            rw_inline(job);
        job->changes += rw_drop_unused_functions(job->module);
        module_pass pass = {job, .library = rw_library_of(job->module, rw_arena_child(job->arena))};
        job->leftovers.count = 0;
        bool sound = rewrite_each_graph(&pass);
        rw_arena_free(pass.library.arena);
        if (!sound || pass.graph_count == 1 || (count > 1 && changes == job->changes))
            return sound;
        job->overdue = count > MOST_PASSES / 2;
        if (count > MOST_PASSES)
            rw_report_loop(job, job->module->main->last);
    }
}

static bool partition(rw_job *job) {
    // The host can run what the target lacks, but only if the file can hold it.
    for (size_t i = 0; i < job->leftovers.count; i++)
        if (job->leftovers.items[i].op->declaration && rw_op_is_base(job->leftovers.items[i].op))
            return rw_report_leftovers(job);
    rw_rewriter rewriter = {.job = job, .graph = job->module->main, .arena = job->arena};
    rewriter.matcher = rw_matcher_new(&rewriter);
    return rw_partition(&rewriter);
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
                                        node->op->key == RW_OP_PlaceholderWithDefault))
            rw_graph_add_parameter(graph, node->outputs);
}

static const rw_report *rewrite_module(rw_job *job) {
    rw_graph *graph = job->module->main;
    job->arena = rw_arena_child(job->module->arena);
    job->scratch = rw_arena_child(job->arena);
    job->stored_bytes = job->module->stored_bytes;
    if (!rw_select(job) || !rw_graph_assume_fetches(graph, job->error))
        return NULL;
    job->module->definitions.count = 0;
    size_t nodes_before = count_nodes(job), feeds = graph->parameters.count;
    if (!feeds)
        assume_feeds(graph);
    if (!rewrite_graphs(job) ||
        !(job->passes[RW_PASS_PARTITION] ? partition(job) : rw_report_leftovers(job)))
        return NULL;
    rw_graph_keep_parameters(graph, feeds);
    rw_module_collect(job->module);
    if (job->passes[RW_PASS_DEFINE] && !rw_define_ops(job))
        return NULL;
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
