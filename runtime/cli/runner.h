// What `run` and `bench` share: their options, and a session with its feeds.
#pragma once

#include "cli/choices.h"
#include "cli/feeds.h"
#include "cli/graph_source.h"

#include <rwc/session.h>

typedef struct run_options {
    graph_source source;
    rewrite_choices choices;
    char *precision;
    int threads;
    gboolean plain;
    bool invents_inputs; // Those that are not fed get random data.
} run_options;

// Parses these options and the command's own, and returns the graph's path.
const char *parse_run_options(const command *self, char **arguments, run_options *options,
                              const GOptionEntry *own);

typedef struct runner {
    rw_model *model;
    rw_session *session;
    rw_tensor *inputs;
    GArray *feeds, *fetches; // As feeds.h gives them.
} runner;

runner open_runner(const char *path, run_options *options);
void run_once(const runner *ready);
