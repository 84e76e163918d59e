/* From the caller's samples to rows of coefficients: padding, the depth check, level and colour. */
#include "j2k/cpu/job.h"

static void fetch_pixels(const insitu_j2k_job *job, void *const to[3], uint32_t component,
                         uint32_t components, uint32_t x, uint32_t y, uint32_t count)
{
    const insitu_source *source = &job->item->source;
    const insitu_j2k_dsp *dsp = &job->shared->dsp;
    ptrdiff_t x_stride = insitu_wide_value(source->x_stride);
    ptrdiff_t y_stride = insitu_wide_value(source->y_stride);
    ptrdiff_t channel_stride = insitu_wide_value(source->channel_stride);
    uint32_t size = insitu_sample_size(source->type);
    const uint8_t *first = (const uint8_t *)INSITU_SLOT(job->args, source->slot) +
                           (insitu_wide_value(source->offset) + x * x_stride + y * y_stride);
    bool is_packed = components == 3 && channel_stride == size;

    if (y + INSITU_J2K_ROWS_AHEAD < job->item->valid_height && x_stride > 0 && x_stride <= 8)
        for (uint32_t i = 0; i < (is_packed ? 1 : components); i++)
            insitu_j2k_prefetch(
                first + ((component + i) * channel_stride + INSITU_J2K_ROWS_AHEAD * y_stride),
                count * x_stride);

    if (is_packed) {
        uint32_t red = insitu_j2k_channel(job->item->flags, 0);
        dsp->fetch_three((void *const[]){to[red], to[1], to[2 - red]}, first, x_stride, size,
                         count);
        return;
    }
    for (uint32_t i = 0; i < components; i++)
        dsp->fetch(to[i],
                   first + insitu_j2k_channel(job->item->flags, component + i) * channel_stride,
                   x_stride, size, count);
}

static void fill(void *row, size_t size, uint32_t from, uint32_t end, int32_t value)
{
    for (size_t i = from; size == 2 && i < end; i++)
        ((int16_t *)row)[i] = (int16_t)value;
    for (size_t i = from; size == 4 && i < end; i++)
        ((int32_t *)row)[i] = value;
}

void insitu_j2k_load_pixels(const insitu_j2k_job *job, void *const rows[3], uint32_t component,
                            uint32_t components, uint32_t start, uint32_t x, uint32_t y,
                            uint32_t count, insitu_j2k_extremes *seen)
{
    const insitu_j2k_item *item = job->item;
    const insitu_j2k_dsp *dsp = &job->shared->dsp;
    size_t size = job->shared->coefficient_size;
    bool pads_with_edge = item->flags & INSITU_J2K_ITEM_EDGE;
    x += job->tile->x;
    y += job->tile->y;
    if (pads_with_edge) {
        x = x < item->valid_width ? x : item->valid_width - 1;
        y = y < item->valid_height ? y : item->valid_height - 1;
    }
    uint32_t valid = x < item->valid_width && y < item->valid_height ? item->valid_width - x : 0;
    valid = valid < count ? valid : count;

    void *to[3] = {0};
    for (uint32_t i = 0; i < components; i++)
        to[i] = (uint8_t *)rows[i] + start * size;
    if (valid > 0)
        fetch_pixels(job, to, component, components, x, y, valid);
    insitu_j2k_centring centring =
        insitu_j2k_centring_of(item->source.type, item->flags, item->depth);
    for (uint32_t i = 0; i < components; i++) {
        if (item->flags & INSITU_J2K_ITEM_CHECKED)
            dsp->survey(seen, to[i], centring.flip, valid);
        dsp->centre(rows[i], &centring, start + valid);
        if (valid == count)
            continue;
        int32_t padding = !pads_with_edge
                              ? insitu_j2k_centre(item->flags, item->depth, item->padding_value)
                          : size == 2 ? ((const int16_t *)to[i])[valid - 1]
                                      : ((const int32_t *)to[i])[valid - 1];
        fill(to[i], size, valid, count, padding);
    }
    if (components == 3 && item->flags & INSITU_J2K_ITEM_RCT)
        dsp->decorrelate(rows, start + count);
}

void insitu_j2k_note_extremes(const insitu_j2k_job *job, insitu_j2k_extremes seen)
{
    if (seen.least > seen.most)
        return;
    int32_t flip = (int32_t)insitu_j2k_flip_of(job->item->source.type);
    uint32_t bits = insitu_j2k_used_bits(job->item->flags, (int32_t)seen.least - flip) |
                    insitu_j2k_used_bits(job->item->flags, (int32_t)seen.most - flip);
    atomic_fetch_or_explicit(&job->progress->used_bits[job->tile_index - job->wave_start], bits,
                             memory_order_relaxed);
}
