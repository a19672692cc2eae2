// Text as C reads it. Whatever a rule file holds stays inside a string or a comment.
#include "compiler/emit/emit.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// Unlike GLib's, this allocates nothing for a short piece, and nearly all pieces are.
void append_arguments(GString *text, const char *format, va_list arguments) {
    char brief[512];
    va_list again;
    va_copy(again, arguments);
    size_t length = vsnprintf(brief, sizeof brief, format, arguments);
    if (length < sizeof brief)
        g_string_append_len(text, brief, (gssize)length);
    else
        g_string_append_vprintf(text, format, again);
    va_end(again);
}

void append(GString *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_arguments(text, format, arguments);
    va_end(arguments);
}

const char *c_string(pool *memory, const char *text) {
    if (!text)
        return "NULL";
    g_autoptr(GString) quoted = g_string_new("\"");
    for (const char *at = text; *at; at++) {
        // Two question marks could begin a trigraph.
        if (*at == '"' || *at == '\\' || (*at == '?' && at > text && at[-1] == '?'))
            g_string_append_c(quoted, '\\');
        if (g_ascii_isprint(*at))
            g_string_append_c(quoted, *at);
        else
            append(quoted, "\\%03o", (unsigned char)*at);
    }
    g_string_append_c(quoted, '"');
    return pool_copy(memory, quoted->str, quoted->len + 1);
}

const char *c_constant(pool *memory, const char *word) {
    g_autofree char *capitals = g_ascii_strup(word, -1);
    return pool_format(memory, "RW_%s", capitals);
}

const char *c_real(pool *memory, double real) {
    if (isnan(real))
        return "__builtin_nan(\"\")";
    if (isinf(real))
        return real < 0 ? "-__builtin_inf()" : "__builtin_inf()";
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.15g", real), NULL) != real)
        g_ascii_dtostr(text, sizeof text, real);
    return pool_format(memory, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

void append_comment(GString *text, location place) {
    const char *start = place.source->text + place.offset;
    g_string_append(text, "// ");
    for (const char *at = start; at < start + place.length; at++) {
        // A backslash, even as a trigraph, could carry the comment on to the next line.
        bool is_safe = g_ascii_isprint(*at) && *at != '\\' && (*at != '?' || at[1] != '?');
        if (*at == '\n')
            g_string_append(text, "\n// ");
        else
            g_string_append_c(text, is_safe ? *at : ' ');
    }
    g_string_append_c(text, '\n');
}

static int count_lines(const char *start, const char *end) {
    int count = 0;
    for (const char *at = start; (at = memchr(at, '\n', end - at)); at++)
        count++;
    return count;
}

void append_resolving_lines(GString *code, const GString *text, const char *quoted_path) {
    int lines = count_lines(code->str, code->str + code->len);
    const char *start = text->str, *end = start + text->len, *mark;
    while ((mark = memchr(start, OWN_LINES[0], end - start))) {
        lines += count_lines(start, mark);
        g_string_append_len(code, start, mark - start);
        append(code, "#line %d %s", lines + 2, quoted_path);
        start = mark + 1;
    }
    g_string_append_len(code, start, end - start);
}
