"""Traces from real GPUs, replayed through the simulator's CUPTI or imported, then converted."""

import sys

import pytest

from tests.support.real_traces import REAL_TRACES
from tests.support.traces import Trace, convert, processes

pytestmark = pytest.mark.simulator


@pytest.mark.parametrize("name", REAL_TRACES)
def test_replay_has_no_faults(name, shared, replay, gputape, bare):
    original = shared / "traces" / f"{name}.json.gz"
    recording = replay(original)
    output = convert(gputape, recording).path
    checker = shared / "tools" / "check_trace.py"
    assert bare.run(sys.executable, checker, output, "--against", original).stdout == "0 faults\n"
    gputape("info", "--check", recording)


def test_a_record_takes_a_sixth_of_gzipped_json(shared, replay, gputape):
    recording = replay(shared / "traces" / "a100-ddp-nccl.json.gz")
    (process,) = processes(gputape, recording)
    on_disk = sum(file.stat().st_size for file in recording.rglob("*") if file.is_file())
    assert process["records"] > 12_000
    assert on_disk / process["records"] <= 5.7


@pytest.mark.parametrize("name", ["a100-ddp-nccl", "h100-bert", "b200-overlapping-kernels"])
def test_derived_args_are_kinetos(name, shared, replay, gputape):
    original = Trace(shared / "traces" / f"{name}.json.gz")
    ours = convert(gputape, replay(original.path))
    pairs = list(zip(ours.slices("kernel"), original.slices("kernel"), strict=True))
    assert pairs
    for mine, theirs in ((one["args"], other["args"]) for one, other in pairs):
        for key in ("blocks per SM", "warps per SM"):
            assert float(mine[key]) == pytest.approx(float(theirs[key]), rel=1e-5, abs=1e-5)
        # Kineto gives 0 for a kernel that has opted in to more shared memory than that.
        if theirs["shared memory"] <= 48 * 1024:
            assert mine["est. achieved occupancy %"] == theirs["est. achieved occupancy %"]
        else:
            assert mine["occupancy"]["activeBlocksPerMultiprocessor"] > 0
    copies = zip(ours.slices("gpu_memcpy"), original.slices("gpu_memcpy"), strict=True)
    for mine, theirs in copies:
        key = "memory bandwidth (GB/s)"
        assert float(mine["args"][key]) == pytest.approx(float(theirs["args"][key]))


def test_hta_gives_the_same_temporal_breakdown(shared, gputape, temporal_breakdown, tmp_path):
    original = shared / "traces" / "a100-ddp-nccl.json.gz"
    gputape("import", original, "-o", "run")
    gputape("convert", "run", "-o", "ours.json.gz")
    (theirs,) = temporal_breakdown(original)
    assert theirs["compute_time(us)"] > 0
    assert temporal_breakdown(tmp_path / "ours.json.gz") == [theirs]
