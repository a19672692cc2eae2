// Paths, and reading files. These unwind on failure, and their arena closes what they open.
#pragma once

#include "graph/arena.h"

#include <rwc/attr.h>

typedef struct rw_file {
    rw_bytes bytes;
    int descriptor; // -1 if the bytes are not a mapping.
} rw_file;

// Maps a file, or reads all of a pipe. A message leaves it to the caller to name the path.
rw_file rw_file_open(rw_arena *arena, const char *path);

// Copies bytes. A large part of the file bypasses the mapping, and so is resident only once.
void rw_file_copy(rw_arena *arena, const rw_file *file, rw_bytes part, void *destination);

// The folder that holds `path`, and the rest of it.
const char *rw_path_folder(rw_arena *arena, const char *path);
const char *rw_path_name(const char *path);

const char *rw_path_real(rw_arena *arena, const char *path); // With all links followed.

// The real path of a regular file that `model` names relative to its folder. Unwinds if that, with
// all links followed, is outside the folder. A `model` that ends in a slash is the folder itself.
const char *rw_path_inside(rw_arena *arena, const char *model, const char *relative);

// Unwinds with RW_SYSTEM and the text of errno.
_Noreturn void rw_unwind_errno(rw_arena *arena, const char *action);
