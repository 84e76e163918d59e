/* Baseline JPEG. Without metadata, the bytes are those of libjpeg-turbo's `cjpeg -baseline`, on
 * every device.
 *
 * An image is grey, RGB, BGR or YCbCr, up to 65,500 a side; alpha is ignored. YCbCr whose chroma
 * lies apart (4:4:4, 4:2:2 or 4:2:0) is encoded at its own subsampling. Limited range is stretched
 * to full range.
 *
 * Samples other than full-range u8 become 8 bits as (v - range_min) * (255 / (range_max -
 * range_min)), each step in f32, then clamped to 0..255 and rounded to nearest, ties to even. NaN
 * becomes 0. */
#ifndef INSITU_JPEG_H
#define INSITU_JPEG_H

#include <insitu/output.h>
#include <insitu/sequence.h>
#include <insitu/view.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INSITU_JPEG_MAX_SIDE 65500

/* A grey image gives a grey file whatever is asked for. */
typedef enum insitu_subsampling {
    INSITU_SUBSAMPLING_DEFAULT = 0, /* 4:2:0, or that of chroma that lies apart */
    INSITU_SUBSAMPLING_GREY = 400,  /* luma alone */
    INSITU_SUBSAMPLING_420 = 420,
    INSITU_SUBSAMPLING_422 = 422,
    INSITU_SUBSAMPLING_444 = 444,
} insitu_subsampling;

typedef struct insitu_jpeg_params {
    uint32_t struct_size;
    int32_t quality;                 /* 1..100; default 75 */
    uint32_t subsampling;            /* insitu_subsampling */
    uint32_t optimize;               /* true: each image gets Huffman tables built for it */
    uint32_t restart_interval;       /* MCUs between restart markers, up to 65,535; default: none */
    uint32_t metadata_count;         /* 1 (the default) for all items alike, or one for each item */
    const insitu_metadata *metadata; /* optional */
} insitu_jpeg_params;
#define INSITU_JPEG(...) INSITU_PARAMS(insitu_jpeg_params, __VA_ARGS__)

/* In every call below `params` may be NULL, and the images may differ in size, layout and type.
 * Item i of the output is image i, with a stacked view counting once for each of its items. On a
 * GPU, an image in pinned or host memory is uploaded as part of each run. */

/* A capacity that holds these images whatever their pixels: over six times their samples, where a
 * photograph takes a tenth. The views need no buffer. */
INSITU_API insitu_status insitu_jpeg_bound(const insitu_view *images, size_t count,
                                           const insitu_jpeg_params *params, uint64_t *bound);

/* The three forms of sequence.h. If the output is too small, the run ends with INSITU_E_CAPACITY;
 * the items that fitted are whole. */
INSITU_API insitu_status insitu_record_jpeg(insitu_sequence *sequence, const insitu_view *images,
                                            size_t count, const insitu_jpeg_params *params,
                                            insitu_output *output);
INSITU_API insitu_status insitu_run_jpeg(insitu_device *device, const insitu_view *images,
                                         size_t count, const insitu_jpeg_params *params,
                                         insitu_output *output, insitu_stream stream);
INSITU_API insitu_status insitu_submit_jpeg(insitu_device *device, const insitu_view *images,
                                            size_t count, const insitu_jpeg_params *params,
                                            insitu_output *output, insitu_stream stream,
                                            insitu_sequence **pending);

/* One image to host memory, with no capacity to choose. Free `*bytes` with insitu_free. */
INSITU_API insitu_status insitu_encode_jpeg(insitu_device *device, const insitu_view *image,
                                            const insitu_jpeg_params *params, insitu_stream stream,
                                            void **bytes, size_t *size);

#ifdef __cplusplus
}
#endif
#endif
