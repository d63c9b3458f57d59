"""What tracing adds to a launch-bound step of CUDA PyTorch, on the simulator.

All variants are alive at once and take turns of a third of a second, since a shared machine's speed
changes by more than the differences between them within one ordinary run.
"""

import contextlib
import random
import shutil
import statistics
import subprocess
from pathlib import Path

from scripts import downloads
from scripts.simulated_python import simulated_python
from tests.bench.measure import Bench
from tests.support.environment import Environment

# Each turn then holds one of the steps that --light observes.
STEPS_IN_TURN = 101
# torch.profiler keeps every event, and holds about 1 GB by then.
TURNS = 30
BARE = "bare CUPTI client"
RECORDED = ("gputape", "light")

Seconds = dict[str, list[float]]


def variants_of(bench: Bench) -> dict[str, Environment]:
    untraced = bench.simulator.with_variables(OMP_NUM_THREADS=1, CUDASIM_DEVICES=1)
    traced = untraced.with_preload(bench.build.libtrace)
    return {
        "untraced": untraced,
        BARE: untraced.with_variables(
            CUDA_INJECTION64_PATH=bench.build.simulator / "libwalker.so", WALKER_LAUNCHES_ONLY=1
        ),
        "gputape": traced.with_variables(GPUTAPE_OUTPUT="gputape"),
        "light": traced.with_variables(GPUTAPE_OUTPUT="light", GPUTAPE_LIGHT=1),
        "torch.profiler": untraced,
    }


def take_turn(job: "subprocess.Popen[str]") -> float:
    assert job.stdin and job.stdout
    print(STEPS_IN_TURN, file=job.stdin, flush=True)
    answer = job.stdout.readline()
    assert answer, job.communicate()[1]
    return float(answer)


def add_round(bench: Bench, python: Path, seconds: Seconds, order: random.Random) -> None:
    """Fails if records were dropped, since dropping is cheap."""
    script = Path(__file__).with_name("launch_loop.py")
    with contextlib.ExitStack() as running:
        jobs = {}
        for name, environment in variants_of(bench).items():
            mode = "profiler" if name == "torch.profiler" else "plain"
            jobs[name] = running.enter_context(
                environment.start(python, script, mode, stdin=subprocess.PIPE)
            )
        for job in jobs.values():
            take_turn(job)  # Start-up.
        for _ in range(bench.scaled(TURNS)):
            for name in order.sample(sorted(jobs), len(jobs)):
                seconds.setdefault(name, []).append(take_turn(jobs[name]))
        for job in jobs.values():
            job.communicate(timeout=60)
    for name in RECORDED:
        bench.host.run(bench.build.gputape, "info", "--check", name)
        shutil.rmtree(bench.scratch / name)


def run(bench: Bench) -> None:
    downloads.TORCH.install()
    python = simulated_python(downloads.TORCH.python, bench.build.simulator, bench.build.folder)
    seconds: Seconds = {}
    order = random.Random(0)
    for _ in range(bench.rounds):
        add_round(bench, python, seconds, order)

    def added(name: str, baseline: str) -> tuple[float, float]:
        """In percent of the untraced step: the median of the turns, and its 95% margin."""
        turns = zip(seconds[name], seconds[baseline], seconds["untraced"], strict=True)
        shares = [100 * (own - other) / untraced for own, other, untraced in turns]
        low, median, high = statistics.quantiles(shares, n=4)
        return median, 1.58 * (high - low) / len(shares) ** 0.5

    def report(name: str, baseline: str, at_most: float | None = None) -> float:
        median, margin = added(name, baseline)
        bench.report(f"{name}, above {baseline}", median, "%", f"+-{margin:.1f}", at_most=at_most)
        return median

    step = statistics.median(seconds["untraced"]) / STEPS_IN_TURN
    bench.report("an untraced step", step * 1e3, "ms")
    report(BARE, "untraced")
    report("light", BARE, at_most=3)
    ours, theirs = report("gputape", BARE), report("torch.profiler", BARE)
    bench.report("gputape's part of what torch.profiler adds", ours / theirs, "x", at_most=0.5)
