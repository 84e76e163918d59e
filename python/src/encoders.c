/* JPEG and JPEG 2000. With None for a target each gives its bound,
 * and with ... JPEG 2000 describes its file. */
#include "binding.h"

/* (icc, exif) */
static int to_metadata(PyObject *object, void *metadata)
{
    insitu_metadata *made = metadata;
    made->struct_size = sizeof *made;
    return PyArg_ParseTuple(object, "z#z#", &made->icc, &made->icc_size, &made->exif,
                            &made->exif_size);
}
static LIST_CONVERTER(to_metadata_list, insitu_metadata, to_metadata)

    static int to_size(PyObject *object, void *size)
{
    insitu_j2k_size *made = size;
    return PyArg_ParseTuple(object, "ii", &made->width, &made->height);
}
static LIST_CONVERTER(to_sizes, insitu_j2k_size, to_size)

    /* One encoder's settings: exactly one of the two is set. */
    typedef struct settings {
    const insitu_jpeg_params *jpeg;
    const insitu_j2k_params *j2k;
} settings;

static PyObject *describe(const insitu_j2k_params *params, list views)
{
    if (views.count != 1 || ((insitu_view *)views.items)->count != 1)
        return PyErr_Format(PyExc_ValueError, "expected one image");
    insitu_j2k_info info = {sizeof info};
    insitu_status status = insitu_j2k_describe(views.items, 1, params, &info);
    if (status != INSITU_OK)
        return raise_status(status);
    return Py_BuildValue("IIIINIzz", info.width, info.height, info.components, info.depth,
                         PyBool_FromLong(info.sign == INSITU_J2K_SIGNED), info.levels,
                         info.photometric, info.transfer_syntax);
}

static PyObject *encode_bytes(settings with, const target *where, const insitu_view *image)
{
    void *file;
    size_t size;
    insitu_status status;
    WITHOUT_GIL(
        status,
        with.jpeg ? insitu_encode_jpeg(where->device, image, with.jpeg, where->stream, &file, &size)
                  : insitu_encode_j2k(where->device, image, with.j2k, where->stream, &file, &size));
    if (status != INSITU_OK)
        return raise_status(status);
    PyObject *bytes = PyBytes_FromStringAndSize(file, (Py_ssize_t)size);
    insitu_free(file);
    return bytes;
}

static PyObject *encode(settings with, PyObject *destination, list views, PyObject *buffers)
{
    if (destination == Py_Ellipsis && with.j2k)
        return describe(with.j2k, views);
    if (destination == Py_None) {
        uint64_t bound;
        insitu_status status = with.jpeg
                                   ? insitu_jpeg_bound(views.items, views.count, with.jpeg, &bound)
                                   : insitu_j2k_bound(views.items, views.count, with.j2k, &bound);
        return status ? raise_status(status) : PyLong_FromUnsignedLongLong(bound);
    }
    target where;
    if (!to_target(destination, &where))
        return NULL;
    if (where.form == FORM_BYTES && views.count == 1)
        return encode_bytes(with, &where, views.items);
    insitu_output *output;
    insitu_status status = open_output(where.device, buffers, &output);
    if (status == INSITU_OK && with.jpeg)
        WITHOUT_GIL(status,
                    CALL_OPERATION(jpeg, where, views.items, views.count, with.jpeg, output));
    else if (status == INSITU_OK)
        WITHOUT_GIL(status, CALL_OPERATION(j2k, where, views.items, views.count, with.j2k, output));
    insitu_output_destroy(output);
    return finish_call(status, &where);
}

FUNCTION(jpeg)
{
    insitu_jpeg_params params = {sizeof params};
    PyObject *destination, *buffers;
    list views, metadata;
    if (!PyArg_ParseTuple(args, "OO&O&O(iipi)", &destination, to_views, &views, to_metadata_list,
                          &metadata, &buffers, &params.quality, &params.subsampling,
                          &params.optimize, &params.restart_interval))
        return NULL;
    params.metadata = metadata.count ? metadata.items : NULL;
    params.metadata_count = (uint32_t)metadata.count;
    PyObject *result = encode((settings){.jpeg = &params}, destination, views, buffers);
    PyMem_Free(views.items);
    PyMem_Free(metadata.items);
    return result;
}

static bool read_j2k_options(PyObject *options, insitu_j2k_params *p)
{
    list precincts;
    if (!PyArg_ParseTuple(options, "iipiiiiO&O&O&pppiipiiO&K", &p->coder, &p->preset, &p->container,
                          &p->levels, &p->progression, &p->color_transform, &p->alpha, to_size,
                          &p->block, to_size, &p->tile, to_sizes, &precincts, &p->tlm, &p->plt,
                          &p->resolution_parts, &p->depth, &p->sign, &p->mask_high_bits,
                          &p->padding, &p->padding_value, to_size, (void *)p->encoded_sizes,
                          &p->memory_budget))
        return false;
    bool fit = precincts.count <= INSITU_J2K_MAX_LEVELS + 1;
    if (fit)
        memcpy(p->precincts, precincts.items, precincts.count * sizeof(insitu_j2k_size));
    else
        PyErr_SetString(PyExc_ValueError, "there are more precinct sizes than resolutions");
    PyMem_Free(precincts.items);
    return fit;
}

FUNCTION(j2k)
{
    insitu_j2k_size encoded_size;
    insitu_j2k_params params = {.struct_size = sizeof params, .encoded_sizes = &encoded_size};
    PyObject *destination, *buffers, *options, *result = NULL;
    list views, metadata;
    if (!PyArg_ParseTuple(args, "OO&O&OO", &destination, to_views, &views, to_metadata_list,
                          &metadata, &buffers, &options))
        return NULL;
    params.metadata = metadata.count ? metadata.items : NULL;
    params.metadata_count = (uint32_t)metadata.count;
    if (read_j2k_options(options, &params))
        result = encode((settings){.j2k = &params}, destination, views, buffers);
    PyMem_Free(views.items);
    PyMem_Free(metadata.items);
    return result;
}

PyMethodDef encoder_functions[] = {ENTRY(jpeg), ENTRY(j2k), {0}};
