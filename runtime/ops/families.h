// Each family lists its ops, up to one with no name. A new context binds them by name to the
// prelude's TensorFlow declarations.
#pragma once

#include "ops/semantics.h"

#define RW_FAMILIES(X)                                                                             \
    X(rw_basic_ops)                                                                                \
    X(rw_control_ops)

#define RW_DECLARE_FAMILY(name) extern const rw_semantics name[];
RW_FAMILIES(RW_DECLARE_FAMILY)
