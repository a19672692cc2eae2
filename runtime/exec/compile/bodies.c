// Finding the graphs that calls, branches and loops run. A node that is malformed keeps its plain
// evaluation, which says what is wrong.
#include "exec/compile/routine.h"

typedef struct body {
    const rw_graph *graph;
    int parameter_count, result_count; // That it must have.
} body;

static const rw_graph *function_in(const rw_node *node, const rw_attr *attr) {
    return attr && attr->kind == RW_ATTR_FUNC && !attr->is_list
               ? rw_module_function(node->graph->module, attr->func->name)
               : NULL;
}

static const rw_graph *function_of(const rw_node *node, const char *name) {
    return function_in(node, rw_node_attr(node, name));
}

static void adopt(rw_routines *routines, rw_operation *operation, rw_method method,
                  const body *bodies, int count) {
    for (int i = method == RW_BY_LOOP ? 2 : 0; i < operation->input_count; i++)
        if (operation->inputs[i] == RW_ABSENT)
            return;
    for (int i = 0; i < count; i++)
        if (!bodies[i].graph ||
            (int)bodies[i].graph->parameters.count != bodies[i].parameter_count ||
            bodies[i].graph->results->input_count != bodies[i].result_count)
            return;
    operation->method = method;
    operation->body_count = count;
    operation->bodies = RW_NEW(routines->arena, const rw_routine *, (size_t)count);
    for (int i = 0; i < count; i++)
        operation->bodies[i] = rw_routine_of(routines, bodies[i].graph);
}

static void adopt_cases(rw_routines *routines, rw_operation *operation) {
    const rw_node *node = operation->node;
    const rw_attr *branches = rw_node_list(node, "branches", RW_ATTR_FUNC);
    body *bodies = RW_NEW(routines->arena, body, (size_t)branches->count);
    for (int i = 0; i < branches->count; i++) {
        rw_attr branch = rw_attr_item(branches, i);
        bodies[i] = (body){function_in(node, &branch), node->input_count - 1, node->output_count};
    }
    if (branches->count)
        adopt(routines, operation, RW_BY_CASE, bodies, branches->count);
}

void rw_find_bodies(rw_routines *routines, rw_operation *operation) {
    const rw_node *node = operation->node;
    int inputs = node->input_count, outputs = node->output_count;
    int64_t operands = inputs - node->capture_count;
    if (node->invalid || node->op->kernel)
        return;
    switch (node->op->key) {
    case RW_OP_PartitionedCall:
    case RW_OP_StatefulPartitionedCall:
        adopt(routines, operation, RW_BY_CALLING, &(body){function_of(node, "f"), inputs, outputs},
              1);
        break;
    case RW_OP_If:
    case RW_OP_StatelessIf:
        adopt(routines, operation, RW_BY_IF,
              (body[]){{function_of(node, "else_branch"), inputs - 1, outputs},
                       {function_of(node, "then_branch"), inputs - 1, outputs}},
              2);
        break;
    case RW_OP_Case:
    case RW_OP_StatelessCase: adopt_cases(routines, operation); break;
    case RW_OP_While:
    case RW_OP_StatelessWhile:
        if (inputs == outputs)
            adopt(routines, operation, RW_BY_WHILE,
                  (body[]){{function_of(node, "cond"), inputs, 1},
                           {function_of(node, "body"), inputs, outputs}},
                  2);
        break;
    case RW_OP_onnx_If:
        adopt(routines, operation, RW_BY_ONNX_IF,
              (body[]){{rw_node_body(node, "else_branch"), inputs - 1, outputs},
                       {rw_node_body(node, "then_branch"), inputs - 1, outputs}},
              2);
        break;
    case RW_OP_onnx_Loop:
        if (operands >= 2 && operands - 2 <= outputs)
            adopt(routines, operation, RW_BY_LOOP,
                  &(body){rw_node_body(node, "body"), inputs, outputs + 1}, 1);
        break;
    case RW_OP__Recurrence:
    case RW_OP_onnx_Scan: {
        int64_t scanned = rw_node_int(node, "num_scan_inputs");
        if (scanned >= 1 && scanned <= operands && operands - scanned <= outputs)
            adopt(routines, operation, RW_BY_SCAN,
                  &(body){rw_node_body(node, "body"), inputs, outputs}, 1);
        break;
    }
    default: break;
    }
}
