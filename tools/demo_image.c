/* Draws the demo's input, a Julia set, as a PNG. */
#include <math.h>
#include <png.h>
#include <stdint.h>
#include <stdio.h>

enum {
    WIDTH = 1920,
    HEIGHT = 1080,
    SAMPLES = 2, /* along each side of a pixel */
    MAX_STEPS = 500,
};

/* How long the point takes to escape, smoothed, from 0 to 1. */
static double escape_time(double re, double im)
{
    for (int step = 0; step < MAX_STEPS; step++) {
        double next = re * re - im * im - 0.8;
        im = 2 * re * im + 0.156;
        re = next;
        double square = re * re + im * im;
        if (square > 256)
            return fmin(1, sqrt(fmax(0, step + 3 - log2(log2(square))) / MAX_STEPS));
    }
    return 1;
}

static void add_shade(double time, double rgb[3])
{
    static const double stops[][3] = {{2, 4, 20},      {12, 36, 92},   {28, 130, 180},
                                      {225, 245, 240}, {255, 180, 50}, {190, 50, 40},
                                      {60, 10, 60},    {5, 2, 18}};
    const int spans = sizeof stops / sizeof *stops - 1;
    int stop = time < 1 ? (int)(time * spans) : spans - 1;
    double along = time * spans - stop;
    for (int c = 0; c < 3; c++)
        rgb[c] += stops[stop][c] + along * (stops[stop + 1][c] - stops[stop][c]);
}

static void draw_pixel(int x, int y, uint8_t *pixel)
{
    const double scale = 3.2 / WIDTH;
    double rgb[3] = {0};
    for (int row = 0; row < SAMPLES; row++)
        for (int column = 0; column < SAMPLES; column++)
            add_shade(escape_time((x + (column + 0.5) / SAMPLES - WIDTH / 2.0) * scale,
                                  (y + (row + 0.5) / SAMPLES - HEIGHT / 2.0) * scale),
                      rgb);
    for (int c = 0; c < 3; c++)
        pixel[c] = (uint8_t)lround(rgb[c] / (SAMPLES * SAMPLES));
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("Usage: demo_image OUT.png\n", stderr);
        return 2;
    }
    static uint8_t pixels[HEIGHT][WIDTH][3];
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            draw_pixel(x, y, pixels[y][x]);

    png_image image = {
        .version = PNG_IMAGE_VERSION, .width = WIDTH, .height = HEIGHT, .format = PNG_FORMAT_RGB};
    if (png_image_write_to_file(&image, argv[1], 0, pixels, 0, NULL))
        return 0;
    fprintf(stderr, "demo_image: %s: %s\n", argv[1], image.message);
    return 1;
}
