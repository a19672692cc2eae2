#include "cli/feeds.h"

#include "cli/graph_source.h"

#include <string.h>

// A node with no outputs can be fetched too.
static bool has_name(const rw_graph *graph, const char *name, rw_error *error) {
    return rw_graph_find_node(graph, name) || rw_graph_find_tensor(graph, name, error);
}

// Both sides of NAME=FILE may hold a `=`, so it splits after the longest name that the graph has.
// A word that is all one file gets no name. Exits if it is none of these.
static fetch split_word(const rw_graph *graph, const char *word, bool needs_file) {
    rw_error error;
    if (!needs_file && has_name(graph, word, &error))
        return (fetch){g_strdup(word), NULL};
    for (const char *sign = word + strlen(word); sign > word; sign--) {
        g_autofree char *name = *sign == '=' ? g_strndup(word, (size_t)(sign - word)) : NULL;
        if (name && has_name(graph, name, &error))
            return (fetch){g_steal_pointer(&name), sign + 1};
    }
    // A `=` in a folder's name is common, and in a file's it is more likely a misspelled tensor.
    g_autofree char *folder = g_path_get_dirname(word), *file = g_path_get_basename(word);
    if (is_npz_path(word) && (!strchr(word, '=') || g_file_test(word, G_FILE_TEST_EXISTS) ||
                              (!strchr(file, '=') && g_file_test(folder, G_FILE_TEST_IS_DIR))))
        return (fetch){NULL, word};
    if (needs_file && (!*word || !strchr(word + 1, '=')))
        fail_usage("--feed takes NAME=IN.npy or IN.npz, not `%s`", word);
    fail(&error);
}

// ---- Feeds

static rw_tensor *load_one(const char *name, const char *path) {
    rw_error error;
    g_autoptr(GArray) found = is_npz_path(path) ? load_npz(path, name, &error) : NULL;
    rw_tensor *tensor = found ? g_steal_pointer(&g_array_index(found, named_tensor, 0).tensor)
                        : is_npz_path(path) ? NULL
                                            : rw_tensor_load(path, &error);
    if (!tensor)
        fail_input("feed `%s`: %s", name, error.message);
    return tensor;
}

// An archive often holds the expected outputs too, and feeding those would pass for a right result.
static void require_input(const rw_graph *graph, const char *name, const char *path) {
    const rw_value *value = rw_graph_find_tensor(graph, name, NULL);
    if (!value)
        fail_input(
            "%s holds `%s`, and the graph has no tensor of that name; to pick from the file, "
            "write --feed=NAME=%s",
            path, name, path);
    if (!g_str_has_prefix(rw_node_op_name(rw_value_node(value)), "Placeholder"))
        fail_input("%s holds `%s`, which is not an input; to pick from the file, write "
                   "--feed=NAME=%s",
                   path, name, path);
}

static void load_archive(const rw_graph *graph, const char *path, GArray *feeds) {
    rw_error error;
    g_autoptr(GArray) entries = load_npz(path, NULL, &error);
    if (!entries)
        fail(&error);
    for (guint i = 0; i < entries->len; i++) {
        named_tensor *entry = &g_array_index(entries, named_tensor, i);
        require_input(graph, entry->name, path);
        g_array_append_vals(feeds, entry, 1);
        *entry = (named_tensor){0};
    }
}

static void refuse_repeats(const rw_graph *graph, const GArray *feeds) {
    g_autoptr(GHashTable) fed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < feeds->len; i++) {
        const named_tensor *feed = &g_array_index(feeds, named_tensor, i);
        if (feed->tensor && !g_hash_table_add(fed, rw_graph_find_tensor(graph, feed->name, NULL)))
            fail_usage("`%s` is fed twice", feed->name);
    }
}

GArray *load_feeds(const rw_graph *graph, char **words, bool needs_files) {
    GArray *feeds = named_tensors_new();
    for (char **word = words; word && *word; word++) {
        fetch parts = split_word(graph, *word, needs_files);
        if (!parts.name) {
            load_archive(graph, parts.file, feeds);
            continue;
        }
        named_tensor feed = {parts.name, parts.file ? load_one(parts.name, parts.file) : NULL};
        g_array_append_val(feeds, feed);
    }
    refuse_repeats(graph, feeds);
    return feeds;
}

void feed_all(rw_graph *graph, const GArray *feeds) {
    rw_error error;
    for (guint i = 0; i < feeds->len; i++)
        if (!rw_graph_feed(graph, g_array_index(feeds, named_tensor, i).name, &error))
            fail(&error);
}

// ---- Fetches

// A signature's outputs go by their keys.
static void list_outputs(rw_graph *graph, GArray *fetches) {
    rw_error error;
    if (!rw_graph_assume_fetches(graph, &error))
        fail(&error);
    const rw_alias *alias;
    for (int i = 0; (alias = rw_graph_alias(graph, i)); i++)
        if (!alias->is_input)
            g_array_append_vals(fetches, &(fetch){g_strdup(alias->key), NULL}, 1);
    for (int i = 0, count = fetches->len ? 0 : rw_graph_output_count(graph); i < count; i++)
        g_array_append_vals(fetches, &(fetch){value_name(rw_graph_output(graph, i)), NULL}, 1);
}

GArray *choose_fetches(rw_graph *graph, char **words) {
    GArray *fetches = g_array_new(FALSE, FALSE, sizeof(fetch));
    const char *archive = NULL;
    for (char **word = words; word && *word; word++) {
        fetch parts = split_word(graph, *word, false);
        if (parts.name)
            g_array_append_val(fetches, parts);
        else if (archive)
            fail_usage("--fetch takes one .npz file with no NAME=, and got `%s` too", *word);
        else
            archive = parts.file;
    }
    if (fetches->len)
        rw_graph_clear_fetches(graph);
    rw_error error;
    for (guint i = 0; i < fetches->len; i++)
        if (!rw_graph_fetch(graph, g_array_index(fetches, fetch, i).name, &error))
            fail(&error);
    if (archive && !fetches->len)
        list_outputs(graph, fetches);
    bool is_filled = !archive;
    for (guint i = 0; archive && i < fetches->len; i++) {
        fetch *wanted = &g_array_index(fetches, fetch, i);
        is_filled |= !wanted->file;
        wanted->file = wanted->file ? wanted->file : archive;
    }
    if (!is_filled)
        fail_usage("no tensor is left for %s: name one with --fetch=NAME", archive);
    return fetches;
}
