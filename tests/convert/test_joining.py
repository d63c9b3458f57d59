"""Calls are joined to their GPU work, however the records came."""

from collections import Counter

import pytest

from tests.support import kineto
from tests.support.traces import CALLS, GPU_WORK, convert, encloses, end, processes


def assert_all_joined(trace):
    work = trace.slices(*GPU_WORK)
    assert len(trace.launches()) == len(work) > 0
    for call, op in trace.launches():
        assert call["args"]["correlation"] == op["args"]["correlation"]


@pytest.mark.simulator
@pytest.mark.parametrize("scenario", ["basic", "streams", "graph", "threads"])
def test_shuffled_records(scenario, record, gputape):
    assert_all_joined(convert(gputape, record(scenario, CUDASIM_SHUFFLE=7)))


@pytest.mark.simulator
def test_correlation_ids_that_wrap(record, gputape):
    trace = convert(gputape, record("launches", 1000, CUDASIM_FIRST_CORRELATION=2**32 - 500))
    assert_all_joined(trace)
    ids = [kernel["args"]["correlation"] for kernel in trace.slices("kernel")]
    assert len(ids) == 1000
    assert ids[0] > 2**31 > ids[-1]


def test_an_id_that_comes_round_again_joins_the_nearest_call(imported, gputape):
    events = []
    for lap in range(3):
        for n, correlation in enumerate((5, 2**31, 2**32 - 1)):
            time = (lap * 3 + n) * 1000
            events += [kineto.call(correlation, time), kineto.kernel(correlation, time + 10, 5)]
    launches = convert(gputape, imported(events)).launches()
    assert [op["ts"] - call["ts"] for call, op in launches] == [10] * 9


def test_processes_with_equal_pids_and_ids_stay_apart(imported, gputape):
    trace = convert(gputape, imported(*[[kineto.call(1, 0), kineto.kernel(1, 10, 5)]] * 3))
    pids = [pid for call, op in trace.launches() for pid in (call["pid"], op["pid"])]
    assert len(set(pids)) == 6


def test_work_that_seems_to_precede_its_launch_is_not_moved(imported, gputape):
    recording = imported(
        [
            *(kineto.call(1, 100), kineto.kernel(1, 70, 50, "reaches its launch")),
            *(kineto.call(2, 200), kineto.kernel(2, 160, 10, "ends before it")),
        ]
    )
    trace = convert(gputape, recording)
    calls, kernels = trace.slices(*CALLS), trace.slices("kernel")
    assert [call["ts"] - op["ts"] for call, op in zip(calls, kernels, strict=True)] == [30, 40]
    assert [op["name"] for _, op in trace.launches()] == ["reaches its launch"]
    assert "2 GPU operations timed before the launch, by up to 40" in trace.warnings
    assert processes(gputape, recording)[0]["notes"] == {"before_launch": 2, "arrows_left_out": 1}


def test_work_with_no_launch_is_kept_and_counted(imported, gputape):
    recording = imported([kineto.call(1, 0), kineto.kernel(1, 10, 5), kineto.kernel(2, 20, 5)])
    assert len(convert(gputape, recording).slices("kernel")) == 2
    assert processes(gputape, recording)[0]["notes"] == {"without_launch": 1}


@pytest.mark.simulator
def test_untimed_records_are_counted_and_not_drawn(record, gputape):
    recording = record("launches", 100, CUDASIM_ZERO_TIMES_EVERY=10)
    trace = convert(gputape, recording)
    assert len(trace.slices("kernel")) == 90
    assert all(call["ts"] <= op["ts"] for call, op in trace.launches())
    assert max(map(end, trace.slices())) < 120e6
    assert "10 records without a time" in trace.warnings
    assert processes(gputape, recording)[0]["losses"] == {"untimed": 10}


@pytest.mark.simulator
def test_driver_calls_within_runtime_calls_are_left_out(record, gputape):
    recording = record("basic", options=["--trace", "+api-all"], CUDASIM_NESTED_DRIVER_RECORDS=1)
    trace = convert(gputape, recording)
    assert_all_joined(trace)
    assert not trace.slices("cuda_driver")
    assert processes(gputape, recording)[0]["counts"]["api"] > len(trace.slices(*CALLS))


def test_overlapping_kernels_move_to_another_lane_of_their_stream(imported, gputape):
    kernels = [kineto.kernel(n, n * 10, 25) for n in range(1, 10)]
    slices = convert(gputape, imported(kernels)).slices("kernel")
    assert Counter(kernel["args"]["stream"] for kernel in slices) == {7: 9}
    assert len({kernel["tid"] for kernel in slices}) == 3


def test_copy_of_no_duration_has_no_bandwidth(imported, gputape):
    trace = convert(gputape, imported([kineto.copy(1, 10, 0, 64), kineto.copy(2, 20, 2, 5000)]))
    rates = [copy["args"].get("memory bandwidth (GB/s)") for copy in trace.slices("gpu_memcpy")]
    assert rates == [None, 2.5]


def test_nvtx_ranges_are_projected_onto_the_work_they_launched(record, gputape):
    trace = convert(gputape, record("nvtx"))
    projections = trace.slices("gpu_user_annotation")
    assert len(trace.launches()) == 8
    for call, op in trace.launches():
        on_host = [r for r in trace.slices("user_annotation") if r["tid"] == call["tid"]]
        on_gpu = [r for r in projections if (r["pid"], r["tid"]) == (op["pid"], op["tid"])]
        expected = [r["name"] for r in on_host if encloses(r, call)]
        assert [r["name"] for r in on_gpu if encloses(r, op)] == expected
    assert trace.names("gpu_user_annotation")["inner"] >= 2


def test_counters(imported, gputape):
    events = [
        *(kineto.call(1, 0), kineto.call(2, 5), kineto.call(3, 10)),
        *(kineto.kernel(1, 20, 10), kineto.kernel(2, 30, 10), kineto.copy(3, 40, 10, 20_000)),
        kineto.copy(4, 45, 10, 10_000, stream=8),
    ]
    trace = convert(gputape, imported(events))
    assert trace.counter("Queue depth (stream 7)") == [1, 2, 3, 2, 1, 0]
    assert trace.counter("Copy bandwidth (HtoD)") == [2, 3, 1, 0]


def test_device_memory_counter_follows_the_allocations(record, gputape):
    assert not convert(gputape, record("basic")).counter("Device memory in use")
    trace = convert(gputape, record("basic", options=["--trace", "+alloc"]))
    in_use = trace.counter("Device memory in use")
    assert max(in_use) - in_use[-1] == 2 * 4096
