#include "tests/lsp/client.h"

#include <stdlib.h>
#include <string.h>

void add_message(GString *session, const char *body, size_t length) {
    g_string_append_printf(session, "Content-Length: %zu\r\n\r\n", length);
    g_string_append_len(session, body, (gssize)length);
}

void add_messagef(GString *session, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *body = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add_message(session, body, strlen(body));
}

void add_opening(GString *session, const char *uri, const char *text) {
    g_autoptr(GString) quoted = g_string_new(NULL);
    for (const char *at = text; *at; at++)
        if (g_ascii_iscntrl(*at) || *at == '"' || *at == '\\')
            g_string_append_printf(quoted, "\\u%04x", *at);
        else
            g_string_append_c(quoted, *at);
    add_messagef(session,
                 "{\"method\":\"textDocument/didOpen\",\"params\":{\"textDocument\":"
                 "{\"uri\":\"%s\",\"version\":1,\"text\":\"%s\"}}}",
                 uri, quoted->str);
}

void add_question(GString *session, const char *method, const char *uri, int line, int character) {
    g_autofree char *at = g_strdup_printf("{\"line\":%d,\"character\":%d}", line, character);
    add_messagef(session,
                 "{\"id\":1,\"method\":\"textDocument/%s\",\"params\":{\"textDocument\":"
                 "{\"uri\":\"%s\"},\"position\":%s,\"range\":{\"start\":%s,\"end\":%s}}}",
                 method, uri, at, at, at);
}

char *run_session(server_setup setup, const GString *session) {
    g_autoptr(GInputStream) input =
        g_memory_input_stream_new_from_data(session->str, (gssize)session->len, NULL);
    g_autoptr(GOutputStream) output = g_memory_output_stream_new_resizable();
    bool has_ended_well = serve(setup, input, output, NULL);
    GMemoryOutputStream *memory = G_MEMORY_OUTPUT_STREAM(output);
    g_autofree char *said = g_strndup(g_memory_output_stream_get_data(memory),
                                      g_memory_output_stream_get_data_size(memory));
    GString *bodies = g_string_new(NULL);
    for (char *at = said; at && *at;) {
        static const char header[] = "Content-Length: ";
        g_assert(strncmp(at, header, strlen(header)) == 0);
        size_t length = strtoul(at + strlen(header), &at, 10);
        g_assert(strncmp(at, "\r\n\r\n", 4) == 0 && g_utf8_validate_len(at + 4, length, NULL));
        at += 4;
        for (size_t i = 0; i < length; i++)
            g_assert((unsigned char)at[i] >= ' ');
        g_string_append_c(g_string_append_len(bodies, at, (gssize)length), '\n');
        at += length;
    }
    g_string_append_printf(bodies, "exit %d\n", !has_ended_well);
    return g_string_free(bodies, false);
}

__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);

char *run_malformed_session(server_setup setup, const GString *session) {
    if (__lsan_disable)
        __lsan_disable();
    char *said = run_session(setup, session);
    if (__lsan_enable)
        __lsan_enable();
    return said;
}
