// What the text grammar's actions do: check each field against the descriptors, and encode it.
#include "formats/protobuf/text.h"
#include "formats/protobuf/text_grammar.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

void rw_text_reject(rw_text_reader *reader, const char *at, const char *format, ...) {
    size_t line = 1;
    const char *line_start = reader->start;
    for (const char *next = reader->start; next < at; next++)
        if (*next == '\n') {
            line++;
            line_start = next + 1;
        }
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    RW_REJECT_FILE(reader->decoder, "line %zu, column %td: %s", line, at - line_start + 1, cause);
}

void rw_text_reject_token(rw_text_reader *reader) {
    rw_text_token token = reader->token;
    if (!token.kind)
        rw_text_reject(reader, token.text.data, "the file is truncated: it ends inside a field");
    rw_text_reject(reader, token.text.data, "unexpected `%.*s`", RW_SHOW(token.text));
}

static _Noreturn void reject_value(rw_text_reader *reader, rw_text_token token) {
    const ProtobufCFieldDescriptor *field = reader->scope->field;
    rw_text_reject(reader, token.text.data, "`%.*s` is not a valid value of `%s`",
                   RW_SHOW(token.text), field ? field->name : "a numbered field");
}

// A token as a C string. One that is too long to be a name or a number becomes empty.
static rw_text spelling(rw_text_token token) {
    rw_text result;
    size_t size = token.text.size < sizeof result.text ? token.text.size : 0;
    *(char *)mempcpy(result.text, token.text.data, size) = '\0';
    return result;
}

void rw_text_end_run(rw_text_reader *reader) {
    if (reader->run_number)
        rw_close_field(&reader->encoder, reader->run);
    reader->run_number = 0;
}

static void start_run(rw_text_reader *reader) {
    rw_text_end_run(reader);
    reader->run_number = reader->scope->number;
    reader->run = rw_open_field(&reader->encoder, reader->run_number);
}

void rw_text_field(rw_text_reader *reader, rw_text_token name) {
    enum { LAST_NUMBER = (1 << 29) - 1 };
    rw_text_scope *scope = reader->scope;
    rw_text text = spelling(name);
    scope->field = protobuf_c_message_descriptor_get_field_by_name(scope->descriptor, text.text);
    unsigned long number = scope->field ? scope->field->id : strtoul(text.text, NULL, 10);
    if (!number || number > LAST_NUMBER)
        rw_text_reject(reader, name.text.data, "there is no field `%.*s` in a %s",
                       RW_SHOW(name.text), scope->descriptor->short_name);
    scope->number = (uint32_t)number;
    if (reader->run_number != number)
        rw_text_end_run(reader);
}

static bool is_repeated(const ProtobufCFieldDescriptor *field) {
    return field && field->label == PROTOBUF_C_LABEL_REPEATED;
}

void rw_text_list(rw_text_reader *reader, rw_text_token bracket) {
    if (!is_repeated(reader->scope->field))
        reject_value(reader, bracket);
}

void rw_text_open(rw_text_reader *reader, rw_text_token brace) {
    const ProtobufCFieldDescriptor *field = reader->scope->field;
    if (!field || field->type != PROTOBUF_C_TYPE_MESSAGE)
        reject_value(reader, brace);
    if (reader->scope == &reader->scopes[RW_MAX_NESTING])
        rw_text_reject(reader, brace.text.data, "messages nest more than %d deep", RW_MAX_NESTING);
    *++reader->scope = (rw_text_scope){.descriptor = field->descriptor,
                                       .opening = rw_open_field(&reader->encoder, field->id)};
}

void rw_text_close(rw_text_reader *reader) {
    rw_text_end_run(reader);
    rw_close_field(&reader->encoder, reader->scope--->opening);
}

// ---- Numbers

static bool parse_real(rw_text_token token, bool negative, bool is_double, uint64_t *bits) {
    rw_text text = spelling(token);
    char *end;
    double value = strtod(text.text, &end);
    value = negative ? -value : value;
    float narrow = (float)value;
    *bits = 0;
    if (is_double)
        memcpy(bits, &value, sizeof value);
    else
        memcpy(bits, &narrow, sizeof narrow);
    return end != text.text && (!*end || !strcasecmp(end, "f"));
}

static bool parse_integer(rw_text_token token, bool negative, ProtobufCType type, uint64_t *bits) {
    rw_text text = spelling(token);
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(text.text, &end, 0), largest;
    switch (type) {
    case PROTOBUF_C_TYPE_BOOL: largest = !negative; break;
    case PROTOBUF_C_TYPE_ENUM:
    case PROTOBUF_C_TYPE_INT32: largest = (uint64_t)INT32_MAX + negative; break;
    case PROTOBUF_C_TYPE_INT64: largest = (uint64_t)INT64_MAX + negative; break;
    case PROTOBUF_C_TYPE_UINT32: largest = negative ? 0 : UINT32_MAX; break;
    default: largest = negative ? 0 : UINT64_MAX;
    }
    *bits = negative ? 0 - magnitude : magnitude;
    return token.kind == TEXT_INTEGER && end != text.text && !*end && !errno &&
           magnitude <= largest;
}

static bool parse_word(rw_text_token token, const ProtobufCFieldDescriptor *field, uint64_t *bits) {
    static const char *const truths[] = {"false", "true", "False", "True", "f", "t"};
    rw_text text = spelling(token);
    for (size_t i = 0; field->type == PROTOBUF_C_TYPE_BOOL && i < RW_COUNT(truths); i++)
        if (!strcmp(text.text, truths[i])) {
            *bits = i % 2;
            return true;
        }
    if (field->type != PROTOBUF_C_TYPE_ENUM)
        return false;
    const ProtobufCEnumValue *value =
        protobuf_c_enum_descriptor_get_value_by_name(field->descriptor, text.text);
    *bits = value ? (uint64_t)value->value : 0;
    return value;
}

// The width of a hexadecimal number tells the type of a field that has no descriptor.
static rw_wire_type spelled_type(rw_text_token token) {
    if (strncmp(token.text.data, "0x", 2) != 0)
        return RW_VARINT;
    return token.text.size == strlen("0x12345678") ? RW_FIXED32 : RW_FIXED64;
}

void rw_text_scalar(rw_text_reader *reader, rw_text_token token, bool negative) {
    const ProtobufCFieldDescriptor *field = reader->scope->field;
    ProtobufCType type = field ? field->type : PROTOBUF_C_TYPE_UINT64;
    rw_wire_type wire_type = field ? rw_wire_type_of(field) : spelled_type(token);
    uint64_t bits;
    bool valid;
    if (type == PROTOBUF_C_TYPE_FLOAT || type == PROTOBUF_C_TYPE_DOUBLE)
        valid = parse_real(token, negative, type == PROTOBUF_C_TYPE_DOUBLE, &bits);
    else if (token.kind == TEXT_WORD)
        valid = field && !negative && parse_word(token, field, &bits);
    else
        valid = wire_type != RW_DELIMITED && parse_integer(token, negative, type, &bits);
    if (!valid)
        reject_value(reader, token);
    if (!is_repeated(field)) {
        rw_text_end_run(reader);
        rw_put_number(&reader->encoder, reader->scope->number, wire_type, bits);
        return;
    }
    if (!reader->run_number)
        start_run(reader);
    rw_put_bare(&reader->encoder, wire_type, bits);
}

// ---- Strings

// Reads up to `most` digits, and at least `least`.
static uint32_t take_digits(rw_text_reader *reader, const char **cursor, uint32_t base, int least,
                            int most) {
    uint32_t value = 0;
    for (int count = 0; count < most; count++, ++*cursor) {
        uint32_t decimal = (uint32_t)(**cursor - '0'), letter = (uint32_t)((**cursor | ' ') - 'a');
        uint32_t digit = decimal < 10 ? decimal : letter < 6 ? letter + 10 : base;
        if (digit >= base && count < least)
            rw_text_reject(reader, *cursor, "the escape is not valid");
        if (digit >= base)
            break;
        value = value * base + digit;
    }
    return value;
}

static char *encode_utf8(char *out, uint32_t point) {
    int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *out++ = (char)(following ? (0xff80U >> following) | (point >> 6 * following) : point);
    while (following--)
        *out++ = (char)(0x80 | (point >> 6 * following & 0x3f));
    return out;
}

static uint32_t take_code_point(rw_text_reader *reader, const char **cursor, int digits) {
    uint32_t point = take_digits(reader, cursor, 16, digits, digits);
    if (point >> 10 == 0xd800 >> 10 && !strncmp(*cursor, "\\u", 2)) {
        *cursor += 2;
        point = 0x10000 + ((point & 0x3ff) << 10) + (take_digits(reader, cursor, 16, 4, 4) & 0x3ff);
    }
    if (point > 0x10ffff)
        rw_text_reject(reader, *cursor, "the escape is past the end of Unicode");
    return point;
}

// `*cursor` follows a backslash.
static char *unescape(rw_text_reader *reader, const char **cursor, char *out) {
    static const char letters[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    if (**cursor >= '0' && **cursor <= '7') {
        *out = (char)take_digits(reader, cursor, 8, 1, 3);
        return out + 1;
    }
    char letter = *(*cursor)++;
    const char *simple = memchr(letters, letter, sizeof letters - 1);
    if (letter == 'u' || letter == 'U')
        return encode_utf8(out, take_code_point(reader, cursor, letter == 'u' ? 4 : 8));
    if (!simple && letter != 'x' && letter != 'X')
        rw_text_reject(reader, *cursor - 2, "the escape is not valid");
    *out = (char)(simple ? (uint32_t)meanings[simple - letters]
                         : take_digits(reader, cursor, 16, 1, 2));
    return out + 1;
}

void rw_text_string(rw_text_reader *reader, rw_text_token token, bool is_first) {
    const ProtobufCFieldDescriptor *field = reader->scope->field;
    if (field && field->type != PROTOBUF_C_TYPE_STRING && field->type != PROTOBUF_C_TYPE_BYTES)
        reject_value(reader, token);
    if (is_first)
        start_run(reader);
    char *start = rw_encoder_reserve(&reader->encoder, token.text.size), *out = start;
    const char *cursor = token.text.data + 1, *end = token.text.data + token.text.size - 1;
    while (cursor < end) {
        char next = *cursor++;
        if (next == '\\')
            out = unescape(reader, &cursor, out);
        else
            *out++ = next;
    }
    reader->encoder.buffer.count += (size_t)(out - start);
}

rw_bytes rw_text_to_binary(rw_decoder *decoder, const ProtobufCMessageDescriptor *descriptor,
                           rw_bytes text) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    rw_use_c_locale(decoder->arena);
    char *copy = rw_block_alloc(decoder->arena, text.size + 1, 1);
    rw_file_copy(decoder->arena, &decoder->file, text, copy);
    copy[text.size] = '\0';
    rw_text_reader *reader = RW_NEW(decoder->arena, rw_text_reader, 1);
    reader->decoder = decoder;
    reader->start = reader->cursor = copy + (strncmp(copy, byte_order_mark, 3) ? 0 : 3);
    reader->end = copy + text.size;
    reader->encoder.arena = decoder->arena;
    reader->scope = reader->scopes;
    reader->scope->descriptor = descriptor;
    rw_text_parse(reader);
    rw_text_end_run(reader);
    rw_block_free(copy);
    return rw_encoder_take(&reader->encoder);
}
