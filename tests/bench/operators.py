"""What recording and exporting PyTorch's operators costs, beside torch.profiler, on the CPU."""

import json
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from scripts import downloads
from tests.bench.measure import Bench, cost_of, short
from tests.support.environment import Environment


@dataclass(frozen=True)
class Run:
    cpu_seconds: float
    loop_seconds: float
    peak_bytes: int
    export_peak_bytes: int = 0


def train(bench: Bench, environment: Environment, mode: str) -> Run:
    script = Path(__file__).with_name("torch_loop.py")
    single = environment.with_variables(OMP_NUM_THREADS=1)
    cost = cost_of(single, downloads.TORCH.python, script, bench.scaled(1_000_000), mode)
    times = json.loads(cost.stdout)
    (bench.scratch / "kineto.json").unlink(missing_ok=True)
    # The loop counts at the pace of its fastest stretch: what tracing adds to it is less than a
    # shared machine's noise.
    stretches = times["stretch_seconds"]
    loop = min(stretches) * len(stretches)
    outside_loop = cost.cpu_seconds - times["set_up_seconds"] - sum(stretches)
    return Run(loop + outside_loop, loop, cost.peak_bytes)


def record_and_convert(bench: Bench, trace: str) -> Run:
    shutil.rmtree(bench.scratch / "ops", ignore_errors=True)
    traced = bench.host.with_preload(bench.build.libtrace).with_variables(
        GPUTAPE_OUTPUT="ops", GPUTAPE_CPU=1, GPUTAPE_TRACE=trace
    )
    job = train(bench, traced, "plain")
    bench.host.run(bench.build.gputape, "info", "--check", "ops")
    export = cost_of(bench.host, bench.build.gputape, "convert", "ops", "-o", "ops.json")
    cpu_seconds = job.cpu_seconds + export.cpu_seconds
    return Run(cpu_seconds, job.loop_seconds, job.peak_bytes, export.peak_bytes)


def run(bench: Bench) -> None:
    downloads.TORCH.install()
    runs = bench.in_turns(
        {
            "untraced": partial(train, bench, bench.host, "plain"),
            "ours": partial(record_and_convert, bench, "+ops"),
            "theirs": partial(train, bench, bench.host, "profiler"),
            "ours with stacks": partial(record_and_convert, bench, "+python,+modules"),
            "theirs with stacks": partial(train, bench, bench.host, "profiler-with-stacks"),
        }
    )
    with (bench.scratch / "ops.json").open() as events:
        operators = sum('"cpu_op"' in event for event in events)

    def added(name: str, field: str) -> float:
        least = [min(getattr(run, field) for run in runs[key]) for key in (name, "untraced")]
        return float(least[0] - least[1])

    for variant, target in (("", 5), (" with stacks", 10)):
        ours, theirs = (added(who + variant, "cpu_seconds") for who in ("ours", "theirs"))
        baseline = f"{ours:.2f} s against {theirs:.1f} s for {short(operators)} operators"
        bench.report(f"less added CPU{variant}", theirs / ours, "x", baseline, at_least=target)

        export = max(run.export_peak_bytes for run in runs["ours" + variant])
        ours = max(added("ours" + variant, "peak_bytes"), export)
        theirs = added("theirs" + variant, "peak_bytes")
        baseline = f"{ours / 1e6:.0f} MB against {theirs / 1e6:.0f} MB"
        bench.report(f"less added memory{variant}", theirs / ours, "x", baseline, at_least=20)

        ours, theirs = (
            added(who + variant, "loop_seconds") / operators * 1e9 for who in ("ours", "theirs")
        )
        measure = f"added to the job's thread, an operator{variant}"
        limit = None if variant else 300
        bench.report(measure, ours, "ns", f"torch.profiler: {theirs:.0f} ns", at_most=limit)
