/* insitu._core: the C API as plain functions over handles and tuples. _core.pyi describes them, and
 * the package's Python code gives them their public form. */
#ifndef INSITU_PYTHON_BINDING_H
#define INSITU_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <insitu/insitu.h>

#define MAX_AXES 4

/* Raises the exception for `status`, with this thread's message. Returns NULL. */
PyObject *raise_status(insitu_status status);
/* None, or NULL with that exception. */
PyObject *finish(insitu_status status);

#define WITHOUT_GIL(status, call)                                                                  \
    do {                                                                                           \
        PyThreadState *saved_ = PyEval_SaveThread();                                               \
        (status) = (call);                                                                         \
        PyEval_RestoreThread(saved_);                                                              \
        release_finished_imports();                                                                \
    } while (0)

/* A handle is a capsule that owns a C object. `NAME_handle` makes one, or raises if the status says
 * that there is no object; `to_NAME` is a converter for "O&". */
#define DECLARE_HANDLE(name)                                                                       \
    PyObject *name##_handle(insitu_status status, insitu_##name *object);                          \
    int to_##name(PyObject *handle, void *object)
DECLARE_HANDLE(device);
DECLARE_HANDLE(buffer);
DECLARE_HANDLE(sequence);
DECLARE_HANDLE(kernel);
DECLARE_HANDLE(mel_stream);
DECLARE_HANDLE(pipeline);
DECLARE_HANDLE(builder);

/* Samples in a buffer, with strides in bytes. */
typedef struct tensor {
    insitu_buffer *buffer;
    long long offset;
    unsigned type;
    int axes;
    int64_t shape[MAX_AXES];
    int64_t strides[MAX_AXES];
} tensor;

bool tensor_type_add(PyObject *module);
/* Takes over `buffer`, a handle, which may be NULL with an exception set. */
PyObject *tensor_object(PyObject *buffer, const tensor *samples, bool writable);
int to_tensor(PyObject *object, void *samples);
int to_range(PyObject *object, void *range);
int to_view(PyObject *object, void *view);

/* An array made from a list. `items` is to be freed with PyMem_Free. */
typedef struct list {
    void *items;
    size_t count;
} list;

int convert_list(PyObject *object, list *made, size_t item_size, int (*item)(PyObject *, void *));
/* A converter that frees the array if a later argument is wrong. */
#define LIST_CONVERTER(name, type, item)                                                           \
    int name(PyObject *object, void *made)                                                         \
    {                                                                                              \
        return convert_list(object, made, sizeof(type), item);                                     \
    }
int to_views(PyObject *object, void *made);
int to_words(PyObject *object, void *made);

/* Which of an operation's three forms to call, and on what. */
typedef struct target {
    int form;
    insitu_sequence *sequence;
    insitu_device *device;
    insitu_stream stream;
    insitu_sequence *pending;
} target;

enum {
    FORM_RECORD,
    FORM_RUN,
    FORM_SUBMIT,
    FORM_DETACH,
    FORM_BYTES /* encoders: one image, straight to bytes */
};

int to_stream(PyObject *object, void *stream);
int to_target(PyObject *object, void *where);
/* The pending sequence, or None. */
PyObject *finish_call(insitu_status status, const target *where);

#define CALL_OPERATION(name, where, ...)                                                           \
    ((where).form == FORM_RECORD ? insitu_record_##name((where).sequence, __VA_ARGS__)             \
     : (where).form == FORM_RUN                                                                    \
         ? insitu_run_##name((where).device, __VA_ARGS__, (where).stream)                          \
         : insitu_submit_##name((where).device, __VA_ARGS__, (where).stream,                       \
                                (where).form == FORM_SUBMIT ? &(where).pending : NULL))

/* `buffers` is (data, results). */
insitu_status open_output(insitu_device *device, PyObject *buffers, insitu_output **output);

/* Hands back to their owners the imported tensors that the library has let go of. */
void release_finished_imports(void);

#define FUNCTION(name) static PyObject *py_##name(PyObject *Py_UNUSED(module), PyObject *args)
#define ENTRY(name)                                                                                \
    {                                                                                              \
        .ml_name = #name, .ml_meth = py_##name, .ml_flags = METH_VARARGS                           \
    }

extern PyMethodDef device_functions[];
extern PyMethodDef dlpack_functions[];
extern PyMethodDef sequence_functions[];
extern PyMethodDef encoder_functions[];
extern PyMethodDef output_functions[];
extern PyMethodDef mel_functions[];
extern PyMethodDef pipeline_functions[];
extern PyMethodDef builder_functions[];

#endif
