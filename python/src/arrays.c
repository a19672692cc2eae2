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

// The base of a result is a capsule of this name, which holds its buffer.
static const char buffer_name[] = "rwgraph.buffer";

static rw_buffer *buffer_of(PyObject *base) {
    return PyCapsule_IsValid(base, buffer_name) ? PyCapsule_GetPointer(base, buffer_name) : NULL;
}

static void release_buffer(PyObject *capsule) {
    rw_buffer_release(buffer_of(capsule));
}

bool view_array(PyObject *object, rw_array *view) {
    PyArrayObject *array = (PyArrayObject *)object;
    if (!PyArray_CheckExact(object) || !PyArray_ISBEHAVED_RO(array) ||
        PyArray_NDIM(array) > RW_MAX_RANK)
        return false;
    rw_tensor *tensor = &view->tensor;
    tensor->dtype = dtype_of(PyArray_TYPE(array));
    if (!tensor->dtype)
        return false;
    tensor->rank = PyArray_NDIM(array);
    tensor->data = PyArray_DATA(array);
    // A result may share its input's buffer, so that must be one which the caller cannot change.
    view->buffer = PyArray_ISWRITEABLE(array) ? NULL : buffer_of(PyArray_BASE(array));
    npy_intp element = PyArray_ITEMSIZE(array);
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (PyArray_STRIDE(array, axis) % element && PyArray_DIM(array, axis) > 1)
            return false;
        tensor->sizes[axis] = PyArray_DIM(array, axis);
        view->strides[axis] = PyArray_STRIDE(array, axis) / element;
    }
    return true;
}

static PyArray_Descr *descriptor_of(rw_dtype dtype) {
    if (rw_dtype_size(dtype))
        return dtype == RW_BF16 ? bfloat16() : PyArray_DescrFromType(type_numbers[dtype]);
    raise_error(&(rw_error){RW_UNSUPPORTED, " tensors cannot be fetched"}, rw_dtype_name(dtype));
    return NULL;
}

static bool hold_buffer(PyObject *array, rw_buffer *buffer) {
    PyObject *capsule = PyCapsule_New(buffer, buffer_name, release_buffer);
    if (!capsule)
        return false;
    rw_buffer_retain(buffer);
    return !PyArray_SetBaseObject((PyArrayObject *)array, capsule);
}

PyObject *wrap_result(const rw_array *result) {
    const rw_tensor *tensor = &result->tensor;
    PyArray_Descr *descriptor = descriptor_of(tensor->dtype);
    if (!descriptor)
        return NULL;
    if (!rw_tensor_count(tensor))
        return PyArray_SimpleNewFromDescr(tensor->rank, tensor->sizes, descriptor);
    npy_intp strides[RW_MAX_RANK];
    for (int axis = 0; axis < tensor->rank; axis++)
        strides[axis] = result->strides[axis] * PyDataType_ELSIZE(descriptor);
    PyObject *array =
        PyArray_NewFromDescr(&PyArray_Type, descriptor, tensor->rank, tensor->sizes, strides,
                             tensor->data, result->is_shared ? 0 : NPY_ARRAY_WRITEABLE, NULL);
    if (array && !hold_buffer(array, result->buffer))
        Py_CLEAR(array);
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
