// Choosing how each operation runs, and compiling its steps.
#include "exec/compile/routine.h"

#include "exec/compile/weights.h"
#include "exec/contract/tied.h"
#include "exec/steps/kinds.h"
#include "ops/evaluate.h"
#include "ops/infer.h"

typedef struct compiler {
    rw_routines *routines;
    rw_compilation compilation;
    rw_arena *scratch;
    rw_table likenesses; // Of the first operation with each.
} compiler;

const rw_routine *rw_routine_of(rw_routines *routines, const rw_graph *graph) {
    rw_routine *routine = rw_map_get(&routines->by_graph, graph);
    if (routine)
        return routine;
    routine = RW_NEW(routines->arena, rw_routine, 1);
    *routine = (rw_routine){.graph = graph, .index = routines->list.count};
    rw_map_put(&routines->by_graph, graph, routine);
    RW_PUSH(routines->arena, routines->list, routine);
    return routine;
}

// Attributes with a leading `_` are hints.
static bool has_attrs_of(const rw_node *node, const rw_node *other) {
    for (const rw_attr *attr = other->attrs; attr && attr < other->attrs + other->attr_count;
         attr++) {
        const rw_attr *own = rw_node_attr(node, attr->name);
        if (attr->name[0] != '_' && !(own && rw_attr_equal(own, attr)))
            return false;
    }
    return true;
}

static bool is_like(const void *item, const void *key) {
    const rw_node *a = ((const rw_operation *)item)->node, *b = key;
    return a->op == b->op && a->input_count == b->input_count &&
           a->output_count == b->output_count && has_attrs_of(a, b) && has_attrs_of(b, a);
}

static void find_likeness(compiler *self, rw_operation *operation) {
    const rw_node *node = operation->node;
    uint64_t hash = rw_hash_pointer(node->op) + (uint64_t)node->input_count;
    for (int i = 0; i < node->attr_count; i++)
        if (node->attrs[i].name[0] != '_')
            hash += rw_attr_hash(&node->attrs[i]);
    const rw_operation *first = rw_table_find(&self->likenesses, hash, is_like, node);
    if (!first)
        rw_table_add(&self->likenesses, self->scratch, hash, operation);
    operation->likeness = first ? first->likeness : (uint32_t)self->likenesses.count;
}

static bool has_only_numbers(const rw_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i].value && !rw_dtype_size(node->inputs[i].value->facts.dtype))
            return false;
    for (int port = 0; port < node->output_count; port++)
        if (!rw_dtype_size(node->outputs[port].facts.dtype))
            return false;
    return true;
}

static void compile_step(compiler *self, rw_operation *operation, const rw_step_kind *kind) {
    rw_compilation *compilation = &self->compilation;
    compilation->node = operation->node;
    operation->compiled = kind->compile ? kind->compile(compilation) : NULL;
    operation->kind = !kind->compile || operation->compiled ? kind : NULL;
    operation->has_packed_inputs = compilation->packed_inputs;
}

static bool is_list_access(const rw_node *node) {
    switch (node->op->key) {
    case RW_OP_TensorArrayReadV3:
    case RW_OP_TensorArrayScatterV3:
    case RW_OP_TensorArrayWriteV3:
    case RW_OP_TensorListFromTensor:
    case RW_OP_TensorListGetItem:
    case RW_OP_TensorListSetItem: return true;
    default: return false;
    }
}

// Inference has refused an invalid node. Its evaluation says why, if a run comes to it.
static void choose_steps(compiler *self, rw_operation *operation) {
    const rw_node *node = operation->node;
    if (node->invalid)
        return;
    if (is_list_access(node)) {
        operation->method = RW_BY_LISTING;
        return;
    }
    const rw_step_kind *kind = node->op->kernel ? NULL : rw_find_step_kind(node);
    if (!(has_only_numbers(node) || (kind && kind->takes_handles)))
        return;
    if (kind)
        compile_step(self, operation, kind);
    const rw_semantics *semantics = rw_semantics_of(node->op);
    // A random op must know how often it has run.
    bool evaluates = rw_can_evaluate(node->op) && !semantics->makes_outputs &&
                     !(node->op->traits & (RW_STATEFUL | RW_RANDOM | RW_CONTROL_FLOW));
    operation->binds = operation->kind || node->op->kernel || evaluates;
    operation->folds = evaluates && !node->op->kernel;
    if (operation->binds && !(operation->kind && operation->kind->infer))
        find_likeness(self, operation);
    if (operation->kind == &rw_slice_step || operation->kind == &rw_strided_slice_step)
        operation->method = RW_BY_SLICING;
}

static void compile_operation(compiler *self, rw_operation *operation) {
    rw_routines *routines = self->routines;
    self->compilation.packed_inputs = 0;
    rw_find_bodies(routines, operation);
    if (operation->method == RW_BY_EVALUATION)
        choose_steps(self, operation);
    const rw_op *op = operation->node->op;
    operation->plain_label =
        op->kernel ? op->name : rw_format(routines->arena, "%s (plain)", op->name);
    if (operation->input_count > routines->most_inputs)
        routines->most_inputs = operation->input_count;
    rw_weights_note_reader(self->compilation.weights, operation->node,
                           self->compilation.packed_inputs);
}

static void compile_routine(compiler *self, rw_routine *routine) {
    rw_routines *routines = self->routines;
    rw_order_operations(routine, routines->arena);
    for (uint32_t i = 0; i < routine->operation_count; i++)
        if (routine->operations[i].node)
            compile_operation(self, &routine->operations[i]);
    if (routine->operation_count > routines->most_operations)
        routines->most_operations = routine->operation_count;
    if (routine->value_count > routines->most_values)
        routines->most_values = routine->value_count;
}

static void note_packed_constants(rw_routine *routine) {
    for (rw_routine_value *value = routine->values; value < routine->values + routine->value_count;
         value++)
        value->is_packed = value->constant && !value->constant->data && value->shape->count;
}

// The rewriter passes over a function whose attributes stand for its caller's.
static void infer_if_new(rw_graph *graph) {
    RW_EACH_NODE (node, graph)
        if (node->output_count && !node->outputs->facts.shape) {
            rw_infer_graph(graph, false, NULL);
            return;
        }
}

void rw_compile_routines(rw_routines *routines, rw_graph *main, rw_compilation start) {
    *routines = (rw_routines){.arena = start.arena, .by_graph = {.arena = start.arena}};
    for (size_t i = 0; i < main->module->functions.count; i++)
        infer_if_new(main->module->functions.items[i]);
    compiler self = {routines, start, .scratch = rw_arena_child(start.arena)};
    rw_tie_tables(main->module, self.scratch);
    self.compilation.weights = rw_weights_create(main->module, start.run, self.scratch);
    rw_routine_of(routines, main);
    for (size_t next = 0; next < routines->list.count; next++)
        compile_routine(&self, routines->list.items[next]);
    rw_weights_finish(self.compilation.weights);
    for (size_t i = 0; i < routines->list.count; i++)
        note_packed_constants(routines->list.items[i]);
    rw_arena_free(self.scratch);
}
