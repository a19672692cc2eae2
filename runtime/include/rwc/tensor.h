// Dense tensors, and the .npy files that hold them.
#ifndef RWC_TENSOR_H
#define RWC_TENSOR_H

#include <rwc/base.h>

RW_BEGIN_DECLARATIONS

typedef enum rw_dtype {
    RW_UNKNOWN_DTYPE,
    RW_F32,
    RW_F64,
    RW_F16,
    RW_BF16,
    RW_I8,
    RW_I16,
    RW_I32,
    RW_I64,
    RW_U8,
    RW_U16,
    RW_U32,
    RW_U64,
    RW_BOOL, // One byte, 0 or 1.
    RW_C64,
    RW_C128,
    RW_STRING,
    // A type that librwc only carries along is RW_FOREIGN plus its number in the file's format.
    RW_FOREIGN = 256,
    RW_LAST_FOREIGN = 0x7fffffff,
} rw_dtype;

enum { RW_MAX_RANK = 12 };

// A view of row-major data, which the tensor does not own.
typedef struct rw_tensor {
    rw_dtype dtype;
    int rank;
    int64_t sizes[RW_MAX_RANK];
    void *data;
} rw_tensor;

// The name in the rule language, such as "f32".
RW_API const char *rw_dtype_name(rw_dtype dtype);

// Bytes in an element; 0 for strings and for foreign and unknown types.
RW_API size_t rw_dtype_size(rw_dtype dtype);

RW_API int64_t rw_tensor_count(const rw_tensor *tensor);
RW_API size_t rw_tensor_bytes(const rw_tensor *tensor);

// Element `index` of a real, integer or boolean tensor, converted as a cast would.
RW_API double rw_tensor_real(const rw_tensor *tensor, int64_t index);
RW_API int64_t rw_tensor_integer(const rw_tensor *tensor, int64_t index);
RW_API void rw_tensor_set_real(rw_tensor *tensor, int64_t index, double value);
RW_API void rw_tensor_set_integer(rw_tensor *tensor, int64_t index, int64_t value);

// Short text by value, for messages.
typedef struct rw_text {
    char text[288];
} rw_text;

// Such as "f32[1,224,224,3]". A negative size reads "?", and a negative rank "[...]".
RW_API rw_text rw_tensor_type_text(const rw_tensor *tensor);

// These two return a tensor with data of its own, which rw_tensor_free releases. New data is zero.
RW_API rw_tensor *rw_tensor_create(rw_dtype dtype, int rank, const int64_t *sizes, rw_error *error);
RW_API rw_tensor *rw_tensor_load(const char *npy_path, rw_error *error);
RW_API void rw_tensor_free(rw_tensor *tensor);

RW_API bool rw_tensor_save(const rw_tensor *tensor, const char *npy_path, rw_error *error);

// The same for a .npy file's bytes in memory. free() releases those that are saved.
RW_API rw_tensor *rw_tensor_load_bytes(const void *npy, size_t size, rw_error *error);
RW_API void *rw_tensor_save_bytes(const rw_tensor *tensor, size_t *size, rw_error *error);

RW_END_DECLARATIONS

#endif
