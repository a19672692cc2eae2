// ONNX's 4-bit integers, which a graph only carries along. The executor takes constants of them as
// bytes: two to a byte behind a _Nibbles if they are a matrix in blocks, and else one to a byte.
#include "formats/onnx/onnx.h"
#include "graph/op_ids.h"

#include <string.h>

enum { UINT4 = 21, INT4 = 22 };

static bool is_nibbles(const rw_value *value) {
    if (!value || value->fed || value->node->op->key != RW_OP_Const)
        return false;
    const rw_attr *attr = rw_node_attr(value->node, "value");
    int code = rw_onnx_dtype_code(attr->tensor->dtype);
    return attr->origin && (code == UINT4 || code == INT4);
}

// They are raw data, or a list that has a number for each byte.
static void read_bytes(rw_graph *graph, const rw_attr *attr, void *to, size_t count) {
    const rw_encoding *encoding = attr->origin;
    size_t given = encoding->foreign_data.size;
    if (given == count && count)
        memcpy(to, encoding->foreign_data.data, count);
    else if (!given)
        given = rw_read_numbers(&(rw_decoder){.arena = graph->arena}, encoding->fields,
                                ONNX_TENSOR_INT32_DATA, RW_VARINT, to, 1, count);
    if (given != count)
        rw_unwind(graph->arena, RW_INVALID,
                  "a 4-bit tensor's size contradicts its shape: it takes %zu bytes, not %zu", count,
                  given);
}

static rw_value *placed_before(rw_value *value, rw_node *node) {
    rw_node_move_before(value->node, node);
    return value;
}

static rw_value *as_bytes(rw_node *constant, bool stays_packed) {
    rw_graph *graph = constant->graph;
    const rw_attr *attr = rw_node_attr(constant, "value");
    rw_tensor type = *attr->tensor;
    bool is_signed = rw_onnx_dtype_code(type.dtype) == INT4;
    size_t count = (size_t)rw_tensor_count(&type);
    stays_packed = stays_packed && type.rank == 2 && type.sizes[1] % 2 == 0;
    if (stays_packed)
        type.sizes[1] /= 2;
    rw_tensor *bytes = rw_graph_tensor(graph, stays_packed ? RW_U8 : RW_I8, type.rank, type.sizes);
    read_bytes(graph, attr, bytes->data, (count + 1) / 2);
    rw_value *made = placed_before(rw_constant_new(graph, bytes), constant);
    if (stays_packed) {
        rw_node *node = rw_node_new(graph, rw_base_op(graph, RW_OP__Nibbles), 1, 1);
        rw_use_set(node->inputs, made);
        rw_node_set_attr(node, rw_bool_attr("is_signed", is_signed));
        return placed_before(node->outputs, constant);
    }
    uint8_t *data = bytes->data, sign = is_signed ? 8 : 0;
    for (size_t i = count; i--;)
        data[i] = (uint8_t)(((data[i / 2] >> i % 2 * 4 & 15) ^ sign) - sign);
    return made;
}

// Gives the reader bytes for this operand. The file's data goes with the last such reader.
static void unpack_operand(rw_node *reader, int index, bool stays_packed) {
    rw_node *constant = reader->inputs[index].value->node;
    rw_use_set(&reader->inputs[index], as_bytes(constant, stays_packed));
    if (rw_node_is_used(constant))
        return;
    rw_encoding *encoding = (rw_encoding *)rw_node_attr(constant, "value")->origin;
    if (encoding->sole_holder == constant && encoding->foreign_data.size) {
        rw_block_free((void *)encoding->foreign_data.data);
        encoding->foreign_data = (rw_bytes){0};
    }
    rw_node_remove(constant);
}

static void unpack_reader(void *context, const rw_node *given) {
    (void)context;
    rw_node *node = (rw_node *)given;
    bool gathers = node->op->key == RW_OP_com_microsoft_GatherBlockQuantized;
    if ((!gathers && node->op->key != RW_OP_onnx_DequantizeLinear) ||
        !is_nibbles(rw_node_input(node, 0)))
        return;
    const rw_attr *block = rw_node_attr(node, "block_size");
    unpack_operand(node, 0, block && block->i > 0);
    int zero = gathers ? 3 : 2;
    if (is_nibbles(rw_node_input(node, zero)))
        unpack_operand(node, zero, false);
}

void rw_onnx_unpack_nibbles(rw_module *module) {
    rw_module_visit(module, unpack_reader, NULL);
}
