// Running an ONNX file in each of the ways that must agree.
#pragma once

#include <check.h>
#include <rwc/rwc.h>

typedef struct model_case {
    const char *title, *path;
    const rw_tensor *feeds, *wanted;
    int feed_count, wanted_count;
} model_case;

// Runs it node by node, by the executor, and node by node again as `opt` saves it in `folder`.
// Fails with RW_INVALID, and a message that tells how, if a result is not the wanted one.
bool run_every_way(const rw_context *context, const model_case *given, const char *folder,
                   rw_error *error);

TCase *conformance_tests(void);
TCase *hint_tests(void);
