// The texts that the client has open.
#include "compiler/lsp/server.h"
#include "dsl/format.h"
#include "dsl/prelude.h"

#include <string.h>

document *find_document(const server *self, const char *uri) {
    EACH (document, each, self->documents)
        if (g_strcmp0(each->uri, uri) == 0)
            return each;
    return NULL;
}

void forget_views(document *of) {
    g_clear_pointer(&of->exact, view_free);
    g_clear_pointer(&of->mended, view_free);
}

void document_free(document *closed) {
    forget_views(closed);
    g_free(closed->uri);
    g_free(closed->path);
    g_free(closed->real_path);
    g_string_free(closed->text, true);
    g_clear_pointer(&closed->source, source_unref);
    g_free(closed);
}

// What is no file gets a name in the root folder, from where it can import.
static char *path_of(const server *self, const char *uri) {
    g_autofree char *path = g_filename_from_uri(uri, NULL, NULL);
    if (path && !g_file_test(path, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&path);
    g_autofree char *name = g_uri_escape_string(uri, ":", true);
    return g_strconcat(self->root, "/", name, ".unsaved", NULL);
}

// Of an installation or of rwc's sources. Checked as a user's file, it would be full of errors.
static const char *prelude_path_of(const char *path) {
    for (const embedded_file *part = prelude_files; part->path; part++) {
        g_autofree char *installed = g_strconcat("/rwc/", part->path, NULL);
        g_autofree char *in_sources = g_strconcat("/dsl/", part->path, NULL);
        if (g_str_has_suffix(path, installed) || g_str_has_suffix(path, in_sources))
            return part->path;
    }
    return NULL;
}

// A document with errors may be waiting for what the changed one declares.
static void forget_readers(const server *self, const document *changed) {
    EACH (document, each, self->documents)
        if (each == changed ||
            (each->exact && (each->exact->checked->report->error_count > 0 ||
                             g_ptr_array_find_with_equal_func(
                                 each->exact->real_paths, changed->real_path, g_str_equal, NULL))))
            forget_views(each);
}

static void drop_document(server *self, document *closed) {
    workspace_set_text(self->setup.space, closed->path, NULL, 0);
    forget_readers(self, closed);
    publish_diagnostics(self, closed);
    g_ptr_array_remove(self->documents, closed);
}

static void take_text(server *self, document *changed) {
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&changed->source, source_unref);
    changed->source =
        source_from_text(changed->path, changed->text->str, changed->text->len, &error);
    if (!changed->source) {
        log_fault(self, error->message);
        drop_document(self, changed);
        return;
    }
    workspace_set_text(self->setup.space, changed->path, changed->text->str, changed->text->len);
    forget_readers(self, changed);

    // It is the first to be checked again.
    guint index = 0;
    g_ptr_array_find(self->documents, changed, &index);
    g_ptr_array_insert(self->documents, 0, g_ptr_array_steal_index(self->documents, index));
}

GVariant *open_document(const request *asked) {
    server *self = asked->server;
    const char *uri = get_text(asked->params, "textDocument.uri");
    const char *text = get_text(asked->params, "textDocument.text");
    if (!uri || !text) {
        log_fault(self, "a document needs a `uri` and a `text`");
        return NULL;
    }
    document *opened = find_document(self, uri);
    if (!opened) {
        opened = g_new(document, 1);
        *opened = (document){g_strdup(uri), path_of(self, uri), .text = g_string_new(NULL)};
        opened->real_path = real_path_of(opened->path);
        opened->prelude_path = prelude_path_of(opened->real_path);
        g_ptr_array_add(self->documents, opened);
    }
    opened->version = get_number(asked->params, "textDocument.version");
    g_string_assign(opened->text, text);
    take_text(self, opened);
    return NULL;
}

static bool apply_change(GString *text, GVariant *change) {
    g_autoptr(GVariant) range = get_value(change, "range", G_VARIANT_TYPE_VARDICT);
    const char *inserted = get_text(change, "text");
    int64_t start = range ? text_offset(text->str, text->len, range, "start") : 0;
    int64_t end = range ? text_offset(text->str, text->len, range, "end") : (int64_t)text->len;
    if (!inserted || start < 0 || end < start)
        return false;
    g_string_insert(g_string_erase(text, start, end - start), start, inserted);
    return true;
}

GVariant *change_document(const request *asked) {
    g_autoptr(GVariant) changes = get_value(asked->params, "contentChanges", G_VARIANT_TYPE("av"));
    for (gsize i = 0; changes && i < g_variant_n_children(changes); i++) {
        g_autoptr(GVariant) change = NULL;
        g_variant_get_child(changes, i, "v", &change);
        if (!apply_change(asked->document->text, change))
            log_fault(asked->server, "a change needs a `text`, and a `range` that runs forward");
    }
    asked->document->version = get_number(asked->params, "textDocument.version");
    take_text(asked->server, asked->document);
    return NULL;
}

GVariant *close_document(const request *asked) {
    drop_document(asked->server, asked->document);
    return NULL;
}

GVariant *reread_files(const request *asked) {
    EACH (document, each, asked->server->documents)
        forget_views(each);
    return NULL;
}

const char *line_end_of(const document *of) {
    const char *first = strpbrk(of->text->str, "\r\n");
    return !first || *first == '\n' ? "\n" : first[1] == '\n' ? "\r\n" : "\r";
}

// One edit, from the first line that changes to the last. Line ends and a BOM stay as they are.
GVariant *format_document(const request *asked) {
    const source *old = asked->document->source;
    g_autoptr(diagnostics) ignored = diagnostics_new();
    g_autoptr(GString) new = format_source(old, ignored);
    if (!new)
        return NULL;
    location difference = first_difference(old, new);
    if (!difference.source)
        return list_value(g_ptr_array_new());
    uint32_t start = line_start_of(difference);
    uint32_t kept = 0;
    for (uint32_t same = 1; same <= MIN(old->length, new->len) - start &&
                            old->text[old->length - same] == new->str[new->len - same];
         same++)
        kept = old->text[old->length - same] == '\n' ? same - 1 : kept;
    g_string_erase(g_string_truncate(new, new->len - kept), 0, start);
    g_string_replace(new, "\n", line_end_of(asked->document), 0);
    return LIST(OBJECT("range", document_range(asked->document, start, old->length - kept),
                       "newText", text_value(new->str)));
}
