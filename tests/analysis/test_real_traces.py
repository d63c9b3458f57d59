"""Every figure and finding that `summary` gives for a real trace, against a plain reckoning."""

import re
from collections import Counter

import pytest

from tests.analysis.reckoning import Reckoning, kineto_events, length, nsys_events
from tests.support.nsys import unpacked
from tests.support.real_traces import NSYS_EXPORTS, REAL_TRACES

NAMED_FOR_AN_EVENT = {"host_code", "cuda_call", "allocator", "data_loader"}
ON_THE_HOST = {"launch_bound", "sync", "module_loading", *NAMED_FOR_AN_EVENT}


def close(value):
    # The traces' microseconds have up to three decimals, which round to a nanosecond.
    return pytest.approx(value, rel=0.001, abs=1000)


@pytest.fixture(params=[*REAL_TRACES, "v100-2021-format"])
def trace(request, shared):
    return shared / "traces" / f"{request.param}.json.gz"


def check_figures(reckoning, process):
    for key, value in reckoning.figures().items():
        assert process[key] == close(value), key
    steps = sorted(step["end"] - step["start"] for step in reckoning.steps)
    assert [(s["count"], s["median_ns"], s["slowest_ns"]) for s in process["steps"]] == (
        [(len(steps), pytest.approx(steps[(len(steps) - 1) // 2], rel=0.01), close(steps[-1]))]
        if steps
        else []
    )


def check_rows(reckoning, process):
    rows = {row["name"]: (row["count"], close(row["gpu_ns"])) for row in process["rows"]}
    for name, figures in reckoning.rows().items():
        if name.startswith("_Z"):
            name = next(shown for shown in rows if "::" in shown and figures == rows[shown])
        assert figures == rows.pop(name), name
    assert not rows


def check_causes(reckoning, rows):
    figures, evidence = reckoning.figures(), reckoning.idle_by_evidence()

    def total(causes):
        return sum(row["idle_ns"] for row in rows if row["cause"] in causes)

    assert sum(row["idle_ns"] for row in rows) == close(figures["elapsed_ns"] - figures["busy_ns"])
    assert total(ON_THE_HOST) <= 1.01 * (evidence["host"] + evidence["unknown"])
    assert (
        0.99 * evidence["queued"]
        <= total({"queued"})
        <= 1.01 * (evidence["queued"] + evidence["unknown"])
    )
    for row in rows:
        if row["cause"] in NAMED_FOR_AN_EVENT and "#" not in row["name"]:
            assert row["idle_ns"] <= 1.01 * reckoning.idle_within(row["name"].split(" at ")[0]), row
    return total


def check_findings(reckoning, findings, total):
    figures = reckoning.figures()
    for finding in findings:
        kind, cost = finding["kind"], finding["cost_ns"]
        if kind == "exposed_communication":
            assert cost == close(figures["exposed_communication_ns"])
        elif kind == "pageable_copy":
            assert cost == close(length(reckoning.pageable()))
        elif kind == "exposed_transfer":
            assert 0.9 * reckoning.exposed_transfers() <= cost <= reckoning.exposed_transfers()
        elif kind == "blocking_sync":
            assert 0 < cost <= reckoning.idle_by_evidence()["host"]
            assert any(
                re.search("Synchronize|Memcpy$", call["name"]) for call in reckoning.calls.values()
            )
        elif kind == "launch_bound":
            assert total({kind}) <= cost <= 1.01 * reckoning.idle_by_evidence()["host"]
        else:
            assert cost == close(total({kind})), kind

    if reckoning.exposed_transfers() > figures["elapsed_ns"] / 2:
        assert findings[0]["kind"] == "exposed_transfer"
    if figures["busy_ns"] < 0.8 * figures["elapsed_ns"]:
        losses = reckoning.idle_by_evidence()
        losses["exposed_communication"] = figures["exposed_communication_ns"]
        # The host's time may have several causes, of which the largest counts.
        losses["host"] = min(
            losses["host"], max(total({cause}) for cause in ON_THE_HOST | {"unknown"})
        )
        first = findings[0]["kind"]
        [(largest, _)] = losses.most_common(1)
        assert first in (
            {*ON_THE_HOST, "blocking_sync", "unknown"} if largest == "host" else {largest}
        )


def test_figures_and_findings(trace, summary):
    reckoning, answer = Reckoning(kineto_events(trace)), summary(trace)
    check_figures(reckoning, answer["processes"][0])
    check_rows(reckoning, answer["processes"][0])
    total = check_causes(reckoning, summary(trace, "--by", "cause")["processes"][0]["rows"])
    check_findings(reckoning, answer["findings"], total)


def with_inferred_steps(events, pid, path, data_tools):
    """Their bounds are gputape's. That they are iterations is checked: most launch the same."""
    first = min(e["start"] for e in events if e["cat"] in ("kernel", "graph"))
    query = f"""SELECT step, start_ns - (SELECT min(start_ns) FROM kernels WHERE pid = {pid}),
                duration_ns FROM steps WHERE pid = {pid} AND is_inferred"""
    steps = [
        {
            "cat": "step",
            "name": f"ProfilerStep#{step}",
            "start": first + start,
            "end": first + start + duration,
        }
        for step, start, duration in data_tools.sql(path, query)
    ]
    reckoning = Reckoning(events + steps)
    launches = [
        (call["start"], work["name"])
        for work in reckoning.work
        if (call := reckoning.launch_of(work))
    ]
    contents = Counter(
        frozenset(
            Counter(name for time, name in launches if step["start"] <= time < step["end"]).items()
        )
        for step in steps
    )
    assert not steps or max(contents.values()) >= 0.75 * len(steps)
    return reckoning


@pytest.mark.parametrize("name", NSYS_EXPORTS)
def test_figures_and_findings_of_nsys_exports(name, shared, summary, data_tools, tmp_path):
    path = unpacked(shared, name, tmp_path)
    events, answer, by_cause = nsys_events(path), summary(path), summary(path, "--by", "cause")
    with_work = {pid for pid, own in events.items() if any(e["cat"] == "kernel" for e in own)}
    assert {process["pid"] for process in answer["processes"] if process["gpus"]} == with_work
    assert {finding["pid"] for finding in answer["findings"]} <= with_work
    for process, causes in zip(answer["processes"], by_cause["processes"], strict=True):
        if (pid := process["pid"]) not in with_work:
            continue
        reckoning = with_inferred_steps(events[pid], pid, path, data_tools)
        check_figures(reckoning, process)
        # Nsight Systems spells the names of kernels in its own way.
        kernels = [
            (row["count"], row["gpu_ns"])
            for row in process["rows"]
            if not row["name"].startswith(("Mem", "CUDA graph"))
        ]
        assert sorted(kernels) == sorted(
            figures
            for name, figures in reckoning.rows().items()
            if not name.startswith(("Mem", "graph"))
        )
        total = check_causes(reckoning, causes["rows"])
        check_findings(reckoning, [f for f in answer["findings"] if f["pid"] == pid], total)
