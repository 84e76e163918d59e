import os

import pytest

import insitu

pytest.register_assert_rewrite("arrays")

SKIPPED = 77


def pytest_sessionstart():
    from arrays import DEVICE

    try:
        insitu.Device(DEVICE)
    except insitu.NoDeviceError as absent:
        pytest.exit(str(absent), returncode=1 if os.environ.get("INSITU_TEST_REQUIRE") else SKIPPED)


@pytest.fixture(params=["numpy", "insitu", "torch", "cupy", "jax"])
def holder(request):
    from arrays import Holder

    return Holder(request.param)
