// NumPy's .npy files: a magic number, a version, a Python dictionary, and the data.
#include "formats/protobuf/elements.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1, DATA_ALIGNMENT = 64 };

// NumPy has no bfloat16, and saves ml_dtypes' as two bytes of no type.
static const char *const descriptions[] = {
    [RW_F32] = "f4", [RW_F64] = "f8", [RW_F16] = "f2",  [RW_BF16] = "V2", [RW_I8] = "i1",
    [RW_I16] = "i2", [RW_I32] = "i4", [RW_I64] = "i8",  [RW_U8] = "u1",   [RW_U16] = "u2",
    [RW_U32] = "u4", [RW_U64] = "u8", [RW_BOOL] = "b1", [RW_C64] = "c8",  [RW_C128] = "c16",
};

typedef struct npy_header {
    rw_tensor type;
    bool is_big_endian, is_fortran;
    rw_bytes data;
} npy_header;

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t\r\n");
}

// What follows `'key':` in the dictionary.
static const char *value_of(rw_arena *arena, const char *dictionary, const char *key) {
    const char *found = strstr(dictionary, key);
    if (found && strspn(found + strlen(key), "'\"") == 1) {
        const char *colon = skip_spaces(found + strlen(key) + 1);
        if (*colon == ':')
            return skip_spaces(colon + 1);
    }
    rw_unwind(arena, RW_INVALID, "the .npy header is corrupt: it has no `%s`", key);
}

static void parse_description(rw_arena *arena, const char *text, npy_header *header) {
    if (*text != '\'' && *text != '"')
        rw_unwind(arena, RW_INVALID, "it holds records, not numbers");
    rw_bytes whole = {text + 1, strcspn(text + 1, "'\"")};
    size_t order = strspn(whole.data, "<>|=") == 1;
    header->is_big_endian = *whole.data == '>';
    for (rw_dtype dtype = RW_F32; dtype <= RW_C128; dtype++)
        if (rw_bytes_are((rw_bytes){whole.data + order, whole.size - order}, descriptions[dtype]))
            header->type.dtype = dtype;
    if (!header->type.dtype)
        rw_unwind(arena, RW_INVALID, "its dtype `%.*s` is not one of a tensor's", RW_SHOW(whole));
}

static void parse_shape(rw_arena *arena, const char *text, rw_tensor *type) {
    bool opened = *text == '(';
    while (opened && *(text = skip_spaces(text + 1)) >= '0' && *text <= '9') {
        if (type->rank == RW_MAX_RANK)
            rw_unwind(arena, RW_INVALID, "its rank is more than %d", RW_MAX_RANK);
        char *end;
        type->sizes[type->rank++] = strtoll(text, &end, 10);
        text = skip_spaces(end + (*end == 'L')); // Python 2 wrote long integers so.
        if (*text != ',')
            break;
    }
    if (!opened || *text != ')' || rw_count_sizes(type->rank, type->sizes) < 0)
        rw_unwind(arena, RW_INVALID, "the .npy header is corrupt: its shape is not valid");
}

static npy_header parse_header(rw_arena *arena, rw_bytes file) {
    if (file.size < MAGIC_SIZE + 2 || memcmp(file.data, magic, MAGIC_SIZE) != 0)
        rw_unwind(arena, RW_INVALID, "it is not a .npy file%s",
                  file.size >= 2 && !memcmp(file.data, "PK", 2) ? " but an archive, like .npz"
                                                                : "");
    int version = (uint8_t)file.data[MAGIC_SIZE];
    if (version < 1 || version > 3)
        rw_unwind(arena, RW_INVALID, "version %d of the .npy format is not known", version);
    size_t width = version == 1 ? 2 : 4, start = MAGIC_SIZE + 2 + width, length = 0;
    if (file.size >= start)
        memcpy(&length, file.data + start - width, width);
    if (file.size < start + length)
        rw_unwind(arena, RW_INVALID, "the file is truncated, in its header");
    const char *dictionary = rw_copy_text(arena, file.data + start, length);
    npy_header header = {.data = {file.data + start + length, file.size - start - length}};
    parse_description(arena, value_of(arena, dictionary, "descr"), &header);
    parse_shape(arena, value_of(arena, dictionary, "shape"), &header.type);
    header.is_fortran = *value_of(arena, dictionary, "fortran_order") == 'T';
    size_t size = rw_tensor_bytes(&header.type);
    if (header.data.size < size)
        rw_unwind(arena, RW_INVALID, "the file is truncated: %s takes %zu bytes, but it has %zu",
                  rw_tensor_type_text(&header.type).text, size, header.data.size);
    header.data.size = size;
    return header;
}

static void copy_from_fortran(rw_tensor *tensor, const char *data) {
    size_t size = rw_dtype_size(tensor->dtype), strides[RW_MAX_RANK], stride = size, offset = 0;
    int64_t position[RW_MAX_RANK] = {0};
    for (int axis = 0; axis < tensor->rank; axis++) {
        strides[axis] = stride;
        stride *= (size_t)tensor->sizes[axis];
    }
    for (char *out = tensor->data, *end = out + stride; out < end; out += size) {
        memcpy(out, data + offset, size);
        for (int axis = tensor->rank - 1; axis >= 0; axis--) {
            offset += strides[axis];
            if (++position[axis] < tensor->sizes[axis])
                break;
            offset -= (size_t)position[axis] * strides[axis];
            position[axis] = 0;
        }
    }
}

static void swap_bytes(rw_tensor *tensor) {
    size_t size = rw_dtype_part_size(tensor->dtype);
    for (char *part = tensor->data, *end = part + rw_tensor_bytes(tensor); part < end; part += size)
        for (size_t i = 0; i < size / 2; i++) {
            char byte = part[i];
            part[i] = part[size - 1 - i];
            part[size - 1 - i] = byte;
        }
}

static bool decode(rw_arena *arena, rw_file file, rw_tensor **loaded, rw_error *error) {
    npy_header header = parse_header(arena, file.bytes);
    rw_tensor *tensor = *loaded =
        rw_tensor_create(header.type.dtype, header.type.rank, header.type.sizes, error);
    if (!tensor)
        return false;
    if (header.is_fortran)
        copy_from_fortran(tensor, header.data.data);
    else
        rw_file_copy(arena, &file, header.data, tensor->data);
    if (header.is_big_endian)
        swap_bytes(tensor);
    rw_normalize_booleans(tensor);
    return true;
}

// From the file, or with no path from the bytes.
static rw_tensor *load(const char *path, rw_bytes bytes, rw_error *error) {
    rw_arena *arena = rw_arena_create(error);
    rw_tensor *tensor = NULL;
    if (arena && !RW_TRY(arena, error,
                         decode(arena, path ? rw_file_open(arena, path) : (rw_file){bytes, -1},
                                &tensor, error))) {
        if (path)
            rw_fail_within(error, "%s", path);
        rw_tensor_free(tensor);
        tensor = NULL;
    }
    rw_arena_free(arena);
    return tensor;
}

rw_tensor *rw_tensor_load(const char *npy_path, rw_error *error) {
    return load(npy_path, (rw_bytes){0}, error);
}

rw_tensor *rw_tensor_load_bytes(const void *npy, size_t size, rw_error *error) {
    return load(NULL, (rw_bytes){npy, size}, error);
}

static rw_bytes header_for(rw_arena *arena, const rw_tensor *tensor) {
    size_t size = rw_dtype_size(tensor->dtype);
    if (!size || tensor->rank < 0 || tensor->rank > RW_MAX_RANK ||
        rw_count_sizes(tensor->rank, tensor->sizes) < 0 ||
        (!tensor->data && rw_tensor_count(tensor)))
        rw_unwind(arena, RW_INVALID, "a .npy file holds only numbers, of a known shape");
    const char *shape = "";
    for (int axis = 0; axis < tensor->rank; axis++)
        shape = rw_format(arena, "%s%s%" PRId64, shape, axis ? ", " : "", tensor->sizes[axis]);
    const char *dictionary = rw_format(
        arena, "{'descr': '%c%s', 'fortran_order': False, 'shape': (%s%s), }",
        size == 1 ? '|' : '<', descriptions[tensor->dtype], shape, tensor->rank == 1 ? "," : "");
    size_t start = MAGIC_SIZE + 4;
    size_t end = (start + strlen(dictionary)) / DATA_ALIGNMENT * DATA_ALIGNMENT + DATA_ALIGNMENT;
    int length = (int)(end - start);
    const char *header = rw_format(arena, "%s%c%c%c%c%-*s\n", magic, 1, 0, length & 0xff,
                                   length >> 8, length - 1, dictionary);
    return (rw_bytes){header, end};
}

static bool save(rw_arena *arena, const rw_tensor *tensor, const char *path) {
    rw_bytes header = header_for(arena, tensor);
    rw_outputs *outputs = rw_outputs_new(arena);
    rw_output *output = rw_output_open(outputs, path);
    rw_output_write(output, header.data, header.size);
    rw_output_write(output, tensor->data, rw_tensor_bytes(tensor));
    rw_outputs_commit(outputs);
    return true;
}

bool rw_tensor_save(const rw_tensor *tensor, const char *npy_path, rw_error *error) {
    rw_arena *arena = rw_arena_create(error);
    bool saved = arena && RW_TRY(arena, error, save(arena, tensor, npy_path));
    rw_arena_free(arena);
    return saved || rw_fail_within(error, "%s", npy_path);
}

static char *encode(rw_arena *arena, const rw_tensor *tensor, size_t *size) {
    rw_bytes header = header_for(arena, tensor);
    size_t data_size = rw_tensor_bytes(tensor);
    char *bytes = malloc(header.size + data_size);
    if (!bytes)
        rw_out_of_memory(arena, (double)data_size);
    memcpy(bytes, header.data, header.size);
    if (data_size)
        memcpy(bytes + header.size, tensor->data, data_size);
    *size = header.size + data_size;
    return bytes;
}

void *rw_tensor_save_bytes(const rw_tensor *tensor, size_t *size, rw_error *error) {
    rw_arena *arena = rw_arena_create(error);
    char *bytes = NULL;
    bool saved = arena && RW_TRY(arena, error, bytes = encode(arena, tensor, size));
    rw_arena_free(arena);
    return saved ? bytes : NULL;
}
