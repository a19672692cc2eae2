#include "dsl/load.h"

#include "dsl/prelude.h"

#include <string.h>
#include <sys/stat.h>

enum { MAX_IMPORT_DEPTH = 100 };

typedef struct loader {
    GPtrArray *files;
    GHashTable *by_identity; // So that two paths to one file load it once.
    const char *stock_folder;
    diagnostics *report;
} loader;

static char *identity_of(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return g_strdup(path);
    return g_strdup_printf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
}

static char *imported_path(const loader *state, const ast_file *importer, const char *written,
                           bool *is_stock) {
    *is_stock = false;
    if (g_path_is_absolute(written))
        return g_strdup(written);
    g_autofree char *folder = g_path_get_dirname(importer->source->path);
    g_autofree char *near = g_build_filename(strcmp(folder, ".") == 0 ? "" : folder, written, NULL);
    g_autofree char *stock = g_build_filename(state->stock_folder, written, NULL);
    *is_stock = !g_file_test(near, G_FILE_TEST_EXISTS) && g_file_test(stock, G_FILE_TEST_EXISTS);
    return g_strdup(*is_stock ? stock : near);
}

// NULL if the file cannot be read. Files may import each other.
static ast_file *load_file(loader *state, const char *path, bool is_supplied, location wanted_at,
                           int depth) {
    g_autofree char *identity = identity_of(path);
    ast_file *file = g_hash_table_lookup(state->by_identity, identity);
    if (file)
        return file;
    if (depth > MAX_IMPORT_DEPTH) {
        report_error(state->report, wanted_at, "imports nest deeper than the limit of %d",
                     MAX_IMPORT_DEPTH);
        return NULL;
    }
    g_autoptr(GError) error = NULL;
    source *text = source_read(path, &error);
    if (!text) {
        report_error(state->report, wanted_at, "%s", error->message);
        return NULL;
    }
    file = parse(text, state->report);
    file->origin = ORIGIN_IMPORT;
    file->is_supplied = is_supplied;
    g_hash_table_insert(state->by_identity, g_steal_pointer(&identity), file);
    for (guint i = 0; i < file->items->len; i++) {
        ast_item *item = file->items->pdata[i];
        if (item->kind != ITEM_IMPORT)
            continue;
        bool is_stock;
        g_autofree char *imported = imported_path(state, file, item->name->text, &is_stock);
        item->imported =
            load_file(state, imported, is_supplied || is_stock, item->name->place, depth + 1);
    }
    g_ptr_array_add(state->files, file);
    return file;
}

GPtrArray *load_files(char *const *paths, const char *stock_folder, diagnostics *report) {
    g_autoptr(GHashTable) by_identity =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    loader state = {g_ptr_array_new_with_free_func((GDestroyNotify)ast_file_free), by_identity,
                    stock_folder, report};
    for (const embedded_file *part = prelude_files; part->path; part++) {
        ast_file *file =
            parse(source_from_text(part->path, part->text, strlen(part->text)), report);
        file->origin = ORIGIN_PRELUDE;
        file->is_supplied = true;
        g_ptr_array_add(state.files, file);
    }
    for (; *paths; paths++) {
        ast_file *file = load_file(&state, *paths, false, (location){0}, 0);
        if (file)
            file->origin = ORIGIN_COMMAND_LINE;
    }
    return state.files;
}
