// The fuzz targets for the language server. It must say only what is JSON, and draw no complaint
// from GLib.
#include "targets.h"

#include "tests/lsp/client.h"

#include <string.h>

static const char uri[] = "untitled:fuzzed";

static void run_without_files(rw_bytes input, const GString *session, bool is_json) {
    static workspace *space;
    if (!space)
        space = workspace_new("/nonexistent");
    // These would have the fuzzer read files that it names.
    if (memmem(input.data, input.size, "import", 6) || memmem(input.data, input.size, "file:", 5))
        return;
    GLogLevelFlags fatal = g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    server_setup setup = {space, "/nonexistent", "/nonexistent"};
    g_autofree char *said = is_json ? NULL : run_malformed_session(setup, session);
    if (!said || !strstr(said, PARSE_ERROR_CODE))
        g_free(run_session(setup, session));
    g_log_set_always_fatal(fatal);
}

static GString *begin_session(void) {
    GString *session = g_string_new(NULL);
    add_messagef(session, "{\"id\":0,\"method\":\"initialize\",\"params\":"
                          "{\"rootUri\":\"file:///nonexistent\"}}");
    return session;
}

// Each line is a message, or after a `!`, raw bytes.
void fuzz_lsp_messages(const fuzz_bench *bench, rw_bytes input) {
    (void)bench;
    g_autoptr(GString) session = begin_session();
    for (const char *line = input.data, *end = line + input.size; line < end;) {
        const char *line_end = memchr(line, '\n', end - line);
        line_end = line_end ? line_end + 1 : end;
        if (*line == '!')
            g_string_append_len(session, line + 1, line_end - line - 1);
        else
            add_message(session, line, line_end - line);
        line = line_end;
    }
    run_without_files(input, session, false);
}

// A document, and every question about one place in it, which its bytes choose.
void fuzz_lsp_document(const fuzz_bench *bench, rw_bytes input) {
    static const char *const methods[] = {"hover",      "definition",    "documentHighlight",
                                          "completion", "signatureHelp", "codeAction",
                                          "formatting", "documentSymbol"};
    (void)bench;
    g_autofree char *text = g_utf8_make_valid(input.size ? input.data : "", (gssize)input.size);
    g_autoptr(GString) session = begin_session();
    add_opening(session, uri, text);
    size_t cursor = g_str_hash(text) % (strlen(text) + 1);
    int line = 0, character = 0;
    for (size_t i = 0; i < cursor; i++) {
        line += text[i] == '\n';
        character = text[i] == '\n' ? 0 : character + 1;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        add_question(session, methods[i], uri, line, character);
    add_messagef(session, "{\"id\":2,\"method\":\"completionItem/resolve\",\"params\":"
                          "{\"label\":\"\",\"data\":0}}");
    run_without_files(input, session, true);
}
