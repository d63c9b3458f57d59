"""Recordings that are cut, damaged, incomplete or still being written."""

import shutil
import time

import pytest

from tests.support import kineto
from tests.support.traces import convert, processes

pytestmark = pytest.mark.simulator


@pytest.fixture
def recording(long_recording):
    return long_recording(10_000)


def segments_of(recording):
    segments = sorted(recording.glob("*/*.tape"))
    assert len(segments) >= 3
    return segments


def drawn(trace):
    return len(trace.slices("kernel", "cuda_runtime"))


def test_a_damaged_version_costs_only_its_segment(recording, gputape):
    middle = segments_of(recording)[1]
    data = bytearray(middle.read_bytes())
    data[9] = 0x40
    middle.write_bytes(data)
    trace = convert(gputape, recording)
    assert f"{middle} has format version" in trace.warnings
    assert 0 < processes(gputape, recording)[0]["losses"]["absent"] == 10_000 - drawn(trace)


def test_a_cut_segment_gives_its_whole_blocks(recording, gputape):
    middle = segments_of(recording)[1]
    middle.write_bytes(middle.read_bytes()[:-1])
    trace = convert(gputape, recording)
    (process,) = processes(gputape, recording)
    missing = process["losses"]["damaged"]
    assert 0 < missing == 10_000 - drawn(trace) <= 512
    assert f"{middle} is cut short" in trace.warnings
    assert trace.names("gap") == {f"{missing} records missing": 1}
    gputape("info", "--check", recording, status=3)


def test_a_gap_is_drawn_between_blocks_that_overlap(replay, gputape, tmp_path):
    calls = [kineto.call(n, n * 100) for n in range(1, 5001)]
    lagging = [kineto.kernel(n, n * 100 + 200_000, 60, f"k{n}") for n in range(1, 5001)]
    trace = kineto.write(tmp_path / "lagging.json", calls + lagging)
    recording = replay(trace, options=("--segment-size", "4KB"))
    middle = segments_of(recording)[1]
    middle.write_bytes(middle.read_bytes()[:-1])
    trace = convert(gputape, recording)
    assert trace.names("gap") == {f"{10_000 - drawn(trace)} records missing": 1}


@pytest.mark.parametrize("damage", ["flipped bit", "zeroed page", "lost bytes", "file header"])
def test_damage_costs_only_the_blocks_it_touches(damage, recording, gputape):
    middle = segments_of(recording)[1]
    data = bytearray(middle.read_bytes())
    at = len(data) // 2
    match damage:
        case "flipped bit":
            data[at] ^= 4
        case "zeroed page":
            data[at : at + 512] = bytes(512)
        case "lost bytes":
            del data[at : at + 100]
        case "file header":
            data[:16] = bytes(16)
    middle.write_bytes(data)
    trace = convert(gputape, recording)
    missing = processes(gputape, recording)[0]["losses"].get("damaged", 0)
    assert missing == 10_000 - drawn(trace) <= 1024
    assert (missing == 0) == (damage == "file header")
    assert str(middle) in trace.warnings


def test_an_absent_segment_is_reported(recording, gputape):
    segments_of(recording)[1].unlink()
    trace = convert(gputape, recording)
    assert processes(gputape, recording)[0]["losses"] == {"absent": 10_000 - drawn(trace)}
    assert "not all segments are here" in trace.warnings


def test_each_segment_converts_alone(recording, gputape, tmp_path):
    total = 0
    for segment in segments_of(recording):
        alone = convert(gputape, tmp_path / shutil.copy(segment, tmp_path / "alone.tape"))
        assert all(name.startswith("k") for name in alone.names("kernel"))
        total += drawn(alone)
    assert total == 10_000


def test_a_segment_given_twice_counts_once(recording, gputape, tmp_path):
    copy = shutil.copy(segments_of(recording)[0], tmp_path)
    assert drawn(convert(gputape, recording, copy)) == 10_000


def test_a_recording_converts_while_it_is_written(build, cuda, gputape, tmp_path):
    options = ("--flush-interval", "20ms", "--segment-size", "4KB", "--keep-size", "200KB")
    job = (build.gputape, "run", "-o", "run", *options, build.program("scenarios"), "busy")
    with cuda.start(*job) as process:
        latest = set()
        deadline = time.monotonic() + 120
        while len(latest) < 3 and time.monotonic() < deadline:
            time.sleep(0.1)
            if len(list(tmp_path.glob("run/*/*.tape"))) > 1:
                trace = convert(gputape, tmp_path / "run")
                assert "still running" in trace.warnings
                latest |= {k["args"]["correlation"] for k in trace.slices("kernel")[-1:]}
        assert len(latest) == 3
        assert process.poll() is None
