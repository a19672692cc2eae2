// Matching one sketch against another, and unifying two.
#include "compiler/analysis/sketch.h"

// A comparison that takes longer is given up.
enum { MAX_STEPS = 500 };

typedef struct solver {
    program *whole;
    relation wanted;
    bool (*then)(void *user);
    void *user;
    int steps;
} solver;

// What is yet to be compared: two sketches, or from `index` on the operands of two.
typedef struct task {
    sketch *a, *b;
    bool of_operands, swaps;
    guint index;
    const struct task *next;
} task;

bool sketch_commutes(program *whole, const sketch *of) {
    return of->operands.len == 2 && commutative_part(whole, of->ops) == of->ops;
}

static sketch *original(const sketch *of) {
    return (sketch *)(of->same ? of->same : of);
}

bool sketches_equal(const sketch *a, const sketch *b) {
    a = original(a);
    b = original(b);
    if (a == b || (a->kind == SKETCH_NUMBER && b->kind == SKETCH_NUMBER))
        return a == b || a->number == b->number;
    if (a->kind != SKETCH_NODE || !a->is_built || !b->is_built || a->ops != b->ops ||
        a->operands.len != b->operands.len)
        return false;
    EACH (const sketch, operand, &a->operands)
        if (!sketches_equal(operand, b->operands.pdata[operand_index]))
            return false;
    return true;
}

sketch *instantiate(pool *memory, sketch *of) {
    if (!of->is_built)
        return of->bound ? of->bound : of;
    sketch *copy = pool_copy(memory, of, sizeof *of);
    copy->operands = (vector){0};
    EACH (sketch, operand, &of->operands)
        vector_push(memory, &copy->operands, instantiate(memory, operand));
    return copy;
}

static bool solve(solver *search, const task *first);

static bool solve_bound(solver *search, sketch *place, sketch *value, const task *rest) {
    place->bound = value;
    bool solved = solve(search, rest);
    place->bound = NULL;
    return solved;
}

static bool solve_nodes(solver *search, sketch *a, sketch *b, const task *rest) {
    guint common = op_set_common(b->ops, a->ops);
    if (a->operands.len != b->operands.len || common == 0 ||
        (search->wanted == COVERS && common < b->ops->members.len))
        return false;
    for (int swaps = 0; swaps < 2; swaps++) {
        if (swaps && (search->wanted == OVERLAPS || !sketch_commutes(search->whole, b)))
            break;
        task operands = {a, b, true, swaps, 0, rest};
        if (search->wanted == COVERS ? solve_bound(search, a, b, &operands)
                                     : solve(search, &operands))
            return true;
    }
    return false;
}

static bool solve_cover(solver *search, sketch *a, sketch *b, const task *rest) {
    if (a->bound)
        return sketches_equal(a->bound, b) && solve(search, rest);
    if (a->kind == SKETCH_NODE)
        return b->kind == SKETCH_NODE && solve_nodes(search, a, b, rest);
    bool covers =
        a->kind == SKETCH_ANY || (a->kind == SKETCH_CONSTANT && b->kind == SKETCH_CONSTANT) ||
        (b->kind == SKETCH_NUMBER && (a->kind == SKETCH_CONSTANT || a->number == b->number));
    return covers && solve_bound(search, a, b, rest);
}

static bool is_part_of(solver *search, const sketch *part, const sketch *whole) {
    for (whole = original(whole); whole->bound;)
        whole = whole->bound;
    EACH (const sketch, operand, &whole->operands)
        if (search->steps++ > MAX_STEPS || is_part_of(search, part, operand))
            return true;
    return part == whole;
}

static bool solve_overlap(solver *search, sketch *a, sketch *b, const task *rest) {
    while (a->bound)
        a = a->bound;
    while (b->bound)
        b = b->bound;
    if (a == b)
        return solve(search, rest);
    if (a->kind > b->kind)
        return solve_overlap(search, b, a, rest);
    if (a->kind == SKETCH_NODE)
        return solve_nodes(search, a, b, rest);
    bool meets = a->kind == SKETCH_ANY ? !is_part_of(search, a, b)
                                       : b->kind != SKETCH_NODE &&
                                             (a->kind == SKETCH_CONSTANT || a->number == b->number);
    return meets && solve_bound(search, a, b, rest);
}

static bool solve(solver *search, const task *first) {
    if (!first)
        return !search->then || search->then(search->user);
    if (search->steps++ > MAX_STEPS)
        return false;
    if (!first->of_operands)
        return (search->wanted == COVERS ? solve_cover : solve_overlap)(
            search, original(first->a), original(first->b), first->next);
    guint index = first->index;
    if (index == first->a->operands.len)
        return solve(search, first->next);
    task later = *first;
    later.index++;
    return solve(search, &(task){.a = first->a->operands.pdata[index],
                                 .b = first->b->operands.pdata[first->swaps ? 1 - index : index],
                                 .next = &later});
}

bool sketches_relate(program *whole, sketch *first, sketch *second, relation wanted,
                     bool (*then)(void *user), void *user) {
    return solve(&(solver){whole, wanted, then, user, 0}, &(task){.a = first, .b = second});
}
