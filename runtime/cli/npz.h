// NumPy's .npz files: zip archives with a .npy file for each tensor.
#pragma once

#include <glib.h>
#include <rwc/tensor.h>

typedef struct named_tensor {
    char *name;
    rw_tensor *tensor;
} named_tensor;

// An empty array of those, which frees their names and tensors.
GArray *named_tensors_new(void);

bool is_npz_path(const char *path);

// The tensors in the file's order, or NULL. With a `wanted` name, just that one, or the only one.
GArray *load_npz(const char *path, const char *wanted, rw_error *error);

// Writes all of the file or none of it, uncompressed, as numpy.savez does.
bool save_npz(const char *path, const named_tensor *tensors, size_t count, rw_error *error);
