#include "io/audio_file.h"

#include "io/audio.h"

#include <stdlib.h>
#include <string.h>

#define FORMATS "WAV, FLAC, Ogg, MP3 or AIFF"

typedef enum container {
    CONTAINER_NONE,
    CONTAINER_WAV,
    CONTAINER_AIFF,
    CONTAINER_FLAC,
    CONTAINER_OGG,
    CONTAINER_MP3,
} container;

static bool has_tag(const uint8_t *bytes, const char *tag)
{
    return memcmp(bytes, tag, strlen(tag)) == 0;
}

static uint64_t number_at(const uint8_t *bytes, int size, bool big_endian)
{
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value;
}

typedef struct mpeg_frame {
    uint32_t size; /* zero if this is no frame */
    uint32_t samples;
    uint32_t side_end; /* where an encoder's summary would begin */
} mpeg_frame;

/* Layers II and III, except at a free bit rate. */
static mpeg_frame read_mpeg_header(const uint8_t *header)
{
    static const uint16_t kilobits[3][16] = {
        {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
        {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
        {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}};
    static const uint32_t rates[] = {44100, 48000, 32000};
    uint32_t version = header[1] >> 3 & 3;
    uint32_t layer = 4 - (header[1] >> 1 & 3);
    uint32_t rate = header[2] >> 2 & 3;
    if (header[0] != 0xFF || header[1] < 0xE0 || version == 1 || layer == 1 || layer == 4 ||
        rate == 3)
        return (mpeg_frame){0};
    bool first_version = version == 3;
    uint32_t bit_rate = 1000U * kilobits[first_version ? 3 - layer : 2][header[2] >> 4];
    uint32_t samples = first_version || layer == 2 ? 1152 : 576;
    uint32_t size = samples / 8 * bit_rate / (rates[rate] >> (first_version ? 0 : version ? 1 : 2));
    bool mono = header[3] >> 6 == 3;
    return (mpeg_frame){size ? size + (header[2] >> 1 & 1) : 0, samples,
                        4 + (first_version ? (mono ? 17 : 32) : (mono ? 9 : 17))};
}

static container container_of(const uint8_t *head)
{
    bool riff = has_tag(head, "RIFF") || has_tag(head, "RIFX") || has_tag(head, "RF64");
    if (riff && has_tag(head + 8, "WAVE"))
        return CONTAINER_WAV;
    if (has_tag(head, "FORM") && (has_tag(head + 8, "AIFF") || has_tag(head + 8, "AIFC")))
        return CONTAINER_AIFF;
    if (has_tag(head, "fLaC"))
        return CONTAINER_FLAC;
    if (has_tag(head, "OggS"))
        return CONTAINER_OGG;
    return has_tag(head, "ID3") || read_mpeg_header(head).size ? CONTAINER_MP3 : CONTAINER_NONE;
}

io_recognition io_audio_recognize(const io_source *source, io_message *error)
{
    static const struct {
        size_t offset;
        const char *tag;
        const char *name;
    } others[] = {
        {4, "ftypM4", "M4A"},   {4, "ftypmp4", "MP4"},
        {4, "ftypiso", "MP4"},  {0, "\xFF\xF1", "AAC"},
        {0, "\xFF\xF9", "AAC"}, {0, "\x1A\x45\xDF\xA3", "WebM or Matroska"},
        {0, "#!AMR", "AMR"},    {0, "\x30\x26\xB2\x75", "WMA"},
        {0, "caff", "CAF"},     {0, ".snd", "AU"},
        {0, "riff", "Wave64"},  {0, "NIST_1A", "NIST SPHERE"},
        {0, "wvpk", "WavPack"},
    };
    if (container_of(source->head) != CONTAINER_NONE)
        return IO_READABLE;
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        if (has_tag(source->head + others[i].offset, others[i].tag)) {
            io_message_set(error, "%s is not read; convert it to " FORMATS, others[i].name);
            return IO_UNSUPPORTED;
        }
    }
    io_message_set(error,
                   source->head_size ? "not audio in " FORMATS " format" : "the file is empty");
    return IO_UNKNOWN;
}

static bool read_at(io_cursor *cursor, uint64_t offset, void *data, size_t size, io_message *error)
{
    uint64_t buffered_from = cursor->next - cursor->filled;
    if (offset >= buffered_from && offset < cursor->next)
        cursor->used = (size_t)(offset - buffered_from);
    else
        io_cursor_seek(cursor, offset);
    return io_cursor_read(cursor, data, size, error);
}

/* Finds the contents of a chunk of RIFF or IFF. */
static bool find_chunk(io_cursor *cursor, const char *tag, bool big_endian, uint64_t *offset,
                       uint64_t *size, io_message *error)
{
    for (*offset = 12;; *offset += *size + *size % 2) {
        uint8_t header[8];
        if (!read_at(cursor, *offset, header, sizeof header, error))
            return false;
        *offset += sizeof header;
        *size = number_at(header + 4, 4, big_endian);
        if (has_tag(header, tag))
            return true;
        if (header[0] < ' ')
            return io_fail(error, "the file is damaged before its samples");
    }
}

/* What programs that write to a pipe put for a length: nothing, or about 2^31 or 2^32. */
static bool is_placeholder(uint64_t size)
{
    return size == 0 || (size >= 0x7FFF0000 && size <= 0x80000000) ||
           (size >= 0xFFFF0000 && size <= UINT32_MAX) || size >= INT64_MAX;
}

static bool check_wav(io_cursor *cursor, io_audio_file *file, io_message *error)
{
    const io_source *source = cursor->source;
    bool big_endian = has_tag(source->head, "RIFX");
    uint64_t whole = number_at(source->head + 4, 4, big_endian);
    uint64_t offset, size;
    if (!find_chunk(cursor, "data", big_endian, &offset, &size, error))
        return false;
    if (has_tag(source->head, "RF64")) {
        uint8_t sizes[16];
        uint64_t place, length;
        if (!find_chunk(cursor, "ds64", false, &place, &length, error) ||
            !read_at(cursor, place, sizes, sizeof sizes, error))
            return false;
        whole = number_at(sizes, 8, false);
        size = number_at(sizes + 8, 8, false);
    }
    bool fits = size <= source->size - offset;
    if (is_placeholder(size) && !(fits && whole == source->size - 8))
        file->open_ended_from = offset;
    return fits || file->open_ended_from || io_fail(error, IO_TRUNCATED);
}

static bool check_aiff(io_cursor *cursor, io_message *error)
{
    uint64_t offset, size;
    if (!find_chunk(cursor, "SSND", true, &offset, &size, error))
        return false;
    if (size < 8)
        return io_fail(error, "its header has no length; write WAV to a pipe, not AIFF");
    return size <= cursor->source->size - offset || io_fail(error, IO_TRUNCATED);
}

static bool check_ogg(io_cursor *cursor, io_message *error)
{
    enum {
        HEADER_SIZE = 27,
        BEGINS = 2,
        ENDS = 4
    };
    const uint64_t end = cursor->source->size;
    uint8_t page[HEADER_SIZE + 255];
    uint64_t offset = 0;
    do {
        if (!read_at(cursor, offset, page, HEADER_SIZE, error))
            return false;
        if (!has_tag(page, "OggS"))
            return io_fail(error, "the file is damaged: an Ogg page is missing");
        if (offset > 0 && (page[5] & BEGINS))
            return io_fail(error, "it holds several Ogg streams; save the one that you want");
        size_t segments = page[HEADER_SIZE - 1];
        if (!io_cursor_read(cursor, page + HEADER_SIZE, segments, error))
            return false;
        offset += HEADER_SIZE + segments;
        for (size_t i = 0; i < segments; i++)
            offset += page[HEADER_SIZE + i];
    } while (!(page[5] & ENDS));
    if (offset > end)
        return io_fail(error, IO_TRUNCATED);
    if (end - offset >= HEADER_SIZE && read_at(cursor, offset, page, HEADER_SIZE, error) &&
        has_tag(page, "OggS"))
        return io_fail(error, "it holds several Ogg streams in a row; split it first");
    return true;
}

/* The size of the ID3 tag that begins with these ten bytes, or zero. */
static uint64_t id3_size(const uint8_t *header)
{
    if (!has_tag(header, "ID3"))
        return 0;
    uint64_t size = 0;
    for (int i = 6; i < 10; i++)
        size = size << 7 | (header[i] & 0x7F);
    return size + (header[5] & 0x10 ? 20 : 10);
}

/* The count of frames in an encoder's summary, which takes the first frame's place; or zero. */
static uint64_t summary_frames(io_cursor *cursor, uint64_t offset, mpeg_frame frame)
{
    uint8_t summary[12];
    io_message ignored;
    bool found = read_at(cursor, offset + frame.side_end, summary, sizeof summary, &ignored) &&
                 (has_tag(summary, "Xing") || has_tag(summary, "Info")) && (summary[7] & 1);
    return found ? number_at(summary + 8, 4, true) : 0;
}

/* Walks the frames and tags up to whatever else ends the file. */
static bool check_mp3(io_cursor *cursor, io_audio_file *file, io_message *error)
{
    const uint64_t end = cursor->source->size;
    uint64_t offset = 0, count = 0, declared = 0;
    uint8_t header[10] = {0};
    while (offset + sizeof header <= end) {
        if (!read_at(cursor, offset, header, sizeof header, error))
            return false;
        mpeg_frame frame = read_mpeg_header(header);
        if (frame.size && count++ == 0)
            declared = summary_frames(cursor, offset, frame);
        file->frames += frame.size ? frame.samples : 0;
        uint64_t step = frame.size                     ? frame.size
                        : count == 0 && header[0] == 0 ? 1
                                                       : id3_size(header);
        if (step == 0)
            break;
        offset += step;
    }
    if (offset > end || count < declared)
        return io_fail(error, IO_TRUNCATED);
    if (count == 0)
        return has_tag(header, "fLaC") || io_fail(error, "no MP3 frame follows its ID3 tag");
    if (declared > 0 && count > declared + 1)
        return io_fail(error, "it is several MP3 files joined; split it, or convert it to WAV");
    file->guessed_length = declared == 0;
    return true;
}

bool io_audio_file_check(const io_source *source, io_audio_file *file, io_message *error)
{
    *file = (io_audio_file){0};
    io_cursor cursor = {.source = source};
    switch (container_of(source->head)) {
    case CONTAINER_WAV:
        return check_wav(&cursor, file, error);
    case CONTAINER_AIFF:
        return check_aiff(&cursor, error);
    case CONTAINER_OGG:
        return check_ogg(&cursor, error);
    case CONTAINER_MP3:
        return check_mp3(&cursor, file, error);
    default:
        return io_audio_recognize(source, error) == IO_READABLE;
    }
}
