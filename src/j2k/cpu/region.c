/* One level of the wavelet over one region, a row at a time.
 *
 * A region is a rectangle of pairs: pair k is samples 2k and 2k + 1 of the resolution, and gives
 * coefficient k of each band. It also reads the pair before and one sample after. Samples off the
 * resolution's ends are mirrored as they are read, so the lifting itself knows no edges. */
#include "j2k/cpu/job.h"

typedef struct span {
    uint32_t start;
    uint32_t end;
} span;

/* A component's rows on the desk. The first three take turns. */
enum {
    ROW_HIGH = 3,
    ROW_LOW_COLUMNS,
    ROW_HIGH_COLUMNS = ROW_LOW_COLUMNS + 2,
    ROW_RESULT = ROW_HIGH_COLUMNS + 2,
};

typedef struct region {
    const insitu_j2k_job *job;
    const insitu_j2k_band *bands; /* the resolution, then its HL, LH and HH */
    bool reads_pixels;
    size_t size;
    uint32_t component;
    uint32_t components;
    span x; /* pairs */
    span y;
    insitu_j2k_extremes seen;
} region;

static span overlap(span a, uint32_t start, uint32_t length)
{
    uint32_t first = a.start > start ? a.start : start;
    uint32_t end = a.end < start + length ? a.end : start + length;
    return (span){first, end > first ? end : first};
}

static span pairs_of(uint32_t corner, uint32_t extent, uint32_t start, uint32_t length)
{
    return overlap((span){start / 2, (start + length + 1) / 2}, corner, extent);
}

static region region_of(const insitu_j2k_job *job, const insitu_j2k_task *task)
{
    const insitu_j2k_band *bands = job->bands + 4 * task->first;
    return (region){
        .job = job,
        .bands = bands,
        .reads_pixels = task->first == job->shape->levels,
        .size = job->shared->coefficient_size,
        .component = task->component,
        .components = insitu_j2k_region_components(job->shape, task->first, task->component),
        .x = pairs_of(task->x, job->shared->region_width, bands->x0, bands->width),
        .y = pairs_of(task->y, job->shared->region_height, bands->y0, bands->height),
        .seen = {UINT16_MAX, 0},
    };
}

static uint8_t *desk_row(const region *r, uint32_t component, uint32_t row)
{
    return r->job->desk + (component * INSITU_J2K_DESK_ROWS + row) * r->job->shared->desk.row_pitch;
}

static uint8_t *desk_band(const region *r, uint32_t component, uint32_t orientation, uint32_t y)
{
    const insitu_j2k_desk_layout *desk = &r->job->shared->desk;
    return r->job->desk + desk->bands + (3 * component + orientation - 1) * desk->band_bytes +
           (y - r->y.start) * desk->band_pitch;
}

static uint8_t *plane_at(const region *r, const insitu_j2k_band *band, uint32_t component,
                         uint32_t x, uint32_t y)
{
    size_t element = band->offset + (size_t)(r->component + component) * band->component_stride +
                     (size_t)(y - band->y0) * band->pitch + (x - band->x0);
    return r->job->coefficients + element * r->size;
}

static void prefetch_plane(const region *r, const insitu_j2k_band *band, uint32_t component, span x,
                           uint32_t y)
{
    if (y - band->y0 < band->height)
        insitu_j2k_prefetch(plane_at(r, band, component, x.start, y), (x.end - x.start) * r->size);
}

static uint32_t mirror(int64_t index, uint32_t length)
{
    while (length > 1 && (index < 0 || index >= length))
        index = index < 0 ? -index : 2 * ((int64_t)length - 1) - index;
    return length > 1 ? (uint32_t)index : 0;
}

/* A line of one high-pass sample is doubled. So its neighbours count as zero, not as mirrored. */
static bool is_lone_high(uint32_t start, uint32_t length)
{
    return length == 1 && start % 2 == 1;
}

static void double_row(void *row, size_t size, uint32_t count)
{
    for (size_t i = 0; size == 2 && i < count; i++)
        ((uint16_t *)row)[i] *= 2;
    for (size_t i = 0; size == 4 && i < count; i++)
        ((uint32_t *)row)[i] *= 2;
}

/* Reads row `y` of the resolution, counted from its corner, to `rows` from element `start` on. */
static void read_run(region *r, void *const rows[3], uint32_t start, span x, uint32_t y)
{
    uint32_t count = x.end - x.start;
    if (r->reads_pixels) {
        insitu_j2k_load_pixels(r->job, rows, r->component, r->components, start,
                               x.start - r->bands->x0, y, count, &r->seen);
        return;
    }
    y += r->bands->y0;
    prefetch_plane(r, r->bands, 0, x, y + 2 * INSITU_J2K_ROWS_AHEAD);
    memcpy((uint8_t *)rows[0] + start * r->size, plane_at(r, r->bands, 0, x.start, y),
           count * r->size);
}

static void read_row(region *r, uint32_t turn, int64_t y)
{
    const insitu_j2k_band *whole = r->bands;
    int64_t first = 2 * (int64_t)r->x.start - 2;
    uint32_t count = 2 * (r->x.end - r->x.start) + 3;
    span x =
        overlap((span){first < 0 ? 0 : (uint32_t)first, 2 * r->x.end + 1}, whole->x0, whole->width);
    span present = {(uint32_t)(x.start - first), (uint32_t)(x.end - first)};
    void *const rows[3] = {desk_row(r, 0, turn), desk_row(r, r->components / 2, turn),
                           desk_row(r, r->components - 1, turn)};
    read_run(r, rows, present.start, x, mirror(y - whole->y0, whole->height));

    for (uint32_t component = 0; component < r->components; component++) {
        uint8_t *row = rows[component];
        for (uint32_t i = 0; i < count; i++) {
            if (i == present.start && (i = present.end) == count)
                break;
            int64_t twin = mirror(first + i - whole->x0, whole->width) + (whole->x0 - first);
            if (is_lone_high(whole->x0, whole->width) && i % 2 == 0)
                memset(row + i * r->size, 0, r->size);
            else
                memcpy(row + i * r->size, row + twin * r->size, r->size);
        }
        if (is_lone_high(whole->y0, whole->height) && y % 2 == 0)
            memset(row, 0, count * r->size);
        else if (is_lone_high(whole->y0, whole->height))
            double_row(row, r->size, count);
    }
}

static void save_row(const region *r, const insitu_j2k_band *band, uint32_t component,
                     const uint8_t *row, uint32_t y)
{
    span x = overlap(r->x, band->x0, band->width);
    if (x.end == x.start || y - band->y0 >= band->height)
        return;
    if (y + INSITU_J2K_ROWS_AHEAD < r->y.end)
        prefetch_plane(r, band, component, x, y + INSITU_J2K_ROWS_AHEAD);
    memcpy(plane_at(r, band, component, x.start, y), row + (x.start - r->x.start) * r->size,
           (x.end - x.start) * r->size);
}

static void lift_rows(const region *r, const insitu_j2k_column_step *step, uint32_t component,
                      uint32_t y, bool saves_all)
{
    const insitu_j2k_dsp *dsp = &r->job->shared->dsp;
    uint32_t desk_y = saves_all ? r->y.start : y;
    uint8_t *out[4] = {desk_row(r, component, ROW_RESULT)};
    for (uint32_t orientation = INSITU_J2K_HL; orientation <= INSITU_J2K_HH; orientation++)
        out[orientation] = desk_band(r, component, orientation, desk_y);
    uint32_t count = r->x.end - r->x.start;
    dsp->lift_row(out[INSITU_J2K_LL], out[INSITU_J2K_HL], step->low_columns, count);
    dsp->lift_row(out[INSITU_J2K_LH], out[INSITU_J2K_HH], step->high_columns, count);
    if (is_lone_high(r->bands->x0, r->bands->width)) {
        double_row(out[INSITU_J2K_HL], r->size, 1);
        double_row(out[INSITU_J2K_HH], r->size, 1);
    }
    save_row(r, r->bands - 4, component, out[INSITU_J2K_LL], y);
    for (uint32_t orientation = INSITU_J2K_HL; saves_all && orientation <= INSITU_J2K_HH;
         orientation++)
        save_row(r, r->bands + orientation, component, out[orientation], y);
}

/* Saves LL in its plane. The other bands go to their planes too, or else stay on the desk. */
static void transform(region *r, bool saves_all)
{
    uint32_t even = 0;
    uint32_t next = 2;
    read_row(r, even, 2 * (int64_t)r->y.start - 2);
    for (int64_t y = (int64_t)r->y.start - 1; y < r->y.end; y++) {
        read_row(r, 1, 2 * y + 1);
        read_row(r, next, 2 * y + 2);
        for (uint32_t c = 0; c < r->components; c++) {
            insitu_j2k_column_step step = {
                desk_row(r, c, even),
                desk_row(r, c, 1),
                desk_row(r, c, next),
                desk_row(r, c, ROW_HIGH),
                {desk_row(r, c, ROW_LOW_COLUMNS), desk_row(r, c, ROW_LOW_COLUMNS + 1)},
                {desk_row(r, c, ROW_HIGH_COLUMNS), desk_row(r, c, ROW_HIGH_COLUMNS + 1)},
            };
            r->job->shared->dsp.lift_columns(&step, 2 * (r->x.end - r->x.start) + 3);
            if (y >= r->y.start)
                lift_rows(r, &step, c, (uint32_t)y, saves_all);
        }
        even = next;
        next = 2 - even;
    }
    insitu_j2k_note_extremes(r->job, r->seen);
}

/* With no levels, the samples are the one band. */
static void copy_samples(region *r)
{
    const insitu_j2k_band *band = r->bands;
    span x = overlap((span){2 * r->x.start, 2 * r->x.end}, band->x0, band->width);
    span rows = overlap((span){2 * r->y.start, 2 * r->y.end}, band->y0, band->height);
    void *const to[3] = {desk_row(r, 0, 0), desk_row(r, 0, 1), desk_row(r, 0, 2)};
    for (uint32_t y = rows.start; y < rows.end; y++) {
        read_run(r, to, 0, x, y - band->y0);
        for (uint32_t component = 0; component < r->components; component++)
            memcpy(plane_at(r, band, component, x.start, y), to[component],
                   (x.end - x.start) * r->size);
    }
    insitu_j2k_note_extremes(r->job, r->seen);
}

void insitu_j2k_transform_region(const insitu_j2k_job *job, const insitu_j2k_task *task)
{
    region r = region_of(job, task);
    if (task->first == 0)
        copy_samples(&r);
    else
        transform(&r, true);
}

static void code_band(const region *r, uint32_t component, uint32_t orientation)
{
    const insitu_j2k_band *band = r->bands + orientation;
    span x = overlap(r->x, band->x0, band->width);
    span y = overlap(r->y, band->y0, band->height);
    uint32_t x_shift = band->block_x_shift;
    uint32_t y_shift = band->block_y_shift;
    for (uint32_t top = y.start; top < y.end; top = ((top >> y_shift) + 1) << y_shift) {
        uint32_t row =
            (r->component + component) * band->rows + (top >> y_shift) - (band->y0 >> y_shift);
        const uint8_t *first = desk_band(r, component, orientation, top);
        for (uint32_t left = x.start; left < x.end; left = ((left >> x_shift) + 1) << x_shift) {
            uint32_t cell = row * band->columns + (left >> x_shift) - (band->x0 >> x_shift);
            insitu_j2k_code_block(r->job, r->job->cells[band->first_cell + cell],
                                  first + (left - r->x.start) * r->size,
                                  r->job->shared->desk.band_pitch);
        }
    }
}

void insitu_j2k_code_region(const insitu_j2k_job *job, const insitu_j2k_task *task)
{
    region r = region_of(job, task);
    if (task->first == 0) {
        copy_samples(&r);
        return;
    }
    transform(&r, false);
    for (uint32_t component = 0; component < r.components; component++)
        for (uint32_t orientation = INSITU_J2K_HL; orientation <= INSITU_J2K_HH; orientation++)
            code_band(&r, component, orientation);
}
