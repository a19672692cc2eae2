// What the steps of _IntegerProduct and _IntegerConvolution share.
#pragma once

#include "exec/contract/geometry.h"
#include "exec/contract/integer_epilogue.h"

enum { RW_INTEGER_INPUT, RW_INTEGER_WEIGHTS, RW_INTEGER_ZERO, RW_INTEGER_ZEROS };

typedef struct rw_integer_input {
    const rw_view *bytes, *zero;
    rw_windows windows; // Of one group.
} rw_integer_input;

static inline rw_byte_windows rw_place_bytes(const rw_run *run, const rw_integer_input *input,
                                             size_t group) {
    const uint8_t *data = rw_view_data(run, input->bytes);
    // The gaps between rows may be another step's to write.
    bool has_gaps = input->windows.pixel_stride != rw_view_columns(input->bytes);
    return (rw_byte_windows){input->windows, data + group * input->windows.channels,
                             has_gaps ? NULL : data + rw_view_count(input->bytes),
                             rw_byte_at(run, input->zero), input->bytes->dtype == RW_I8};
}

// For a filter with one channel a group.
typedef struct rw_integer_filter {
    rw_packed_taps upright;
    rw_packed_taps turned; // A filter of one column as one line, for windows that were turned.
} rw_integer_filter;

rw_integer_filter rw_pack_integer_depthwise(rw_compilation *compilation, const rw_tensor *weights,
                                            const rw_byte_source *source, bool has_zeros,
                                            const char *form);

void rw_bind_integer_depthwise(rw_binder *binder, const rw_integer_input *input,
                               const rw_integer_filter *forms, const rw_compiled_body *after);

// False, with nothing bound, unless the windows are 3x3 and Winograd's algorithm is the faster. The
// filter must be one that `suits_points`.
bool rw_bind_integer_winograd(rw_binder *binder, const rw_integer_input *input,
                              const rw_packed_bytes *right, const rw_compiled_body *after);
