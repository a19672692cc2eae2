#include "graph/op.h"

#include "graph/graph.h"
#include "graph/op_ids.h"

#include <string.h>

typedef struct query {
    const char *dialect, *name;
    uint64_t key;
    rw_versions versions;
} query;

static bool has_version(const rw_op *op, rw_versions wanted) {
    return !op->declaration || ((!wanted.last || op->declaration->first_version <= wanted.last) &&
                                (!op->last_version || wanted.first <= op->last_version));
}

static bool has_name(const void *item, const void *asked) {
    const rw_op *op = item;
    const query *wanted = asked;
    return !strcmp(op->name, wanted->name) && !strcmp(op->dialect, wanted->dialect) &&
           has_version(op, wanted->versions);
}

static bool has_key(const void *item, const void *asked) {
    const query *wanted = asked;
    return ((const rw_op *)item)->key == wanted->key && has_version(item, wanted->versions);
}

// The lowest bit of a key is always set.
static uint64_t hash_key(uint64_t key) {
    return key >> 1;
}

static rw_op *find(const rw_table *table, const char *dialect, const char *name, int version) {
    return rw_table_find(table, rw_hash_text(name), has_name,
                         &(query){dialect, name, .versions = {version, version}});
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

static rw_op *declare(rw_context *context, const rw_op_declaration *declaration, rw_table *names) {
    rw_op *op = RW_NEW(context->arena, rw_op, 1);
    *op = (rw_op){.dialect = declaration->dialect,
                  .name = declaration->name,
                  .declaration = declaration,
                  .key = declaration->key,
                  .traits = declaration->traits,
                  .last_version = declaration->last_version,
                  .id = (uint32_t)context->ops.count};
    RW_PUSH(context->arena, context->ops, op);
    rw_table_add(names, context->arena, rw_hash_text(op->name), op);
    rw_table_add(&context->ops_by_key, context->arena, hash_key(op->key), op);
    return op;
}

rw_op *rw_context_declare_for_user(rw_context *context, const rw_op_declaration *declaration) {
    rw_op *op = declare(context, declaration, &context->users_ops_by_name);
    op->is_user_op = true;
    return op;
}

rw_op *rw_context_declare(rw_context *context, const rw_op_declaration *declaration) {
    rw_op *op = declare(context, declaration, &context->ops_by_name);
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
    return find(&context->ops_by_name, dialect, name, version);
}

rw_op *rw_context_op_with_key(const rw_context *context, uint64_t key, rw_versions versions) {
    return rw_table_find(&context->ops_by_key, hash_key(key), has_key,
                         &(query){.key = key, .versions = versions});
}

const rw_op *rw_module_op(rw_module *module, const char *dialect, const char *name) {
    const rw_context *context = module->context;
    int version = rw_module_opset(module, dialect);
    rw_op *op = rw_context_find_op(context, dialect, name, version);
    rw_op *users =
        !op || op->is_replaced ? find(&context->users_ops_by_name, dialect, name, version) : NULL;
    if (users)
        return users;
    if (!op)
        op = find(&module->undeclared_ops, dialect, name, 0);
    if (op)
        return op;
    op = undeclared_op(module->arena, dialect, name);
    rw_table_add(&module->undeclared_ops, module->arena, rw_hash_text(name), op);
    return op;
}

bool rw_op_is_base(const rw_op *op) {
    return !strcmp(op->dialect, RW_TF_DIALECT);
}

const rw_attr_declaration *rw_op_attr(const rw_op *op, const char *name) {
    const rw_op_declaration *declared = op->declaration;
    for (int i = 0, count = declared ? declared->attr_count : 0; i < count; i++)
        if (rw_find_attr(&declared->attrs[i].value, 1, name))
            return &declared->attrs[i];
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
