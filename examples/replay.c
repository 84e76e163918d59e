/* Records an encode once and replays it for each frame of a clip. The host draws the next frame
 * in one buffer while the device encodes the other. */
#include "check.h"

#include <inttypes.h>

enum {
    WIDTH = 320,
    HEIGHT = 240,
    FRAMES = 5
};

static void draw(insitu_buffer *buffer, int frame)
{
    uint8_t *pixel = (uint8_t *)insitu_buffer_host_pointer(buffer);
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            *pixel++ = (uint8_t)((x * x + y * y) >> (9 - frame));
}

int main(void)
{
    insitu_device *device;
    insitu_buffer *frames[2];
    check(insitu_device_open("auto", &device));
    for (int i = 0; i < 2; i++)
        check(insitu_buffer_create(device, INSITU_MEMORY_PINNED, WIDTH * HEIGHT, &frames[i]));

    const insitu_view image = *INSITU_VIEW(.buffer = frames[0], .width = WIDTH, .height = HEIGHT);
    const insitu_jpeg_params params = *INSITU_JPEG(.quality = 85);
    uint64_t capacity;
    insitu_output *output;
    check(insitu_jpeg_bound(&image, 1, &params, &capacity));
    check(insitu_output_create(device, INSITU_OUTPUT(.capacity = capacity), &output));

    /* All the planning and allocating happens here. */
    insitu_sequence *sequence;
    check(insitu_sequence_create(device, INSITU_SEQUENCE(.timestamps = true), &sequence));
    check(insitu_record_jpeg(sequence, &image, 1, &params, output));
    check(insitu_sequence_end(sequence));

    draw(frames[0], 0);
    for (int frame = 0; frame < FRAMES; frame++) {
        insitu_buffer *current = frames[frame % 2];
        insitu_buffer *next = frames[(frame + 1) % 2];
        check(insitu_sequence_submit(sequence, INSITU_OWN_STREAM));
        draw(next, frame + 1);
        check(insitu_sequence_wait(sequence, INSITU_FOREVER));

        /* The file is still on the device; insitu_output_save would fetch it. */
        insitu_result result;
        insitu_operation_report report = {.struct_size = sizeof report};
        check(insitu_output_get_results(output, 0, 1, &result));
        check(insitu_sequence_report(sequence, 0, &report));
        printf("frame %d: %" PRIu64 " bytes in %" PRIu64 " ns\n", frame, result.length,
               report.end_ns - report.start_ns);
        check(insitu_sequence_rebind(sequence, current, next));
    }

    insitu_sequence_destroy(sequence);
    insitu_output_destroy(output);
    insitu_buffer_destroy(frames[0]);
    insitu_buffer_destroy(frames[1]);
    insitu_device_close(device);
    return 0;
}
