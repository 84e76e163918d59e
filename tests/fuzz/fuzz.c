#include "fuzz/fuzz.h"

#include "runtime/view.h"

#include <math.h>
#include <stdio.h>

#define LARGEST_BUFFER (1 << 18)

void report_failure(const char *file, int line, const char *claim)
{
    fprintf(stderr, "%s:%d: expected %s\nlast error: %s\n", file, line, claim,
            insitu_error_message());
    abort();
}

uint32_t choose_below(choices *from, uint32_t limit)
{
    uint64_t value = 0;
    for (uint64_t reach = 1; reach < limit && from->size > 0; reach <<= 8, from->size--)
        value += reach * *from->data++;
    return (uint32_t)(value % limit);
}

bool choose_rarely(choices *from)
{
    return choose_below(from, 256) >= 252;
}

int64_t choose_number(choices *from, int64_t least, int64_t most)
{
    if (!choose_rarely(from))
        return least + choose_below(from, (uint32_t)(most - least + 1));
    const uint32_t power = choose_below(from, 66), change = choose_below(from, 6);
    const uint64_t base = power < 64    ? UINT64_C(1) << power
                          : power == 64 ? INSITU_JPEG_MAX_SIDE
                                        : INSITU_MEL_MAX_SAMPLES;
    const uint64_t near = base + change % 3 - 1;
    return (int64_t)(change < 3 ? near : 0 - near);
}

int64_t choose_option(choices *from, int64_t least, int64_t most)
{
    return choose_below(from, 8) == 7 ? choose_number(from, least, most) : 0;
}

double choose_real(choices *from)
{
    static const double odd[] = {NAN, INFINITY, -INFINITY, 1e300, 3e38, -3e38, 1e-44, -0.0, 0.1};
    if (choose_below(from, 8) == 7)
        return odd[choose_below(from, COUNT_OF(odd))];
    return (double)choose_number(from, 0, 15);
}

insitu_device *open_cpu(bool scalar)
{
    static insitu_device *devices[2];
    if (!devices[scalar]) {
        setenv("INSITU_CC", "none", 1);
        EXPECT(insitu_device_open_with("cpu",
                                       INSITU_DEVICE(.threads = 1, .cache_bytes = INSITU_NO_CACHE,
                                                     .architecture = scalar ? "scalar" : NULL),
                                       &devices[scalar]) == INSITU_OK);
    }
    return devices[scalar];
}

insitu_buffer *exact_buffer(insitu_device *device, uint64_t size, uint32_t seed)
{
    static const uint8_t masks[] = {0xFF, 0x0F, 0x01, 0x3F};
    uint8_t *bytes = malloc(size ? size : 1);
    EXPECT(bytes);
    const uint8_t mask = masks[seed % COUNT_OF(masks)];
    for (uint64_t i = 0; i < size; i++) {
        seed = seed * 1664525 + 1013904223;
        bytes[i] = seed >> 24 & mask;
    }
    insitu_buffer *buffer;
    EXPECT(insitu_buffer_wrap(
               device, INSITU_WRAP(.pointer = bytes, .size = size, .release = free, .user = bytes),
               &buffer) == INSITU_OK);
    return buffer;
}

bool attach_buffers(insitu_device *device, insitu_view *view, uint32_t seed)
{
    insitu_stack stack;
    if (insitu_stack_read(&stack, view) != INSITU_OK)
        return false;
    insitu_buffer **buffers[] = {&view->buffer, &view->cb_buffer, &view->cr_buffer};
    uint64_t *offsets[] = {&view->offset, &view->cb_offset, &view->cr_offset};
    for (uint32_t i = 0; i < COUNT_OF(buffers) && i < stack.layout.plane_count; i++) {
        const int64_t before = stack.low[i] < 0 ? -stack.low[i] : 0;
        if (before + stack.high[i] > LARGEST_BUFFER)
            return false;
        *offsets[i] += (uint64_t)before;
        *buffers[i] = exact_buffer(device, (uint64_t)(before + stack.high[i]), seed);
    }
    return true;
}

void destroy_buffers(insitu_view *views, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        insitu_buffer_destroy(views[i].buffer);
        insitu_buffer_destroy(views[i].cb_buffer);
        insitu_buffer_destroy(views[i].cr_buffer);
    }
}
