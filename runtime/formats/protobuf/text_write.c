// Prints a binary message as protobuf's own printer does: a field a line, and unknown fields by
// their numbers.
#include "formats/protobuf/text.h"

#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void restore_locale(void *earlier) {
    freelocale(uselocale(earlier));
}

void rw_use_c_locale(rw_arena *arena) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        rw_unwind_errno(arena, "use the C locale");
    rw_arena_defer(arena, restore_locale, uselocale(plain));
}

typedef struct printer {
    rw_encoder *encoder;
    rw_decoder decoder;
} printer;

RW_PRINTF(2) static void print(printer *printer, const char *format, ...) {
    enum { LONGEST = 64 };
    va_list arguments;
    va_start(arguments, format);
    int length =
        vsnprintf(rw_encoder_reserve(printer->encoder, LONGEST), LONGEST, format, arguments);
    va_end(arguments);
    printer->encoder->buffer.count += (size_t)length;
}

static void print_text(printer *printer, const char *text) {
    rw_put_raw(printer->encoder, rw_bytes_of(text));
}

static void print_indent(printer *printer) {
    size_t width = 2 * (size_t)printer->decoder.depth;
    memset(rw_encoder_reserve(printer->encoder, width + 1), ' ', width);
    printer->encoder->buffer.count += width;
}

static char *escape(char *out, uint8_t byte) {
    static const char meanings[] = "\n\r\t\"'\\", letters[] = "nrt\"'\\";
    const char *simple = memchr(meanings, byte, sizeof meanings - 1);
    if (!simple && byte >= ' ' && byte <= '~') {
        *out++ = (char)byte;
        return out;
    }
    *out++ = '\\';
    if (simple)
        *out++ = letters[simple - meanings];
    else
        for (int shift = 6; shift >= 0; shift -= 3)
            *out++ = (char)('0' + (byte >> shift & 7));
    return out;
}

static void print_string(printer *printer, rw_bytes bytes) {
    enum { PIECE = 4096, LONGEST_ESCAPE = 4 };
    print_text(printer, "\"");
    for (size_t i = 0; i < bytes.size;) {
        char *start = rw_encoder_reserve(printer->encoder, (size_t)PIECE * LONGEST_ESCAPE),
             *out = start;
        for (size_t end = i + PIECE; i < end && i < bytes.size; i++)
            out = escape(out, (uint8_t)bytes.data[i]);
        printer->encoder->buffer.count += (size_t)(out - start);
        rw_encoder_drain(printer->encoder);
    }
    print_text(printer, "\"");
}

// With the fewest digits that read back as the same number.
static void print_real(printer *printer, uint64_t bits, bool is_double) {
    double value;
    float narrow;
    memcpy(&value, &bits, sizeof value);
    memcpy(&narrow, &bits, sizeof narrow);
    value = is_double ? value : narrow;
    char text[64];
    for (int digits = is_double ? 15 : 6; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        double read = strtod(text, NULL);
        if (is_double ? read == value : (float)read == narrow)
            break;
    }
    print_text(printer, text);
}

static void print_number(printer *printer, const ProtobufCFieldDescriptor *field, uint64_t value) {
    const ProtobufCEnumValue *named = NULL;
    if (field->type == PROTOBUF_C_TYPE_ENUM)
        named = protobuf_c_enum_descriptor_get_value(field->descriptor, (int32_t)value);
    if (named) {
        print_text(printer, named->name);
        return;
    }
    switch (field->type) {
    case PROTOBUF_C_TYPE_FLOAT: print_real(printer, value, false); break;
    case PROTOBUF_C_TYPE_DOUBLE: print_real(printer, value, true); break;
    case PROTOBUF_C_TYPE_BOOL: print_text(printer, value ? "true" : "false"); break;
    case PROTOBUF_C_TYPE_ENUM:
    case PROTOBUF_C_TYPE_INT32: print(printer, "%" PRId32, (int32_t)value); break;
    case PROTOBUF_C_TYPE_UINT32: print(printer, "%" PRIu32, (uint32_t)value); break;
    case PROTOBUF_C_TYPE_INT64: print(printer, "%" PRId64, (int64_t)value); break;
    default: print(printer, "%" PRIu64, value);
    }
}

static void print_unknown(printer *printer, const rw_field *field) {
    print_indent(printer);
    print(printer, "%" PRIu32 ": ", field->number);
    switch (field->type) {
    case RW_DELIMITED: print_string(printer, field->payload); break;
    case RW_FIXED32: print(printer, "0x%08" PRIx64, field->value); break;
    case RW_FIXED64: print(printer, "0x%016" PRIx64, field->value); break;
    case RW_VARINT: print(printer, "%" PRIu64, field->value);
    }
    print_text(printer, "\n");
}

static void print_message(printer *printer, const ProtobufCMessageDescriptor *descriptor,
                          rw_bytes message);

static void print_line(printer *printer, const ProtobufCFieldDescriptor *known,
                       const rw_field *field) {
    print_indent(printer);
    print_text(printer, known->name);
    print_text(printer, known->type == PROTOBUF_C_TYPE_MESSAGE ? " {\n" : ": ");
    if (known->type == PROTOBUF_C_TYPE_MESSAGE) {
        rw_decoder_descend(&printer->decoder);
        print_message(printer, known->descriptor, field->payload);
        rw_decoder_ascend(&printer->decoder);
        print_indent(printer);
        print_text(printer, "}");
    } else if (field->type == RW_DELIMITED) {
        print_string(printer, field->payload);
    } else {
        print_number(printer, known, field->value);
    }
    print_text(printer, "\n");
    rw_encoder_drain(printer->encoder);
}

static void print_message(printer *printer, const ProtobufCMessageDescriptor *descriptor,
                          rw_bytes message) {
    RW_EACH_FIELD (field, &printer->decoder, message) {
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(descriptor, field.number);
        rw_wire_type type = known ? rw_wire_type_of(known) : field.type;
        if (known && field.type == type)
            print_line(printer, known, &field);
        else if (!known || field.type != RW_DELIMITED || known->label != PROTOBUF_C_LABEL_REPEATED)
            print_unknown(printer, &field);
        else
            while (field.payload.size)
                print_line(
                    printer, known,
                    &(rw_field){.type = type,
                                .value = rw_take_number(&printer->decoder, &field.payload, type)});
    }
}

void rw_put_as_text(rw_encoder *encoder, const ProtobufCMessageDescriptor *descriptor,
                    rw_bytes message) {
    rw_use_c_locale(encoder->arena);
    print_message(&(printer){encoder, {.arena = encoder->arena}}, descriptor, message);
}
