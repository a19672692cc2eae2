// The files around a document. Those that are compiled together share their ops and targets with
// no import, and an editor does not say which they are, so we look beside the document.
#include "compiler/lsp/server.h"

#include <string.h>

// A folder is read again at each edit that leaves a name unknown.
enum { MAX_SEARCHED_BYTES = 4 << 20, MAX_SEARCHED_NAME = 200 };

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

GPtrArray *list_rule_files(const char *folder) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (name[0] != '.' && g_str_has_suffix(name, ".rw") &&
            g_file_test(path, G_FILE_TEST_IS_REGULAR))
            g_ptr_array_add(names, g_strdup(name));
    }
    g_ptr_array_sort(names, compare_names);
    return names;
}

// The sources of the rule files there, but for those with these real paths.
static GPtrArray *read_others(const server *self, GPtrArray *left_out, const char *folder) {
    GPtrArray *others = g_ptr_array_new_with_free_func((GDestroyNotify)source_unref);
    g_autoptr(GPtrArray) names = list_rule_files(folder);
    size_t bytes = 0;
    for (guint i = 0; i < names->len && bytes < MAX_SEARCHED_BYTES; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        g_autofree char *real_path = real_path_of(path);
        if (g_ptr_array_find_with_equal_func(left_out, real_path, g_str_equal, NULL))
            continue;
        source *other = workspace_read(self->setup.space, path, NULL);
        if (other)
            g_ptr_array_add(others, other);
        bytes += other ? other->length : 0;
    }
    return others;
}

// The whole dotted name that starts there.
static char *name_at(location place) {
    const char *start = place.source ? place.source->text + place.offset : "";
    size_t length = strspn(start, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.");
    while (length > 0 && start[length - 1] == '.')
        length--;
    return length > 0 && length <= MAX_SEARCHED_NAME ? g_strndup(start, length) : NULL;
}

// Searching the text is much quicker than parsing it.
static bool has_declaration(const source *file, const char *start, const char *name) {
    if (!strstr(file->text, name))
        return false;
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_autofree char *pattern = g_strdup_printf("^[ \\t]*%s%s(?![\\w.])", start, escaped);
    return g_regex_match_simple(pattern, file->text, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

// How the declaration starts that a file with an error at this name may lack, or NULL.
static const char *lacking_declaration(const view *seen, const char *name) {
    const symbol *found = find_symbol(seen->home, name);
    if (found && found->kind == SYMBOL_TRAIT)
        return "op\\s(.*\\n[ \\t}])*.*\\s"; // An op that joins it.
    bool is_known = found || g_hash_table_contains(seen->checked->program->targets_by_name, name);
    return is_known ? NULL : "(op|target)\\s+";
}

bool add_neighbours(const server *self, const document *of, const view *seen, GPtrArray *paths) {
    g_autofree char *folder = g_path_get_dirname(of->path);
    g_autoptr(GPtrArray) others = NULL;
    guint known = paths->len;
    EACH (const diagnostic, record, seen->checked->report->records) {
        g_autofree char *name = record->severity == SEVERITY_ERROR ? name_at(record->place) : NULL;
        const char *start = name ? lacking_declaration(seen, name) : NULL;
        if (!start)
            continue;
        others = others ? others : read_others(self, seen->real_paths, folder);
        EACH (const source, other, others)
            if (has_declaration(other, start, name)) {
                if (!g_ptr_array_find_with_equal_func(paths, other->path, g_str_equal, NULL))
                    g_ptr_array_add(paths, g_strdup(other->path));
                break;
            }
    }
    return paths->len > known;
}

GPtrArray *find_imports(const server *self, const document *of, const view *seen, location place) {
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *name = name_at(place), *near = g_path_get_dirname(of->path);
    if (!name || find_symbol(seen->home, name) || of->prelude_path)
        return found;
    g_autoptr(GPtrArray) own_path = g_ptr_array_new();
    g_ptr_array_add(own_path, of->real_path);
    const char *folders[] = {near, self->setup.stock_folder};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autoptr(GPtrArray) others = read_others(self, own_path, folders[i]);
        EACH (const source, other, others) {
            const char *file_name = strrchr(other->path, '/') + 1;
            g_autofree char *namesake = g_build_filename(near, file_name, NULL);
            bool is_hidden = folders[i] != near && g_file_test(namesake, G_FILE_TEST_EXISTS);
            if (!is_hidden && !strpbrk(file_name, "\"\\\n") &&
                has_declaration(other, "((extern\\s+)?fn|pattern|(?<![ \\t])let|trait|record)\\s+",
                                name))
                g_ptr_array_add(found, g_strdup(file_name));
        }
    }
    return found;
}
