// Questions about constraints that several passes ask.
#include "compiler/program/form.h"

#include "compiler/program/program.h"

const char *const phase_names[] = {"lower", "simplify", "fuse", "late", NULL};
const char *const numerics_names[] = {"exact", "rounding", "fast", NULL};

variable *expr_variable(const expr *of) {
    return of->kind == X_VARIABLE ? representative(of->variable) : NULL;
}

bool expr_number(const expr *of, double *number) {
    *number = of->kind == X_FLOAT ? of->real : (double)of->integer;
    return of->kind == X_BOOL || of->kind == X_INT || of->kind == X_FLOAT;
}

bool expr_is_literal(const expr *of) {
    EACH (const expr, item, &of->items)
        if (!expr_is_literal(item) || item->kind == X_NONE)
            return false;
    return of->kind <= X_DTYPE || of->kind == X_LIST;
}

static const op_set *ops_of_either(program *whole, const constraint *of) {
    vector members = {0};
    unsigned open_traits = 0;
    EACH (const constraint, part, &of->parts) {
        const op_set *ops = constraint_ops(whole, part);
        if (!ops)
            return NULL;
        EACH (const op, member, &ops->members)
            vector_push(whole->memory, &members, member);
        open_traits |= ops->open_traits;
    }
    return op_set_of(whole, members, open_traits);
}

const op_set *constraint_ops(program *whole, const constraint *of) {
    switch (of->kind) {
    case C_NODE:
    case C_OPS:
    case C_TREE: return of->ops;
    case C_CHAIN: {
        if (of->minimum > 0)
            return of->ops;
        const op_set *below = constraint_ops(whole, of->inner);
        return below ? op_set_union(whole, of->ops, below) : NULL;
    }
    case C_ALL:
        EACH (const constraint, part, &of->parts) {
            const op_set *ops = constraint_ops(whole, part);
            if (ops)
                return ops;
        }
        return NULL;
    case C_EITHER: return ops_of_either(whole, of);
    case C_BIND: {
        const constraint *demand = representative(of->variable)->demand;
        return demand ? constraint_ops(whole, demand) : NULL;
    }
    case C_SHARED:
    case C_OUTPUTS:
    case C_SIBLINGS: return constraint_ops(whole, of->inner);
    default: return NULL;
    }
}

// How far below the subject its parts lie. A repetition can be longer, but changes inside it make
// the driver come back to its top anyway.
static int levels(const constraint *of) {
    if (of->kind == C_CHAIN || of->kind == C_TREE)
        return 2;
    return of->kind == C_NODE || of->kind == C_OPS;
}

// Parts that follow a C_DEMAND or C_ON may hang anywhere below the earlier ones.
int constraint_depth(const constraint *of) {
    int below = of->inner ? constraint_depth(of->inner) : 0;
    if (of->kind == C_DEMAND)
        below = constraint_depth(representative(of->variable)->demand);
    int hanging = 0;
    EACH (const constraint, part, &of->parts) {
        int depth = constraint_depth(part);
        if (part->kind == C_DEMAND || part->kind == C_ON)
            hanging = MAX(hanging, depth);
        else
            below = MAX(below, depth);
    }
    return levels(of) + below + hanging;
}

int constraint_distance(const constraint *of, const variable *wanted) {
    if (of->kind == C_EQUAL)
        return expr_variable(of->value) == wanted ? 0 : -1;
    if (of->kind == C_BIND) {
        const variable *bound = representative(of->variable);
        if (bound == wanted)
            return 0;
        return bound->demand ? constraint_distance(bound->demand, wanted) : -1;
    }
    if (of->kind == C_NOT || of->kind == C_ON || of->kind == C_ATTR)
        return -1;
    int below = of->inner ? constraint_distance(of->inner, wanted) : -1;
    EACH (const constraint, part, &of->parts) {
        int distance = constraint_distance(part, wanted);
        below = MAX(below, distance);
    }
    return below < 0 ? -1 : below + levels(of);
}
