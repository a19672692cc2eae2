// One decision tree for all rules. It tests which ops lie at which positions below the root, each
// common prefix once, and proposes the rules that remain. Their own matchers then do the rest, in
// order of priority; so the tree may leave any test out, and never has to backtrack.
#include "compiler/emit.h"

#include <math.h>

// A rule gets a path through the tree for each of its operand orders and alternatives, up to a
// limit past which further tests are left out.
enum { MAX_PATHS = 8, MAX_LEVELS = 4, MAX_OPERANDS = 7, MAX_INLINE_BRANCHES = 12 };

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

// Both must hold. If that takes more paths than `limit`, `later` is left out.
static vector product(pool *memory, vector earlier, vector later, guint limit) {
    if (earlier.len * later.len > limit)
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

static bool tests_nothing(const vector *paths) {
    EACH (const vector, path, paths)
        if (path->len == 0)
            return true;
    return false;
}

static vector paths_of(program *whole, const constraint *of, int position, guint limit);

static vector operand_paths(program *whole, const constraint *of, int position, bool swaps,
                            guint limit) {
    vector paths = one_path(whole->memory, NULL);
    for (guint i = 0; i < MIN(of->parts.len, MAX_OPERANDS); i++) {
        const constraint *part = of->parts.pdata[swaps ? 1 - i : i];
        if (part->is_spread)
            break;
        vector below = paths_of(whole, part, 8 * position + (int)i + 1, limit / paths.len);
        paths = product(whole->memory, paths, below, limit);
    }
    return paths;
}

static vector node_paths(program *whole, const constraint *of, int position, guint limit) {
    vector top = one_path(whole->memory, &(test){position, .ops = of->ops});
    if (position >= 1 << 3 * (MAX_LEVELS - 2))
        return top;
    if (op_set_filter(whole, of->ops, "commutative")->members.len == 0 || of->parts.len == 1)
        return product(whole->memory, top, operand_paths(whole, of, position, false, limit), limit);
    EACH (const constraint, part, &of->parts)
        if (part->is_spread)
            return top;
    if (of->parts.len != 2 || limit < 2)
        return top;
    vector below = operand_paths(whole, of, position, false, limit / 2);
    vector swapped = operand_paths(whole, of, position, true, limit / 2);
    EACH (const vector, path, &swapped)
        vector_push(whole->memory, &below, path);
    return tests_nothing(&below) ? top : product(whole->memory, top, below, limit);
}

static vector ops_path(program *whole, const constraint *of, int position) {
    const op_set *ops = constraint_ops(whole, of);
    return one_path(whole->memory, ops ? &(test){position, .ops = ops} : NULL);
}

static vector either_paths(program *whole, const constraint *of, int position, guint limit) {
    if (of->parts.len > limit)
        return ops_path(whole, of, position);
    vector paths = {0};
    EACH (const constraint, arm, &of->parts) {
        vector more = paths_of(whole, arm, position, limit / of->parts.len);
        EACH (const vector, path, &more)
            vector_push(whole->memory, &paths, path);
    }
    return tests_nothing(&paths) ? one_path(whole->memory, NULL) : paths;
}

static vector paths_of(program *whole, const constraint *of, int position, guint limit) {
    vector paths = one_path(whole->memory, NULL);
    switch (of->kind) {
    case C_NODE: return node_paths(whole, of, position, limit);
    case C_EITHER: return either_paths(whole, of, position, limit);
    case C_CONSTANT: return one_path(whole->memory, &(test){.position = position});
    case C_EQUAL: {
        test near = {position, .has_number = true};
        return expr_number(of->value, &near.number) && fabs(near.number) < LARGEST_NUMBER
                   ? one_path(whole->memory, &near)
                   : paths;
    }
    case C_BIND: {
        const constraint *demand = representative(of->variable)->demand;
        return demand ? paths_of(whole, demand, position, limit) : paths;
    }
    case C_SHARED:
    case C_OUTPUTS:
    case C_SIBLINGS: return paths_of(whole, of->inner, position, limit);
    case C_ALL:
        EACH (const constraint, part, &of->parts)
            paths = product(whole->memory, paths,
                            paths_of(whole, part, position, limit / paths.len), limit);
        return paths;
    default: return ops_path(whole, of, position);
    }
}

// ---- The tree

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

// Sorts the children into runs, each of which can be one `switch`. Numbers are layer -1, and a
// constant layer -2.
static void arrange(branch *of) {
    g_autoptr(GHashTable) free_layers = g_hash_table_new(NULL, NULL);
    EACH (branch, child, &of->children) {
        child->layer = child->test.ops ? 0 : child->test.has_number ? -1 : -2;
        for (int claims = 0; child->test.ops && claims < 2; claims++)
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
    if (child->test.ops)
        line(to, "break;");
    to->indent--;
}

static void open_run(writer *to, const test *first) {
    if (first->ops) {
        line(to, "switch (rw_op_key_at(root, %#o)) {", first->position);
    } else if (first->has_number) {
        line(to, "{");
        line(to, "    double number = rw_number_at(root, %#o);", first->position);
    } else {
        line(to, "if (rw_is_constant_at(root, %#o)) {", first->position);
    }
}

static void emit_case(writer *to, branch *child) {
    if (child->test.ops)
        EACH (const op, member, &child->test.ops->members)
            line(to, "case %s:", op_key_name(to->unit->out, member));
    if (!child->test.has_number) {
        emit_child(to, child);
        return;
    }
    // No dtype rounds further than this.
    double number = child->test.number, slack = fabs(number) / 64 + 1e-6;
    to->indent++;
    line(to, "if (!(number < %s || number > %s)) {", c_real(to->memory, number - slack),
         c_real(to->memory, number + slack));
    emit_child(to, child);
    line(to, "}");
    to->indent--;
}

static void emit_branch(writer *to, branch *of) {
    EACH (const void, index, &of->rules)
        line(to, "rw_propose(s, %u);", GPOINTER_TO_UINT(index));
    if (of->children.len > 1)
        arrange(of);
    const branch *previous = NULL;
    EACH (branch, child, &of->children) {
        if (!previous || compare_branches(&previous, &child, NULL) != 0) {
            if (previous)
                line(to, "}");
            open_run(to, &child->test);
        }
        emit_case(to, child);
        previous = child;
    }
    if (previous)
        line(to, "}");
}

static const char *emit_selector(unit *in, branch *of) {
    const char *name = pool_format(in->out->memory, "select%d", in->helper_count++);
    writer to = begin_function(
        in, pool_format(in->out->memory, "NOINLINE void %s(rw_scope *s, rw_term root)", name));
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
        vector paths = paths_of(out->whole, each->pattern, 0, MAX_PATHS);
        EACH (const vector, path, &paths)
            add_path(out->memory, branches, &root, path, each_index);
    }
    g_string_append(out->code, "// The decision tree.\n");
    unit in = begin_unit(out, &(routine){0}, "select");
    append(fields, "    .select = %s,\n", emit_selector(&in, &root));
    end_unit(&in);
}
