#include "cli/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void finish(int status) {
    if (fflush(stdout) || ferror(stdout)) {
        perror("rwgraph: error: cannot write the standard output");
        status = EXIT_BAD_INPUT;
    }
    _Exit(status);
}

static void print_error(const char *message) {
    fflush(stdout);
    fprintf(stderr, "rwgraph: error: %s\n", message);
}

void fail(const rw_error *error) {
    print_error(error->message);
    finish(error->status == RW_UNSUPPORTED ? EXIT_UNSUPPORTED : EXIT_BAD_INPUT);
}

void fail_input(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_error(g_strdup_vprintf(format, arguments));
    va_end(arguments);
    finish(EXIT_BAD_INPUT);
}

void fail_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_error(g_strdup_vprintf(format, arguments));
    va_end(arguments);
    fprintf(stderr, "Try `%s --help`.\n", g_get_prgname());
    finish(EXIT_BAD_USAGE);
}

char **parse_command_line(const command *self, char **arguments, const GOptionEntry *options, ...) {
    char **operands = NULL;
    gboolean version = FALSE;
    const GOptionEntry common[] = {
        FLAG_OPTION("version", &version, "Print the version"),
        LIST_OPTION(G_OPTION_REMAINING, &operands, self->operands, NULL),
        {0},
    };
    g_autoptr(GOptionContext) parser = g_option_context_new(NULL);
    g_option_context_set_summary(parser, self->summary);
    va_list tables;
    va_start(tables, options);
    for (; options; options = va_arg(tables, const GOptionEntry *))
        g_option_context_add_main_entries(parser, options, NULL);
    va_end(tables);
    g_option_context_add_main_entries(parser, common, NULL);

    g_auto(GStrv) words = g_strdupv(arguments);
    GError *problem = NULL;
    if (!g_option_context_parse_strv(parser, &words, &problem))
        fail_usage("%s", problem->message);
    if (version) {
        printf("rwgraph %s\n", rw_version());
        finish(EXIT_SUCCESS);
    }
    if (!operands && *self->operands != '[')
        fail_usage("expected %s", self->operands);
    return operands;
}

const char *only_operand(char **operands) {
    if (operands[1])
        fail_usage("expected one graph, and got `%s` too", operands[1]);
    return operands[0];
}

char *split_assignment(char *text, const char *option, const char *form) {
    char *sign = strrchr(text, '=');
    if (!sign || sign == text)
        fail_usage("%s takes %s, not `%s`", option, form, text);
    *sign = '\0';
    return sign + 1;
}
