// The language server, as a library.
#pragma once

#include "dsl/workspace.h"

#include <gio/gio.h>

typedef struct server_setup {
    workspace *space; // It is left as it was found.
    const char *stock_folder;
    const char *data_folder; // It holds the copy of `prelude/`.
} server_setup;

// Answers a client until it says `exit` or goes away. Fails unless it asked for `shutdown` first.
bool serve(server_setup setup, GInputStream *input, GOutputStream *output, GError **error);
