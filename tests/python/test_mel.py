"""Log-mel features, against the definition in float64."""

import numpy as np
import pytest
from arrays import DEVICE, sound

import insitu
from insitu import _staging

CLIP = sound(4000)
FILTERS = np.random.default_rng(1).random((12, 201), np.float32) / 50


def definition(clip, filters=FILTERS):
    padded = np.pad(clip.astype(np.float64), 200, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, 400)[::160][:-1]
    power = np.abs(np.fft.rfft(frames * np.hanning(401)[:-1])) ** 2
    logs = np.log10(np.maximum(filters @ power.T, 1e-10))
    return (np.maximum(logs, logs.max() - 8) + 4) / 4


def log_mel(audio, *arguments, **options):
    return insitu.log_mel(audio, *arguments, device=DEVICE, **options)


def assert_close(got, wanted):
    np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-4)


def test_one_clip_a_list_and_a_stack(holder, monkeypatch):
    monkeypatch.setattr(_staging, "_CHUNK_BYTES", CLIP.nbytes)
    assert_close(holder.values(log_mel(holder(CLIP), filters=FILTERS)), definition(CLIP))
    stack = np.stack([sound(3200, seed) for seed in range(3)])
    assert_close(holder.values(log_mel(holder(stack), filters=FILTERS)), [*map(definition, stack)])
    clips = [sound(n) for n in (201, 5000, 999)]
    for got, clip in zip(log_mel(list(map(holder, clips)), filters=FILTERS), clips, strict=True):
        assert_close(holder.values(got), definition(clip))


def test_types_and_styles(holder):
    whole = (CLIP * 32768).astype(np.int16)
    wanted = log_mel(whole / 32768, 128)
    assert wanted.shape == (128, 25)
    assert_close(holder.values(log_mel(holder(whole), 128)), wanted)
    halves = holder.values(log_mel(holder(whole), 128, dtype="float16"))
    assert halves.dtype == np.float16
    np.testing.assert_allclose(halves, wanted, atol=1e-3)
    assert (holder.values(log_mel(holder(CLIP[:0]), style="hf")) == -1.5).all()
    assert insitu.mel_shape(176000, style="whisper.cpp") == (80, 4100, 1099, 0)


def test_host_clips_into_one_tensor_on_the_device(holder):
    clips = [sound(3200, seed) for seed in range(3)]
    out = holder(np.zeros((3, 12, 20), np.float32))
    if holder.name == "jax":
        with pytest.raises(ValueError, match="in place"):
            log_mel(clips, filters=FILTERS, out=out)
        return
    assert log_mel(clips, filters=FILTERS, out=out) is out
    assert_close(holder.values(out), list(map(definition, clips)))
    with pytest.raises(ValueError, match="out holds 3 clips, expected 2"):
        log_mel(clips[:2], filters=FILTERS, out=out)


def test_other_sample_rates(holder):
    soxr = pytest.importorskip("soxr")
    clip = sound(11025)
    got = log_mel(holder(clip), filters=FILTERS, sample_rate=44100)
    assert_close(holder.values(got), definition(soxr.resample(clip, 44100, 16000)))


def test_a_submission(holder):
    submission = insitu.submit_log_mel(holder(CLIP), filters=FILTERS, device=DEVICE)
    assert_close(holder.values(submission.result(60)), definition(CLIP))
    assert submission.done()


def test_streams_give_the_whole_clips_frames(holder):
    streams = [insitu.MelStream(device=DEVICE) for _ in range(2)]
    clips = [CLIP, sound(4000, 3)]
    pushed = [
        insitu.MelStream.push_many(streams, [holder(c[a:b]) for c in clips], finish=b == 4000)
        for a, b in [(0, 100), (100, 100), (100, 2500), (2500, 4000)]
    ]
    for i, clip in enumerate(clips):
        frames = np.hstack([holder.values(each[i]) for each in pushed])
        np.testing.assert_array_equal(frames, log_mel(clip, raw=True))
        finished = insitu.normalize_mel(holder(frames), device=DEVICE)
        np.testing.assert_array_equal(holder.values(finished), log_mel(clip))
    streams[0].reset()
    np.testing.assert_array_equal(streams[0].push(CLIP, finish=True), log_mel(CLIP, raw=True))


def test_wrong_arguments_say_why():
    with pytest.raises(ValueError, match="201"):
        log_mel(CLIP[:200])
    with pytest.raises(ValueError, match="201"):
        log_mel(CLIP, filters=FILTERS[:, :200])
    with pytest.raises(ValueError, match="style"):
        log_mel(CLIP, style="librosa")
    with pytest.raises(ValueError, match="samples"):
        log_mel(CLIP.reshape(2, 2, -1))
