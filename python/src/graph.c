// Graph. The package never hands one out, so only one thread has it.
#include "extension.h"

int to_rewrite_options(PyObject *choices, void *options) {
    rw_rewrite_options *chosen = options;
    int numerics = 0;
    *chosen = (rw_rewrite_options){0};
    int parsed = PyArg_ParseTuple(choices, "zizzz", &chosen->target, &numerics, &chosen->only,
                                  &chosen->enable, &chosen->disable);
    chosen->numerics = (rw_numerics)numerics;
    return parsed;
}

// With a format, the source is the graph itself, and otherwise its path.
static PyObject *load(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    context_object *context;
    const char *source, *folder;
    Py_ssize_t size;
    int format, whole, maps_weights;
    rw_load_options options = {0};
    if (!PyArg_ParseTuple(arguments, "O!y#izypp", context_type, &context, &source, &size, &format,
                          &options.signature, &folder, &whole, &maps_weights))
        return NULL;
    options.data_folder = *folder ? folder : NULL;
    options.whole = whole;
    options.maps_weights = maps_weights;
    graph_object *self = (graph_object *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->context = Py_NewRef(&context->base);
    rw_error error;
    if (format < 0)
        WITHOUT_GIL(self->graph = rw_graph_load(context->context, source, &options, &error));
    else
        WITHOUT_GIL(self->graph = rw_graph_load_bytes(context->context, source, (size_t)size,
                                                      (rw_graph_format)format, &options, &error));
    if (self->graph)
        return &self->base;
    Py_DECREF(&self->base);
    return raise_error(&error, NULL);
}

static void destroy(PyObject *object) {
    graph_object *self = (graph_object *)object;
    rw_graph_free(self->graph);
    Py_XDECREF(self->context);
    free_object(object);
}

static PyObject *outcome(bool done, const rw_error *error) {
    return done ? Py_NewRef(Py_None) : raise_error(error, NULL);
}

static PyObject *feed(graph_object *self, PyObject *name) {
    const char *text;
    rw_error error;
    return PyArg_Parse(name, "s", &text) ? outcome(rw_graph_feed(self->graph, text, &error), &error)
                                         : NULL;
}

static PyObject *fetch(graph_object *self, PyObject *name) {
    const char *text;
    rw_error error;
    return PyArg_Parse(name, "s", &text)
               ? outcome(rw_graph_fetch(self->graph, text, &error), &error)
               : NULL;
}

static PyObject *clear_fetches(graph_object *self, PyObject *Py_UNUSED(nothing)) {
    rw_graph_clear_fetches(self->graph);
    Py_RETURN_NONE;
}

static PyObject *cut_at_feeds(graph_object *self, PyObject *Py_UNUSED(nothing)) {
    rw_error error;
    return outcome(rw_graph_cut_at_feeds(self->graph, &error), &error);
}

static PyObject *pin_shape(graph_object *self, PyObject *arguments) {
    const char *name;
    PyObject *shape;
    if (!PyArg_ParseTuple(arguments, "sO!", &name, &PyTuple_Type, &shape))
        return NULL;
    if (PyTuple_Size(shape) > RW_MAX_RANK)
        return raise_error(&(rw_error){RW_INVALID, ": the shape has too many sizes"}, name);
    int64_t sizes[RW_MAX_RANK];
    int rank = (int)PyTuple_Size(shape);
    for (int axis = 0; axis < rank; axis++) {
        sizes[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
        if (PyErr_Occurred())
            return NULL;
    }
    rw_error error;
    return outcome(rw_graph_pin_shape(self->graph, name, rank, sizes, &error), &error);
}

static PyObject *name_of(const rw_value *value) {
    size_t size = value ? rw_value_name(value, NULL, 0) + 1 : 0;
    char *text = size ? malloc(size) : NULL;
    if (!text)
        return size ? PyErr_NoMemory() : Py_NewRef(Py_None);
    rw_value_name(value, text, size);
    PyObject *name = to_text(text);
    free(text);
    return name;
}

static PyObject *label_at(const void *shape, size_t axis) {
    return to_text(((const rw_sizes *)shape)->labels[axis]);
}

static PyObject *labelled(const rw_value *value, const rw_sizes *shape) {
    size_t count = shape && shape->labels && shape->rank > 0 ? (size_t)shape->rank : 0;
    return Py_BuildValue("NN", name_of(value), to_list(shape, count, label_at));
}

static PyObject *input_labels_at(const void *graph, size_t index) {
    return labelled(rw_graph_input(graph, (int)index), rw_graph_declared_input(graph, (int)index));
}

static PyObject *output_labels_at(const void *graph, size_t index) {
    return labelled(rw_graph_output(graph, (int)index),
                    rw_graph_declared_output(graph, (int)index));
}

static PyObject *input_labels(graph_object *self, PyObject *Py_UNUSED(nothing)) {
    return to_list(self->graph, (size_t)rw_graph_input_count(self->graph), input_labels_at);
}

static PyObject *output_labels(graph_object *self, PyObject *Py_UNUSED(nothing)) {
    return to_list(self->graph, (size_t)rw_graph_output_count(self->graph), output_labels_at);
}

static PyObject *key_at(const void *graph, size_t index) {
    const rw_alias *alias = rw_graph_alias(graph, (int)index);
    return Py_BuildValue("NNN", to_text(alias->key),
                         name_of(rw_graph_find_tensor(graph, alias->tensor, NULL)),
                         PyBool_FromLong(alias->is_input));
}

static PyObject *signature_keys(graph_object *self, PyObject *Py_UNUSED(nothing)) {
    int count = 0;
    while (rw_graph_alias(self->graph, count))
        count++;
    return to_list(self->graph, (size_t)count, key_at);
}

static PyObject *firing_at(const void *firings, size_t index) {
    const rw_firing *firing = (const rw_firing *)firings + index;
    return Py_BuildValue("Nn", to_text(firing->name), (Py_ssize_t)firing->count);
}

static PyObject *rewrite(graph_object *self, PyObject *arguments) {
    rw_rewrite_options options;
    if (!PyArg_ParseTuple(arguments, "O&", to_rewrite_options, &options))
        return NULL;
    rw_error error;
    const rw_report *report;
    WITHOUT_GIL(report = rw_graph_rewrite(self->graph, &options, &error));
    return report ? to_list(report->firings, report->firing_count, firing_at)
                  : raise_error(&error, NULL);
}

static PyObject *miss_at(const void *misses, size_t index) {
    const rw_miss *miss = (const rw_miss *)misses + index;
    return Py_BuildValue("NNNiNN", to_text(miss->node), to_text(miss->op), to_text(miss->file),
                         miss->line, to_text(miss->reason), to_text(miss->values));
}

static PyObject *explain(graph_object *self, PyObject *arguments) {
    rw_rewrite_options options;
    const char *rule, *at;
    if (!PyArg_ParseTuple(arguments, "O&sz", to_rewrite_options, &options, &rule, &at))
        return NULL;
    rw_error error;
    const rw_explanation *found;
    WITHOUT_GIL(found = rw_graph_explain(self->graph, &options, rule, at, &error));
    if (!found)
        return raise_error(&error, NULL);
    return Py_BuildValue("NiNnN", to_text(found->file), found->line, to_text(found->disabled),
                         (Py_ssize_t)found->fired,
                         to_list(found->misses, found->miss_count, miss_at));
}

static PyObject *save(graph_object *self, PyObject *arguments) {
    const char *path;
    if (!PyArg_ParseTuple(arguments, "y", &path))
        return NULL;
    rw_error error;
    bool saved;
    WITHOUT_GIL(saved = rw_graph_save(self->graph, path, &error));
    return outcome(saved, &error);
}

static PyObject *to_bytes(graph_object *self, PyObject *Py_UNUSED(nothing)) {
    rw_error error;
    size_t size;
    char *data;
    WITHOUT_GIL(data = rw_graph_save_bytes(self->graph, RW_ANY_FORMAT, &size, &error));
    if (!data)
        return raise_error(&error, NULL);
    PyObject *bytes = PyBytes_FromStringAndSize(data, (Py_ssize_t)size);
    free(data);
    return bytes;
}

static PyObject *format_of(PyObject *Py_UNUSED(none), PyObject *bytes) {
    char *data;
    Py_ssize_t size;
    return PyBytes_AsStringAndSize(bytes, &data, &size)
               ? NULL
               : PyLong_FromLong(rw_bytes_format(data, (size_t)size));
}

static PyMethodDef methods[] = {
    {"feed", (PyCFunction)feed, METH_O, NULL},
    {"fetch", (PyCFunction)fetch, METH_O, NULL},
    {"clear_fetches", (PyCFunction)clear_fetches, METH_NOARGS, NULL},
    {"cut_at_feeds", (PyCFunction)cut_at_feeds, METH_NOARGS, NULL},
    {"pin_shape", (PyCFunction)pin_shape, METH_VARARGS, NULL},
    {"input_labels", (PyCFunction)input_labels, METH_NOARGS, NULL},
    {"output_labels", (PyCFunction)output_labels, METH_NOARGS, NULL},
    {"signature_keys", (PyCFunction)signature_keys, METH_NOARGS, NULL},
    {"rewrite", (PyCFunction)rewrite, METH_VARARGS, NULL},
    {"explain", (PyCFunction)explain, METH_VARARGS, NULL},
    {"save", (PyCFunction)save, METH_VARARGS, NULL},
    {"to_bytes", (PyCFunction)to_bytes, METH_NOARGS, NULL},
    {"format_of", format_of, METH_O | METH_STATIC, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, load}, {Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}};

PyType_Spec graph_spec = {"rwgraph._rwgraph.Graph", sizeof(graph_object), 0, Py_TPFLAGS_DEFAULT,
                          slots};
