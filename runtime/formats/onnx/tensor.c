// ONNX's dtypes, tensors and descriptions of values.
#include "formats/onnx/onnx.h"

#define CODE(code, field)                                                                          \
    { code, ONNX_TENSOR_##field##_DATA }
static const rw_dtype_codes codes = {
    [RW_F32] = CODE(1, FLOAT),   [RW_U8] = CODE(2, INT32),    [RW_I8] = CODE(3, INT32),
    [RW_U16] = CODE(4, INT32),   [RW_I16] = CODE(5, INT32),   [RW_I32] = CODE(6, INT32),
    [RW_I64] = CODE(7, INT64),   [RW_STRING] = {8, 0},        [RW_BOOL] = CODE(9, INT32),
    [RW_F16] = CODE(10, INT32),  [RW_F64] = CODE(11, DOUBLE), [RW_U32] = CODE(12, UINT64),
    [RW_U64] = CODE(13, UINT64), [RW_C64] = CODE(14, FLOAT),  [RW_C128] = CODE(15, DOUBLE),
    [RW_BF16] = CODE(16, INT32),
};

enum { INTERNAL, EXTERNAL };

rw_dtype rw_onnx_dtype(uint64_t code) {
    return rw_dtype_decode(codes, code);
}

int rw_onnx_dtype_code(rw_dtype dtype) {
    return rw_dtype_encode(codes, dtype);
}

static rw_tensor read_header(rw_decoder *decoder, rw_bytes message) {
    rw_tensor header = {
        .dtype = rw_onnx_dtype(rw_find_field(decoder, message, ONNX_TENSOR_DATA_TYPE).value)};
    size_t rank = rw_read_numbers(decoder, message, ONNX_TENSOR_DIMS, RW_VARINT, header.sizes,
                                  sizeof *header.sizes, RW_MAX_RANK);
    if (rank > RW_MAX_RANK)
        RW_REJECT_FILE(decoder, "a tensor has rank %zu; the limit is %d", rank, RW_MAX_RANK);
    header.rank = (int)rank;
    return header;
}

// SIZE_MAX for a dtype that we do not know.
static size_t raw_size(const rw_tensor *header) {
    // By ONNX's codes: the floats of 8 bits, the numbers of 4, and the integers of 2.
    static const uint8_t foreign_bits[] = {[17] = 8, [18] = 8, [19] = 8, [20] = 8, [24] = 8,
                                           [21] = 4, [22] = 4, [23] = 4, [25] = 2, [26] = 2};
    size_t code = (size_t)rw_onnx_dtype_code(header->dtype);
    size_t bits = 8 * rw_dtype_size(header->dtype);
    if (!bits && code < RW_COUNT(foreign_bits))
        bits = foreign_bits[code];
    int64_t count = rw_count_sizes(header->rank, header->sizes);
    return bits && count >= 0 ? ((size_t)count * bits + 7) / 8 : SIZE_MAX;
}

// Data that was external is written inside the model, where it fits.
static rw_bytes keep_as_internal(rw_decoder *decoder, rw_bytes message, uint64_t omitted) {
    rw_encoder kept = {.arena = decoder->module->arena};
    RW_EACH_FIELD (field, decoder, message)
        if (!rw_field_among(&field, omitted | RW_FIELD(ONNX_TENSOR_EXTERNAL_DATA) |
                                        RW_FIELD(ONNX_TENSOR_DATA_LOCATION)))
            rw_put_raw(&kept, field.whole);
    rw_put_integer(&kept, ONNX_TENSOR_DATA_LOCATION, INTERNAL);
    return rw_encoder_take(&kept);
}

rw_attr rw_onnx_read_tensor(rw_onnx_reader *reader, rw_bytes message) {
    rw_decoder *decoder = reader->decoder;
    rw_encoding *encoding = RW_NEW(decoder->module->arena, rw_encoding, 1);
    rw_tensor header = read_header(decoder, message);
    rw_elements elements = {message, rw_find_field(decoder, message, ONNX_TENSOR_RAW_DATA),
                            header.dtype <= RW_STRING ? codes[header.dtype].list_field : 0, false};
    bool is_external = rw_find_field(decoder, message, ONNX_TENSOR_DATA_LOCATION).value == EXTERNAL;
    rw_bytes raw = is_external ? rw_onnx_external_data(reader, message, raw_size(&header))
                               : elements.raw.payload;
    const rw_file *file = is_external ? &reader->data_file : &decoder->file;
    if (is_external && rw_dtype_size(header.dtype))
        encoding->tensor = rw_read_raw_elements(decoder, &header, file, raw);
    else
        encoding->tensor = rw_read_elements(decoder, &header, &elements, &encoding->data_field);
    if (raw.size)
        encoding->data_field = ONNX_TENSOR_RAW_DATA;
    if (raw.size && !encoding->tensor->data) {
        char *copy = rw_block_alloc(decoder->module->arena, raw.size, 1);
        rw_file_copy(decoder->arena, file, raw, copy);
        encoding->foreign_data = (rw_bytes){copy, raw.size};
    }
    if (header.dtype > RW_FOREIGN)
        decoder->module->unpack_constants = rw_onnx_unpack_nibbles;
    rw_field name = rw_find_field(decoder, message, ONNX_TENSOR_NAME);
    encoding->name = name.number ? rw_keep_text(decoder, name.payload) : NULL;
    uint64_t omitted = RW_FIELD(ONNX_TENSOR_NAME) | RW_FIELD(encoding->data_field);
    encoding->fields = is_external ? keep_as_internal(decoder, message, omitted)
                                   : rw_keep_fields(decoder, message, omitted);
    rw_attr attr = rw_tensor_attr("value", encoding->tensor);
    attr.origin = encoding;
    return attr;
}

static void put_tensor_fields(rw_encoder *encoder, rw_bytes fields, bool is_external) {
    rw_decoder decoder = {.arena = encoder->arena};
    RW_EACH_FIELD (field, &decoder, fields)
        if (!is_external || field.number != ONNX_TENSOR_DATA_LOCATION)
            rw_put_lent(encoder, field.whole);
}

void rw_onnx_put_tensor(rw_onnx_writer *writer, const rw_attr *attr, const char *name) {
    enum { SMALLEST_EXTERNAL = 1024 };
    rw_encoder *encoder = writer->encoder;
    const rw_tensor *tensor = attr->tensor;
    const rw_encoding *encoding = rw_tensor_encoding(encoder, attr);
    rw_bytes data = encoding && !tensor->data ? encoding->foreign_data : rw_tensor_data(tensor);
    uint32_t data_field = encoding ? encoding->data_field : ONNX_TENSOR_RAW_DATA;
    bool is_external = writer->data && data_field && data.size >= SMALLEST_EXTERNAL;
    if (encoding) {
        put_tensor_fields(encoder, encoding->fields, is_external);
        name = name ? name : encoding->name;
    } else {
        for (int axis = 0; axis < tensor->rank; axis++)
            rw_put_integer(encoder, ONNX_TENSOR_DIMS, tensor->sizes[axis]);
        rw_put_integer(encoder, ONNX_TENSOR_DATA_TYPE, rw_onnx_dtype_code(tensor->dtype));
    }
    if (name)
        rw_put_text(encoder, ONNX_TENSOR_NAME, name);
    if (is_external) {
        rw_onnx_put_external_data(writer, data);
        rw_put_integer(encoder, ONNX_TENSOR_DATA_LOCATION, EXTERNAL);
    } else if (data_field && data.size) {
        rw_put_bytes(encoder, data_field, data);
    }
}

void rw_onnx_carry(rw_onnx_reader *reader, rw_encoder *encoder,
                   const ProtobufCMessageDescriptor *descriptor, const rw_field *field) {
    rw_decoder *decoder = reader->decoder;
    const ProtobufCFieldDescriptor *known =
        protobuf_c_message_descriptor_get_field(descriptor, field->number);
    if (!known || known->type != PROTOBUF_C_TYPE_MESSAGE || field->type != RW_DELIMITED) {
        rw_check_field(decoder, descriptor, field);
        rw_put_raw(encoder, field->whole);
        return;
    }
    rw_decoder_descend(decoder);
    RW_IN_FIELD (encoder, field->number) {
        if (known->descriptor == &rw_onnx__tensor__descriptor &&
            rw_find_field(decoder, field->payload, ONNX_TENSOR_DATA_LOCATION).value == EXTERNAL) {
            rw_attr tensor = rw_onnx_read_tensor(reader, field->payload);
            rw_onnx_put_tensor(&(rw_onnx_writer){.encoder = encoder}, &tensor, NULL);
        } else {
            RW_EACH_FIELD (inner, decoder, field->payload)
                rw_onnx_carry(reader, encoder, known->descriptor, &inner);
        }
    }
    rw_decoder_ascend(decoder);
}

static rw_sizes read_shape(rw_decoder *decoder, const RwOnnx__Shape *shape) {
    if (!shape || shape->n_dim > RW_MAX_RANK)
        return (rw_sizes){.rank = -1};
    int64_t *sizes = RW_NEW(decoder->module->arena, int64_t, shape->n_dim);
    const char **labels = RW_NEW(decoder->module->arena, const char *, shape->n_dim);
    for (size_t axis = 0; axis < shape->n_dim; axis++) {
        const RwOnnx__Dim *dim = shape->dim[axis];
        sizes[axis] = dim->has_dim_value && dim->dim_value >= 0 ? dim->dim_value : -1;
        // Exporters write these for sizes that have nothing to do with each other.
        const char *label = dim->dim_param ? dim->dim_param : "";
        if (sizes[axis] < 0 && *label && strcmp(label, "?") != 0 && strcmp(label, "None") != 0 &&
            strcmp(label, "-1") != 0)
            labels[axis] = rw_keep_text(decoder, rw_bytes_of(label));
    }
    return (rw_sizes){(int)shape->n_dim, sizes, labels};
}

rw_onnx_info rw_onnx_read_info(rw_decoder *decoder, rw_bytes message) {
    const RwOnnx__Info *read =
        rw_unpack(decoder, decoder->arena, &rw_onnx__info__descriptor, message);
    const RwOnnx__TensorType *type = read->type ? read->type->tensor_type : NULL;
    rw_onnx_info info = {
        .name = rw_keep_text(decoder, rw_find_field(decoder, message, ONNX_INFO_NAME).payload),
        .fields = rw_keep_fields(decoder, message, RW_FIELD(ONNX_INFO_NAME)),
        .shape = read_shape(decoder, type ? type->shape : NULL)};
    if (read->type) // Sequences, maps and optionals are foreign.
        info.dtype = type ? rw_onnx_dtype((uint64_t)type->elem_type) : RW_FOREIGN;
    return info;
}

// Each axis keeps what else `stated`, an earlier shape, said of it.
static void put_shape(rw_encoder *encoder, const rw_sizes *shape, rw_bytes stated) {
    rw_decoder decoder = {.arena = encoder->arena};
    rw_field dim = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        RW_IN_FIELD (encoder, ONNX_SHAPE_DIM) {
            if (shape->sizes[axis] >= 0)
                rw_put_integer(encoder, ONNX_DIM_DIM_VALUE, shape->sizes[axis]);
            else if (shape->labels && shape->labels[axis])
                rw_put_text(encoder, ONNX_DIM_DIM_PARAM, shape->labels[axis]);
            if (rw_next_field(&decoder, &stated, &dim))
                RW_EACH_FIELD (field, &decoder, dim.payload)
                    if (field.number > ONNX_DIM_DIM_PARAM)
                        rw_put_raw(encoder, field.whole);
        }
}

// `path` has the numbers of the fields that lead from the message to the shape, and then 0.
static void put_reshaped(rw_encoder *encoder, rw_bytes message, const uint32_t *path,
                         const rw_sizes *shape) {
    rw_decoder decoder = {.arena = encoder->arena};
    if (!*path) {
        put_shape(encoder, shape, message);
        return;
    }
    RW_EACH_FIELD (field, &decoder, message)
        if (field.number < *path)
            rw_put_raw(encoder, field.whole);
    RW_IN_FIELD (encoder, *path)
        put_reshaped(encoder, rw_find_field(&decoder, message, *path).payload, path + 1, shape);
    RW_EACH_FIELD (field, &decoder, message)
        if (field.number > *path)
            rw_put_raw(encoder, field.whole);
}

rw_bytes rw_onnx_reshaped_info(rw_arena *arena, rw_bytes fields, const rw_sizes *shape) {
    static const uint32_t path[] = {ONNX_INFO_TYPE, ONNX_TYPE_TENSOR_TYPE, ONNX_TENSOR_TYPE_SHAPE,
                                    0};
    rw_encoder encoder = {.arena = arena};
    put_reshaped(&encoder, fields, path, shape);
    return rw_encoder_take(&encoder);
}

static void put_tensor_type(rw_encoder *encoder, const rw_onnx_info *info) {
    rw_put_integer(encoder, ONNX_TENSOR_TYPE_ELEM_TYPE, rw_onnx_dtype_code(info->dtype));
    if (info->shape.rank >= 0)
        RW_IN_FIELD (encoder, ONNX_TENSOR_TYPE_SHAPE)
            put_shape(encoder, &info->shape, (rw_bytes){0});
}

void rw_onnx_put_info(rw_encoder *encoder, uint32_t number, const rw_onnx_info *info) {
    RW_IN_FIELD (encoder, number) {
        rw_put_text(encoder, ONNX_INFO_NAME, info->name);
        rw_put_raw(encoder, info->fields);
        if (!info->fields.size && rw_onnx_dtype_code(info->dtype))
            RW_IN_FIELD (encoder, ONNX_INFO_TYPE)
                RW_IN_FIELD (encoder, ONNX_TYPE_TENSOR_TYPE)
                    put_tensor_type(encoder, info);
    }
}
