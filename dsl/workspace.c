#include "dsl/workspace.h"

#include "dsl/prelude.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_IMPORT_DEPTH = 100 };

struct workspace {
    char *stock_folder;
    GPtrArray *prelude;          // Of ast_file.
    diagnostics *prelude_faults; // Only while rwc itself is being changed.
    GHashTable *texts;           // Real paths and the prelude's, to GBytes.
    char *search_path;           // May be NULL.
};

static GPtrArray *new_file_list(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)ast_file_unref);
}

static ast_file *parse_prelude_file(const embedded_file *part, diagnostics *report) {
    ast_file *file =
        parse(source_from_text(part->path, part->text, strlen(part->text), NULL), report);
    file->origin = ORIGIN_PRELUDE;
    file->is_supplied = true;
    return file;
}

workspace *workspace_new(const char *stock_folder) {
    workspace *space = g_new(workspace, 1);
    *space = (workspace){
        g_strdup(stock_folder), new_file_list(), diagnostics_new(),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
        NULL};
    for (const embedded_file *part = prelude_files; part->path; part++)
        g_ptr_array_add(space->prelude, parse_prelude_file(part, space->prelude_faults));
    return space;
}

void workspace_free(workspace *space) {
    g_free(space->stock_folder);
    g_ptr_array_unref(space->prelude);
    diagnostics_free(space->prelude_faults);
    g_hash_table_unref(space->texts);
    g_free(space->search_path);
    g_free(space);
}

void workspace_set_search(workspace *space, const char *path) {
    g_free(space->search_path);
    space->search_path = g_strdup(path);
}

char *real_path_of(const char *path) {
    char *whole = realpath(path, NULL);
    if (whole)
        return whole;
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *real_folder = realpath(folder, NULL);
    return g_canonicalize_filename(real_folder ? name : path, real_folder);
}

static void keep_text(workspace *space, const char *key, const char *text, size_t length) {
    if (text)
        g_hash_table_insert(space->texts, g_strdup(key), g_bytes_new(text, length));
    else
        g_hash_table_remove(space->texts, key);
}

void workspace_set_text(workspace *space, const char *path, const char *text, size_t length) {
    g_autofree char *key = real_path_of(path);
    keep_text(space, key, text, length);
}

void workspace_set_prelude_text(workspace *space, const char *path, const char *text) {
    keep_text(space, path, text, text ? strlen(text) + 1 : 0);
}

static GBytes *text_in_memory(const workspace *space, const char *path) {
    g_autofree char *key = real_path_of(path);
    return g_hash_table_lookup(space->texts, key);
}

static bool exists(const workspace *space, const char *path) {
    return g_file_test(path, G_FILE_TEST_EXISTS) || text_in_memory(space, path);
}

source *workspace_read(const workspace *space, const char *path, GError **error) {
    GBytes *text = text_in_memory(space, path);
    if (!text)
        return source_read(path, error);
    gsize length = g_bytes_get_size(text);
    return source_from_text(path, length ? g_bytes_get_data(text, NULL) : "", length, error);
}

typedef struct loader {
    const workspace *space;
    GPtrArray *files;
    GHashTable *by_identity; // So that two paths to one file load it once.
    diagnostics *report;
} loader;

static char *identity_of(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return real_path_of(path);
    return g_strdup_printf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
}

static char *imported_path(const loader *state, const ast_file *importer, const char *written,
                           bool *is_stock) {
    *is_stock = false;
    if (g_path_is_absolute(written))
        return g_strdup(written);
    g_autofree char *folder = g_path_get_dirname(importer->source->path);
    g_autofree char *near = g_build_filename(strcmp(folder, ".") == 0 ? "" : folder, written, NULL);
    g_autofree char *stock = g_build_filename(state->space->stock_folder, written, NULL);
    *is_stock = !exists(state->space, near) && exists(state->space, stock);
    return g_strdup(*is_stock ? stock : near);
}

// A search takes the declarations of the files before it, and leaves their rules.
static ast_file *parse_importing(const loader *state, source *text) {
    g_autoptr(GPtrArray) imported = g_ptr_array_new();
    for (guint i = 0; i < state->files->len; i++) {
        ast_file *file = state->files->pdata[i];
        if (file->origin == ORIGIN_COMMAND_LINE) {
            file->origin = ORIGIN_IMPORT;
            g_ptr_array_add(imported, file);
        }
    }
    return parse_search(text, imported, state->report);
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
    source *text = workspace_read(state->space, path, &error);
    if (!text) {
        report_error(state->report, wanted_at, "%s", error->message);
        return NULL;
    }
    file = g_strcmp0(path, state->space->search_path) == 0 ? parse_importing(state, text)
                                                           : parse(text, state->report);
    file->origin = ORIGIN_IMPORT;
    file->is_supplied = is_supplied;
    g_hash_table_insert(state->by_identity, g_steal_pointer(&identity), file);
    for (guint i = 0; i < file->items->len; i++) {
        ast_item *item = file->items->pdata[i];
        if (item->kind != ITEM_IMPORT || item->imported)
            continue;
        bool is_stock;
        g_autofree char *imported = imported_path(state, file, item->name->text, &is_stock);
        item->imported =
            load_file(state, imported, is_supplied || is_stock, item->name->place, depth + 1);
        file->lacks_import |= !item->imported;
    }
    g_ptr_array_add(state->files, file);
    return file;
}

GPtrArray *workspace_load(const workspace *space, const char *const *paths, diagnostics *report) {
    g_autoptr(GHashTable) by_identity =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    loader state = {space, new_file_list(), by_identity, report};
    for (guint i = 0; i < space->prelude->len; i++) {
        const char *path = prelude_files[i].path;
        GBytes *edited = g_hash_table_lookup(space->texts, path);
        g_ptr_array_add(state.files,
                        edited ? parse_prelude_file(
                                     &(embedded_file){path, g_bytes_get_data(edited, NULL)}, report)
                               : ast_file_ref(space->prelude->pdata[i]));
    }
    for (guint i = 0; i < space->prelude_faults->records->len; i++) {
        const diagnostic *fault = space->prelude_faults->records->pdata[i];
        report_error(report, fault->place, "%s", fault->message);
    }
    for (; *paths; paths++) {
        ast_file *file = load_file(&state, *paths, false, (location){0}, 0);
        if (file)
            file->origin = ORIGIN_COMMAND_LINE;
    }
    return state.files;
}
