// The symbols of a document, and the search among those of all that is open.
#include "compiler/lsp/server.h"

#include <string.h>

enum { MAX_FOUND_SYMBOLS = 200 };

// The protocol's SymbolKind, for each item that is listed.
static const int symbol_kinds[] = {
    [ITEM_TARGET] = 2, [ITEM_OP] = 5,        [ITEM_RULE] = 6,      [ITEM_PATTERN] = 9,
    [ITEM_TRAIT] = 11, [ITEM_FUNCTION] = 12, [ITEM_CONSTANT] = 14, [ITEM_RECORD] = 23,
};

static bool is_listed(const ast_item *item) {
    return item->kind < G_N_ELEMENTS(symbol_kinds) && symbol_kinds[item->kind];
}

// A rule with no name goes by its pattern.
static location name_of(const ast_item *item) {
    return item->name ? item->name->place : ((ast_pattern *)item->rule->roots->pdata[0])->place;
}

static GVariant *symbol_value(const server *self, const document *of, const view *seen,
                              const ast_item *item, bool has_ranges) {
    g_autofree char *name = location_text(name_of(item));
    GVariant *label = text_value(name), *kind = number_value(symbol_kinds[item->kind]);
    if (!has_ranges)
        return OBJECT("name", label, "kind", kind, "location",
                      location_value(self, of, seen, item->place));
    return OBJECT("name", label, "kind", kind, "range", range_value(self, of, seen, item->place),
                  "selectionRange", range_value(self, of, seen, name_of(item)));
}

GVariant *list_symbols(const request *asked) {
    const view *seen = mended_view(asked->server, asked->document);
    bool has_ranges = get_flag(asked->server->capabilities,
                               "textDocument.documentSymbol.hierarchicalDocumentSymbolSupport");
    GPtrArray *all = g_ptr_array_new();
    EACH (const ast_item, item, seen->file->items)
        if (is_listed(item))
            g_ptr_array_add(all,
                            symbol_value(asked->server, asked->document, seen, item, has_ranges));
    return list_value(all);
}

typedef struct search {
    server *server;
    const char *query;
    bool wants_start; // Names that start with the query are found first, and then the others.
    GHashTable *searched;
    GPtrArray *found;
} search;

static void search_file(search *state, const document *of, const view *seen, const ast_file *file) {
    if (!g_hash_table_add(state->searched, file->origin == ORIGIN_PRELUDE
                                               ? g_strdup(file->source->path)
                                               : real_path_of(file->source->path)))
        return;
    EACH (const ast_item, item, file->items)
        if (is_listed(item) && item->name && state->found->len < MAX_FOUND_SYMBOLS &&
            has_letters(item->name->text, state->query) &&
            state->wants_start ==
                (g_ascii_strncasecmp(item->name->text, state->query, strlen(state->query)) == 0))
            g_ptr_array_add(state->found, symbol_value(state->server, of, seen, item, false));
}

GVariant *search_symbols(const request *asked) {
    const char *query = get_text(asked->params, "query");
    g_autoptr(GHashTable) searched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    search state = {asked->server, query ? query : "", true, searched, g_ptr_array_new()};
    for (int pass = 0; pass < 2; pass++) {
        state.wants_start = pass == 0;
        g_hash_table_remove_all(searched);
        EACH (document, each, asked->server->documents) {
            const view *seen = mended_view(asked->server, each);
            search_file(&state, each, seen, seen->file);
        }
        EACH (document, each, asked->server->documents) {
            const view *seen = mended_view(asked->server, each);
            for (guint i = seen->checked->files->len; i > 0; i--)
                search_file(&state, each, seen, seen->checked->files->pdata[i - 1]);
        }
    }
    return list_value(state.found);
}
