#include "jpeg/oracle.h"
#include "jpeg/reference.h"

#include <stdlib.h>

file reference_encode(const picture *image, const insitu_jpeg_params *params)
{
    insitu_batch batch;
    insitu_jpeg_options options;
    insitu_jpeg_plan plan;
    assert_ok(insitu_batch_init(&batch, "reference", &image->view, 1));
    assert_ok(insitu_jpeg_options_init(&options, params, 1));
    assert_ok(insitu_jpeg_plan_init(&plan, &batch, &options));

    const void *slot = image->bytes + batch.slots[0].range.offset;
    file result = {malloc(plan.bound), 0};
    assert_non_null(result.bytes);
    result.size = insitu_jpeg_reference(&plan, 0, &slot, result.bytes, plan.bound);
    assert_true(result.size <= plan.bound);
    insitu_jpeg_plan_free(&plan);
    insitu_batch_free(&batch);
    return result;
}
