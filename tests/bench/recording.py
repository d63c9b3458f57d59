"""What recording costs the job, on the simulator."""

import json
from functools import partial

from tests.bench import replaying
from tests.bench.measure import Bench, median_of, name_of, short
from tests.support.environment import Environment


def cpu_per_record(bench: Bench, trace: int) -> None:
    records = bench.scaled(10_000_000)
    runs = bench.in_turns(
        {
            "walker": partial(replaying.play_to_walker, bench, records, trace),
            "gputape": partial(replaying.record, bench, records, trace),
        }
    )
    print(f"  {name_of(bench.traces[trace])}")
    for measure, field, target in (
        ("added CPU a record, all threads", "cpu_ns", 70),
        ("added CPU a record, the program's thread", "thread_cpu_ns", 10),
    ):
        walker, ours = (
            median_of(runs[name], lambda run, field=field: getattr(run, field) / run.records)  # type: ignore[misc]
            for name in runs
        )
        baseline = f"{ours / walker:.2f}x a client that only walks ({walker:.1f} ns)"
        bench.report(f"  {measure}", ours - walker, "ns", baseline, at_most=target)
    size = sum(
        file.stat().st_size for file in replaying.folder_of(bench, records, trace).rglob("*.tape")
    )
    bench.report("  size of a record on disk", size / records, "B", at_most=3.6)


def memory_and_exit(bench: Bench) -> None:
    for records in map(bench.scaled, (1_000_000, 100_000_000)):
        ours = replaying.record(bench, records)
        walker = replaying.play_to_walker(bench, records)
        untraced = replaying.play(bench, bench.simulator, min(records, 1_000_000))
        added = (ours.peak_bytes - walker.peak_bytes) / 1e6
        baseline = f"over a client that only walks ({walker.peak_bytes / 1e6:.1f} MB)"
        bench.report(f"added memory at {short(records)} records", added, "MB", baseline, at_most=64)
        pause = ours.exit_pause_ns / 1e6
        baseline = f"untraced: {untraced.exit_pause_ns / 1e6:.1f} ms"
        bench.report(
            f"pause at exit at {short(records)} records", pause, "ms", baseline, at_most=200
        )


def launch_latency(bench: Bench) -> None:
    def launch(environment: Environment) -> dict[str, float]:
        workload = bench.build.folder / "tests" / "gpu_check" / "workload"
        return dict(json.loads(environment.run(workload, 0, bench.scaled(500), "none", 0).stdout))

    walker = bench.build.simulator / "libwalker.so"
    traced = bench.simulator.with_preload(bench.build.libtrace)
    runs = bench.in_turns(
        {
            "walker": partial(launch, bench.simulator.with_variables(CUDA_INJECTION64_PATH=walker)),
            "gputape": partial(launch, traced.with_variables(GPUTAPE_OUTPUT="launches")),
        }
    )
    theirs, ours = (median_of(runs[name], lambda run: run["launch_p999_ns"] / 1e3) for name in runs)
    baseline = f"{ours / theirs:.2f}x a client that only walks ({theirs:.2f} us)"
    bench.report("launch latency, p99.9", ours, "us", baseline)


def run(bench: Bench) -> None:
    for trace in range(len(bench.traces)):
        cpu_per_record(bench, trace)
    memory_and_exit(bench)
    launch_latency(bench)
