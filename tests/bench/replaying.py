"""A real trace, repeated with jittered times, played through the simulator's CUPTI."""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from scripts.common import ROOT
from tests.bench.measure import Bench, cost_of
from tests.support.environment import Environment

# Three times what a launch-bound job makes. At three million, a pause of a shared machine can fill
# the buffers.
RECORDS_PER_SECOND = 1_000_000


@dataclass(frozen=True)
class Played:
    records: int
    cpu_ns: float
    thread_cpu_ns: int
    peak_bytes: int
    exit_pause_ns: int


def script_of(bench: Bench, trace: int = 0) -> Path:
    """Here and below, `trace` is a place in bench.traces."""
    script = bench.scratch / f"script-{trace}"
    if not script.exists():
        converter = ROOT / "tests" / "simulator" / "replay.py"
        bench.host.run(sys.executable, converter, bench.traces[trace], "-o", script)
    return script


def play(bench: Bench, environment: Environment, records: int, trace: int = 0) -> Played:
    options = ("--records", str(records), "--pace", str(RECORDS_PER_SECOND), "--stats")
    cost = cost_of(environment, bench.build.simulator / "replay", script_of(bench, trace), *options)
    stats = json.loads(cost.stdout)
    return Played(
        stats["records"],
        cost.cpu_seconds * 1e9,
        stats["thread_cpu_ns"],
        # Not cost.peak_bytes, which is never less than this Python's own size.
        stats["peak_rss_bytes"],
        cost.ended_ns - stats["main_returned_ns"],
    )


def play_to_walker(bench: Bench, records: int, trace: int = 0) -> Played:
    walker = bench.build.simulator / "libwalker.so"
    return play(bench, bench.simulator.with_variables(CUDA_INJECTION64_PATH=walker), records, trace)


def folder_of(bench: Bench, records: int, trace: int = 0) -> Path:
    return bench.scratch / f"recording-{trace}-{records}"


def traced_into(bench: Bench, folder: Path) -> Environment:
    traced = bench.simulator.with_preload(bench.build.libtrace)
    return traced.with_variables(GPUTAPE_OUTPUT=folder, GPUTAPE_TRACE="+api-all")


def record(bench: Bench, records: int, trace: int = 0) -> Played:
    """Fails if records were dropped, since dropping is cheap."""
    folder = folder_of(bench, records, trace)
    shutil.rmtree(folder, ignore_errors=True)
    played = play(bench, traced_into(bench, folder), records, trace)
    bench.host.run(bench.build.gputape, "info", "--check", folder, timeout=900)
    return played


def recording_of(bench: Bench, records: int, trace: int = 0) -> Path:
    if not folder_of(bench, records, trace).exists():
        record(bench, records, trace)
    return folder_of(bench, records, trace)
