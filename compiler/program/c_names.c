#include "compiler/program/c_names.h"

#include <dlfcn.h>
#include <glib.h>

bool is_reserved_in_c(const char *name) {
    return g_regex_match_simple(
        "^(RW_.*|_[A-Z_].*|INT|FLOAT|OP|FAILS|UNUSED|NOINLINE|NULL|rule\\d+|rule_table|select\\d+|"
        "auto|bool|break|case|char|const|continue|default|do|double|else|enum|extern|false|float|"
        "for|goto|if|inline|int|long|main|register|restrict|return|short|signed|sizeof|static|"
        "struct|switch|true|typedef|union|unsigned|void|volatile|while)$",
        name, 0, 0);
}

// A rule set called `tanh` would link, and every call of that function would then jump into it.
char *global_c_name(const char *text) {
    g_autofree char *name =
        g_strcanon(g_strdup(text), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    bool is_free =
        *name && !g_ascii_isdigit(*name) && !is_reserved_in_c(name) && !dlsym(RTLD_DEFAULT, name);
    return g_strconcat(is_free ? "" : "rules_", name, NULL);
}
