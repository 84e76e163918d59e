#include "jpeg/oracle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>
#include <turbojpeg.h>

static uint32_t subsampling_of(const picture *image, const insitu_jpeg_params *params)
{
    if (picture_plane_count(image) == 1 || params->subsampling == INSITU_SUBSAMPLING_GREY)
        return INSITU_SUBSAMPLING_GREY;
    if (picture_is_apart(image))
        return image->view.chroma_y_shift   ? INSITU_SUBSAMPLING_420
               : image->view.chroma_x_shift ? INSITU_SUBSAMPLING_422
                                            : INSITU_SUBSAMPLING_444;
    return params->subsampling ? params->subsampling : INSITU_SUBSAMPLING_420;
}

static int quality_of(const insitu_jpeg_params *params)
{
    return params->quality ? params->quality : 75;
}

/* Any row of a plane, with the last row and column repeated as far as is asked. */
static void read_padded_row(const picture *image, int plane, int y, uint8_t *row, int width)
{
    int last_row = picture_plane_height(image, plane) - 1;
    int plane_width = picture_plane_width(image, plane);
    picture_read_row(image, plane, y < last_row ? y : last_row, row, 1);
    memset(row + plane_width, row[plane_width - 1], (size_t)(width - plane_width));
}

static file encode_planes_with_turbojpeg(const picture *image, int quality)
{
    int sampling = image->view.chroma_y_shift   ? TJSAMP_420
                   : image->view.chroma_x_shift ? TJSAMP_422
                                                : TJSAMP_444;
    uint8_t *planes[3];
    for (int plane = 0; plane < 3; plane++) {
        int width = tjPlaneWidth(plane, image->spec.width, sampling);
        int height = tjPlaneHeight(plane, image->spec.height, sampling);
        planes[plane] = malloc((size_t)width * (size_t)height);
        assert_non_null(planes[plane]);
        for (int y = 0; y < height; y++)
            read_padded_row(image, plane, y, planes[plane] + y * width, width);
    }
    tjhandle encoder = tjInitCompress();
    unsigned char *bytes = NULL;
    unsigned long size = 0;
    assert_int_equal(tjCompressFromYUVPlanes(encoder, (const unsigned char **)planes,
                                             image->spec.width, NULL, image->spec.height, sampling,
                                             &bytes, &size, quality, TJFLAG_ACCURATEDCT),
                     0);
    file result = {malloc(size), size};
    assert_non_null(result.bytes);
    memcpy(result.bytes, bytes, size);
    tjFree(bytes);
    tjDestroy(encoder);
    for (int plane = 0; plane < 3; plane++)
        free(planes[plane]);
    return result;
}

static void write_planes(j_compress_ptr encoder, const picture *image)
{
    int width = (image->spec.width + 15) / 16 * 16;
    JSAMPARRAY planes[3];
    for (int plane = 0; plane < 3; plane++)
        planes[plane] =
            encoder->mem->alloc_sarray((j_common_ptr)encoder, JPOOL_IMAGE, (JDIMENSION)width, 16);
    for (int band = 0; encoder->next_scanline < encoder->image_height; band++) {
        for (int plane = 0; plane < 3; plane++) {
            int rows = 8 * encoder->comp_info[plane].v_samp_factor;
            for (int y = 0; y < rows; y++)
                read_padded_row(image, plane, band * rows + y, planes[plane][y], width);
        }
        jpeg_write_raw_data(encoder, planes, (JDIMENSION)(8 * encoder->max_v_samp_factor));
    }
}

static void write_pixels(j_compress_ptr encoder, const picture *image)
{
    int channels = encoder->input_components;
    JSAMPARRAY row = encoder->mem->alloc_sarray((j_common_ptr)encoder, JPOOL_IMAGE,
                                                (JDIMENSION)(image->spec.width * channels), 1);
    for (int y = 0; y < image->spec.height; y++) {
        for (int plane = 0; plane < channels; plane++)
            picture_read_row(image, plane, y, row[0] + plane, channels);
        jpeg_write_scanlines(encoder, row, 1);
    }
}

/* EXIF and then the profile, as Pillow has libjpeg write them. */
static void write_metadata(j_compress_ptr encoder, const insitu_metadata *metadata)
{
    static const char signature[] = "Exif\0";
    if (metadata->exif_size > 0) {
        const uint8_t *exif = metadata->exif;
        bool is_signed = metadata->exif_size >= sizeof signature &&
                         memcmp(exif, signature, sizeof signature) == 0;
        size_t prefix = is_signed ? 0 : sizeof signature;
        jpeg_write_m_header(encoder, JPEG_APP0 + 1, (unsigned)(prefix + metadata->exif_size));
        for (size_t i = 0; i < prefix + metadata->exif_size; i++)
            jpeg_write_m_byte(encoder, i < prefix ? signature[i] : exif[i - prefix]);
    }
    if (metadata->icc_size > 0)
        jpeg_write_icc_profile(encoder, metadata->icc, (unsigned)metadata->icc_size);
}

static void describe_input(j_compress_ptr encoder, const picture *image, uint32_t subsampling)
{
    bool is_rgb = image->view.color == INSITU_COLOR_RGB || image->view.color == INSITU_COLOR_BGR;
    bool luma_alone = !is_rgb && subsampling == INSITU_SUBSAMPLING_GREY;
    encoder->image_width = (JDIMENSION)image->spec.width;
    encoder->image_height = (JDIMENSION)image->spec.height;
    encoder->input_components = luma_alone ? 1 : 3;
    encoder->in_color_space = luma_alone ? JCS_GRAYSCALE : is_rgb ? JCS_RGB : JCS_YCbCr;
}

file libjpeg_encode(const picture *image, const insitu_jpeg_params *params)
{
    uint32_t subsampling = subsampling_of(image, params);
    bool from_planes = picture_is_apart(image) && subsampling != INSITU_SUBSAMPLING_GREY;
    if (from_planes && !params->optimize && !params->restart_interval && !params->metadata)
        return encode_planes_with_turbojpeg(image, quality_of(params));

    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct encoder = {.err = jpeg_std_error(&errors)};
    unsigned char *bytes = NULL;
    unsigned long size = 0;
    jpeg_create_compress(&encoder);
    jpeg_mem_dest(&encoder, &bytes, &size);
    describe_input(&encoder, image, subsampling);
    jpeg_set_defaults(&encoder);
    if (subsampling == INSITU_SUBSAMPLING_GREY)
        jpeg_set_colorspace(&encoder, JCS_GRAYSCALE);
    jpeg_set_quality(&encoder, quality_of(params), TRUE);
    encoder.comp_info[0].v_samp_factor = subsampling == INSITU_SUBSAMPLING_420 ? 2 : 1;
    encoder.comp_info[0].h_samp_factor =
        subsampling == INSITU_SUBSAMPLING_420 || subsampling == INSITU_SUBSAMPLING_422 ? 2 : 1;
    encoder.dct_method = JDCT_ISLOW;
    encoder.optimize_coding = params->optimize != 0;
    encoder.restart_interval = params->restart_interval;
    encoder.raw_data_in = from_planes;

    jpeg_start_compress(&encoder, TRUE);
    if (params->metadata)
        write_metadata(&encoder, params->metadata);
    (from_planes ? write_planes : write_pixels)(&encoder, image);
    jpeg_finish_compress(&encoder);
    jpeg_destroy_compress(&encoder);
    return (file){bytes, size};
}
