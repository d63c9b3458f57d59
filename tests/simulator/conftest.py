import inspect
import json
import sys
import textwrap
from pathlib import Path

import pytest

PROBE = Path(__file__).with_name("probe.py")


@pytest.fixture
def simulator(build, host):
    """The simulator, even where there is a GPU."""
    return host.with_libraries(build.simulator)


@pytest.fixture
def simulate(build, simulator):
    """simulate(function, *arguments, release="13.0", SWITCH=value) runs `function(probe, ...)`.

    It runs in a new process, where it sees probe.py's names and no others. Its result comes back
    through JSON; if `status` is not 0, the standard error does.
    """
    if build.sanitizer_runtime is not None:
        # AddressSanitizer looks for __cxa_throw only at start-up, and Python has no C++ library.
        simulator = simulator.with_preload(Path("libstdc++.so.6"))

    def run(function, *arguments, release="13.0", status=0, **switches):
        cupti = build.simulator / f"cupti-{release}" / "libcupti.so"
        source = textwrap.dedent(inspect.getsource(function))
        process = simulator.with_variables(
            **{f"CUDASIM_{name}": value for name, value in switches.items()}
        ).run(
            *(sys.executable, PROBE, cupti, build.simulator / "libcudart.so"),
            *(source, function.__name__, json.dumps(arguments)),
            status=status,
        )
        return json.loads(process.stdout) if status == 0 else process.stderr

    return run


@pytest.fixture
def walk(build, simulator, tmp_path):
    """walk(*command): runs it under libwalker.so. Gives its output and each process's counts."""

    def run(*command, status=0):
        counts = tmp_path / "counts.jsonl"
        counts.write_text("")
        process = simulator.with_variables(
            CUDA_INJECTION64_PATH=build.simulator / "libwalker.so", WALKER_OUTPUT=counts
        ).run(*command, status=status)
        return process.stdout, [json.loads(line) for line in counts.read_text().splitlines()]

    return run
