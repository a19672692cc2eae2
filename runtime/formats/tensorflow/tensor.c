// TensorFlow's dtypes, shapes and tensors.
#include "formats/tensorflow/tensorflow.h"
#include "graph/compact.h"

// Shapes and axes stay in full, since not every reader of GraphDefs expects them otherwise.
enum { SMALLEST_SHORTENED = 256 };

#define CODE(name, field)                                                                          \
    { RW_TF__DATA_TYPE__DT_##name, TF_TENSOR_##field##_VAL }
static const rw_dtype_codes codes = {
    [RW_F32] = CODE(FLOAT, FLOAT),
    [RW_F64] = CODE(DOUBLE, DOUBLE),
    [RW_F16] = CODE(HALF, HALF),
    [RW_BF16] = CODE(BFLOAT16, HALF),
    [RW_I8] = CODE(INT8, INT),
    [RW_I16] = CODE(INT16, INT),
    [RW_I32] = CODE(INT32, INT),
    [RW_I64] = CODE(INT64, INT64),
    [RW_U8] = CODE(UINT8, INT),
    [RW_U16] = CODE(UINT16, INT),
    [RW_U32] = CODE(UINT32, UINT32),
    [RW_U64] = CODE(UINT64, UINT64),
    [RW_BOOL] = CODE(BOOL, BOOL),
    [RW_C64] = CODE(COMPLEX64, SCOMPLEX),
    [RW_C128] = CODE(COMPLEX128, DCOMPLEX),
    [RW_STRING] = CODE(STRING, STRING),
};

rw_dtype rw_tf_dtype(uint64_t code) {
    return rw_dtype_decode(codes, code);
}

int rw_tf_dtype_code(rw_dtype dtype) {
    return rw_dtype_encode(codes, dtype);
}

bool rw_tf_read_sizes(rw_decoder *decoder, rw_bytes message, rw_tensor *header) {
    bool unknown_rank = false;
    header->rank = 0;
    RW_EACH_FIELD (field, decoder, message) {
        if (field.number == TF_SHAPE_UNKNOWN_RANK)
            unknown_rank = field.value;
        if (field.number != TF_SHAPE_DIM)
            continue;
        if (header->rank == RW_MAX_RANK)
            return false;
        int64_t size = (int64_t)rw_find_field(decoder, field.payload, TF_DIM_SIZE).value;
        header->sizes[header->rank++] = size < 0 ? -1 : size;
    }
    if (unknown_rank)
        header->rank = -1;
    return true;
}

bool rw_tf_read_shape(rw_decoder *decoder, rw_bytes message, rw_sizes *shape) {
    rw_tensor header;
    if (!rw_tf_read_sizes(decoder, message, &header))
        return false;
    *shape = (rw_sizes){.rank = header.rank};
    if (header.rank >= 0)
        shape->sizes = rw_duplicate(decoder->module->arena, header.sizes, (size_t)header.rank,
                                    sizeof(int64_t));
    return true;
}

rw_sizes rw_tf_unpacked_shape(rw_arena *arena, const RwTf__Shape *shape) {
    if (!shape || shape->unknown_rank || shape->n_dim > RW_MAX_RANK)
        return (rw_sizes){.rank = -1};
    int64_t *sizes = RW_NEW(arena, int64_t, shape->n_dim);
    for (size_t axis = 0; axis < shape->n_dim; axis++)
        sizes[axis] = shape->dim[axis]->size < 0 ? -1 : shape->dim[axis]->size;
    return (rw_sizes){(int)shape->n_dim, sizes, NULL};
}

void rw_tf_put_shape(rw_encoder *encoder, const rw_sizes *shape) {
    for (int axis = 0; axis < shape->rank; axis++)
        RW_IN_FIELD (encoder, TF_SHAPE_DIM)
            if (shape->sizes[axis])
                rw_put_integer(encoder, TF_DIM_SIZE, shape->sizes[axis]);
    if (shape->rank < 0)
        rw_put_integer(encoder, TF_SHAPE_UNKNOWN_RANK, true);
}

bool rw_tf_read_tensor(rw_decoder *decoder, rw_bytes message, rw_encoding *encoding) {
    rw_tensor header = {0};
    rw_elements elements = {.message = message, .may_repeat_last = true};
    RW_EACH_FIELD (field, decoder, message) {
        rw_check_field(decoder, &rw_tf__tensor__descriptor, &field);
        if (field.number == TF_TENSOR_DTYPE)
            header.dtype = rw_tf_dtype(field.value);
        else if (field.number == TF_TENSOR_TENSOR_CONTENT)
            elements.raw = field;
        else if (field.number == TF_TENSOR_TENSOR_SHAPE &&
                 (!rw_tf_read_sizes(decoder, field.payload, &header) || header.rank < 0))
            return false;
    }
    if (header.dtype <= RW_STRING)
        elements.list_field = codes[header.dtype].list_field;
    encoding->tensor = rw_read_elements(decoder, &header, &elements, &encoding->data_field);
    encoding->fields = rw_keep_fields(decoder, message, RW_FIELD(encoding->data_field));
    return true;
}

void rw_tf_put_tensor(rw_encoder *encoder, const rw_attr *attr) {
    const rw_tensor *tensor = attr->tensor;
    const rw_encoding *encoding = rw_tensor_encoding(encoder, attr);
    if (encoding) {
        rw_put_lent(encoder, encoding->fields);
        if (encoding->data_field)
            rw_put_bytes(encoder, encoding->data_field, rw_tensor_data(tensor));
        return;
    }
    rw_put_integer(encoder, TF_TENSOR_DTYPE, rw_tf_dtype_code(tensor->dtype));
    RW_IN_FIELD (encoder, TF_TENSOR_TENSOR_SHAPE)
        rw_tf_put_shape(encoder, &(rw_sizes){.rank = tensor->rank, .sizes = tensor->sizes});
    const rw_tensor *start = rw_attr_start(attr);
    if (start)
        rw_put_listed_elements(encoder, codes[tensor->dtype].list_field, start, start->sizes[0]);
    else if (rw_tensor_bytes(tensor) >= SMALLEST_SHORTENED && rw_tensor_is_uniform(tensor))
        rw_put_listed_elements(encoder, codes[tensor->dtype].list_field, tensor, 1);
    else if (rw_tensor_bytes(tensor))
        rw_put_bytes(encoder, TF_TENSOR_TENSOR_CONTENT, rw_tensor_data(tensor));
}
