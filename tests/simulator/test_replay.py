"""Replay gives CUPTI's client what the Kineto trace says."""

import gzip
import json
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from tests.simulator import probe
from tests.simulator.probe import of_kind

REPLAY = Path(__file__).with_name("replay.py")
ODD_NAME = 'a "kernel" 100%\n<é>'


def span(category, name, ts, dur, tid=7, **args):
    args = {key.replace("__", " "): value for key, value in args.items()}
    event = {"ph": "X", "cat": category, "name": name, "pid": 3, "tid": tid, "args": args}
    # Times too long for a float, as text.
    return json.dumps(event)[:-1] + f', "ts": 17000000000000{ts}, "dur": {dur}}}'


PLACE = {"device": 3, "context": 5, "stream": 7}
SHAPE = {"grid": [1, 2, 3], "block": [64, 1, 1], "registers__per__thread": 40}
EVENTS = [
    span("cuda_runtime", "INVALID", "10.001", "5.5", tid=-2, cbid=211, correlation=101),
    span(
        "kernel",
        ODD_NAME,
        "20.002",
        "0.333",
        correlation=101,
        shared__memory=70000,
        **PLACE,
        **SHAPE,
    ),
    span("gpu_memset", "Memset (Device)", "21.000", 0, correlation=90, bytes=8, **PLACE),
    span("cuda_driver", "cuMemcpyAsync", "22.000", 1, cbid=306, correlation=102),
    span(
        "gpu_memcpy",
        "Memcpy HtoD (Pinned -> Device)",
        "24.000",
        2,
        correlation=102,
        bytes=2**33,
        **PLACE,
    ),
    span(
        "gpu_memcpy",
        "Memcpy PtoP (Device -> Device)",
        "27.000",
        2,
        correlation=103,
        bytes=4,
        stream=7,
        fromDevice=3,
        inDevice=3,
        toDevice=4,
        fromContext=5,
        inContext=5,
        toContext=6,
    ),
    span(
        "cuda_sync",
        "Event Sync",
        "30.000",
        3,
        correlation=105,
        wait_on_stream=7,
        wait_on_cuda_event_record_corr_id=104,
        wait_on_cuda_event_id=9,
        device=3,
        context=5,
        stream=-1,
    ),
    span("overhead", "Lazy Function Loading", "11.000", 2),
    span("cpu_op", "aten::add", "00.000", 50),
]
RECORDS = 9  # The operator has none, and the wait implies an event's.


@pytest.fixture
def trace(tmp_path):
    path = tmp_path / "trace.json"
    devices = json.dumps([{"id": 3, "name": "Test GPU", "numSms": 12}])
    path.write_text(f'{{"deviceProperties": {devices}, "traceEvents": [{",".join(EVENTS)}]}}')
    return path


@pytest.fixture
def replay(build, simulator, trace, tmp_path):
    """replay(*options): the records of the trace above, as libwalker.so received them."""

    def run(*options, **variables):
        dump = tmp_path / "buffers"
        dump.write_bytes(b"")
        simulator.with_variables(
            CUDA_INJECTION64_PATH=build.simulator / "libwalker.so", WALKER_DUMP=dump, **variables
        ).run(sys.executable, REPLAY, trace, "--play", build.simulator / "replay", *options)
        return probe.read_dump(dump)

    return run


def fields(record, *names):
    return tuple(record[name] for name in names)


def test_every_field_arrives(replay):
    records = replay()
    assert len(records) == RECORDS
    one = {record["kind"]: record for record in records}
    call, kernel = one[probe.RUNTIME], one[probe.KERNEL]
    assert fields(call, "cbid", "thread", "correlation") == (211, 2**32 - 2, 101)
    times = (call["end"], kernel["start"], kernel["end"])
    assert [time - call["start"] for time in times] == [5500, 10001, 10334]
    assert fields(kernel, "device", "context", "stream", "correlation") == (3, 5, 7, 101)
    assert fields(kernel, "grid_y", "block_x", "registers", "dynamic_shared") == (2, 64, 40, 70000)
    assert fields(one[probe.MEMSET], "memory", "correlation", "end") == (
        3,
        90,
        one[probe.MEMSET]["start"],
    )
    assert fields(one[probe.MEMCPY], "direction", "from_memory", "bytes") == (1, 2, 2**33)
    assert fields(one[probe.PEER], "direction", "from_device", "to_device") == (10, 3, 4)
    assert fields(one[probe.EVENT], "correlation", "stream", "event") == (104, 7, 9)
    assert fields(one[probe.SYNC], "type", "stream", "event") == (1, 2**32 - 1, 9)
    assert one[probe.OVERHEAD]["overhead"] == 5 << 16
    assert one[probe.DRIVER]["cbid"] == 306


def test_the_script_keeps_names_and_devices(host, trace, tmp_path):
    host.run(sys.executable, REPLAY, trace, "-o", tmp_path / "script")
    lines = (tmp_path / "script").read_text().splitlines()
    assert "name a %22kernel%22 100%25%0A<%C3%A9>" in lines
    assert [line.split()[1] for line in lines if line.startswith("device")] == ["3", "4"]


def gaps(records):
    return [b["start"] - a["start"] for a, b in pairwise(of_kind(records, probe.KERNEL))]


def test_repeats_are_jittered_by_a_seed_and_keep_their_order(replay):
    records = replay("--records", 20 * RECORDS)
    assert len(records) == 20 * RECORDS
    calls, kernels = of_kind(records, probe.RUNTIME), of_kind(records, probe.KERNEL)
    for call, kernel in zip(calls, kernels, strict=True):
        assert call["correlation"] == kernel["correlation"]
        assert call["start"] < call["end"] < kernel["start"] < kernel["end"]
    assert all(a["correlation"] < b["correlation"] for a, b in pairwise(kernels))
    assert len(set(gaps(records))) > 10
    assert gaps(replay("--records", 20 * RECORDS)) == gaps(records)
    assert gaps(replay("--records", 20 * RECORDS, "--seed", 2)) != gaps(records)
    assert len(set(gaps(replay("--records", 20 * RECORDS, "--jitter", 0)))) == 1


def test_ids_wrap_in_a_replay(replay):
    records = replay("--records", 2 * RECORDS, CUDASIM_FIRST_CORRELATION=2**32 - 20)
    assert [k["correlation"] for k in of_kind(records, probe.KERNEL)] == [2**32 - 9, 8]


def test_pace_and_stats(build, walk, trace):
    options = ("--records", 101, "--pace", 1000, "--stats")
    printed, [counts] = walk(
        sys.executable, REPLAY, trace, "--play", build.simulator / "replay", *options
    )
    stats = json.loads(printed)
    assert stats["played"] == stats["records"] == sum(counts.values()) == 101
    assert stats["wall_ns"] >= 99_000_000  # A slow machine only makes it longer.
    assert min(stats.values()) > 0


def test_bad_input_is_named(build, host, tmp_path):
    path = tmp_path / "bad"
    path.write_text("cudasim-script 1\nruntime 1 2\n")
    assert "line 2" in host.run(build.simulator / "replay", path, status=1).stderr
    assert "usage" in host.run(build.simulator / "replay", path, "--records", status=2).stderr
    refusal = host.run(sys.executable, REPLAY, path, "-o", "script", status=1).stderr
    assert "not a Kineto trace" in refusal


def test_real_traces_replay_whole(build, walk, shared):
    kinds = {"kernel": "kernel", "gpu_memcpy": "memcpy", "gpu_memset": "memset"}
    kinds |= {"cuda_runtime": "runtime", "cuda_driver": "driver", "cuda_sync": "sync"}
    kinds |= {"Kernel": "kernel", "Memcpy": "memcpy", "Runtime": "runtime", "overhead": "overhead"}
    traces = sorted((shared / "traces").glob("*.json.gz"))
    assert traces
    for trace in traces:
        events = json.loads(gzip.decompress(trace.read_bytes()))["traceEvents"]
        expected = Counter(kinds[e["cat"]] for e in events if e.get("cat") in kinds)
        _, [counts] = walk(sys.executable, REPLAY, trace, "--play", build.simulator / "replay")
        del counts["event"]
        assert Counter(counts) == expected, trace.name
