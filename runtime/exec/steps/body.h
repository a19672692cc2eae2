// Turning elementwise nodes into programs, alone or as the body of a fused node.
#pragma once

#include "exec/step.h"

static inline bool rw_is_bytes(rw_dtype dtype) {
    return dtype == RW_U8 || dtype == RW_I8;
}

// A scalar, such as a zero point.
static inline int32_t rw_byte_at(const rw_run *run, const rw_view *view) {
    uint8_t byte = *(const uint8_t *)rw_view_data(run, view);
    return view->dtype == RW_I8 && byte >= 128 ? byte - 256 : byte;
}

// What a program's operand stands for: one of the node's inputs, or else a constant of the body's.
typedef struct rw_body_operand {
    int input;
    const rw_tensor *constant;
} rw_body_operand;

// Scalar constants have become values in its instructions.
typedef struct rw_compiled_body {
    rw_program program;
    rw_body_operand *operands;
    int operand_count;
    int least_rank;   // Of those scalars.
    double cycles;    // For each element.
    bool reads_bytes; // Whether whole operands of bytes stay so. Any other becomes floats first.
} rw_compiled_body;

// For an epilogue or a prologue: the graph in the node's attribute `name`, or NULL if there is
// none. Its parameter 0 is the tile, and the others are the node's last inputs. False unless it is
// elementwise ops that fit a program. That the tile is float32 is the caller's to check.
bool rw_compile_body(rw_compilation *compilation, const char *name, const rw_compiled_body **body);

// The same for a step whose operands go only to kernels->program.
bool rw_compile_body_of_bytes(rw_compilation *compilation, const char *name,
                              const rw_compiled_body **body);

// Whether the body, which may be NULL, leaves a tensor of this shape as large as it is.
bool rw_body_keeps_shape(const rw_inference *call, const rw_compiled_body *body,
                         const rw_shape *whole);

typedef struct rw_body {
    rw_program program;
    // The program's operands, broadcast to [planes..., rows, columns].
    const rw_view *operands;
    int operand_count;
} rw_body;

// NULL for NULL. The tile's whole has the sizes of `whole`. A tile's columns are the last axis and
// its rows all the others.
//
// Each tile lies in one plane: at one index of the first `plane_axes` axes, from which its rows
// count. Operands that vary by plane, such as a gate for each image of a batch or a mask for each
// sequence, then need no copy.
const rw_body *rw_bind_body(rw_binder *binder, const rw_compiled_body *body, const rw_shape *whole,
                            int plane_axes);

// These fill `operands`, which has room for RW_MAX_OPERANDS, for kernels->program. The first is for
// a body with no plane axes.
void rw_body_operands(const rw_run *run, const rw_body *body, rw_operand *operands);
void rw_body_operands_in_plane(const rw_run *run, const rw_body *body, size_t plane,
                               rw_operand *operands);
