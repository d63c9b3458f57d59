import csv
import gzip
import io
import json

import pytest

from tests.analysis.loops import steps_of
from tests.support.kineto import call, copy, kernel, span
from tests.support.real_traces import REAL_TRACES

US = 1000


def kinds(found):
    return [finding["kind"] for finding in found["findings"]]


def test_every_moment_is_busy_or_idle_for_a_reason(summary, written):
    events = [
        call(1, 0, 1),
        call(2, 2, 1),
        call(3, 4, 1),
        call(4, 6, 1),
        call(5, 500, 1),
        call(6, 502, 1),
    ]
    events += [kernel(1, 10, 100), kernel(2, 60, 100, "ncclDevKernel_AllReduce", stream=8)]
    events += [
        kernel(3, 170, 30),
        kernel(4, 300, 50),
        copy(5, 550, 50, 8),
        kernel(6, 590, 20, stream=8),
    ]
    [process] = summary(written(events))["processes"]
    times = {
        key.removesuffix("_ns"): value / US for key, value in process.items() if key.endswith("_ns")
    }
    assert {key: value for key, value in times.items() if value} == {
        "elapsed": 600,
        "span": 600,
        "without_operator": 350,
        "busy": 290,
        "idle": 310,
        "compute": 200,
        "communication": 100,
        "copy": 50,
        "overlap": 50,
        "exposed_communication": 50,
        "exposed_copy": 40,
    }
    assert process["idle"] == {
        "host_ns": 200 * US,
        "short_gaps_ns": 10 * US,
        "other_stream_ns": 0,
        "queued_ns": 100 * US,
        "unknown_ns": 0,
    }
    assert [(row["name"], row["count"], row["gpu_ns"]) for row in process["rows"]][:1] == [
        ("k", 4, 200 * US)
    ]


@pytest.mark.parametrize(
    "name", [name for name in REAL_TRACES if not name.endswith(tuple("1234567"))]
)
def test_it_agrees_with_holistic_trace_analysis(
    name, shared, summary, temporal_breakdown, tmp_path
):
    original = shared / "traces" / f"{name}.json.gz"
    trace = json.loads(gzip.decompress(original.read_bytes()))
    # HTA counts these as GPU time, and with steps it leaves out the last.
    trace["traceEvents"] = [
        event
        for event in trace["traceEvents"]
        if event.get("cat") not in ("cuda_sync", "cpu_op")
        and not event.get("name", "").startswith("ProfilerStep")
    ]
    (tmp_path / "stripped.json").write_text(json.dumps(trace))
    [theirs] = temporal_breakdown(tmp_path / "stripped.json", round_to_microseconds=False)
    [ours] = summary(original)["processes"]
    if name.startswith("b200"):
        # HTA takes symmetric memory's all-reduce for compute. None of it overlaps other kernels.
        ours["compute_ns"] += ours.pop("communication_ns")
    for key, column in (
        ("span_ns", "kernel_time(us)"),
        ("idle_ns", "idle_time(us)"),
        ("compute_ns", "compute_time(us)"),
    ):
        assert ours[key] / US == pytest.approx(theirs[column], rel=0.01), key
    if ours.get("communication_ns"):
        assert 100 * ours["overlap_ns"] / ours["communication_ns"] == pytest.approx(
            theirs["overlap"], rel=0.01, abs=0.005
        )


def test_step_times_by_label_and_outliers(summary, written, gputape):
    durations = [90_000, *[1000] * 49, 9000, *[1000] * 49, 3000, 3000]
    path = written(steps_of(durations, labels=[""] * 100 + ["validation"] * 2))
    found = summary(path)
    training, validation = found["processes"][0]["steps"]
    assert [training[key] for key in ("count", "median_ns", "p99_ns", "slowest_step")] == [
        100,
        1000 * US,
        9000 * US,
        0,
    ]
    assert (validation["label"], validation["count"], validation["median_ns"]) == (
        "validation",
        2,
        3000 * US,
    )
    assert [(f["kind"], f["step"], f["cost_ns"]) for f in found["findings"]] == [
        ("outlier_steps", 50, 8000 * US)
    ]
    assert "--steps 50:51" in gputape("summary", path).stdout
    assert [
        row["name"]
        for row in summary(path, "--label", "validation", "--by", "step")["processes"][0]["rows"]
    ] == ["100", "101"]
    assert summary(path, "--steps", "1:11")["processes"][0]["rows"][0]["count"] == 10


def test_a_busy_gpu_gets_no_finding(summary, written):
    assert kinds(summary(written(steps_of([1000] * 50)))) == []


def test_launch_bound(summary, written):
    events = [event for n in range(1, 101) for event in (call(n, n * 20), kernel(n, n * 20 + 5, 2))]
    [finding] = summary(written(events))["findings"]
    assert (finding["kind"], finding["cost_ns"]) == ("launch_bound", 99 * 18 * US)


def test_a_sync_costs_no_more_than_the_time_for_which_it_blocked(summary, written):
    events = []
    for n in range(10):
        start = n * 5000
        events += [call(2 * n + 1, start), kernel(2 * n + 1, start + 10, 1000)]
        events += [
            span("cpu_op", "aten::item", start + 10, 1010),
            call(2 * n + 2, start + 12, 1000, "cudaStreamSynchronize"),
        ]
    rest, finding = summary(written(events))["findings"]
    assert (rest["kind"], rest["cost_ns"]) == ("unknown", pytest.approx(9 * 3000 * US, rel=0.01))
    assert (finding["kind"], finding["cost_ns"]) == ("blocking_sync", 9 * 1000 * US)
    assert ".item()" in finding["text"]


def test_pageable_copies_and_exposed_communication(summary, written):
    events = [call(n, n) for n in range(1, 5)]
    events += [copy(1, 10, 100, 10**6, "HtoD (Pageable -> Device)"), copy(2, 110, 100, 10**6)]
    events += [kernel(3, 210, 500), kernel(4, 510, 500, "ncclDevKernel_AllGather", stream=9)]
    costs = {
        finding["kind"]: finding["cost_ns"] for finding in summary(written(events))["findings"]
    }
    assert costs == {
        "pageable_copy": 100 * US,
        "exposed_transfer": 100 * US,
        "exposed_communication": 300 * US,
    }


def test_a_range_has_exactly_the_work_that_it_launched(summary, written):
    ranges = [
        span("user_annotation", name, ts, dur)
        for name, ts, dur in (("a", 0, 50), ("b", 10, 20), ("a", 12, 10))
    ]
    work = [
        call(1, 2),
        call(2, 14),
        call(3, 60),
        kernel(1, 100, 1),
        kernel(2, 110, 2),
        kernel(3, 120, 4),
    ]
    rows = summary(written(ranges + work), "--by", "range")["processes"][0]["rows"]
    assert {row["name"]: row["gpu_ns"] / US for row in rows} == {"a": 3, "b": 2, "(none)": 4}


def test_modules_and_lines_come_from_kinetos_python_events(summary, shared):
    path = shared / "traces" / "h100-qwen.json.gz"
    modules, lines = (
        [row["name"] for row in summary(path, "--by", by)["processes"][0]["rows"]]
        for by in ("module", "line")
    )
    assert "Qwen2Model_0.Qwen2DecoderLayer_0.Qwen2Attention_0.Linear_0" in modules
    assert any(line.startswith("modeling_qwen2.py:") for line in lines)


@pytest.mark.parametrize(
    ("name", "short"),
    [
        (
            "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, "
            "std::array<char*, 3ul> >(int)",
            "vectorized_elementwise_kernel<CUDAFunctor_add>",
        ),
        ("void at::native::(anonymous namespace)::cat<float, 2>(float*)", "cat"),
        (
            "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*, unsigned long)",
            "ncclDevKernel_AllReduce_Sum_f32_RING_LL",
        ),
        ("ampere_sgemm_128x64_nn", "ampere_sgemm_128x64_nn"),
    ],
)
def test_kernel_names_are_readable(summary, written, name, short):
    [row] = summary(written([kernel(1, 1, 1, name)]))["processes"][0]["rows"]
    assert (row["name"], row["short_name"]) == (name, short)


def test_a_name_never_becomes_a_formula(gputape, written):
    names = ["=1+1", "+x", "-x", "@x", "\t=x", " =x", 'a,"b"\nc', "plain"]
    printed = gputape(
        "summary",
        written([kernel(n, n * 10, 9 - n, name) for n, name in enumerate(names, 1)]),
        "--csv",
    ).stdout
    cells = [row["name"] for row in csv.DictReader(io.StringIO(printed))]
    assert cells == ["'" + name for name in names[:6]] + names[6:]


def test_unique_names_are_bounded_and_still_add_up(summary, written):
    rows = summary(written([kernel(n, n * 2, 1, f"k{n}") for n in range(1, 60_001)]))["processes"][
        0
    ]["rows"]
    assert len(rows) <= 50_001
    assert sum(row["count"] for row in rows) == 60_000


@pytest.mark.parametrize("kind", ["empty", "cpu only", "no steps"])
def test_nothing_crashes_on_little(kind, tape, gputape, written):
    if kind == "empty":
        tape.with_variables(GPUTAPE_PAUSED=1).record("scenarios", "launches", 1)
    events = {"cpu only": [span("cpu_op", "aten::add", 1, 5)], "no steps": [kernel(1, 1, 1)]}
    path = tape.folder if kind == "empty" else written(events[kind])
    for by in ("kernel", "step", "range", "op", "module", "line"):
        assert "Findings" in gputape("summary", path, "--by", by).stdout
    assert ("aten::add" in gputape("summary", path).stdout) == (kind == "cpu only")
    assert "<html" in gputape("report", path, "-o", "-").stdout
    assert "has changed" in gputape("diff", path, path).stdout
    assert "No hang" in gputape("hang", path).stdout


def test_importing_on_the_way_leaves_nothing_behind(build, bare, written, tmp_path):
    (tmp_path / "tmp").mkdir()
    (tmp_path / "bad.json").write_text("{")
    alone = bare.with_variables(TMPDIR=tmp_path / "tmp")
    path = written(steps_of([10]))
    alone.run(build.gputape, "summary", path)
    assert "bad.json" in alone.run(build.gputape, "summary", path, "bad.json", status=1).stderr
    assert (
        "name another output"
        in alone.run(build.gputape, "convert", path, "-o", path, status=1).stderr
    )
    assert list((tmp_path / "tmp").iterdir()) == []


def test_kernels_with_the_same_short_name_are_told_apart(tape, build, gputape):
    tape.record(build.example("pipeline"))
    rows = [row for row in gputape("summary", "run").stdout.splitlines() if " blur" in row]
    assert len({row[row.index("blur") :] for row in rows}) == 2


def test_long_names_beyond_the_limit_are_summed_with_a_note(gputape, written):
    events = [kernel(n + 1, n * 10, 5, f"{n} " + "x" * 10_000) for n in range(2000)]
    done = gputape("summary", written(events), "--json")
    rows = json.loads(done.stdout)["processes"][0]["rows"]
    assert "summed as (others)" in done.stderr
    assert len(rows) < sum(row["count"] for row in rows) == 2000
