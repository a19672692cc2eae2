#include "cli/runner.h"

#include "cli/compare.h"

#include <stdio.h>
#include <string.h>

const char *parse_run_options(const command *self, char **arguments, run_options *options,
                              const GOptionEntry *own) {
    const GOptionEntry feed[] = {
        LIST_OPTION("feed", &options->source.feeds, "NAME=IN.npy|IN.npz",
                    "Feed a tensor, or all inputs, from a file"),
        {0},
    };
    const GOptionEntry shared[] = {
        INT_OPTION("threads", &options->threads, "N", "How many threads (one for each processor)"),
        TEXT_OPTION("precision", 0, &options->precision, "f32|bf16",
                    "What products may round their factors to (f32)"),
        FLAG_OPTION("no-opt", &options->plain, "Evaluate the graph as it is, with no fast kernels"),
        SIGNATURE_OPTION(options->source),
        RULES_OPTION(options->source),
        CHOICE_OPTIONS(options->choices),
        {0},
    };
    return only_operand(parse_command_line(self, arguments, feed, own, shared, NULL));
}

static rw_model_options model_options(const run_options *options) {
    rw_model_options chosen = {.plain = options->plain};
    if (options->precision && !strcmp(options->precision, "bf16"))
        chosen.precision = RW_PRECISION_BF16;
    else if (options->precision && strcmp(options->precision, "f32") != 0)
        fail_usage("--precision takes f32 or bf16, not `%s`", options->precision);
    if (options->threads < 0 || options->threads > RW_MAX_THREADS)
        fail_usage("--threads takes 1 to %d, or 0 for one on each processor", RW_MAX_THREADS);
    rw_error error;
    chosen.threads = rw_threads_create(options->threads, &error);
    if (!chosen.threads)
        fail(&error);
    return chosen;
}

static rw_tensor invent_input(const rw_port *port) {
    rw_tensor type = port->type;
    for (int axis = 0; axis < type.rank; axis++)
        type.sizes[axis] = type.sizes[axis] < 0 ? 1 : type.sizes[axis];
    rw_tensor input = *random_input(port->name, &type);
    fprintf(stderr, "feeding `%s` a random %s\n", port->name, rw_tensor_type_text(&input).text);
    return input;
}

runner open_runner(const char *path, run_options *options) {
    rw_model_options chosen = model_options(options);
    rw_rewrite_options rewrite = rewrite_options(&options->choices);
    chosen.rewrite = &rewrite;
    rw_graph *graph = load_graph(open_context(&options->source), path, &options->source);
    GArray *loaded = load_feeds(graph, options->source.feeds, true);
    const named_tensor *feeds = (named_tensor *)loaded->data;
    feed_all(graph, loaded);
    GArray *fetches = choose_fetches(graph, options->source.fetches);
    rw_error error;
    runner ready = {
        .model = rw_model_create(graph, &chosen, &error), .feeds = loaded, .fetches = fetches};
    ready.session = ready.model ? rw_session_create(ready.model, &error) : NULL;
    if (!ready.session)
        fail(&error);
    ready.inputs = g_new0(rw_tensor, rw_model_input_count(ready.model));
    for (size_t i = 0; i < loaded->len; i++)
        ready.inputs[rw_model_find_input(ready.model, feeds[i].name)] = *feeds[i].tensor;
    for (int i = 0; options->invents_inputs && i < rw_model_input_count(ready.model); i++)
        if (!ready.inputs[i].dtype && !rw_model_input(ready.model, i)->optional)
            ready.inputs[i] = invent_input(rw_model_input(ready.model, i));
    return ready;
}

void run_once(const runner *ready) {
    rw_error error;
    if (!rw_session_run(ready->session, ready->inputs, NULL, &error))
        fail(&error);
}
