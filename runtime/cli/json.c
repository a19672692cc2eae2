#include "cli/json.h"

#include <glib.h>
#include <stdio.h>

void print_json_string(const char *text) {
    if (!text) {
        fputs("null", stdout);
        return;
    }
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    putchar('"');
    for (const char *letter = valid; *letter; letter++)
        if (*letter == '"' || *letter == '\\')
            printf("\\%c", *letter);
        else if (g_ascii_iscntrl(*letter))
            printf("\\u%04x", (unsigned)*letter);
        else
            putchar(*letter);
    putchar('"');
}
