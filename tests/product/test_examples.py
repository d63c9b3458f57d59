"""Each example, run as its own comment says. tests/recorder runs pipeline.cu."""

import json
import os
from collections import Counter

import pytest

from scripts.common import ROOT
from tests.support import traces
from tests.support.torch_jobs import SCRIPTS

EXAMPLES = ROOT / "examples"


def test_server(cuda, build, gputape, tmp_path):
    options = ("-o", "tape", "--step-on", "decode")
    done = cuda.run(build.gputape, "run", *options, "--", build.example("server"), 20)
    assert done.stdout == "2 workers made 20 steps each\n"
    summary = json.loads(gputape("summary", "tape", "--by", "range", "--json").stdout)
    assert [process["rank"] for process in summary["processes"]] == [0, 1]
    for process in summary["processes"]:
        counts = {row["name"]: row["count"] for row in process["rows"]}
        assert counts == {"decode": 160, "attention": 80, "mlp": 80}
    kernels = traces.convert(gputape, tmp_path / "tape").slices("kernel")
    assert Counter(kernel["args"]["step"] for kernel in kernels) == dict.fromkeys(range(20), 16)


def test_on_demand(cuda, build, tmp_path):
    with_command = cuda.with_variables(PATH=f"{build.gputape.parent}:{os.environ['PATH']}")
    with_command.run("sh", EXAMPLES / "on_demand.sh", build.example("server"))
    trace = traces.Trace(tmp_path / "three-steps.json.gz")
    first = min(trace.steps())
    assert Counter(trace.steps()) == {first: 2, first + 1: 2, first + 2: 2}
    assert len(trace.slices("kernel")) == 2 * 3 * 8


@pytest.mark.parametrize("words", [(), ("--mended",)])
def test_summary_finds_the_flaw_in_train(torch_tape, gputape, words):
    runner = (torch_tape.python, SCRIPTS / "with_simulated_gpu.py")
    environment = torch_tape.environment(trace="+python,+modules")
    environment.with_variables(CUDA_VISIBLE_DEVICES=None).run(
        *runner, EXAMPLES / "train.py", *words
    )
    findings = json.loads(gputape("summary", "run", "--json").stdout)["findings"]
    syncs = [finding["text"] for finding in findings if finding["kind"] == "blocking_sync"]
    lines = (EXAMPLES / "train.py").read_text().splitlines()
    [flaw] = [number for number, text in enumerate(lines, 1) if "loss.item()" in text]
    assert [f"train.py:{flaw} " in text for text in syncs] == ([] if words else [True])


@pytest.mark.no_tsan("Gloo is not instrumented, so its atomics pass for races")
def test_train_ranks(host, build, gputape, torch_python, tmp_path):
    torchrun = (
        torch_python,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
    )
    job = (*torchrun, "--nproc-per-node", 2, EXAMPLES / "train_ranks.py")
    local = host.with_variables(GLOO_SOCKET_IFNAME="lo")
    local.run(build.gputape, "run", "-o", "tape", "--cpu", "--", *job, timeout=300)
    ranks = [process["rank"] for process in traces.processes(gputape, tmp_path / "tape")]
    assert [rank for rank in ranks if rank is not None] == [0, 1]
    trace = traces.convert(gputape, tmp_path / "tape", "--steps", "5:8")
    assert Counter(trace.steps()) == {5: 2, 6: 2, 7: 2}
    # Not Gloo's own range, whose thread may close it a step later.
    assert trace.names()["c10d::allreduce_"] == 6
    assert trace.names()["gloo:all_reduce"] >= 6
