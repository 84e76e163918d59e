"""Which files a job reads and writes, and what it leaves when something goes wrong."""

import json
import os
import pty
import resource
import subprocess
import threading
from pathlib import Path

import pytest
from command import COMMAND, DATA, SLOW, jpeg, reference, report, run, tree
from images import noise, picture, pillow_bytes, pnm_bytes, tifffile_bytes

PNG = pillow_bytes(picture())
JPEG = reference(picture())


def make(*names, data=PNG):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)


def test_a_folder_keeps_its_structure():
    make("in/A.PNG", "in/with space/fünf 五.v2.png", "in/x/y/no_ending", "in/x/really_png.tif")
    make("in/notes.txt", "in/A.txt", "in/._A.PNG", "in/.DS_Store", data=b"not an image")
    os.mkfifo("in/pipe")
    os.symlink("..", "in/x/loop")
    result = jpeg("in", "-o", "out/deep")
    names = ["A.jpg", "with space/fünf 五.v2.jpg", "x/really_png.jpg", "x/y/no_ending.jpg"]
    assert tree("out/deep") == names
    assert {Path("out/deep", name).read_bytes() for name in names} == {JPEG}
    assert (result.stdout, result.message) == (b"", "")


def test_several_folders_keep_their_names():
    make("a/1.png", "b/1.png", "c/2.png")
    jpeg("a", "b/", "c/2.png", "-o", "out")
    assert tree("out") == ["2.jpg", "a/1.jpg", "b/1.jpg"]


def test_one_input_can_go_to_a_folder():
    make("a.png", "old/other")
    jpeg("a.png", "-o", "new/")
    jpeg("a.png", "-o", "old")
    jpeg("-", "-o", "old", input=PNG)
    assert tree() == ["a.png", "new/a.jpg", "old/a.jpg", "old/other", "old/stdin.jpg"]


def test_a_folder_with_no_images_fails():
    make("in/notes.txt", data=b"text")
    assert "found no images" in jpeg("in", "-o", "out", status=1).message


def test_named_pipes_are_read_and_written_in_place():
    os.mkfifo("in")
    os.mkfifo("out")
    tiff = tifffile_bytes(picture())
    threading.Thread(target=Path("in").write_bytes, args=[tiff], daemon=True).start()
    with open(os.open("out", os.O_RDONLY | os.O_NONBLOCK), "rb") as out:
        jpeg("in", "-o", "out")
        assert out.read() == JPEG
    assert Path("out").is_fifo()


def test_standard_input_is_read_from_where_it_stands():
    make("file", data=b"junk" + tifffile_bytes(picture()))
    with open("file", "rb", buffering=0) as file:
        file.seek(4)
        assert jpeg("-", "-o", "-", stdin=file).stdout == JPEG


def test_pages_are_never_silently_dropped():
    pages = [picture(10 + i, 20, seed=i) for i in range(10)]
    make("book.tif", data=tifffile_bytes(*pages))
    assert "10 pages" in jpeg("book.tif", "-o", "book.jpg", status=1).message
    assert "no page 11" in jpeg("book.tif", "-o", "book.jpg", "--page", 11, status=1).message
    assert tree() == ["book.tif"]
    assert jpeg("book.tif", "-o", "-", "--page", 3).stdout == reference(pages[2])
    jpeg("-", "-o", "out/", input=tifffile_bytes(*pages))
    assert tree("out") == [f"stdin-{page:02}.jpg" for page in range(1, 11)]
    assert [Path("out", name).read_bytes() for name in tree("out")] == list(map(reference, pages))


@pytest.mark.parametrize(
    "clash", [["a.png", "a.tif"], ["x/a.png", "y/a.png"], ["b-2.png", "b.tif"]]
)
def test_a_clash_is_refused_before_work_starts(clash):
    make("first.png", *clash)
    make("b.tif", data=tifffile_bytes(picture(), picture()))
    message = jpeg("first.png", *clash, "-o", "out", status=2).message
    assert f"{clash[0]} and {clash[1]} would both" in message
    assert not Path("out").exists()


def test_a_clash_that_names_do_not_show_loses_no_output():
    make("in/a/x.png", "in/b/x.png")
    Path("out/a").mkdir(parents=True)
    os.symlink("a", "out/b")
    assert "File exists" in jpeg("in", "-o", "out", status=1).message
    assert tree("out/a") == ["x.jpg"]


def test_an_input_is_never_overwritten():
    make("in/a.jpg", "b.png")
    os.symlink("in/a.jpg", "soft.jpg")
    os.link("in/a.jpg", "hard.jpg")
    for output in ["in/a.jpg", "./in/../in/a.jpg", "soft.jpg", "hard.jpg", "in"]:
        assert "would overwrite" in jpeg("in/a.jpg", "-o", output, status=2).message
    assert "would overwrite" in jpeg("in", "-o", "in", status=2).message
    with open("in/a.jpg", "rb") as file:
        assert "would overwrite" in jpeg("-", "-o", "in/a.jpg", stdin=file, status=2).message
    assert Path("in/a.jpg").read_bytes() == PNG


def test_a_failed_input_is_not_overwritten_either():
    make("a.png")
    make("a.jpg", data=b"damaged")
    jpeg(".", "-o", ".", status=2)
    assert Path("a.jpg").read_bytes() == b"damaged"


def test_an_output_is_replaced_through_its_link_and_keeps_its_mode():
    make("a.png", "old.jpg")
    os.chmod("old.jpg", 0o600)
    os.symlink("old.jpg", "link.jpg")
    jpeg("a.png", "-o", "link.jpg")
    assert Path("old.jpg").read_bytes() == JPEG
    assert Path("old.jpg").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("output", ["out", "in", "in/out"])
def test_skip_existing_resumes(output):
    make("in/a.png", "in/b.png")
    jpeg("in", "-o", output)
    Path(output, "b.jpg").unlink()
    before = Path(output, "a.jpg").stat().st_ino
    assert report("in", "-o", output, "--skip-existing")["written"] == 1
    assert Path(output, "a.jpg").stat().st_ino == before
    assert Path(output, "b.jpg").read_bytes() == JPEG
    assert report("in", "-o", output, "--skip-existing")["written"] == 0


def test_one_bad_file_does_not_stop_the_rest():
    make("in/a.png", "in/blocked.png", "in/z.png", "out/blocked.jpg/file")
    make("in/cut.png", data=PNG[:-30])
    make("in/empty.JPG", data=b"")
    make("in/other", data=pillow_bytes(picture(), "GIF"))
    message = jpeg("in/", "-o", "out", status=1).message
    for name in ["cut.png", "empty.JPG", "blocked.png", "other"]:
        assert f"in/{name}: " in message
    assert "2 written, 4 failed" in message
    assert tree("out") == ["a.jpg", "blocked.jpg/file", "z.jpg"]
    assert "missing.png: No such" in jpeg("missing.png", "in/a.png", "-o", "more", status=1).message
    assert tree("more") == ["a.jpg"]


def test_a_write_that_fails_leaves_the_old_file():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(JPEG) - 1, len(JPEG) - 1))

    make("a.png", "old.jpg")
    for output in ["old.jpg", "new.jpg"]:
        result = jpeg("a.png", "-o", output, status=1, preexec_fn=limit_file_size)
        assert f"cannot write {output}" in result.message
    assert tree() == ["a.png", "old.jpg"]
    assert Path("old.jpg").read_bytes() == PNG


def test_a_closed_pipe_is_an_error():
    make("a.png")
    reader, writer = os.pipe()
    os.close(reader)
    for arguments in (["-o", "-"], ["-o", "a.jpg", "--report"]):
        assert "standard output" in jpeg("a.png", *arguments, status=1, stdout=writer).message
    os.close(writer)


def test_a_kill_leaves_only_whole_outputs():
    pixels = noise(300, 300)
    make(*(f"in/{i}.ppm" for i in range(100)), data=pnm_bytes(pixels))
    with subprocess.Popen([COMMAND, "jpeg", "in", "-o", "out", "--device", "cpu"]) as process:
        while process.poll() is None and not list(Path("out").glob("*.jpg")):
            pass
        process.kill()
    assert {path.read_bytes() for path in Path("out").glob("*.jpg")} == {reference(pixels)}


@pytest.mark.parametrize("threads", [1, 8])
def test_many_files_each_get_their_own_bytes(threads):
    images = [picture(8 + i, 16, seed=i) for i in range(7)]
    for i in range(600):
        make(f"in/{i % 5}/{i}.ppm", data=pnm_bytes(images[i % 7])[: 20 if i % 100 == 0 else None])
    facts = report("in", "-o", "out", "--threads", threads, status=1)
    assert (facts["written"], facts["failed"], facts["residency"]["submissions"]) == (594, 6, 3)
    want = list(map(reference, images))
    for name in tree("out"):
        assert Path("out", name).read_bytes() == want[int(Path(name).stem) % 7]


@pytest.mark.skipif(SLOW, reason="encodes 500 MB")
def test_images_that_outgrow_the_memory_budget_take_turns():
    Path("in").mkdir()
    for name, height in [("a", 4000), ("b", 8500), ("c", 4000)]:
        with open(f"in/{name}.pgm", "wb") as file:
            file.write(f"P5 16000 {height} 65535 ".encode())
            file.truncate(file.tell() + 2 * 16000 * height)
    assert report("in", "-o", "out", "--threads", 2)["written"] == 3


def test_the_report_is_json_whatever_the_names():
    name = 'a "quoted"\\ \n\t\x1b é 五 😀.png'
    make(f"in/{name}", os.fsdecode(b"in/b\xff\xed\xa0\x80.png"))
    make("in/c\x1b.png", "in/notes", data=b"text")
    facts = report("in", "-o", "out", status=1)
    first, second, failed, ignored = facts["files"]
    assert first == {
        "input": f"in/{name}",
        "output": f"out/{name[:-4]}.jpg",
        "status": "written",
        "device": "cpu",
        "width": 53,
        "height": 37,
        "channels": 3,
        "input_bytes": len(PNG),
        "output_bytes": len(JPEG),
    }
    assert second["input"] == "in/b" + "\ufffd" * 4 + ".png"
    assert (failed["status"], ignored["status"]) == ("failed", "ignored")
    assert "not a PNG" in failed["error"]
    assert (facts["input_bytes"], facts["output_bytes"]) == (2 * len(PNG), 2 * len(JPEG))
    assert 0 < facts["time_ms"]["encode"] < facts["time_ms"]["total"]
    assert "\x1b" not in jpeg("in", "-o", "out", status=1).message


def test_a_terminal_gets_progress_but_never_a_jpeg():
    make("a.png", "b.png")
    screen, terminal = pty.openpty()
    subprocess.run([COMMAND, "jpeg", "a.png", "b.png", "-o", "out"], stderr=terminal, check=True)
    shown = b""
    while b"\n" not in shown:
        shown += os.read(screen, 4096)
    assert b"0 of 2" in shown
    assert b"2 written" in shown
    assert "is a terminal" in run("jpeg", "a.png", "-o", "-", stdout=terminal, status=2).message
    os.close(screen)
    os.close(terminal)


@pytest.mark.skipif(not (DATA / "formats").is_dir(), reason="needs INSITU_DATA")
def test_every_real_image_is_accepted():
    facts = report(DATA / "formats", "-o", "out")
    for file in facts["files"]:
        assert file["status"] == ("ignored" if file["input"].endswith(".wav") else "written")


def test_devices_share_the_files():
    listed = json.loads(run("devices", "--report").stdout)["devices"]
    names = [device["name"] for device in listed] + ["cpu"]
    make(*(f"in/{i}.png" for i in range(20)))
    result = report("in", "-o", "out", "--device", ",".join(names))
    assert result["device"] == ",".join(names)
    assert {file["device"] for file in result["files"]} == set(names)
    assert result["residency"]["submissions"] >= len(names)
    assert [Path("out", name).read_bytes() for name in tree("out")] == [JPEG] * 20


def test_one_missing_device_stops_the_job():
    make("a.png")
    assert "cuda" in jpeg("a.png", "-o", "a.jpg", "--device", "cpu,cuda:99", status=1).message
    jpeg("a.png", "-o", "a.jpg", "--device", "cpu,", status=2)
    assert tree() == ["a.png"]
