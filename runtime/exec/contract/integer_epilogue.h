// An epilogue on integer sums. Their sink can also scale and quantize, and add a residual of bytes.
#pragma once

#include "exec/contract/epilogue.h"

typedef struct rw_integer_epilogue {
    rw_epilogue floats;
    rw_integer_sink sink;                        // All of it that is no address.
    const rw_instruction *scaling, *byte_addend; // Those that it does with an operand, or NULL.
    bool quantizes;
    const rw_view *output;
} rw_integer_epilogue;

// False unless the node's input is bytes, and its `after` suits a program and its result.
bool rw_compile_after_sums(rw_compilation *compilation, const rw_compiled_body **after);

// It binds the node's output too, so ask for all inputs first.
rw_integer_epilogue rw_bind_integer_epilogue(rw_binder *binder, const rw_compiled_body *after);

// Whether a tile goes through floats in scratch, on its way to bytes.
static inline bool rw_needs_floats(const rw_integer_epilogue *epilogue) {
    return rw_is_bytes(epilogue->output->dtype) && !epilogue->quantizes;
}

// A kernel fills a tile of the output through this sink, and then the rest is done. If it needs
// floats, they have a row for each of the tile's, of its columns rounded up to 16.
rw_integer_sink rw_integer_tile_sink(const rw_integer_epilogue *epilogue,
                                     const rw_placed_epilogue *placed, rw_tile *tile,
                                     float *floats);
void rw_finish_integer_tile(const rw_placed_epilogue *placed, const rw_tile *tile);

// Both, for sums that lie as such floats would, and which it may overwrite.
void rw_finish_sums(const rw_run *run, const rw_integer_epilogue *epilogue,
                    const rw_placed_epilogue *placed, rw_span rows, rw_span columns, int32_t *sums);
