"""With --every, `summary` says what tracing adds to a step."""

import json
import time

import pytest

from tests.support.jobs import wait_until

PAUSE_SECONDS = 0.02
LAUNCHES = 3

pytestmark = pytest.mark.simulator


def cost_in(tape):
    done = tape.gputape("summary", tape.folder, "--json", status=None)
    return json.loads(done.stdout)["processes"][0]["tracing_cost"] if done.returncode == 0 else None


def step_until(job, tape, windows):
    def has_enough():
        for _ in range(8):
            time.sleep(PAUSE_SECONDS)
            job.do("steps", 1)
        return (cost_in(tape) or {"windows": 0})["windows"] >= windows

    wait_until(has_enough, timeout=300)


def test_a_planted_cost_is_found(tape):
    """The tracer's own cost, and a crowded machine's, are far smaller than the planted one."""
    planted = tape.with_variables(
        GPUTAPE_STEPS="4:6",
        GPUTAPE_EVERY=8,
        GPUTAPE_FLUSH_INTERVAL="50ms",
        CUDASIM_TRACED_LAUNCH_NS=round(2 * PAUSE_SECONDS / LAUNCHES * 1e9),
    )
    with planted.start() as job:
        step_until(job, tape, windows=1)
        assert cost_in(tape)["added"] is None
        assert "too few windows" in tape.gputape("summary", tape.folder).stdout
        step_until(job, tape, windows=9)
        assert job.finish() == ""
    cost = cost_in(tape)
    assert 0 < cost["least"] <= cost["added"] <= cost["most"]
    assert 0.7 < cost["added"] < 3
    assert f"{cost['added']:+.1%} on a step (95%" in tape.gputape("summary", tape.folder).stdout
    other_steps = tape.gputape("summary", tape.folder, "--step-on", "work").stdout
    assert "steps" in other_steps and "tracing" not in other_steps.replace(str(tape.folder), "")
    assert {step % 8 for step in tape.trace().steps()} == {4, 5}


def test_without_repeated_windows_nothing_is_claimed_or_kept(tape):
    with tape.with_variables(GPUTAPE_STEPS="30:32").start() as job:
        job.do("steps", 60)
        job.do("sync", 0)
        assert job.finish() == ""
    assert tape.process()["counts"]["untraced_step"] == 0
    assert (
        json.loads(tape.gputape("summary", "run", "--json").stdout)["processes"][0]["tracing_cost"]
        is None
    )
