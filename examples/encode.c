/* Encodes pixels from host memory with one call, on the best device present.
 * Usage: example_encode [OUT.jpg] */
#include "check.h"

enum {
    WIDTH = 256,
    HEIGHT = 192
};

static uint8_t pixels[HEIGHT][WIDTH][3];

int main(int argc, char **argv)
{
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            pixels[y][x][0] = (uint8_t)x;
            pixels[y][x][1] = (uint8_t)y;
            pixels[y][x][2] = (uint8_t)(x ^ y);
        }
    }

    insitu_device *device;
    insitu_buffer *buffer;
    check(insitu_device_open("auto", &device));
    check(insitu_buffer_wrap(
        device, INSITU_WRAP(.memory = INSITU_MEMORY_HOST, .pointer = pixels, .size = sizeof pixels),
        &buffer));

    void *jpeg;
    size_t size;
    const insitu_view image =
        *INSITU_VIEW(.buffer = buffer, .width = WIDTH, .height = HEIGHT, .channels = 3);
    check(insitu_encode_jpeg(device, &image, INSITU_JPEG(.quality = 90), INSITU_OWN_STREAM, &jpeg,
                             &size));

    const char *path = argc > 1 ? argv[1] : "pattern.jpg";
    FILE *file = fopen(path, "wb");
    bool written = file && fwrite(jpeg, 1, size, file) == size;
    if (!file || fclose(file) != 0 || !written)
        check(insitu_fail(INSITU_E_IO, "cannot write %s", path));
    printf("%s: %zu bytes\n", path, size);

    insitu_free(jpeg);
    insitu_buffer_destroy(buffer);
    insitu_device_close(device);
    return 0;
}
