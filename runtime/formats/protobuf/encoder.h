// Protocol buffers that are being written. Weights are not copied: an encoder notes where they
// belong, and they go from their tensors straight to the file.
#pragma once

#include "formats/output.h"
#include "formats/protobuf/decoder.h"

typedef struct rw_loan {
    size_t offset; // In the buffer.
    rw_bytes bytes;
} rw_loan;

typedef struct rw_encoder {
    rw_arena *arena;   // Goes when saving ends.
    rw_output *output; // If set, finished messages go there from time to time.
    RW_ARRAY(char) buffer;
    RW_ARRAY(rw_loan) loans;
    size_t lent_bytes, flushed_bytes;
    int depth;
    rw_whereabouts place;
} rw_encoder;

// The end of the buffer, with room for `size` more bytes.
char *rw_encoder_reserve(rw_encoder *encoder, size_t size);

// Bytes as they are, such as encoded fields. What is lent must last until the encoder is emptied.
void rw_put_raw(rw_encoder *encoder, rw_bytes bytes);
void rw_put_lent(rw_encoder *encoder, rw_bytes bytes);

// A number with no tag, as in a packed field.
void rw_put_bare(rw_encoder *encoder, rw_wire_type type, uint64_t value);

void rw_put_number(rw_encoder *encoder, uint32_t number, rw_wire_type type, uint64_t value);
void rw_put_integer(rw_encoder *encoder, uint32_t number, int64_t value);
void rw_put_float(rw_encoder *encoder, uint32_t number, float value);
void rw_put_bytes(rw_encoder *encoder, uint32_t number, rw_bytes bytes); // Lent, if they are many.
void rw_put_text(rw_encoder *encoder, uint32_t number, const char *text);

// The fields of a message, packed by protobuf-c.
void rw_put_packed(rw_encoder *encoder, const ProtobufCMessage *message);

// All that is put between these two is the payload of one field.
typedef struct rw_opening {
    size_t offset, loan_count, lent_bytes;
} rw_opening;
rw_opening rw_open_field(rw_encoder *encoder, uint32_t number);
void rw_close_field(rw_encoder *encoder, rw_opening opening);

// Runs the next statement between the two.
#define RW_IN_FIELD(encoder, number) RW_IN_FIELD_AS(encoder, number, RW_JOIN(opening_, __LINE__))
#define RW_IN_FIELD_AS(encoder, number, name)                                                      \
    for (rw_opening name = rw_open_field(encoder, number); (name).offset;                          \
         rw_close_field(encoder, name), (name).offset = 0)
#define RW_JOIN(a, b) RW_JOIN_NOW(a, b)
#define RW_JOIN_NOW(a, b) a##b

size_t rw_encoder_size(const rw_encoder *encoder);

// Whether an encoder that has never been flushed holds just these bytes.
bool rw_encoder_holds(const rw_encoder *encoder, rw_bytes bytes);

// Copies all that such an encoder holds.
void rw_encoder_copy(const rw_encoder *encoder, char *destination);

// Both empty the encoder. What is taken lasts until the next put.
void rw_encoder_flush(rw_encoder *encoder);
rw_bytes rw_encoder_take(rw_encoder *encoder);

// Flushes if there is much to write, and no field is open.
void rw_encoder_drain(rw_encoder *encoder);
void rw_encoder_free(rw_encoder *encoder);

// No protobuf library reads a longer message.
#define RW_MAX_MESSAGE ((size_t)INT32_MAX)
