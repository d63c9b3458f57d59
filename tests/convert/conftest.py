import itertools

import pytest

from tests.support import kineto


@pytest.fixture
def record(build, cuda, tmp_path):
    """record("basic", options=[...], CUDASIM_X=1): the recording of a scenario."""
    numbers = itertools.count()

    def recording(*scenario, program="scenarios", options=(), **variables):
        folder = tmp_path / f"run-{next(numbers)}"
        command = (build.gputape, "run", "-o", folder, *options, "--", build.program(program))
        cuda.with_variables(**variables).run(*command, *scenario)
        return folder

    return recording


@pytest.fixture
def imported(gputape, tmp_path):
    """imported(events, ...): a recording with a process for each list of Kineto events."""
    numbers = itertools.count()

    def recording(*traces):
        folder = tmp_path / f"imported-{next(numbers)}"
        files = [kineto.write(tmp_path / f"in-{n}.json", trace) for n, trace in enumerate(traces)]
        gputape("import", *files, "-o", folder)
        return folder

    return recording


@pytest.fixture
def long_recording(replay, tmp_path):
    """long_recording(N): N records, a launch and its kernel every 100 µs, in small segments."""

    def recording(records, options=("--segment-size", "8KB")):
        events = []
        for n in range(1, 51):
            events += [kineto.call(n, n * 100), kineto.kernel(n, n * 100 + 20, 60, f"k{n % 7}")]
        trace = kineto.write(tmp_path / "loop.json", events)
        return replay(trace, "--records", records, "--pace", 500_000, options=options)

    return recording
