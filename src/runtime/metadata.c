#include "runtime/metadata.h"

#include "runtime/error.h"

#include <string.h>

insitu_status insitu_metadata_read(const insitu_metadata *array, uint32_t index,
                                   insitu_metadata *metadata)
{
    static const char signature[] = "Exif\0";
    INSITU_TRY(INSITU_READ_STRUCT(insitu_metadata, metadata, insitu_struct_at(array, index)));
    if (metadata->exif && metadata->exif_size >= sizeof signature &&
        memcmp(metadata->exif, signature, sizeof signature) == 0) {
        metadata->exif = (const char *)metadata->exif + sizeof signature;
        metadata->exif_size -= sizeof signature;
    }
    return INSITU_OK;
}

void insitu_call_add_metadata(insitu_call *call, const insitu_metadata *metadata)
{
    const uint64_t sizes[] = {metadata->icc_size, metadata->exif_size};
    insitu_call_add_key(call, sizes, sizeof sizes);
    insitu_call_add_key(call, metadata->icc, metadata->icc_size);
    insitu_call_add_key(call, metadata->exif, metadata->exif_size);
}
