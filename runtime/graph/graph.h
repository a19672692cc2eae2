// The graph: nodes, values and the edges between them, for every format. Read the fields freely;
// change links and names only through the functions, which keep both ends in step.
#pragma once

#include "graph/attr.h"
#include "graph/facts.h"
#include "graph/op.h"
#include "graph/provenance.h"
#include "graph/table.h"
#include "graph/tensor.h"

// Interned in one graph, so that equal names, and equal devices, are one pointer.
typedef struct rw_name {
    rw_node *node;        // The node that bears it now, or NULL.
    rw_value *value;      // Likewise; ONNX names values apart from nodes.
    uint32_t last_suffix; // Keeps rw_graph_fresh_name linear.
    uint32_t length;
    char text[];
} rw_name;

// One operand or control input of `user`, and a link in the value's list of uses.
struct rw_use {
    rw_value *value; // NULL for an absent operand.
    rw_node *user;
    struct rw_use *next, **link;
};

struct rw_value {
    rw_node *node;
    int port;              // RW_CONTROL_PORT for the value that control edges read.
    uint32_t use_count;    // Counts the graph's results too.
    uint32_t result_count; // How many of its uses are results: fetched, if not zero.
    bool fed;              // The caller supplies it, whatever its node would compute.
    rw_use *uses;
    rw_name *name; // NULL in TensorFlow graphs.
    rw_facts facts;
};
enum { RW_CONTROL_PORT = -1 };

struct rw_node {
    const rw_op *op;
    rw_use *inputs;
    rw_value *outputs;
    const rw_attr *attrs; // Never changed in place, so nodes can share them.
    rw_use *controls;     // Each reads another node's `control`.
    rw_value *control;    // NULL until a control edge leaves this node.
    int input_count, output_count, attr_count, control_count, control_capacity;
    int capture_count; // The last inputs are outer values that its nested graphs read.
    uint32_t id;       // Below graph->id_limit, and never reused: an index for side tables.
    uint32_t order;    // Its place as of the last rw_graph_sort.
    uint16_t words;    // The size of its memory, or 0 if that is too large to recycle.
    bool removed;      // A removed node's memory stays readable, unless it is recycled.
    bool invalid;      // Inference found that it cannot run, so rewrites leave it alone.
    rw_name *name;     // May be NULL in ONNX graphs and in bodies.
    rw_name *device;   // NULL if unplaced.
    rw_graph *graph;
    rw_node *previous, *next;
    const void *origin; // The fields that only the format knows; NULL for a new node.
    const rw_provenance *provenance;
};

// The version of a dialect that a model imports.
typedef struct rw_opset {
    const char *dialect;
    int version;
} rw_opset;

// A function that a file should hold for a node, so that runtimes which lack its op can run it.
typedef struct rw_definition {
    const rw_node *node;
    rw_graph *body;
} rw_definition;

// What a graph shares with its functions and nested graphs.
typedef struct rw_module {
    const rw_context *context;
    rw_arena *arena;
    rw_shapes *shapes;
    const rw_dialect *dialect;
    rw_graph *main;
    RW_ARRAY(rw_graph *) functions;
    RW_ARRAY(rw_definition) definitions;
    RW_ARRAY(rw_opset) opsets;
    RW_ARRAY(const rw_alias *) aliases;
    rw_table functions_by_name, aliases_by_key;
    bool has_opaque_functions; // What we only carry along may call any function: remove none.
    const char *initializer; // A node that a loader runs once, and that stays whatever is fetched.
    rw_table undeclared_ops;
    RW_ARRAY(struct rw_storage) storage;
    struct rw_pages *pages;   // See rw_module_pages.
    size_t mapping_count;     // Of the files' parts that `storage` has ever had.
    bool has_unaligned;       // Some tensor may lie in one of those, at any address.
    size_t stored_bytes;      // In `storage`; a driver can collect when this has grown.
    size_t collected_bytes;   // What was left when rw_graph_set_constant last did.
    bool is_edited;           // Since it was loaded, in a way that its counts may not show.
    rw_arena *listed_tags;    // What rw_node_tags last gave.
    struct rw_spares *spares; // See rw_node_recycle.
    const void *origin;
    // Gives the executor's ops, in a dtype that they take, constants that only the format can read.
    // The module cannot be saved afterwards. NULL if it has none.
    void (*unpack_constants)(struct rw_module *module);
    int meaning_depth; // Of a module that holds a meaning: how many meanings it lies in.
} rw_module;

// Spares a caller who goes through the inputs a walk of the nodes for each.
typedef struct rw_input_cursor {
    const rw_node *node; // NULL if the rest is out of date.
    int before, total;   // Placeholders that are not fed: before the node, and in all.
} rw_input_cursor;

// What the public calls that change a graph remember, so that none has to walk it.
typedef struct rw_editing {
    uint32_t ordered_ids; // While this is `id_limit`, nodes have facts, and `order` for acyclic.c.
    size_t search_work;   // Since the nodes were numbered.
    bool has_stale_facts; // Since they were inferred.
    bool is_reshaped;     // Some shapes may no longer be those that the file states.
} rw_editing;

struct rw_graph {
    rw_module *module;
    rw_arena *arena;
    rw_shapes *shapes; // The module's.
    const char *name;  // Of a function.
    rw_node *first, *last;
    size_t node_count;
    uint32_t id_limit;
    rw_table names;
    // The fed values. A body's are outputs of Placeholder nodes: its formal parameters, then one
    // for each capture of the node that holds it.
    RW_ARRAY(rw_value *) parameters;
    rw_input_cursor input_cursor;
    // A node outside the list. Its inputs are the fetched or returned values, and its controls the
    // nodes that must run and stay although no value of theirs is fetched.
    rw_node *results;
    int result_capacity;
    rw_editing editing;
    const void *origin;
};

// Safe against removing the current node or use, but not the next.
#define RW_EACH_NODE(node, graph)                                                                  \
    for (rw_node *node = (graph)->first, *node##_next;                                             \
         (node) && (node##_next = (node)->next, true); (node) = node##_next)
#define RW_EACH_USE(use, value)                                                                    \
    for (rw_use *use = (value)->uses, *use##_next; (use) && (use##_next = (use)->next, true);      \
         (use) = use##_next)

// A walk over a large graph would wait for memory at each node. This asks for one, with its first
// output and operands. Like the next, it is inlined because a call with no effect would be dropped.
__attribute__((always_inline)) static inline void rw_fetch_ahead(const rw_node *node) {
    for (size_t offset = 0; offset <= 256; offset += 64)
        __builtin_prefetch((const void *)((uintptr_t)node + offset));
}

// Asks for what makes the first operands of a node that has arrived.
__attribute__((always_inline)) static inline void rw_fetch_operands(const rw_node *node) {
    for (int i = 0; i < node->input_count && i < 3; i++)
        if (node->inputs[i].value)
            rw_fetch_ahead((const rw_node *)((uintptr_t)node->inputs[i].value - sizeof *node));
    __builtin_prefetch(node->attrs);
}

// ---- graph.c

// The main graph of a new module, which takes over `arena`.
rw_graph *rw_module_create(rw_arena *arena, const rw_context *context, const rw_dialect *dialect);

// A function, a nested graph, or a scratch graph if `arena` is one that will be freed early.
rw_graph *rw_graph_new(rw_module *module, rw_arena *arena);

void rw_module_add_function(rw_module *module, rw_graph *function);
void rw_module_clear_functions(rw_module *module); // The array keeps its items, to add some back.
rw_graph *rw_module_function(const rw_module *module, const char *name);

// Visits the nodes of the main graph, of the functions, and of the graphs nested in those.
void rw_module_visit(const rw_module *module, void (*visit)(void *context, const rw_node *node),
                     void *context);

// 0 if the module does not import the dialect.
int rw_module_opset(const rw_module *module, const char *dialect);

// The op at the module's version of the dialect. An undeclared one has no `declaration`.
const rw_op *rw_module_op(rw_module *module, const char *dialect, const char *name);

// The prelude's op with this id, for TensorFlow's ops, which have no versions.
static inline const rw_op *rw_base_op(const rw_graph *graph, uint64_t key) {
    return rw_context_op_with_key(graph->module->context, key, (rw_versions){0});
}

// Appended, with no name, attributes or operands yet: all `input_count` start out absent.
rw_node *rw_node_new(rw_graph *graph, const rw_op *op, int input_count, int output_count);

// Const and Placeholder, which serve every dialect. They borrow `tensor` and `sizes`. A constant's
// facts are filled in; a parameter is marked as fed.
rw_value *rw_constant_new(rw_graph *graph, const rw_tensor *tensor);
rw_value *rw_parameter_new(rw_graph *graph, rw_dtype dtype, const rw_sizes *sizes);

// Gives a node more outputs, as an undeclared op may turn out to have. The values move.
void rw_node_widen(rw_node *node, int output_count);

// Drops its inputs, its controls and its names. Uses of it must be gone, or go too.
void rw_node_remove(rw_node *node);
// Lets new nodes have the memory of a removed node, or just that of the graphs that it holds.
// Nothing may point into what is recycled.
void rw_node_recycle(rw_node *node);
void rw_node_recycle_bodies(rw_node *node);

void rw_node_move_before(rw_node *node, rw_node *later); // To the end, if `later` is NULL.

// Both borrow what the attribute points at.
void rw_node_set_attr(rw_node *node, rw_attr attr);
void rw_node_remove_attr(rw_node *node, const char *name);

// ---- edges.c

void rw_use_set(rw_use *use, rw_value *value);
void rw_node_set_inputs(rw_node *node, rw_value *const *values, int count);

// Moves every use, results included.
void rw_value_replace_uses(rw_value *old, rw_value *replacement);

// Adding does not look for a duplicate. Removing moves the last control into the gap.
void rw_node_add_control(rw_node *node, rw_node *earlier);
void rw_node_remove_control(rw_node *node, int index);
rw_value *rw_node_control_value(rw_node *node);

void rw_graph_add_result(rw_graph *graph, rw_value *value);

// Whether any output or control edge of the node is read, is among the results, or is fed.
bool rw_node_is_used(const rw_node *node);
bool rw_node_is_fetched(const rw_node *node);
bool rw_node_is_fed(const rw_node *node);

// ---- names.c

rw_name *rw_graph_intern(rw_graph *graph, const char *text, size_t length);
rw_name *rw_graph_lookup(const rw_graph *graph, const char *text, size_t length); // Or NULL.

// `stem`, or else `stem_1` and so on: a name that no node or value bears.
rw_name *rw_graph_fresh_name(rw_graph *graph, const char *stem, size_t length);

// The name may be NULL. Whoever bore it before loses it.
void rw_node_set_name(rw_node *node, rw_name *name);
void rw_value_set_name(rw_value *value, rw_name *name);

// For messages: "node", "node:1" or the value's own name, cut short if need be.
rw_text rw_value_text(const rw_value *value);
rw_text rw_node_text(const rw_node *node);

// ---- tags.c

void rw_node_take_tags(rw_node *heir, const rw_provenance *replaced);

// ---- acyclic.c

// False if an edge between the two would close a cycle. Otherwise changes `order` to allow for it.
bool rw_admit_edge(rw_node *source, rw_node *reader);

// ---- interface.c

void rw_graph_add_parameter(rw_graph *graph, rw_value *value);  // Once only, however often called.
void rw_graph_keep_parameters(rw_graph *graph, size_t count);   // The later ones are fed no more.
void rw_graph_drop_parameter(rw_graph *graph, rw_value *value); // If it is one.

void rw_module_add_alias(rw_module *module, const rw_alias *alias); // Borrows it.

// The tensor that a user means by `name`. Among aliases, `is_input` picks which kind comes first.
rw_value *rw_graph_find_value(const rw_graph *graph, const char *name, bool is_input,
                              rw_error *error);

// ---- order.c

// Orders the list so that each node follows its inputs and controls, but for edges out of a loop's
// NextIteration. A list that is in order stays as it is. Fails on any other cycle, naming it.
bool rw_graph_sort(rw_graph *graph, rw_error *error);

// ---- copy.c

// A copy in `module`, with no facts. It borrows attributes, tensors and origins.
rw_graph *rw_graph_clone_into(rw_module *module, const rw_graph *graph);

// Copies one node to the end of `graph`, with its nested graphs and device, but no edges or names.
rw_node *rw_node_clone_into(rw_graph *graph, const rw_node *node);

// ---- storage.c

// A tensor for a constant, not zeroed. Large data lasts until a collection finds no use of it.
rw_tensor *rw_graph_tensor(rw_graph *graph, rw_dtype dtype, int rank, const int64_t *sizes);

// A tensor of floats whose data is the file's from `offset` on, or NULL if it is better read.
rw_tensor *rw_module_map_tensor(rw_module *module, const rw_tensor *header, int descriptor,
                                size_t offset);

// Only code that reads bytes or single elements can do without these, which give such a tensor, or
// all of them, aligned data.
void rw_module_align_tensor(rw_module *module, const rw_tensor *tensor);
bool rw_module_align_tensors(rw_module *module, rw_error *error);

// The heap that holds that data, made on first use.
struct rw_pages *rw_module_pages(rw_module *module);

// Frees the large data that no attribute or fact of a listed node points into. Takes time in
// proportion to the module's nodes.
void rw_module_collect(rw_module *module);

// As that, but keeps the pages for reuse.
void rw_module_recycle(rw_module *module);

// Whether those would free this data.
bool rw_module_is_garbage(rw_module *module, const void *data);
