// Why a rule did not fire. The rule is rehearsed on the graph as it came, and then watched through
// a whole rewrite. Each node keeps the failure that got furthest.
#include "rewrite/selection.h"
#include "terms/scope.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

// Beyond any check's progress.
enum { REFUSED = INT_MAX - 2, OUTRUN, FIRED };

typedef struct record {
    rw_miss miss;
    int progress;
    size_t sequence;
    const char *fate; // The first other rule or pass to change what the rule had matched.
} record;

typedef struct watch {
    const rw_node *node;
    record *record;
    bool is_root;
} watch;

typedef struct explainer {
    rw_observer observer;
    rw_arena *arena;
    const char *at;
    const rw_node *root;
    RW_ARRAY(record *) records;
    rw_table watches;
    size_t fired;
} explainer;

static bool same_watch(const void *item, const void *key) {
    const watch *a = item, *b = key;
    return a->node == b->node && a->is_root == b->is_root;
}

static record *watched(const explainer *self, const rw_node *node, bool is_root) {
    const watch *found = rw_table_find(&self->watches, rw_hash_pointer(node), same_watch,
                                       &(watch){node, NULL, is_root});
    return found ? found->record : NULL;
}

static void add_watch(explainer *self, watch entry) {
    if (!watched(self, entry.node, entry.is_root))
        rw_table_add(&self->watches, self->arena, rw_hash_pointer(entry.node),
                     rw_duplicate(self->arena, &entry, 1, sizeof entry));
}

static bool is_asked_about(const explainer *self, const rw_node *node) {
    bool asked = !self->at || !strcmp(self->at, rw_node_name(node));
    for (int port = 0; !asked && port < node->output_count; port++)
        asked = node->outputs[port].name && !strcmp(self->at, node->outputs[port].name->text);
    return asked;
}

// The root's record, if this failure got further than those before it.
static record *improve(explainer *self, int progress) {
    if (!is_asked_about(self, self->root))
        return NULL;
    record *found = watched(self, self->root, true);
    if (found && found->progress >= progress)
        return NULL;
    if (!found) {
        found = RW_NEW(self->arena, record, 1);
        found->sequence = self->records.count;
        RW_PUSH(self->arena, self->records, found);
        add_watch(self, (watch){self->root, found, true});
    }
    found->progress = progress;
    found->miss = (rw_miss){.node = rw_format(self->arena, "%s", rw_node_text(self->root).text),
                            .op = self->root->op->name,
                            .file = self->observer.rule->file,
                            .line = self->observer.rule->line};
    return found;
}

static void begin(rw_observer *observer, const rw_node *root) {
    ((explainer *)observer)->root = root;
}

static const char *describe_count(rw_arena *arena, const char *found, const rw_check *check,
                                  rw_term subject) {
    if (subject.kind == RW_TERM_VALUE) {
        int count = rw_operand_count(subject);
        return rw_format(arena, "%s has %d operand%s, and the pattern takes %s", found, count,
                         count == 1 ? "" : "s", check->text);
    }
    if (subject.kind == RW_TERM_LIST)
        return rw_format(arena, "%s has %d item%s, which `%s` cannot match", found, subject.count,
                         subject.count == 1 ? "" : "s", check->text);
    bool says_why = subject.kind == RW_TERM_UNDECIDED && subject.text;
    return rw_format(arena, "there is no list for `%s` to match%s%s", check->text,
                     says_why ? ": " : "", says_why ? subject.text : "");
}

static const char *describe(rw_arena *arena, rw_scope *scope, const rw_check *check,
                            rw_term subject) {
    const char *found = rw_term_text(scope, subject);
    switch (check->kind) {
    case RW_CHECK_COUNT: return describe_count(arena, found, check, subject);
    case RW_CHECK_PARTNER:
        return rw_format(arena, "no other node shares an operand with it and matches `%s`",
                         check->text);
    case RW_CHECK_CONSTANT:
        return rw_format(arena, "%s is not a constant, as `%s` needs", found, check->text);
    case RW_CHECK_ABSENCE: return rw_format(arena, "%s is ruled out by `%s`", found, check->text);
    case RW_CHECK_GUARD:
        if (subject.kind == RW_TERM_BOOL)
            return rw_format(arena, "`%s` is false", check->text);
        bool says_why = subject.kind == RW_TERM_UNDECIDED && subject.text;
        return rw_format(arena, "`%s` cannot be decided%s%s", check->text, says_why ? ": " : "",
                         says_why ? subject.text : "");
    default:
        return rw_format(arena, "%s%s does not match `%s`", found,
                         subject.kind == RW_TERM_VALUE && subject.value->fed &&
                                 subject.value->node->input_count
                             ? ", which is fed,"
                             : "",
                         check->text);
    }
}

static void miss(rw_observer *observer, rw_scope *scope, const rw_check *check, rw_term subject,
                 const rw_term *slots) {
    explainer *self = (explainer *)observer;
    bool wrong_root = check->kind == RW_CHECK_OP && subject.kind == RW_TERM_VALUE &&
                      subject.value->node == self->root;
    record *found =
        wrong_root && !self->at ? NULL : improve(self, wrong_root ? -1 : check->progress);
    if (!found)
        return;
    found->miss.file = check->file;
    found->miss.line = check->line;
    found->miss.reason = describe(self->arena, scope, check, subject);
    const char *values = "";
    for (const rw_variable *read = check->variables; read && read->name; read++)
        values = rw_format(self->arena, "%s%s%s is %s", values, *values ? "; " : "", read->name,
                           rw_term_text(scope, slots[read->slot]));
    found->miss.values = *values ? values : NULL;
}

static void refuse(rw_observer *observer, const char *reason) {
    explainer *self = (explainer *)observer;
    record *found = improve(self, REFUSED);
    if (found)
        found->miss.reason = rw_format(self->arena, "it matches, but %s", reason);
}

static void would_take(rw_observer *observer, const rw_node *member) {
    explainer *self = (explainer *)observer;
    improve(self, OUTRUN);
    record *found = watched(self, self->root, true);
    if (found)
        add_watch(self, (watch){member, found, false});
}

static void change(rw_observer *observer, const char *name, const rw_node *node) {
    explainer *self = (explainer *)observer;
    record *found = watched(self, node, false);
    if (name == observer->rule->name) {
        self->root = node;
        self->fired += improve(self, FIRED) != NULL;
    } else if (found && !found->fate) {
        found->fate = rw_format(self->arena, "it matches, but `%s` rewrote `%s` first", name,
                                rw_node_text(node).text);
    }
}

static int compare_records(const void *a, const void *b) {
    const record *left = *(record *const *)a, *right = *(record *const *)b;
    if (left->progress != right->progress)
        return left->progress > right->progress ? -1 : 1;
    return left->sequence < right->sequence ? -1 : 1;
}

static bool is_same_miss(const void *item, const void *key) {
    return !strcmp(((const rw_miss *)item)->node, key);
}

// A node that took another's name is the same node to the reader, so the nearer miss stands for
// both.
static const rw_explanation *conclude(explainer *self) {
    rw_miss *misses = RW_NEW(self->arena, rw_miss, self->records.count);
    rw_table listed = {0};
    size_t count = 0;
    if (self->records.count)
        qsort((void *)self->records.items, self->records.count, sizeof(record *), compare_records);
    for (size_t i = 0; i < self->records.count; i++) {
        record *found = self->records.items[i];
        uint64_t hash = rw_hash_text(found->miss.node);
        if (rw_table_find(&listed, hash, is_same_miss, found->miss.node))
            continue;
        rw_table_add(&listed, self->arena, hash, &found->miss);
        if (found->progress == OUTRUN)
            found->miss.reason = self->observer.disabled ? "it matches, and would fire"
                                 : found->fate           ? found->fate
                                               : "it matches, but other rewrites came first";
        if (found->progress != FIRED)
            misses[count++] = found->miss;
    }
    const rw_rule *rule = self->observer.rule;
    rw_explanation result = {rule->file,  rule->line, self->observer.disabled,
                             self->fired, misses,     count};
    return rw_duplicate(self->arena, &result, 1, sizeof result);
}

const rw_explanation *rw_explain_as(rw_job *job, const rw_rule *rule, const char *at) {
    explainer self = {.observer = {rule, NULL, begin, miss, refuse, would_take, change, NULL},
                      .arena = job->module->arena,
                      .at = at};
    job->observer = &self.observer;
    const rw_explanation *explanation = NULL;
    bool done = rw_rewrite_as(job) && RW_TRY(self.arena, job->error, explanation = conclude(&self));
    job->observer = NULL;
    return done ? explanation : NULL;
}

const rw_explanation *rw_graph_explain(rw_graph *graph, const rw_rewrite_options *options,
                                       const char *rule, const char *at, rw_error *error) {
    const rw_rule *found = rw_find_rule(graph->module->context, rule, error);
    rw_job job = {.module = graph->module, .error = error};
    if (options)
        job.options = *options;
    return found ? rw_explain_as(&job, found, at) : NULL;
}
