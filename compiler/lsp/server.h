// The parts of the language server. See docs/internals/lsp.md.
#pragma once

#include "compiler/compile.h"
#include "compiler/lsp/serve.h"
#include "compiler/lsp/values.h"
#include "dsl/mend.h"

#include <jsonrpc-glib.h>

// One compilation of a document.
typedef struct view {
    compilation *checked;
    const ast_file *file;
    const module *home;
    GArray *insertions;    // If its text was mended.
    GPtrArray *real_paths; // Of the files that it read.
    GStringChunk *names;   // Of its referents.
} view;

typedef struct document {
    char *uri;
    char *path, *real_path;   // Made up, if the document is no file.
    const char *prelude_path; // As in prelude_files, if it is one of those.
    int64_t version;
    GString *text;  // As the client has it.
    source *source; // As the compiler has it.
    view *exact;    // NULL while the client's diagnostics are out of date.
    view *mended;   // Made on demand, if there are errors.
} document;

typedef enum stage { STAGE_NEW, STAGE_SERVING, STAGE_SHUT_DOWN } stage;

typedef struct server {
    server_setup setup;
    JsonrpcOutputStream *output;
    GError *failure; // It ends the session.
    stage stage;
    bool has_exited;
    char *root;
    GVariant *capabilities; // The client's.
    GPtrArray *documents;

    // The latest completions, whose documentation the client asks for one at a time.
    view *offered_view;
    GArray *offered; // Of referent.
    int64_t offered_before;
} server;

typedef struct request {
    server *server;
    GVariant *params;
    document *document;   // If the method needs one.
    uint32_t offset, end; // In its source, if the method has a position or a range.
} request;

// Each handler gives its result, or NULL for null.

// ---- serve.c

void notify(server *self, const char *method, GVariant *params);
void log_fault(server *self, const char *message); // Of a notification, which has no answer.

// ---- documents.c

document *find_document(const server *self, const char *uri);
void document_free(document *closed);
void forget_views(document *of);
const char *line_end_of(const document *of);
GVariant *open_document(const request *asked);
GVariant *change_document(const request *asked);
GVariant *close_document(const request *asked);
GVariant *reread_files(const request *asked);
GVariant *format_document(const request *asked);

// ---- positions.c

// Of the position at `path` in the object: an index into the text, whatever its line ends are, or
// -1 if there is no such position. What lies past the end of a line or of the text is at that end.
int64_t text_offset(const char *text, size_t length, GVariant *object, const char *path);
int64_t source_offset(const document *in, GVariant *object, const char *path);

uint32_t line_start_of(location place);
size_t utf16_length(const char *text, size_t length);
GVariant *document_range(const document *in, uint32_t start, uint32_t end);

// The place may be in any file of that view of the document.
GVariant *range_value(const server *self, const document *of, const view *seen, location place);
GVariant *location_value(const server *self, const document *of, const view *seen, location place);

// ---- views.c

view *view_new(server *self, const document *of, const GString *text, GArray *insertions);
void view_free(view *seen);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(view, view_free)

// Publishes the diagnostics, if they were out of date.
const view *exact_view(server *self, document *of);

// The one to ask questions of, which has the half-written items too.
const view *mended_view(server *self, document *of);

const ast_item *item_around(const view *seen, location place); // Or NULL.

// ---- folder.c

// The sorted names of the rule files there.
GPtrArray *list_rule_files(const char *folder);

// Adds to `paths` the files beside the document that declare ops or targets which it lacks.
bool add_neighbours(const server *self, const document *of, const view *seen, GPtrArray *paths);

// What to import to get the name at that place: files beside the document, or stock files.
GPtrArray *find_imports(const server *self, const document *of, const view *seen, location place);

// ---- faults.c

void publish_diagnostics(server *self, const document *of); // None, if it has no view.
GVariant *list_quick_fixes(const request *asked);

// ---- referents.c

typedef enum referent_kind {
    REFERS_TO_NOTHING,
    REFERS_TO_VARIABLE,  // `variable`.
    REFERS_TO_SYMBOL,    // `symbol`.
    REFERS_TO_ATTRIBUTE, // Of `ops`, or of any op if that is NULL.
    REFERS_TO_PORT,      // `port`, of `item`.
    REFERS_TO_FIELD,     // `field`, of `record`.
    REFERS_TO_ITEM,      // `item`: a rule, a target or an import.
    REFERS_TO_WORD,      // One that the language itself knows.
} referent_kind;

// What a name stands for. It lasts as long as its view.
typedef struct referent {
    referent_kind kind;
    const char *name;
    location place; // Where it was asked about.
    const variable *variable;
    const symbol *symbol;
    const op_set *ops;
    const ast_port *port;
    const record *record;
    const ast_parameter *field;
    const ast_item *item;
} referent;

referent referent_at(const view *seen, const token *word, uint32_t offset); // Of the original.
referent referent_under_cursor(const request *asked, const view *seen);
const token *token_before(const GArray *tokens, uint32_t offset); // The last that starts before it.
GPtrArray *ops_with_attribute(const view *seen, const referent *attribute);
const ast_attr_declaration *latest_attribute(const op *owner, const char *name);
GArray *declarations_of(const view *seen, const referent *of); // Of location.
GVariant *find_definition(const request *asked);
GVariant *find_highlights(const request *asked);

// ---- signatures.c

void append_port(GString *text, const ast_port *port);
void append_attribute(GString *text, const ast_attr_declaration *attr);
void append_parameter(GString *text, const ast_parameter *parameter);
char *brief_signature(const symbol *of); // NULL if it cannot be called.
GVariant *help_with_signature(const request *asked);

// ---- hover.c

char *comment_above(location place); // NULL if there is none.
GVariant *markdown_value(const char *text);
GVariant *describe(const view *seen, const referent *of); // As Markdown, or NULL.
GVariant *hover(const request *asked);

// ---- completion.c

GVariant *complete(const request *asked);
GVariant *resolve_completion(const request *asked);

// Whether the name has those letters in that order, in either case.
bool has_letters(const char *name, const char *letters);

// ---- outline.c

GVariant *list_symbols(const request *asked);
GVariant *search_symbols(const request *asked);
