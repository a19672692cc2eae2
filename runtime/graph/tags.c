// The tags that an application gives nodes.
#include "graph/graph.h"

static bool set_tag(rw_node *node, const void *tag) {
    node->provenance = rw_provenance_with_tag(node->graph->arena, node->provenance, tag);
    return true;
}

bool rw_node_set_tag(rw_node *node, const void *tag, rw_error *error) {
    return RW_TRY(node->graph->arena, error, set_tag(node, tag));
}

const void *rw_node_tag(const rw_node *node) {
    return node->provenance ? node->provenance->tag : NULL;
}

static const void *const *list_tags(const rw_node *node) {
    rw_module *module = node->graph->module;
    rw_arena_free(module->listed_tags);
    module->listed_tags = NULL;
    module->listed_tags = rw_arena_child(module->arena);
    return rw_provenance_tags(module->listed_tags, node->provenance);
}

const void *const *rw_node_tags(const rw_node *node, rw_error *error) {
    const void *const *tags = NULL;
    return RW_TRY(node->graph->arena, error, tags = list_tags(node)) ? tags : NULL;
}

void rw_node_take_tags(rw_node *heir, const rw_provenance *replaced) {
    heir->provenance = rw_provenance_join_tags(heir->graph->arena, heir->provenance, replaced);
}
