#include "formats/protobuf/elements.h"

#include "graph/compact.h"

rw_dtype rw_dtype_decode(const rw_dtype_codes codes, uint64_t code) {
    for (rw_dtype dtype = RW_UNKNOWN_DTYPE; dtype <= RW_STRING; dtype++)
        if ((uint64_t)codes[dtype].code == code)
            return dtype;
    return code < RW_LAST_FOREIGN - RW_FOREIGN ? (rw_dtype)(RW_FOREIGN + code) : RW_LAST_FOREIGN;
}

int rw_dtype_encode(const rw_dtype_codes codes, rw_dtype dtype) {
    return dtype <= RW_STRING ? codes[dtype].code : (int)dtype - RW_FOREIGN;
}

size_t rw_dtype_part_size(rw_dtype dtype) {
    return rw_dtype_size(dtype) / (dtype == RW_C64 || dtype == RW_C128 ? 2 : 1);
}

void rw_normalize_booleans(rw_tensor *tensor) {
    uint8_t *values = tensor->data;
    for (int64_t i = 0, count = tensor->dtype == RW_BOOL ? rw_tensor_count(tensor) : 0; i < count;
         i++)
        values[i] = values[i] != 0;
}

static size_t checked_bytes(rw_decoder *decoder, const rw_tensor *header) {
    if (rw_count_sizes(header->rank, header->sizes) < 0)
        RW_REJECT_FILE(decoder, "the tensor's shape %s has a negative size or too many elements",
                       rw_tensor_type_text(header).text);
    return rw_tensor_bytes(header);
}

static rw_tensor *allocate(rw_decoder *decoder, const rw_tensor *header) {
    return rw_graph_tensor(decoder->module->main, header->dtype, header->rank, header->sizes);
}

static rw_tensor *without_data(rw_decoder *decoder, const rw_tensor *header) {
    return rw_duplicate(decoder->module->arena, header, 1, sizeof *header);
}

rw_tensor *rw_read_raw_elements(rw_decoder *decoder, const rw_tensor *header, const rw_file *file,
                                rw_bytes bytes) {
    size_t size = checked_bytes(decoder, header);
    if (bytes.size != size)
        RW_REJECT_FILE(decoder,
                       "the tensor's size contradicts its shape: %s takes %zu bytes, not %zu",
                       rw_tensor_type_text(header).text, size, bytes.size);
    size_t offset = (uintptr_t)bytes.data - (uintptr_t)file->bytes.data;
    rw_tensor *tensor = NULL;
    if (decoder->maps_weights && file->descriptor >= 0 && offset < file->bytes.size)
        tensor = rw_module_map_tensor(decoder->module, header, file->descriptor, offset);
    if (tensor)
        return tensor;
    tensor = allocate(decoder, header);
    rw_file_copy(decoder->arena, file, bytes, tensor->data);
    rw_normalize_booleans(tensor);
    return tensor;
}

static rw_wire_type listed_as(rw_dtype dtype) {
    if (dtype == RW_F32 || dtype == RW_C64)
        return RW_FIXED32;
    return dtype == RW_F64 || dtype == RW_C128 ? RW_FIXED64 : RW_VARINT;
}

static rw_tensor *read_list(rw_decoder *decoder, const rw_tensor *header,
                            const rw_elements *elements, size_t size) {
    rw_wire_type type = listed_as(header->dtype);
    size_t element = rw_dtype_size(header->dtype);
    size_t part = rw_dtype_part_size(header->dtype);
    size_t count =
        rw_read_numbers(decoder, elements->message, elements->list_field, type, NULL, 0, 0);
    size_t filled = count * part;
    if (filled > size || filled % element || (filled < size && !elements->may_repeat_last))
        RW_REJECT_FILE(decoder,
                       "the tensor's size contradicts its shape: %s takes %zu values, not %zu",
                       rw_tensor_type_text(header).text, size / part, count);
    bool stays_compact = size > RW_LARGEST_EXPANDED && size / 2 > filled;
    rw_compact *compact = NULL;
    if (stays_compact || !rw_decoder_afford(decoder, size - filled))
        compact =
            rw_compact_new(decoder->module->main, header, filled ? (int64_t)(filled / element) : 1);
    rw_tensor *tensor = compact ? &compact->start : allocate(decoder, header);
    if (size)
        memset(tensor->data, 0, element);
    rw_read_numbers(decoder, elements->message, elements->list_field, type, tensor->data, part,
                    count);
    rw_tensor_repeat_last(tensor, filled ? filled : element);
    rw_normalize_booleans(tensor);
    return compact ? &compact->whole : tensor;
}

rw_tensor *rw_read_elements(rw_decoder *decoder, const rw_tensor *header,
                            const rw_elements *elements, uint32_t *data_field) {
    size_t size = checked_bytes(decoder, header);
    *data_field = 0;
    if (!rw_dtype_size(header->dtype))
        return without_data(decoder, header);
    rw_field raw = elements->raw;
    if (!raw.payload.size) {
        // One packed run of floats is raw data too.
        raw = rw_find_field(decoder, elements->message, elements->list_field);
        if (!size || raw.payload.size != size || listed_as(header->dtype) == RW_VARINT ||
            rw_count_fields(decoder, elements->message, raw.number) > 1)
            return read_list(decoder, header, elements, size);
    }
    *data_field = raw.number;
    return rw_read_raw_elements(decoder, header, &decoder->file, raw.payload);
}

void rw_put_listed_elements(rw_encoder *encoder, uint32_t list_field, const rw_tensor *tensor,
                            int64_t count) {
    size_t part = rw_dtype_part_size(tensor->dtype);
    RW_IN_FIELD (encoder, list_field)
        for (size_t i = 0; i < (size_t)count * rw_dtype_size(tensor->dtype) / part; i++) {
            uint64_t bits = 0;
            memcpy(&bits, (const char *)tensor->data + i * part, part);
            if (rw_dtype_is_integer(tensor->dtype))
                bits = (uint64_t)rw_tensor_integer(tensor, (int64_t)i);
            rw_put_bare(encoder, listed_as(tensor->dtype), bits);
        }
}

const rw_encoding *rw_tensor_encoding(rw_encoder *encoder, const rw_attr *attr) {
    const rw_encoding *encoding = attr->origin;
    bool has_data = attr->tensor->data || !rw_tensor_count(attr->tensor);
    if (encoding && encoding->tensor &&
        (encoding->tensor == attr->tensor || (!has_data && !encoding->tensor->data)))
        return encoding;
    if (!has_data && !attr->is_compact)
        rw_unwind(encoder->arena, RW_INVALID, "a new tensor of type %s has no data to write",
                  rw_tensor_type_text(attr->tensor).text);
    return NULL;
}
