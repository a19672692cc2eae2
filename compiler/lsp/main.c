// The program that `rwc --lsp` becomes. It is apart so that rwc need not load GIO.
#include "compiler/cli/folders.h"
#include "compiler/lsp/serve.h"

#include <gio/gunixinputstream.h>
#include <gio/gunixoutputstream.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
    signal(SIGPIPE, SIG_IGN);
    g_autofree char *stock_folder = find_stock_folder(), *data_folder = find_data_folder();
    g_autoptr(workspace) space = workspace_new(stock_folder);
    g_autoptr(GInputStream) input = g_unix_input_stream_new(STDIN_FILENO, false);
    g_autoptr(GOutputStream) output = g_unix_output_stream_new(STDOUT_FILENO, false);
    g_autoptr(GError) error = NULL;
    if (serve((server_setup){space, stock_folder, data_folder}, input, output, &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "rwc: %s\n", error->message);
    return EXIT_FAILURE;
}
