"""Each drop-in beside its original, and the examples that need PyTorch."""

import inspect
import io
import os
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from arrays import DEVICE, EXAMPLES, only_cpu, picture, pillow_jpeg, sound

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")

PLACE = "cuda" if DEVICE == "cuda" else "cpu"
COLOUR = torch.from_numpy(picture()).permute(2, 0, 1)
WRONG = [COLOUR.float(), COLOUR[0], COLOUR[:2]]
CLIPS = [sound(n, n % 7) for n in (16000, 801, 40001)]


def pair(ours, theirs):
    return pytest.importorskip(f"insitu.compat.{ours}"), pytest.importorskip(theirs)


def assert_same_parameters(ours, theirs):
    mine, wanted = (inspect.signature(each).parameters.values() for each in (ours, theirs))
    assert [(p.name, p.kind, p.default) for p in mine] == [
        (p.name, p.kind, p.default) for p in wanted
    ]


def test_torchvision(tmp_path):
    ours, theirs = pair("torchvision", "torchvision.io")
    assert_same_parameters(ours.encode_jpeg, theirs.encode_jpeg)
    assert_same_parameters(ours.write_jpeg, theirs.write_jpeg)
    images = [COLOUR, COLOUR[:1], COLOUR[:, :3, :3]]
    for got, wanted in zip(
        ours.encode_jpeg([image.to(PLACE) for image in images], 90),
        theirs.encode_jpeg(images, 90),
        strict=True,
    ):
        assert got.device.type == PLACE
        assert torch.equal(got.cpu(), wanted)
    ours.write_jpeg(COLOUR.to(PLACE), tmp_path / "ours.jpg")
    theirs.write_jpeg(COLOUR, str(tmp_path / "theirs.jpg"))
    assert (tmp_path / "ours.jpg").read_bytes() == (tmp_path / "theirs.jpg").read_bytes()

    for module in (ours, theirs):
        for arguments, phrase in [((COLOUR, 0), "quality"), (([],), "list")]:
            with pytest.raises(ValueError, match=phrase):
                module.encode_jpeg(*arguments)
        for image in WRONG:
            with pytest.raises(RuntimeError):
                module.encode_jpeg(image)


def test_torchcodec(tmp_path):
    ours, theirs = (module.JpegEncoder for module in pair("torchcodec", "torchcodec.encoders"))
    for method in ("__init__", "to_file", "to_file_like", "to_tensor"):
        assert_same_parameters(getattr(ours, method), getattr(theirs, method))
    wanted = theirs(COLOUR).to_tensor(quality=60)
    encoder, memory = ours(COLOUR.to(PLACE)), io.BytesIO()
    assert torch.equal(encoder.to_tensor(quality=60).cpu(), wanted)
    encoder.to_file(tmp_path / "a.jpg", quality=60)
    encoder.to_file_like(memory, quality=60)
    assert (tmp_path / "a.jpg").read_bytes() == memory.getvalue() == wanted.numpy().tobytes()
    for kind in (ours, theirs):
        with pytest.raises(ValueError, match="quality"):
            kind(COLOUR).to_tensor(quality=101)
        for encoder in map(kind, WRONG):
            with pytest.raises(RuntimeError):
                encoder.to_tensor()


@pytest.mark.parametrize(("n_mels", "padding"), [(80, 0), (128, 480000), (80, 1234)])
def test_whisper(n_mels, padding):
    ours, theirs = (module.log_mel_spectrogram for module in pair("whisper", "whisper"))
    assert_same_parameters(ours, theirs)
    for clip in CLIPS:
        wanted = theirs(clip, n_mels, padding, PLACE)
        torch.testing.assert_close(ours(clip, n_mels, padding, PLACE), wanted, rtol=0, atol=2e-4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"return_tensors": "np", "return_attention_mask": True},
        {"return_tensors": "pt", "return_attention_mask": True},
        {"padding": "longest", "truncation": False, "return_attention_mask": True},
        {"max_length": 8000, "pad_to_multiple_of": 3000, "return_tensors": "pt"},
        {"do_normalize": True, "return_attention_mask": True},
    ],
    ids=str,
)
def test_transformers(options):
    ours, theirs = (m.WhisperFeatureExtractor(128) for m in pair("transformers", "transformers"))
    for speech in (CLIPS, CLIPS[1].tolist(), np.stack([CLIPS[0]] * 2), sound(490000)):
        got = ours(speech, sampling_rate=16000, device=PLACE, **options)
        wanted = theirs(speech, sampling_rate=16000, **options)
        assert got.keys() == wanted.keys()
        for key, value in wanted.items():
            assert type(got[key]) is type(value)
            pair_of_tensors = (torch.as_tensor(each).cpu() for each in (got[key], value))
            torch.testing.assert_close(*pair_of_tensors, rtol=0, atol=2e-4)


def run_example(monkeypatch, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    return runpy.run_path(str(EXAMPLES / "python" / name), run_name="__main__")


def test_a_generated_tensor_to_jpeg(monkeypatch, tmp_path):
    images = run_example(monkeypatch, "tensor_to_jpeg.py", tmp_path)["images"]
    levels = ((images.float() + 1) * 127.5).round().byte().permute(0, 2, 3, 1).cpu().numpy()
    for i, pixels in enumerate(levels):
        assert (tmp_path / f"{i}.jpg").read_bytes() == pillow_jpeg(pixels, 90)


@only_cpu
def test_a_transcript(monkeypatch, capsys):
    recording = Path(os.environ.get("INSITU_DATA", "absent"), "speech", "jfk.flac")
    if not recording.exists():
        pytest.skip("needs a recording in INSITU_DATA")
    run_example(monkeypatch, "transcribe.py", "openai/whisper-tiny", recording)
    assert "what your country can do for you" in capsys.readouterr().out
