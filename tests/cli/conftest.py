import os

import pytest

pytest.register_assert_rewrite("command")

SKIPPED = 77


def pytest_sessionstart():
    from command import DEVICE, run

    result = run("devices", "--device", DEVICE, status=None)
    if result.returncode != 0:
        absent = DEVICE != "cpu" and not os.environ.get("INSITU_TEST_REQUIRE")
        pytest.exit(result.message, returncode=SKIPPED if absent else 1)


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
