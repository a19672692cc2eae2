#include "compiler/lsp/sieve.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { MAX_DEPTH = 100, ESCAPE_LENGTH = 6, SEPARATOR = 0x1f };

G_DECLARE_FINAL_TYPE(Sieve, sieve, RWC, SIEVE, GObject)

struct _Sieve {
    GObject parent;
    bool is_in_text;
    int depth;
    uint32_t recent; // The last four bytes.
};

typedef enum code_unit {
    UNIT_UNFINISHED,
    UNIT_MISSING,
    UNIT_PLAIN,
    UNIT_HARMFUL,
    UNIT_HIGH,
    UNIT_LOW
} code_unit;

// Of the `\uXXXX` that may be there.
static code_unit read_unit(const char *at, size_t left) {
    int unit = 0;
    for (size_t i = 0; i < ESCAPE_LENGTH; i++) {
        if (i == left)
            return UNIT_UNFINISHED;
        if (i < 2 ? at[i] != "\\u"[i] : !g_ascii_isxdigit(at[i]))
            return UNIT_MISSING;
        unit = i < 2 ? 0 : unit * 16 + g_ascii_xdigit_value(at[i]);
    }
    if (unit >= 0xd800 && unit < 0xe000)
        return unit < 0xdc00 ? UNIT_HIGH : UNIT_LOW;
    return unit == 0 || unit == SEPARATOR ? UNIT_HARMFUL : UNIT_PLAIN;
}

// Gives how many bytes it copied, or 0 if it must see more.
static size_t copy_escape(const char *from, char *to, size_t left) {
    code_unit first = read_unit(from, left);
    code_unit second =
        first == UNIT_HIGH ? read_unit(from + ESCAPE_LENGTH, left - ESCAPE_LENGTH) : UNIT_MISSING;
    if (first == UNIT_UNFINISHED || second == UNIT_UNFINISHED)
        return 0;
    if (first == UNIT_MISSING) {
        to[0] = '\\';
        to[1] = from[1] == 'u' || g_ascii_isdigit(from[1]) ? '/' : from[1];
        return 2;
    }
    size_t length = second == UNIT_LOW ? 2 * ESCAPE_LENGTH : ESCAPE_LENGTH;
    memcpy(to, first == UNIT_PLAIN || second == UNIT_LOW ? from : "\\ufffd", length);
    return length;
}

static char sift_byte(Sieve *self, char byte) {
    static const uint32_t end_of_headers = 0x0d0a0d0a;
    self->recent = self->recent << 8 | (uint8_t)byte;
    if (self->recent == end_of_headers) {
        self->is_in_text = false;
        self->depth = 0;
    }
    self->is_in_text ^= byte == '"';
    if (byte == SEPARATOR)
        return '?';
    if (self->is_in_text)
        return byte;
    if ((byte == '[' || byte == '{') && self->depth == MAX_DEPTH)
        return '!';
    self->depth += (byte == '[' || byte == '{') - ((byte == ']' || byte == '}') && self->depth > 0);
    return byte;
}

static GConverterResult convert(GConverter *converter, const void *input, gsize input_size,
                                void *output, gsize output_size, GConverterFlags flags, gsize *read,
                                gsize *written, GError **error) {
    const char *from = input;
    char *to = output;
    size_t done = 0, size = MIN(input_size, output_size);
    for (size_t step = 1; done < size && step; done += step) {
        step = from[done] == '\\' ? copy_escape(from + done, to + done, size - done) : 1;
        if (from[done] != '\\')
            to[done] = sift_byte(RWC_SIEVE(converter), from[done]);
    }
    *read = *written = done;
    if (done > 0)
        return G_CONVERTER_CONVERTED;
    if (size == input_size && flags & G_CONVERTER_INPUT_AT_END)
        return G_CONVERTER_FINISHED;
    g_set_error_literal(error, G_IO_ERROR,
                        size < input_size ? G_IO_ERROR_NO_SPACE : G_IO_ERROR_PARTIAL_INPUT,
                        "an escape is cut short");
    return G_CONVERTER_ERROR;
}

static void init_converter(GConverterIface *methods) {
    methods->convert = convert;
}

G_DEFINE_TYPE_WITH_CODE(Sieve, sieve, G_TYPE_OBJECT,
                        G_IMPLEMENT_INTERFACE(G_TYPE_CONVERTER, init_converter))

static void sieve_class_init(G_GNUC_UNUSED SieveClass *class) {}

static void sieve_init(G_GNUC_UNUSED Sieve *self) {}

GInputStream *sieve_stream(GInputStream *input) {
    g_autoptr(Sieve) filter = g_object_new(sieve_get_type(), NULL);
    return g_converter_input_stream_new(input, G_CONVERTER(filter));
}
