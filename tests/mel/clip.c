#include "mel/clip.h"

#include "mel/reference.h"
#include "portable/source.h"

#include <math.h>
#include <stdlib.h>

insitu_device *test_device;

static void *allocate(size_t size)
{
    void *memory = calloc(size + 1, 1);
    if (!memory)
        abort();
    return memory;
}

float *make_sound(size_t length, uint64_t seed)
{
    float *samples = allocate(length * sizeof *samples);
    double phase = (double)(test_random(&seed) % 1000);
    for (size_t i = 0; i < length; i++) {
        double noise = (double)(test_random(&seed) >> 11) / 0x1p52 - 1;
        double level = 15000 * exp(5.5 * (cos((double)i / 1100 + phase) - 1));
        samples[i] = (float)(rint(level * (noise + sin((double)i / 9))) / 32768);
    }
    return samples;
}

static insitu_view make_view(uint64_t width, uint32_t height, arrangement how, uint64_t *size)
{
    int64_t pitch = insitu_type_size(how.type) + how.gap;
    *size = how.offset + (width ? width * height * (uint64_t)pitch - how.gap : 0);
    insitu_view view =
        *INSITU_VIEW(.type = how.type, .offset = how.offset, .width = (int64_t)width,
                     .height = height, .x_stride = how.transposed ? pitch * height : pitch,
                     .y_stride = how.transposed ? pitch : pitch * (int64_t)width);
    if (how.reversed && width > 0) {
        view.offset += (width - 1) * (uint64_t)view.x_stride;
        view.x_stride = -view.x_stride;
    }
    assert_ok(insitu_buffer_create(test_device, how.memory, *size, &view.buffer));
    return view;
}

static int64_t place_of(const insitu_view *view, uint64_t x, int64_t y)
{
    return (int64_t)view->offset + (int64_t)x * view->x_stride + y * view->y_stride;
}

insitu_view upload_clip(const float *samples, size_t length, arrangement how)
{
    uint64_t size;
    insitu_view view = make_view(length, 1, how, &size);
    uint8_t *bytes = memset(allocate(size), 0xFF, size);
    for (size_t i = 0; i < length; i++) {
        if (how.type == INSITU_I16)
            memcpy(bytes + place_of(&view, i, 0), &(int16_t){(int16_t)(samples[i] * 32768)}, 2);
        else
            memcpy(bytes + place_of(&view, i, 0), &samples[i], 4);
    }
    assert_ok(insitu_buffer_upload(view.buffer, 0, bytes, size));
    free(bytes);
    return view;
}

insitu_view make_features(uint64_t frames, uint32_t bands, arrangement how)
{
    uint64_t size;
    insitu_view view = make_view(frames, bands, how, &size);
    uint8_t *bytes = memset(allocate(size), UNTOUCHED, size);
    assert_ok(insitu_buffer_upload(view.buffer, 0, bytes, size));
    free(bytes);
    return view;
}

float *download_features(const insitu_view *features, uint64_t frames)
{
    uint64_t size = insitu_buffer_size(features->buffer);
    uint32_t value_size = insitu_type_size(features->type);
    uint8_t *bytes = allocate(size);
    assert_ok(insitu_buffer_download(features->buffer, 0, bytes, size));
    float *values = allocate(frames * (uint64_t)features->height * sizeof *values);
    for (int64_t band = 0; band < features->height; band++) {
        for (uint64_t frame = 0; frame < frames; frame++) {
            uint32_t bits = 0;
            memcpy(&bits, bytes + place_of(features, frame, band), value_size);
            memset(bytes + place_of(features, frame, band), UNTOUCHED, value_size);
            values[(uint64_t)band * frames + frame] = insitu_sample_value(features->type, bits);
        }
    }
    for (uint64_t i = 0; i < size; i++)
        if (bytes[i] != UNTOUCHED)
            fail_msg("byte %zu, which holds no feature, was written", (size_t)i);
    free(bytes);
    return values;
}

insitu_mel_shape measure(size_t length, const insitu_mel_params *params)
{
    insitu_mel_shape shape = {sizeof shape};
    assert_ok(insitu_mel_measure(length, params, &shape));
    return shape;
}

float *run_clip(const float *samples, size_t length, const insitu_mel_params *params,
                arrangement input, arrangement output)
{
    insitu_mel_shape shape = measure(length, params);
    insitu_view clip = upload_clip(samples, length, input);
    insitu_view features = make_features(shape.frames, shape.bands, output);
    assert_ok(insitu_run_mel(test_device, &clip, 1, params, &features, 1, INSITU_OWN_STREAM));
    float *values = download_features(&features, shape.frames);
    insitu_buffer_destroy(clip.buffer);
    insitu_buffer_destroy(features.buffer);
    return values;
}

void assert_near_reference(const float *features, const float *samples, size_t length,
                           const insitu_mel_params *params)
{
    insitu_mel_shape shape = measure(length, params);
    assert_int_equal(shape.frames, insitu_mel_reference_frames(params->style, length));
    insitu_mel_params whole = *params;
    whole.bands = shape.bands;
    size_t count = shape.frames * shape.bands;
    double *want = allocate(count * sizeof *want);
    insitu_mel_reference(samples, length, &whole, want);
    double tolerance = params->raw ? 4 * TOLERANCE : TOLERANCE;
    for (size_t i = 0; i < count; i++)
        if (!(fabs(features[i] - want[i]) <= tolerance))
            fail_msg("style %u, %zu samples: band %zu of %u, frame %zu is %.6f, not %.6f",
                     params->style, length, (size_t)(i / shape.frames), shape.bands,
                     (size_t)(i % shape.frames), features[i], want[i]);
    free(want);
}

static float round_to(float value, insitu_type type)
{
    if (type == INSITU_F32)
        return value;
    int exponent;
    frexpf(value, &exponent);
    int unit = type == INSITU_BF16 ? exponent - 8 : exponent < -13 ? -24 : exponent - 11;
    return ldexpf(rintf(ldexpf(value, -unit)), unit);
}

void assert_rounded(const float *got, const float *want, size_t count, insitu_type type)
{
    for (size_t i = 0; i < count; i++)
        if (got[i] != round_to(want[i], type))
            fail_msg("value %zu of type %d is %a, not %a rounded", i, type, got[i], want[i]);
}
