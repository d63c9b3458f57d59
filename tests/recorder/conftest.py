import pytest

from tests.support.jobs import Tape


@pytest.fixture
def tape(cuda, build, gputape, tmp_path):
    return Tape(cuda, build, gputape, tmp_path / "run")


@pytest.fixture
def host_tape(host, build, gputape, tmp_path):
    """For programs that need no GPU."""
    return Tape(host, build, gputape, tmp_path / "run")


@pytest.fixture(
    params=[
        "default",
        *(pytest.param(r, marks=pytest.mark.simulator) for r in ("12.1", "12.9", "13.2")),
    ]
)
def any_tape(request, tape):
    """The test runs with the CUPTI that is found, and with each other release of the simulator."""
    return tape if request.param == "default" else tape.with_cupti(request.param)


@pytest.fixture
def unsanitized(build):
    if build.sanitizer_runtime is not None:
        pytest.skip("a sanitizer changes what this measures")
