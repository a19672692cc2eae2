// Which rules to try at a node. A set's decision tree answers from a few looks at the nodes below,
// and a graph repeats itself. So each walk is kept as a route of its different looks, and a later
// node that shows the same follows the route to the answer.
#include "graph/compact.h"
#include "rewrite/match.h"

#include <math.h>
#include <string.h>

// Scalars may all differ, so only so many routes are kept.
enum { MOST_LOOKS = 64, MOST_TURNS = 1 << 13, BUCKET_BITS = 10 };

// At a position, as in rw_term_at: its op and whether it is constant, or else its number.
typedef struct look {
    int path;
    bool at_number;
} look;

// Where `sight` leads from `parent`: to an answer, or else to another look.
typedef struct turn {
    const struct turn *parent, *next_in_bucket;
    uint64_t sight;
    look next;
    const rw_proposals *answer;
} turn;

struct rw_routes {
    const turn *buckets[1 << BUCKET_BITS];
    int turn_count;
};

// One walk of a tree.
struct rw_tree_walk {
    const rw_chosen_set *set;
    rw_matcher *matcher;
    int look_count; // May pass MOST_LOOKS.
    look looks[MOST_LOOKS];
};

static rw_value *value_at(rw_value *root, int path) {
    const rw_value *above = path > 7 ? value_at(root, path / 8) : root;
    if (!path || !above)
        return path ? NULL : root;
    return path % 8 <= above->node->input_count ? above->node->inputs[path % 8 - 1].value : NULL;
}

static double number_of(const rw_value *value) {
    if (!value)
        return INFINITY;
    const rw_tensor *data = value->facts.constant;
    if (!data)
        return value->facts.elements || rw_value_start(value) ? NAN : INFINITY;
    int64_t count = data->dtype <= RW_BOOL ? rw_tensor_count(data) : 0;
    if (count <= 0)
        return NAN;
    double first = rw_tensor_real(data, 0);
    return count == 1 || first == rw_tensor_real(data, count - 1) ? first : INFINITY;
}

static uint64_t sight_of(rw_value *root, look at) {
    const rw_value *value = value_at(root, at.path);
    if (at.at_number) {
        uint64_t bits;
        memcpy(&bits, &(double){number_of(value)}, sizeof bits);
        return bits;
    }
    if (!value)
        return 0;
    uint64_t id = value->fed || value->node->invalid ? 0 : value->node->op->id;
    return id << 1 | (value->facts.constant != NULL);
}

static rw_value *note_look(const rw_scope *scope, rw_term root, look at) {
    struct rw_tree_walk *walk = scope->driver ? ((rw_matcher *)scope->driver)->walk : NULL;
    bool is_new = walk && walk->look_count <= MOST_LOOKS;
    for (int i = 0; is_new && i < walk->look_count; i++)
        is_new = walk->looks[i].path != at.path || walk->looks[i].at_number != at.at_number;
    if (is_new && walk->look_count++ < MOST_LOOKS)
        walk->looks[walk->look_count - 1] = at;
    return value_at(root.value, at.path);
}

rw_term rw_term_at(rw_scope *scope, rw_term root, int path) {
    return rw_value_term(note_look(scope, root, (look){path, false}));
}

uint64_t rw_op_key_at(rw_scope *scope, rw_term root, int path) {
    return rw_op_key(rw_term_at(scope, root, path));
}

bool rw_is_constant_at(rw_scope *scope, rw_term root, int path) {
    return rw_is_constant(rw_term_at(scope, root, path));
}

double rw_number_at(rw_scope *scope, rw_term root, int path) {
    return number_of(note_look(scope, root, (look){path, true}));
}

// Keeps the list in order, and without repeats.
void rw_propose(rw_scope *scope, int rule) {
    rw_matcher *matcher = scope->driver;
    rw_choice *choice = &matcher->walk->set->choices[rule];
    size_t place = matcher->proposed.count;
    while (place && matcher->proposed.items[place - 1] > choice)
        place--;
    if (!choice->phase_bit || (place && matcher->proposed.items[place - 1] == choice))
        return;
    RW_PUSH(matcher->rewriter->arena, matcher->proposed, choice);
    for (size_t i = matcher->proposed.count - 1; i > place; i--)
        matcher->proposed.items[i] = matcher->proposed.items[i - 1];
    matcher->proposed.items[place] = choice;
}

static const turn **bucket_of(struct rw_routes *routes, const turn *parent, uint64_t sight) {
    return &routes->buckets[((uintptr_t)parent + (sight ^ sight >> 32)) * 0x9e3779b97f4a7c15 >>
                            (64 - BUCKET_BITS)];
}

static const turn *find_turn(struct rw_routes *routes, const turn *parent, uint64_t sight) {
    const turn *found = *bucket_of(routes, parent, sight);
    while (found && (found->parent != parent || found->sight != sight))
        found = found->next_in_bucket;
    return found;
}

static void keep_route(const struct rw_tree_walk *walk, rw_value *root, rw_proposals answer) {
    rw_arena *arena = walk->matcher->rewriter->job->arena;
    struct rw_routes *routes = walk->set->routes;
    answer.choices = (rw_choice **)rw_duplicate(arena, (const void *)answer.choices, answer.count,
                                                sizeof(rw_choice *));
    const turn *at = NULL;
    for (int i = 0; i < walk->look_count; i++) {
        uint64_t sight = sight_of(root, walk->looks[i]);
        const turn *parent = at, **bucket = bucket_of(routes, parent, sight);
        if ((at = find_turn(routes, parent, sight)))
            continue;
        turn *added = RW_NEW(arena, turn, 1);
        *added = (turn){.parent = parent, .next_in_bucket = *bucket, .sight = sight};
        if (i + 1 < walk->look_count)
            added->next = walk->looks[i + 1];
        else
            added->answer = rw_duplicate(arena, &answer, 1, sizeof answer);
        at = *bucket = added;
        routes->turn_count++;
    }
}

static rw_proposals walk_tree(rw_matcher *matcher, const rw_chosen_set *set, rw_value *root) {
    // Every route starts with a look at the root.
    struct rw_tree_walk walk = {.set = set, .matcher = matcher, .look_count = 1};
    matcher->walk = &walk;
    matcher->proposed.count = 0;
    set->set->select(&matcher->scope, rw_value_term(root));
    matcher->walk = NULL;
    rw_proposals answer = {matcher->proposed.items, (unsigned)matcher->proposed.count, 0};
    for (size_t i = 0; i < answer.count; i++)
        answer.phases |= answer.choices[i]->phase_bit;
    if (walk.look_count <= MOST_LOOKS && set->routes->turn_count < MOST_TURNS)
        keep_route(&walk, root, answer);
    return answer;
}

rw_proposals rw_proposals_at(rw_matcher *matcher, rw_chosen_set *set, rw_node *node) {
    if (!set->routes)
        set->routes = RW_NEW(matcher->rewriter->job->arena, struct rw_routes, 1);
    const turn *at = find_turn(set->routes, NULL, sight_of(node->outputs, (look){0, false}));
    while (at && !at->answer)
        at = find_turn(set->routes, at, sight_of(node->outputs, at->next));
    return at ? *at->answer : walk_tree(matcher, set, node->outputs);
}
