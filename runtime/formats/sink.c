#include "formats/sink.h"

enum { LONGEST_VARINT = 10, SMALLEST_LOAN = 16 << 10, FLUSH_SIZE = 256 << 10 };

static inline char *reserve(rw_sink *sink, size_t size) {
    while (sink->buffer.capacity - sink->buffer.count < size)
        sink->buffer.items =
            rw_block_grow(sink->arena, sink->buffer.items, &sink->buffer.capacity, 1);
    return sink->buffer.items + sink->buffer.count;
}

char *rw_sink_reserve(rw_sink *sink, size_t size) {
    return reserve(sink, size);
}

static inline size_t encode_varint(char *out, uint64_t value) {
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        out[size++] = (char)(value | 0x80);
    out[size++] = (char)value;
    return size;
}

static inline void put_varint(rw_sink *sink, uint64_t value) {
    size_t size = encode_varint(reserve(sink, LONGEST_VARINT), value);
    sink->buffer.count += size;
}

static inline void put_tag(rw_sink *sink, uint32_t number, rw_wire_type type) {
    put_varint(sink, (uint64_t)number << 3 | type);
}

void rw_put_raw(rw_sink *sink, rw_bytes bytes) {
    if (!bytes.size)
        return;
    memcpy(reserve(sink, bytes.size), bytes.data, bytes.size);
    sink->buffer.count += bytes.size;
}

void rw_put_lent(rw_sink *sink, rw_bytes bytes) {
    if (bytes.size < SMALLEST_LOAN) {
        rw_put_raw(sink, bytes);
        return;
    }
    reserve(sink, 1);
    RW_PUSH(sink->arena, sink->loans, (rw_loan){sink->buffer.count, bytes});
    sink->lent_bytes += bytes.size;
}

void rw_put_bare(rw_sink *sink, rw_wire_type type, uint64_t value) {
    if (type == RW_VARINT)
        put_varint(sink, value);
    else
        rw_put_raw(sink, (rw_bytes){(const char *)&value, type == RW_FIXED32 ? 4 : 8});
}

void rw_put_number(rw_sink *sink, uint32_t number, rw_wire_type type, uint64_t value) {
    put_tag(sink, number, type);
    rw_put_bare(sink, type, value);
}

void rw_put_integer(rw_sink *sink, uint32_t number, int64_t value) {
    rw_put_number(sink, number, RW_VARINT, (uint64_t)value);
}

void rw_put_float(rw_sink *sink, uint32_t number, float value) {
    put_tag(sink, number, RW_FIXED32);
    rw_put_raw(sink, (rw_bytes){(const char *)&value, sizeof value});
}

void rw_put_bytes(rw_sink *sink, uint32_t number, rw_bytes bytes) {
    put_tag(sink, number, RW_DELIMITED);
    put_varint(sink, bytes.size);
    rw_put_lent(sink, bytes);
}

void rw_put_text(rw_sink *sink, uint32_t number, const char *text) {
    rw_put_bytes(sink, number, rw_bytes_of(text));
}

void rw_put_packed(rw_sink *sink, const ProtobufCMessage *message) {
    char *end = reserve(sink, protobuf_c_message_get_packed_size(message) + 1);
    sink->buffer.count += protobuf_c_message_pack(message, (uint8_t *)end);
}

// Leaves one byte for the length, which is enough for most fields.
rw_opening rw_open_field(rw_sink *sink, uint32_t number) {
    put_tag(sink, number, RW_DELIMITED);
    put_varint(sink, 0);
    sink->depth++;
    return (rw_opening){sink->buffer.count, sink->loans.count, sink->lent_bytes};
}

void rw_close_field(rw_sink *sink, rw_opening opening) {
    size_t buffered = sink->buffer.count - opening.offset;
    char length[LONGEST_VARINT];
    size_t extra = encode_varint(length, buffered + sink->lent_bytes - opening.lent_bytes) - 1;
    char *payload = reserve(sink, extra) - buffered;
    payload[-1] = length[0];
    if (extra) {
        memmove(payload + extra, payload, buffered);
        memcpy(payload, length + 1, extra);
        sink->buffer.count += extra;
        for (size_t i = opening.loan_count; i < sink->loans.count; i++)
            sink->loans.items[i].offset += extra;
    }
    sink->depth--;
    rw_sink_drain(sink);
}

void rw_sink_drain(rw_sink *sink) {
    if (!sink->depth && sink->output && sink->buffer.count > FLUSH_SIZE)
        rw_sink_flush(sink);
}

void rw_sink_free(rw_sink *sink) {
    rw_block_free(sink->buffer.items);
    rw_block_free(sink->loans.items);
}

size_t rw_sink_size(const rw_sink *sink) {
    return sink->flushed_bytes + sink->buffer.count + sink->lent_bytes;
}

static bool take_equal(rw_bytes *rest, const char *data, size_t size) {
    *rest = (rw_bytes){rest->data + size, rest->size - size};
    return !size || !memcmp(rest->data - size, data, size);
}

bool rw_sink_holds(const rw_sink *sink, rw_bytes bytes) {
    if (bytes.size != rw_sink_size(sink) || !bytes.size)
        return bytes.size == rw_sink_size(sink);
    size_t done = 0;
    for (size_t i = 0; i < sink->loans.count; i++) {
        const rw_loan *loan = &sink->loans.items[i];
        if (!take_equal(&bytes, sink->buffer.items + done, loan->offset - done) ||
            !take_equal(&bytes, loan->bytes.data, loan->bytes.size))
            return false;
        done = loan->offset;
    }
    return take_equal(&bytes, sink->buffer.items + done, sink->buffer.count - done);
}

static void empty(rw_sink *sink) {
    sink->buffer.count = sink->loans.count = sink->lent_bytes = 0;
}

void rw_sink_flush(rw_sink *sink) {
    sink->place = (rw_whereabouts){0}; // A full disk is no node's fault.
    reserve(sink, 1);
    rw_output_reserve(sink->output, sink->flushed_bytes, sink->buffer.count + sink->lent_bytes);
    size_t done = 0;
    for (size_t i = 0; i < sink->loans.count; i++) {
        const rw_loan *loan = &sink->loans.items[i];
        rw_output_write(sink->output, sink->buffer.items + done, loan->offset - done);
        rw_output_write(sink->output, loan->bytes.data, loan->bytes.size);
        done = loan->offset;
    }
    rw_output_write(sink->output, sink->buffer.items + done, sink->buffer.count - done);
    sink->flushed_bytes = rw_sink_size(sink);
    empty(sink);
}

rw_bytes rw_sink_take(rw_sink *sink) {
    reserve(sink, sink->lent_bytes + 1);
    char *start = sink->buffer.items;
    rw_bytes all = {start, sink->buffer.count + sink->lent_bytes};
    size_t end = sink->buffer.count, shift = sink->lent_bytes;
    for (size_t i = sink->loans.count; i--;) {
        const rw_loan *loan = &sink->loans.items[i];
        memmove(start + loan->offset + shift, start + loan->offset, end - loan->offset);
        shift -= loan->bytes.size;
        memcpy(start + loan->offset + shift, loan->bytes.data, loan->bytes.size);
        end = loan->offset;
    }
    empty(sink);
    return all;
}
