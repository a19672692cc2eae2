// Model, the base of rwgraph.Session. A run on arrays that librwc can read in place, under the
// ports' own names, enters no Python code. The subclass sees to all else, in _as_array and
// _refuse_name.
#include "extension.h"

// What one run needs. Each thread that finds none idle adds one.
typedef struct runner {
    struct runner *next;
    rw_session *session;
    PyObject **arrays; // Those that `inputs` are views of, held while other threads run.
    rw_array *outputs; // After the inputs.
    rw_array inputs[];
} runner;

typedef struct side {
    const char *name;
    int (*find)(const rw_model *model, const char *name);
    PyObject *indices; // Of the names that were looked up before.
} side;

typedef struct model_object {
    PyObject base;
    PyObject *context;
    rw_threads *threads;
    rw_model *model;
    side inputs, outputs;
    runner *idle; // The GIL guards it.
} model_object;

static int initialize(model_object *self, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    graph_object *graph;
    rw_rewrite_options rewrite;
    int threads, precision, plain;
    if (!PyArg_ParseTuple(arguments, "O!O&iip", graph_type, &graph, to_rewrite_options, &rewrite,
                          &threads, &precision, &plain) ||
        !import_arrays())
        return -1;
    if (self->context || !graph->graph) {
        PyErr_SetString(PyExc_RuntimeError, "a Session can be set up only once");
        return -1;
    }
    self->context = Py_NewRef(graph->context);
    self->inputs = (side){"input", rw_model_find_input, PyDict_New()};
    self->outputs = (side){"output", rw_model_find_output, PyDict_New()};
    if (!self->inputs.indices || !self->outputs.indices)
        return -1;
    rw_error error;
    rw_model *model = NULL;
    self->threads = rw_threads_create(threads, &error);
    if (self->threads) {
        rw_model_options options = {.threads = self->threads,
                                    .precision = (rw_precision)precision,
                                    .plain = plain,
                                    .rewrite = &rewrite};
        rw_graph *taken = graph->graph;
        graph->graph = NULL;
        WITHOUT_GIL(model = rw_model_create(taken, &options, &error));
    }
    self->model = model;
    if (!model)
        raise_error(&error, NULL);
    return model ? 0 : -1;
}

static void free_runner(runner *unused) {
    rw_session_free(unused->session);
    free((void *)unused->arrays);
    free(unused);
}

static void destroy(PyObject *object) {
    model_object *self = (model_object *)object;
    for (runner *next; self->idle; self->idle = next) {
        next = self->idle->next;
        free_runner(self->idle);
    }
    rw_model_free(self->model);
    rw_threads_free(self->threads);
    Py_XDECREF(self->inputs.indices);
    Py_XDECREF(self->outputs.indices);
    Py_XDECREF(self->context);
    free_object(object);
}

static bool is_set_up(const model_object *self) {
    if (!self->model)
        PyErr_SetString(PyExc_RuntimeError, "the Session is not set up");
    return self->model;
}

static runner *take_runner(model_object *self) {
    runner *taken = self->idle;
    if (taken) {
        self->idle = taken->next;
        return taken;
    }
    size_t count = (size_t)rw_model_input_count(self->model);
    size_t ports = count + (size_t)rw_model_output_count(self->model);
    taken = calloc(1, sizeof *taken + ports * sizeof(rw_array));
    if (!taken)
        return (runner *)PyErr_NoMemory();
    taken->outputs = taken->inputs + count;
    rw_error error = {RW_NO_MEMORY, "out of memory"};
    taken->arrays = (PyObject **)calloc(count + 1, sizeof(PyObject *));
    taken->session = taken->arrays ? rw_session_create(self->model, &error) : NULL;
    if (taken->session)
        return taken;
    free_runner(taken);
    return (runner *)raise_error(&error, NULL);
}

static void return_runner(model_object *self, runner *used) {
    for (int i = 0, count = rw_model_input_count(self->model); i < count; i++) {
        used->inputs[i] = (rw_array){0};
        Py_CLEAR(used->arrays[i]);
    }
    used->next = self->idle;
    self->idle = used;
}

// Returns -1 if it raises.
static int find_port(model_object *self, const side *ports, PyObject *name) {
    PyObject *known = PyDict_GetItemWithError(ports->indices, name);
    if (known)
        return (int)PyLong_AsLong(known);
    const char *text;
    if (PyErr_Occurred() || !PyArg_Parse(name, "s", &text))
        return -1;
    int index = ports->find(self->model, text);
    if (index < 0) {
        Py_XDECREF(PyObject_CallMethod(&self->base, "_refuse_name", "sO", ports->name, name));
        return -1;
    }
    known = PyLong_FromLong(index);
    if (!known || PyDict_SetItem(ports->indices, name, known))
        index = -1;
    Py_XDECREF(known);
    return index;
}

static bool feed_one(model_object *self, runner *at, PyObject *name, PyObject *value) {
    int index = find_port(self, &self->inputs, name);
    if (index < 0)
        return false;
    const char *port = rw_model_input(self->model, index)->name;
    if (at->arrays[index])
        return raise_error(&(rw_error){RW_INVALID, " is fed twice, under two names"}, port);
    if (view_array(value, &at->inputs[index])) {
        at->arrays[index] = Py_NewRef(value);
        return true;
    }
    at->arrays[index] = PyObject_CallMethod(&self->base, "_as_array", "iO", index, value);
    if (!at->arrays[index])
        return false;
    return view_array(at->arrays[index], &at->inputs[index]) ||
           raise_error(&(rw_error){RW_INVALID, " is fed an array with too many axes"}, port);
}

static bool feed_all(model_object *self, runner *at, PyObject *mapping) {
    PyObject *feeds = PyDict_CheckExact(mapping)
                          ? Py_NewRef(mapping)
                          : PyObject_CallFunctionObjArgs((PyObject *)&PyDict_Type, mapping, NULL);
    PyObject *name, *value;
    bool fed = feeds;
    for (Py_ssize_t place = 0; fed && PyDict_Next(feeds, &place, &name, &value);) {
        // Python code may run meanwhile, and change the dict.
        Py_INCREF(name);
        Py_INCREF(value);
        fed = feed_one(self, at, name, value);
        Py_DECREF(name);
        Py_DECREF(value);
    }
    Py_XDECREF(feeds);
    return fed;
}

// A list of the outputs' indices, which the run turns into that of its results.
static PyObject *choose_outputs(model_object *self, PyObject *names) {
    if (PyUnicode_Check(names))
        return PyErr_Format(PyExc_TypeError, "output_names is a list: write [%R]", names);
    PyObject *chosen = names == Py_None ? NULL : PySequence_List(names);
    if (!chosen && names != Py_None)
        return NULL;
    Py_ssize_t named = chosen ? PyList_Size(chosen) : 0;
    Py_ssize_t count = named ? named : rw_model_output_count(self->model);
    PyObject *indices = PyList_New(count);
    for (Py_ssize_t i = 0; indices && i < count; i++) {
        long index = named ? find_port(self, &self->outputs, PyList_GetItem(chosen, i)) : i;
        PyObject *number = index < 0 ? NULL : PyLong_FromLong(index);
        if (!number || PyList_SetItem(indices, i, number))
            Py_CLEAR(indices);
    }
    Py_XDECREF(chosen);
    return indices;
}

static bool run_on(const model_object *self, runner *at, PyObject *results) {
    rw_error error;
    bool done;
    WITHOUT_GIL(done = rw_session_call(at->session, at->inputs, at->outputs, &error));
    if (!done)
        return raise_error(&error, NULL);
    for (Py_ssize_t i = 0, count = PyList_Size(results); done && i < count; i++) {
        PyObject *array = wrap_result(&at->outputs[PyLong_AsLong(PyList_GetItem(results, i))]);
        done = array && !PyList_SetItem(results, i, array);
    }
    for (int i = 0, count = rw_model_output_count(self->model); i < count; i++)
        rw_buffer_release(at->outputs[i].buffer);
    return done;
}

static PyObject *run(model_object *self, PyObject *arguments, PyObject *keywords) {
    static char *parameters[] = {"output_names", "input_feed", "run_options", NULL};
    PyObject *names, *feeds, *options = Py_None;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "OO|O:run", parameters, &names, &feeds,
                                     &options) ||
        !is_set_up(self))
        return NULL;
    if (options != Py_None)
        return PyErr_Format(PyExc_TypeError, "run_options can only be None");
    PyObject *results = choose_outputs(self, names);
    runner *at = results ? take_runner(self) : NULL;
    if (!at || !feed_all(self, at, feeds) || !run_on(self, at, results))
        Py_CLEAR(results);
    if (at)
        return_runner(self, at);
    return results;
}

static PyObject *describe_port(const rw_port *port) {
    return Py_BuildValue("NNN", to_text(port->name), describe_type(&port->type),
                         PyBool_FromLong(port->optional));
}

static PyObject *input_at(const void *model, size_t index) {
    return describe_port(rw_model_input(model, (int)index));
}

static PyObject *output_at(const void *model, size_t index) {
    return describe_port(rw_model_output(model, (int)index));
}

static PyObject *list_ports(model_object *self, PyObject *Py_UNUSED(nothing)) {
    if (!is_set_up(self))
        return NULL;
    const rw_model *model = self->model;
    PyObject *inputs = to_list(model, (size_t)rw_model_input_count(model), input_at);
    return inputs ? Py_BuildValue("NN", inputs,
                                  to_list(model, (size_t)rw_model_output_count(model), output_at))
                  : NULL;
}

static PyMethodDef methods[] = {
    {"run", (PyCFunction)(void (*)(void))run, METH_VARARGS | METH_KEYWORDS,
     "run($self, output_names, input_feed, run_options=None)\n--\n\n"
     "Returns the named outputs, or all of them for None, as arrays that the caller keeps."},
    {"_ports", (PyCFunction)list_ports, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {{Py_tp_new, PyType_GenericNew},
                              {Py_tp_init, initialize},
                              {Py_tp_dealloc, destroy},
                              {Py_tp_methods, methods},
                              {0}};

PyType_Spec model_spec = {"rwgraph._rwgraph.Model", sizeof(model_object), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
