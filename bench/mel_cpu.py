"""Log-mel on one CPU thread, beside PyTorch, faster-whisper and librosa.

Usage: mel_cpu.py INSITU_COMMAND FOLDER_WITH_JFK_WAV
"""

from __future__ import annotations

import importlib
import json
import os
import subprocess
import sys
import tempfile
import wave
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from table import Table, time_ms

# The numerical libraries read these when they are loaded, so they are imported by name below.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
np: Any = importlib.import_module("numpy")

CLIP_SAMPLES = 480_000
TARGET = 10
Extractor = Callable[[], Any]


def with_torch(clip: Any, bands: int) -> Extractor:
    torch = importlib.import_module("torch")
    torch.set_num_threads(1)
    slaney = importlib.import_module("transformers.audio_utils").mel_filter_bank
    filters = torch.tensor(slaney(201, bands, 0, 8000, 16000, "slaney", "slaney").T).float()
    window, samples = torch.hann_window(400), torch.from_numpy(clip)

    def extract() -> Any:
        spectra = torch.stft(samples, 400, 160, window=window, return_complex=True)[:, :-1]
        logs = (filters @ (spectra.real**2 + spectra.imag**2)).clamp_(min=1e-10).log10_()
        return (logs.clamp_(min=logs.max() - 8) / 4 + 1).numpy()

    return extract


def with_faster_whisper(clip: Any, bands: int) -> Extractor:
    extractor = importlib.import_module("faster_whisper.feature_extractor").FeatureExtractor(bands)
    return lambda: extractor(clip, padding=0)


def with_librosa(clip: Any, bands: int) -> Extractor:
    librosa = importlib.import_module("librosa")
    filters = librosa.filters.mel(sr=16000, n_fft=400, n_mels=bands)

    def extract() -> Any:
        spectra = librosa.stft(clip, n_fft=400, hop_length=160, pad_mode="reflect")[:, :-1]
        logs = np.log10(np.maximum(filters @ np.abs(spectra) ** 2, 1e-10))
        return np.maximum(logs, logs.max() - 8) / 4 + 1

    return extract


PEERS = {"torch": with_torch, "faster_whisper": with_faster_whisper, "librosa": with_librosa}


def write_clip(speech: Path, path: Path) -> Any:
    with wave.open(str(speech)) as source, wave.open(str(path), "wb") as clip:
        samples = np.resize(np.frombuffer(source.readframes(CLIP_SAMPLES), "<i2"), CLIP_SAMPLES)
        clip.setparams(source.getparams())
        clip.writeframes(samples.tobytes())
    return (samples / 32768).astype(np.float32)


def main(command: str, speech: Path, folder: Path) -> None:
    def insitu(*arguments: object) -> bytes:
        line = [command, *map(str, arguments), "--device", "cpu", "--threads", "1"]
        return subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout

    path = folder / "clip.wav"
    clip = write_clip(speech / "jfk.wav", path)
    table = None
    # The row with a target comes last: the peers were seen to be slower in the first row.
    for bands in (128, 80):
        insitu("mel", path, "--mels", bands, "-o", folder / "clip.npy")
        ours = np.load(folder / "clip.npy")
        times = {}
        for name, make in PEERS.items():
            extract = make(clip, bands)
            if not np.abs(extract() - ours).max() <= 2e-4:
                sys.exit(f"{name} and insitu disagree at {bands} bands")
            times[name] = time_ms(extract)
        result = json.loads(insitu("bench", "mel", path, "--mels", bands))
        versions = ", ".join(f"{name} {version(name)}" for name in PEERS)
        title = f"Log-mel on {result['description']} ({result['architecture']}); {versions}"
        table = table or Table(title, "best peer")
        table.row(
            f"one clip, one thread, {bands} bands",
            result["median_ms"],
            min(times.values()),
            TARGET if bands == 80 else 0,
            peak_bytes=clip.nbytes + ours.nbytes + result["residency"]["scratch_bytes"],
            note=", ".join(f"{name} {time:.2f}" for name, time in times.items()),
        )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(sys.argv[2]), Path(temporary))
