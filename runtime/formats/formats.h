// The formats of graphs. Each reads into `decoder->module`, or writes all of `path`, or unwinds.
// A NULL path means memory: the bytes come from `decoder->file`, or stay in the encoder.
#pragma once

#include "formats/protobuf/encoder.h"

typedef void rw_format_reader(rw_decoder *decoder, const char *path,
                              const rw_load_options *options);
typedef void rw_format_writer(rw_encoder *encoder, rw_graph *graph, const char *path);

rw_format_reader rw_read_graphdef, rw_read_text_graphdef, rw_read_saved_model, rw_read_onnx;
rw_format_writer rw_write_graphdef, rw_write_text_graphdef, rw_write_saved_model, rw_write_onnx;

// If the model would take more than `largest` bytes, its weights go to a file beside it.
void rw_write_onnx_within(rw_encoder *encoder, rw_graph *graph, const char *path, size_t largest);

bool rw_looks_like_text(rw_bytes bytes);

// Makes the file the decoder's, and adds to the allowance for it. Rejects an empty one.
void rw_decoder_open(rw_decoder *decoder, const char *path);

// Writes what is left of a message to the output, if there is one. Refuses a message that is too
// long to be read again.
void rw_encoder_finish(rw_encoder *encoder);
