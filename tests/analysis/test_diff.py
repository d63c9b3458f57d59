import json

import pytest

from tests.analysis.loops import steps_of
from tests.support.kineto import call, kernel, span


@pytest.fixture
def pair(written):
    before = written(steps_of([302] * 10, ("gemm", "norm", "old")), "a")
    return before, written(steps_of([332] * 25, ("gemm", "gemm", "new")), "b")


def test_changes_are_per_step_and_largest_first(gputape, pair):
    for by, prefix in (("kernel", ""), ("op", "aten::")):
        rows = json.loads(gputape("diff", *pair, "--json", "--by", by).stdout)["rows"]
        assert [
            (row["name"].removeprefix(prefix), row["status"], row["change_ns"] / 1000)
            for row in rows
        ] == [
            ("gemm", "kept", 120),
            ("new", "new", 110),
            ("norm", "gone", -100),
            ("old", "gone", -100),
        ]
    assert "+10.0%" in gputape("diff", *pair).stdout


def test_fail_above(gputape, pair):
    assert "10.0% slower" in gputape("diff", *pair, "--fail-above", "5%", status=3).stderr
    gputape("diff", *pair, "--fail-above", "11%")
    gputape("diff", *reversed(pair), "--fail-above", "0%")
    assert "such as 5%" in gputape("diff", *pair, "--fail-above", "0.05", status=2).stderr


def test_steps_that_time_cuts_do_not_count(gputape, written):
    events = []
    for step in range(20):
        time = 100 + step * 1000
        events += [span("user_annotation", f"ProfilerStep#{step}", time, 1000)]
        events += [call(step + 1, time + 1), kernel(step + 1, time + 10, 50)]
    later = [event | {"ts": event["ts"] + 500} for event in events]
    a, b = (
        written([span("cpu_op", "init", 1, 1), *run], name)
        for run, name in ((events, "a"), (later, "b"))
    )
    found = json.loads(gputape("diff", a, b, "--time", "5.2ms:10.55ms", "--json").stdout)
    assert found["a"]["gpu_ns"] == found["b"]["gpu_ns"] == 50_000


def test_a_run_with_steps_is_not_compared_with_one_without(gputape, pair, written):
    assert (
        "cannot be compared"
        in gputape("diff", pair[0], written([kernel(1, 1, 1)]), status=1).stderr
    )
