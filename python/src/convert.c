/* Python's tuples as the library's views, ranges and streams. */
#include "binding.h"

static PyStructSequence_Field tensor_fields[] = {{"buffer"},  {"offset"},   {"type"}, {"shape"},
                                                 {"strides"}, {"writable"}, {0}};
static PyStructSequence_Desc tensor_description = {"insitu._core.Tensor", NULL, tensor_fields, 6};
static PyTypeObject *tensor_type;

bool tensor_type_add(PyObject *module)
{
    tensor_type = PyStructSequence_NewType(&tensor_description);
    return tensor_type && PyModule_AddObjectRef(module, "Tensor", (PyObject *)tensor_type) == 0;
}

static PyObject *tuple_of(const int64_t *numbers, int count)
{
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *tensor_object(PyObject *buffer, const tensor *samples, bool writable)
{
    PyObject *made = buffer ? PyStructSequence_New(tensor_type) : NULL;
    if (!made) {
        Py_XDECREF(buffer);
        return NULL;
    }
    PyStructSequence_SetItem(made, 0, buffer);
    PyStructSequence_SetItem(made, 1, PyLong_FromLongLong(samples->offset));
    PyStructSequence_SetItem(made, 2, PyLong_FromLong(samples->type));
    PyStructSequence_SetItem(made, 3, tuple_of(samples->shape, samples->axes));
    PyStructSequence_SetItem(made, 4, tuple_of(samples->strides, samples->axes));
    PyStructSequence_SetItem(made, 5, PyBool_FromLong(writable));
    if (PyErr_Occurred())
        Py_CLEAR(made);
    return made;
}

int to_tensor(PyObject *object, void *samples)
{
    tensor *made = samples;
    PyObject *shape, *strides, *writable;
    if (!PyArg_ParseTuple(object, "O&LIO!O!O", to_buffer, &made->buffer, &made->offset, &made->type,
                          &PyTuple_Type, &shape, &PyTuple_Type, &strides, &writable))
        return 0;
    if (PyTuple_Size(shape) > MAX_AXES || PyTuple_Size(strides) != PyTuple_Size(shape)) {
        PyErr_SetString(PyExc_ValueError, "an array may have at most 4 dimensions");
        return 0;
    }
    made->axes = (int)PyTuple_Size(shape);
    for (int i = 0; i < made->axes && !PyErr_Occurred(); i++) {
        made->shape[i] = PyLong_AsLongLong(PyTuple_GetItem(shape, i));
        made->strides[i] = PyLong_AsLongLong(PyTuple_GetItem(strides, i));
    }
    return !PyErr_Occurred();
}

/* (buffer, offset, size) */
int to_range(PyObject *object, void *range)
{
    insitu_range *made = range;
    return PyArg_ParseTuple(object, "O&KK", to_buffer, &made->buffer, &made->offset, &made->size);
}

static void take_axis(const tensor *samples, int axis, int64_t *size, int64_t *stride)
{
    *size = axis < 0 || axis >= samples->axes ? 1 : samples->shape[axis];
    *stride = *size <= 1               ? 0
              : samples->strides[axis] ? samples->strides[axis]
                                       : INSITU_STRIDE_REPEAT;
}

/* (tensor, (n, h, w, c), (color, depth, range_min, range_max, frame)). An absent axis is -1. With a
 * frame of 1 (NV12) or 2 (I420), the last third of the rows is chroma. */
int to_view(PyObject *object, void *view)
{
    insitu_view *made = view;
    *made = (insitu_view){.struct_size = sizeof *made};
    tensor samples;
    int n, h, w, c, frame;
    if (!PyArg_ParseTuple(object, "O&(iiii)(IIffi)", to_tensor, &samples, &n, &h, &w, &c,
                          &made->color, &made->depth, &made->range_min, &made->range_max, &frame))
        return 0;
    made->buffer = samples.buffer;
    made->offset = (uint64_t)samples.offset;
    made->type = samples.type;
    take_axis(&samples, n, &made->count, &made->item_stride);
    take_axis(&samples, h, &made->height, &made->y_stride);
    take_axis(&samples, w, &made->width, &made->x_stride);
    take_axis(&samples, c, &made->channels, &made->channel_stride);

    /* The library would take these zeros for defaults. */
    insitu_status status = INSITU_OK;
    if (made->count == 0 || made->height == 0 || made->channels == 0) {
        status = insitu_fail(INSITU_E_ARGUMENT, "the array is empty");
    } else if (frame) {
        made->height = made->height / 3 * 2;
        made->channels = 0;
        status = frame == 1 ? insitu_view_set_nv12(made) : insitu_view_set_i420(made);
    }
    return status == INSITU_OK || raise_status(status);
}

int convert_list(PyObject *object, list *made, size_t item_size, int (*item)(PyObject *, void *))
{
    if (!object) {
        PyMem_Free(made->items);
        return 0;
    }
    Py_ssize_t count = PyList_Size(object);
    if (count < 0)
        return 0;
    char *items = PyMem_Calloc((size_t)count, item_size);
    if (!items) {
        PyErr_NoMemory();
        return 0;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *each = PyList_GetItem(object, i);
        if (!each || !item(each, items + (size_t)i * item_size)) {
            PyMem_Free(items);
            return 0;
        }
    }
    *made = (list){items, (size_t)count};
    return Py_CLEANUP_SUPPORTED;
}

LIST_CONVERTER(to_views, insitu_view, to_view)

/* None, or a CUDA stream's handle. */
int to_stream(PyObject *object, void *stream)
{
    *(insitu_stream *)stream =
        object == Py_None ? INSITU_OWN_STREAM : INSITU_CUDA_STREAM(PyLong_AsVoidPtr(object));
    return !PyErr_Occurred();
}

/* (form, sequence or device, stream) */
int to_target(PyObject *object, void *where)
{
    target *made = where;
    *made = (target){0};
    PyObject *handle;
    if (!PyArg_ParseTuple(object, "iOO&", &made->form, &handle, to_stream, &made->stream))
        return 0;
    if (made->form != FORM_RECORD)
        return to_device(handle, &made->device);
    if (!to_sequence(handle, &made->sequence))
        return 0;
    made->device = insitu_sequence_device(made->sequence);
    return 1;
}
