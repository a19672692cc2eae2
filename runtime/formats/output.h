// Staged files on an arena. These unwind on failure, and freeing the arena takes back all that is
// not committed.
#pragma once

#include "graph/arena.h"

// The files of one save. Nothing appears at their paths until all are written.
typedef struct rw_outputs rw_outputs;
typedef struct rw_output rw_output;

rw_outputs *rw_outputs_new(rw_arena *arena);

// A new folder is filled under a temporary name. From its naming on, or from the opening of a file,
// an interrupt that would end the process makes the save fail, and waits until the arena is freed.
typedef struct rw_output_folder {
    const char *path, *temporary;
} rw_output_folder;
rw_output_folder rw_outputs_name_folder(rw_outputs *outputs, const char *path);
void rw_outputs_commit_folder(rw_outputs *outputs, rw_output_folder folder);

rw_output *rw_output_open(rw_outputs *outputs, const char *path);
void rw_output_reserve(rw_output *output, size_t offset, size_t size); // Only a hint.
void rw_output_write(rw_output *output, const void *data, size_t size);
void rw_output_close(rw_output *output); // Committing does this too.

// Puts the files in their places, in the order of their opening.
void rw_outputs_commit(rw_outputs *outputs);
