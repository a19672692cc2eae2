// Compiling a document. Each change compiles all of it again, which takes a few milliseconds since
// the prelude is parsed only once.
#include "compiler/lsp/server.h"

#include <string.h>

// A neighbour may need neighbours of its own.
enum { MAX_NEIGHBOUR_ROUNDS = 8 };

static void compile_view(view *seen, const server *self, const document *of, GPtrArray *paths) {
    g_clear_pointer(&seen->checked, compilation_free);
    g_ptr_array_add(paths, NULL);
    seen->checked = compilation_new(self->setup.space, (const char *const *)paths->pdata,
                                    (check_options){.is_prelude = of->prelude_path,
                                                    .only_first_rules = true,
                                                    .keeps_mentions = true});
    g_ptr_array_set_size(paths, (int)paths->len - 1);
    g_ptr_array_set_size(seen->real_paths, 0);
    EACH (const ast_file, file, seen->checked->files) {
        if (strcmp(file->source->path, of->prelude_path ? of->prelude_path : of->path) == 0)
            seen->file = file;
        if (file->origin != ORIGIN_PRELUDE)
            g_ptr_array_add(seen->real_paths, real_path_of(file->source->path));
    }
    seen->home = g_hash_table_lookup(seen->checked->program->modules, seen->file);
}

view *view_new(server *self, const document *of, const GString *text, GArray *insertions) {
    // Mending may have taken it past the limit.
    if (text->len > MAX_SOURCE_BYTES)
        return view_new(self, of, of->text, NULL);
    workspace *space = self->setup.space;
    view *seen = g_new(view, 1);
    *seen = (view){.insertions = insertions ? g_array_ref(insertions) : NULL,
                   .real_paths = g_ptr_array_new_with_free_func(g_free),
                   .names = g_string_chunk_new(256)};
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (of->prelude_path) {
        workspace_set_prelude_text(space, of->prelude_path, text->str);
        compile_view(seen, self, of, paths);
        workspace_set_prelude_text(space, of->prelude_path, NULL);
        return seen;
    }
    workspace_set_text(space, of->path, text->str, text->len);
    g_ptr_array_add(paths, g_strdup(of->path));
    compile_view(seen, self, of, paths);
    for (int i = 0; i < MAX_NEIGHBOUR_ROUNDS && add_neighbours(self, of, seen, paths); i++)
        compile_view(seen, self, of, paths);
    workspace_set_text(space, of->path, of->text->str, of->text->len);
    return seen;
}

void view_free(view *seen) {
    compilation_free(seen->checked);
    g_clear_pointer(&seen->insertions, g_array_unref);
    g_ptr_array_unref(seen->real_paths);
    g_string_chunk_free(seen->names);
    g_free(seen);
}

const view *exact_view(server *self, document *of) {
    if (!of->exact) {
        of->exact = view_new(self, of, of->text, NULL);
        publish_diagnostics(self, of);
    }
    return of->exact;
}

const view *mended_view(server *self, document *of) {
    if (exact_view(self, of)->checked->report->error_count == 0)
        return of->exact;
    if (!of->mended) {
        g_auto(mending) done = mend(of->source, NO_OFFSET);
        if (strcmp(done.text->str, of->source->text) == 0)
            return of->exact;
        of->mended = view_new(self, of, done.text, done.insertions);
    }
    return of->mended;
}

const ast_item *item_around(const view *seen, location place) {
    EACH (const ast_file, file, seen->checked->files)
        if (file->source == place.source)
            EACH (const ast_item, item, file->items)
                if (place.offset >= item->place.offset &&
                    place.offset < item->place.offset + item->place.length)
                    return item;
    return NULL;
}
