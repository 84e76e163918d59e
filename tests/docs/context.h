/* What the C examples in the docs take for granted. test_docs.py appends them, each as a function.
 */
#include <insitu/insitu.h>
#include <insitu/vulkan.h>

#include <stdio.h>
#include <stdlib.h>

static insitu_device *device;
static insitu_sequence *sequence;
static insitu_output *output;
static insitu_buffer *pixels, *slide, *nv12, *audio, *tensor;
static insitu_view image, frame, blurred, chunk, room;
static insitu_pipeline *blur, *negative;
static const uint32_t x = 100, y = 10, pitch = 2048, width = 64, height = 1500;
static const char profile[] = "a profile";
static const uint64_t profile_size = sizeof profile;
static void *file;

static insitu_view read_rows(uint32_t first, uint32_t most)
{
    uint32_t count = height - first < most ? height - first : most;
    return *INSITU_VIEW(.buffer = pixels, .width = width, .height = count);
}

static int64_t append(void *user, const void *data, size_t size)
{
    return (int64_t)fwrite(data, 1, size, user);
}

static bool next_frame(insitu_buffer *buffer)
{
    static int count;
    return buffer && ++count < 3;
}

static bool next_chunk(insitu_view *next)
{
    *next = *INSITU_VIEW(.type = INSITU_I16, .buffer = audio, .width = 1600);
    return !next_frame(audio);
}

static insitu_buffer *zeros(void)
{
    const size_t size = 64 << 20;
    insitu_buffer *buffer;
    insitu_buffer_wrap(device, INSITU_WRAP(.pointer = calloc(1, size), .size = size), &buffer);
    return buffer;
}

/* The examples leave out their checks, but a call that fails leaves a message. */
static int run(void (*example)(void))
{
    insitu_device_open("cpu", &device);
    insitu_sequence_create(device, NULL, &sequence);
    insitu_output_create(device, INSITU_OUTPUT(.capacity = 1 << 20), &output);
    insitu_pipeline_load("examples/blur.pipe", &blur);
    pixels = slide = nv12 = audio = zeros();
    tensor = zeros();
    image = frame = blurred =
        *INSITU_VIEW(.buffer = pixels, .width = 64, .height = 48, .channels = 3);
    blurred.buffer = tensor;
    room = *INSITU_VIEW(.type = INSITU_F32, .buffer = tensor, .width = 16, .height = 80);
    file = tmpfile();
    example();
    insitu_sequence_run(sequence, INSITU_OWN_STREAM);
    fputs(insitu_error_message(), stderr);
    return insitu_error_message()[0] != 0;
}
