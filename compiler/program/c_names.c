#include "compiler/program/c_names.h"

#include <dlfcn.h>
#include <glib.h>

bool is_c_keyword(const char *word) {
    static const char *const keywords[] = {
        "alignas",       "alignof",  "asm",       "auto",         "bool",    "break",    "case",
        "char",          "const",    "constexpr", "continue",     "default", "do",       "double",
        "else",          "enum",     "extern",    "false",        "float",   "for",      "goto",
        "i386",          "if",       "inline",    "int",          "linux",   "long",     "nullptr",
        "register",      "restrict", "return",    "short",        "signed",  "sizeof",   "static",
        "static_assert", "struct",   "switch",    "thread_local", "true",    "typedef",  "typeof",
        "typeof_unqual", "union",    "unix",      "unsigned",     "void",    "volatile", "while"};
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++)
        if (word[0] == keywords[i][0] && g_str_equal(word, keywords[i]))
            return true;
    return false;
}

bool is_reserved_in_c(const char *name) {
    return is_c_keyword(name) ||
           g_regex_match_simple("^(RW_.*|_[A-Z_].*|INT|FLOAT|OP|FAILS|UNUSED|NOINLINE|NULL|main|"
                                "rule\\d+|rule_table|select\\d+)$",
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
