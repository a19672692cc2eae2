// The values of the rule language, and what compiled expressions and patterns do with them. The C
// that rwc writes calls these; an application needs them only for an `extern fn` on lists or
// values.
#ifndef RWC_TERMS_H
#define RWC_TERMS_H

#include <rwc/graph.h>
#include <rwc/op.h>

RW_BEGIN_DECLARATIONS

// One evaluation: the graph to build in, scratch memory for lists, and a trail of what was matched,
// read and built. Terms last until their scope is reset, which no function here does.
typedef struct rw_scope rw_scope;

typedef enum rw_term_kind {
    RW_TERM_NONE,
    RW_TERM_UNDECIDED, // `text` is NULL or says why. Every function passes on the first that it
                       // gets.
    RW_TERM_BOOL,      // `integer`.
    RW_TERM_INT,       // `integer`, which may stand for a symbolic size.
    RW_TERM_FLOAT,     // `real`.
    RW_TERM_STRING,    // `count` bytes of `text`, and a NUL.
    RW_TERM_DTYPE,     // `integer`.
    RW_TERM_VALUE,     // `value`, which also stands for the node that makes it.
    RW_TERM_OP,        // `op`.
    RW_TERM_SHAPE,     // `shape`.
    RW_TERM_TENSOR,    // `tensor`.
    RW_TERM_GRAPH,     // `closure`: a nested graph and the values that it captures.
    RW_TERM_ATTR,      // `attr`: one that can only be compared and passed on, such as a func.
    RW_TERM_LIST,      // `count` of `items`.
    RW_TERM_SPREAD,    // A list on its way into rw_list or rw_build, which splice it in.
} rw_term_kind;

// `twin` is what a rule builds instead in an ONNX graph, if the model's opset has it; or NULL.
typedef struct rw_op_name {
    const char *dialect, *name;
    const struct rw_op_name *twin;
    uint64_t key; // As in its declaration. It tells a user's op from the prelude's of that name.
} rw_op_name;

typedef struct rw_term {
    rw_term_kind kind;
    int count;
    union {
        int64_t integer;
        double real;
        const char *text;
        rw_value *value;
        const rw_op_name *op;
        const struct rw_shape *shape;
        const rw_tensor *tensor;
        const struct rw_closure *closure;
        const rw_attr *attr;
        const struct rw_term *items;
    };
} rw_term;

static inline rw_term rw_term_of(rw_term_kind kind, int count, int64_t integer) {
    rw_term term;
    term.kind = kind;
    term.count = count;
    term.integer = integer;
    return term;
}

#define RW_TERM_MAKER(maker, kind, type, field, count)                                             \
    static inline rw_term maker(type content) {                                                    \
        rw_term term = rw_term_of(kind, count, 0);                                                 \
        term.field = content;                                                                      \
        return term;                                                                               \
    }
RW_TERM_MAKER(rw_undecided, RW_TERM_UNDECIDED, const char *, text, 0)
RW_TERM_MAKER(rw_bool_term, RW_TERM_BOOL, bool, integer, 0)
RW_TERM_MAKER(rw_int_term, RW_TERM_INT, int64_t, integer, 0)
RW_TERM_MAKER(rw_float_term, RW_TERM_FLOAT, double, real, 0)
RW_TERM_MAKER(rw_string_term, content ? RW_TERM_STRING : RW_TERM_NONE, const char *, text,
              content ? (int)__builtin_strlen(content) : 0)
RW_TERM_MAKER(rw_dtype_term, RW_TERM_DTYPE, rw_dtype, integer, 0)
RW_TERM_MAKER(rw_value_term, content ? RW_TERM_VALUE : RW_TERM_NONE, rw_value *, value, 0)
RW_TERM_MAKER(rw_op_term, RW_TERM_OP, const rw_op_name *, op, 0)
RW_TERM_MAKER(rw_tensor_term, content ? RW_TERM_TENSOR : RW_TERM_NONE, const rw_tensor *, tensor, 0)
#define RW_NONE rw_term_of(RW_TERM_NONE, 0, 0)
#define RW_EMPTY_LIST rw_term_of(RW_TERM_LIST, 0, 0)

static inline bool rw_is_true(rw_term term) {
    return term.kind == RW_TERM_BOOL && term.integer;
}

static inline bool rw_is_false(rw_term term) {
    return term.kind == RW_TERM_BOOL && !term.integer;
}

// ---- Conversion

// `term` as a `kind` inside `list_depth` lists, or else undecided; RW_TERM_NONE asks for any kind,
// and `none` stays as it is. An int becomes a float. A value or a tensor becomes its data: a number
// if it has one element, or a list along its first axis. A shape of known rank and a list of ints
// become each other. A value or an op becomes its op's name, and a value its op or its tensor.
RW_API rw_term rw_term_as(rw_scope *scope, rw_term term, rw_term_kind kind, int list_depth);

// As rw_term_as, but `none` is undecided too, unless any kind at depth 0 is asked for.
RW_API rw_term rw_term_needed_as(rw_scope *scope, rw_term term, rw_term_kind kind, int list_depth);

// False for what is undecided and for a symbolic int.
RW_API bool rw_term_is_known(rw_term term);

// ---- Operators. Operands of the wrong kind, division by zero and a bad index give undecided.

// Kleene's logic. `none` is undecided here.
RW_API rw_term rw_term_not(rw_scope *scope, rw_term a);
RW_API rw_term rw_term_and(rw_scope *scope, rw_term a, rw_term b);
RW_API rw_term rw_term_or(rw_scope *scope, rw_term a, rw_term b);

// `none` equals only itself. Two values are equal if they are one, or constants of one dtype, shape
// and data. A value equals a number if it is constant, not empty, and all its elements are that
// number within the dtype's rounding. A float attribute likewise equals what rounds to it.
RW_API rw_term rw_term_equal(rw_scope *scope, rw_term a, rw_term b);
RW_API rw_term rw_term_less(rw_scope *scope, rw_term a, rw_term b);
RW_API rw_term rw_term_less_equal(rw_scope *scope, rw_term a, rw_term b);
RW_API rw_term rw_term_in(rw_scope *scope, rw_term item, rw_term list);

RW_API rw_term rw_term_negate(rw_scope *scope, rw_term a);
RW_API rw_term rw_term_add(rw_scope *scope, rw_term a, rw_term b); // Also joins lists and strings.
RW_API rw_term rw_term_subtract(rw_scope *scope, rw_term a, rw_term b);
RW_API rw_term rw_term_multiply(rw_scope *scope, rw_term a, rw_term b);
RW_API rw_term rw_term_divide(rw_scope *scope, rw_term a, rw_term b);
RW_API rw_term rw_term_floor_divide(rw_scope *scope, rw_term a, rw_term b);
RW_API rw_term rw_term_modulo(rw_scope *scope, rw_term a, rw_term b);

// As in Python. A bound of a slice may be `none`.
RW_API rw_term rw_term_index(rw_scope *scope, rw_term list, rw_term index);
RW_API rw_term rw_term_slice(rw_scope *scope, rw_term list, rw_term start, rw_term end);

// ---- Lists

// `term` as a list of kind RW_TERM_SPREAD, or undecided. `none` gives an empty one.
RW_API rw_term rw_spread(rw_scope *scope, rw_term term);

// A copy of the items, without any `none` and with spreads spliced in; undecided if one is.
RW_API rw_term rw_list(rw_scope *scope, int count, const rw_term *items);

// A record: a list of its fields in which each `none` stays. Undecided if a field is.
RW_API rw_term rw_fields(rw_scope *scope, int count, const rw_term *fields);

// Appends `item`, even `none`, in amortized constant time, to a list that began as RW_EMPTY_LIST
// and has grown only by this. An undecided item makes the list undecided, and it then stays so.
RW_API void rw_list_push(rw_scope *scope, rw_term *list, rw_term item);

// Brackets the body of a recursive `fn`. Past a limit on depth or on total calls, entering fails.
RW_API bool rw_call_enter(rw_scope *scope);
RW_API void rw_call_leave(rw_scope *scope);

// ---- Looking at nodes. Each takes any term, and finds nothing in one that is not a value.

// The `key` of the op's declaration. 0 for a fed value, an invalid node and an undeclared op.
RW_API uint64_t rw_op_key(rw_term value);
RW_API bool rw_op_has_trait(rw_term value, uint32_t trait); // Never, if the key is 0.

// Whether the value's op is in the set.
typedef bool rw_op_set(rw_term value);

RW_API int rw_port_number(rw_term value);
RW_API bool rw_is_constant(rw_term value);

// Captures count as operands, and absent operands at the end do not. An absent one is `none`.
RW_API int rw_operand_count(rw_term value);
RW_API rw_term rw_operand(rw_term value, int index);
RW_API rw_term rw_operands(rw_scope *scope, rw_term value);

// Of `operands`, those that belong to port `index` of the declaration of `self`'s op: a value,
// `none`, or a list if the port is variadic.
RW_API rw_term rw_declared_operand(rw_scope *scope, rw_term self, rw_term operands, int index);

// Another output of the same node, or undecided.
RW_API rw_term rw_output(rw_term value, int port);

// As that, but a node that the scope has built gains the output if it is an optional one.
RW_API rw_term rw_wanted_output(rw_scope *scope, rw_term value, int port);

// The node's attribute, or else its default, or else `none`; `none` too of `none`. Notes on the
// trail that it was read. With a NULL name it only notes that, of all attributes.
RW_API rw_term rw_attribute(rw_scope *scope, rw_term value, const char *name);

// `value` and the first operands below it, innermost first, for as long as each is output 0 of an
// op in `ops` and, but for `value`, has one use. Only 64 of them, if as many links lie above it.
RW_API rw_term rw_chain(rw_scope *scope, rw_term value, rw_op_set *ops);

// `list` without the items at `count` different positions. `earlier` is `none`, or what the last
// call gave for this list and count, which this one overwrites where it differs.
RW_API rw_term rw_unpicked(rw_scope *scope, rw_term earlier, rw_term list, int count,
                           int64_t *picks);

// The leaves, left to right, of the tree of `ops` under `value`, whose inner values have one use.
// With `enters`, calls rw_enter on the nodes of the tree. Takes linear time and does not recurse.
RW_API rw_term rw_tree_leaves(rw_scope *scope, rw_term value, rw_op_set *ops, bool enters);

// Whether the value's one use is by an op in `ops`.
RW_API bool rw_is_inside_tree(rw_term value, rw_op_set *ops);

// ---- The trail

// Notes that the value's node is part of the match, which moves the mark on by one.
RW_API void rw_enter(rw_scope *scope, rw_term value);

// Rewinding forgets what was noted since the mark and removes the nodes built since, but frees no
// term.
RW_API size_t rw_mark(const rw_scope *scope);
RW_API void rw_rewind(rw_scope *scope, size_t mark);

// ---- Building

// `name = value`; or, with a NULL name, `..value`: the attributes that the new op declares, taken
// from that value's node, or from the nodes of a list of values, which must then agree. Named
// settings win over those.
typedef struct rw_setting {
    const char *name;
    rw_term value;
} rw_setting;

// Adds a node and infers it. Gives its output 0, or the list of its outputs if the op has a
// variadic one; or undecided, with the reason, if the node is not valid. `op` can also be a value,
// whose op and attributes are used again; a list of values, a chain that is built again on the one
// operand, each link keeping its other operands; or `none`, which gives the first operand.
RW_API rw_term rw_build(rw_scope *scope, rw_term op, int operand_count, const rw_term *operands,
                        int setting_count, const rw_setting *settings);

// Compiled code about one node. `self` is its output 0, and `operands` a list that stands for its
// own, perhaps in another graph.
typedef rw_term rw_node_function(rw_scope *scope, rw_term self, rw_term operands);

struct rw_op_rules {
    // Builds the node's meaning, and gives a value or a list of values. The list may be shorter
    // than the node's outputs, if the rest have no meaning.
    rw_node_function *meaning;
    uint64_t digest; // Of the meaning as it was written.
};

// A test that a node of the op must pass, in these versions of its dialect.
struct rw_condition {
    const char *text; // As it was written.
    rw_node_function *holds;
    rw_versions versions;
};

RW_END_DECLARATIONS

#endif
