// Choosing the sizes that a graph's inputs leave open, so that it runs. They may depend on each
// other, as a mask's length does on those of a cache and of the new tokens.
#pragma once

#include <rwc/session.h>

typedef struct free_sizes free_sizes;

// `model` was made of a copy of `graph`. Axes of one name are one size.
free_sizes *find_free_sizes(const rw_graph *graph, const rw_model *model);
void drop_free_sizes(free_sizes *sizes);

// The port's sizes are those of the tensor that it is given, and no longer free.
void settle_free_sizes(free_sizes *sizes, const rw_port *port, const rw_tensor *given);

// The port's type, with the sizes as they are chosen now.
rw_tensor chosen_type(const free_sizes *sizes, const rw_port *port);

// Tries choices until `runs` takes one.
typedef bool size_trial(const free_sizes *sizes, void *data, rw_error *error);
bool choose_free_sizes(free_sizes *sizes, size_trial *runs, void *data, rw_error *error);
