"""What `gputape summary` costs."""

import json
import sys
from functools import partial

from scripts.common import ROOT
from tests.bench.measure import Bench, cost_of, median_of, name_of, short
from tests.bench.replaying import recording_of

MANY_RANKS = "dlrm-8-ranks"


def cpu_per_record(bench: Bench, trace: int) -> None:
    """The replay marks no steps, so this includes inferring them."""
    records = bench.scaled(10_000_000)
    recording = recording_of(bench, records, trace)
    runs = bench.in_turns(
        {
            command: partial(cost_of, bench.host, bench.build.gputape, command, recording)
            for command in ("summary", "info")
        }
    )
    summary, info = (
        median_of(runs[name], lambda c: c.cpu_seconds) / records * 1e9 for name in runs
    )
    measure = f"summary of {name_of(bench.traces[trace])}, CPU a record"
    bench.report(measure, summary, "ns", f"info: {info:.0f} ns", at_most=190)


def long_run(bench: Bench) -> None:
    records = bench.scaled(100_000_000)
    cost = cost_of(bench.host, bench.build.gputape, "summary", recording_of(bench, records))
    bench.report(f"summary of {short(records)} records", cost.wall_seconds, "s", at_most=60)
    bench.report("its memory", cost.peak_bytes / 1e6, "MB", at_most=256)


def beside_hta(bench: Bench) -> None:
    traces = sorted((bench.traces[0].parent / MANY_RANKS).glob("*.json*"))
    if not traces:
        print(f"  skipped the comparison with HTA: no {MANY_RANKS} beside the trace")
        return

    whole_programs = []

    def hta() -> float:
        script = ROOT / "tests" / "support" / "hta_breakdown.py"
        cost = cost_of(bench.host, sys.executable, script, "hta.json", *traces)
        whole_programs.append(cost.wall_seconds)
        [line] = [line for line in cost.stdout.splitlines() if line.startswith('{"seconds"')]
        return float(json.loads(line)["seconds"])

    def summary() -> float:
        return cost_of(bench.host, bench.build.gputape, "summary", *traces).wall_seconds

    runs = bench.in_turns({"ours": summary, "theirs": hta})
    ours, theirs = (median_of(seconds, float) for seconds in runs.values())
    baseline = f"{ours:.2f} s against {theirs:.1f} s for its load and temporal breakdown"
    bench.report(
        f"summary of {MANY_RANKS}, faster than HTA", theirs / ours, "x", baseline, at_least=20
    )
    whole = median_of(whole_programs, float)
    baseline = f"{whole:.1f} s with Python's start, HTA's import and its overlap"
    bench.report("the same, against HTA as a whole program", whole / ours, "x", baseline)


def run(bench: Bench) -> None:
    beside_hta(bench)
    for trace in range(len(bench.traces)):
        cpu_per_record(bench, trace)
    long_run(bench)
