// Loading and saving a graph, in the format that its path names.
#include "formats/formats.h"

#include <strings.h>
#include <sys/stat.h>

typedef struct format {
    const char *extension;
    rw_flavor flavor;
    rw_format_reader *read;
    rw_format_writer *write;
} format;

static const format formats[] = {
    {".pb", RW_TENSORFLOW, rw_read_graphdef, rw_write_graphdef},
    {".pbtxt", RW_TENSORFLOW, rw_read_text_graphdef, rw_write_text_graphdef},
    {".onnx", RW_ONNX, rw_read_onnx, rw_write_onnx},
};

static const format saved_model = {"", RW_TENSORFLOW, rw_read_saved_model, rw_write_saved_model};

static const format *format_of(rw_arena *arena, const char *path) {
    const char *extension = strrchr(rw_path_name(path), '.');
    struct stat status;
    if (stat(path, &status) ? *path && !extension : S_ISDIR(status.st_mode))
        return &saved_model;
    for (size_t i = 0; extension && i < RW_COUNT(formats); i++)
        if (!strcasecmp(extension, formats[i].extension))
            return &formats[i];
    rw_unwind(arena, RW_INVALID,
              "a graph is a .pb, .pbtxt or .onnx file, or a SavedModel's folder");
}

enum { BASE_ALLOWANCE = 256 << 20 };

void rw_decoder_open(rw_decoder *decoder, const char *path) {
    decoder->file = rw_file_open(decoder->arena, path);
    if (!decoder->file.bytes.size)
        RW_REJECT_FILE(decoder, "the file is empty");
    rw_decoder_allow(decoder, decoder->file.bytes.size);
}

void rw_encoder_finish(rw_encoder *encoder) {
    if (rw_encoder_size(encoder) > RW_MAX_MESSAGE)
        rw_unwind(encoder->arena, RW_INVALID,
                  "the graph is past the 2 GB that a protobuf can hold");
    rw_encoder_flush(encoder);
}

bool rw_looks_like_text(rw_bytes bytes) {
    enum { SAMPLE = 4096 };
    for (size_t i = 0; i < bytes.size && i < SAMPLE; i++)
        if ((uint8_t)bytes.data[i] < ' ' && (!bytes.data[i] || !strchr("\t\r\n", bytes.data[i])))
            return false;
    return true;
}

static void explain_failure(const rw_decoder *decoder, rw_error *error) {
    static const char pointer[] = "version https://git-lfs";
    rw_bytes bytes = decoder->file.bytes;
    if (bytes.size > strlen(pointer) && !memcmp(bytes.data, pointer, strlen(pointer)))
        rw_fail(error, RW_INVALID, "it is a Git LFS pointer, not the model that it points to");
    else if (decoder->is_malformed && bytes.size && rw_looks_like_text(bytes))
        rw_fail(error, RW_INVALID,
                "it is text, not a binary protobuf; a text GraphDef must be named .pbtxt");
    else
        rw_fail_in_place(error, &decoder->place);
    if (error && error->status == RW_UNSUPPORTED && decoder->way_around) {
        rw_error cause = *error;
        rw_fail(error, RW_UNSUPPORTED, "%s; %s", cause.message, decoder->way_around);
    }
}

static bool load(rw_decoder *decoder, rw_arena *arena, const rw_context *context, const char *path,
                 const rw_load_options *options) {
    decoder->arena = rw_arena_child(arena);
    const format *format = format_of(decoder->arena, path);
    decoder->module = rw_module_create(arena, context, format->flavor)->module;
    format->read(decoder, path, options ? options : &(rw_load_options){0});
    rw_arena_free(decoder->arena);
    return true;
}

rw_graph *rw_graph_load(const rw_context *context, const char *path, const rw_load_options *options,
                        rw_error *error) {
    rw_arena *arena = rw_arena_create(error);
    rw_decoder decoder = {.allowance = BASE_ALLOWANCE,
                          .maps_weights = options && options->maps_weights};
    if (arena && RW_TRY(arena, error, load(&decoder, arena, context, path, options)))
        return decoder.module->main;
    explain_failure(&decoder, error);
    rw_fail_within(error, "%s", path);
    rw_arena_free(arena);
    return NULL;
}

static bool save(rw_encoder *encoder, rw_graph *graph, const char *path) {
    encoder->arena = rw_arena_child(graph->arena);
    const format *format = format_of(encoder->arena, path);
    if (format->flavor != graph->module->flavor)
        rw_unwind(encoder->arena, RW_INVALID, "%s",
                  format->flavor == RW_ONNX ? "a TensorFlow graph cannot be saved as ONNX"
                                            : "an ONNX model can only be saved as .onnx");
    format->write(encoder, graph, path);
    return true;
}

bool rw_graph_save(rw_graph *graph, const char *path, rw_error *error) {
    rw_encoder encoder = {0};
    bool saved = RW_TRY(graph->arena, error, save(&encoder, graph, path));
    if (!saved) {
        rw_fail_in_place(error, &encoder.place);
        rw_fail_within(error, "%s", path);
    }
    rw_arena_free(encoder.arena);
    return saved;
}
