/* Transcribes with whisper.cpp, from features that insitu computes.
 *
 *   cc whisper_cpp.c $(pkg-config --cflags --libs insitu whisper) -o whisper_cpp
 *   ffmpeg -i talk.mp3 -f s16le -ac 1 -ar 16000 - | ./whisper_cpp ggml-tiny.bin */
#include "check.h"

#include <whisper.h>

static int16_t *read_samples(size_t *count)
{
    int16_t *samples = NULL;
    *count = 0;
    for (size_t room = INSITU_MEL_SAMPLE_RATE;; room *= 2) {
        samples = (int16_t *)realloc(samples, room * sizeof *samples);
        if (!samples)
            check(insitu_fail(INSITU_E_MEMORY, "the audio does not fit in memory"));
        *count += fread(samples + *count, sizeof *samples, room - *count, stdin);
        if (*count < room)
            return samples;
    }
}

static float *compute_features(int bands, insitu_mel_shape *shape)
{
    size_t count;
    int16_t *samples = read_samples(&count);
    insitu_device *device;
    check(insitu_device_open("auto", &device));
    insitu_buffer *buffer;
    check(insitu_buffer_wrap(device,
                             INSITU_WRAP(.memory = INSITU_MEMORY_HOST, .pointer = samples,
                                         .size = count * sizeof *samples),
                             &buffer));
    float *features;
    check(insitu_compute_mel(
        device, INSITU_VIEW(.type = INSITU_I16, .buffer = buffer, .width = (int64_t)count),
        INSITU_MEL(.style = INSITU_MEL_WHISPER_CPP, .bands = (uint32_t)bands), INSITU_OWN_STREAM,
        &features, shape));
    insitu_buffer_destroy(buffer);
    insitu_device_close(device);
    free(samples);
    return features;
}

static bool transcribe(struct whisper_context *model, const float *features,
                       const insitu_mel_shape *shape)
{
    /* A duration of zero would mean everything. */
    if (shape->audio_frames == 0)
        return true;
    /* The encoder needs the padding, but the duration keeps it from being transcribed. */
    struct whisper_full_params params = whisper_full_default_params(WHISPER_SAMPLING_GREEDY);
    params.duration_ms = (int)(10 * shape->audio_frames);
    if (whisper_set_mel(model, features, (int)shape->frames, (int)shape->bands) != 0 ||
        whisper_full(model, params, NULL, 0) != 0)
        return false;
    for (int i = 0; i < whisper_full_n_segments(model); i++)
        puts(whisper_full_get_segment_text(model, i));
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s MODEL < 16-bit mono samples at 16 kHz\n", argv[0]);
        return EXIT_FAILURE;
    }
    struct whisper_context *model =
        whisper_init_from_file_with_params(argv[1], whisper_context_default_params());
    if (!model)
        return EXIT_FAILURE;
    insitu_mel_shape shape = {.struct_size = sizeof shape};
    float *features = compute_features(whisper_model_n_mels(model), &shape);
    bool done = transcribe(model, features, &shape);
    insitu_free(features);
    whisper_free(model);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
