// Context: the stock rules, and the user's.
#include "extension.h"

#include "loader/loader.h"

#include <dlfcn.h>

static PyObject *create(PyTypeObject *type, PyObject *Py_UNUSED(arguments),
                        PyObject *Py_UNUSED(keywords)) {
    context_object *self = (context_object *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    rw_error error;
    self->context = rw_context_create(&error);
    if (self->context)
        return &self->base;
    Py_DECREF(&self->base);
    return raise_error(&error, NULL);
}

static void destroy(PyObject *self) {
    rw_context_free(((context_object *)self)->context);
    free_object(self);
}

static PyObject *add_rules(context_object *self, PyObject *arguments) {
    PyObject *paths;
    const char *home, *folder;
    int optimizes;
    if (!PyArg_ParseTuple(arguments, "O!yyp", &PyTuple_Type, &paths, &home, &folder, &optimizes))
        return NULL;
    g_autofree char **list = g_new0(char *, PyTuple_Size(paths) + 1);
    for (Py_ssize_t i = 0; i < PyTuple_Size(paths); i++)
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(paths, i), &list[i], NULL))
            return NULL;
    Dl_info extension;
    dladdr(&context_spec, &extension);
    g_autoptr(GString) messages = g_string_new(NULL);
    load_request request = {.paths = list,
                            .home = home,
                            .folder = *folder ? folder : NULL,
                            .host = extension.dli_fname,
                            .optimizes = optimizes,
                            .messages = messages};
    rw_error error;
    bool loaded;
    WITHOUT_GIL(loaded = load_rule_files(self->context, &request, &self->rules, &error));
    return loaded ? to_text(messages->str) : raise_error(&error, messages->str);
}

static size_t rule_count(const context_object *self) {
    return self->rules ? (size_t)self->rules->rule_count : 0;
}

static PyObject *rule_at(const void *rules, size_t index) {
    const rw_rule *rule = &((const rw_rule_set *)rules)->rules[index];
    return Py_BuildValue("NNN", to_text(rule->name), to_text(rule->stem), to_text(rule->file));
}

static PyObject *list_rules(context_object *self, PyObject *Py_UNUSED(nothing)) {
    return to_list(self->rules, rule_count(self), rule_at);
}

static PyObject *test_rule(context_object *self, PyObject *arguments) {
    unsigned index;
    unsigned long long seed;
    rw_test_options options = {0};
    if (!PyArg_ParseTuple(arguments, "IKiO", &index, &seed, &options.instances, &options.user))
        return NULL;
    if (index >= rule_count(self))
        return PyErr_Format(PyExc_IndexError, "there is no rule %u", index);
    options.seed = seed;
    options.judge = options.user == Py_None ? NULL : call_judge;
    rw_error error;
    rw_test_result *result;
    WITHOUT_GIL(result = rw_test_rule(self->context, &self->rules->rules[index], &options, &error));
    if (!result)
        return PyErr_Occurred() ? NULL : raise_error(&error, NULL);
    PyObject *found = Py_BuildValue("iiiNNNi", result->verdict, result->line, result->instances,
                                    to_text(result->message), to_text(result->counterexample),
                                    to_text(result->unreached), result->judged);
    rw_test_result_free(result);
    return found;
}

static PyMethodDef methods[] = {
    {"add_rules", (PyCFunction)add_rules, METH_VARARGS, NULL},
    {"rules", (PyCFunction)list_rules, METH_NOARGS, NULL},
    {"test", (PyCFunction)test_rule, METH_VARARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, create}, {Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}};

PyType_Spec context_spec = {"rwgraph._rwgraph.Context", sizeof(context_object), 0,
                            Py_TPFLAGS_DEFAULT, slots};
