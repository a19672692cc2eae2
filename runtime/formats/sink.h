// Protocol buffers that are being written. Weights are not copied: a sink notes where they belong,
// and they go from their tensors straight to the file.
#pragma once

#include "formats/output.h"
#include "formats/source.h"

typedef struct rw_loan {
    size_t offset; // In the buffer.
    rw_bytes bytes;
} rw_loan;

typedef struct rw_sink {
    rw_arena *arena;   // Goes when saving ends.
    rw_output *output; // If set, finished messages go there from time to time.
    RW_ARRAY(char) buffer;
    RW_ARRAY(rw_loan) loans;
    size_t lent_bytes, flushed_bytes;
    int depth;
    rw_whereabouts place;
} rw_sink;

// The end of the buffer, with room for `size` more bytes.
char *rw_sink_reserve(rw_sink *sink, size_t size);

// Bytes as they are, such as encoded fields. What is lent must last until the sink is emptied.
void rw_put_raw(rw_sink *sink, rw_bytes bytes);
void rw_put_lent(rw_sink *sink, rw_bytes bytes);

// A number with no tag, as in a packed field.
void rw_put_bare(rw_sink *sink, rw_wire_type type, uint64_t value);

void rw_put_number(rw_sink *sink, uint32_t number, rw_wire_type type, uint64_t value);
void rw_put_integer(rw_sink *sink, uint32_t number, int64_t value);
void rw_put_float(rw_sink *sink, uint32_t number, float value);
void rw_put_bytes(rw_sink *sink, uint32_t number, rw_bytes bytes); // Lent, if they are many.
void rw_put_text(rw_sink *sink, uint32_t number, const char *text);

// The fields of a message, packed by protobuf-c.
void rw_put_packed(rw_sink *sink, const ProtobufCMessage *message);

// All that is put between these two is the payload of one field.
typedef struct rw_opening {
    size_t offset, loan_count, lent_bytes;
} rw_opening;
rw_opening rw_open_field(rw_sink *sink, uint32_t number);
void rw_close_field(rw_sink *sink, rw_opening opening);

// Runs the next statement between the two.
#define RW_IN_FIELD(sink, number) RW_IN_FIELD_AS(sink, number, RW_JOIN(opening_, __LINE__))
#define RW_IN_FIELD_AS(sink, number, name)                                                         \
    for (rw_opening name = rw_open_field(sink, number); (name).offset;                             \
         rw_close_field(sink, name), (name).offset = 0)
#define RW_JOIN(a, b) RW_JOIN_NOW(a, b)
#define RW_JOIN_NOW(a, b) a##b

size_t rw_sink_size(const rw_sink *sink);

// Whether a sink that has never been flushed holds just these bytes.
bool rw_sink_holds(const rw_sink *sink, rw_bytes bytes);

// Both empty the sink. What is taken lasts until the next put.
void rw_sink_flush(rw_sink *sink);
rw_bytes rw_sink_take(rw_sink *sink);

// Flushes if there is much to write, and no field is open.
void rw_sink_drain(rw_sink *sink);
void rw_sink_free(rw_sink *sink);

// No protobuf library reads a longer message.
#define RW_MAX_MESSAGE ((size_t)INT32_MAX)
