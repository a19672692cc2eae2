// A discrimination tree: each pattern is a path of its nodes and numbers in prefix order, and any
// other part of it is a wildcard.
#include "compiler/analysis/sketch.h"

#include <string.h>

enum { MAX_STEPS = 2000 };

typedef struct fork_point {
    const struct fork_point *parent;
    const op_set *ops; // With `arity`, for a node.
    guint arity;
    double number;
    sketch_kind kind;      // SKETCH_ANY for a wildcard.
    vector nodes, numbers; // Of fork.
    struct fork_point *wildcard;
    vector variants; // Of variant: those that end here.
} fork_point;

struct sketch_index {
    program *whole;
    GHashTable *forks;
    fork_point root;
};

static guint hash_fork(const void *key) {
    const fork_point *of = key;
    guint64 bits;
    memcpy(&bits, &of->number, sizeof bits);
    bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15U;
    return g_direct_hash(of->parent) * 31 + g_direct_hash(of->ops) * 7 + (guint)(bits >> 32);
}

static gboolean forks_equal(const void *left, const void *right) {
    const fork_point *a = left, *b = right;
    return a->parent == b->parent && a->kind == b->kind && a->ops == b->ops &&
           a->arity == b->arity && a->number == b->number;
}

static fork_point key_of(const fork_point *parent, const sketch *of) {
    if (of->kind == SKETCH_NODE)
        return (fork_point){parent, of->ops, of->operands.len, .kind = SKETCH_NODE};
    if (of->kind == SKETCH_NUMBER)
        return (fork_point){parent, .number = of->number + 0.0, .kind = SKETCH_NUMBER};
    return (fork_point){parent, .kind = SKETCH_ANY};
}

sketch_index *sketch_index_new(program *whole) {
    return NEW(whole->memory, sketch_index, whole,
               .forks = pool_table(whole->memory, hash_fork, forks_equal));
}

static fork_point *descend(sketch_index *index, fork_point *at, const sketch *of) {
    pool *memory = index->whole->memory;
    fork_point key = key_of(at, of), *child = g_hash_table_lookup(index->forks, &key);
    if (!child) {
        child = pool_copy(memory, &key, sizeof key);
        g_hash_table_add(index->forks, child);
        if (key.kind == SKETCH_ANY)
            at->wildcard = child;
        else
            vector_push(memory, key.kind == SKETCH_NODE ? &at->nodes : &at->numbers, child);
    }
    EACH (const sketch, operand, &of->operands)
        child = descend(index, child, operand);
    return child;
}

void sketch_index_add(sketch_index *index, const variant *added) {
    vector_push(index->whole->memory, &descend(index, &index->root, added->pattern)->variants,
                added);
}

typedef struct search {
    sketch_index *index;
    relation wanted;
    bool (*accepts)(const variant *candidate, void *user);
    void *user;
    int steps;
    const variant *found;
} search;

// The parts of the query that are yet to be followed: `count` of them, then those of `next`.
typedef struct pending {
    void *const *parts;
    guint count;
    const struct pending *next;
} pending;

static bool follow(search *query, const fork_point *at, const pending *rest);

// Passes over `count` whole terms of the indexed patterns.
static bool skip(search *query, const fork_point *at, guint count, const pending *rest) {
    if (count == 0)
        return follow(query, at, rest);
    if (query->steps++ > MAX_STEPS || (at->wildcard && skip(query, at->wildcard, count - 1, rest)))
        return true;
    EACH (const fork_point, child, &at->nodes)
        if (skip(query, child, count - 1 + child->arity, rest))
            return true;
    EACH (const fork_point, child, &at->numbers)
        if (skip(query, child, count - 1, rest))
            return true;
    return false;
}

static bool follow_node(search *query, const fork_point *at, const sketch *node,
                        const pending *rest) {
    void *const *operands = node->operands.pdata;
    bool commutes = at->nodes.len > 0 && sketch_commutes(query->index->whole, node);
    EACH (const fork_point, child, &at->nodes) {
        if (child->arity != node->operands.len || op_set_common(node->ops, child->ops) == 0)
            continue;
        if (follow(query, child, &(pending){operands, child->arity, rest}) ||
            (commutes &&
             follow(query, child, &(pending){(void *[]){operands[1], operands[0]}, 2, rest})))
            return true;
    }
    return false;
}

// Returns true when the search is over.
static bool follow(search *query, const fork_point *at, const pending *rest) {
    while (rest && rest->count == 0)
        rest = rest->next;
    if (!rest) {
        EACH (const variant, candidate, &at->variants) {
            query->found = query->accepts(candidate, query->user) ? candidate : NULL;
            if (query->found || (query->steps += MAX_STEPS / 50) > MAX_STEPS)
                return true;
        }
        return false;
    }
    const sketch *part = rest->parts[0];
    part = part->same ? part->same : part;
    pending after = {rest->parts + 1, rest->count - 1, rest->next};
    if (part->kind < SKETCH_NUMBER && query->wanted == OVERLAPS)
        return skip(query, at, 1, &after);
    if (query->steps++ > MAX_STEPS || (at->wildcard && follow(query, at->wildcard, &after)))
        return true;
    if (part->kind == SKETCH_NODE)
        return follow_node(query, at, part, &after);
    fork_point key = key_of(at, part);
    const fork_point *child =
        part->kind == SKETCH_NUMBER ? g_hash_table_lookup(query->index->forks, &key) : NULL;
    return child && follow(query, child, &after);
}

const variant *sketch_index_find(sketch_index *index, sketch *query, relation wanted,
                                 bool (*accepts)(const variant *candidate, void *user),
                                 void *user) {
    search made = {index, wanted, accepts, user, 0, NULL};
    follow(&made, &index->root, &(pending){(void *[]){query}, 1, NULL});
    return made.found;
}
