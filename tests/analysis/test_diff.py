import json

import pytest

from tests.analysis.loops import steps_of
from tests.support.kineto import kernel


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


def test_a_run_with_steps_is_not_compared_with_one_without(gputape, pair, written):
    assert (
        "cannot be compared"
        in gputape("diff", pair[0], written([kernel(1, 1, 1)]), status=1).stderr
    )
