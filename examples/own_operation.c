/* An operation of one's own: a brightness curve, with a kernel for the CPU and one for CUDA. It
 * runs in one sequence with the encoder, and its curve changes between runs without re-recording.
 */
#include "check.h"

enum {
    WIDTH = 200,
    HEIGHT = 100,
    GROUP_SIZE = 256,
    LEVELS = 256
};

#ifdef HAVE_CUDA_KERNEL
extern const unsigned char apply_curve_code[];
extern const size_t apply_curve_code_size;
#endif

static void apply_curve(const insitu_kernel_args *args, uint32_t group, uint32_t worker)
{
    (void)worker;
    uint8_t *pixels = (uint8_t *)args->binding[0];
    const uint8_t *curve = (const uint8_t *)args->binding[1];
    for (uint32_t i = group * GROUP_SIZE; i < (group + 1) * GROUP_SIZE && i < args->constants[0];
         i++)
        pixels[i] = curve[pixels[i]];
}

typedef struct brighten {
    insitu_kernel *kernel;
    insitu_range pixels;
    insitu_range curve;
    int gain;
} brighten;

static insitu_status record_brighten(void *user, insitu_sequence *sequence)
{
    brighten *self = (brighten *)user;
    insitu_status status = insitu_sequence_table(sequence, NULL, LEVELS, &self->curve);
    if (status != INSITU_OK)
        return status;
    const insitu_binding bindings[] = {{self->pixels, INSITU_READ | INSITU_WRITE},
                                       {self->curve, INSITU_READ}};
    const uint32_t count = (uint32_t)self->pixels.size;
    return insitu_record_launch(
        sequence, INSITU_LAUNCH(.group_count = (count + GROUP_SIZE - 1) / GROUP_SIZE,
                                .kernel = self->kernel, .bindings = bindings, .constants = &count,
                                .binding_count = 2, .constant_bytes = sizeof count));
}

static insitu_status update_curve(void *user, insitu_sequence *sequence)
{
    const brighten *self = (const brighten *)user;
    uint8_t curve[LEVELS];
    for (int level = 0; level < LEVELS; level++)
        curve[level] = (uint8_t)(level * self->gain < 255 ? level * self->gain : 255);
    return insitu_sequence_update_table(sequence, self->curve, curve);
}

static insitu_kernel *create_kernel(insitu_device *device)
{
    insitu_kernel_params params = {.struct_size = sizeof params,
                                   .name = "apply_curve",
                                   .function = apply_curve,
                                   .group_size = GROUP_SIZE};
#ifdef HAVE_CUDA_KERNEL
    params.code = apply_curve_code;
    params.code_size = apply_curve_code_size;
#endif
    insitu_kernel *kernel;
    check(insitu_kernel_create(device, &params, &kernel));
    return kernel;
}

int main(void)
{
    insitu_device *device;
    insitu_buffer *pixels;
    insitu_output *output;
    check(insitu_device_open("auto", &device));
    check(insitu_buffer_create(device, INSITU_MEMORY_DEVICE, WIDTH * HEIGHT, &pixels));
    check(insitu_output_create(device, INSITU_OUTPUT(.capacity = WIDTH * HEIGHT), &output));

    brighten state = {.kernel = create_kernel(device), .pixels = {pixels, 0, WIDTH * HEIGHT}};
    const insitu_view image = *INSITU_VIEW(.buffer = pixels, .width = WIDTH, .height = HEIGHT);
    insitu_sequence *sequence;
    check(insitu_sequence_create(device, NULL, &sequence));
    check(insitu_record_fill(sequence, state.pixels, 50));
    check(insitu_record_operation(sequence, INSITU_OPERATION(.name = "brighten", .user = &state,
                                                             .record = record_brighten,
                                                             .before_run = update_curve)));
    check(insitu_record_jpeg(sequence, &image, 1, NULL, output));

    for (state.gain = 1; state.gain <= 3; state.gain++) {
        uint8_t last;
        check(insitu_sequence_run(sequence, INSITU_OWN_STREAM));
        check(insitu_buffer_download(pixels, WIDTH * HEIGHT - 1, &last, 1));
        printf("gain %d: grey 50 became %d\n", state.gain, last);
        if (last != 50 * state.gain)
            check(insitu_fail(INSITU_E_DATA, "the curve was not applied"));
    }
    check(insitu_output_save(output, 0, "brightened.jpg"));

    insitu_sequence_destroy(sequence);
    insitu_kernel_destroy(state.kernel);
    insitu_output_destroy(output);
    insitu_buffer_destroy(pixels);
    insitu_device_close(device);
    return 0;
}
