/* Whisper's log-mel features: mono audio at 16 kHz in, bands by frames out, 100 frames a second.
 *
 * A clip is a view of INSITU_F32 (full scale is 1) or INSITU_I16, with `width` samples in one row
 * and one channel. On a GPU, a clip in pinned or host memory is uploaded as part of each run.
 *
 * Features are a view of INSITU_F32, INSITU_F16 or INSITU_BF16, with `width` frames and `height`
 * bands, in memory that the device reaches. Any strides will do as long as no two values overlap.
 * The 16-bit types hold the f32 result rounded to nearest, ties to even.
 *
 * A NaN or an infinity in a frame makes all of that clip's features NaN. In raw features it
 * reaches only the frames that hold it. Other clips are never affected. */
#ifndef INSITU_MEL_H
#define INSITU_MEL_H

#include <insitu/sequence.h>
#include <insitu/view.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INSITU_MEL_SAMPLE_RATE 16000
#define INSITU_MEL_HOP 160  /* samples from one frame to the next */
#define INSITU_MEL_BINS 201 /* of the spectrum, 40 Hz apart */
#define INSITU_MEL_MAX_BANDS 256
#define INSITU_MEL_MAX_SAMPLES 2000000000 /* in one clip or chunk: over 34 hours */

/* Whose padding and frame count to follow, for a clip of n samples. */
typedef enum insitu_mel_style {
    INSITU_MEL_OPENAI = 0,      /* n / 160 frames; under 201 samples is an error */
    INSITU_MEL_HF = 1,          /* filled with zeros or cut to 30 s: 3,000 frames */
    INSITU_MEL_WHISPER_CPP = 2, /* 30 s of zeros appended: n / 160 + 3,000 frames */
} insitu_mel_style;

typedef struct insitu_mel_params {
    uint32_t struct_size;
    uint32_t style; /* insitu_mel_style */
    uint32_t bands; /* 1..256; default 80 */
    uint32_t raw;   /* true: stop at log10(max(energy, 1e-10)), before the floor and the scaling */
    const float *filters;  /* optional: `bands` rows of `filter_width` finite weights, sparse or
                              dense, in host memory. Default: Slaney's triangles up to 8 kHz */
    uint64_t filter_width; /* required with `filters`, and must be INSITU_MEL_BINS */
} insitu_mel_params;
#define INSITU_MEL(...) INSITU_PARAMS(insitu_mel_params, __VA_ARGS__)

typedef struct insitu_mel_shape {
    uint32_t struct_size;
    uint32_t bands;
    uint64_t frames;
    uint64_t audio_frames; /* the first frames, which are not padding: the ones in `hf`'s attention
                              mask, whisper.cpp's n_len_org, or all of them for `openai` */
    uint64_t cut_samples;  /* what `hf` leaves out, past 30 s */
} insitu_mel_shape;

/* In every call below `params` may be NULL. */

/* What a clip of `samples` gives. Set `shape->struct_size` first. */
INSITU_API insitu_status insitu_mel_measure(uint64_t samples, const insitu_mel_params *params,
                                            insitu_mel_shape *shape);

/* The three forms of sequence.h. Item i of `features` receives clip i, and must have exactly its
 * shape. A stacked view counts once for each of its items, so one view can be a whole tensor. Items
 * may differ in length, layout and type. */
INSITU_API insitu_status insitu_record_mel(insitu_sequence *sequence, const insitu_view *clips,
                                           size_t clip_count, const insitu_mel_params *params,
                                           const insitu_view *features, size_t feature_count);
INSITU_API insitu_status insitu_run_mel(insitu_device *device, const insitu_view *clips,
                                        size_t clip_count, const insitu_mel_params *params,
                                        const insitu_view *features, size_t feature_count,
                                        insitu_stream stream);
INSITU_API insitu_status insitu_submit_mel(insitu_device *device, const insitu_view *clips,
                                           size_t clip_count, const insitu_mel_params *params,
                                           const insitu_view *features, size_t feature_count,
                                           insitu_stream stream, insitu_sequence **pending);

/* One clip to packed f32 in host memory. Set `shape->struct_size` first, and free `*features` with
 * insitu_free. */
INSITU_API insitu_status insitu_compute_mel(insitu_device *device, const insitu_view *clip,
                                            const insitu_mel_params *params, insitu_stream stream,
                                            float **features, insitu_mel_shape *shape);

/* Turns windows of raw frames into model input: (max(v, the window's largest - 8) + 4) / 4. Item i
 * of `features` receives window i and has its shape, and all have the same bands. It may be the
 * very same view; otherwise the two must not overlap. A whole clip's raw f32 frames give exactly
 * what insitu_run_mel gives. */
INSITU_API insitu_status insitu_record_mel_normalize(insitu_sequence *sequence,
                                                     const insitu_view *windows,
                                                     size_t window_count,
                                                     const insitu_view *features,
                                                     size_t feature_count);
INSITU_API insitu_status insitu_run_mel_normalize(insitu_device *device, const insitu_view *windows,
                                                  size_t window_count, const insitu_view *features,
                                                  size_t feature_count, insitu_stream stream);
INSITU_API insitu_status insitu_submit_mel_normalize(insitu_device *device,
                                                     const insitu_view *windows,
                                                     size_t window_count,
                                                     const insitu_view *features,
                                                     size_t feature_count, insitu_stream stream,
                                                     insitu_sequence **pending);

/* Audio that arrives in chunks. A stream keeps about 2 KiB on its device however long it runs, and
 * gives raw frames, whatever `params->raw` says: bit for bit those of the whole clip on that
 * device. One thread at a time may use a stream, and its pushes must be ordered: wait for each, or
 * queue them on one CUDA stream. */
typedef struct insitu_mel_stream insitu_mel_stream;

INSITU_API insitu_status insitu_mel_stream_create(insitu_device *device,
                                                  const insitu_mel_params *params,
                                                  insitu_mel_stream **stream);
INSITU_API void insitu_mel_stream_destroy(insitu_mel_stream *stream);

/* Forgets the audio so far. No push may be running. Also needed after a push whose run failed. */
INSITU_API insitu_status insitu_mel_stream_reset(insitu_mel_stream *stream);

/* What was pushed since the last reset. Pass it to insitu_mel_measure for the style's counts. */
INSITU_API uint64_t insitu_mel_stream_samples(const insitu_mel_stream *stream);

/* How many frames the next push will write if it brings `samples`. Unless it finishes the stream,
 * that is at most samples / 160 + 1. */
INSITU_API insitu_status insitu_mel_stream_frames(const insitu_mel_stream *stream, uint64_t samples,
                                                  bool finish, uint64_t *frames);

typedef struct insitu_mel_push {
    uint32_t struct_size;
    uint32_t finish; /* true: the audio ends with this chunk, so write the style's tail too. The
                        stream then takes no push until it is reset */
    insitu_mel_stream *stream;
    const insitu_view *chunk;  /* one clip of any length; NULL for no samples */
    const insitu_view *frames; /* receives the new frames from its first column. Columns past them
                                  are left alone. May be NULL if there are none */
} insitu_mel_push;
#define INSITU_MEL_PUSH(...) INSITU_PARAMS(insitu_mel_push, __VA_ARGS__)

/* Advances many streams at once. They must be distinct, and made with equal params. If one push is
 * refused, no stream advances. Each run of a recorded push advances its streams again, and is
 * refused if the frames do not fit. So does each replay of a CUDA graph, but unseen by
 * insitu_mel_stream_samples and insitu_mel_stream_frames. */
INSITU_API insitu_status insitu_record_mel_push(insitu_sequence *sequence,
                                                const insitu_mel_push *pushes, size_t count);
INSITU_API insitu_status insitu_run_mel_push(insitu_device *device, const insitu_mel_push *pushes,
                                             size_t count, insitu_stream stream);
INSITU_API insitu_status insitu_submit_mel_push(insitu_device *device,
                                                const insitu_mel_push *pushes, size_t count,
                                                insitu_stream stream, insitu_sequence **pending);

#ifdef __cplusplus
}
#endif
#endif
