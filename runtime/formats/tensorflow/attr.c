// TensorFlow's attributes. One keeps its encoding only if we would not write it the same way.
#include "formats/tensorflow/tensorflow.h"

// The field that holds each kind, in an attribute and in its list.
static const struct {
    uint32_t single, listed;
} fields[] = {
    [RW_ATTR_BOOL] = {TF_ATTR_B, TF_LIST_B},
    [RW_ATTR_INT] = {TF_ATTR_I, TF_LIST_I},
    [RW_ATTR_TYPE] = {TF_ATTR_TYPE, TF_LIST_TYPE},
    [RW_ATTR_FLOAT] = {TF_ATTR_F, TF_LIST_F},
    [RW_ATTR_STRING] = {TF_ATTR_S, TF_LIST_S},
    [RW_ATTR_SHAPE] = {TF_ATTR_SHAPE, TF_LIST_SHAPE},
    [RW_ATTR_TENSOR] = {TF_ATTR_TENSOR, TF_LIST_TENSOR},
    [RW_ATTR_GRAPH] = {TF_ATTR_RWC_BODY, 0},
    [RW_ATTR_FUNC] = {TF_ATTR_FUNC, TF_LIST_FUNC},
};

static bool is_number(rw_attr_kind kind) {
    return kind >= RW_ATTR_BOOL && kind <= RW_ATTR_FLOAT;
}

static rw_wire_type number_type(rw_attr_kind kind) {
    return kind == RW_ATTR_FLOAT ? RW_FIXED32 : RW_VARINT;
}

// ---- Writing

static uint64_t encode_number(const rw_attr *attr) {
    uint32_t bits;
    if (attr->kind == RW_ATTR_TYPE)
        return (uint64_t)rw_tf_dtype_code((rw_dtype)attr->i);
    if (attr->kind != RW_ATTR_FLOAT)
        return (uint64_t)attr->i;
    memcpy(&bits, &attr->f, sizeof bits);
    return bits;
}

static void put_item(rw_encoder *encoder, uint32_t number, const rw_attr *attr) {
    if (is_number(attr->kind)) {
        rw_put_number(encoder, number, number_type(attr->kind), encode_number(attr));
        return;
    }
    RW_IN_FIELD (encoder, number) {
        switch (attr->kind) {
        case RW_ATTR_SHAPE: rw_tf_put_shape(encoder, attr->shape); break;
        case RW_ATTR_TENSOR: rw_tf_put_tensor(encoder, attr); break;
        case RW_ATTR_GRAPH: rw_tf_put_body(encoder, attr->graph); break;
        case RW_ATTR_FUNC:
            rw_put_text(encoder, TF_FUNC_NAME, attr->func->name);
            rw_tf_put_attrs(encoder, TF_FUNC_ATTR, attr->func->attrs, attr->func->attr_count);
            break;
        default: rw_put_lent(encoder, attr->s);
        }
    }
}

static void put_list(rw_encoder *encoder, const rw_attr *list) {
    if (!list->count)
        return;
    uint32_t number = fields[list->kind].listed;
    if (!number)
        rw_unwind(encoder->arena, RW_UNSUPPORTED, "a GraphDef cannot hold the list `%s`",
                  list->name);
    if (!is_number(list->kind)) {
        for (int i = 0; i < list->count; i++) {
            rw_attr item = rw_attr_item(list, i);
            put_item(encoder, number, &item);
        }
        return;
    }
    RW_IN_FIELD (encoder, number)
        for (int i = 0; i < list->count; i++) {
            rw_attr item = rw_attr_item(list, i);
            rw_put_bare(encoder, number_type(list->kind), encode_number(&item));
        }
}

static void put_attr(rw_encoder *encoder, const rw_attr *attr) {
    const rw_encoding *encoding = attr->origin;
    if (encoding)
        rw_put_lent(encoder, encoding->outer);
    if (encoding && !encoding->tensor)
        return;
    if (attr->is_list)
        RW_IN_FIELD (encoder, TF_ATTR_LIST)
            put_list(encoder, attr);
    else if (attr->kind == RW_ATTR_OPAQUE)
        rw_put_lent(encoder, attr->s);
    else
        put_item(encoder, fields[attr->kind].single, attr);
}

void rw_tf_put_attrs(rw_encoder *encoder, uint32_t number, const rw_attr *attrs, int count) {
    for (int i = 0; i < count; i++)
        RW_IN_FIELD (encoder, number) {
            rw_put_text(encoder, TF_ATTR_ENTRY_KEY, attrs[i].name);
            RW_IN_FIELD (encoder, TF_ATTR_ENTRY_VALUE)
                put_attr(encoder, &attrs[i]);
        }
}

// ---- Reading

static rw_attr_kind kind_in(uint32_t number, bool listed) {
    for (rw_attr_kind kind = RW_ATTR_BOOL; kind <= RW_ATTR_FUNC; kind++)
        if (number && number == (listed ? fields[kind].listed : fields[kind].single))
            return kind;
    return RW_ATTR_OPAQUE;
}

static int64_t decode_integer(rw_attr_kind kind, uint64_t value) {
    if (kind == RW_ATTR_TYPE)
        return rw_tf_dtype(value);
    return kind == RW_ATTR_BOOL ? value != 0 : (int64_t)value;
}

static rw_func read_func(rw_decoder *decoder, rw_bytes message) {
    rw_func func = {
        .name = rw_keep_text(decoder, rw_find_field(decoder, message, TF_FUNC_NAME).payload)};
    func.attrs = rw_tf_read_attrs(decoder, message, TF_FUNC_ATTR, &func.attr_count);
    return func;
}

// Reads the fields of that number into an array, which holds a single value as well as a list.
static bool read_items(rw_decoder *decoder, rw_bytes message, uint32_t number, rw_attr *attr) {
    static const size_t sizes[] = {[RW_ATTR_STRING] = sizeof(rw_bytes),
                                   [RW_ATTR_SHAPE] = sizeof(rw_sizes),
                                   [RW_ATTR_TENSOR] = sizeof(rw_tensor),
                                   [RW_ATTR_FUNC] = sizeof(rw_func)};
    int count = rw_count_fields(decoder, message, number), index = 0;
    void *items = rw_alloc(decoder->module->arena, (size_t)count, sizes[attr->kind]);
    attr->strings = items;
    attr->count = attr->is_list ? count : 0;
    RW_EACH_FIELD (field, decoder, message) {
        rw_encoding encoding;
        if (field.number != number)
            continue;
        if (attr->kind == RW_ATTR_STRING)
            ((rw_bytes *)items)[index] = rw_keep_bytes(decoder, field.payload);
        else if (attr->kind == RW_ATTR_FUNC)
            ((rw_func *)items)[index] = read_func(decoder, field.payload);
        else if (attr->kind == RW_ATTR_TENSOR) {
            if (!rw_tf_read_tensor(decoder, field.payload, &encoding) || !encoding.tensor->data)
                return false;
            ((rw_tensor *)items)[index] = *encoding.tensor;
        } else if (!rw_tf_read_shape(decoder, field.payload, (rw_sizes *)items + index))
            return false;
        index++;
    }
    return true;
}

static bool read_list(rw_decoder *decoder, rw_bytes message, rw_attr *attr) {
    attr->is_list = true;
    RW_EACH_FIELD (field, decoder, message) {
        rw_attr_kind kind = kind_in(field.number, true);
        if (kind && attr->kind && kind != attr->kind)
            return false;
        attr->kind = kind ? kind : attr->kind;
    }
    if (!attr->kind)
        attr->kind = RW_ATTR_INT;
    uint32_t number = fields[attr->kind].listed;
    if (!is_number(attr->kind))
        return read_items(decoder, message, number, attr);
    int64_t *values =
        rw_keep_numbers(decoder, message, number, number_type(attr->kind), &attr->count);
    for (int i = 0; attr->kind != RW_ATTR_FLOAT && i < attr->count; i++)
        values[i] = decode_integer(attr->kind, (uint64_t)values[i]);
    attr->ints = values;
    return true;
}

static bool read_tensor(rw_decoder *decoder, rw_bytes message, const rw_field *field,
                        rw_attr *attr) {
    rw_encoding *encoding = RW_NEW(decoder->module->arena, rw_encoding, 1);
    if (!rw_tf_read_tensor(decoder, field->payload, encoding))
        return false;
    if (field->whole.size < message.size)
        encoding->outer = rw_keep_fields(decoder, message, RW_FIELD(TF_ATTR_TENSOR));
    attr->tensor = encoding->tensor;
    attr->is_compact = !attr->tensor->data && rw_dtype_size(attr->tensor->dtype);
    attr->origin = encoding;
    return true;
}

static bool read_value(rw_decoder *decoder, rw_bytes message, const rw_field *field,
                       rw_attr *attr) {
    if (field->number == TF_ATTR_LIST)
        return read_list(decoder, field->payload, attr);
    attr->kind = kind_in(field->number, false);
    switch (attr->kind) {
    case RW_ATTR_OPAQUE: return false;
    case RW_ATTR_FLOAT: memcpy(&attr->f, &field->value, sizeof attr->f); return true;
    case RW_ATTR_STRING: attr->s = rw_keep_bytes(decoder, field->payload); return true;
    case RW_ATTR_TENSOR: return read_tensor(decoder, message, field, attr);
    case RW_ATTR_GRAPH: attr->graph = rw_tf_read_body(decoder, field->payload); return true;
    case RW_ATTR_SHAPE:
    case RW_ATTR_FUNC: return read_items(decoder, field->whole, field->number, attr);
    default: attr->i = decode_integer(attr->kind, field->value); return true;
    }
}

static bool writes_as(rw_decoder *decoder, const rw_attr *attr, rw_bytes message) {
    rw_encoder encoder = {.arena = decoder->arena};
    put_attr(&encoder, attr);
    bool same = rw_bytes_equal(rw_encoder_take(&encoder), message);
    rw_encoder_free(&encoder);
    return same;
}

static rw_attr read_attr(rw_decoder *decoder, const char *name, rw_bytes message) {
    rw_field value = {0};
    int value_count = 0;
    RW_EACH_FIELD (field, decoder, message) {
        if (field.number == TF_ATTR_LIST || kind_in(field.number, false)) {
            value = field;
            value_count++;
        }
        bool nests = field.number == TF_ATTR_TENSOR || field.number == TF_ATTR_RWC_BODY;
        if (!nests || field.type != RW_DELIMITED)
            rw_check_field(decoder, &rw_tf__attr__descriptor, &field);
    }
    rw_attr attr = {.name = name};
    if (value_count != 1 || !read_value(decoder, message, &value, &attr))
        return (rw_attr){.name = name, .s = rw_keep_bytes(decoder, message)};
    bool is_plain =
        !attr.is_list && attr.kind <= RW_ATTR_STRING && value.whole.size == message.size;
    if (is_plain || attr.origin || attr.kind == RW_ATTR_GRAPH || writes_as(decoder, &attr, message))
        return attr;
    rw_encoding *encoding = RW_NEW(decoder->module->arena, rw_encoding, 1);
    encoding->outer = rw_keep_bytes(decoder, message);
    attr.origin = encoding;
    return attr;
}

const rw_attr *rw_tf_read_attrs(rw_decoder *decoder, rw_bytes message, uint32_t number,
                                int *count) {
    rw_attr *attrs = rw_new_attrs(decoder, message, number);
    rw_whereabouts place = decoder->place;
    rw_decoder_descend(decoder);
    *count = 0;
    RW_EACH_FIELD (entry, decoder, message) {
        if (entry.number != number)
            continue;
        rw_bytes key = {0}, value = {0};
        RW_EACH_FIELD (field, decoder, entry.payload) {
            key = field.number == TF_ATTR_ENTRY_KEY ? field.payload : key;
            value = field.number == TF_ATTR_ENTRY_VALUE ? field.payload : value;
        }
        decoder->place.attr = key;
        const char *name = rw_keep_text(decoder, key);
        // Of a map's entries with one key, the last counts.
        int slot = 0;
        while (slot < *count && attrs[slot].name != name)
            slot++;
        attrs[slot] = read_attr(decoder, name, value);
        *count += slot == *count;
        decoder->place = place;
    }
    rw_decoder_ascend(decoder);
    return attrs;
}
