// Prints a rule for each random pattern, whose replacement is a report of what the pattern bound.
#include "tests/compiler/patterns.h"

#include <stdio.h>

int main(void) {
    g_autoptr(GPtrArray) patterns = random_patterns();
    g_autoptr(GString) text = g_string_new("pattern Twisted(a, b) = Sub(b, a) | Neg(Mul(a, b))\n");
    for (int i = 0; i < RULE_COUNT; i++) {
        // The modifier and the guard tell rwc that any rule may be meant to overlap another.
        g_string_append_printf(text, "rule r%d opt_in: ", i);
        append_pattern(text, patterns->pdata[i]);
        g_string_append(text, " if true -> [matched()");
        for (int v = 0; v < MAX_VARIABLES; v++)
            if (pattern_variables(patterns->pdata[i]) >> v & 1)
                g_string_append_printf(text, v < VALUE_VARIABLES ? ", [v%d]" : ", [v%d...]", v);
        g_string_append(text, "]\n");
    }
    return fputs(text->str, stdout) < 0;
}
