// The dialects whose ops the prelude declares. TensorFlow's is the base, in which the others'
// meanings are written and which the executor runs.
#pragma once

#include "graph/dialect.h"

extern const rw_dialect rw_tensorflow, rw_onnx;

// NULL ends it.
extern const rw_dialect *const rw_dialects[];
