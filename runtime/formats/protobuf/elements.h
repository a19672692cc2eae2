// The elements of tensors, which both formats hold either as raw bytes or as a list of numbers.
#pragma once

#include "formats/protobuf/encoder.h"

// How a format numbers a dtype, and which field lists its values.
typedef struct rw_dtype_code {
    int code;
    uint32_t list_field;
} rw_dtype_code;
typedef rw_dtype_code rw_dtype_codes[RW_STRING + 1];

rw_dtype rw_dtype_decode(const rw_dtype_codes codes, uint64_t code);
int rw_dtype_encode(const rw_dtype_codes codes, rw_dtype dtype);

// An attribute's `origin`.
typedef struct rw_encoding {
    rw_bytes outer;             // The attribute's fields, but for a tensor.
    const rw_tensor *tensor;    // What the rest describes.
    rw_bytes fields;            // The tensor's, but for `data_field`.
    uint32_t data_field;        // The field that is exactly the tensor's data, or 0.
    const char *name;           // Of an ONNX tensor, or NULL.
    rw_bytes foreign_data;      // The `data_field` of an ONNX tensor of a foreign dtype.
    const rw_node *sole_holder; // The main graph's initializer that has it, or NULL.
} rw_encoding;

typedef struct rw_elements {
    rw_bytes message;
    rw_field raw;
    uint32_t list_field;
    bool may_repeat_last; // A short list is continued with its last value, or with zeros.
} rw_elements;

// The tensor that `header` describes. Its data is NULL if it is not numbers, or if it is the whole
// of an rw_compact. Sets `*data_field`.
rw_tensor *rw_read_elements(rw_decoder *decoder, const rw_tensor *header,
                            const rw_elements *elements, uint32_t *data_field);

// Likewise from `bytes`, which are part of `file`.
rw_tensor *rw_read_raw_elements(rw_decoder *decoder, const rw_tensor *header, const rw_file *file,
                                rw_bytes bytes);

// Of one number, of which a complex element has two.
size_t rw_dtype_part_size(rw_dtype dtype);

// Other writers take any byte but 0 for true.
void rw_normalize_booleans(rw_tensor *tensor);

// The tensor's first `count` elements, as a list.
void rw_put_listed_elements(rw_encoder *encoder, uint32_t list_field, const rw_tensor *tensor,
                            int64_t count);

// The encoding that still describes the attribute's tensor, or NULL. Unwinds if it has neither that
// nor data.
const rw_encoding *rw_tensor_encoding(rw_encoder *encoder, const rw_attr *attr);

static inline rw_bytes rw_tensor_data(const rw_tensor *tensor) {
    return (rw_bytes){tensor->data, rw_tensor_bytes(tensor)};
}
