"""Transcribes up to 30 s of each recording with Whisper, from features made beside the model.

Usage: transcribe.py MODEL AUDIO...   (MODEL is a name such as openai/whisper-tiny, or a folder)
"""

import sys

import soundfile
import torch
from transformers import WhisperForConditionalGeneration, WhisperTokenizer

import insitu


def transcribe(name: str, paths: list[str]) -> list[str]:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = WhisperForConditionalGeneration.from_pretrained(name).to(device)
    bands = model.config.num_mel_bins
    features = torch.empty(len(paths), bands, 3000, dtype=model.dtype, device=device)
    for path, out in zip(paths, features, strict=True):
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
        insitu.log_mel(samples.mean(1), bands, style="hf", sample_rate=rate, out=out)
    tokens = model.generate(features)
    tokenizer = WhisperTokenizer.from_pretrained(name)
    return [text.strip() for text in tokenizer.batch_decode(tokens, skip_special_tokens=True)]


if __name__ == "__main__":
    print(*transcribe(sys.argv[1], sys.argv[2:]), sep="\n")
