"""The examples that need no PyTorch."""

import runpy
import sys

import numpy as np
import pytest
from arrays import DEVICE, EXAMPLES, picture


@pytest.fixture
def run_example(monkeypatch):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments), DEVICE])
        runpy.run_path(str(EXAMPLES / "python" / name), run_name="__main__")

    return run


def test_tifffile_reads_the_pyramid(run_example, tmp_path):
    pytest.importorskip("imagecodecs")
    tifffile = pytest.importorskip("tifffile")
    wanted = picture(270, 531)
    tifffile.imwrite(tmp_path / "in.tif", wanted)
    run_example("pyramid_tiff.py", tmp_path / "in.tif", tmp_path / "out.tif")
    with tifffile.TiffFile(tmp_path / "out.tif") as tiff:
        assert len(tiff.series[0].levels) == 3
        for level in tiff.series[0].levels:
            np.testing.assert_array_equal(level.asarray(), wanted)
            even = np.pad(wanted, [(0, n % 2) for n in wanted.shape[:2]] + [(0, 0)], "edge")
            blocks = even.reshape(len(even) // 2, 2, -1, 2, 3)
            wanted = ((blocks.sum((1, 3)) + 2) // 4).astype(np.uint8)


def test_a_dicom_series_reads_back_exactly(run_example, tmp_path):
    pydicom = pytest.importorskip("pydicom")
    slices = picture(40, 48, 3).transpose(2, 0, 1).astype(np.int16) * 14 - 1800
    cases = {
        "slice": (slices[0], "MONOCHROME2", 12),
        "frames": (slices, "MONOCHROME1", 16),
        "colour": (picture(), "RGB", 8),
    }
    (tmp_path / "in").mkdir()
    for name, (pixels, photometric, depth) in cases.items():
        dataset = pydicom.Dataset()
        dataset.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
        dataset.set_pixel_data(np.ascontiguousarray(pixels), photometric, depth)
        dataset.save_as(tmp_path / "in" / f"{name}.dcm", enforce_file_format=True)

    run_example("recompress_dicom.py", tmp_path / "in", tmp_path / "out")
    for name, (pixels, photometric, _) in cases.items():
        dataset = pydicom.dcmread(tmp_path / "out" / f"{name}.dcm")
        assert dataset.file_meta.TransferSyntaxUID == pydicom.uid.HTJ2KLossless
        assert dataset.PhotometricInterpretation == photometric.replace("RGB", "YBR_RCT")
        np.testing.assert_array_equal(dataset.pixel_array, pixels)
