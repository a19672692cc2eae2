// Loading and saving a graph, in the format that its path names or its bytes have.
#include "formats/formats.h"
#include "ops/dialects.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

typedef struct format {
    const char *extension;
    const rw_dialect *dialect;
    rw_format_reader *read;
    rw_format_writer *write;
} format;

static const format formats[] = {
    [RW_GRAPHDEF_FORMAT] = {".pb", &rw_tensorflow, rw_read_graphdef, rw_write_graphdef},
    [RW_TEXT_GRAPHDEF_FORMAT] = {".pbtxt", &rw_tensorflow, rw_read_text_graphdef,
                                 rw_write_text_graphdef},
    [RW_ONNX_FORMAT] = {".onnx", &rw_onnx, rw_read_onnx, rw_write_onnx},
};

static const format saved_model = {"", &rw_tensorflow, rw_read_saved_model, rw_write_saved_model};

static const format *format_of(rw_arena *arena, const char *path) {
    const char *extension = strrchr(rw_path_name(path), '.');
    struct stat status;
    if (stat(path, &status) ? *path && !extension : S_ISDIR(status.st_mode))
        return &saved_model;
    for (size_t i = RW_ANY_FORMAT + 1; extension && i < RW_COUNT(formats); i++)
        if (!strcasecmp(extension, formats[i].extension))
            return &formats[i];
    rw_unwind(arena, RW_INVALID,
              "a graph is a .pb, .pbtxt or .onnx file, or a SavedModel's folder");
}

static const format *format_numbered(rw_arena *arena, rw_graph_format number) {
    if (number == RW_ANY_FORMAT || (size_t)number >= RW_COUNT(formats))
        rw_unwind(arena, RW_INVALID, "%d is not an rw_graph_format", (int)number);
    return &formats[number];
}

rw_graph_format rw_bytes_format(const void *data, size_t size) {
    // A ModelProto starts with its version, and a GraphDef has no number in that field.
    enum { VERSION_TAG = 1 << 3 | RW_VARINT };
    if (size && *(const char *)data == VERSION_TAG)
        return RW_ONNX_FORMAT;
    return rw_looks_like_text((rw_bytes){data, size}) ? RW_TEXT_GRAPHDEF_FORMAT
                                                      : RW_GRAPHDEF_FORMAT;
}

enum { BASE_ALLOWANCE = 256 << 20 };

void rw_decoder_open(rw_decoder *decoder, const char *path) {
    if (path)
        decoder->file = rw_file_open(decoder->arena, path);
    if (!decoder->file.bytes.size)
        RW_REJECT_FILE(decoder, "%s", path ? "the file is empty" : "there are no bytes to load");
    rw_decoder_allow(decoder, decoder->file.bytes.size);
}

void rw_encoder_finish(rw_encoder *encoder) {
    if (rw_encoder_size(encoder) > RW_MAX_MESSAGE)
        rw_unwind(encoder->arena, RW_INVALID,
                  "the graph is past the 2 GB that a protobuf can hold");
    if (encoder->output)
        rw_encoder_flush(encoder);
}

bool rw_looks_like_text(rw_bytes bytes) {
    enum { SAMPLE = 4096 };
    for (size_t i = 0; i < bytes.size && i < SAMPLE; i++)
        if ((uint8_t)bytes.data[i] < ' ' && (!bytes.data[i] || !strchr("\t\r\n", bytes.data[i])))
            return false;
    return true;
}

static void explain_failure(const rw_decoder *decoder, const char *path, rw_error *error) {
    static const char pointer[] = "version https://git-lfs";
    rw_bytes bytes = decoder->file.bytes;
    if (bytes.size > strlen(pointer) && !memcmp(bytes.data, pointer, strlen(pointer)))
        rw_fail(error, RW_INVALID, "it is a Git LFS pointer, not the model that it points to");
    else if (decoder->is_malformed && bytes.size && rw_looks_like_text(bytes))
        rw_fail(error, RW_INVALID, "it is text, not a binary protobuf%s",
                path ? "; a text GraphDef must be named .pbtxt" : "");
    else
        rw_fail_in_place(error, &decoder->place);
    if (error && error->status == RW_UNSUPPORTED && decoder->way_around) {
        rw_error cause = *error;
        rw_fail(error, RW_UNSUPPORTED, "%s; %s", cause.message, decoder->way_around);
    }
}

// A file, or else memory in a format.
typedef struct location {
    const char *path;
    rw_graph_format format;
} location;

static const format *format_at(rw_arena *arena, location where) {
    return where.path ? format_of(arena, where.path) : format_numbered(arena, where.format);
}

static bool decode(rw_decoder *decoder, rw_arena *arena, const rw_context *context, location where,
                   const rw_load_options *options) {
    decoder->arena = rw_arena_child(arena);
    const format *format = format_at(decoder->arena, where);
    decoder->module = rw_module_create(arena, context, format->dialect)->module;
    format->read(decoder, where.path, options ? options : &(rw_load_options){0});
    rw_arena_free(decoder->arena);
    return true;
}

static rw_graph *load(const rw_context *context, location where, rw_bytes bytes,
                      const rw_load_options *options, rw_error *error) {
    rw_arena *arena = rw_arena_create(error);
    rw_decoder decoder = {.file = {bytes, -1},
                          .allowance = BASE_ALLOWANCE,
                          .maps_weights = options && options->maps_weights};
    if (arena && RW_TRY(arena, error, decode(&decoder, arena, context, where, options)))
        return decoder.module->main;
    explain_failure(&decoder, where.path, error);
    if (where.path)
        rw_fail_within(error, "%s", where.path);
    rw_arena_free(arena);
    return NULL;
}

rw_graph *rw_graph_load(const rw_context *context, const char *path, const rw_load_options *options,
                        rw_error *error) {
    return load(context, (location){.path = path}, (rw_bytes){0}, options, error);
}

rw_graph *rw_graph_load_bytes(const rw_context *context, const void *data, size_t size,
                              rw_graph_format format, const rw_load_options *options,
                              rw_error *error) {
    location where = {.format = format ? format : rw_bytes_format(data, size)};
    return load(context, where, (rw_bytes){data, size}, options, error);
}

static bool encode(rw_encoder *encoder, rw_graph *graph, location where) {
    encoder->arena = rw_arena_child(graph->arena);
    const format *format = format_at(encoder->arena, where);
    const rw_dialect *own = graph->module->dialect;
    if (own != &rw_tensorflow && own != &rw_onnx)
        rw_unwind(encoder->arena, RW_INVALID, "no format holds a graph of the dialect `%s`",
                  own->name);
    if (format->dialect != own)
        rw_unwind(encoder->arena, RW_INVALID, "%s",
                  format->dialect == &rw_onnx ? "a TensorFlow graph cannot be saved as ONNX"
                                              : "an ONNX model can only be saved as .onnx");
    format->write(encoder, graph, where.path);
    return true;
}

bool rw_graph_save(rw_graph *graph, const char *path, rw_error *error) {
    rw_encoder encoder = {0};
    bool saved = RW_TRY(graph->arena, error, encode(&encoder, graph, (location){.path = path}));
    if (!saved) {
        rw_fail_in_place(error, &encoder.place);
        rw_fail_within(error, "%s", path);
    }
    rw_arena_free(encoder.arena);
    return saved;
}

static char *copy_out(const rw_encoder *encoder, size_t *size) {
    size_t length = rw_encoder_size(encoder);
    char *copy = malloc(length + 1);
    if (!copy)
        rw_out_of_memory(encoder->arena, (double)length);
    rw_encoder_copy(encoder, copy);
    copy[length] = '\0';
    *size = length;
    return copy;
}

void *rw_graph_save_bytes(rw_graph *graph, rw_graph_format format, size_t *size, rw_error *error) {
    if (format == RW_ANY_FORMAT)
        format = graph->module->dialect == &rw_onnx ? RW_ONNX_FORMAT : RW_GRAPHDEF_FORMAT;
    rw_encoder encoder = {0};
    char *bytes = NULL;
    bool saved = RW_TRY(graph->arena, error,
                        encode(&encoder, graph, (location){.format = format}) &&
                            (bytes = copy_out(&encoder, size)));
    if (!saved)
        rw_fail_in_place(error, &encoder.place);
    rw_arena_free(encoder.arena);
    return saved ? bytes : NULL;
}
