/* Draws frames with a shader of its own and encodes each as a JPEG. The pixels never leave the GPU.
 * Given a path, it saves the last frame there. */
#include "check.h"

#include <inttypes.h>

/* shader.comp, compiled with glslangValidator -V. */
extern const unsigned char julia_code[];
extern const size_t julia_code_size;

enum {
    WIDTH = 640,
    HEIGHT = 360,
    GROUP_SIDE = 8,
    FRAMES = 4
};

/* The shader's push constants. */
typedef struct scene {
    uint32_t size[2];
    float seed[2];
} scene;

int main(int argc, char **argv)
{
    insitu_device *device;
    insitu_buffer *pixels;
    check(insitu_device_open("vulkan", &device));
    check(
        insitu_buffer_create(device, INSITU_MEMORY_DEVICE, UINT64_C(4) * WIDTH * HEIGHT, &pixels));

    const uint32_t steps = 64;
    insitu_kernel *kernel;
    check(insitu_kernel_create(device,
                               INSITU_KERNEL(.name = "julia", .code = julia_code,
                                             .code_size = julia_code_size, .specialization = &steps,
                                             .specialization_count = 1),
                               &kernel));

    const insitu_view image =
        *INSITU_VIEW(.buffer = pixels, .width = WIDTH, .height = HEIGHT, .channels = 4);
    uint64_t capacity;
    insitu_output *output;
    check(insitu_jpeg_bound(&image, 1, NULL, &capacity));
    check(insitu_output_create(device, INSITU_OUTPUT(.capacity = capacity), &output));

    /* The encoder reads what the shader writes, so the sequence puts a barrier between them. */
    scene current = {{WIDTH, HEIGHT}, {-0.8F, 0.15F}};
    const insitu_binding picture = {{pixels, 0, insitu_buffer_size(pixels)}, INSITU_WRITE};
    insitu_sequence *sequence;
    check(insitu_sequence_create(device, NULL, &sequence));
    check(insitu_record_launch(
        sequence, INSITU_LAUNCH(.group_count = (WIDTH + GROUP_SIDE - 1) / GROUP_SIDE,
                                .kernel = kernel, .bindings = &picture, .constants = &current,
                                .binding_count = 1, .constant_bytes = sizeof current,
                                .group_count_y = (HEIGHT + GROUP_SIDE - 1) / GROUP_SIDE)));
    check(insitu_record_jpeg(sequence, &image, 1, NULL, output));

    for (int frame = 0; frame < FRAMES; frame++) {
        current.seed[1] += 0.01F;
        check(insitu_sequence_set_constants(sequence, 0, 0, &current, sizeof current));
        check(insitu_sequence_run(sequence, INSITU_OWN_STREAM));
        insitu_result result;
        check(insitu_output_get_results(output, 0, 1, &result));
        printf("frame %d: %" PRIu64 " bytes\n", frame, result.length);
    }
    if (argc > 1)
        check(insitu_output_save(output, 0, argv[1]));

    insitu_sequence_destroy(sequence);
    insitu_output_destroy(output);
    insitu_kernel_destroy(kernel);
    insitu_buffer_destroy(pixels);
    insitu_device_close(device);
    return 0;
}
