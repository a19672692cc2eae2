// The protocol: a session's stages, and which function answers each method. It uses jsonrpc-glib's
// streams rather than its JsonrpcServer, which hangs up at a message that it cannot parse.
#include "compiler/lsp/server.h"
#include "compiler/lsp/sieve.h"

#include <string.h>

enum { SERVER_NOT_INITIALIZED = -32002, SYNC_INCREMENTAL = 2, MESSAGE_WARNING = 2 };

static void fail(server *self, const char *what, const GError *cause) {
    if (!self->failure)
        g_set_error(&self->failure, G_IO_ERROR, G_IO_ERROR_FAILED, "%s%s%s", what,
                    cause ? ": " : "", cause ? cause->message : "");
}

static void send_message(server *self, GVariant *floating) {
    g_autoptr(GVariant) message = g_variant_ref_sink(floating);
    g_autoptr(GError) error = NULL;
    if (!self->failure && !jsonrpc_output_stream_write_message(self->output, message, NULL, &error))
        fail(self, "cannot write to the client", error);
}

#define SEND(self, ...) send_message(self, OBJECT("jsonrpc", text_value("2.0"), __VA_ARGS__))

void notify(server *self, const char *method, GVariant *params) {
    SEND(self, "method", text_value(method), "params", params);
}

static void send_error(server *self, GVariant *id, int code, const char *message) {
    SEND(self, "id", id ? id : null_value(), "error",
         OBJECT("code", number_value(code), "message", text_value(message)));
}

// ---- Stages

static GVariant *list_capabilities(void) {
    return OBJECT(
        "textDocumentSync",
        OBJECT("openClose", TRUE_VALUE, "change", number_value(SYNC_INCREMENTAL), "save",
               TRUE_VALUE),
        "completionProvider",
        OBJECT("resolveProvider", TRUE_VALUE, "triggerCharacters",
               LIST(text_value("."), text_value("{"), text_value("\""), text_value("/"))),
        "signatureHelpProvider",
        OBJECT("triggerCharacters", LIST(text_value("("), text_value(","), text_value("{"))),
        "codeActionProvider", OBJECT("codeActionKinds", LIST(text_value("quickfix"))),
        "hoverProvider", TRUE_VALUE, "definitionProvider", TRUE_VALUE, "documentHighlightProvider",
        TRUE_VALUE, "documentFormattingProvider", TRUE_VALUE, "documentSymbolProvider", TRUE_VALUE,
        "workspaceSymbolProvider", TRUE_VALUE);
}

static GVariant *initialize(const request *asked) {
    server *self = asked->server;
    const char *root = get_text(asked->params, "rootUri");
    self->root = root ? g_filename_from_uri(root, NULL, NULL) : NULL;
    if (!self->root)
        self->root = g_get_current_dir();
    self->capabilities = get_value(asked->params, "capabilities", NULL);
    self->stage = STAGE_SERVING;
    return OBJECT("capabilities", list_capabilities(), "serverInfo",
                  OBJECT("name", text_value("rwc"), "version", text_value(PACKAGE_VERSION)));
}

// An imported file may change on the disk, as when the user checks out another branch.
static GVariant *watch_files(const request *asked) {
    server *self = asked->server;
    if (get_flag(self->capabilities, "workspace.didChangeWatchedFiles.dynamicRegistration")) {
        GVariant *watch =
            OBJECT("id", text_value("rule files"), "method",
                   text_value("workspace/didChangeWatchedFiles"), "registerOptions",
                   OBJECT("watchers", LIST(OBJECT("globPattern", text_value("**/*.rw")))));
        SEND(self, "id", text_value("watch"), "method", text_value("client/registerCapability"),
             "params", OBJECT("registrations", LIST(watch)));
    }
    return NULL;
}

// Checks one document whose diagnostics are out of date, if there is one.
static bool catch_up(server *self) {
    EACH (document, each, self->documents)
        if (!each->exact)
            return exact_view(self, each);
    return false;
}

static GVariant *shut_down(const request *asked) {
    while (catch_up(asked->server))
        continue;
    asked->server->stage = STAGE_SHUT_DOWN;
    return NULL;
}

// ---- Methods

typedef enum needs { NEEDS_NOTHING, NEEDS_DOCUMENT, NEEDS_POSITION, NEEDS_RANGE } needs;

typedef struct method {
    const char *name;
    GVariant *(*handle)(const request *asked);
    needs needs;
} method;

static const method requests[] = {
    {"initialize", initialize, NEEDS_NOTHING},
    {"shutdown", shut_down, NEEDS_NOTHING},
    {"textDocument/codeAction", list_quick_fixes, NEEDS_RANGE},
    {"textDocument/completion", complete, NEEDS_POSITION},
    {"completionItem/resolve", resolve_completion, NEEDS_NOTHING},
    {"textDocument/definition", find_definition, NEEDS_POSITION},
    {"textDocument/documentHighlight", find_highlights, NEEDS_POSITION},
    {"textDocument/documentSymbol", list_symbols, NEEDS_DOCUMENT},
    {"textDocument/formatting", format_document, NEEDS_DOCUMENT},
    {"textDocument/hover", hover, NEEDS_POSITION},
    {"textDocument/signatureHelp", help_with_signature, NEEDS_POSITION},
    {"workspace/symbol", search_symbols, NEEDS_NOTHING},
    {0},
};

static const method notifications[] = {
    {"initialized", watch_files, NEEDS_NOTHING},
    {"textDocument/didOpen", open_document, NEEDS_NOTHING},
    {"textDocument/didChange", change_document, NEEDS_DOCUMENT},
    {"textDocument/didClose", close_document, NEEDS_DOCUMENT},
    {"textDocument/didSave", reread_files, NEEDS_NOTHING},
    {"workspace/didChangeWatchedFiles", reread_files, NEEDS_NOTHING},
    {0},
};

static const method *find_method(const method *among, const char *name) {
    while (among->name && strcmp(among->name, name) != 0)
        among++;
    return among->name ? among : NULL;
}

// Gives what is wrong with them, or NULL.
static const char *read_params(request *asked, needs wanted) {
    if (wanted == NEEDS_NOTHING)
        return NULL;
    asked->document = find_document(asked->server, get_text(asked->params, "textDocument.uri"));
    if (!asked->document)
        return "`textDocument.uri` names no open document";
    if (wanted == NEEDS_DOCUMENT)
        return NULL;
    bool is_range = wanted == NEEDS_RANGE;
    int64_t start =
        source_offset(asked->document, asked->params, is_range ? "range.start" : "position");
    int64_t end = is_range ? source_offset(asked->document, asked->params, "range.end") : start;
    if (start < 0 || end < 0)
        return "a position needs a `line` and a `character`, from 0 up";
    asked->offset = (uint32_t)start;
    asked->end = (uint32_t)end;
    return NULL;
}

static void answer(request *asked, const char *name, GVariant *id) {
    server *self = asked->server;
    const method *found = find_method(requests, name);
    bool initializes = found && found->handle == initialize;
    const char *fault = found ? read_params(asked, found->needs) : NULL;
    if (self->stage == STAGE_NEW && !initializes) {
        send_error(self, id, SERVER_NOT_INITIALIZED, "`initialize` must come first");
    } else if (self->stage == STAGE_SHUT_DOWN) {
        send_error(self, id, JSONRPC_CLIENT_ERROR_INVALID_REQUEST,
                   "only `exit` can follow `shutdown`");
    } else if (self->stage == STAGE_SERVING && initializes) {
        send_error(self, id, JSONRPC_CLIENT_ERROR_INVALID_REQUEST, "`initialize` comes only once");
    } else if (!found) {
        g_autofree char *message = g_strdup_printf("unknown method `%s`", name);
        send_error(self, id, JSONRPC_CLIENT_ERROR_METHOD_NOT_FOUND, message);
    } else if (fault) {
        send_error(self, id, JSONRPC_CLIENT_ERROR_INVALID_PARAMS, fault);
    } else {
        GVariant *result = found->handle(asked);
        SEND(self, "id", id, "result", result ? result : null_value());
    }
}

static void take_notice(request *asked, const char *name) {
    server *self = asked->server;
    self->has_exited = strcmp(name, "exit") == 0;
    const method *found = self->stage == STAGE_SERVING ? find_method(notifications, name) : NULL;
    const char *fault = found ? read_params(asked, found->needs) : NULL;
    if (fault)
        log_fault(self, fault);
    else if (found)
        found->handle(asked);
}

void log_fault(server *self, const char *message) {
    notify(self, "window/logMessage",
           OBJECT("type", number_value(MESSAGE_WARNING), "message", text_value(message)));
}

static void receive(server *self, GVariant *message) {
    const char *name = get_text(message, "method");
    g_autoptr(GVariant) id = get_value(message, "id", NULL);
    g_autoptr(GVariant) params = get_value(message, "params", NULL);
    g_autoptr(GVariant) result = get_value(message, "result", NULL);
    g_autoptr(GVariant) error = get_value(message, "error", NULL);
    bool has_valid_id = id && (g_variant_is_of_type(id, G_VARIANT_TYPE_INT64) ||
                               g_variant_is_of_type(id, G_VARIANT_TYPE_STRING));
    request asked = {.server = self, .params = params};
    if (name && has_valid_id)
        answer(&asked, name, id);
    else if (name && !id)
        take_notice(&asked, name);
    else if (name || (!result && !error))
        send_error(self, has_valid_id ? id : NULL, JSONRPC_CLIENT_ERROR_INVALID_REQUEST,
                   "a request is an object with a `method`, and an integer or a string as `id`");
}

// ---- The session

static bool has_input(JsonrpcInputStream *input) {
    GPollableInputStream *base = G_POLLABLE_INPUT_STREAM(
        g_filter_input_stream_get_base_stream(G_FILTER_INPUT_STREAM(input)));
    return g_buffered_input_stream_get_available(G_BUFFERED_INPUT_STREAM(input)) > 0 ||
           (g_pollable_input_stream_can_poll(base) && g_pollable_input_stream_is_readable(base));
}

// Fails once no message can follow.
static bool read_message(server *self, JsonrpcInputStream *input) {
    g_autoptr(GVariant) message = NULL;
    g_autoptr(GError) error = NULL;
    if (jsonrpc_input_stream_read_message(input, NULL, &message, &error)) {
        receive(self, message);
        return true;
    }
    if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_FAILED))
        return false;
    send_error(self, NULL, JSONRPC_CLIENT_ERROR_PARSE_ERROR, error->message);
    // After a bad header there is no telling where the next message starts.
    if (error->domain != JSON_PARSER_ERROR)
        fail(self, "cannot read a message, which needs a Content-Length of at most 16 MiB", error);
    return true;
}

bool serve(server_setup setup, GInputStream *input, GOutputStream *output, GError **error) {
    g_autoptr(GInputStream) sifted = sieve_stream(input);
    g_autoptr(JsonrpcInputStream) messages = jsonrpc_input_stream_new(sifted);
    server self = {.setup = setup,
                   .output = jsonrpc_output_stream_new(output),
                   .documents = g_ptr_array_new_with_free_func((GDestroyNotify)document_free),
                   .offered = g_array_new(false, false, sizeof(referent))};
    // Checking waits for a lull, so that edits do not pile up behind the check of a large file.
    while (!self.failure && !self.has_exited)
        if ((has_input(messages) || !catch_up(&self)) && !read_message(&self, messages))
            break;
    if (self.stage != STAGE_SHUT_DOWN)
        fail(&self, "the client left without asking for a shutdown", NULL);

    EACH (const document, each, self.documents)
        workspace_set_text(setup.space, each->path, NULL, 0);
    g_ptr_array_unref(self.documents);
    g_array_unref(self.offered);
    g_clear_pointer(&self.offered_view, view_free);
    g_clear_pointer(&self.capabilities, g_variant_unref);
    g_free(self.root);
    g_object_unref(self.output);
    if (self.failure)
        g_propagate_error(error, self.failure);
    return !self.failure;
}
