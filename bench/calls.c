// Prints the CPU seconds that the library's calls take on a graph. A call that concerns one node,
// input or output is made for each of them. bench/scaling.py runs this.
#include <glib.h>
#include <rwc/rwc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static rw_error error;

static void check(bool done) {
    if (done)
        return;
    fprintf(stderr, "%s\n", error.message);
    exit(EXIT_FAILURE);
}

// Ends the time of the calls named, and starts that of the next.
static void lap(const char *calls, bool done) {
    static clock_t start;
    check(done);
    if (calls)
        printf("%s %.6f\n", calls, (double)(clock() - start) / CLOCKS_PER_SEC);
    fflush(stdout);
    start = clock();
}

static const char *name_of(const rw_value *value) {
    static char name[1 << 16];
    rw_value_name(value, name, sizeof name);
    return name;
}

static void build_chain(const rw_context *context, size_t length) {
    rw_graph *graph = rw_graph_create(context, &error);
    check(graph);
    rw_value *value = rw_graph_add_input(graph, NULL, RW_F32, 0, NULL, &error);
    for (size_t i = 0; i < length / 2; i++) {
        rw_tensor number = {.dtype = RW_F32, .data = &(float){(float)i}};
        rw_value *operands[] = {value, rw_graph_add_constant(graph, NULL, &number, &error)};
        rw_node *node = rw_graph_add_node(graph, NULL, "Mul", operands, 2, NULL, 0, &error);
        check(node);
        value = rw_node_output(node, 0);
    }
    rw_graph_free(graph);
    lap("rw_graph_add_*", true);
}

static void inspect(rw_graph *graph) {
    lap("rw_graph_infer_types", rw_graph_infer_types(graph, &error));
    for (rw_node *node = rw_graph_first_node(graph); node; node = rw_node_next(node)) {
        rw_graph_find_node(graph, rw_node_name(node));
        rw_node_attr(node, "T");
        rw_node_flops(node);
    }
    lap("rw_graph_find_node,rw_node_*", true);
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; i < rw_graph_input_count(graph); i++)
        g_ptr_array_add(inputs, g_strdup(name_of(rw_graph_input(graph, i))));
    lap("rw_graph_input", true);
    for (guint i = 0; i < inputs->len; i++) {
        check(rw_graph_feed(graph, inputs->pdata[i], &error));
        rw_tensor type = rw_value_type(rw_graph_input(graph, (int)i));
        check(rw_graph_pin_shape(graph, inputs->pdata[i], type.rank, type.sizes, &error));
    }
    lap("rw_graph_feed,rw_graph_pin_shape", true);
    lap("rw_graph_assume_fetches", rw_graph_assume_fetches(graph, &error));
    rw_graph *copy = rw_graph_copy(graph, &error);
    lap("rw_graph_copy", copy);
    rw_graph_clear_fetches(copy);
    for (int i = 0; i < rw_graph_output_count(graph); i++)
        check(rw_graph_fetch(copy, name_of(rw_graph_output(graph, i)), &error));
    lap("rw_graph_fetch", true);
    rw_graph_free(copy);
    lap("rw_graph_free", true);
}

static void run(rw_graph *graph) {
    rw_model_options options = {.threads = rw_threads_create(1, &error)};
    rw_model *model = rw_model_create(graph, &options, &error);
    lap("rw_model_create", model);
    rw_tensor *inputs = g_new0(rw_tensor, rw_model_input_count(model));
    for (int i = 0; i < rw_model_input_count(model); i++) {
        const rw_port *port = rw_model_input(model, i);
        rw_tensor *input = &inputs[rw_model_find_input(model, port->name)];
        *input = port->type;
        input->data = g_malloc0(rw_tensor_bytes(input));
    }
    for (int i = 0; i < rw_model_output_count(model); i++)
        rw_model_find_output(model, rw_model_output(model, i)->name);
    lap("rw_model_find_*", true);
    rw_session *session = rw_session_create(model, &error);
    lap("rw_session_prepare", session && rw_session_prepare(session, inputs, &error));
    lap("rw_session_run", rw_session_run(session, inputs, NULL, &error));
}

int main(int count, char **arguments) {
    if (count != 3) {
        fputs("usage: calls GRAPH OUT\n", stderr);
        return 2;
    }
    rw_context *context = rw_context_create(&error);
    lap(NULL, context);
    rw_graph *graph = rw_graph_load(context, arguments[1], NULL, &error);
    lap("rw_graph_load", graph);
    build_chain(context, rw_graph_node_count(graph));
    inspect(graph);
    lap("rw_graph_save", rw_graph_save(graph, arguments[2], &error));
    run(graph);
    return EXIT_SUCCESS;
}
