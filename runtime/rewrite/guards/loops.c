// Stopping rules that loop. A node's age is how many rewrites in a row led to it, none of which
// shrank the graph. A rule that works its way along the graph can age a node once for each other
// node. Only rules that loop get further.
#include "rewrite/match.h"

// How many rewrites in one phase make the driver follow them to their end.
enum { SUSPECT = 8 };

enum { SPARE_AGE = 2000, GREATEST_AGE = (1 << 27) - 1 };

// A step that had to wait for another phase costs a sweep, so only this many are allowed.
enum { MOST_SLOW_STEPS = 32 };

// Past the spare age, a step counts once more for this many nodes and edges that it builds.
enum { STEP_SIZE = 16 };

// Of what one rewrite may add.
enum { WIDEST = 1 << 24 };

void rw_report_loop(const rw_job *job, const rw_node *at) {
    const char *names = job->lowering_loops ? "`lower`" : "";
    for (int i = 0; i < job->selection->set_count; i++)
        for (int j = 0; j < job->selection->sets[i].set->rule_count; j++) {
            const rw_choice *choice = &job->selection->sets[i].choices[j];
            if (choice->looping)
                names = rw_format(job->arena, "%s%s`%s` (%s:%d)", names, *names ? ", " : "",
                                  choice->rule->name, choice->rule->file, choice->rule->line);
        }
    rw_unwind(job->arena, RW_INVALID, "rules loop without end at `%s`: %s", rw_node_text(at).text,
              names);
}

// Its own edges and itself, and all of the graphs in it. It stops counting past WIDEST.
static int64_t size_of(const rw_node *node, int depth, int *deepest) {
    int64_t size = 1 + node->input_count;
    *deepest = depth > *deepest ? depth : *deepest;
    for (int i = 0; i < node->attr_count && depth <= RW_DEEPEST_GRAPH; i++) {
        rw_graph *const *nested;
        int count =
            node->attrs[i].kind == RW_ATTR_GRAPH ? rw_attr_graphs(&node->attrs[i], &nested) : 0;
        for (int j = 0; j < count; j++)
            for (const rw_node *inner = nested[j]->first; inner && size <= WIDEST;
                 inner = inner->next)
                size += size_of(inner, depth + 1, deepest);
    }
    return size;
}

rw_state rw_lineage_of_replacement(rw_matcher *matcher) {
    rw_rewriter *rewriter = matcher->rewriter;
    rw_job *job = rewriter->job;
    size_t oldest = SPARE_AGE + rewriter->first_node_count;
    oldest = oldest < GREATEST_AGE ? oldest : GREATEST_AGE;
    rw_state youngest = {.age = oldest + 1};
    int64_t built = 0, gone = 0;
    int deepest = 0, ignored = 0;
    for (size_t i = 0; i < matcher->members.count; i++) {
        const rw_member *member = &matcher->members.items[i];
        if (member->goes && rw_state_of(rewriter, member->node)->age < youngest.age)
            youngest = *rw_state_of(rewriter, member->node);
        gone += member->goes ? size_of(member->node, 0, &ignored) : 0;
    }
    for (size_t i = 0; i < matcher->built.count; i++)
        built += size_of(matcher->built.items[i], rewriter->depth, &deepest);
    size_t age = youngest.age;
    if (built >= gone)
        age += youngest.epoch != rewriter->epoch ? oldest / MOST_SLOW_STEPS
               : age > SPARE_AGE                 ? 1 + (size_t)built / STEP_SIZE
                                                 : 1;
    if (age > oldest / 2 || built - gone > WIDEST / 4 || deepest > RW_DEEPEST_GRAPH / 2 ||
        job->overdue)
        *(matcher->choice ? &matcher->choice->looping : &job->lowering_loops) = true;
    if (age > oldest || built - gone > WIDEST || deepest > RW_DEEPEST_GRAPH)
        rw_report_loop(job, matcher->first_root);
    unsigned streak = youngest.epoch == rewriter->epoch ? youngest.streak : 0;
    streak += built >= gone && streak < SUSPECT;
    matcher->suspect = streak == SUSPECT;
    return (rw_state){.age = age, .streak = streak, .epoch = rewriter->epoch};
}
