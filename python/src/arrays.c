// Tensors as NumPy's arrays.
#include "extension.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

static const int type_numbers[RW_STRING] = {
    [RW_F32] = NPY_FLOAT32, [RW_F64] = NPY_FLOAT64,   [RW_F16] = NPY_FLOAT16,
    [RW_I8] = NPY_INT8,     [RW_I16] = NPY_INT16,     [RW_I32] = NPY_INT32,
    [RW_I64] = NPY_INT64,   [RW_U8] = NPY_UINT8,      [RW_U16] = NPY_UINT16,
    [RW_U32] = NPY_UINT32,  [RW_U64] = NPY_UINT64,    [RW_BOOL] = NPY_BOOL,
    [RW_BF16] = NPY_NOTYPE, [RW_C64] = NPY_COMPLEX64, [RW_C128] = NPY_COMPLEX128};

bool import_arrays(void) {
    return PyArray_ImportNumPyAPI() == 0;
}

// NumPy has no bfloat16. ml_dtypes adds it, under a number that varies.
static PyArray_Descr *bfloat16(void) {
    PyObject *module = PyImport_ImportModule("ml_dtypes");
    PyObject *type = module ? PyObject_GetAttrString(module, "bfloat16") : NULL;
    PyArray_Descr *descriptor = type ? PyArray_DescrFromTypeObject(type) : NULL;
    Py_XDECREF(type);
    Py_XDECREF(module);
    return descriptor;
}

static rw_dtype dtype_of(int number) {
    for (rw_dtype dtype = RW_F32; dtype < RW_STRING; dtype++)
        if (type_numbers[dtype] == number)
            return dtype;
    if (!PyTypeNum_ISUSERDEF(number))
        return RW_UNKNOWN_DTYPE;
    PyArray_Descr *descriptor = bfloat16();
    bool is_bfloat16 = descriptor && descriptor->type_num == number;
    Py_XDECREF((PyObject *)descriptor);
    PyErr_Clear();
    return is_bfloat16 ? RW_BF16 : RW_UNKNOWN_DTYPE;
}

bool view_array(PyObject *object, rw_tensor *tensor) {
    PyArrayObject *array = (PyArrayObject *)object;
    if (!PyArray_CheckExact(object) || !PyArray_ISCARRAY_RO(array) ||
        PyArray_NDIM(array) > RW_MAX_RANK)
        return false;
    tensor->dtype = dtype_of(PyArray_TYPE(array));
    tensor->rank = PyArray_NDIM(array);
    tensor->data = PyArray_DATA(array);
    for (int axis = 0; axis < tensor->rank; axis++)
        tensor->sizes[axis] = PyArray_DIM(array, axis);
    return tensor->dtype != RW_UNKNOWN_DTYPE;
}

static PyArray_Descr *descriptor_of(rw_dtype dtype) {
    if (rw_dtype_size(dtype))
        return dtype == RW_BF16 ? bfloat16() : PyArray_DescrFromType(type_numbers[dtype]);
    raise_error(&(rw_error){RW_UNSUPPORTED, " tensors cannot be fetched"}, rw_dtype_name(dtype));
    return NULL;
}

PyObject *copy_to_array(const rw_tensor *tensor) {
    enum { LONG_COPY = 1 << 20 };
    npy_intp sizes[RW_MAX_RANK];
    for (int axis = 0; axis < tensor->rank; axis++)
        sizes[axis] = tensor->sizes[axis];
    PyArray_Descr *descriptor = descriptor_of(tensor->dtype);
    PyObject *array =
        descriptor ? PyArray_SimpleNewFromDescr(tensor->rank, sizes, descriptor) : NULL;
    if (!array)
        return NULL;
    void *data = PyArray_DATA((PyArrayObject *)array);
    size_t size = rw_tensor_bytes(tensor);
    if (size >= LONG_COPY)
        WITHOUT_GIL(memcpy(data, tensor->data, size));
    else if (size)
        memcpy(data, tensor->data, size);
    return array;
}

static PyObject *size_at(const void *type, size_t axis) {
    int64_t size = ((const rw_tensor *)type)->sizes[axis];
    return size < 0 ? Py_NewRef(Py_None) : PyLong_FromLongLong(size);
}

PyObject *describe_type(const rw_tensor *type) {
    return Py_BuildValue("sN", rw_dtype_name(type->dtype),
                         type->rank < 0 ? Py_NewRef(Py_None)
                                        : to_list(type, (size_t)type->rank, size_at));
}
