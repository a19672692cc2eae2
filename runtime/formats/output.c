#include "formats/output.h"

#include "formats/file.h"
#include "io/staging.h"

#include <errno.h>
#include <rwc/graph.h>

struct rw_outputs {
    rw_arena *arena;
    RW_ARRAY(rw_output *) files;
    sigset_t held;
};

struct rw_output {
    rw_arena *arena;
    rw_staged_file file;
};

static void require(rw_arena *arena, bool done, const char *action) {
    if (!done && errno == EINTR)
        rw_unwind(arena, RW_SYSTEM, "saving was interrupted");
    if (!done)
        rw_unwind_errno(arena, action);
}

static void release_interrupts(void *held) {
    rw_release_interrupts(held);
}

rw_outputs *rw_outputs_new(rw_arena *arena) {
    rw_outputs *outputs = RW_NEW(arena, rw_outputs, 1);
    outputs->arena = arena;
    sigemptyset(&outputs->held);
    rw_arena_defer(arena, release_interrupts, &outputs->held);
    return outputs;
}

rw_output_folder rw_outputs_name_folder(rw_outputs *outputs, const char *path) {
    char *target = RW_NEW(outputs->arena, char, PATH_MAX);
    char *temporary = RW_NEW(outputs->arena, char, PATH_MAX);
    require(outputs->arena, rw_follow_links(path, target) && rw_name_temporary(target, temporary),
            "create it");
    rw_hold_interrupts(&outputs->held);
    return (rw_output_folder){target, temporary};
}

void rw_outputs_commit_folder(rw_outputs *outputs, rw_output_folder folder) {
    require(outputs->arena, rw_rename_durably(folder.temporary, folder.path), "create it");
}

static void discard(void *file) {
    rw_staged_discard(file);
}

rw_output *rw_output_open(rw_outputs *outputs, const char *path) {
    rw_arena *arena = outputs->arena;
    rw_output *output = RW_NEW(arena, rw_output, 1);
    output->arena = arena;
    output->file.descriptor = -1;
    rw_arena_defer(arena, discard, &output->file);
    RW_PUSH(arena, outputs->files, output);
    require(arena, rw_staged_open(&output->file, path, &outputs->held), "create it");
    return output;
}

void rw_output_reserve(rw_output *output, size_t offset, size_t size) {
    rw_staged_reserve(&output->file, offset, size);
}

void rw_output_write(rw_output *output, const void *data, size_t size) {
    require(output->arena, rw_staged_write(&output->file, data, size), "write it");
}

void rw_output_close(rw_output *output) {
    require(output->arena, rw_staged_close(&output->file), "write it");
}

void rw_outputs_commit(rw_outputs *outputs) {
    for (size_t i = 0; i < outputs->files.count; i++)
        rw_output_close(outputs->files.items[i]);
    require(outputs->arena, rw_check_interrupts(&outputs->held), "write it");
    for (size_t i = 0; i < outputs->files.count; i++)
        require(outputs->arena, rw_staged_commit(&outputs->files.items[i]->file), "write it");
}

static bool save_bytes(rw_arena *arena, const void *data, size_t size, const char *path) {
    rw_outputs *outputs = rw_outputs_new(arena);
    rw_output_write(rw_output_open(outputs, path), data, size);
    rw_outputs_commit(outputs);
    return true;
}

bool rw_bytes_save(const void *data, size_t size, const char *path, rw_error *error) {
    rw_arena *arena = rw_arena_create(error);
    bool saved = arena && RW_TRY(arena, error, save_bytes(arena, data, size, path));
    rw_arena_free(arena);
    return saved || rw_fail_within(error, "%s", path);
}
