// Writing files. These unwind on failure, and freeing their arena takes back all that is not
// committed.
#pragma once

#include "graph/arena.h"

// The files of one save. Nothing appears at their paths until all are written.
typedef struct rw_outputs rw_outputs;
typedef struct rw_output rw_output;

rw_outputs *rw_outputs_new(rw_arena *arena);

// A free name beside `path`, for something that will be renamed to it. From here on, an interrupt
// that would end the process makes the save fail, and takes effect once the arena is freed.
const char *rw_outputs_temporary(rw_outputs *outputs, const char *path);

rw_output *rw_output_open(rw_outputs *outputs, const char *path);
void rw_output_reserve(rw_output *output, size_t offset, size_t size); // Only a hint.
void rw_output_write(rw_output *output, const void *data, size_t size);
void rw_output_close(rw_output *output); // Committing does this too.

// Sends its list of names to the disk, where the file system can.
void rw_sync_folder(const char *path);

// Puts the files in their places, in the order of their opening.
void rw_outputs_commit(rw_outputs *outputs);
