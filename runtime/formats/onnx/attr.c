// ONNX's attributes. It has integers where an op may declare a bool, a dtype or a shape.
#include "formats/onnx/onnx.h"

// The fields that hold each kind, and the codes of the attribute's `type`.
static const struct {
    uint32_t field[2];
    int type[2];
} kinds[] = {
    [RW_ATTR_FLOAT] = {{ONNX_ATTR_F, ONNX_ATTR_FLOATS}, {1, 6}},
    [RW_ATTR_INT] = {{ONNX_ATTR_I, ONNX_ATTR_INTS}, {2, 7}},
    [RW_ATTR_STRING] = {{ONNX_ATTR_S, ONNX_ATTR_STRINGS}, {3, 8}},
    [RW_ATTR_TENSOR] = {{ONNX_ATTR_T, ONNX_ATTR_TENSORS}, {4, 9}},
    [RW_ATTR_GRAPH] = {{ONNX_ATTR_G, ONNX_ATTR_GRAPHS}, {5, 10}},
    [RW_ATTR_FUNC] = {{0}, {0}},
};

// ---- Writing

static rw_attr shape_as_integers(const rw_attr *attr) {
    const rw_sizes *shape = attr->shape;
    return shape->rank < 0 ? rw_int_attr(attr->name, -1)
                           : rw_ints_attr(attr->name, shape->sizes, shape->rank);
}

static void put_item(rw_onnx_writer *writer, const rw_node *node, uint32_t number,
                     const rw_attr *item) {
    rw_encoder *encoder = writer->encoder;
    switch (item->kind) {
    case RW_ATTR_FLOAT: rw_put_float(encoder, number, item->f); break;
    case RW_ATTR_STRING: rw_put_bytes(encoder, number, item->s); break;
    case RW_ATTR_TYPE:
        rw_put_integer(encoder, number, rw_onnx_dtype_code((rw_dtype)item->i));
        break;
    case RW_ATTR_TENSOR:
        RW_IN_FIELD (encoder, number)
            rw_onnx_put_tensor(writer, item, NULL);
        break;
    case RW_ATTR_GRAPH:
        RW_IN_FIELD (encoder, number)
            rw_onnx_put_graph(writer, item->graph, node);
        break;
    default: rw_put_integer(encoder, number, item->i);
    }
}

static bool nests(const rw_attr *attr) {
    return attr->kind == RW_ATTR_GRAPH || (attr->kind == RW_ATTR_TENSOR && !attr->is_list);
}

// All but the name.
static void put_value(rw_onnx_writer *writer, const rw_node *node, rw_attr attr) {
    const rw_encoding *encoding = attr.origin;
    if (attr.kind == RW_ATTR_OPAQUE || (encoding && !nests(&attr))) {
        rw_put_lent(writer->encoder, encoding ? encoding->outer : attr.s);
        return;
    }
    if (attr.kind == RW_ATTR_SHAPE && !attr.is_list)
        attr = shape_as_integers(&attr);
    rw_attr_kind kind =
        attr.kind == RW_ATTR_BOOL || attr.kind == RW_ATTR_TYPE ? RW_ATTR_INT : attr.kind;
    uint32_t number = kinds[kind].field[attr.is_list];
    if (!number)
        rw_unwind(writer->encoder->arena, RW_UNSUPPORTED, "ONNX has no kind of attribute for `%s`",
                  attr.name);
    for (int i = 0; i < (attr.is_list ? attr.count : 1); i++) {
        rw_attr item = attr.is_list ? rw_attr_item(&attr, i) : attr;
        put_item(writer, node, number, &item);
    }
    rw_put_integer(writer->encoder, ONNX_ATTR_TYPE, kinds[kind].type[attr.is_list]);
    if (encoding)
        rw_put_raw(writer->encoder, encoding->outer);
}

void rw_onnx_put_attr(rw_onnx_writer *writer, const rw_node *node, const rw_attr *attr) {
    rw_put_text(writer->encoder, ONNX_ATTR_NAME, attr->name);
    put_value(writer, node, *attr);
}

// ---- Reading

// By the attribute's `type`, or else by the field that is there.
static void find_kind(rw_decoder *decoder, rw_bytes message, rw_attr *attr) {
    uint64_t type = rw_find_field(decoder, message, ONNX_ATTR_TYPE).value;
    for (rw_attr_kind kind = RW_ATTR_INT; kind <= RW_ATTR_GRAPH; kind++)
        for (int is_list = 0; is_list < 2 && kinds[kind].field[is_list]; is_list++)
            if (type ? type == (uint64_t)kinds[kind].type[is_list]
                     : rw_find_field(decoder, message, kinds[kind].field[is_list]).number) {
                attr->kind = kind;
                attr->is_list = is_list;
            }
}

static rw_graph *read_subgraph(rw_onnx_reader *reader, rw_bytes message,
                               rw_onnx_captures *captures) {
    rw_module *module = reader->decoder->module;
    rw_graph *graph = rw_graph_new(module, module->arena);
    rw_onnx_read_graph(reader, message, graph, captures);
    return graph;
}

static bool read_list(rw_onnx_reader *reader, rw_bytes message, rw_attr *attr,
                      rw_onnx_captures *captures) {
    static const size_t sizes[] = {[RW_ATTR_INT] = sizeof(int64_t),
                                   [RW_ATTR_FLOAT] = sizeof(float),
                                   [RW_ATTR_STRING] = sizeof(rw_bytes),
                                   [RW_ATTR_TENSOR] = sizeof(rw_tensor),
                                   [RW_ATTR_GRAPH] = sizeof(rw_graph *)};
    rw_decoder *decoder = reader->decoder;
    uint32_t number = kinds[attr->kind].field[true];
    if (attr->kind == RW_ATTR_INT || attr->kind == RW_ATTR_FLOAT) {
        attr->ints =
            rw_keep_numbers(decoder, message, number,
                            attr->kind == RW_ATTR_INT ? RW_VARINT : RW_FIXED32, &attr->count);
        return true;
    }
    void *items = rw_alloc(decoder->module->arena,
                           (size_t)rw_count_fields(decoder, message, number), sizes[attr->kind]);
    attr->strings = items;
    RW_EACH_FIELD (field, decoder, message) {
        if (field.number != number)
            continue;
        int index = attr->count++;
        if (attr->kind == RW_ATTR_STRING)
            ((rw_bytes *)items)[index] = rw_keep_bytes(decoder, field.payload);
        else if (attr->kind == RW_ATTR_GRAPH)
            ((rw_graph **)items)[index] = read_subgraph(reader, field.payload, captures);
        else if (!(((rw_tensor *)items)[index] = *rw_onnx_read_tensor(reader, field.payload).tensor)
                      .data)
            return false;
    }
    return true;
}

static void read_single(rw_onnx_reader *reader, rw_bytes message, rw_attr *attr,
                        rw_onnx_captures *captures) {
    const char *name = attr->name;
    rw_field field = rw_find_field(reader->decoder, message, kinds[attr->kind].field[false]);
    switch (attr->kind) {
    case RW_ATTR_FLOAT: memcpy(&attr->f, &field.value, sizeof attr->f); break;
    case RW_ATTR_STRING: attr->s = rw_keep_bytes(reader->decoder, field.payload); break;
    case RW_ATTR_TENSOR: *attr = rw_onnx_read_tensor(reader, field.payload); break;
    case RW_ATTR_GRAPH: attr->graph = read_subgraph(reader, field.payload, captures); break;
    default: attr->i = (int64_t)field.value;
    }
    attr->name = name;
}

static void give_declared_kind(rw_arena *arena, const rw_op *op, rw_attr *attr) {
    const rw_attr_declaration *declared = rw_op_attr(op, attr->name);
    if (!declared || attr->kind != RW_ATTR_INT)
        return;
    rw_attr_kind kind = declared->value.kind;
    if (kind == RW_ATTR_SHAPE && !declared->value.is_list && attr->count <= RW_MAX_RANK) {
        rw_sizes shape = {attr->is_list ? attr->count : -1, attr->is_list ? attr->ints : NULL,
                          NULL};
        *attr = rw_shape_attr(attr->name, rw_duplicate(arena, &shape, 1, sizeof shape));
    } else if (kind == RW_ATTR_BOOL || kind == RW_ATTR_TYPE) {
        int64_t *values = attr->is_list ? (int64_t *)attr->ints : &attr->i;
        for (int i = 0; i < (attr->is_list ? attr->count : 1); i++)
            values[i] = kind == RW_ATTR_BOOL ? values[i] != 0 : rw_onnx_dtype((uint64_t)values[i]);
        attr->kind = kind;
    }
}

// The encoding of all but the name, in the module; empty if `attr` is written so anyway.
static rw_bytes keep_if_unusual(rw_onnx_reader *reader, rw_bytes message, const rw_attr *attr) {
    rw_decoder *decoder = reader->decoder;
    rw_encoder found = {.arena = decoder->arena}, usual = {.arena = decoder->arena};
    RW_EACH_FIELD (field, decoder, message)
        if (field.number != ONNX_ATTR_NAME)
            rw_onnx_carry(reader, &found, &rw_onnx__attr__descriptor, &field);
    put_value(&(rw_onnx_writer){.encoder = &usual}, NULL, *attr);
    rw_bytes kept = rw_encoder_take(&found);
    kept = rw_bytes_equal(kept, rw_encoder_take(&usual)) ? (rw_bytes){0}
                                                         : rw_keep_bytes(decoder, kept);
    rw_encoder_free(&found);
    rw_encoder_free(&usual);
    return kept;
}

rw_attr rw_onnx_read_attr(rw_onnx_reader *reader, rw_bytes message, const rw_op *op,
                          rw_onnx_captures *captures) {
    rw_decoder *decoder = reader->decoder;
    rw_bytes name = decoder->place.attr = rw_find_field(decoder, message, ONNX_ATTR_NAME).payload;
    rw_attr attr = {.name = rw_keep_text(decoder, name)};
    if (!rw_find_field(decoder, message, ONNX_ATTR_REF_ATTR_NAME).payload.size)
        find_kind(decoder, message, &attr);
    if (attr.is_list && !read_list(reader, message, &attr, captures))
        attr = (rw_attr){.name = attr.name};
    else if (attr.kind && !attr.is_list)
        read_single(reader, message, &attr, captures);
    give_declared_kind(decoder->module->arena, op, &attr);
    rw_bytes outer = nests(&attr)
                         ? rw_keep_fields(decoder, message,
                                          RW_FIELD(ONNX_ATTR_NAME) | RW_FIELD(ONNX_ATTR_TYPE) |
                                              RW_FIELD(kinds[attr.kind].field[attr.is_list]))
                         : keep_if_unusual(reader, message, &attr);
    if (!attr.kind) {
        attr.s = outer;
    } else if (outer.size) {
        if (!attr.origin)
            attr.origin = RW_NEW(decoder->module->arena, rw_encoding, 1);
        ((rw_encoding *)attr.origin)->outer = outer;
    }
    decoder->place.attr = (rw_bytes){0};
    return attr;
}
