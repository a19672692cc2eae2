// All graphs are inferred first, each after those that hold or call it, since it learns its
// parameters from them. Then each is restated and matched.
#include "finding/find.h"

#include "finding/stated.h"
#include "formats/protobuf/decoder.h"
#include "ops/infer.h"
#include "rewrite/match.h"

#include <stdlib.h>
#include <string.h>

typedef struct site {
    const char *place;
    // What its last parameters stand for. An item is NULL where callers disagree.
    const rw_facts **given;
    int given_count;
    bool is_called;
    bool is_instance; // Of an ONNX function, which the file holds once.
    rw_rewriter rewriter;
} site;

typedef struct finder {
    rw_matcher matcher; // First, since a scope's driver is taken for one.
    rw_search *search;
    rw_job job;
    rw_library library;
    site *functions; // As in the library.
    RW_ARRAY(site *) sites;
    const site *current;
    rw_table reported; // Of rw_bytes.
    rw_table siblings; // Nodes that are in a group which has been reported.
} finder;

// ---- Inferring

static bool say_the_same(const rw_facts *a, const rw_facts *b) {
    return a && b && a->dtype == b->dtype && a->shape == b->shape && a->constant == b->constant;
}

static void pass_operands(finder *self, site *to, const rw_node *node, int count) {
    if (!to->is_called) {
        to->given = RW_NEW(self->job.arena, const rw_facts *, (size_t)count);
        to->given_count = count;
    }
    for (int i = 0; i < to->given_count; i++) {
        const rw_value *operand =
            count == to->given_count ? node->inputs[node->input_count - count + i].value : NULL;
        const rw_facts *facts = operand ? &operand->facts : NULL;
        to->given[i] = !to->is_called || say_the_same(to->given[i], facts) ? facts : NULL;
    }
    to->is_called = true;
}

static void pass_to_functions(finder *self, site *from, const rw_node *node) {
    rw_functions named = {0};
    rw_list_references(&self->library, node, &named);
    for (size_t i = 0; i < named.count; i++) {
        site *to = &self->functions[named.items[i] - self->library.functions];
        bool is_call = named.items[i] == rw_callee(&self->library, node);
        pass_operands(self, to, node, is_call ? node->input_count : 0);
        to->rewriter.results_matter |=
            rw_what_matters_of_bodies(&from->rewriter.sensitivities, node);
    }
    rw_block_free((void *)named.items);
}

static void add_nested_site(finder *self, site *from, const rw_node *node, const char *attr,
                            rw_graph *graph) {
    site *made = RW_NEW(self->job.arena, site, 1);
    made->place = rw_format(self->job.arena, "%s%s%s.%s", from->place ? from->place : "",
                            from->place ? " > " : "", rw_node_name(node), attr);
    made->is_instance = from->is_instance;
    made->rewriter.graph = graph;
    made->rewriter.results_matter = rw_what_matters_of_bodies(&from->rewriter.sensitivities, node);
    pass_operands(self, made, node,
                  rw_op_is_base(node->op) ? node->input_count : node->capture_count);
    RW_PUSH(self->job.arena, self->sites, made);
}

static void pass_to_nested(finder *self, site *from, const rw_node *node) {
    for (int i = 0, declared = 0; i < node->attr_count; i++) {
        rw_graph *const *nested;
        for (int j = 0, count = rw_attr_graphs(&node->attrs[i], &nested); j < count; j++) {
            if (!declared++ && !rw_op_is_base(node->op))
                rw_declare_captures(node);
            add_nested_site(self, from, node, node->attrs[i].name, nested[j]);
        }
    }
}

static const rw_facts **facts_by_node(finder *self, const site *at) {
    const rw_graph *graph = at->rewriter.graph;
    const rw_facts **facts = RW_NEW(self->job.arena, const rw_facts *, graph->id_limit);
    size_t count = (size_t)at->given_count;
    for (size_t i = 0; count <= graph->parameters.count && i < count; i++)
        facts[graph->parameters.items[graph->parameters.count - count + i]->node->id] =
            at->given[i];
    return facts;
}

static bool infer_site(finder *self, site *at) {
    rw_rewriter *rewriter = &at->rewriter;
    rw_graph *graph = rewriter->graph;
    rewriter->job = &self->job;
    rewriter->arena = self->job.arena;
    rewriter->sensitivities = (rw_sensitivities){rewriter->arena, graph, .library = &self->library};
    if (!rw_graph_sort(graph, self->job.error))
        return false;
    rw_forget_sensitivities(&rewriter->sensitivities, rewriter->results_matter);
    const rw_facts **given = facts_by_node(self, at);
    RW_EACH_NODE (node, graph) {
        rw_infer_node(node, NULL);
        const rw_facts *known = given[node->id];
        if (known && known->dtype &&
            (known->shape->rank >= 0 || node->outputs->facts.shape->rank < 0))
            node->outputs->facts = *known;
        rw_survey(rewriter, node);
    }
    // What later nodes notice is worked out at the first question, and cannot be once they are
    // restated.
    for (const rw_node *node = graph->first; node; node = node->next)
        if (node->output_count) {
            rw_what_matters(&rewriter->sensitivities, node->outputs);
            break;
        }
    RW_EACH_NODE (node, graph) {
        pass_to_nested(self, at, node);
        if (self->job.module->functions.count)
            pass_to_functions(self, at, node);
    }
    return true;
}

static bool infer_with_nested(finder *self, site *first) {
    size_t next = self->sites.count;
    RW_PUSH(self->job.arena, self->sites, first);
    for (; next < self->sites.count; next++)
        if (!infer_site(self, self->sites.items[next]))
            return false;
    return true;
}

static bool infer_model(finder *self) {
    rw_module *module = self->job.module;
    rw_arena *arena = self->job.arena;
    self->library = rw_library_of(module, arena);
    self->functions = RW_NEW(arena, site, module->functions.count);
    rw_functions order = rw_callers_first(&self->library, module);
    site *top = RW_NEW(arena, site, 1);
    top->rewriter.graph = module->main;
    bool sound = infer_with_nested(self, top);
    for (size_t i = 0; sound && i < order.count; i++) {
        site *at = &self->functions[order.items[i] - self->library.functions];
        const char *name = (at->rewriter.graph = order.items[i]->graph)->name;
        const char *number = module->dialect->nests_graphs ? strrchr(name, '#') : NULL;
        at->place = number ? rw_copy_text(arena, name, (size_t)(number - name)) : name;
        at->is_instance = number;
        // Under recursion, not all calls have been seen.
        if (order.items[i]->callers_left)
            at->given_count = 0;
        sound = infer_with_nested(self, at);
    }
    return sound;
}

// ---- Matching

static int compare_words(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static bool same_bytes(const void *a, const void *b) {
    return rw_bytes_equal(*(const rw_bytes *)a, *(const rw_bytes *)b);
}

// Matches are the same if their roots are, in any order and any instance of one function.
static bool is_new_match(finder *self, rw_term roots) {
    const site *at = self->current;
    size_t count = (size_t)roots.count;
    uint64_t *words = RW_NEW(self->matcher.scope.scratch, uint64_t, count + 1);
    for (size_t i = 0; i < count; i++) {
        const rw_value *root = roots.items[i].value;
        const char *name = root->name ? root->name->text : rw_node_name(root->node);
        words[i] = at->is_instance ? rw_hash_text(name) : (uintptr_t)root;
    }
    qsort(words, count, sizeof *words, compare_words);
    words[count] = at->is_instance ? rw_hash_text(at->place) : (uintptr_t)at;
    rw_bytes key = {(const char *)words, (count + 1) * sizeof *words};
    uint64_t hash = rw_hash(key.data, key.size, 0);
    if (rw_table_find(&self->reported, hash, same_bytes, &key))
        return false;
    key.data = rw_duplicate(self->job.arena, key.data, key.size, 1);
    rw_table_add(&self->reported, self->job.arena, hash,
                 rw_duplicate(self->job.arena, &key, 1, sizeof key));
    return true;
}

bool rw_found(rw_scope *scope, rw_term roots, bool are_siblings, const rw_variable *variables,
              const void *frame) {
    finder *self = scope->driver;
    if (!is_new_match(self, roots))
        return true;
    for (int i = 0; are_siblings && i < roots.count; i++)
        rw_pointer_set_add(&self->siblings, self->job.arena, roots.items[i].value->node);
    self->search->count++;
    if (self->search->report)
        self->search->report(&(rw_match){self->current->place, scope, roots, variables, frame});
    return true;
}

static void match_site(finder *self, site *at) {
    rw_graph *graph = at->rewriter.graph;
    rw_matcher *matcher = &self->matcher;
    rw_scope *scope = &matcher->scope;
    *matcher = *rw_matcher_new(&at->rewriter);
    scope->driver = self;
    self->current = at;
    const rw_rule_set *extra = self->search->declarations;
    rw_restate_graph(graph, extra->ops, extra->op_count, self->job.arena);
    RW_EACH_NODE (node, graph) {
        if (rw_pointer_set_has(&self->siblings, node))
            continue;
        rw_arena_mark mark = rw_arena_tell(scope->scratch);
        matcher->first_new = graph->id_limit;
        self->search->match(scope, rw_value_term(node->outputs));
        rw_rewind(scope, 0);
        rw_scope_reset(scope);
        rw_arena_rewind(scope->scratch, mark);
    }
    rw_arena_free(scope->scratch);
}

static bool search_model(finder *self) {
    rw_job *job = &self->job;
    job->arena = rw_arena_child(job->module->arena);
    job->scratch = rw_arena_child(job->arena);
    if (!rw_select(job) || !infer_model(self))
        return false;
    for (size_t i = 0; i < self->sites.count; i++)
        match_site(self, self->sites.items[i]);
    return true;
}

bool rw_search_model(rw_graph *graph, rw_search *search, rw_error *error) {
    finder self = {.search = search, .job = {.module = graph->module, .error = error}};
    search->count = 0;
    return RW_TRY(graph->module->arena, error, search_model(&self));
}
