"""`WhisperFeatureExtractor` of `transformers`."""

from typing import Any

import numpy as np
import transformers
from numpy.typing import NDArray

import insitu

_HOP = 160
_WINDOW_SAMPLES = 480000


def _clips(speech: Any) -> list[Any]:
    """Tensors stay where they are, and the rest become float32 as in the original."""
    if getattr(speech, "ndim", 1) > 2:
        raise ValueError("only mono audio is supported")
    batched = getattr(speech, "ndim", 1) == 2 or (len(speech) > 0 and _is_sequence(speech[0]))
    return [
        clip.float() if hasattr(clip, "float") else np.asarray(clip, np.float32)
        for clip in (speech if batched else [speech])
    ]


class WhisperFeatureExtractor(transformers.WhisperFeatureExtractor):  # type: ignore[misc]
    """Loads, saves and pads as the original does. insitu computes the features.

    It also takes tensors. With `return_tensors="pt"`, features made on a GPU stay there.
    """

    def __call__(
        self,
        raw_speech: Any,
        truncation: bool = True,
        pad_to_multiple_of: int | None = None,
        return_tensors: Any = None,
        return_attention_mask: bool | None = None,
        padding: Any = "max_length",
        max_length: int | None = None,
        sampling_rate: int | None = None,
        do_normalize: bool | None = None,
        device: Any = None,
        **kwargs: Any,
    ) -> Any:
        """Takes a clip or a batch, and gives `input_features`, with `attention_mask` if asked."""
        settings = (self.sampling_rate, self.n_fft, self.hop_length, getattr(self, "dither", 0))
        if settings != (16000, 400, _HOP, 0):
            raise insitu.UnsupportedError(
                "insitu needs sampling_rate=16000, n_fft=400, hop_length=160 and dither=0"
            )
        if sampling_rate not in (None, self.sampling_rate):
            raise ValueError(f"sampling_rate is {sampling_rate}, but the model takes 16000")
        clips = _clips(raw_speech)
        length = max_length or self.n_samples
        usual = (
            (padding, length, self.padding_value, self.padding_side)
            == ("max_length", _WINDOW_SAMPLES, 0, "right")
            and (truncation or max(map(len, clips)) <= length)
            and not (pad_to_multiple_of or do_normalize)
        )
        if usual:
            mask = np.arange(0, length, _HOP) < np.array([[len(clip)] for clip in clips])
        else:
            padded = self.pad(
                {"input_features": [_on_host(clip)[:, None] for clip in clips]},
                padding=padding,
                max_length=length,
                truncation=truncation,
                pad_to_multiple_of=pad_to_multiple_of,
                return_attention_mask=True,
                return_tensors="np",
            )
            samples, real = padded["input_features"], padded["attention_mask"]
            if do_normalize:
                samples = self.zero_mean_unit_var_norm(samples, real, self.padding_value)
            clips = [np.asarray(clip[:, 0], np.float32) for clip in samples]
            mask = real[:, : real.shape[1] // _HOP * _HOP : _HOP]

        shape = (len(clips), self.feature_size, mask.shape[1])
        features = _empty(shape, clips[0], device, return_tensors)
        insitu.log_mel(
            clips, shape[1], style="hf" if usual else "openai", device=device, out=features
        )
        made = {"input_features": features if return_tensors == "pt" else _on_host(features)}
        if self.return_attention_mask if return_attention_mask is None else return_attention_mask:
            made["attention_mask"] = mask.astype(np.int32)
        return transformers.BatchFeature(made, tensor_type=return_tensors)


def _on_host(array: Any) -> NDArray[Any]:
    return np.asarray(array.detach().cpu() if hasattr(array, "cpu") else array)


def _empty(shape: tuple[int, ...], first: Any, device: Any, return_tensors: Any) -> Any:
    if return_tensors == "pt" and str(device).startswith("cuda"):
        import torch

        return torch.empty(shape, dtype=torch.float32, device=device)
    return first.new_empty(shape) if hasattr(first, "new_empty") else np.empty(shape, np.float32)


def _is_sequence(item: Any) -> bool:
    return isinstance(item, (list, tuple)) or getattr(item, "ndim", 0) > 0
