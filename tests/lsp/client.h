// A client that writes a whole session, and then reads what the server said.
#pragma once

#include "compiler/lsp/serve.h"

void add_message(GString *session, const char *body, size_t length);
G_GNUC_PRINTF(2, 3) void add_messagef(GString *session, const char *format, ...);
void add_opening(GString *session, const char *uri, const char *text);

// `method` is what follows `textDocument/`. The position serves as a range too.
void add_question(GString *session, const char *method, const char *uri, int line, int character);

// The bodies of the server's messages, one to a line, and then `exit` and the status.
char *run_session(server_setup setup, const GString *session);

// JSON-GLib 1.6 leaks its parser at a syntax error, so this hides the session from LeakSanitizer.
char *run_malformed_session(server_setup setup, const GString *session);
#define PARSE_ERROR_CODE "-32700"
