/* Lossless HTJ2K and classic JPEG 2000, with the same bytes from every device.
 *
 * An image has 1 to 16 channels of u8, i8, u16 or i16. The file declares the view's depth and its
 * type's sign, unless the parameters say otherwise. An item with a sample outside that range fails
 * with INSITU_E_DATA, and its result's `detail` is the depth that would hold every sample (32 for a
 * negative one in an unsigned file). */
#ifndef INSITU_J2K_H
#define INSITU_J2K_H

#include <insitu/output.h>
#include <insitu/sequence.h>
#include <insitu/view.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INSITU_J2K_MAX_SIDE 2147483647
#define INSITU_J2K_MAX_COMPONENTS 16
#define INSITU_J2K_MAX_DEPTH 16
#define INSITU_J2K_MAX_LEVELS 10
#define INSITU_J2K_MAX_TILES 65535

/* For `levels`: no wavelet transform. */
#define INSITU_J2K_NO_LEVELS UINT32_MAX

typedef enum insitu_j2k_coder {
    INSITU_J2K_CODER_DEFAULT = 0, /* HT, or the preset's */
    INSITU_J2K_HT = 1,            /* Part 15 */
    INSITU_J2K_CLASSIC = 2,       /* Part 1 */
} insitu_j2k_coder;

/* Each sets the defaults for DICOM's transfer syntax 1.2.840.10008.1.2.4.N, and refuses an image
 * or another parameter that would break it. */
typedef enum insitu_j2k_preset {
    INSITU_J2K_PRESET_NONE = 0,
    INSITU_J2K_DICOM_90 = 90,   /* classic */
    INSITU_J2K_DICOM_201 = 201, /* HT */
    INSITU_J2K_DICOM_202 = 202, /* HT, RPCL, TLM, a tile-part for each resolution, and levels enough
                                   to bring both sides to 64 or less */
} insitu_j2k_preset;

typedef enum insitu_j2k_progression {
    INSITU_J2K_PROGRESSION_DEFAULT = 0, /* RPCL */
    INSITU_J2K_LRCP = 1,
    INSITU_J2K_RLCP = 2,
    INSITU_J2K_RPCL = 3,
    INSITU_J2K_PCRL = 4,
    INSITU_J2K_CPRL = 5,
} insitu_j2k_progression;

typedef enum insitu_j2k_color_transform {
    INSITU_J2K_RCT_DEFAULT = 0, /* for RGB and BGR */
    INSITU_J2K_RCT_ON = 1,      /* on the first three channels, which must exist */
    INSITU_J2K_RCT_OFF = 2,
} insitu_j2k_color_transform;

typedef enum insitu_j2k_sign {
    INSITU_J2K_SIGN_DEFAULT = 0, /* that of the view's type */
    INSITU_J2K_UNSIGNED = 1,
    INSITU_J2K_SIGNED = 2,
} insitu_j2k_sign;

/* What a container says of the channel after grey, RGB or BGR. */
typedef enum insitu_j2k_alpha {
    INSITU_J2K_ALPHA_STRAIGHT = 0,
    INSITU_J2K_ALPHA_PREMULTIPLIED = 1,
    INSITU_J2K_ALPHA_NONE = 2, /* it has no stated meaning */
} insitu_j2k_alpha;

typedef enum insitu_j2k_padding {
    INSITU_J2K_PAD_VALUE = 0, /* `padding_value` in every channel */
    INSITU_J2K_PAD_EDGE = 1,  /* the nearest pixel of the view */
} insitu_j2k_padding;

/* Fixed layout. */
typedef struct insitu_j2k_size {
    uint32_t width;
    uint32_t height;
} insitu_j2k_size;

typedef struct insitu_j2k_params {
    uint32_t struct_size;
    uint32_t coder;           /* insitu_j2k_coder */
    uint32_t preset;          /* insitu_j2k_preset */
    uint32_t container;       /* true: a JPH (HT) or JP2 (classic) file. Default: a codestream */
    uint32_t levels;          /* 1..10 or INSITU_J2K_NO_LEVELS; default 5 */
    uint32_t progression;     /* insitu_j2k_progression */
    uint32_t color_transform; /* insitu_j2k_color_transform */
    uint32_t alpha;           /* insitu_j2k_alpha */

    /* Powers of two, 4..1024 a side and at most 4096 in area; default 64 by 64. */
    insitu_j2k_size block;
    /* Default: the whole image, or 2048 by 2048 for one of more than 2^28 samples (classic: 2^27).
     */
    insitu_j2k_size tile;
    /* Powers of two, 2..32768, from the full resolution down. A zero repeats the entry before it.
     * Default: 32768. */
    insitu_j2k_size precincts[INSITU_J2K_MAX_LEVELS + 1];

    uint32_t tlm;              /* true: list the tile-parts' lengths in the main header */
    uint32_t plt;              /* true: list the packets' lengths in each tile-part's header */
    uint32_t resolution_parts; /* true: a tile-part for each resolution. Not with PCRL or CPRL */

    uint32_t depth;          /* 1..16; default: the view's */
    uint32_t sign;           /* insitu_j2k_sign */
    uint32_t mask_high_bits; /* true: take each sample's low `depth` bits, and check nothing */

    /* The file may be larger than the view, which is then its top left corner. */
    uint32_t padding;            /* insitu_j2k_padding */
    int32_t padding_value;       /* within the declared range */
    uint32_t encoded_size_count; /* 1 (the default) for all items alike, or one for each item */
    uint32_t metadata_count;     /* likewise */
    const insitu_j2k_size *encoded_sizes; /* optional; a zero side is the view's */
    const insitu_metadata *metadata;      /* optional; only a container can carry it */

    /* To encode an image of `image_height` rows piece by piece, pass whole rows of tiles that start
     * at `first_row`. The pieces, joined in order, are the file that one call would have made.
     * Needs `tile.height`, and rules out `tlm`. Default: the item is the whole image. */
    uint32_t image_height;
    uint32_t first_row;

    uint32_t cmyk; /* true: the four channels are inks, with 0 for none. A container says so */
    uint32_t reserved;

    /* The most scratch, in bytes: a larger batch runs in waves of tiles that reuse it. A tile that
     * needs more by itself is INSITU_E_LIMIT. Default: 768 MiB, or what the largest tile needs. */
    uint64_t memory_budget;
} insitu_j2k_params;
#define INSITU_J2K(...) INSITU_PARAMS(insitu_j2k_params, __VA_ARGS__)

/* In every call below `params` may be NULL, and the images may differ in size, layout and type.
 * Item i of the output is image i, with a stacked view counting once for each of its items. On a
 * GPU, an image in pinned or host memory is uploaded as part of each run. */

/* A capacity that holds these images whatever their pixels. The views need no buffer. */
INSITU_API insitu_status insitu_j2k_bound(const insitu_view *images, size_t count,
                                          const insitu_j2k_params *params, uint64_t *bound);

/* The three forms of sequence.h. If the output is too small, the run ends with INSITU_E_CAPACITY;
 * the items that fitted are whole. */
INSITU_API insitu_status insitu_record_j2k(insitu_sequence *sequence, const insitu_view *images,
                                           size_t count, const insitu_j2k_params *params,
                                           insitu_output *output);
INSITU_API insitu_status insitu_run_j2k(insitu_device *device, const insitu_view *images,
                                        size_t count, const insitu_j2k_params *params,
                                        insitu_output *output, insitu_stream stream);
INSITU_API insitu_status insitu_submit_j2k(insitu_device *device, const insitu_view *images,
                                           size_t count, const insitu_j2k_params *params,
                                           insitu_output *output, insitu_stream stream,
                                           insitu_sequence **pending);

/* One image to host memory, with no capacity to choose. Free `*bytes` with insitu_free. */
INSITU_API insitu_status insitu_encode_j2k(insitu_device *device, const insitu_view *image,
                                           const insitu_j2k_params *params, insitu_stream stream,
                                           void **bytes, size_t *size);

/* What an item's file says of itself. The strings are static. */
typedef struct insitu_j2k_info {
    uint32_t struct_size;
    uint32_t coder; /* HT or classic */
    uint32_t width;
    uint32_t height;
    uint32_t first_row; /* the rows that the item holds: all of them, unless it is a piece */
    uint32_t row_count;
    uint32_t components;
    uint32_t depth;
    uint32_t sign;            /* signed or unsigned */
    uint32_t color_transform; /* on or off */
    uint32_t levels;          /* here 0 means none */
    uint32_t reserved;
    insitu_j2k_size tile;
    const char *photometric;     /* DICOM's "MONOCHROME2", "RGB", "YBR_RCT" or "YBR_FULL"; NULL if
                                    it has no name for the image */
    const char *transfer_syntax; /* the preset's UID, or NULL */
} insitu_j2k_info;

/* Fills one element of `infos` for each item. Set the first one's `struct_size`. The views need no
 * buffer. */
INSITU_API insitu_status insitu_j2k_describe(const insitu_view *images, size_t count,
                                             const insitu_j2k_params *params,
                                             insitu_j2k_info *infos);

typedef struct insitu_j2k_decoder {
    uint32_t struct_size;
    uint32_t reserved;
    /* Decodes a file to planes of `expected->width` by `expected->row_count` values, one for each
     * component. It should fail, with insitu_fail, if the file is not as expected. For a piece it
     * gets the image's header with that piece's tiles alone. */
    insitu_status (*decode)(void *user, const void *bytes, size_t size,
                            const insitu_j2k_info *expected, int32_t *samples);
    void *user;
} insitu_j2k_decoder;
#define INSITU_J2K_DECODER(...) INSITU_PARAMS(insitu_j2k_decoder, __VA_ARGS__)

/* Decodes each item of a finished encode, and compares every sample, padding included, with the
 * images'. A difference is INSITU_E_DATA. Takes 4 bytes of host memory for each of an item's
 * samples. */
INSITU_API insitu_status insitu_j2k_verify(const insitu_view *images, size_t count,
                                           const insitu_j2k_params *params,
                                           const insitu_output *output,
                                           const insitu_j2k_decoder *decoder);

/* Fixed layout. A launch that does the work of several stages counts under one of them. */
typedef struct insitu_j2k_stage_report {
    uint64_t dispatches;
    uint64_t time_ns;
    uint32_t on_device; /* true: no data had passed through the host since the input's copy */
    uint32_t reserved;
} insitu_j2k_stage_report;

/* Taken from the steps that ran. The device's times are zero without `timestamps`. */
typedef struct insitu_j2k_report {
    uint32_t struct_size;
    uint32_t input_copied;                /* true: some input was not in the device's memory */
    char device[32];                      /* as in insitu_device_info's `name` */
    insitu_j2k_stage_report coefficients; /* padding, the colour transform and the wavelet */
    insitu_j2k_stage_report blocks;
    insitu_j2k_stage_report packets;
    insitu_j2k_stage_report assembly;
    uint64_t uploaded_bytes;
    uint64_t downloaded_bytes;
    uint64_t scratch_bytes;
    uint64_t input_copy_ns;
    uint64_t device_ns; /* from the first step's start to the last one's end */

    /* By the host's clock, and only from insitu_encode_j2k_with. */
    uint64_t encode_ns; /* from the call until the file is finished on the device */
    uint64_t validation_ns;
    uint64_t readback_ns;
} insitu_j2k_report;

/* Reports on an operation that insitu_record_j2k or insitu_submit_j2k added. */
INSITU_API insitu_status insitu_sequence_j2k_report(const insitu_sequence *sequence,
                                                    size_t operation, insitu_j2k_report *report);

/* insitu_encode_j2k, verified if there is a `decoder`, and timed if there is a `report`. */
INSITU_API insitu_status insitu_encode_j2k_with(insitu_device *device, const insitu_view *image,
                                                const insitu_j2k_params *params,
                                                const insitu_j2k_decoder *decoder,
                                                insitu_stream stream, void **bytes, size_t *size,
                                                insitu_j2k_report *report);

#ifdef __cplusplus
}
#endif
#endif
