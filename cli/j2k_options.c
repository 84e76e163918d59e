#include "cli/j2k.h"
#include "io/openjpeg/decoder.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define NOT_GIVEN UINT64_MAX

/* Tables of names leave 0, the default, without one. */
typedef enum format {
    FORMAT_JPH = 1,
    FORMAT_JP2,
    FORMAT_J2C,
    FORMAT_J2K,
    FORMAT_JHC,
    FORMAT_JPC
} format;
static const char *const endings[] = {NULL, ".jph", ".jp2", ".j2c", ".j2k", ".jhc", ".jpc"};

static insitu_j2k_params params = {.struct_size = sizeof params};
static uint32_t chosen_format;
static uint64_t levels = NOT_GIVEN;
static uint64_t depth;
static uint64_t memory_mib;
static int decoder_threads;
static bool tlm, plt, resolution_parts, mask_high_bits, verify;

static uint32_t find_name(const char *name, const char *const *names, uint32_t count)
{
    while (--count > 0 && strcasecmp(name, names[count]) != 0) {
    }
    return count;
}

#define CHOOSE(field, value, ...)                                                                  \
    (((field) = find_name(value, (const char *const[]){NULL, __VA_ARGS__},                         \
                          COUNT_OF(((const char *const[]){NULL, __VA_ARGS__})))) != 0)

static bool parse_coder(const char *value)
{
    return CHOOSE(params.coder, value, "ht", "classic");
}

static bool parse_progression(const char *value)
{
    return CHOOSE(params.progression, value, "LRCP", "RLCP", "RPCL", "PCRL", "CPRL");
}

static bool parse_color_transform(const char *value)
{
    return CHOOSE(params.color_transform, value, "on", "off");
}

static bool parse_sign(const char *value)
{
    return CHOOSE(params.sign, value, "unsigned", "signed");
}

static bool parse_format(const char *value)
{
    return CHOOSE(chosen_format, value, "jph", "jp2", "j2c", "j2k");
}

static bool parse_preset(const char *value)
{
    static const uint32_t presets[] = {INSITU_J2K_DICOM_90, INSITU_J2K_DICOM_201,
                                       INSITU_J2K_DICOM_202};
    uint32_t index;
    if (!CHOOSE(index, value, "dicom-90", "dicom-201", "dicom-202", "1.2.840.10008.1.2.4.90",
                "1.2.840.10008.1.2.4.201", "1.2.840.10008.1.2.4.202"))
        return false;
    params.preset = presets[(index - 1) % COUNT_OF(presets)];
    return true;
}

/* These two return the rest of the text, or NULL. */
static const char *read_side(const char *text, uint32_t *side)
{
    char *end;
    unsigned long long number = strtoull(text, &end, 10);
    *side = (uint32_t)number;
    return isdigit((unsigned char)*text) && number >= 1 && number <= INSITU_J2K_MAX_SIDE ? end
                                                                                         : NULL;
}

static const char *read_size(const char *text, insitu_j2k_size *size)
{
    text = read_side(text, &size->width);
    size->height = size->width;
    return text && *text == 'x' ? read_side(text + 1, &size->height) : text;
}

static bool parse_sizes(const char *text, insitu_j2k_size *sizes, size_t most)
{
    memset(sizes, 0, most * sizeof *sizes);
    for (size_t i = 0; i < most; i++) {
        text = read_size(text, &sizes[i]);
        if (!text || *text != ',')
            return text && *text == '\0';
        text++;
    }
    return false;
}

static bool parse_block(const char *value)
{
    return parse_sizes(value, &params.block, 1);
}

static bool parse_tile(const char *value)
{
    return parse_sizes(value, &params.tile, 1);
}

static bool parse_precincts(const char *value)
{
    return parse_sizes(value, params.precincts, COUNT_OF(params.precincts));
}

const option j2k_options[] = {
    {"coder", 0, "NAME", "ht (default), or classic (default for .jp2)", .parse = parse_coder,
     .expected = "ht or classic"},
    {"format", 0, "F", "jph, jp2, j2c or j2k (default: by OUT's ending)", .parse = parse_format,
     .expected = "jph, jp2, j2c or j2k"},
    {"preset", 0, "NAME", "dicom-90, dicom-201 or dicom-202", .parse = parse_preset,
     .expected = "dicom-90, dicom-201, dicom-202 or the UID of one"},
    {"levels", 0, "N", "wavelet levels, 0 to 10 (default 5)", .number = &levels,
     .most = INSITU_J2K_MAX_LEVELS},
    {"block", 0, "WxH", "code-block size (default 64x64)", .parse = parse_block,
     .expected = "WxH, such as 32x32"},
    {"tile", 0, "WxH", "tile size; a large TIFF is then streamed", .parse = parse_tile,
     .expected = "WxH, such as 1024x1024"},
    {"precincts", 0, "WxH,...", "precinct sizes, from the full resolution down",
     .parse = parse_precincts, .expected = "up to 11 of WxH, such as 256x256,128x128"},
    {"progression", 0, "P", "LRCP, RLCP, RPCL (default), PCRL or CPRL", .parse = parse_progression,
     .expected = "LRCP, RLCP, RPCL, PCRL or CPRL"},
    {"tlm", 0, NULL, "list the tile-parts' lengths", .flag = &tlm},
    {"plt", 0, NULL, "list the packets' lengths", .flag = &plt},
    {"resolution-parts", 0, NULL, "write a tile-part for each resolution",
     .flag = &resolution_parts},
    {"color-transform", 0, "S", "on or off (default: on for RGB)", .parse = parse_color_transform,
     .expected = "on or off"},
    {"depth", 0, "BITS", "the depth to declare (default: the input's)", .number = &depth,
     .least = 1, .most = INSITU_J2K_MAX_DEPTH},
    {"sign", 0, "S", "signed or unsigned (default: the input's)", .parse = parse_sign,
     .expected = "signed or unsigned"},
    {"mask-high-bits", 0, NULL, "drop the bits above the depth, rather than fail",
     .flag = &mask_high_bits},
    {"memory", 0, "MIB", "the most scratch on the device (default 768)", .number = &memory_mib,
     .least = 1, .most = UINT32_MAX},
    {"verify", 0, NULL, "decode with OpenJPEG, and compare every sample", .flag = &verify},
    {0},
};

static void choose_format(const char *output)
{
    const char *ending = output ? strrchr(output, '.') : NULL;
    if (!chosen_format && ending)
        chosen_format = find_name(ending, endings, COUNT_OF(endings));
    if (!chosen_format && params.preset)
        chosen_format = FORMAT_J2C;
    if (!chosen_format)
        chosen_format = params.coder == INSITU_J2K_CLASSIC ? FORMAT_JP2 : FORMAT_JPH;
    if (!params.coder && chosen_format == FORMAT_JP2)
        params.coder = INSITU_J2K_CLASSIC;
    params.container = chosen_format <= FORMAT_JP2;
}

bool j2k_prepare(const char *output, const char **ending, io_message *error)
{
    choose_format(output);
    *ending = endings[chosen_format];
    if (levels != NOT_GIVEN)
        params.levels = levels ? (uint32_t)levels : INSITU_J2K_NO_LEVELS;
    params.depth = (uint32_t)depth;
    params.memory_budget = memory_mib << 20;
    decoder_threads = (int)command_thread_count();
    params.tlm = tlm;
    params.plt = plt;
    params.resolution_parts = resolution_parts;
    params.mask_high_bits = mask_high_bits;

    /* Options that suit no image are wrong usage. */
    uint64_t bound;
    const insitu_view *pixel =
        INSITU_VIEW(.width = 1, .height = 1,
                    .channels = params.color_transform == INSITU_J2K_RCT_ON ? 3 : 1);
    return insitu_j2k_bound(pixel, 1, &params, &bound) == INSITU_OK ||
           io_fail(error, "%s", insitu_error_message());
}

insitu_j2k_params j2k_params(void)
{
    return params;
}

const insitu_j2k_decoder *j2k_decoder(void)
{
    static const insitu_j2k_decoder openjpeg = {sizeof openjpeg, .decode = io_openjpeg_decode,
                                                .user = &decoder_threads};
    return verify ? &openjpeg : NULL;
}
