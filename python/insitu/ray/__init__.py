"""Ray Data stages for the four operations, and the `insitu-ray` command. Needs `insitu[ray]`."""

from ._stages import encode_j2k, encode_jpeg, log_mel, pipeline

__all__ = ["encode_j2k", "encode_jpeg", "log_mel", "pipeline"]
