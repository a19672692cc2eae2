// The options that choose rules, passes, a target and a numerics level.
#pragma once

#include "cli/command.h"

#include <rwc/rewrite.h>

typedef struct rewrite_choices {
    char *target, *numerics;
    char **only, **enable, **disable, **scoped_ops;
} rewrite_choices;

#define CHOICE_OPTIONS(choices)                                                                    \
    TEXT_OPTION(                                                                                   \
        "target", 0, &(choices).target, "TARGET",                                                  \
        "What must run the result: tensorflow, tensorflow-onednn, onnx, onnxruntime or native"),   \
        TEXT_OPTION("numerics", 0, &(choices).numerics, "LEVEL",                                   \
                    "How far results may move: exact, rounding (the default) or fast"),            \
        LIST_OPTION("only", &(choices).only, "NAMES", "Run just these rules, files and passes"),   \
        LIST_OPTION("enable", &(choices).enable, "NAMES", "Add opt-in rules and passes"),          \
        LIST_OPTION("disable", &(choices).disable, "NAMES", "Leave out rules, files and passes"),  \
        LIST_OPTION("scoped-ops", &(choices).scoped_ops, "OPS",                                    \
                    "The ops that scoped_allocator merges (all that it can)")

// The lists of an option that was given several times, as one; NULL for none. Interned.
const char *joined(char **lists);

rw_rewrite_options rewrite_options(const rewrite_choices *choices);
