"""Whisper hears the same from our features as from its own, in transformers and in whisper.cpp.

Run it with pytest in the `heavy` environment, after a build. INSITU_TEST_COMMAND names the command,
beside which the library lies. The speech is jfk.wav from INSITU_DATA, or else espeak-ng's.
"""

import io
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import ggml_model
import numpy as np
import pytest
import soundfile
import soxr
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(os.environ.get("INSITU_TEST_COMMAND", ROOT / "build/insitu")).resolve()
DEVICE = os.environ.get("INSITU_TEST_DEVICE", "cpu")
RECORDING = Path(os.environ.get("INSITU_DATA", ROOT / "../shared/data")) / "speech/jfk.wav"
MODEL = "openai/whisper-tiny"
SENTENCE = "Ask not what your country can do for you, ask what you can do for your country."


def run(*arguments, **options):
    return subprocess.run(list(map(str, arguments)), check=True, stdout=subprocess.PIPE, **options)


def words(text):
    return " ".join(re.findall("[a-z]+", text.lower()))


@pytest.fixture(scope="module")
def speech():
    """16-bit samples at 16 kHz."""
    if RECORDING.exists():
        return soundfile.read(RECORDING, dtype="int16")[0]
    spoken = run("espeak-ng", "-v", "en-us", "-s", 140, "--stdout", SENTENCE).stdout
    samples, rate = soundfile.read(io.BytesIO(spoken), dtype="int16")
    # Resampling floats adds no random dither.
    return np.round(soxr.resample(samples / 2, rate, 16000)).astype(np.int16)


@pytest.fixture(scope="module")
def whisper():
    model = WhisperForConditionalGeneration.from_pretrained(MODEL)
    return model, WhisperProcessor.from_pretrained(MODEL)


def test_transformers(speech, whisper, tmp_path):
    model, processor = whisper
    soundfile.write(tmp_path / "speech.wav", speech, 16000)
    arguments = [tmp_path / "speech.wav", "-o", tmp_path / "speech.npy", "--device", DEVICE]
    (report,) = json.loads(run(COMMAND, "mel", *arguments, "--style", "hf", "--report").stdout)[
        "files"
    ]
    ours = torch.from_numpy(np.load(tmp_path / "speech.npy"))[None]
    mask = (torch.arange(report["frames"]) < report["audio_frames"])[None].int()
    theirs = processor.feature_extractor(
        speech / 32768, sampling_rate=16000, return_attention_mask=True, return_tensors="pt"
    )
    assert torch.equal(mask, theirs.attention_mask.int())
    assert ours.shape == theirs.input_features.shape
    # Theirs are f32 too, so each may be off by our bound.
    assert (ours - theirs.input_features).abs().max() <= 2e-4

    def transcript(features):
        tokens = model.generate(features, attention_mask=mask, language="en", task="transcribe")
        return processor.batch_decode(tokens, skip_special_tokens=True)[0]

    heard = transcript(ours)
    assert heard == transcript(theirs.input_features)
    assert "do for your country" in words(heard)


@pytest.mark.skipif(not shutil.which("micromamba"), reason="whisper.cpp comes from conda-forge")
def test_the_whisper_cpp_example(speech, whisper, tmp_path):
    prefix = tmp_path / "whisper.cpp"
    # The library needs none of what the package's programs do.
    options = ["--yes", "--quiet", "--no-deps", "--override-channels", "--channel", "conda-forge"]
    run("micromamba", "create", *options, "--prefix", prefix, "whisper.cpp=1.8")
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", f"-I{prefix}/include"]
    for folder, library in [(COMMAND.parent, "insitu"), (prefix / "lib", "whisper")]:
        flags += [f"-L{folder}", f"-Wl,-rpath,{folder}", f"-l{library}"]
    run("cc", ROOT / "examples/whisper_cpp.c", *flags, "-o", tmp_path / "example")
    ggml_model.save(*whisper, tmp_path / "model.bin")

    def transcript(samples):
        heard = run(tmp_path / "example", tmp_path / "model.bin", input=samples.tobytes())
        return words(heard.stdout.decode())

    assert transcript(speech).endswith("do for your country")
    assert transcript(speech[:0]) == ""
