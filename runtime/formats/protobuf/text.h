// The text form of protocol buffers, to and from the binary one, for any message with a descriptor.
#pragma once

#include "formats/protobuf/encoder.h"

rw_bytes rw_text_to_binary(rw_decoder *decoder, const ProtobufCMessageDescriptor *descriptor,
                           rw_bytes text);
void rw_put_as_text(rw_encoder *encoder, const ProtobufCMessageDescriptor *descriptor,
                    rw_bytes message);

// Until the arena is freed, this thread reads and prints numbers with a point.
void rw_use_c_locale(rw_arena *arena);

// ---- What the lexer, the grammar and their actions share

typedef struct rw_text_token {
    int kind; // 0 at the end.
    rw_bytes text;
} rw_text_token;

typedef struct rw_text_scope {
    const ProtobufCMessageDescriptor *descriptor;
    const ProtobufCFieldDescriptor *field; // The current one; NULL if it goes by its number.
    uint32_t number;
    rw_opening opening;
} rw_text_scope;

typedef struct rw_text_reader {
    rw_decoder *decoder;
    const char *start, *cursor, *end; // There is a NUL at `end`.
    rw_text_token token;              // The latest.
    rw_encoder encoder;
    rw_text_scope scopes[RW_MAX_NESTING + 1], *scope;
    rw_opening run; // Of a string's pieces, or of a list's numbers, which are packed.
    uint32_t run_number;
} rw_text_reader;

rw_text_token rw_text_scan(rw_text_reader *reader);
void rw_text_parse(rw_text_reader *reader);

RW_PRINTF(3)
_Noreturn void rw_text_reject(rw_text_reader *reader, const char *at, const char *format, ...);
_Noreturn void rw_text_reject_token(rw_text_reader *reader);

void rw_text_field(rw_text_reader *reader, rw_text_token name);
void rw_text_list(rw_text_reader *reader, rw_text_token bracket);
void rw_text_open(rw_text_reader *reader, rw_text_token brace);
void rw_text_close(rw_text_reader *reader);
void rw_text_scalar(rw_text_reader *reader, rw_text_token token, bool negative);
void rw_text_string(rw_text_reader *reader, rw_text_token token, bool is_first);
void rw_text_end_run(rw_text_reader *reader);
