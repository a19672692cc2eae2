#include "cli/free_sizes.h"

#include "cli/graph_source.h"

// What the sizes start as, in the order of trying.
typedef struct start {
    int64_t first_axis, other_axes;
    int changes; // How many of them then take a related value.
} start;
static const start starts[] = {{2, 32, 0}, {4, 4, 0}, {1, 224, 0}, {2, 4, 1},
                               {4, 4, 1},  {2, 4, 2}, {2, 4, 3},   {1, 1, 0}};

// Sums, multiples, neighbours and parts of the 4 that the others are, or for a first axis, of 2.
static const int64_t related_values[] = {8, 5, 3, 2, 1, 12, 16, 6, 4};

enum { LONGEST_SEARCH = 10 * G_USEC_PER_SEC };

typedef struct free_size {
    int64_t value;
    bool is_first_axis;
} free_size;

struct free_sizes {
    GPtrArray *all, *settled;
    GHashTable *by_axis; // By "AXIS NAME" of an input.
    size_trial *runs;
    void *data;
    rw_error last_error;
    gint64 deadline;
};

static char *axis_key(const char *input, int axis) {
    return g_strdup_printf("%d %s", axis, input);
}

free_sizes *find_free_sizes(const rw_graph *graph, const rw_model *model) {
    free_sizes *sizes = g_new0(free_sizes, 1);
    sizes->all = g_ptr_array_new_with_free_func(g_free);
    sizes->settled = g_ptr_array_new_with_free_func(g_free);
    sizes->by_axis = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) by_label = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < rw_graph_input_count(graph); i++) {
        g_autofree char *name = value_name(rw_graph_input(graph, i));
        const rw_port *port = rw_model_input(model, rw_model_find_input(model, name));
        for (int axis = 0; port && axis < port->type.rank; axis++) {
            if (port->type.sizes[axis] >= 0)
                continue;
            const char *label = size_name(rw_graph_declared_input(graph, i), axis);
            free_size *size = label ? g_hash_table_lookup(by_label, label) : NULL;
            if (!size) {
                size = g_new0(free_size, 1);
                size->is_first_axis = axis == 0;
                g_ptr_array_add(sizes->all, size);
            }
            if (label)
                g_hash_table_insert(by_label, (char *)label, size);
            g_hash_table_insert(sizes->by_axis, axis_key(port->name, axis), size);
        }
    }
    return sizes;
}

void drop_free_sizes(free_sizes *sizes) {
    g_hash_table_unref(sizes->by_axis);
    g_ptr_array_unref(sizes->all);
    g_ptr_array_unref(sizes->settled);
    g_free(sizes);
}

void settle_free_sizes(free_sizes *sizes, const rw_port *port, const rw_tensor *given) {
    for (int axis = 0; axis < given->rank; axis++) {
        g_autofree char *key = axis_key(port->name, axis);
        free_size *size = g_hash_table_lookup(sizes->by_axis, key);
        guint index;
        if (!size || !g_ptr_array_find(sizes->all, size, &index))
            continue;
        size->value = given->sizes[axis];
        g_ptr_array_add(sizes->settled, g_ptr_array_steal_index(sizes->all, index));
    }
}

rw_tensor chosen_type(const free_sizes *sizes, const rw_port *port) {
    rw_tensor type = port->type;
    for (int axis = 0; axis < type.rank; axis++) {
        g_autofree char *key = axis_key(port->name, axis);
        const free_size *size = g_hash_table_lookup(sizes->by_axis, key);
        if (type.sizes[axis] < 0)
            type.sizes[axis] = size ? size->value : 1;
    }
    return type;
}

// The model has all its ops, so an op's meaning that does not apply is taken for a misfit too.
static bool is_misfit(const rw_error *error) {
    return error->status == RW_INVALID || error->status == RW_UNSUPPORTED;
}

static bool may_go_on(const free_sizes *sizes) {
    return is_misfit(&sizes->last_error) && g_get_monotonic_time() < sizes->deadline;
}

// Changes that many of the sizes before `end`. Later inputs tend to depend on earlier ones.
static bool search(free_sizes *sizes, guint end, int changes) {
    if (!changes)
        return sizes->runs(sizes, sizes->data, &sizes->last_error);
    for (guint i = end; i-- && may_go_on(sizes);) {
        free_size *size = sizes->all->pdata[i];
        int64_t before = size->value;
        for (size_t j = 0; j < G_N_ELEMENTS(related_values) && may_go_on(sizes); j++) {
            size->value = related_values[j];
            if (size->value != before && search(sizes, i, changes - 1))
                return true;
        }
        size->value = before;
    }
    return false;
}

bool choose_free_sizes(free_sizes *sizes, size_trial *runs, void *data, rw_error *error) {
    sizes->runs = runs;
    sizes->data = data;
    for (const start *from = starts; from < starts + G_N_ELEMENTS(starts); from++) {
        for (guint i = 0; i < sizes->all->len; i++) {
            free_size *size = sizes->all->pdata[i];
            size->value = size->is_first_axis ? from->first_axis : from->other_axes;
        }
        if (from->changes && !sizes->deadline)
            sizes->deadline = g_get_monotonic_time() + LONGEST_SEARCH;
        if (search(sizes, sizes->all->len, from->changes))
            return true;
        if (from == starts || !is_misfit(&sizes->last_error))
            *error = sizes->last_error;
        if (!is_misfit(&sizes->last_error) || !sizes->all->len)
            return false;
    }
    g_strlcat(error->message, "; no sizes that were tried fit, so give them with --shape",
              sizeof error->message);
    return false;
}
