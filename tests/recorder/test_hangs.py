"""--hang-timeout, and `gputape hang`."""

import json
import time

import pytest

from tests.support.jobs import only_warning, wait_until

HOUR = 3600 * 10**9
# A GPU would go on spinning after the test.
pytestmark = pytest.mark.simulator


def hang_of(tape):
    done = tape.gputape("hang", tape.folder, "--json", status=None)
    return json.loads(done.stdout)["processes"][0] if done.returncode == 0 else {"hung": False}


@pytest.mark.parametrize("wait", ["sync 0", "poll 100"])
def test_a_stuck_job_leaves_its_state_and_its_finished_work(any_tape, wait):
    watched = any_tape.with_variables(
        GPUTAPE_HANG_TIMEOUT="500ms", GPUTAPE_TRACE="+api-all", GPUTAPE_FLUSH_INTERVAL="1h"
    )
    with watched.start() as job:
        job.do("launch", 1)
        job.process.stdin.write("queue 2000\n" * 9 + f"queue {HOUR}\nqueue 2000\n{wait}\n")
        job.process.stdin.flush()
        assert "gputape hang" in only_warning(job.process.stderr.readline())
    state = hang_of(any_tape)
    [stream] = {kernel["args"]["stream"] for kernel in any_tape.trace().slices("kernel")}
    assert [(work["name"], work["stream"]) for work in state["pending"]] == [("spin", stream)] * 2
    assert [call["call"] for call in state["blocked"]] == ["cudaDeviceSynchronize"] * (
        wait == "sync 0"
    )
    assert len(any_tape.trace().slices("kernel")) == 10
    assert any_tape.process()["losses"] == {"untimed": 2}
    assert f"stream {stream}: 2 operations not finished" in any_tape.gputape("hang", "run").stdout


def test_the_state_is_saved_even_if_cupti_hangs_too(tape):
    with tape.with_variables(
        GPUTAPE_HANG_TIMEOUT="500ms", CUDASIM_FORCED_FLUSH_HANGS=1
    ).start() as job:
        job.do("queue", HOUR)
        wait_until(lambda: hang_of(tape)["hung"])
    [work] = hang_of(tape)["pending"]
    assert work["name"] == "spin"
    assert work["stream"] is not None
    assert "CUPTI did not answer" in tape.gputape("hang", "run").stdout


def test_an_idle_server_is_not_hung(tape):
    with tape.with_variables(
        GPUTAPE_HANG_TIMEOUT="500ms", GPUTAPE_FLUSH_INTERVAL="1h"
    ).start() as job:
        for _ in range(2):
            job.do("queue", 2000)
            time.sleep(1.5)
        assert job.finish() == ""
    assert "No hang was recorded" in tape.gputape("hang", "run").stdout
    tape.gputape("info", "--check", "run")


def test_a_job_that_is_only_slow_is_traced_further(tape):
    with tape.with_variables(GPUTAPE_HANG_TIMEOUT="300ms").start() as job:
        job.do("queue", 3 * 10**9)
        wait_until(lambda: hang_of(tape)["hung"])
        job.do("sync", 0)
        job.do("launch", 5)
        wait_until(lambda: not hang_of(tape)["hung"])
        job.finish()
    assert len(tape.trace().launches()) == 5
    assert tape.process()["losses"] == {"untimed": 1}


def test_a_queue_that_never_drains_but_moves_is_not_hung(tape):
    with tape.with_variables(GPUTAPE_HANG_TIMEOUT="1s").start() as job:
        for _ in range(40):
            job.do("queue", 100_000_000)
        job.do("sync", 0)
        assert job.finish() == ""
    assert not hang_of(tape)["hung"]


def test_hang_warns_that_its_answer_comes_from_a_damaged_recording(tape):
    tape.whole_trace("scenarios", "launches", 100)
    assert tape.gputape("hang", "run").stderr == ""
    [segment] = tape.segments()
    segment.write_bytes(segment.read_bytes()[:-5])
    assert segment.name in tape.gputape("hang", "run").stderr
