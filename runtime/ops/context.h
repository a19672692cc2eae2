// The ops that every context starts with.
#pragma once

#include "graph/op.h"

#include <rwc/rules.h>

// What rwc makes of dsl/prelude.
extern const rw_rule_set rw_prelude;

// A context with the prelude's ops and their semantics, but no rules. It takes over `arena`.
rw_context *rw_context_with_ops(rw_arena *arena);
