"""What `gputape convert` costs."""

import json
import os
from functools import partial
from pathlib import Path

from tests.bench.measure import Bench, Cost, cost_of, median_of, name_of, short
from tests.bench.replaying import recording_of


def to_json(bench: Bench, trace: int) -> None:
    """The output is new each time, since cutting an old file short is slow."""
    records = bench.scaled(2_000_000)
    recording = recording_of(bench, records, trace)
    output = bench.scratch / "trace.json"
    cores = sorted(os.sched_getaffinity(0))[:2]

    def convert(core_count: int, destination: Path) -> Cost:
        output.unlink(missing_ok=True)
        pinned = ("taskset", "-c", ",".join(map(str, cores[:core_count])))
        return cost_of(
            bench.host,
            *pinned,
            bench.build.gputape,
            "convert",
            recording,
            "-o",
            "-",
            output=destination,
        )

    runs = bench.in_turns(
        {
            "nowhere": partial(convert, 1, Path(os.devnull)),
            "one core": partial(convert, 1, output),
            "two cores": partial(convert, 2, output),
        }
    )
    own, stored, _ = (
        median_of(runs[name], lambda c: c.cpu_seconds) / records * 1e9 for name in runs
    )
    _, one, two = (median_of(runs[name], lambda c: c.wall_seconds) for name in runs)
    print(f"  {name_of(bench.traces[trace])}")
    baseline = f"to /dev/null: {own:.0f} ns; {output.stat().st_size / records:.0f} B a record"
    bench.report("  to .json, CPU a record", stored, "ns", baseline, at_most=250)
    if len(cores) == 2:
        bench.report("  faster on two cores", one / two, "x", f"on one: {one:.2f} s", at_least=1.6)
    output.unlink()


def speed(bench: Bench) -> None:
    records = bench.scaled(2_000_000)
    recording = recording_of(bench, records)

    def fresh(name: str) -> Path:
        (bench.scratch / name).unlink(missing_ok=True)
        return bench.scratch / name

    def convert(name: str) -> Cost:
        return cost_of(bench.host, bench.build.gputape, "convert", recording, "-o", fresh(name))

    def copy(*program: str) -> Cost:
        # Through a pipe cat reads and writes; between files it may only share their extents.
        script = '"$@" <trace.json' if program[0] == "gzip" else '"$@" <trace.json | cat'
        return cost_of(bench.host, "sh", "-c", script, "-", *program, output=fresh("copy"))

    outputs = ("trace.json", "trace.json.gz", "trace.pftrace")
    variants = {name: partial(convert, name) for name in outputs} | {"cat": partial(copy, "cat")}
    runs = bench.in_turns(variants)
    plain, packed, native, cat = (median_of(runs[name], lambda c: c.cpu_seconds) for name in runs)
    gzip = copy("gzip", "-6").cpu_seconds
    sizes = [(bench.scratch / name).stat().st_size / records for name in (*outputs, "copy")]

    rate = records / 1e6
    baseline = f"{plain / cat:.1f}x the CPU of cat; {sizes[0]:.0f} B a record"
    bench.report("to .json, records a CPU second", rate / plain, "M", baseline, at_least=1)
    baseline = f"gzip -6: {gzip / plain:.1f}x; {sizes[1]:.0f} against its {sizes[3]:.0f} B a record"
    bench.report("to .json.gz, CPU against .json", packed / plain, "x", baseline, at_most=2)
    baseline = f"{native / plain:.1f}x the CPU of .json; {sizes[2]:.0f} B a record"
    bench.report("to .pftrace, records a CPU second", rate / native, "M", baseline)
    for name in (*outputs, "copy"):
        fresh(name)


def memory(bench: Bench) -> None:
    for records in map(bench.scaled, (10_000_000, 100_000_000)):
        command = (bench.build.gputape, "convert", recording_of(bench, records), "-o", "-")
        peak = cost_of(bench.host, *command, output=Path(os.devnull)).peak_bytes / 1e6
        bench.report(f"memory at {short(records)} records", peak, "MB", at_most=256)


def window(bench: Bench) -> None:
    records = bench.scaled(100_000_000)
    recording = recording_of(bench, records)
    info = cost_of(bench.host, bench.build.gputape, "info", "--json", recording)
    middle = json.loads(info.stdout)["duration_ns"] // 2
    second = f"{middle}ns:{middle + 10**9}ns"
    command = (bench.build.gputape, "convert", recording, "--time", second, "-o", "second.json")
    (runs,) = bench.in_turns({"convert": partial(cost_of, bench.host, *command)}).values()
    size = (bench.scratch / "second.json").stat().st_size / 1e6
    baseline = f"reading all of it: {info.wall_seconds:.1f} s; {size:.1f} MB of JSON"
    seconds = median_of(runs, lambda cost: cost.wall_seconds)
    bench.report(f"one second out of {short(records)} records", seconds, "s", baseline, at_most=1)


def run(bench: Bench) -> None:
    for trace in range(len(bench.traces)):
        to_json(bench, trace)
    speed(bench)
    memory(bench)
    window(bench)
