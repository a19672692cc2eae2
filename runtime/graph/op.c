#include "graph/op.h"

#include "graph/graph.h"
#include "graph/op_ids.h"

#include <string.h>

typedef struct op_key {
    const char *dialect, *name;
    int first_version, last_version; // 0 where there is no bound.
} op_key;

static bool op_fits(const void *item, const void *wanted) {
    const rw_op *op = item;
    const op_key *key = wanted;
    if (strcmp(op->name, key->name) != 0 || strcmp(op->dialect, key->dialect) != 0)
        return false;
    const rw_op_declaration *declared = op->declaration;
    return !declared || ((!key->last_version || declared->first_version <= key->last_version) &&
                         (!op->last_version || key->first_version <= op->last_version));
}

static rw_op *find(const rw_table *table, op_key key) {
    return rw_table_find(table, rw_hash_text(key.name), op_fits, &key);
}

static rw_op *undeclared_op(rw_arena *arena, const char *dialect, const char *name) {
    rw_op *op = RW_NEW(arena, rw_op, 1);
    op->dialect = rw_copy_text(arena, dialect, strlen(dialect));
    op->name = rw_copy_text(arena, name, strlen(name));
    op->traits = RW_STATEFUL;
    return op;
}

rw_context *rw_context_new(rw_arena *arena) {
    rw_context *context = RW_NEW(arena, rw_context, 1);
    context->arena = arena;
    RW_PUSH(arena, context->ops, undeclared_op(arena, "", ""));
    return context;
}

void rw_context_free(rw_context *context) {
    if (context)
        rw_arena_free(context->arena);
}

rw_op *rw_context_declare(rw_context *context, const rw_op_declaration *declaration) {
    if (find(&context->ops_by_name,
             (op_key){declaration->dialect, declaration->name, declaration->first_version,
                      declaration->last_version}))
        return NULL;
    rw_op *op = RW_NEW(context->arena, rw_op, 1);
    *op = (rw_op){.dialect = declaration->dialect,
                  .name = declaration->name,
                  .declaration = declaration,
                  .key = declaration->key,
                  .traits = declaration->traits,
                  .last_version = declaration->last_version,
                  .id = (uint32_t)context->ops.count};
    RW_PUSH(context->arena, context->ops, op);
    rw_table_add(&context->ops_by_name, context->arena, rw_hash_text(op->name), op);
    if (op->key == RW_OP_Const)
        context->constant = op;
    else if (op->key == RW_OP_Placeholder)
        context->placeholder = op;
    else if (op->key == RW_OP_Identity)
        context->identity = op;
    return op;
}

rw_op *rw_context_find_op(const rw_context *context, const char *dialect, const char *name,
                          int version) {
    return find(&context->ops_by_name, (op_key){dialect, name, version, version});
}

const rw_op *rw_module_op(rw_module *module, const char *dialect, const char *name) {
    rw_op *op =
        rw_context_find_op(module->context, dialect, name, rw_module_opset(module, dialect));
    if (!op)
        op = find(&module->undeclared_ops, (op_key){dialect, name, 0, 0});
    if (op)
        return op;
    op = undeclared_op(module->arena, dialect, name);
    rw_table_add(&module->undeclared_ops, module->arena, rw_hash_text(name), op);
    return op;
}

bool rw_op_is(const rw_op *op, const char *name) {
    return op->name[0] == name[0] && !strcmp(op->name, name) && !strcmp(op->dialect, RW_TF_DIALECT);
}

const rw_attr_declaration *rw_op_attr(const rw_op *op, const char *name) {
    for (int i = 0; op->declaration && i < op->declaration->attr_count; i++)
        if (rw_find_attr(&op->declaration->attrs[i].value, 1, name))
            return &op->declaration->attrs[i];
    return NULL;
}

static int64_t port_width(const rw_port_declaration *port, const rw_node *node) {
    const char *name = port->count_attr ? port->count_attr : port->type_attr;
    const rw_attr *attr = name ? rw_node_attr(node, name) : NULL;
    if (attr && attr->is_list)
        return attr->count;
    if (attr && attr->kind == RW_ATTR_INT)
        return attr->i;
    return port->variadic ? -1 : 1;
}

int rw_op_output_count(const rw_op *op, const rw_attr *attrs, int attr_count) {
    if (!op->declaration)
        return -1;
    rw_node node = {.op = op, .attrs = attrs, .attr_count = attr_count};
    int count = 0;
    for (int i = 0; i < op->declaration->output_count; i++) {
        int64_t width = port_width(&op->declaration->outputs[i], &node);
        if (width < 0 || width > RW_MAX_OUTPUTS - count)
            return -1;
        count += (int)width;
    }
    return count;
}
