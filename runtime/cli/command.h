// What rwgraph's subcommands share: their table, their options and their way of failing.
#pragma once

#include <glib.h>
#include <rwc/base.h>

enum { EXIT_BAD_INPUT = 1, EXIT_BAD_USAGE = 2, EXIT_UNSUPPORTED = 3 };

typedef struct command {
    const char *name, *operands, *summary;
    // `arguments` starts with the subcommand's name. Returns the exit status.
    int (*run)(char **arguments);
} command;

// In the order of `rwgraph --help`. Each file defines its own NAME_command.
#define COMMANDS(X)                                                                                \
    X(opt)                                                                                         \
    X(run)                                                                                         \
    X(bench) X(convert) X(show) X(find) X(test) X(prove) X(explain) X(channels) X(prune) X(ops)
#define DECLARE_COMMAND(name) extern const command name##_command;
COMMANDS(DECLARE_COMMAND)

// GLib converts STRING options from the locale, and fails on what it cannot; FILENAME keeps bytes.
#define TEXT_OPTION(name, letter, place, value, help)                                              \
    { name, letter, 0, G_OPTION_ARG_FILENAME, place, help, value }
#define LIST_OPTION(name, place, value, help)                                                      \
    { name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, place, help, value }
#define FLAG_OPTION(name, place, help)                                                             \
    { name, 0, 0, G_OPTION_ARG_NONE, place, help, NULL }
#define INT_OPTION(name, place, value, help)                                                       \
    { name, 0, 0, G_OPTION_ARG_INT, place, help, value }
#define REAL_OPTION(name, place, value, help)                                                      \
    { name, 0, 0, G_OPTION_ARG_DOUBLE, place, help, value }

// Parses the options of each table, up to a NULL, with --help and --version. Returns the operands,
// or NULL if there are none and the usage line has them in brackets.
G_GNUC_NULL_TERMINATED char **parse_command_line(const command *self, char **arguments,
                                                 const GOptionEntry *options, ...);

// The single operand.
const char *only_operand(char **operands);

// Splits NAME=VALUE at the last `=`, in place, and returns VALUE.
char *split_assignment(char *text, const char *option, const char *form);

// Each prints the message and exits with the status that fits.
_Noreturn void fail(const rw_error *error);
_Noreturn G_GNUC_PRINTF(1, 2) void fail_input(const char *format, ...);
_Noreturn G_GNUC_PRINTF(1, 2) void fail_usage(const char *format, ...);

// Flushes standard output, where a full disk shows, and exits. The system frees memory much faster
// than we could.
_Noreturn void finish(int status);
