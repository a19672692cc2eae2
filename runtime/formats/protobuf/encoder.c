#include "formats/protobuf/encoder.h"

enum { LONGEST_VARINT = 10, SMALLEST_LOAN = 16 << 10, FLUSH_SIZE = 256 << 10 };

static inline char *reserve(rw_encoder *encoder, size_t size) {
    while (encoder->buffer.capacity - encoder->buffer.count < size)
        encoder->buffer.items =
            rw_block_grow(encoder->arena, encoder->buffer.items, &encoder->buffer.capacity, 1);
    return encoder->buffer.items + encoder->buffer.count;
}

char *rw_encoder_reserve(rw_encoder *encoder, size_t size) {
    return reserve(encoder, size);
}

static inline size_t encode_varint(char *out, uint64_t value) {
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        out[size++] = (char)(value | 0x80);
    out[size++] = (char)value;
    return size;
}

static inline void put_varint(rw_encoder *encoder, uint64_t value) {
    size_t size = encode_varint(reserve(encoder, LONGEST_VARINT), value);
    encoder->buffer.count += size;
}

static inline void put_tag(rw_encoder *encoder, uint32_t number, rw_wire_type type) {
    put_varint(encoder, (uint64_t)number << 3 | type);
}

void rw_put_raw(rw_encoder *encoder, rw_bytes bytes) {
    if (!bytes.size)
        return;
    memcpy(reserve(encoder, bytes.size), bytes.data, bytes.size);
    encoder->buffer.count += bytes.size;
}

void rw_put_lent(rw_encoder *encoder, rw_bytes bytes) {
    if (bytes.size < SMALLEST_LOAN) {
        rw_put_raw(encoder, bytes);
        return;
    }
    reserve(encoder, 1);
    RW_PUSH(encoder->arena, encoder->loans, (rw_loan){encoder->buffer.count, bytes});
    encoder->lent_bytes += bytes.size;
}

void rw_put_bare(rw_encoder *encoder, rw_wire_type type, uint64_t value) {
    if (type == RW_VARINT)
        put_varint(encoder, value);
    else
        rw_put_raw(encoder, (rw_bytes){(const char *)&value, type == RW_FIXED32 ? 4 : 8});
}

void rw_put_number(rw_encoder *encoder, uint32_t number, rw_wire_type type, uint64_t value) {
    put_tag(encoder, number, type);
    rw_put_bare(encoder, type, value);
}

void rw_put_integer(rw_encoder *encoder, uint32_t number, int64_t value) {
    rw_put_number(encoder, number, RW_VARINT, (uint64_t)value);
}

void rw_put_float(rw_encoder *encoder, uint32_t number, float value) {
    put_tag(encoder, number, RW_FIXED32);
    rw_put_raw(encoder, (rw_bytes){(const char *)&value, sizeof value});
}

void rw_put_bytes(rw_encoder *encoder, uint32_t number, rw_bytes bytes) {
    put_tag(encoder, number, RW_DELIMITED);
    put_varint(encoder, bytes.size);
    rw_put_lent(encoder, bytes);
}

void rw_put_text(rw_encoder *encoder, uint32_t number, const char *text) {
    rw_put_bytes(encoder, number, rw_bytes_of(text));
}

void rw_put_packed(rw_encoder *encoder, const ProtobufCMessage *message) {
    char *end = reserve(encoder, protobuf_c_message_get_packed_size(message) + 1);
    encoder->buffer.count += protobuf_c_message_pack(message, (uint8_t *)end);
}

// Leaves one byte for the length, which is enough for most fields.
rw_opening rw_open_field(rw_encoder *encoder, uint32_t number) {
    put_tag(encoder, number, RW_DELIMITED);
    put_varint(encoder, 0);
    encoder->depth++;
    return (rw_opening){encoder->buffer.count, encoder->loans.count, encoder->lent_bytes};
}

void rw_close_field(rw_encoder *encoder, rw_opening opening) {
    size_t buffered = encoder->buffer.count - opening.offset;
    char length[LONGEST_VARINT];
    size_t extra = encode_varint(length, buffered + encoder->lent_bytes - opening.lent_bytes) - 1;
    char *payload = reserve(encoder, extra) - buffered;
    payload[-1] = length[0];
    if (extra) {
        memmove(payload + extra, payload, buffered);
        memcpy(payload, length + 1, extra);
        encoder->buffer.count += extra;
        for (size_t i = opening.loan_count; i < encoder->loans.count; i++)
            encoder->loans.items[i].offset += extra;
    }
    encoder->depth--;
    rw_encoder_drain(encoder);
}

void rw_encoder_drain(rw_encoder *encoder) {
    if (!encoder->depth && encoder->output && encoder->buffer.count > FLUSH_SIZE)
        rw_encoder_flush(encoder);
}

void rw_encoder_free(rw_encoder *encoder) {
    rw_block_free(encoder->buffer.items);
    rw_block_free(encoder->loans.items);
}

size_t rw_encoder_size(const rw_encoder *encoder) {
    return encoder->flushed_bytes + encoder->buffer.count + encoder->lent_bytes;
}

static bool take_equal(rw_bytes *rest, const char *data, size_t size) {
    *rest = (rw_bytes){rest->data + size, rest->size - size};
    return !size || !memcmp(rest->data - size, data, size);
}

bool rw_encoder_holds(const rw_encoder *encoder, rw_bytes bytes) {
    if (bytes.size != rw_encoder_size(encoder) || !bytes.size)
        return bytes.size == rw_encoder_size(encoder);
    size_t done = 0;
    for (size_t i = 0; i < encoder->loans.count; i++) {
        const rw_loan *loan = &encoder->loans.items[i];
        if (!take_equal(&bytes, encoder->buffer.items + done, loan->offset - done) ||
            !take_equal(&bytes, loan->bytes.data, loan->bytes.size))
            return false;
        done = loan->offset;
    }
    return take_equal(&bytes, encoder->buffer.items + done, encoder->buffer.count - done);
}

void rw_encoder_copy(const rw_encoder *encoder, char *destination) {
    size_t done = 0;
    for (size_t i = 0; i < encoder->loans.count; i++) {
        const rw_loan *loan = &encoder->loans.items[i];
        if (loan->offset > done)
            destination = mempcpy(destination, encoder->buffer.items + done, loan->offset - done);
        destination = mempcpy(destination, loan->bytes.data, loan->bytes.size);
        done = loan->offset;
    }
    if (encoder->buffer.count > done)
        memcpy(destination, encoder->buffer.items + done, encoder->buffer.count - done);
}

static void empty(rw_encoder *encoder) {
    encoder->buffer.count = encoder->loans.count = encoder->lent_bytes = 0;
}

void rw_encoder_flush(rw_encoder *encoder) {
    encoder->place = (rw_whereabouts){0}; // A full disk is no node's fault.
    reserve(encoder, 1);
    rw_output_reserve(encoder->output, encoder->flushed_bytes,
                      encoder->buffer.count + encoder->lent_bytes);
    size_t done = 0;
    for (size_t i = 0; i < encoder->loans.count; i++) {
        const rw_loan *loan = &encoder->loans.items[i];
        rw_output_write(encoder->output, encoder->buffer.items + done, loan->offset - done);
        rw_output_write(encoder->output, loan->bytes.data, loan->bytes.size);
        done = loan->offset;
    }
    rw_output_write(encoder->output, encoder->buffer.items + done, encoder->buffer.count - done);
    encoder->flushed_bytes = rw_encoder_size(encoder);
    empty(encoder);
}

rw_bytes rw_encoder_take(rw_encoder *encoder) {
    reserve(encoder, encoder->lent_bytes + 1);
    char *start = encoder->buffer.items;
    rw_bytes all = {start, encoder->buffer.count + encoder->lent_bytes};
    size_t end = encoder->buffer.count, shift = encoder->lent_bytes;
    for (size_t i = encoder->loans.count; i--;) {
        const rw_loan *loan = &encoder->loans.items[i];
        memmove(start + loan->offset + shift, start + loan->offset, end - loan->offset);
        shift -= loan->bytes.size;
        memcpy(start + loan->offset + shift, loan->bytes.data, loan->bytes.size);
        end = loan->offset;
    }
    empty(encoder);
    return all;
}
