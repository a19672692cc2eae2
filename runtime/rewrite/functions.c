#include "rewrite/functions.h"

#include "graph/op_ids.h"

#include <string.h>

static bool is_named(const void *item, const void *name) {
    return !strcmp(((const rw_function *)item)->graph->name, name);
}

static rw_function *find(const rw_library *library, const char *name) {
    return library->by_name.count
               ? rw_table_find(&library->by_name, rw_hash_text(name), is_named, name)
               : NULL;
}

rw_library rw_library_of(rw_module *module, rw_arena *arena) {
    rw_library library = {arena, RW_NEW(arena, rw_function, module->functions.count), {0}};
    for (size_t i = 0; i < module->functions.count; i++) {
        rw_function *function = &library.functions[i];
        function->graph = module->functions.items[i];
        rw_table_add(&library.by_name, arena, rw_hash_text(function->graph->name), function);
    }
    return library;
}

static rw_function *direct_callee(const rw_library *library, const rw_node *node) {
    return node->op->declaration ? NULL : find(library, node->op->name);
}

rw_function *rw_callee(const rw_library *library, const rw_node *node) {
    if (node->op->key != RW_OP_PartitionedCall && node->op->key != RW_OP_StatefulPartitionedCall)
        return direct_callee(library, node);
    const rw_attr *f = rw_find_attr(node->attrs, node->attr_count, "f");
    return f && f->kind == RW_ATTR_FUNC && !f->is_list ? find(library, f->func->name) : NULL;
}

static void list_named(const rw_library *library, const rw_attr *attrs, int count,
                       rw_functions *found) {
    for (const rw_attr *attr = attrs; attr && attr < attrs + count; attr++)
        for (int i = 0; attr->kind == RW_ATTR_FUNC && i < (attr->is_list ? attr->count : 1); i++) {
            rw_function *function = find(library, attr->funcs[i].name);
            if (function)
                RW_PUSH(library->arena, *found, function);
            list_named(library, attr->funcs[i].attrs, attr->funcs[i].attr_count, found);
        }
}

void rw_list_references(const rw_library *library, const rw_node *node, rw_functions *found) {
    rw_function *callee = direct_callee(library, node);
    if (callee)
        RW_PUSH(library->arena, *found, callee);
    list_named(library, node->attrs, node->attr_count, found);
}

void rw_list_nested(const rw_node *node, rw_arena *arena, rw_graphs *graphs) {
    for (int i = 0; i < node->attr_count; i++) {
        rw_graph *const *nested;
        for (int j = 0, count = rw_attr_graphs(&node->attrs[i], &nested); j < count; j++)
            if (!rw_op_is_base(node->op))
                RW_PUSH(arena, *graphs, nested[j]);
    }
}

void rw_list_graphs(rw_graph *graph, rw_arena *arena, rw_graphs *graphs) {
    size_t next = graphs->count;
    RW_PUSH(arena, *graphs, graph);
    for (; next < graphs->count && graph->module->dialect->nests_graphs; next++)
        RW_EACH_NODE (node, graphs->items[next])
            rw_list_nested(node, arena, graphs);
}

static void find_callees(const rw_library *library, rw_function *function) {
    rw_graphs graphs = {0};
    rw_list_graphs(function->graph, library->arena, &graphs);
    for (size_t i = 0; i < graphs.count; i++)
        RW_EACH_NODE (node, graphs.items[i])
            rw_list_references(library, node, &function->callees);
    for (size_t i = 0; i < function->callees.count; i++)
        function->callees.items[i]->callers_left++;
    rw_block_free((void *)graphs.items);
}

rw_functions rw_callers_first(const rw_library *library, const rw_module *module) {
    rw_function *first = library->functions, *end = first + module->functions.count;
    rw_functions order = {0};
    for (rw_function *function = first; function != end; function++)
        find_callees(library, function);
    for (rw_function *function = first; function != end; function++)
        if (!function->callers_left)
            RW_PUSH(library->arena, order, function);
    for (size_t next = 0; next < order.count; next++) {
        rw_functions callees = order.items[next]->callees;
        for (size_t i = 0; i < callees.count; i++)
            if (!--callees.items[i]->callers_left)
                RW_PUSH(library->arena, order, callees.items[i]);
    }
    for (rw_function *function = first; function != end; function++)
        if (function->callers_left)
            RW_PUSH(library->arena, order, function);
    return order;
}

bool rw_is_polymorphic(const rw_graph *graph) {
    RW_EACH_NODE (node, graph)
        for (int i = 0; i < node->attr_count; i++)
            if (node->attrs[i].kind == RW_ATTR_OPAQUE && node->attrs[i].name[0] != '_')
                return true;
    return false;
}

size_t rw_drop_unused_functions(rw_module *module) {
    if (!module->functions.count || module->has_opaque_functions)
        return 0;
    rw_arena *arena = rw_arena_child(module->arena);
    rw_library library = rw_library_of(module, arena);
    rw_graphs graphs = {0};
    rw_functions found = {0};
    rw_list_graphs(module->main, arena, &graphs);
    for (size_t next = 0; next < graphs.count; next++) {
        RW_EACH_NODE (node, graphs.items[next])
            rw_list_references(&library, node, &found);
        while (found.count) {
            rw_function *function = found.items[--found.count];
            if (!function->used)
                rw_list_graphs(function->graph, arena, &graphs);
            function->used = true;
        }
    }
    size_t before = module->functions.count;
    rw_module_clear_functions(module);
    for (size_t i = 0; i < before; i++)
        if (library.functions[i].used)
            rw_module_add_function(module, library.functions[i].graph);
    rw_arena_free(arena);
    return before - module->functions.count;
}
