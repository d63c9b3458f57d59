"""Four simulated ranks under the real torchrun."""

import contextlib
import json
import os
import signal
from collections import Counter

import pytest

from tests.support import traces
from tests.support.jobs import wait_until
from tests.support.torch_jobs import SCRIPTS

pytestmark = pytest.mark.no_tsan("Gloo is not instrumented, so its atomics pass for races")


@contextlib.contextmanager
def torchrun(torch_tape, flaw, **settings):
    launcher = (
        torch_tape.python,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
    )
    environment = torch_tape.environment(**settings).with_variables(GLOO_SOCKET_IFNAME="lo")
    with environment.start(*launcher, "--nproc-per-node=4", SCRIPTS / "ranks.py", flaw) as job:
        try:
            yield job
        finally:
            # The ranks have sessions of their own, and torchrun ends them.
            job.terminate()
            job.communicate(timeout=60)


def summary_of(torch_tape, flaw):
    with torchrun(torch_tape, flaw, trace="+python") as job:
        errors = job.communicate(timeout=300)[1]
        assert job.returncode == 0, errors
    return json.loads(torch_tape.tape.gputape("summary", "run", "--json").stdout)


def findings(summary, kind):
    return [finding for finding in summary["findings"] if finding["kind"] == kind]


def test_a_healthy_job_gets_no_such_finding(torch_tape, gputape):
    summary = summary_of(torch_tape, "healthy")
    assert [process["rank"] for process in summary["processes"]] == [0, 1, 2, 3]
    assert summary["collectives"]["matched"] == 20
    assert findings(summary, "slow_rank") == findings(summary, "blocking_sync") == []
    assert not json.loads(gputape("hang", "run", "--json").stdout)["hung"]
    collective = next(
        k for k in torch_tape.trace().slices("kernel") if k["name"].startswith("nccl")
    )
    wanted = {
        "Collective name": "allreduce",
        "In msg nelems": 1024,
        "dtype": "Float",
        "Group size": 4,
    }
    assert (wanted | {"Process Group Name": "0"}).items() <= collective["args"].items()


def test_the_slow_rank_is_named_with_its_cost(torch_tape, gputape):
    [slow] = findings(summary_of(torch_tape, "slow"), "slow_rank")
    assert slow["rank"] == 2
    assert slow["cost_ns"] == pytest.approx(19 * 20e6, rel=0.3)
    assert "the others wait for rank 2" in gputape("summary", "run").stdout


def test_item_in_the_loop_is_named_with_its_line(torch_tape):
    lines = (SCRIPTS / "ranks.py").read_text().splitlines()
    [line] = [number for number, text in enumerate(lines, 1) if "planted" in text]
    syncs = findings(summary_of(torch_tape, "item"), "blocking_sync")
    assert sorted(finding["rank"] for finding in syncs) == [0, 1, 2, 3]
    assert all(f".item() (aten::item) at ranks.py:{line} " in finding["text"] for finding in syncs)


def test_the_rank_that_missed_a_collective_is_named_live_and_after_a_kill(torch_tape, gputape):
    def verdicts():
        done = gputape("hang", "run", "--json", status=None)
        found = json.loads(done.stdout)["collectives"] if done.returncode == 0 else []
        return [(c["waiting"], c["missing"]) for c in found]

    with torchrun(torch_tape, "missing", hang_timeout="2s"):
        wait_until(lambda: verdicts() == [([0, 1, 3], [2])], timeout=200)
        for process in torch_tape.tape.processes():
            os.kill(process["pid"], signal.SIGKILL)
    said = gputape("hang", "run").stdout
    assert "rank 2 did not enter allreduce" in said
    assert said.count("blocked in cuCtxSynchronize") == 3


def test_all_ranks_capture_the_same_steps(torch_tape, gputape, tmp_path):
    def steps():
        done = gputape("ctl", "run", "status", "--json", status=None)
        return [p["step"] for p in json.loads(done.stdout)["processes"]] if done.stdout else []

    with torchrun(torch_tape, "endless", paused=1) as job:
        wait_until(lambda: sum(step is not None for step in steps()) == 4, timeout=200)
        gputape("ctl", "run", "capture", "--count", 3, "-o", "three.json")
        (tmp_path / "stop").touch()
        job.communicate(timeout=60)
    trace = traces.Trace(tmp_path / "three.json")
    first = min(trace.steps())
    assert Counter(trace.steps()) == {first: 4, first + 1: 4, first + 2: 4}
    assert Counter(k["args"]["step"] for k in trace.slices("kernel")) == {
        first: 8,
        first + 1: 8,
        first + 2: 8,
    }
