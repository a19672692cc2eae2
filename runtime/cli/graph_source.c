#include "cli/graph_source.h"

#include "cli/feeds.h"
#include "cli/rules.h"

#include <string.h>

rw_context *open_context(const graph_source *source) {
    rw_error error;
    rw_context *context = rw_context_create(&error);
    if (!context)
        fail(&error);
    if (source->rules)
        add_rule_files(context, source->rules, true);
    return context;
}

static bool is_among(const GArray *feeds, const char *name) {
    for (guint i = 0; feeds && i < feeds->len; i++)
        if (!strcmp(g_array_index(feeds, named_tensor, i).name, name))
            return true;
    return false;
}

// Pins the shape if the tensor is among the feeds, or else if it is not.
static void pin_shape(rw_graph *graph, const char *assignment, const GArray *feeds, bool of_feed) {
    g_autofree char *name = g_strdup(assignment);
    g_auto(GStrv) words = g_strsplit(split_assignment(name, "--shape", "NAME=SIZES"), ",", -1);
    if (of_feed != is_among(feeds, name))
        return;
    int64_t sizes[RW_MAX_RANK];
    int rank = 0;
    for (; words[rank]; rank++) {
        const char *word = g_strstrip(words[rank]);
        gint64 size = -1;
        if (rank == RW_MAX_RANK)
            fail_usage("--shape takes at most %d sizes", RW_MAX_RANK);
        if (strcmp(word, "?") != 0 &&
            !g_ascii_string_to_signed(word, 10, -1, G_MAXINT64, &size, NULL))
            fail_usage("--shape=%s: `%s` is not a size or `?`", assignment, word);
        sizes[rank] = size;
    }
    rw_error error;
    if (!rw_graph_pin_shape(graph, name, rank, sizes, &error))
        fail(&error);
}

// A GraphDef has no place for signatures.
static bool saves_whole(const graph_source *source) {
    if (!source->output || source->signature || source->feeds || source->fetches)
        return false;
    g_autofree char *output = g_ascii_strdown(source->output, -1);
    return g_file_test(source->output, G_FILE_TEST_IS_DIR) ||
           !(g_str_has_suffix(output, ".pb") || g_str_has_suffix(output, ".pbtxt"));
}

static rw_graph *load_file(const rw_context *context, const char *path,
                           const graph_source *source) {
    rw_error error;
    rw_load_options options = {.signature = source->signature,
                               .maps_weights = source->maps_weights,
                               .whole = source->is_whole || saves_whole(source)};
    rw_graph *graph = rw_graph_load(context, path, &options, &error);
    if (!graph)
        fail(&error);
    return graph;
}

static void pin_shapes(rw_graph *graph, const graph_source *source, const GArray *feeds,
                       bool of_feeds) {
    for (char **shape = source->shapes; shape && *shape; shape++)
        pin_shape(graph, *shape, feeds, of_feeds);
}

rw_graph *load_graph(const rw_context *context, const char *path, const graph_source *source) {
    rw_graph *graph = load_file(context, path, source);
    pin_shapes(graph, source, NULL, false);
    return graph;
}

// A fed value has its shape pinned last, when it has become an input.
rw_graph *open_fed_graph(const rw_context *context, const char *path, const graph_source *source,
                         GArray **feeds) {
    rw_error error;
    rw_graph *graph = load_file(context, path, source);
    *feeds = load_feeds(graph, source->feeds, false);
    pin_shapes(graph, source, *feeds, false);
    feed_all(graph, *feeds);
    if (source->fetches)
        rw_graph_clear_fetches(graph);
    for (char **name = source->fetches; name && *name; name++)
        if (!rw_graph_fetch(graph, *name, &error))
            fail(&error);
    if (!rw_graph_cut_at_feeds(graph, &error))
        fail(&error);
    pin_shapes(graph, source, *feeds, true);
    return graph;
}

rw_graph *open_graph(const rw_context *context, const char *path, const graph_source *source) {
    g_autoptr(GArray) feeds = NULL;
    return open_fed_graph(context, path, source, &feeds);
}

void require_output(const char *path) {
    if (!path)
        fail_usage("expected -o OUT");
}

void save_graph(rw_graph *graph, const char *path) {
    rw_error error;
    if (!rw_graph_save(graph, path, &error))
        fail(&error);
}

char *value_name(const rw_value *value) {
    size_t size = rw_value_name(value, NULL, 0) + 1;
    char *name = g_malloc(size);
    rw_value_name(value, name, size);
    return name;
}

const char *size_name(const rw_sizes *shape, int axis) {
    return shape && shape->labels && axis < shape->rank ? shape->labels[axis] : NULL;
}
