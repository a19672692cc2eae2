// TensorFlow refuses a graph in which `_class` names a node that is not there. The first node left
// that named it stands in for it, so that the group stays together.
#include "rewrite/rewriter.h"

#include <string.h>

static const char prefix[] = "loc:@";
enum { PREFIX_LENGTH = sizeof prefix - 1 };

typedef struct stand_in {
    const rw_name *gone;
    rw_bytes location;
} stand_in;

static bool stands_in_for(const void *item, const void *name) {
    return ((const stand_in *)item)->gone == name;
}

// NULL if the location names a node that is there.
static rw_name *missing_name(rw_graph *graph, rw_bytes location) {
    if (strncmp(location.data, prefix, PREFIX_LENGTH) != 0)
        return NULL;
    rw_name *name =
        rw_graph_intern(graph, location.data + PREFIX_LENGTH, location.size - PREFIX_LENGTH);
    return name->node ? NULL : name;
}

static void repair(rw_rewriter *rewriter, rw_table *stand_ins, rw_node *node, rw_attr classes) {
    rw_graph *graph = node->graph;
    rw_bytes *kept = RW_NEW(graph->arena, rw_bytes, (size_t)classes.count);
    int count = 0;
    for (int i = 0; i < classes.count; i++) {
        const rw_name *gone = missing_name(graph, classes.strings[i]);
        uint64_t hash = gone ? rw_hash(gone->text, gone->length, 0) : 0;
        stand_in *found = gone ? rw_table_find(stand_ins, hash, stands_in_for, gone) : NULL;
        if (!gone || found) {
            kept[count++] = found ? found->location : classes.strings[i];
            continue;
        }
        const char *location = rw_format(graph->arena, "%s%s", prefix, rw_node_name(node));
        found = RW_NEW(rewriter->arena, stand_in, 1);
        *found = (stand_in){gone, {location, strlen(location)}};
        rw_table_add(stand_ins, rewriter->arena, hash, found);
    }
    rw_node_remove_attr(node, "_class");
    if (count)
        rw_node_set_attr(node, (rw_attr){.name = "_class",
                                         .kind = RW_ATTR_STRING,
                                         .is_list = true,
                                         .count = count,
                                         .strings = kept});
    rewriter->job->changes++;
}

void rw_repair_colocation(rw_rewriter *rewriter) {
    rw_table stand_ins = {0};
    RW_EACH_NODE (node, rewriter->graph) {
        const rw_attr *classes = rw_find_attr(node->attrs, node->attr_count, "_class");
        if (!classes || classes->kind != RW_ATTR_STRING || !classes->is_list)
            continue;
        int sound = 0;
        while (sound < classes->count && !missing_name(node->graph, classes->strings[sound]))
            sound++;
        if (sound < classes->count)
            repair(rewriter, &stand_ins, node, *classes);
    }
}
