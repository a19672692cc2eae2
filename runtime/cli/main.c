// rwgraph: picks the subcommand.
#include "cli/command.h"

#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define LIST_COMMAND(name) &name##_command,
static const command *const commands[] = {COMMANDS(LIST_COMMAND)};

static void print_help(void) {
    puts("Usage: rwgraph COMMAND [OPTION...] FILE...\n\n"
         "Rewrites, runs and inspects TensorFlow and ONNX graphs.\n");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        printf("  %-9s %s\n", commands[i]->name, commands[i]->summary);
    puts("\n`rwgraph COMMAND --help` lists a command's options; `--version` prints the version.\n"
         "See rwgraph(1), and rw(5) for the rule language.");
}

int main(int count, char **arguments) {
    setlocale(LC_CTYPE, "");
    // A file past its size limit then fails as on a full disk, and is cleaned up.
    signal(SIGXFSZ, SIG_IGN);
    if (count > 2 && !strcmp(arguments[1], "help")) {
        arguments[1] = arguments[2];
        arguments[2] = "--help";
    }
    const char *name = count > 1 ? arguments[1] : "";
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (!strcmp(name, commands[i]->name)) {
            char *title = g_strconcat("rwgraph ", name, NULL);
            g_set_prgname(title);
            g_free(title);
            finish(commands[i]->run(arguments + 1));
        }
    g_set_prgname("rwgraph");
    if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help"))
        print_help();
    else if (!strcmp(name, "--version"))
        printf("rwgraph %s\n", rw_version());
    else if (count > 1)
        fail_usage("unknown command `%s`", name);
    else
        fail_usage("expected a command");
    finish(EXIT_SUCCESS);
}
