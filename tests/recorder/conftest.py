import pytest


@pytest.fixture(
    params=[
        "default",
        *(pytest.param(r, marks=pytest.mark.simulator) for r in ("12.1", "12.9", "13.2")),
    ]
)
def any_tape(request, tape):
    """The test runs with the CUPTI that is found, and with each other release of the simulator."""
    return tape if request.param == "default" else tape.with_cupti(request.param)
