// An epilogue on integer sums. Their sink can also scale and quantize, and add a residual of bytes.
#pragma once

#include "exec/contract/epilogue.h"

typedef struct rw_integer_epilogue {
    rw_epilogue floats;
    // What else the sink does, or NULL. `rounding` is followed by its dequantizing.
    const rw_instruction *scaling, *rounding, *byte_addend, *quantizing;
    const rw_view *output;
} rw_integer_epilogue;

// It binds the node's output too, so ask for all inputs first.
rw_integer_epilogue rw_bind_integer_epilogue(rw_binder *binder, const rw_compiled_body *after);

// Whether a tile goes through floats in scratch, on its way to bytes.
static inline bool rw_needs_floats(const rw_integer_epilogue *epilogue) {
    return rw_is_bytes(epilogue->output->dtype) && !epilogue->quantizing;
}

// A kernel fills a tile of the output through this sink, and then the rest is done. If it needs
// floats, they have a row for each of the tile's, of its columns rounded up to 16.
rw_integer_sink rw_integer_tile_sink(const rw_integer_epilogue *epilogue,
                                     const rw_placed_epilogue *placed, rw_tile *tile,
                                     float *floats);
void rw_finish_integer_tile(const rw_placed_epilogue *placed, const rw_tile *tile);
