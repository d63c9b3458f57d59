"""Runs the end-to-end tests that use CUDA and do not need the simulator's switches."""

import signal
import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

from scripts.common import ROOT
from tests.gpu_check.part import Part

# Not by PYTHONPATH, which would reach the Python programs that the tests start.
START_PYTEST = "import sys; sys.path.insert(0, 'vendor'); import pytest; sys.exit(pytest.main())"
SECONDS_TO_STOP = 5


def run(part: Part) -> None:
    machine = part.machine
    results = part.scratch / "results.xml"
    command = [sys.executable, "-c", START_PYTEST, "-v", "--tb=short", "-p", "no:cacheprovider"]
    command += ["-m", "cuda and not simulator", "-k", part.test_filter, "--durations=10"]
    command += ["--continue-on-collection-errors", f"--junitxml={results}"]
    command += [f"--basetemp={part.scratch / 'tmp'}"]
    if not machine.simulated:
        command.append("--gpu")
    # Without a GPU the `cuda` fixture chooses the simulator itself.
    environment = machine.host if machine.simulated else machine.cuda
    environment = environment.with_variables(PYTEST_DISABLE_PLUGIN_AUTOLOAD=1, PYTEST_ADDOPTS=None)

    with (
        (part.output / "tests.log").open("w") as log,
        environment.start(*command, cwd=ROOT, stdout=log, stderr=log) as pytest,
    ):
        try:
            pytest.wait(max(0, part.seconds_left() - SECONDS_TO_STOP))
        except subprocess.TimeoutExpired:
            part.section.problems.append("out of time before the last test")
            pytest.send_signal(signal.SIGINT)  # So that it still writes its results.
            pytest.wait(SECONDS_TO_STOP)

    outcomes: Counter[str] = Counter()
    for case in ElementTree.parse(results).iterfind(".//testcase[@name]"):
        failure = case.findall("failure") + case.findall("error")
        if failure:
            reason = failure[0].get("message", "").partition("\n")[0][:200]
            part.section.problems.append(f"{case.get('name')}: {reason}")
        outcomes["failed" if failure else "skipped" if case.findall("skipped") else "passed"] += 1
    counts = {outcome: outcomes[outcome] for outcome in ("passed", "failed", "skipped")}
    part.section.tables["End-to-end tests"] = [dict(counts)]
    if not part.section.problems and (pytest.returncode != 0 or outcomes["passed"] == 0):
        part.section.problems.append(f"pytest exited with {pytest.returncode}: see tests.log")
