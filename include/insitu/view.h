/* A view says how samples lie in a buffer. Planar, interleaved, cropped, flipped and stacked data
 * all differ only in offset and strides, so none needs a copy. No alignment is required. */
#ifndef INSITU_VIEW_H
#define INSITU_VIEW_H

#include <insitu/buffer.h>

#ifdef __cplusplus
extern "C" {
#endif

/* In the host's byte order. */
typedef enum insitu_type {
    INSITU_U8 = 0,
    INSITU_I8 = 1,
    INSITU_U16 = 2,
    INSITU_I16 = 3,
    INSITU_U32 = 4,
    INSITU_I32 = 5,
    INSITU_F16 = 6,
    INSITU_BF16 = 7,
    INSITU_F32 = 8,
} insitu_type;

/* Grey, RGB and BGR may have one more channel, which is alpha. */
typedef enum insitu_color {
    INSITU_COLOR_AUTO = 0, /* grey for 1 or 2 channels, RGB for 3 or 4, else bands */
    INSITU_COLOR_GREY = 1,
    INSITU_COLOR_RGB = 2,
    INSITU_COLOR_BGR = 3,
    INSITU_COLOR_YCBCR = 4,         /* full range, as in JPEG */
    INSITU_COLOR_YCBCR_LIMITED = 5, /* as in most video: Y in 16..235, Cb and Cr in 16..240 */
    INSITU_COLOR_BANDS = 6,         /* channels with no meaning as colour */
} insitu_color;

/* Stands for a stride of zero, which repeats a sample along that axis. */
#define INSITU_STRIDE_REPEAT INT64_MIN

/* The most items in one operation, stacked ones included. */
#define INSITU_MAX_BATCH 1048576

typedef struct insitu_view {
    uint32_t struct_size;
    uint32_t type; /* insitu_type */
    insitu_buffer *buffer;
    uint64_t offset; /* bytes to the first sample: top left, first channel, first item */

    int64_t width;
    int64_t height;
    int64_t channels; /* default: 3 if `color` needs them, else 1 */
    int64_t count;    /* items stacked in this view; default 1 */

    /* In bytes, and signed. The defaults describe packed, interleaved samples. */
    int64_t x_stride;       /* default: channels * sample size if the channels lie side by side,
                               else the sample size */
    int64_t y_stride;       /* default: width * |x_stride| */
    int64_t channel_stride; /* default: the sample size */
    int64_t item_stride;    /* default: the larger of height * |y_stride| and
                               channels * |channel_stride|; required if the chroma is apart */

    uint32_t color; /* insitu_color */
    uint32_t depth; /* integers: the low bits that count; default: all */

    /* The values that mean black and white. Default (both zero): 0 and 1 for floating point, the
     * ends of `depth` for integers. */
    float range_min;
    float range_max;

    /* YCbCr whose chroma lies apart. With `cb_buffer` set, `buffer` holds Y alone, and Cb and Cr
     * are each ceil(width / 2^chroma_x_shift) by ceil(height / 2^chroma_y_shift). */
    insitu_buffer *cb_buffer;
    insitu_buffer *cr_buffer; /* default: `cb_buffer` */
    uint64_t cb_offset;
    uint64_t cr_offset;
    int64_t chroma_x_stride; /* default: the sample size */
    int64_t chroma_y_stride; /* default: the chroma width * |chroma_x_stride| */
    uint32_t chroma_x_shift;
    uint32_t chroma_y_shift;
} insitu_view;
#define INSITU_VIEW(...) INSITU_PARAMS(insitu_view, __VA_ARGS__)

/* Describe an 8-bit video frame whose planes follow one another. Set `buffer`, `width`, `height`
 * and `color` (one of the two YCbCr values) first, and `offset` and `y_stride` if needed; these
 * fill in the chroma fields. */
INSITU_API insitu_status insitu_view_set_nv12(insitu_view *view);
INSITU_API insitu_status insitu_view_set_i420(insitu_view *view);

/* Bytes in one sample, or 0 for an unknown type. */
INSITU_API uint32_t insitu_type_size(insitu_type type);

/* What an encoder attaches to an image. Either blob may be absent. */
typedef struct insitu_metadata {
    uint32_t struct_size;
    uint32_t reserved;
    const void *icc; /* an ICC profile */
    uint64_t icc_size;
    const void *exif; /* from its TIFF header on; a leading "Exif\0\0" is accepted too */
    uint64_t exif_size;
} insitu_metadata;
#define INSITU_METADATA(...) INSITU_PARAMS(insitu_metadata, __VA_ARGS__)

#ifdef __cplusplus
}
#endif
#endif
