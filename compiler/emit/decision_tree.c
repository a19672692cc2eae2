// One decision tree for all rules. It tests which ops lie at which positions below the root, each
// common prefix once, and proposes the rules that remain. Their own matchers then do the rest, in
// order of priority; so the tree may leave any test out, and never has to backtrack.
#include "compiler/emit/emit.h"

#include <math.h>

// A rule gets a path through the tree for each of its operand orders and alternatives. Past these
// limits, a part of its pattern is tested only for its op.
enum { MAX_PATHS = 128, MAX_OPERAND_PATHS = 2, MAX_PRODUCT = 4, MAX_STEPS = 10000 };
enum { MAX_LEVELS = 4, MAX_OPERANDS = 7, MAX_INLINE_BRANCHES = 12 };

// A larger literal could match an infinity of half precision, so the tree does not test for it.
enum { LARGEST_NUMBER = 60000 };

// A position is a number in base 8: the root is 0, and operand i of p is 8 * p + i + 1. A test
// with no ops asks for a constant, and perhaps for one near `number`.
typedef struct test {
    int position;
    const op_set *ops;
    bool has_number;
    double number;
} test;

// A path is a vector of test. A pattern can match only if all tests of one of its paths hold.
static vector one_path(pool *memory, const test *only) {
    vector *path = pool_alloc(memory, sizeof *path), paths = {0};
    if (only)
        vector_push(memory, path, pool_copy(memory, only, sizeof *only));
    vector_push(memory, &paths, path);
    return paths;
}

// Both must hold. If that multiplies the paths too far, `later` is left out.
static vector product(pool *memory, vector earlier, vector later) {
    if (earlier.len > 1 && later.len > 1 && earlier.len * later.len > MAX_PRODUCT)
        return earlier;
    vector paths = {0};
    EACH (const vector, head, &earlier)
        EACH (const vector, tail, &later) {
            vector *path = pool_alloc(memory, sizeof *path);
            EACH (const test, each, head)
                vector_push(memory, path, each);
            EACH (const test, each, tail)
                vector_push(memory, path, each);
            vector_push(memory, &paths, path);
        }
    return paths;
}

// Either will do.
static vector sum(pool *memory, vector paths, vector more) {
    EACH (const vector, path, &more)
        vector_push(memory, &paths, path);
    EACH (const vector, path, &paths)
        if (path->len == 0)
            return one_path(memory, NULL);
    return paths;
}

typedef struct surveyor {
    program *whole;
    pool *memory;
    int steps;
} surveyor;

static vector paths_of(surveyor *survey, const constraint *of, int position);

static vector operand_paths(surveyor *survey, const constraint *of, int position, bool swaps) {
    vector paths = one_path(survey->memory, NULL);
    for (guint i = 0; i < MIN(of->parts.len, MAX_OPERANDS); i++) {
        const constraint *part = of->parts.pdata[swaps ? 1 - i : i];
        if (part->is_spread)
            break;
        paths = product(survey->memory, paths, paths_of(survey, part, 8 * position + (int)i + 1));
    }
    return paths;
}

static vector node_paths(surveyor *survey, const constraint *of, int position) {
    vector top = one_path(survey->memory, &(test){position, .ops = of->ops});
    bool commutes =
        of->parts.len > 1 &&
        (of->ops->open_traits || commutative_part(survey->whole, of->ops)->members.len > 0);
    if (position >= 1 << 3 * (MAX_LEVELS - 2))
        return top;
    EACH (const constraint, part, &of->parts)
        if (commutes && (part->is_spread || of->parts.len > 2))
            return top;
    vector below = operand_paths(survey, of, position, false);
    if (commutes)
        below = sum(survey->memory, below, operand_paths(survey, of, position, true));
    return product(survey->memory, top, below);
}

static vector ops_path(surveyor *survey, const constraint *of, int position) {
    const op_set *ops = constraint_ops(survey->whole, of);
    return one_path(survey->memory, ops ? &(test){position, .ops = ops} : NULL);
}

static vector either_paths(surveyor *survey, const constraint *of, int position) {
    vector paths = {0};
    EACH (const constraint, arm, &of->parts)
        paths = sum(survey->memory, paths, paths_of(survey, arm, position));
    return paths;
}

static vector paths_of_kind(surveyor *survey, const constraint *of, int position) {
    vector paths = one_path(survey->memory, NULL);
    test near = {position, .has_number = true};
    switch (of->kind) {
    case C_NODE: return node_paths(survey, of, position);
    case C_EITHER: return either_paths(survey, of, position);
    case C_CONSTANT: return one_path(survey->memory, &(test){.position = position});
    case C_EQUAL:
        return expr_number(of->value, &near.number) && fabs(near.number) < LARGEST_NUMBER
                   ? one_path(survey->memory, &near)
                   : paths;
    case C_BIND: {
        const constraint *demand = representative(of->variable)->demand;
        return demand ? paths_of(survey, demand, position) : paths;
    }
    case C_SHARED:
    case C_OUTPUTS:
    case C_SIBLINGS: return paths_of(survey, of->inner, position);
    case C_ALL:
        EACH (const constraint, part, &of->parts)
            paths = product(survey->memory, paths, paths_of(survey, part, position));
        return paths;
    default: return ops_path(survey, of, position);
    }
}

static vector paths_of(surveyor *survey, const constraint *of, int position) {
    if (survey->steps++ > MAX_STEPS)
        return ops_path(survey, of, position);
    vector paths = paths_of_kind(survey, of, position);
    bool is_few = paths.len <= (position == 0 ? MAX_PATHS : MAX_OPERAND_PATHS);
    return is_few ? paths : ops_path(survey, of, position);
}

// ---- The tree

// The layers from 0 up are those that switch on an op.
enum { TRAIT_LAYER = -3, CONSTANT_LAYER, NUMBER_LAYER };

typedef struct branch {
    const struct branch *parent;
    test test;
    vector children; // Of branch.
    vector rules;    // Indices, of the rules whose paths end here.
    int size;        // The branches below it.
    int layer;       // Children with one position and layer have no op in common.
} branch;

static guint hash_branch(const void *key) {
    const branch *of = key;
    return g_direct_hash(of->parent) * 31 + g_direct_hash(of->test.ops) * 7 + of->test.position +
           (guint)(int)(of->test.number * 4096);
}

static gboolean branches_equal(const void *left, const void *right) {
    const branch *a = left, *b = right;
    return a->parent == b->parent && a->test.ops == b->test.ops &&
           a->test.position == b->test.position && a->test.has_number == b->test.has_number &&
           a->test.number == b->test.number;
}

static void add_path(pool *memory, GHashTable *branches, branch *at, const vector *path,
                     guint rule) {
    EACH (const test, each, path) {
        branch wanted = {.parent = at, .test = *each};
        branch *child = g_hash_table_lookup(branches, &wanted);
        if (!child) {
            child = pool_copy(memory, &wanted, sizeof wanted);
            g_hash_table_add(branches, child);
            vector_push(memory, &at->children, child);
            for (branch *above = at; above; above = (branch *)above->parent)
                above->size++;
        }
        at = child;
    }
    if (at->rules.len == 0 || at->rules.pdata[at->rules.len - 1] != GUINT_TO_POINTER(rule))
        vector_push(memory, &at->rules, GUINT_TO_POINTER(rule));
}

static int compare_branches(const void *left, const void *right, void *unused) {
    (void)unused;
    const branch *a = *(const branch *const *)left, *b = *(const branch *const *)right;
    return a->test.position != b->test.position ? a->test.position - b->test.position
                                                : a->layer - b->layer;
}

static int lowest_layer(const test *of) {
    if (of->ops)
        return of->ops->open_traits ? TRAIT_LAYER : 0;
    return of->has_number ? NUMBER_LAYER : CONSTANT_LAYER;
}

// Sorts the children into runs, each of which can be one `switch`.
static void arrange(branch *of) {
    g_autoptr(GHashTable) free_layers = g_hash_table_new(NULL, NULL);
    EACH (branch, child, &of->children) {
        child->layer = lowest_layer(&child->test);
        for (int claims = 0; child->layer >= 0 && claims < 2; claims++)
            EACH (const op, member, &child->test.ops->members) {
                void *key =
                    GSIZE_TO_POINTER((gsize)member->id << 3 * MAX_LEVELS | child->test.position);
                if (claims)
                    g_hash_table_insert(free_layers, key, GINT_TO_POINTER(child->layer + 1));
                else
                    child->layer =
                        MAX(child->layer, GPOINTER_TO_INT(g_hash_table_lookup(free_layers, key)));
            }
    }
    g_qsort_with_data(of->children.pdata, (int)of->children.len, sizeof(void *), compare_branches,
                      NULL);
}

static const char *emit_selector(unit *in, branch *of);
static void emit_branch(writer *to, branch *of);

static void emit_child(writer *to, branch *child) {
    to->indent++;
    if (child->size > MAX_INLINE_BRANCHES)
        line(to, "%s(s, root);", emit_selector(to->unit, child));
    else
        emit_branch(to, child);
    to->indent--;
}

// A switch's key is read once for all layers at its position.
static void open_run(writer *to, const branch *first, const char **key) {
    int position = first->test.position;
    if (first->layer == 0) {
        *key = new_local(to, "key");
        line(to, "uint64_t %s = rw_op_key_at(s, root, %#o);", *key, position);
    }
    if (first->layer >= 0) {
        line(to, "switch (%s) {", *key);
    } else if (first->layer == TRAIT_LAYER) {
        line(to, "{");
    } else if (first->layer == NUMBER_LAYER) {
        line(to, "{");
        line(to, "    double number = rw_number_at(s, root, %#o);", position);
    } else {
        line(to, "if (rw_is_constant_at(s, root, %#o)) {", position);
    }
}

static void emit_child_if(writer *to, branch *child, const char *condition) {
    to->indent++;
    line(to, "if (%s) {", condition);
    emit_child(to, child);
    line(to, "}");
    to->indent--;
}

static void emit_case(writer *to, branch *child) {
    if (child->layer >= 0) {
        const vector *ops = &child->test.ops->members;
        EACH (const op, member, ops)
            line(to, "case %s:%s", op_key_name(to->unit->out, member),
                 member_index + 1 < ops->len ? "" : " {");
        emit_child(to, child);
        line(to, "} break;");
    } else if (child->layer == TRAIT_LAYER) {
        emit_child_if(to, child,
                      pool_format(to->memory, "%s(rw_term_at(s, root, %#o))",
                                  op_set_test(to->unit->out, child->test.ops),
                                  child->test.position));
    } else if (child->layer == NUMBER_LAYER) {
        // No dtype rounds further than this.
        double number = child->test.number, slack = fabs(number) / 64 + 1e-6;
        emit_child_if(to, child,
                      pool_format(to->memory, "!(number < %s || number > %s)",
                                  c_real(to->memory, number - slack),
                                  c_real(to->memory, number + slack)));
    } else {
        emit_child(to, child);
    }
}

static void emit_branch(writer *to, branch *of) {
    EACH (const void, index, &of->rules)
        line(to, "rw_propose(s, %u);", GPOINTER_TO_UINT(index));
    if (of->children.len > 0)
        arrange(of);
    const branch *previous = NULL;
    const char *key = NULL;
    EACH (branch, child, &of->children) {
        if (!previous || compare_branches(&previous, &child, NULL) != 0) {
            if (previous)
                line(to, "}");
            open_run(to, child, &key);
        }
        emit_case(to, child);
        previous = child;
    }
    if (previous)
        line(to, "}");
}

static const char *emit_selector(unit *in, branch *of) {
    const char *place = of->parent ? "constant" : "root";
    const char *name = new_global(
        in->out, "select_at", of->test.ops ? op_set_words(in->out->memory, of->test.ops) : place);
    writer to = begin_function(in);
    declare_function(
        &to, pool_format(in->out->memory, "NOINLINE void %s(rw_scope *s, rw_term root)", name));
    emit_branch(&to, of);
    end_function(&to);
    return name;
}

void emit_decision_tree(emitter *out, GString *fields) {
    if (out->whole->rules.len == 0)
        return;
    g_autoptr(GHashTable) branches = g_hash_table_new(hash_branch, branches_equal);
    branch root = {0};
    EACH (const rule, each, &out->whole->rules) {
        vector paths = paths_of(&(surveyor){out->whole, out->memory, 0}, each->pattern, 0);
        EACH (const vector, path, &paths)
            add_path(out->memory, branches, &root, path, each_index);
    }
    g_string_append(out->code, "// The decision tree.\n");
    unit in = begin_unit(out, &(routine){0}, "select");
    append(fields, "    .select = %s,\n", emit_selector(&in, &root));
    end_unit(&in);
}
