// Tensors whose data is in a file beside the model. A model names that file itself, so it is read
// only if it really lies inside the model's folder.
#include "formats/onnx/onnx.h"

#include <stdlib.h>
#include <sys/stat.h>

static const char *entry_value(rw_decoder *decoder, rw_bytes tensor, const char *key) {
    const char *value = NULL;
    RW_EACH_FIELD (field, decoder, tensor) {
        if (field.number != ONNX_TENSOR_EXTERNAL_DATA)
            continue;
        const RwOnnx__Entry *entry =
            rw_unpack(decoder, decoder->arena, &rw_onnx__entry__descriptor, field.payload);
        if (entry->key && !strcmp(entry->key, key))
            value = entry->value;
    }
    return value;
}

static size_t entry_number(rw_decoder *decoder, rw_bytes tensor, const char *key, size_t absent) {
    const char *text = entry_value(decoder, tensor, key);
    if (!text)
        return absent;
    if (!*text || text[strspn(text, "0123456789")])
        RW_REJECT_FILE(decoder, "the %s of its external data, `%s`, is no number", key, text);
    return strtoull(text, NULL, 10);
}

static void open_data(rw_onnx_reader *reader, const char *location) {
    rw_decoder *decoder = reader->decoder;
    if (!reader->path)
        RW_REJECT_FILE(decoder,
                       "its data is in the file %s, and a model in memory has no folder; load the "
                       "model from its path, or name the folder of its data",
                       location);
    rw_arena_free(reader->data_arena);
    rw_arena *arena = reader->data_arena = rw_arena_child(decoder->arena);
    decoder->place.file = rw_bytes_of(location);
    const char *path = rw_path_inside(arena, reader->path, location);
    reader->data_file = rw_file_open(arena, path);
    reader->data_location = location;
    decoder->place.file = (rw_bytes){0};
    path = rw_keep_text(decoder, rw_bytes_of(path));
    if (!rw_pointer_set_add(&reader->data_paths, decoder->arena, path))
        return;
    rw_decoder_allow(decoder, reader->data_file.bytes.size);
    RW_PUSH(decoder->module->arena, ((rw_onnx_origin *)decoder->module->origin)->data_paths, path);
}

rw_bytes rw_onnx_external_data(rw_onnx_reader *reader, rw_bytes tensor, size_t size) {
    rw_decoder *decoder = reader->decoder;
    const char *location = entry_value(decoder, tensor, "location");
    if (!location)
        RW_REJECT_FILE(decoder, "its external data has no location");
    if (!reader->data_location || strcmp(reader->data_location, location) != 0)
        open_data(reader, location);
    rw_bytes file = reader->data_file.bytes;
    size_t offset = entry_number(decoder, tensor, "offset", 0);
    size_t length = entry_number(decoder, tensor, "length", 0);
    if (!length)
        length = size != SIZE_MAX ? size : offset < file.size ? file.size - offset : 0;
    if (offset > file.size || length > file.size - offset)
        RW_REJECT_FILE(decoder,
                       "%s is truncated: it has %zu bytes, and the data is %zu from %zu on",
                       location, file.size, length, offset);
    if (!rw_decoder_afford(decoder, length))
        RW_REJECT_FILE(decoder, "too many tensors have the same external data");
    return (rw_bytes){file.data + offset, length};
}

static void put_entry(rw_encoder *encoder, const char *key, const char *value) {
    RW_IN_FIELD (encoder, ONNX_TENSOR_EXTERNAL_DATA) {
        rw_put_text(encoder, ONNX_ENTRY_KEY, key);
        rw_put_text(encoder, ONNX_ENTRY_VALUE, value);
    }
}

void rw_onnx_put_external_data(rw_onnx_writer *writer, rw_bytes data) {
    // Whole pages, so that a runtime can map each tensor.
    static const char page[4096];
    rw_arena *arena = writer->encoder->arena;
    rw_put_raw(writer->data, (rw_bytes){page, (0 - rw_encoder_size(writer->data)) % sizeof page});
    put_entry(writer->encoder, "location", writer->data_location);
    put_entry(writer->encoder, "offset", rw_format(arena, "%zu", rw_encoder_size(writer->data)));
    put_entry(writer->encoder, "length", rw_format(arena, "%zu", data.size));
    rw_put_lent(writer->data, data);
}

void rw_onnx_spare_data(rw_arena *arena, const rw_onnx_origin *origin, const char *path) {
    struct stat target, data;
    if (!origin->data_paths.count || stat(path, &target))
        return;
    for (size_t i = 0; i < origin->data_paths.count; i++)
        if (!stat(origin->data_paths.items[i], &data) && data.st_dev == target.st_dev &&
            data.st_ino == target.st_ino)
            rw_unwind(arena, RW_INVALID, "it holds the weights of the model that was loaded");
}

// Any other model may read a data file, so none is ever replaced.
const char *rw_onnx_data_path(const rw_encoder *data, const char *model_path, bool *is_there) {
    for (int number = 0;; number++) {
        const char *path = number ? rw_format(data->arena, "%s.%d.data", model_path, number)
                                  : rw_format(data->arena, "%s.data", model_path);
        struct stat status;
        *is_there = !lstat(path, &status);
        if (!*is_there)
            return path;
        if (!S_ISREG(status.st_mode) || (size_t)status.st_size != rw_encoder_size(data))
            continue;
        rw_arena *arena = rw_arena_child(data->arena);
        bool is_same = rw_encoder_holds(data, rw_file_open(arena, path).bytes);
        rw_arena_free(arena);
        if (is_same)
            return path;
    }
}
