// A file of protocol buffers that is being read. protobuf-c unpacks the small, structured messages.
// It would copy every name and weight and cannot stop a deep recursion, so the messages that hold
// nodes and tensors are walked in place instead, a field at a time. Bad input unwinds.
#pragma once

#include "formats/file.h"
#include "graph/graph.h"

#include <protobuf-c/protobuf-c.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors are used as files hold them");

enum {
    RW_MAX_NESTING = 100, // Of messages.
    RW_MAX_ATTRS = 1024,  // Of a node.
};

// Where a reader or a writer is, for messages.
typedef struct rw_whereabouts {
    rw_bytes function, node, attr, file;
} rw_whereabouts;
void rw_fail_in_place(rw_error *error, const rw_whereabouts *place);

typedef struct rw_decoder {
    rw_arena *arena; // Goes when loading ends.
    rw_module *module;
    rw_file file;
    rw_whereabouts place;
    int depth;
    size_t allowance; // The bytes that compact encodings may still expand to.
    bool maps_weights, is_malformed;
    const char *way_around; // What else to try if the file needs what we lack; may be NULL.
    rw_table texts, node_kinds;
} rw_decoder;

#define RW_REJECT_FILE(decoder, ...) rw_unwind((decoder)->arena, RW_INVALID, __VA_ARGS__)

// The arguments of "%.*s".
#define RW_SHOW(bytes)                                                                             \
    (int)((bytes).size < 200 ? (bytes).size : 200), (bytes).size ? (bytes).data : ""

static inline rw_bytes rw_bytes_of(const char *text) {
    return (rw_bytes){text, strlen(text)};
}

static inline bool rw_bytes_equal(rw_bytes a, rw_bytes b) {
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

static inline bool rw_bytes_are(rw_bytes bytes, const char *text) {
    return rw_bytes_equal(bytes, rw_bytes_of(text));
}

// ---- Fields

typedef enum rw_wire_type { RW_VARINT, RW_FIXED64, RW_DELIMITED, RW_FIXED32 = 5 } rw_wire_type;

typedef struct rw_field {
    uint32_t number; // 0 if the field is absent.
    rw_wire_type type;
    uint64_t value;   // Of a number; else 0.
    rw_bytes payload; // Of a delimited field; else empty.
    rw_bytes whole;   // With its tag.
} rw_field;

rw_field rw_first_field(rw_decoder *decoder, rw_bytes message);

// Takes the first field off `rest`, or returns false at its end.
static inline bool rw_next_field(rw_decoder *decoder, rw_bytes *rest, rw_field *field) {
    if (!rest->size)
        return false;
    // Most fields are short and delimited, with a byte each for the tag and the length.
    const uint8_t *start = (const uint8_t *)rest->data;
    if (rest->size >= 2 && (start[0] & 0x87) == RW_DELIMITED && start[0] >> 3 && start[1] < 0x80 &&
        start[1] <= rest->size - 2)
        *field = (rw_field){start[0] >> 3, RW_DELIMITED, .payload = {rest->data + 2, start[1]},
                            .whole = {rest->data, start[1] + 2U}};
    else
        *field = rw_first_field(decoder, *rest);
    *rest = (rw_bytes){rest->data + field->whole.size, rest->size - field->whole.size};
    return true;
}

// Declares `field`, and steps it through a message.
#define RW_EACH_FIELD(field, decoder, message)                                                     \
    for (rw_field field = {.whole = (message)}, *field##_once = &(field); field##_once;            \
         field##_once = NULL)                                                                      \
        for (rw_bytes field##_rest = (field).whole;                                                \
             rw_next_field(decoder, &field##_rest, &(field));)

// The last field of that number.
rw_field rw_find_field(rw_decoder *decoder, rw_bytes message, uint32_t number);
int rw_count_fields(rw_decoder *decoder, rw_bytes message, uint32_t number);

// Takes one number off a packed field's payload.
uint64_t rw_take_number(rw_decoder *decoder, rw_bytes *rest, rw_wire_type type);

// Counts the values of a repeated number field, packed or not, and stores the first `capacity` of
// them, each cut to `size` bytes.
size_t rw_read_numbers(rw_decoder *decoder, rw_bytes message, uint32_t number, rw_wire_type type,
                       void *values, size_t size, size_t capacity);

// A set of field numbers below 64.
#define RW_FIELD(number) ((uint64_t)1 << (number))
static inline bool rw_field_among(const rw_field *field, uint64_t set) {
    return field->number < 64 && (set >> field->number & 1);
}

// A copy, in the module, of the fields that are not in `omitted`.
rw_bytes rw_keep_fields(rw_decoder *decoder, rw_bytes message, uint64_t omitted);

// ---- Messages

rw_wire_type rw_wire_type_of(const ProtobufCFieldDescriptor *field);

// Rejects a field of the wrong wire type, and whatever is malformed in or below it.
void rw_check_field(rw_decoder *decoder, const ProtobufCMessageDescriptor *descriptor,
                    const rw_field *field);
void rw_check_message(rw_decoder *decoder, const ProtobufCMessageDescriptor *descriptor,
                      rw_bytes message);
void *rw_unpack(rw_decoder *decoder, rw_arena *arena, const ProtobufCMessageDescriptor *descriptor,
                rw_bytes message);

// Around whatever recurses.
void rw_decoder_descend(rw_decoder *decoder);
void rw_decoder_ascend(rw_decoder *decoder);

// ---- Into the module

rw_bytes rw_keep_bytes(rw_decoder *decoder, rw_bytes bytes);

// The values of a repeated field: floats if `type` is RW_FIXED32, else 64-bit integers.
void *rw_keep_numbers(rw_decoder *decoder, rw_bytes message, uint32_t number, rw_wire_type type,
                      int *count);

// Room for an attribute for each field of that number.
rw_attr *rw_new_attrs(rw_decoder *decoder, rw_bytes message, uint32_t number);

// Equal texts are one pointer.
const char *rw_keep_text(rw_decoder *decoder, rw_bytes text);

// Rejects a name that holds a NUL.
rw_name *rw_intern_name(rw_decoder *decoder, rw_graph *graph, rw_bytes text);

// Leaves the nodes in their order.
void rw_reject_cycles(rw_decoder *decoder, rw_graph *graph);

// Adds what a file of this size may expand to.
void rw_decoder_allow(rw_decoder *decoder, size_t file_size);

// Takes `bytes` from the allowance, if it has that many.
bool rw_decoder_afford(rw_decoder *decoder, size_t bytes);
