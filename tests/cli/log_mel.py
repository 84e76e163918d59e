"""Whisper's log-mel features in float64, written apart from the library's own reference."""

import numpy as np

THIRTY_SECONDS = 480_000


def slaney_filters(bands):
    top = 15 + 27 * np.log(8) / np.log(6.4)
    mels = np.linspace(0, top, bands + 2)
    corners = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    hertz = 40.0 * np.arange(201)
    shapes = [np.interp(hertz, corners[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return np.array(shapes) * (2 / (corners[2:] - corners[:-2]))[:, None]


def log_mel(samples, bands=80, style="openai"):
    signal = np.asarray(samples, np.float64)
    if style != "openai":
        signal = np.pad(signal, (0, THIRTY_SECONDS))
    if style == "hf":
        signal = signal[:THIRTY_SECONDS]
    starts = 160 * np.arange(len(signal) // 160)
    frames = np.pad(signal, 200, "reflect")[starts[:, None] + np.arange(400)]
    power = np.abs(np.fft.rfft(frames * np.hanning(401)[:-1])) ** 2
    logs = np.log10(np.maximum(slaney_filters(bands) @ power.T, 1e-10))
    return np.maximum(logs, logs.max() - 8) / 4 + 1
