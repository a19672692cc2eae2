// The files of a SavedModel beside its graph, and writing its folder.
#include "formats/formats.h"
#include "formats/saved_model/saved_model.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const rw_companion *find_companion(rw_companions companions, const char *path) {
    for (size_t i = 0; i < companions.count; i++)
        if (!strcmp(companions.items[i].path, path))
            return &companions.items[i];
    return NULL;
}

// ---- Reading

static void add_file(rw_decoder *decoder, rw_saved_model *model, const char *model_path,
                     const char *relative) {
    decoder->place.file = rw_bytes_of(relative);
    rw_arena *arena = rw_arena_child(decoder->arena);
    rw_bytes contents = rw_file_open(arena, rw_path_inside(arena, model_path, relative)).bytes;
    RW_PUSH(decoder->module->arena, model->companions,
            (rw_companion){rw_keep_text(decoder, decoder->place.file),
                           rw_keep_bytes(decoder, contents)});
    rw_arena_free(arena);
    decoder->place.file = (rw_bytes){0};
}

void rw_keep_file(rw_decoder *decoder, rw_saved_model *model, const char *model_path,
                  const char *relative) {
    if (!find_companion(model->companions, relative))
        add_file(decoder, model, model_path, relative);
}

static void close_listing(void *listing) {
    closedir(listing);
}

void rw_keep_folder(rw_decoder *decoder, rw_saved_model *model, const char *model_path,
                    const char *relative) {
    rw_arena *arena = rw_arena_child(decoder->arena);
    const char *path = rw_format(arena, "%s/%s", rw_path_folder(arena, model_path), relative);
    DIR *listing = opendir(path);
    if (!listing && errno != ENOENT && errno != ENOTDIR)
        rw_unwind_errno(arena, rw_format(arena, "list %s", relative));
    if (listing)
        rw_arena_defer(arena, close_listing, listing);
    rw_decoder_descend(decoder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
            continue;
        const char *inner = rw_format(decoder->arena, "%s/%s", relative, entry->d_name);
        struct stat status;
        if (!lstat(rw_format(arena, "%s/%s", path, entry->d_name), &status) &&
            S_ISDIR(status.st_mode))
            rw_keep_folder(decoder, model, model_path, inner);
        else
            add_file(decoder, model, model_path, inner);
    }
    rw_decoder_ascend(decoder);
    rw_arena_free(arena);
}

// ---- Writing

typedef struct folder {
    rw_arena *arena;
    rw_outputs *outputs;
    const char *path;
    bool is_temporary;
} folder;

static void remove_path(void *path) {
    remove(path);
}

// In a temporary folder it is removed in the end, unless the folder has been renamed by then.
static const char *path_in(const folder *folder, const char *name) {
    char *path = rw_format(folder->arena, "%s/%s", folder->path, name);
    if (folder->is_temporary)
        rw_arena_defer(folder->arena, remove_path, path);
    return path;
}

static bool exists(const char *path) {
    return !access(path, F_OK);
}

static void remove_if_empty(void *path) {
    rmdir(path);
}

static void make_folder(const folder *parent, const char *name) {
    char *path = rw_format(parent->arena, "%s/%s", parent->path, name);
    if (exists(path))
        return;
    rw_arena_defer(parent->arena, remove_if_empty, path);
    if (mkdir(path, ACCESSPERMS))
        rw_unwind_errno(parent->arena, "create it");
}

static void write_files(rw_encoder *encoder, rw_companions companions, const folder *folder) {
    for (size_t i = 0; i < companions.count; i++) {
        const rw_companion *file = &companions.items[i];
        for (const char *slash = file->path; (slash = strchr(slash, '/')); slash++)
            make_folder(folder,
                        rw_copy_text(encoder->arena, file->path, (size_t)(slash - file->path)));
        rw_output *output = rw_output_open(folder->outputs, path_in(folder, file->path));
        rw_output_write(output, file->contents.data, file->contents.size);
        rw_output_close(output);
    }
    encoder->output = rw_output_open(folder->outputs, path_in(folder, RW_SAVED_MODEL_FILE));
    rw_encoder_finish(encoder);
    rw_outputs_commit(folder->outputs);
}

static bool count_meta_graphs(rw_arena *arena, const char *path, size_t *count) {
    rw_decoder decoder = {.arena = arena};
    *count = (size_t)rw_count_fields(&decoder, rw_file_open(arena, path).bytes,
                                     TF_SAVED_MODEL_META_GRAPHS);
    return true;
}

// What the model in the folder has and the new one lacks, or NULL.
static const char *find_loss(const folder *folder, const rw_saved_model *model,
                             rw_companions companions) {
    rw_arena *arena = folder->arena;
    const char *index_path = path_in(folder, RW_CHECKPOINT_INDEX);
    if (exists(index_path)) {
        rw_bytes index = rw_file_open(arena, index_path).bytes;
        const rw_companion *next = find_companion(companions, RW_CHECKPOINT_INDEX);
        if (!rw_bytes_equal(index, rw_make_empty_checkpoint(arena).index.contents) &&
            !(next && rw_bytes_equal(index, next->contents)))
            return "variables";
    }
    size_t count = 0;
    rw_error error;
    if (RW_TRY(arena, &error,
               count_meta_graphs(arena, path_in(folder, RW_SAVED_MODEL_FILE), &count))) {
        if (count > 1 + model->other_meta_graphs.count)
            return "other meta graphs";
    } else if (error.status == RW_NO_MEMORY) {
        rw_unwind(arena, error.status, "%s", error.message);
    }
    bool is_source =
        model->fuller_folder && !strcmp(model->fuller_folder, rw_path_real(arena, folder->path));
    return is_source ? "other signatures" : NULL;
}

static void write_over(rw_encoder *encoder, const rw_saved_model *model, rw_companions companions,
                       const folder *folder) {
    bool held_model = exists(path_in(folder, RW_SAVED_MODEL_FILE));
    const char *loss = find_loss(folder, model, companions);
    if (loss)
        rw_unwind(encoder->arena, RW_INVALID,
                  "saving here would destroy the %s of the model in this folder; choose another",
                  loss);
    // These described the model that was here. Other files are the user's.
    const char *stale[] = {path_in(folder, "fingerprint.pb"), path_in(folder, RW_CHECKPOINT_INDEX),
                           path_in(folder, RW_CHECKPOINT_SOLE_SHARD)};
    bool loses_checkpoint = exists(stale[1]) && !find_companion(companions, RW_CHECKPOINT_INDEX);
    write_files(encoder, companions, folder);
    for (size_t i = 0; held_model && i < (loses_checkpoint ? RW_COUNT(stale) : 1); i++)
        remove(stale[i]);
}

void rw_write_model_folder(rw_encoder *encoder, const rw_saved_model *model,
                           rw_companions companions, const char *path) {
    rw_outputs *outputs = rw_outputs_new(encoder->arena);
    if (exists(path)) {
        write_over(encoder, model, companions, &(folder){encoder->arena, outputs, path, false});
        return;
    }
    char *bare = rw_format(encoder->arena, "%s", path);
    for (size_t end = strlen(bare); end > 1 && bare[end - 1] == '/';)
        bare[--end] = '\0';
    rw_output_folder staged = rw_outputs_name_folder(outputs, bare);
    folder fresh = {encoder->arena, outputs, staged.temporary, true};
    make_folder(&fresh, "");
    write_files(encoder, companions, &fresh);
    rw_outputs_commit_folder(outputs, staged);
}
