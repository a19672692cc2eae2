#include "formats/protobuf/decoder.h"

#include <limits.h>

void rw_fail_in_place(rw_error *error, const rw_whereabouts *place) {
    if (place->file.size)
        rw_fail_within(error, "%.*s", RW_SHOW(place->file));
    if (place->attr.size)
        rw_fail_within(error, "attribute `%.*s`", RW_SHOW(place->attr));
    if (place->node.size)
        rw_fail_within(error, "node `%.*s`", RW_SHOW(place->node));
    if (place->function.size)
        rw_fail_within(error, "function `%.*s`", RW_SHOW(place->function));
}

static _Noreturn void reject_malformed(rw_decoder *decoder, const char *at, const char *cause) {
    size_t offset = (uintptr_t)at - (uintptr_t)decoder->file.bytes.data;
    decoder->is_malformed = true;
    if (offset > decoder->file.bytes.size)
        RW_REJECT_FILE(decoder, "the file is corrupt: %s", cause);
    RW_REJECT_FILE(decoder, "the file is truncated or corrupt: %s, at byte %zu of %zu", cause,
                   offset, decoder->file.bytes.size);
}

static inline rw_bytes take_bytes(rw_decoder *decoder, rw_bytes *rest, uint64_t size) {
    if (size > rest->size)
        reject_malformed(decoder, rest->data, "a field runs past the end");
    rw_bytes taken = {rest->data, size};
    *rest = (rw_bytes){rest->data + size, rest->size - size};
    return taken;
}

static inline uint64_t take_varint(rw_decoder *decoder, rw_bytes *rest) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte = (uint8_t)*take_bytes(decoder, rest, 1).data;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    reject_malformed(decoder, rest->data, "a number is too long");
}

uint64_t rw_take_number(rw_decoder *decoder, rw_bytes *rest, rw_wire_type type) {
    uint64_t value = 0;
    switch (type) {
    case RW_VARINT: return take_varint(decoder, rest);
    case RW_FIXED32: memcpy(&value, take_bytes(decoder, rest, 4).data, 4); return value;
    case RW_FIXED64: memcpy(&value, take_bytes(decoder, rest, 8).data, 8); return value;
    default: reject_malformed(decoder, rest->data, "a field has no valid type");
    }
}

rw_field rw_first_field(rw_decoder *decoder, rw_bytes message) {
    rw_bytes rest = message;
    uint64_t tag = take_varint(decoder, &rest);
    if (tag < 8 || tag > UINT32_MAX)
        reject_malformed(decoder, message.data, "a field has no valid number");
    rw_field field = {(uint32_t)(tag >> 3), (rw_wire_type)(tag & 7), .payload = {"", 0}};
    if (field.type == RW_DELIMITED) {
        uint64_t size = take_varint(decoder, &rest);
        field.payload = take_bytes(decoder, &rest, size);
    } else {
        field.value = rw_take_number(decoder, &rest, field.type);
    }
    field.whole = (rw_bytes){message.data, message.size - rest.size};
    return field;
}

rw_field rw_find_field(rw_decoder *decoder, rw_bytes message, uint32_t number) {
    rw_field found = {.payload = {"", 0}};
    RW_EACH_FIELD (field, decoder, message)
        if (field.number == number)
            found = field;
    return found;
}

static int checked_count(rw_decoder *decoder, size_t count) {
    if (count > INT_MAX / 2)
        RW_REJECT_FILE(decoder, "a list has more than %d items", INT_MAX / 2);
    return (int)count;
}

int rw_count_fields(rw_decoder *decoder, rw_bytes message, uint32_t number) {
    size_t count = 0;
    RW_EACH_FIELD (field, decoder, message)
        count += field.number == number;
    return checked_count(decoder, count);
}

size_t rw_read_numbers(rw_decoder *decoder, rw_bytes message, uint32_t number, rw_wire_type type,
                       void *values, size_t size, size_t capacity) {
    size_t count = 0;
    RW_EACH_FIELD (field, decoder, message) {
        if (field.number != number)
            continue;
        if (field.type != type && field.type != RW_DELIMITED)
            reject_malformed(decoder, field.whole.data, "a list holds the wrong kind of number");
        for (bool single = field.type == type; single || field.payload.size; single = false) {
            uint64_t value = single ? field.value : rw_take_number(decoder, &field.payload, type);
            if (count < capacity)
                memcpy((char *)values + count * size, &value, size);
            count++;
        }
    }
    return count;
}

rw_bytes rw_keep_fields(rw_decoder *decoder, rw_bytes message, uint64_t omitted) {
    size_t size = 0;
    RW_EACH_FIELD (field, decoder, message)
        size += rw_field_among(&field, omitted) ? 0 : field.whole.size;
    if (!size)
        return (rw_bytes){0};
    char *kept = rw_alloc(decoder->module->arena, size, 1), *end = kept;
    RW_EACH_FIELD (field, decoder, message)
        if (!rw_field_among(&field, omitted))
            end = mempcpy(end, field.whole.data, field.whole.size);
    return (rw_bytes){kept, size};
}

void rw_decoder_descend(rw_decoder *decoder) {
    if (++decoder->depth > RW_MAX_NESTING)
        RW_REJECT_FILE(decoder, "messages nest more than %d deep", RW_MAX_NESTING);
}

void rw_decoder_ascend(rw_decoder *decoder) {
    decoder->depth--;
}

rw_wire_type rw_wire_type_of(const ProtobufCFieldDescriptor *field) {
    switch (field->type) {
    case PROTOBUF_C_TYPE_FLOAT:
    case PROTOBUF_C_TYPE_FIXED32: return RW_FIXED32;
    case PROTOBUF_C_TYPE_DOUBLE:
    case PROTOBUF_C_TYPE_FIXED64: return RW_FIXED64;
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE: return RW_DELIMITED;
    default: return RW_VARINT;
    }
}

void rw_check_field(rw_decoder *decoder, const ProtobufCMessageDescriptor *descriptor,
                    const rw_field *field) {
    const ProtobufCFieldDescriptor *known =
        protobuf_c_message_descriptor_get_field(descriptor, field->number);
    if (!known)
        return;
    rw_wire_type type = rw_wire_type_of(known);
    if (type != RW_DELIMITED && known->label == PROTOBUF_C_LABEL_REPEATED)
        rw_read_numbers(decoder, field->whole, field->number, type, NULL, 0, 0);
    else if (field->type != type)
        reject_malformed(
            decoder, field->whole.data,
            rw_format(decoder->arena, "the field `%s` has the wrong type", known->name));
    else if (known->type == PROTOBUF_C_TYPE_MESSAGE)
        rw_check_message(decoder, known->descriptor, field->payload);
}

void rw_check_message(rw_decoder *decoder, const ProtobufCMessageDescriptor *descriptor,
                      rw_bytes message) {
    rw_decoder_descend(decoder);
    RW_EACH_FIELD (field, decoder, message)
        rw_check_field(decoder, descriptor, &field);
    rw_decoder_ascend(decoder);
}

static void *allocate(void *arena, size_t size) {
    return rw_alloc(arena, size, 1);
}

static void leave(void *arena, void *memory) {
    (void)arena, (void)memory;
}

static void check_name(rw_decoder *decoder, rw_bytes text) {
    if (text.size && memchr(text.data, '\0', text.size))
        RW_REJECT_FILE(decoder, "the name `%.*s` holds a NUL", RW_SHOW(text));
}

// protobuf-c would cut a string at a NUL. The message has been checked.
static void check_names(rw_decoder *decoder, const ProtobufCMessageDescriptor *descriptor,
                        rw_bytes message) {
    RW_EACH_FIELD (field, decoder, message) {
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(descriptor, field.number);
        if (known && known->type == PROTOBUF_C_TYPE_STRING)
            check_name(decoder, field.payload);
        else if (known && known->type == PROTOBUF_C_TYPE_MESSAGE)
            check_names(decoder, known->descriptor, field.payload);
    }
}

void *rw_unpack(rw_decoder *decoder, rw_arena *arena, const ProtobufCMessageDescriptor *descriptor,
                rw_bytes message) {
    rw_check_message(decoder, descriptor, message);
    check_names(decoder, descriptor, message);
    void *unpacked =
        protobuf_c_message_unpack(descriptor, &(ProtobufCAllocator){allocate, leave, arena},
                                  message.size, (const uint8_t *)message.data);
    if (!unpacked)
        reject_malformed(decoder, message.data, "a message cannot be unpacked");
    return unpacked;
}

rw_bytes rw_keep_bytes(rw_decoder *decoder, rw_bytes bytes) {
    return (rw_bytes){rw_copy_text(decoder->module->arena, bytes.data, bytes.size), bytes.size};
}

void *rw_keep_numbers(rw_decoder *decoder, rw_bytes message, uint32_t number, rw_wire_type type,
                      int *count) {
    *count = checked_count(decoder, rw_read_numbers(decoder, message, number, type, NULL, 0, 0));
    size_t size = type == RW_FIXED32 ? sizeof(float) : sizeof(int64_t);
    void *values = rw_alloc(decoder->module->arena, (size_t)*count, size);
    rw_read_numbers(decoder, message, number, type, values, size, (size_t)*count);
    return values;
}

rw_attr *rw_new_attrs(rw_decoder *decoder, rw_bytes message, uint32_t number) {
    int count = rw_count_fields(decoder, message, number);
    if (count > RW_MAX_ATTRS)
        RW_REJECT_FILE(decoder, "it has more than %d attributes", RW_MAX_ATTRS);
    return RW_NEW(decoder->module->arena, rw_attr, (size_t)count);
}

rw_name *rw_intern_name(rw_decoder *decoder, rw_graph *graph, rw_bytes text) {
    check_name(decoder, text);
    return rw_graph_intern(graph, text.size ? text.data : "", text.size);
}

static bool text_equal(const void *item, const void *key) {
    return rw_bytes_equal(*(const rw_bytes *)item, *(const rw_bytes *)key);
}

const char *rw_keep_text(rw_decoder *decoder, rw_bytes text) {
    uint64_t hash = rw_hash(text.data, text.size, 0);
    rw_bytes *kept = rw_table_find(&decoder->texts, hash, text_equal, &text);
    if (kept)
        return kept->data;
    check_name(decoder, text);
    kept = RW_NEW(decoder->arena, rw_bytes, 1);
    *kept = rw_keep_bytes(decoder, text);
    rw_table_add(&decoder->texts, decoder->arena, hash, kept);
    return kept->data;
}

void rw_reject_cycles(rw_decoder *decoder, rw_graph *graph) {
    rw_node **nodes = rw_block_alloc(decoder->arena, graph->node_count, sizeof(rw_node *));
    size_t count = 0;
    RW_EACH_NODE (node, graph)
        nodes[count++] = node;
    rw_error error;
    if (!rw_graph_sort(graph, &error))
        rw_unwind(decoder->arena, error.status, "%s", error.message);
    for (size_t i = 0; i < count; i++)
        rw_node_move_before(nodes[i], NULL);
    rw_block_free(nodes);
}

void rw_decoder_allow(rw_decoder *decoder, size_t file_size) {
    enum { EXPANSION = 16 };
    decoder->allowance += EXPANSION * file_size;
}

bool rw_decoder_afford(rw_decoder *decoder, size_t bytes) {
    if (bytes > decoder->allowance)
        return false;
    decoder->allowance -= bytes;
    return true;
}
