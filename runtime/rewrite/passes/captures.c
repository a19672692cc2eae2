// A file does not list a node's captures: a reader finds them by name, once each. So after a
// rewrite they must be just what a fresh load would find.
#include "ops/formals.h"
#include "ops/infer.h"
#include "rewrite/functions.h"
#include "rewrite/rewriter.h"

static rw_value **captured(rw_graph *graph, const rw_node *holder) {
    return graph->parameters.items + graph->parameters.count - holder->capture_count;
}

static int first_capture_of(const rw_node *node, int capture) {
    const rw_use *captures = node->inputs + node->input_count - node->capture_count;
    const rw_value *value = captures[capture].value;
    int first = 0;
    // Whichever list is shorter.
    if (value->use_count > (uint32_t)capture) {
        while (captures[first].value != value)
            first++;
        return first;
    }
    first = capture;
    for (const rw_use *use = value->uses; use; use = use->next)
        if (use->user == node && use >= captures && use < captures + first)
            first = (int)(use - captures);
    return first;
}

// Moves the readers of repeated captures to the first, and says which are read then.
static bool *find_read(rw_job *job, const rw_node *node, rw_graphs nested) {
    bool *read = RW_NEW(job->scratch, bool, (size_t)node->capture_count);
    for (int capture = 0; capture < node->capture_count; capture++) {
        int first = first_capture_of(node, capture);
        for (size_t i = 0; i < nested.count; i++) {
            rw_value **values = captured(nested.items[i], node);
            rw_value_replace_uses(values[capture], values[first]);
            read[first] |= values[first]->use_count > 0;
        }
    }
    return read;
}

// Rules and folding see only the constants of their own graph, so a small one is copied in.
static void copy_constants_in(rw_job *job, const rw_node *node, rw_graphs nested) {
    enum { LARGEST_COPY = 256 }; // In bytes.
    const rw_use *captures = node->inputs + node->input_count - node->capture_count;
    for (int capture = 0; capture < node->capture_count; capture++) {
        const rw_value *outer = captures[capture].value;
        bool is_stored =
            outer->node->op == job->module->context->constant && rw_infer_node(outer->node, NULL);
        const rw_tensor *data = is_stored ? outer->facts.constant : NULL;
        if (!data || !rw_dtype_size(data->dtype) || rw_tensor_bytes(data) > LARGEST_COPY)
            continue;
        for (size_t i = 0; i < nested.count; i++) {
            rw_value *parameter = captured(nested.items[i], node)[capture];
            if (!parameter->use_count)
                continue;
            rw_count_pass(job, RW_PASS_FOLD, node);
            rw_value *copy = rw_constant_new(nested.items[i], data);
            rw_node_move_before(copy->node, nested.items[i]->first);
            rw_value_replace_uses(parameter, copy);
        }
    }
}

static void drop_parameters(rw_graph *graph, const rw_node *holder, const bool *read) {
    rw_value **values = captured(graph, holder), **end = values;
    for (int capture = 0; capture < holder->capture_count; capture++)
        if (read[capture])
            *end++ = values[capture];
        else
            rw_node_remove(values[capture]->node);
    graph->parameters.count = (size_t)(end - graph->parameters.items);
}

void rw_trim_captures(rw_job *job, rw_node *node) {
    rw_graphs nested = {0};
    rw_list_nested(node, job->arena, &nested);
    if (job->passes[RW_PASS_FOLD])
        copy_constants_in(job, node, nested);
    rw_arena_mark mark = rw_arena_tell(job->scratch);
    const bool *read = find_read(job, node, nested);
    rw_value **inputs = RW_NEW(job->scratch, rw_value *, (size_t)node->input_count);
    int operands = node->input_count - node->capture_count, count = 0;
    for (int i = 0; i < node->input_count; i++)
        if (i < operands || read[i - operands])
            inputs[count++] = node->inputs[i].value;
    if (count < node->input_count) {
        rw_count_pass(job, RW_PASS_PRUNE, node);
        for (size_t i = 0; i < nested.count; i++)
            drop_parameters(nested.items[i], node, read);
        rw_node_set_inputs(node, inputs, count);
        node->capture_count = count - operands;
    }
    rw_arena_rewind(job->scratch, mark);
    rw_block_free((void *)nested.items);
}

static void declare_shape(rw_node *parameter, const rw_shape *known) {
    rw_arena *arena = parameter->graph->arena;
    int rank = known->rank;
    int64_t *sizes = RW_NEW(arena, int64_t, rank > 0 ? (size_t)rank : 0);
    for (int axis = 0; axis < rank; axis++)
        sizes[axis] = known->dims[axis] >= 0 ? known->dims[axis] : -1;
    rw_sizes shape = {.rank = rank, .sizes = sizes};
    rw_node_set_attr(parameter,
                     rw_shape_attr("shape", rw_duplicate(arena, &shape, 1, sizeof shape)));
}

void rw_declare_parameter(rw_node *parameter, const rw_facts *facts) {
    rw_node_set_attr(parameter, rw_type_attr("dtype", facts->dtype));
    declare_shape(parameter, facts->shape);
}

static void declare_formals(const rw_node *node, rw_graph *body) {
    size_t count = body->parameters.count - (size_t)node->capture_count;
    if (!count || !rw_graph_sort(body, NULL))
        return;
    rw_arena *arena = rw_arena_child(body->arena);
    const rw_shape *const *shapes = rw_formal_shapes(node, body, arena);
    for (size_t i = 0; i < count; i++)
        declare_shape(body->parameters.items[i]->node, shapes[i]);
    rw_arena_free(arena);
}

void rw_declare_captures(const rw_node *node) {
    rw_graphs nested = {0};
    rw_list_nested(node, node->graph->arena, &nested);
    const rw_use *captures = node->inputs + node->input_count - node->capture_count;
    for (size_t i = 0; i < nested.count; i++) {
        declare_formals(node, nested.items[i]);
        for (int capture = 0; capture < node->capture_count; capture++)
            rw_declare_parameter(captured(nested.items[i], node)[capture]->node,
                                 &captures[capture].value->facts);
    }
    rw_block_free((void *)nested.items);
}
