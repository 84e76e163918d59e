/* The text of a .pipe file. Its last bytes, which in a seed are a comment, also pick the views. */
#include "fuzz/fuzz.h"

#define CHOICE_BYTES 32

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    insitu_pipeline *pipeline;
    const insitu_status status = insitu_pipeline_parse((const char *)data, size, "f", &pipeline);
    const size_t tail = size < CHOICE_BYTES ? size : CHOICE_BYTES;
    if (status == INSITU_OK)
        exercise_pipeline(pipeline, &(choices){data + size - tail, tail});
    else
        EXPECT(!pipeline && strncmp(insitu_error_message(), "f:", 2) == 0);
    return 0;
}
