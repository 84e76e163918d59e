/* Pipelines: reading and running them. */
#include "binding.h"

FUNCTION(pipeline_parse)
{
    const char *text, *name;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "s#z", &text, &size, &name))
        return NULL;
    insitu_pipeline *pipeline;
    insitu_status status = insitu_pipeline_parse(text, (size_t)size, name, &pipeline);
    return pipeline_handle(status, pipeline);
}

/* (name, type, dimensions, default) of each port */
FUNCTION(pipeline_ports)
{
    insitu_pipeline *pipeline;
    insitu_port_kind kind;
    if (!PyArg_ParseTuple(args, "O&i", to_pipeline, &pipeline, &kind))
        return NULL;
    size_t count = insitu_pipeline_port_count(pipeline, kind);
    PyObject *made = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; made && i < count; i++) {
        insitu_port_info port = {sizeof port};
        insitu_status status = insitu_pipeline_port(pipeline, kind, i, &port);
        PyObject *item =
            status ? raise_status(status)
                   : Py_BuildValue("sIId", port.name, port.type, port.dimensions, port.value);
        if (!item || PyList_SetItem(made, (Py_ssize_t)i, item) != 0)
            Py_CLEAR(made);
    }
    return made;
}

static int to_value(PyObject *object, void *value)
{
    insitu_pipeline_value *made = value;
    return PyArg_ParseTuple(object, "sd", &made->name, &made->value);
}
static LIST_CONVERTER(to_values, insitu_pipeline_value, to_value)

    /* What every use of a pipeline is given. */
    typedef struct call {
    PyObject *where;
    insitu_pipeline *pipeline;
    list inputs;
    list outputs;
    size_t groups;
    insitu_pipeline_params params;
} call;

static PyObject *with_call(PyObject *args, bool has_outputs, PyObject *(*use)(const call *given))
{
    call given = {.params = {sizeof given.params}};
    list values;
    if (!PyArg_ParseTuple(args, "OO&O&(O&nO&i)", &given.where, to_views, &given.inputs, to_views,
                          &given.outputs, to_pipeline, &given.pipeline, &given.groups, to_values,
                          &values, &given.params.schedule))
        return NULL;
    given.params.values = values.items;
    given.params.value_count = values.count;
    size_t inputs = insitu_pipeline_port_count(given.pipeline, INSITU_PORT_INPUT);
    size_t outputs = insitu_pipeline_port_count(given.pipeline, INSITU_PORT_OUTPUT);
    if (given.groups == SIZE_MAX)
        given.groups = given.outputs.count / outputs;
    PyObject *result = NULL;
    if (given.inputs.count == given.groups * inputs &&
        given.outputs.count == (has_outputs ? given.groups * outputs : 0))
        result = use(&given);
    else
        PyErr_SetString(PyExc_ValueError, "each group needs a view for each port");
    PyMem_Free(given.inputs.items);
    PyMem_Free(given.outputs.items);
    PyMem_Free(values.items);
    return result;
}

/* (count, height, width, channels) of each output */
static PyObject *shapes(const call *given)
{
    size_t count = given->groups * insitu_pipeline_port_count(given->pipeline, INSITU_PORT_OUTPUT);
    insitu_view *views = PyMem_Calloc(count, sizeof *views);
    if (!views)
        return PyErr_NoMemory();
    for (size_t i = 0; i < count; i++)
        views[i].struct_size = sizeof *views;
    insitu_status status = insitu_pipeline_output_shapes(given->pipeline, given->inputs.items,
                                                         views, given->groups, &given->params);
    PyObject *made = status ? raise_status(status) : PyList_New((Py_ssize_t)count);
    for (size_t i = 0; made && i < count; i++) {
        PyObject *item = Py_BuildValue("LLLL", views[i].count, views[i].height, views[i].width,
                                       views[i].channels);
        if (!item || PyList_SetItem(made, (Py_ssize_t)i, item) != 0)
            Py_CLEAR(made);
    }
    PyMem_Free(views);
    return made;
}

static PyObject *run(const call *given)
{
    target where;
    if (!to_target(given->where, &where))
        return NULL;
    insitu_status status;
    WITHOUT_GIL(status, CALL_OPERATION(pipeline, where, given->pipeline, given->inputs.items,
                                       given->outputs.items, given->groups, &given->params));
    return finish_call(status, &where);
}

static PyObject *explain(const call *given)
{
    insitu_device *device;
    if (!to_device(given->where, &device))
        return NULL;
    char *text;
    insitu_status status = insitu_pipeline_explain(device, given->pipeline, given->inputs.items,
                                                   given->outputs.items, &given->params, &text);
    if (status != INSITU_OK)
        return raise_status(status);
    PyObject *made = PyUnicode_FromString(text);
    insitu_free(text);
    return made;
}

FUNCTION(pipeline_shapes)
{
    return with_call(args, false, shapes);
}

FUNCTION(pipeline_run)
{
    return with_call(args, true, run);
}

FUNCTION(pipeline_explain)
{
    return with_call(args, true, explain);
}

PyMethodDef pipeline_functions[] = {
    ENTRY(pipeline_parse), ENTRY(pipeline_ports),   ENTRY(pipeline_shapes),
    ENTRY(pipeline_run),   ENTRY(pipeline_explain), {0},
};
