// Slices weights and corrects shapes. Each cut operand gets a node of its own, so that other
// readers of the old one see no change.
#include "channels/analysis.h"

#include <string.h>

static bool is_kept(const rw_analysis *analysis, const rw_track *track, int position) {
    return !analysis->channels.items[track->lanes[position].channel].removed;
}

int rw_kept_width(const rw_analysis *analysis, const rw_track *track) {
    int width = 0;
    for (int i = 0; i < track->width; i++)
        width += is_kept(analysis, track, i);
    return width;
}

// The new node takes the old one's name if nothing else reads that.
static void replace_operand(rw_node *reader, int input, rw_value *value) {
    rw_graph *graph = reader->graph;
    rw_value *old = reader->inputs[input].value;
    rw_use_set(&reader->inputs[input], value);
    rw_node_move_before(value->node, reader);
    value->node->device = old->node->device;
    rw_node_take_tags(value->node, old->node->provenance);
    for (int i = 0; i < old->node->control_count; i++)
        rw_node_add_control(value->node, old->node->controls[i].value->node);
    rw_name *name = old->name ? old->name : old->node->name;
    if (rw_node_is_used(old->node))
        name = rw_graph_fresh_name(graph, name->text, name->length);
    if (old->name)
        rw_value_set_name(value, name);
    else
        rw_node_set_name(value->node, name);
}

static void slice_constant(const rw_analysis *analysis, const rw_trim *trim, int width) {
    const rw_tensor *whole = rw_operand_constant(trim->node, trim->input);
    rw_tensor header = *whole;
    header.sizes[trim->axis] = width;
    rw_tensor *part = rw_graph_tensor(analysis->graph, header.dtype, header.rank, header.sizes);
    size_t row =
        rw_dtype_size(whole->dtype) *
        (size_t)rw_count_sizes(whole->rank - trim->axis - 1, whole->sizes + trim->axis + 1);
    size_t *offsets = RW_NEW(analysis->arena, size_t, (size_t)width), *last = offsets;
    for (int i = 0; i < trim->track->width; i++)
        if (is_kept(analysis, trim->track, i))
            *last++ = (size_t)i * row;
    char *to = part->data;
    for (size_t at = 0, end = rw_tensor_bytes(whole); at < end;
         at += row * (size_t)trim->track->width)
        for (const size_t *offset = offsets; offset < last; offset++, to += row)
            memcpy(to, (const char *)whole->data + at + *offset, row);
    replace_operand(trim->node, trim->input, rw_constant_new(analysis->graph, part));
}

static void set_element(rw_node *reader, int input, int index, int width) {
    const rw_facts *old = &reader->inputs[input].value->facts;
    rw_tensor *tensor =
        rw_graph_tensor(reader->graph, old->dtype, old->shape->rank, old->shape->dims);
    if (old->constant)
        memcpy(tensor->data, old->constant->data, rw_tensor_bytes(tensor));
    rw_tensor_set_integer(tensor, index, width);
    replace_operand(reader, input, rw_constant_new(reader->graph, tensor));
}

static void correct_shape(const rw_trim *trim, int width) {
    if (rw_operand_constant(trim->node, trim->input)) {
        set_element(trim->node, trim->input, trim->axis, width);
        return;
    }
    const rw_node *old = rw_node_input(trim->node, trim->input)->node;
    rw_node *pack = rw_node_clone_into(old->graph, old);
    for (int i = 0; i < old->input_count; i++)
        rw_use_set(&pack->inputs[i], old->inputs[i].value);
    replace_operand(trim->node, trim->input, pack->outputs);
    set_element(pack, trim->axis, 0, width);
}

void rw_remove_channels(const rw_analysis *analysis) {
    for (size_t i = 0; i < analysis->trims.count; i++) {
        const rw_trim *trim = &analysis->trims.items[i];
        int width = rw_kept_width(analysis, trim->track);
        if (width == trim->track->width)
            continue;
        if (trim->is_shape)
            correct_shape(trim, width);
        else
            slice_constant(analysis, trim, width);
    }
    RW_EACH_NODE (node, analysis->graph)
        rw_node_remove_attr(node, "_output_shapes");
}
