/* OpenJPH has only a C++ interface. */
#include "j2k_peers.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <openjph/ojph_arch.h>
#include <openjph/ojph_codestream.h>
#include <openjph/ojph_file.h>
#include <openjph/ojph_mem.h>
#include <openjph/ojph_params.h>
#include <openjph/ojph_version.h>
#include <string>
#include <vector>

namespace {

class memory_file : public ojph::outfile_base {
  public:
    explicit memory_file(j2k_file *to) : file(to)
    {
        file->size = 0;
    }

    size_t write(const void *from, size_t size) override
    {
        size = std::min(size, file->capacity - file->size);
        std::memcpy(file->bytes + file->size, from, size);
        file->size += size;
        return size;
    }

  private:
    j2k_file *file;
};

void set_up(ojph::codestream &stream, const j2k_image *image)
{
    ojph::param_siz size = stream.access_siz();
    size.set_image_extent(ojph::point(image->width, image->height));
    size.set_num_components(image->channels);
    for (int channel = 0; channel < image->channels; channel++)
        size.set_component(channel, ojph::point(1, 1), image->depth, false);
    ojph::param_cod coding = stream.access_cod();
    coding.set_num_decomposition(5);
    coding.set_block_dims(64, 64);
    coding.set_color_transform(image->channels == 3);
    coding.set_reversible(true);
    stream.set_planar(false);
}

template <typename sample>
double encode(const j2k_image *image, j2k_file *file)
{
    size_t width = image->width;
    std::vector<sample> lines;
    lines.reserve(j2k_image_size(image) / sizeof(sample));
    for (size_t y = 0; y < size_t(image->height); y++)
        for (int channel = 0; channel < image->channels; channel++)
            for (size_t x = 0; x < width; x++)
                lines.push_back(j2k_image_sample(image, y * width + x, channel));

    static ojph::codestream stream; /* keeps its memory from one image to the next */
    auto start = std::chrono::steady_clock::now();
    stream.restart();
    set_up(stream, image);
    memory_file output(file);
    stream.write_headers(&output);
    ojph::ui32 channel = 0;
    ojph::line_buf *line = stream.exchange(nullptr, channel);
    for (size_t first = 0; first < lines.size(); first += width) {
        std::copy_n(&lines[first], width, line->i32);
        line = stream.exchange(line, channel);
    }
    stream.flush();
    stream.close();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
        .count();
}

} // namespace

double j2k_openjph_encode(const j2k_image *image, int threads, j2k_file *file)
{
    (void)threads;
    return image->depth > 8 ? encode<uint16_t>(image, file) : encode<uint8_t>(image, file);
}

const char *j2k_openjph_version()
{
    static const std::string text = std::to_string(OPENJPH_VERSION_MAJOR) + "." +
                                    std::to_string(OPENJPH_VERSION_MINOR) + "." +
                                    std::to_string(OPENJPH_VERSION_PATCH);
    return text.c_str();
}
