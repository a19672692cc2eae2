#include "cli/compare.h"

#include "cli/command.h"
#include "cli/free_sizes.h"
#include "cli/npz.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct side {
    rw_model *model;
    rw_session *session;
    GPtrArray *inputs;       // Of the last run, since an output may lie in one.
    const rw_tensor **given; // For each input, or NULL.
} side;

static void free_tensor(void *tensor) {
    rw_tensor_free(tensor);
}

static side open_side(const rw_graph *graph, const GArray *feeds, bool plain) {
    rw_error error;
    rw_graph *copy = rw_graph_copy(graph, &error);
    rw_model *model =
        copy ? rw_model_create(copy, &(rw_model_options){.plain = plain}, &error) : NULL;
    rw_session *session = model ? rw_session_create(model, &error) : NULL;
    if (!session)
        fail(&error);
    const rw_tensor **given = g_new0(const rw_tensor *, rw_model_input_count(model) + 1);
    for (guint i = 0; feeds && i < feeds->len; i++) {
        const named_tensor *feed = &g_array_index(feeds, named_tensor, i);
        int index = rw_model_find_input(model, feed->name);
        if (index >= 0 && feed->tensor)
            given[index] = feed->tensor;
    }
    return (side){model, session, g_ptr_array_new_with_free_func(free_tensor), given};
}

static double epsilon_of(rw_dtype dtype) {
    switch (dtype) {
    case RW_F64: return DBL_EPSILON;
    case RW_F32: return FLT_EPSILON;
    case RW_F16: return 0x1p-10;
    case RW_BF16: return 0x1p-7;
    default: return 0;
    }
}

// Integers are 0 or 1, which suit indices and masks alike.
rw_tensor *random_input(const char *name, const rw_tensor *type) {
    if (type->rank < 0)
        fail_input("the shape of `%s` is unknown: give it with --shape", name);
    rw_error error;
    rw_tensor *tensor = rw_tensor_create(type->dtype, type->rank, type->sizes, &error);
    if (!tensor)
        fail(&error);
    g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(name));
    for (int64_t i = 0, count = rw_tensor_count(tensor); i < count; i++)
        rw_tensor_set_real(tensor, i,
                           epsilon_of(type->dtype) ? g_rand_double_range(random, -1, 1)
                                                   : g_rand_boolean(random));
    return tensor;
}

// An input takes its type from the first model, if that has one of its name.
static const rw_port *first_port(const rw_model *first, const rw_port *port) {
    const rw_port *found = rw_model_input(first, rw_model_find_input(first, port->name));
    return found ? found : port;
}

static bool run_side(side *target, const rw_model *first, const free_sizes *sizes,
                     rw_error *error) {
    int count = rw_model_input_count(target->model);
    g_autofree rw_tensor *inputs = g_new0(rw_tensor, count + 1);
    g_ptr_array_set_size(target->inputs, 0);
    for (int i = 0; i < count; i++) {
        const rw_port *port = rw_model_input(target->model, i);
        if (target->given[i])
            inputs[i] = *target->given[i];
        if (target->given[i] || port->optional)
            continue;
        rw_tensor type = chosen_type(sizes, first_port(first, port));
        rw_tensor *input = random_input(port->name, &type);
        g_ptr_array_add(target->inputs, input);
        inputs[i] = *input;
    }
    return rw_session_run(target->session, inputs, NULL, error);
}

static bool runs_on(const free_sizes *sizes, void *first, rw_error *error) {
    return run_side(first, ((side *)first)->model, sizes, error);
}

static double error_share(const rw_tensor *want, const rw_tensor *got) {
    if (strcmp(rw_tensor_type_text(want).text, rw_tensor_type_text(got).text) != 0)
        return INFINITY;
    size_t bytes = rw_tensor_bytes(want);
    if (!epsilon_of(want->dtype))
        return bytes && memcmp(want->data, got->data, bytes) != 0 ? INFINITY : 0;
    double largest = 0, worst = 0;
    for (int64_t i = 0, count = rw_tensor_count(want); i < count; i++) {
        double a = rw_tensor_real(want, i), b = rw_tensor_real(got, i);
        if (isfinite(a) != isfinite(b))
            return INFINITY;
        if (!isfinite(a))
            continue;
        largest = fmax(largest, fabs(a));
        worst = fmax(worst, fabs(a - b));
    }
    // The inputs are near 1, so an output near 0 may be all rounding error.
    return worst / fmax(largest, 1e-2);
}

difference compare_graphs(const rw_graph *before, const rw_graph *after, const GArray *feeds,
                          bool plain) {
    side sides[] = {open_side(before, feeds, plain), open_side(after, feeds, plain)};
    free_sizes *sizes = find_free_sizes(before, sides[0].model);
    for (int i = 0; i < rw_model_input_count(sides[0].model); i++)
        if (sides[0].given[i])
            settle_free_sizes(sizes, rw_model_input(sides[0].model, i), sides[0].given[i]);
    rw_error error;
    if (!choose_free_sizes(sizes, runs_on, &sides[0], &error) ||
        !run_side(&sides[1], sides[0].model, sizes, &error))
        fail(&error);
    drop_free_sizes(sizes);
    difference worst = {0};
    for (int i = 0; i < rw_model_output_count(sides[0].model); i++) {
        const rw_tensor *want = rw_session_output(sides[0].session, i);
        double share = error_share(want, rw_session_output(sides[1].session, i));
        if (worst.output && share <= worst.share)
            continue;
        g_free(worst.output);
        worst =
            (difference){share, epsilon_of(want->dtype),
                         g_strdup(rw_model_output(sides[0].model, i)->name), sides[0].inputs->len};
    }
    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
        rw_session_free(sides[i].session);
        rw_model_free(sides[i].model);
        g_ptr_array_unref(sides[i].inputs);
        g_free((void *)sides[i].given);
    }
    return worst;
}
