// `ingot._native`: the C API as Python functions, on the stable ABI. python/ingot/_native.pyi lists them.
//
// A handle is a capsule, which keeps alive whatever must outlive it. Names are bytes, since a model's need not be
// UTF-8. Whatever may take long runs without the GIL.
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "ingot.h"
#include "threads.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

// ---- Errors and handles

// Raises the error, if there is one, and frees it.
static bool succeeded(ingot_error *error) {
    if (!error) return true;
    PyObject *errors = PyImport_ImportModule("ingot._errors");
    PyObject *exception = errors ? PyObject_CallMethod(errors, "from_library", "iyi", (int)ingot_error_get_kind(error),
                                                       ingot_error_message(error), ingot_error_status(error))
                                 : NULL;
    if (exception) PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    Py_XDECREF(errors);
    ingot_error_free(error);
    return false;
}

static PyObject *none_unless(ingot_error *error) { return succeeded(error) ? Py_NewRef(Py_None) : NULL; }

// Defines `as_KIND`, a converter for "O&", and `wrap_KIND`, which takes over a handle or raises the error.
#define HANDLE(kind)                                                                                                   \
    static int as_##kind(PyObject *capsule, ingot_##kind **handle) {                                                   \
        *handle = PyCapsule_GetPointer(capsule, "ingot_" #kind);                                                       \
        return *handle != NULL;                                                                                        \
    }                                                                                                                  \
    static void free_##kind(PyObject *capsule) {                                                                       \
        ingot_##kind##_free(PyCapsule_GetPointer(capsule, "ingot_" #kind));                                            \
        Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));                                                         \
    }                                                                                                                  \
    static PyObject *wrap_##kind(ingot_error *error, ingot_##kind *handle, PyObject *kept) {                           \
        PyObject *capsule = succeeded(error) ? PyCapsule_New(handle, "ingot_" #kind, free_##kind) : NULL;              \
        if (capsule)                                                                                                   \
            PyCapsule_SetContext(capsule, Py_XNewRef(kept));                                                           \
        else                                                                                                           \
            ingot_##kind##_free(handle);                                                                               \
        return capsule;                                                                                                \
    }

HANDLE(model)
HANDLE(options)
HANDLE(program)
HANDLE(weight_cache)

#define WITHOUT_GIL(statement)                                                                                         \
    do {                                                                                                               \
        PyThreadState *thread = PyEval_SaveThread();                                                                   \
        statement;                                                                                                     \
        PyEval_RestoreThread(thread);                                                                                  \
    } while (0)

// ---- Lists

// The tuple owns the texts, and the caller frees the array.
typedef struct Names {
    const char **items;
    size_t count;
} Names;

static bool read_names(PyObject *tuple, Names *names) {
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0) return false;
    *names = (Names){PyMem_Calloc((size_t)count, sizeof(char *)), (size_t)count};
    if (!names->items) return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "y", &names->items[i])) return false;
    return true;
}

enum { MAX_SIZES = 1024 }; // as many as a program has entries at most

typedef struct Sizes {
    int64_t items[MAX_SIZES];
    int count;
} Sizes;

static int as_sizes(PyObject *tuple, Sizes *sizes) {
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count > MAX_SIZES) PyErr_SetString(PyExc_ValueError, "too many sizes");
    for (sizes->count = 0; sizes->count < count && !PyErr_Occurred(); sizes->count++)
        sizes->items[sizes->count] = PyLong_AsLongLong(PyTuple_GetItem(tuple, sizes->count));
    return !PyErr_Occurred();
}

// Takes over the item. Without one, or without memory, the list becomes null.
static void append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item)) Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *describe_port(const ingot_port *port) {
    int rank = ingot_port_rank(port);
    PyObject *shape = rank < 0 ? Py_NewRef(Py_None) : PyList_New(0);
    for (int axis = 0; shape && axis < rank; axis++) {
        long long size = ingot_port_dimension(port, axis);
        append(&shape,
               size < 0 ? Py_BuildValue("y", ingot_port_dimension_name(port, axis)) : PyLong_FromLongLong(size));
    }
    return Py_BuildValue("yyNdL", ingot_port_name(port), ingot_port_type_name(port), shape,
                         (double)ingot_port_scale(port), (long long)ingot_port_zero_point(port));
}

#define DESCRIBE_PORTS(list, port_at, owner)                                                                           \
    PyObject *(list) = PyList_New(0);                                                                                  \
    for (size_t i = 0; (list) && port_at(owner, i); i++) append(&(list), describe_port(port_at(owner, i)))

static size_t port_bytes(const ingot_port *port) {
    size_t bytes = ingot_type_size(ingot_port_type(port));
    for (int axis = ingot_port_rank(port); axis--;) bytes *= (size_t)ingot_port_dimension(port, axis);
    return bytes;
}

// ---- Models

#define FUNCTION(name) static PyObject *native_##name(PyObject *Py_UNUSED(module), PyObject *arguments)

FUNCTION(open_file) {
    const char *path;
    if (!PyArg_ParseTuple(arguments, "y", &path)) return NULL;
    ingot_model *model;
    ingot_error *error;
    WITHOUT_GIL(error = ingot_model_from_file(path, &model));
    return wrap_model(error, model, NULL);
}

FUNCTION(open_memory) {
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "y#", &bytes, &size)) return NULL;
    ingot_model *model;
    ingot_error *error;
    WITHOUT_GIL(error = ingot_model_from_memory(bytes, (size_t)size, "<bytes>", &model));
    return wrap_model(error, model, arguments);
}

FUNCTION(select_signature) {
    ingot_model *model, *part;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O&y", as_model, &model, &name)) return NULL;
    ingot_error *error;
    WITHOUT_GIL(error = ingot_model_select_signature(model, name, &part));
    return wrap_model(error, part, arguments);
}

FUNCTION(cut) {
    ingot_model *model, *part;
    PyObject *input_names, *output_names, *result = NULL;
    Names inputs = {0}, outputs = {0};
    if (PyArg_ParseTuple(arguments, "O&OO", as_model, &model, &input_names, &output_names) &&
        read_names(input_names, &inputs) && read_names(output_names, &outputs)) {
        ingot_error *error;
        WITHOUT_GIL(error = ingot_model_cut(model, inputs.items, inputs.count, outputs.items, outputs.count, &part));
        result = wrap_model(error, part, arguments);
    }
    PyMem_Free(inputs.items);
    PyMem_Free(outputs.items);
    return result;
}

FUNCTION(describe_model) {
    ingot_model *model;
    if (!PyArg_ParseTuple(arguments, "O&", as_model, &model)) return NULL;
    DESCRIBE_PORTS(inputs, ingot_model_input, model);
    DESCRIBE_PORTS(outputs, ingot_model_output, model);
    return Py_BuildValue("NNN", PyBool_FromLong(ingot_model_has_graph(model)), inputs, outputs);
}

FUNCTION(find_alias) {
    ingot_model *model;
    int is_output;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "O&py", as_model, &model, &is_output, &name)) return NULL;
    const ingot_port *port;
    for (size_t i = 0; (port = (is_output ? ingot_model_output : ingot_model_input)(model, i)); i++)
        if (ingot_port_answers_to(port, name)) return PyBytes_FromString(ingot_port_name(port));
    Py_RETURN_NONE;
}

// ---- Options

FUNCTION(create_options) {
    int strict, soft_float, winograd, threads;
    const char *target, *cpu, *abi, *prefix;
    if (!PyArg_ParseTuple(arguments, "pppizzzz", &strict, &soft_float, &winograd, &threads, &target, &cpu, &abi,
                          &prefix))
        return NULL;
    ingot_options *options;
    ingot_error *error = ingot_options_create(&options);
    if (!error) error = ingot_options_set_fp(options, strict ? INGOT_FP_STRICT : INGOT_FP_FAST);
    if (!error) error = ingot_options_set_soft_float(options, soft_float);
    if (!error) error = ingot_options_set_winograd(options, winograd);
    if (!error) error = ingot_options_set_threads(options, threads);
    if (!error && (target || cpu)) error = ingot_options_set_target(options, target, cpu);
    if (!error && abi) error = ingot_options_set_abi(options, abi);
    if (!error && prefix) error = ingot_options_set_prefix(options, prefix);
    return wrap_options(error, options, NULL);
}

FUNCTION(set_dimension) {
    ingot_options *options;
    const char *name;
    Sizes sizes;
    if (!PyArg_ParseTuple(arguments, "O&yO&", as_options, &options, &name, as_sizes, &sizes)) return NULL;
    return none_unless(ingot_options_set_dimension_sizes(options, name, sizes.items, (size_t)sizes.count));
}

FUNCTION(set_shape) {
    ingot_options *options;
    const char *name;
    Sizes shape;
    if (!PyArg_ParseTuple(arguments, "O&yO&", as_options, &options, &name, as_sizes, &shape)) return NULL;
    return none_unless(ingot_options_set_shape(options, name, shape.count, shape.items));
}

static ingot_type type_named(const char *name) {
    for (ingot_type type = INGOT_TYPE_BOOL; ingot_type_size(type); type++)
        if (!strcmp(ingot_type_name(type), name)) return type;
    return INGOT_TYPE_UNSUPPORTED;
}

FUNCTION(set_value) {
    ingot_options *options;
    const char *name, *type;
    Sizes shape;
    Py_buffer elements;
    int constant;
    if (!PyArg_ParseTuple(arguments, "O&ysO&y*p", as_options, &options, &name, &type, as_sizes, &shape, &elements,
                          &constant))
        return NULL;
    ingot_error *error = (constant ? ingot_options_set_constant : ingot_options_set_sample)(
        options, name, type_named(type), shape.count, shape.items, elements.buf);
    PyBuffer_Release(&elements);
    return none_unless(error);
}

FUNCTION(set_state) {
    ingot_options *options;
    const char *input, *output;
    if (!PyArg_ParseTuple(arguments, "O&yy", as_options, &options, &input, &output)) return NULL;
    return none_unless(ingot_options_set_state(options, input, output));
}

FUNCTION(set_gradient) {
    ingot_options *options;
    const char *output;
    PyObject *tuple, *result = NULL;
    Names names = {0};
    if (PyArg_ParseTuple(arguments, "O&yO", as_options, &options, &output, &tuple) && read_names(tuple, &names))
        result = none_unless(ingot_options_set_gradient(options, output, names.items, names.count));
    PyMem_Free(names.items);
    return result;
}

// ---- Compiling

FUNCTION(build) {
    ingot_model *model;
    ingot_options *options;
    const char *path;
    if (!PyArg_ParseTuple(arguments, "O&O&y", as_model, &model, as_options, &options, &path)) return NULL;
    ingot_error *error;
    WITHOUT_GIL(error = ingot_build(model, options, path));
    return none_unless(error);
}

FUNCTION(create_weight_cache) {
    if (!PyArg_ParseTuple(arguments, "")) return NULL;
    ingot_weight_cache *cache;
    ingot_error *error = ingot_weight_cache_create(&cache);
    return wrap_weight_cache(error, cache, NULL);
}

FUNCTION(weight_cache_bytes) {
    ingot_weight_cache *cache;
    if (!PyArg_ParseTuple(arguments, "O&", as_weight_cache, &cache)) return NULL;
    return PyLong_FromSize_t(ingot_weight_cache_bytes(cache));
}

FUNCTION(compile) {
    ingot_model *model;
    ingot_weight_cache *cache;
    ingot_options *options;
    if (!PyArg_ParseTuple(arguments, "O&O&O&", as_model, &model, as_weight_cache, &cache, as_options, &options))
        return NULL;
    PyObject *model_and_cache = PyTuple_GetSlice(arguments, 0, 2);
    if (!model_and_cache) return NULL;
    ingot_program *program = NULL;
    ingot_error *error = ingot_options_set_weight_cache(options, cache);
    if (!error) WITHOUT_GIL(error = ingot_compile(model, options, &program));
    PyObject *result = wrap_program(error, program, model_and_cache);
    Py_DECREF(model_and_cache);
    return result;
}

FUNCTION(describe_program) {
    ingot_program *program;
    if (!PyArg_ParseTuple(arguments, "O&", as_program, &program)) return NULL;
    const ingot_entry *entry = ingot_program_entry(program, 0);
    DESCRIBE_PORTS(inputs, ingot_entry_input, entry);
    DESCRIBE_PORTS(outputs, ingot_entry_output, entry);
    DESCRIBE_PORTS(states, ingot_program_state, program);
    PyObject *offsets = PyList_New(0);
    for (size_t i = 0; offsets && i < ingot_program_state_count(program); i++)
        append(&offsets, PyLong_FromSize_t(ingot_program_state_offset(program, i)));
    return Py_BuildValue("NNNN", inputs, outputs, states, offsets);
}

// ---- Running

FUNCTION(create_context) {
    ingot_program *program;
    if (!PyArg_ParseTuple(arguments, "O&", as_program, &program)) return NULL;
    PyObject *context = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)ingot_program_context_size(program));
    if (context && !succeeded(ingot_program_init(program, PyByteArray_AsString(context)))) Py_CLEAR(context);
    return context;
}

typedef struct Call {
    const ingot_entry *entry;
    void *context;
    size_t input_count, held;
    Py_buffer *views; // of the inputs, then the outputs
    void **buffers;
    ingot_error *error;
} Call;

// False, with no exception, unless each array is dense, aligned and of its port's size.
static bool hold_buffers(Call *call, PyObject *const *arrays, size_t count) {
    for (size_t i = 0; i < count; i++) {
        bool is_input = i < call->input_count;
        const ingot_port *port =
            is_input ? ingot_entry_input(call->entry, i) : ingot_entry_output(call->entry, i - call->input_count);
        if (PyObject_GetBuffer(arrays[i], &call->views[i], is_input ? PyBUF_SIMPLE : PyBUF_WRITABLE)) {
            PyErr_Clear();
            return false;
        }
        call->held++;
        call->buffers[i] = call->views[i].buf;
        size_t bytes = port_bytes(port);
        if ((size_t)call->views[i].len != bytes) return false;
        if (bytes && (uintptr_t)call->buffers[i] % ingot_type_size(ingot_port_type(port))) return false;
    }
    return true;
}

static void run_entry(Team *team, void *context) {
    Call *call = context;
    call->error = ingot_entry_run_parallel(call->entry, call->context, team ? run_tasks : NULL, team,
                                           (const void *const *)call->buffers, call->buffers + call->input_count);
}

// A forked child lacks the threads that OpenMP has started, and would wait for them for ever.
static atomic_bool started_threads, lost_threads;

static void note_fork(void) { lost_threads = started_threads; }

static void run_on_threads(Call *call, int threads) {
    if (threads < 2 || lost_threads) {
        run_entry(NULL, call);
        return;
    }
    started_threads = true;
    lead_team(threads, run_entry, call);
}

// run(program, context, threads, *inputs, *outputs)
static PyObject *native_run(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t argument_count) {
    enum { FIRST_ARRAY = 3 };
    ingot_program *program;
    if (argument_count < FIRST_ARRAY || !PyByteArray_Check(arguments[1])) return PyErr_BadArgument(), NULL;
    long threads = PyLong_AsLong(arguments[2]);
    if (PyErr_Occurred() || !as_program(arguments[0], &program)) return NULL;
    Call call = {.entry = ingot_program_entry(program, 0), .context = PyByteArray_AsString(arguments[1])};
    call.input_count = ingot_entry_input_count(call.entry);
    size_t count = call.input_count + ingot_entry_output_count(call.entry);
    if ((size_t)argument_count != FIRST_ARRAY + count ||
        (size_t)PyByteArray_Size(arguments[1]) != ingot_program_context_size(program))
        return PyErr_BadArgument(), NULL;

    call.views = PyMem_Malloc(count * (sizeof(Py_buffer) + sizeof(void *)));
    if (!call.views) return PyErr_NoMemory();
    call.buffers = (void **)(call.views + count);
    bool fit = hold_buffers(&call, arguments + FIRST_ARRAY, count);
    if (fit) WITHOUT_GIL(run_on_threads(&call, (int)threads));
    while (call.held) PyBuffer_Release(&call.views[--call.held]);
    PyMem_Free(call.views);
    return succeeded(call.error) ? PyBool_FromLong(fit) : NULL;
}

// ---- The module

#define METHOD(name)                                                                                                   \
    { #name, native_##name, METH_VARARGS, NULL }

static PyMethodDef methods[] = {
    METHOD(open_file),
    METHOD(open_memory),
    METHOD(select_signature),
    METHOD(cut),
    METHOD(describe_model),
    METHOD(find_alias),
    METHOD(create_options),
    METHOD(set_dimension),
    METHOD(set_shape),
    METHOD(set_value),
    METHOD(set_state),
    METHOD(set_gradient),
    METHOD(build),
    METHOD(create_weight_cache),
    METHOD(weight_cache_bytes),
    METHOD(compile),
    METHOD(describe_program),
    METHOD(create_context),
    {"run", (PyCFunction)(void (*)(void))native_run, METH_FASTCALL, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ingot._native", .m_methods = methods};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void) {
    if (pthread_atfork(NULL, NULL, note_fork)) return PyErr_NoMemory();
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "version", ingot_version())) Py_CLEAR(module);
    return module;
}
