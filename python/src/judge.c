// A Python function as the judge of rule tests. It takes a model's bytes and a list of arguments,
// and gives a list of arrays, or else a status and a message.
#include "extension.h"

static PyObject *argument_at(const void *arguments, size_t index) {
    const rw_tensor *tensor = ((const rw_tensor *const *)arguments)[index];
    return Py_BuildValue("Ny#", describe_type(tensor), tensor->data ? tensor->data : "",
                         (Py_ssize_t)rw_tensor_bytes(tensor));
}

static bool fail(rw_error *error, int status, const char *message) {
    error->status = (rw_status)status;
    snprintf(error->message, sizeof error->message, "%s", message);
    return false;
}

// The arrays are dense.
static bool take_results(PyObject *answer, rw_tensor **results, int count, rw_error *error) {
    int status;
    const char *message;
    if (PyTuple_Check(answer))
        return PyArg_ParseTuple(answer, "is", &status, &message) && fail(error, status, message);
    if (PyList_Size(answer) != count)
        return fail(error, RW_SYSTEM, "the judge must give an array for each output");
    for (int i = 0; i < count; i++) {
        rw_array view;
        if (!view_array(PyList_GetItem(answer, i), &view))
            return fail(error, RW_UNSUPPORTED, "a result is not an array of numbers");
        const rw_tensor *given = &view.tensor;
        results[i] = rw_tensor_create(given->dtype, given->rank, given->sizes, error);
        if (!results[i])
            return false;
        if (rw_tensor_bytes(given))
            memcpy(results[i]->data, given->data, rw_tensor_bytes(given));
    }
    return true;
}

bool call_judge(void *function, rw_bytes model, const rw_tensor *const *arguments,
                int argument_count, rw_tensor **results, int result_count, rw_error *error) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *answer =
        !import_arrays()
            ? NULL
            : PyObject_CallFunction(function, "y#N", model.data, (Py_ssize_t)model.size,
                                    to_list(arguments, argument_count, argument_at));
    bool has_run = answer && take_results(answer, results, result_count, error);
    Py_XDECREF(answer);
    // The exception stays set for this thread, and is raised once the test has ended.
    if (PyErr_Occurred())
        has_run = fail(error, RW_SYSTEM, "the judge raised an exception");
    PyGILState_Release(state);
    return has_run;
}
