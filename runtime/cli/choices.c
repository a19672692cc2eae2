#include "cli/choices.h"

#include <string.h>

static rw_numerics parse_numerics(const char *level) {
    static const char *const levels[] = {
        [RW_EXACT] = "exact", [RW_ROUNDING] = "rounding", [RW_FAST] = "fast"};
    if (!level)
        return RW_DEFAULT_NUMERICS;
    for (int i = RW_EXACT; i <= RW_FAST; i++)
        if (!strcmp(level, levels[i]))
            return (rw_numerics)i;
    fail_usage("--numerics is exact, rounding or fast, not `%s`", level);
}

const char *joined(char **lists) {
    g_autofree char *list = lists ? g_strjoinv(",", lists) : NULL;
    return g_intern_string(list);
}

rw_rewrite_options rewrite_options(const rewrite_choices *choices) {
    return (rw_rewrite_options){.target = choices->target,
                                .numerics = parse_numerics(choices->numerics),
                                .only = joined(choices->only),
                                .enable = joined(choices->enable),
                                .disable = joined(choices->disable),
                                .scoped_ops = joined(choices->scoped_ops)};
}
