"""`log_mel_spectrogram` of OpenAI's `whisper`."""

from typing import Any

import torch

import insitu

_WINDOW_SAMPLES = 480000
_SHORTEST_TO_REFLECT = 201


def log_mel_spectrogram(
    audio: Any, n_mels: int = 80, padding: int = 0, device: str | torch.device | None = None
) -> torch.Tensor:
    """Takes samples at 16 kHz, or a path for `whisper.load_audio`. Gives (n_mels, frames)."""
    if isinstance(audio, str):
        from whisper import load_audio

        audio = load_audio(audio)
    samples = torch.as_tensor(audio, device=device)
    if padding == _WINDOW_SAMPLES and samples.shape[-1] >= _SHORTEST_TO_REFLECT:
        # The same values, without storing or transforming the zeros.
        return insitu.log_mel(samples, n_mels, style="whisper.cpp")
    if padding > 0:
        samples = torch.nn.functional.pad(samples, (0, padding))
    return insitu.log_mel(samples, n_mels)
