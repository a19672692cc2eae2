// Diagnostics, and the quick fixes for them.
#include "compiler/lsp/server.h"

#include <string.h>

enum { LEVEL_ERROR = 1, LEVEL_WARNING = 2 };

static bool leads_to(const ast_file *file, const source *wanted, GHashTable *seen) {
    if (!file || !g_hash_table_add(seen, (void *)file))
        return false;
    EACH (const ast_item, item, file->items)
        if (item->kind == ITEM_IMPORT && leads_to(item->imported, wanted, seen))
            return true;
    return file->source == wanted;
}

// Where to show a record, or no place if it is a matter for another file alone.
static location shown_place(const view *seen, const diagnostic *record) {
    const source *own = seen->file->source, *in = record->place.source;
    if (in == own)
        return record->place;
    EACH (const diagnostic, note, record->notes)
        if (note->place.source == own)
            return note->place;
    if (record->severity != SEVERITY_ERROR)
        return (location){0};
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    g_hash_table_add(visited, (void *)seen->file);
    EACH (const ast_item, item, seen->file->items)
        if (item->kind == ITEM_IMPORT && leads_to(item->imported, in, visited))
            return item->name->place;
    bool is_of_neighbour = in && g_path_is_absolute(in->path);
    return (location){is_of_neighbour ? NULL : own, 0, 0};
}

static GVariant *related_value(const server *self, const document *of, const diagnostic *note) {
    return OBJECT("location", location_value(self, of, of->exact, note->place), "message",
                  text_value(note->message));
}

static GVariant *diagnostic_value(const server *self, const document *of, const diagnostic *record,
                                  location shown) {
    g_autoptr(GString) message = g_string_new(NULL);
    GPtrArray *related = g_ptr_array_new();
    if (record->place.source && record->place.source != shown.source) {
        g_autofree char *name = g_path_get_basename(record->place.source->path);
        g_string_printf(message, "%s:%d: ", name, location_line(record->place));
        g_ptr_array_add(related, related_value(self, of, record));
    }
    g_string_append(message, record->message);
    EACH (const diagnostic, note, record->notes)
        if (note->place.source)
            g_ptr_array_add(related, related_value(self, of, note));
        else
            g_string_append_printf(message, "\n%s", note->message);
    return OBJECT("range", range_value(self, of, of->exact, shown), "severity",
                  number_value(record->severity == SEVERITY_ERROR ? LEVEL_ERROR : LEVEL_WARNING),
                  "source", text_value("rwc"), "message", text_value(message->str),
                  "relatedInformation", list_value(related));
}

void publish_diagnostics(server *self, const document *of) {
    GPtrArray *all = g_ptr_array_new();
    if (of->exact)
        EACH (const diagnostic, record, of->exact->checked->report->records) {
            location shown = shown_place(of->exact, record);
            if (shown.source)
                g_ptr_array_add(all, diagnostic_value(self, of, record, shown));
        }
    notify(self, "textDocument/publishDiagnostics",
           OBJECT("uri", text_value(of->uri), "version",
                  of->exact && of->version >= 0 ? number_value(of->version) : NULL, "diagnostics",
                  list_value(all)));
}

static GVariant *fix_value(const request *asked, const diagnostic *record, const char *title,
                           location place, const char *text) {
    const document *of = asked->document;
    GVariant *edit = OBJECT("range", range_value(asked->server, of, of->exact, place), "newText",
                            text_value(text));
    return OBJECT("title", text_value(title), "kind", text_value("quickfix"), "diagnostics",
                  LIST(diagnostic_value(asked->server, of, record, record->place)), "edit",
                  OBJECT("changes", OBJECT(of->uri, LIST(edit))));
}

// The start of the first import's line, or else of the first item's comment.
static location place_for_import(const ast_file *file) {
    EACH (const ast_item, item, file->items)
        if (item->kind == ITEM_IMPORT)
            return (location){file->source, line_start_of(item->place), 0};
    const char *text = file->source->text, *at = text;
    while (at[0] == '#' && at[1] != '#' && strchr(at, '\n'))
        at = strchr(at, '\n') + 1;
    return (location){file->source, (uint32_t)(at - text), 0};
}

static void add_fixes(const request *asked, const diagnostic *record, GPtrArray *fixes) {
    const document *of = asked->document;
    if (record->replacement) {
        g_autofree char *title = g_strdup_printf("Change to `%s`", record->replacement);
        g_ptr_array_add(fixes, fix_value(asked, record, title, record->place, record->replacement));
    }
    if (record->severity != SEVERITY_ERROR)
        return;
    g_autoptr(GPtrArray) imports = find_imports(asked->server, of, of->exact, record->place);
    EACH (const char, name, imports) {
        g_autofree char *title = g_strdup_printf("Import \"%s\"", name);
        g_autofree char *line = g_strdup_printf("import \"%s\"%s", name, line_end_of(of));
        g_ptr_array_add(fixes,
                        fix_value(asked, record, title, place_for_import(of->exact->file), line));
    }
}

// Some clients ask about the cursor, and mean its line.
GVariant *list_quick_fixes(const request *asked) {
    const view *seen = exact_view(asked->server, asked->document);
    const source *file = seen->file->source;
    int first_line = location_line((location){file, asked->offset, 0});
    int last_line = location_line((location){file, asked->end, 0});
    GPtrArray *here = g_ptr_array_new();
    for (int pass = 0; pass < 2 && here->len == 0; pass++)
        EACH (const diagnostic, record, seen->checked->report->records) {
            location place = record->place;
            if (place.source == file &&
                (pass == 0
                     ? place.offset <= asked->end && place.offset + place.length >= asked->offset
                     : location_line(place) >= first_line && location_line(place) <= last_line))
                add_fixes(asked, record, here);
        }
    return list_value(here);
}
