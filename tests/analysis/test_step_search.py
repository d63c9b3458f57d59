"""Steps that are found while reading: from ranges, a server's batches, or the launches' period."""

import gzip
import itertools
import json

import pytest

from tests.support.kineto import call, copy, kernel, span

US = 1000


def launched(names):
    """One every 10 us. "upload" comes after a pause, and "sync" waits."""
    events, now = [], 100
    for number, name in enumerate(names, 1):
        if name == "upload":
            now += 500
            events += [call(number, now, 4, "cudaMemcpyAsync"), copy(number, now + 5, 2, 64)]
        elif name == "sync":
            events.append(call(number, now, 4, "cudaStreamSynchronize"))
        else:
            events += [call(number, now), kernel(number, now + 5, 2, name)]
        now += 10
    return events


def one_pass(layers=24):
    return [
        "embed",
        *["norm", "gemm", "attention", "gemm", "norm", "gemm", "gelu"] * layers,
        "head",
    ]


ITERATION = ["upload", *one_pass(4), "sync"]
LOADING = ["upload", "sync"] * 200 + ["fill"] * 10


def steps_in(answer):
    return [(steps["label"], steps["count"]) for steps in answer["processes"][0]["steps"]]


@pytest.mark.parametrize(
    ("names", "count"),
    [
        (ITERATION * 20, 20),
        (LOADING + ITERATION * 20, 20),
        (ITERATION * 3000, 3000),
        ((ITERATION * 10 + ["log", "sync"]) * 5, 50),
        (ITERATION * 20 + ["evaluate"] * 100 + ITERATION * 5, 25),
        (["a", "b", "c"] * 1000, 1000),
        (one_pass(), 0),
        (["upload", *one_pass(80), "sync"], 0),
        (["embedding", *["norm", "flash_fwd", "route", "sync", "experts"] * 24, "head"], 0),
        (["embedding", "flash_fwd", "gemm", "flash_fwd", "gemm", "head", "sync"] * 24, 24),
        (LOADING, 0),
        ([f"k{n * n % 97}_{n // 7}" for n in range(500)], 0),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_iterations_are_inferred_and_layers_are_not(summary, written, names, count):
    answer = summary(written(launched(names)))
    assert steps_in(answer) == ([("inferred", count)] if count else [])


@pytest.mark.simulator
@pytest.mark.parametrize("first_id", [1, 2**32 - 100_000])
def test_a_long_recording_is_cut_at_the_same_place_throughout(summary, written, replay, first_id):
    """Its later steps are found without the joiner. One launch in each leaves no work."""
    events = launched(ITERATION)
    events.append(call(len(ITERATION) + 1, events[-1]["ts"] - 5, 1))
    count = 5000
    recording = replay(
        written(events), "--records", count * len(events), CUDASIM_FIRST_CORRELATION=first_id
    )
    [process] = summary(recording, "--by", "step")["processes"]
    assert [(row["count"], row["calls"]) for row in process["rows"]] == [(31, 1)] * count
    assert process["steps"][0]["slowest_ns"] < 900 * US


@pytest.mark.parametrize(
    "query",
    [
        "SELECT name, count(*), sum(duration_ns) FROM kernels GROUP BY ALL ORDER BY ALL",
        "SELECT count(*) FROM steps",
        "SELECT count(*) FROM kernels WHERE STEP = 3 AND NOT is_backward AND short_name = 'gemm'",
        "SELECT name FROM kernels ORDER BY step DESC, start_ns LIMIT 2",
        "FROM Kernels LIMIT 40",
        "SELECT k FROM kernels k LIMIT 40",
        "SELECT max(#3), max(COLUMNS('^dur')) FROM kernels",
        "SELECT max(c) FROM kernels k(a, b, c)",
        "SELECT count(*) FROM (SELECT DISTINCT * EXCLUDE (start_ns, launch_ns) FROM copies)",
        "SELECT count(*) FROM kernels NATURAL JOIN (SELECT 3 AS step)",
        "SELECT count(*) FROM query_table('st' || 'eps')",
    ],
)
def test_a_query_gives_the_same_when_what_it_does_not_read_is_left_out(data_tools, written, query):
    path = written(launched(ITERATION * 20))
    # Nothing is left out for several statements.
    whole = data_tools.sql(path, f"SELECT 1; {query}")
    assert any(whole[0])
    assert data_tools.sql(path, query) == whole


def test_an_inferred_step_begins_with_its_upload(summary, written, gputape):
    path = written(launched(ITERATION * 20))
    [process] = summary(path, "--steps", "5:7")["processes"]
    assert sum(row["count"] for row in process["rows"]) == 2 * (len(ITERATION) - 1)
    assert process["steps"][0]["median_ns"] == (500 + 10 * len(ITERATION)) * US
    events = json.loads(gputape("convert", path, "--steps", "5:6", "-o", "-").stdout)["traceEvents"]
    work = sorted(
        (e for e in events if e.get("cat") in ("kernel", "gpu_memcpy")), key=lambda e: e["ts"]
    )
    assert (work[0]["cat"], work[-1]["name"], work[-1]["args"]["step"]) == ("gpu_memcpy", "head", 5)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("a100-ddp-nccl", 3),
        ("a100-cuda-graphs", 5),
        ("h100-bert", 0),
        ("h100-qwen", 0),
        ("b200-overlapping-kernels", 0),
    ],
)
def test_real_traces_without_their_markers(shared, summary, tmp_path, name, count):
    trace = json.loads(gzip.decompress((shared / "traces" / f"{name}.json.gz").read_bytes()))
    trace["traceEvents"] = [
        e
        for e in trace["traceEvents"]
        if not e.get("name", "").startswith(("ProfilerStep", "execute_context"))
    ]
    (tmp_path / "unmarked.json").write_text(json.dumps(trace))
    found = steps_in(summary(tmp_path / "unmarked.json"))
    # The trace may begin or end within an iteration.
    assert found in ([[("inferred", count)], [("inferred", count - 1)]] if count else [[]])


def batches(names):
    return [
        event
        for number, name in enumerate(names, 1)
        for event in (
            span("user_annotation", name, number * 1000, 800),
            call(number, number * 1000 + 10),
            kernel(number, number * 1000 + 20, 700),
        )
    ]


@pytest.mark.parametrize(
    ("prefill", "decode"),
    [
        ("execute_context_2(512)_generation_0(0)", "execute_context_0(0)_generation_2(2)"),
        ("step[EXTEND bs=2 toks=512]", "step[DECODE bs=2]"),
    ],
)
def test_a_servers_batches_are_labelled_steps(summary, written, prefill, decode):
    path = written(batches([prefill, *[decode] * 5] * 2))
    assert steps_in(summary(path)) == [("decode", 10), ("prefill", 2)]
    assert summary(path, "--label", "prefill")["processes"][0]["busy_ns"] == 1400 * US


def test_step_on_replaces_the_recorded_steps(summary, written, gputape):
    names = [f"{kind} {n}" for n, kind in itertools.product(range(4), ["batch", "other"])]
    path = written([span("user_annotation", "ProfilerStep#7", 0, 10_000), *batches(names)])
    answer = summary(path, "--step-on", "batch *", "--by", "step")
    assert {row["name"]: row["count"] for row in answer["processes"][0]["rows"]} == {
        "0": 1,
        "1": 1,
        "2": 1,
        "3": 1,
        "(none)": 4,
    }
    assert (
        "no range or mark is named 'batch'"
        in gputape("summary", path, "--step-on", "batch", status=1).stderr
    )


def test_the_time_between_two_steps_counts_for_the_later(gputape, written):
    def loop(name, period):
        events = []
        for n in range(1, 11):
            events += [
                span("user_annotation", "train", n * period, 1000),
                call(n, n * period + 1),
                kernel(n, n * period + 10, 900),
            ]
        return written(events, name)

    done = gputape(
        "diff",
        loop("a", 1000),
        loop("b", 3000),
        "--step-on",
        "train",
        "--fail-above",
        "10%",
        status=3,
    )
    assert "1.00 ms -> 3.00 ms" in done.stdout
