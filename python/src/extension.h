// The extension _rwgraph: librwc's calls, one for one. python/rwgraph/_rwgraph.pyi lists them, and
// the modules beside that make a Python interface of them.
#pragma once

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <rwc/rwc.h>
#include <rwc/testing.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Runs a statement that touches no Python object, and lets other threads run meanwhile.
#define WITHOUT_GIL(statement)                                                                     \
    do {                                                                                           \
        PyThreadState *saved_thread = PyEval_SaveThread();                                         \
        statement;                                                                                 \
        PyEval_RestoreThread(saved_thread);                                                        \
    } while (0)

// ---- module.c

// Raises the exception for the status, and returns NULL. `details` come first; they may be NULL.
PyObject *raise_error(const rw_error *error, const char *details);

// Names in a graph need not be UTF-8. NULL gives None.
PyObject *to_text(const char *text);

// A list of item(owner, 0) to item(owner, count - 1).
PyObject *to_list(const void *owner, size_t count, PyObject *item(const void *owner, size_t index));

// The end of every destructor.
void free_object(PyObject *self);

// ---- context.c

typedef struct context_object {
    PyObject base;
    rw_context *context;
    const rw_rule_set *rules; // The user's, or NULL.
} context_object;

extern PyType_Spec context_spec;
extern PyTypeObject *context_type;

// ---- graph.c

typedef struct graph_object {
    PyObject base;
    PyObject *context;
    rw_graph *graph; // NULL once a model has taken it.
} graph_object;

extern PyType_Spec graph_spec;
extern PyTypeObject *graph_type;

// A converter for "O&", from a tuple of target, numerics, only, enable and disable.
int to_rewrite_options(PyObject *choices, void *options);

// ---- judge.c

// `user` is a Python function. It may leave an exception set.
rw_judge call_judge;

// ---- model.c

extern PyType_Spec model_spec;

// ---- arrays.c

bool import_arrays(void);

// Whether librwc can read the object in place. If so, `view` is a view of it.
bool view_array(PyObject *object, rw_array *view);

// An array on the result's own memory, of which it becomes one more holder.
PyObject *wrap_result(const rw_array *result);

// The dtype's name, and a list of sizes or None.
PyObject *describe_type(const rw_tensor *type);
