#include "extension.h"

PyTypeObject *context_type, *graph_type;

PyObject *raise_error(const rw_error *error, const char *details) {
    static const char *const classes[] = {[RW_OK] = "Error",
                                          [RW_INVALID] = "InvalidError",
                                          [RW_UNSUPPORTED] = "UnsupportedError",
                                          [RW_SYSTEM] = "SystemCallError",
                                          [RW_NO_MEMORY] = "OutOfMemoryError"};
    PyObject *errors = PyImport_ImportModule("rwgraph._errors");
    PyObject *class = errors ? PyObject_GetAttrString(errors, classes[error->status]) : NULL;
    if (class)
        PyErr_Format(class, "%s%s", details ? details : "", error->message);
    Py_XDECREF(class);
    Py_XDECREF(errors);
    return NULL;
}

PyObject *to_text(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape")
                : Py_NewRef(Py_None);
}

PyObject *to_list(const void *owner, size_t count,
                  PyObject *item(const void *owner, size_t index)) {
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *made = item(owner, i);
        if (!made || PyList_SetItem(list, (Py_ssize_t)i, made))
            Py_CLEAR(list);
    }
    return list;
}

void free_object(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF((PyObject *)type);
}

static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    return type && !PyModule_AddType(module, type) ? type : NULL;
}

PyMODINIT_FUNC PyInit__rwgraph(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_rwgraph", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (!module)
        return NULL;
    context_type = add_type(module, &context_spec);
    graph_type = context_type ? add_type(module, &graph_spec) : NULL;
    if (!graph_type || !add_type(module, &model_spec) ||
        PyModule_AddStringConstant(module, "version", rw_version()))
        Py_CLEAR(module);
    return module;
}
