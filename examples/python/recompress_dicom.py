"""Recompresses a DICOM series as lossless HTJ2K, and reads every file back to compare it.

Usage: recompress_dicom.py IN_FOLDER OUT_FOLDER [DEVICE]
"""

import sys
from pathlib import Path

import numpy as np
import pydicom
from pydicom.encaps import encapsulate
from pydicom.uid import HTJ2KLossless

import insitu


def recompress(source: Path, target: Path, device: str) -> None:
    dataset = pydicom.dcmread(source)
    pixels = dataset.pixel_array
    frames = list(pixels) if int(dataset.get("NumberOfFrames") or 1) > 1 else [pixels]
    layout = "HWC" if dataset.SamplesPerPixel > 1 else "HW"
    options = {"preset": HTJ2KLossless, "depth": dataset.BitsStored, "layout": layout}

    dataset.PixelData = encapsulate(insitu.encode_j2k(frames, device=device, **options))
    dataset["PixelData"].VR = "OB"
    dataset["PixelData"].is_undefined_length = True
    dataset.file_meta.TransferSyntaxUID = HTJ2KLossless
    if dataset.SamplesPerPixel > 1:
        dataset.PhotometricInterpretation = insitu.describe_j2k(frames[0], **options).photometric
        dataset.PlanarConfiguration = 0
    dataset.save_as(target, enforce_file_format=True, overwrite=False)

    if not np.array_equal(pydicom.dcmread(target).pixel_array, pixels):
        target.unlink()
        raise RuntimeError(f"{source} did not read back exactly")


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(exist_ok=True)
    for path in sorted(Path(sys.argv[1]).glob("*.dcm")):
        recompress(path, Path(sys.argv[2], path.name), [*sys.argv, "auto"][3])
