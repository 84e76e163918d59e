#include "jpeg/options.h"

#include "runtime/error.h"
#include "runtime/metadata.h"

enum {
    DEFAULT_QUALITY = 75,
    MAX_RESTART_INTERVAL = 65535,
};

static bool is_subsampling(uint32_t value)
{
    return value == INSITU_SUBSAMPLING_DEFAULT || value == INSITU_SUBSAMPLING_GREY ||
           value == INSITU_SUBSAMPLING_420 || value == INSITU_SUBSAMPLING_422 ||
           value == INSITU_SUBSAMPLING_444;
}

static insitu_status check_blob(uint32_t index, const char *name, const void *bytes, uint64_t size,
                                uint32_t limit)
{
    if (size > 0 && !bytes)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "jpeg: metadata %" PRIu32 ": %s_size is %" PRIu64 ", but %s is NULL",
                           index, name, size, name);
    if (size > limit)
        return INSITU_FAIL(INSITU_E_LIMIT,
                           "jpeg: metadata %" PRIu32 ": %s has %" PRIu64
                           " bytes, and a JPEG holds at most %" PRIu32,
                           index, name, size, limit);
    return INSITU_OK;
}

static insitu_status read_metadata(const insitu_metadata *array, uint32_t index,
                                   insitu_metadata *metadata)
{
    INSITU_TRY(insitu_metadata_read(array, index, metadata));
    INSITU_TRY(check_blob(index, "icc", metadata->icc, metadata->icc_size,
                          INSITU_JPEG_ICC_CHUNK * INSITU_JPEG_ICC_CHUNKS));
    return check_blob(index, "exif", metadata->exif, metadata->exif_size, INSITU_JPEG_EXIF_LIMIT);
}

insitu_status insitu_jpeg_options_init(insitu_jpeg_options *options,
                                       const insitu_jpeg_params *params, uint32_t item_count)
{
    insitu_jpeg_params given;
    INSITU_TRY(INSITU_READ_STRUCT(insitu_jpeg_params, &given, params));
    if (given.quality < 0 || given.quality > 100)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "jpeg: quality is %" PRId32 ", expected 1..100",
                           given.quality);
    if (!is_subsampling(given.subsampling))
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "jpeg: subsampling is %" PRIu32 ", expected 420, 422, 444 or 400 (grey)",
                           given.subsampling);
    if (given.restart_interval > MAX_RESTART_INTERVAL)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "jpeg: restart_interval is %" PRIu32 ", expected at most %d MCUs",
                           given.restart_interval, MAX_RESTART_INTERVAL);
    if (given.metadata_count > 0 && !given.metadata)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "jpeg: metadata_count is %" PRIu32 ", but metadata is NULL",
                           given.metadata_count);
    if (given.metadata_count > 1 && given.metadata_count != item_count)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "jpeg: metadata_count is %" PRIu32
                           ", expected 1 or the number of items, %" PRIu32,
                           given.metadata_count, item_count);

    *options = (insitu_jpeg_options){
        .quality = given.quality ? (uint32_t)given.quality : DEFAULT_QUALITY,
        .subsampling = given.subsampling,
        .optimize = given.optimize != 0,
        .restart_interval = given.restart_interval,
        .metadata_count = given.metadata_count ? given.metadata_count : given.metadata != NULL,
        .metadata = given.metadata,
    };
    for (uint32_t index = 0; index < options->metadata_count; index++) {
        insitu_metadata metadata;
        INSITU_TRY(read_metadata(options->metadata, index, &metadata));
    }
    return INSITU_OK;
}

insitu_metadata insitu_jpeg_options_metadata(const insitu_jpeg_options *options, uint32_t item)
{
    insitu_metadata metadata = {0};
    if (options->metadata_count > 0) /* it passed when the options were made */
        (void)read_metadata(options->metadata, options->metadata_count > 1 ? item : 0, &metadata);
    return metadata;
}
