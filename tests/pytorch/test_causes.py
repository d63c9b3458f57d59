"""Stalls that are planted in real training loops get their cause, with default settings."""

import json
import re
import signal
from collections import Counter

import pytest

from tests.support.torch_jobs import python_path

LOOPS = ["plain", "trainer", "lightning"]
NAMES = {
    "data_loader": "DataLoader",
    "gc": "generation 2",
    "compile": "recompiled, stalls.py:",
    "host_code": "tokenize at stalls.py:",
    "gil": "held by hold_the_gil at stalls.py",
}


@pytest.fixture
def job(torch_tape, trainer_packages):
    # The GPU is the slower side, even on a crowded machine.
    return torch_tape.with_gpus(1).with_variables(
        PYTHONPATH=python_path(trainer_packages), HF_HUB_OFFLINE=1, CUDASIM_GEMM_NS=20_000_000
    )


def summary(job, *words):
    return json.loads(job.tape.gputape("summary", job.tape.folder, "--json", *words).stdout)


def idle_rows(job, steps):
    [process] = summary(job, "--by", "cause", "--steps", steps)["processes"]
    assert (
        sum(row["idle_ns"] for row in process["rows"]) == process["elapsed_ns"] - process["busy_ns"]
    )
    by_cause = Counter()
    for row in process["rows"]:
        by_cause[row["cause"]] += row["idle_ns"]
    return process["rows"], by_cause, process["busy_ns"]


@pytest.mark.pinned_torch
@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.no_tsan("the sampler is off, as it cannot have descriptors of its own")
def test_each_planted_stall_has_its_cause(job, loop):
    printed = job.traced("stalls.py", loop, "stalls")
    assert len(printed["planted"]) == 7
    for cause, stall in printed["planted"].items():
        rows, idle, busy = idle_rows(job, f"{stall['step']}:{stall['step'] + 1}")
        # A checkpoint's copies are GPU work. On a crowded machine, any stall is partly starvation.
        other = (busy if cause == "checkpoint" else 0) + (
            idle["cpu_starved"] if cause != "cpu_starved" else 0
        )
        # The kernel does not count the time that a hypervisor takes from a starved thread.
        least = 0.75 if cause == "cpu_starved" else 0.9
        assert idle[cause] + other >= least * stall["ns"], (cause, stall, rows)
        assert NAMES.get(cause, "") in next(row["name"] for row in rows if row["cause"] == cause)

    answer = summary(job, "--by", "step")
    [leak] = [finding for finding in answer["findings"] if finding["kind"] == "memory_growth"]
    assert re.search(r"growth: 4\.[01]\d MB more", leak["text"])
    steps = {row["name"]: row for row in answer["processes"][0]["rows"]}
    assert 4e6 <= steps["21"]["allocated_bytes"] - steps["20"]["allocated_bytes"] < 4.3e6
    assert (
        steps["21"]["allocated_bytes"] < steps["21"]["peak_bytes"] <= steps["21"]["reserved_bytes"]
    )

    if loop == "plain":
        untraced = job.untraced("stalls.py", loop, "stalls")
        assert (untraced["losses"], untraced["compiled"]) == (
            printed["losses"],
            printed["compiled"],
        )
        slices = json.loads(job.tape.gputape("convert", job.tape.folder, "-o", "-").stdout)[
            "traceEvents"
        ]
        assert {"python_gc", "compile", "stack_sample"} <= {event.get("cat") for event in slices}
        assert any("Allocated memory" in event["name"] for event in slices if event["ph"] == "C")


@pytest.mark.pinned_torch
@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.no_tsan("the sampler is off, as it cannot have descriptors of its own")
def test_a_sync_is_charged_for_the_launches_that_follow_it(job, loop):
    job.traced("stalls.py", loop, "sync")
    rows, idle, _ = idle_rows(job, "2:22")
    assert idle["sync"] + idle["cpu_starved"] >= 0.9 * (idle.total() - idle["queued"]), rows
    assert next(row["name"] for row in rows if row["cause"] == "sync") == ".item() (aten::item)"


@pytest.mark.pinned_torch
@pytest.mark.simulator
@pytest.mark.parametrize("loop", LOOPS)
def test_a_healthy_job_gets_no_finding(job, loop):
    job.traced("stalls.py", loop, "healthy")
    assert summary(job)["findings"] == summary(job, "--steps", "20:22")["findings"] == []


@pytest.mark.pinned_torch
def test_each_source_can_be_turned_off(job):
    job.traced("stalls.py", "plain", "stalls", trace="-samples,-gc,-compile,-memory,+memory-events")
    events = json.loads(job.tape.gputape("convert", job.tape.folder, "-o", "-").stdout)[
        "traceEvents"
    ]
    assert not {"python_gc", "compile", "stack_sample"} & {event.get("cat") for event in events}
    assert not any("Allocated memory" in event["name"] for event in events)
    marks = [event for event in events if event["name"] == "[memory]"]
    assert {(mark["ph"], mark["cat"], mark["args"]["Device Type"]) for mark in marks} == {
        ("i", "cpu_instant_event", 1)
    }
    assert sum(mark["args"]["Bytes"] for mark in marks) == marks[-1]["args"]["Total Allocated"]


def test_steps_that_are_briefer_than_a_millisecond_have_their_own_memory(torch_tape):
    torch_tape.traced("brief_steps.py")
    [process] = summary(torch_tape, "--by", "step", "--top", 100)["processes"]
    steps = {row["name"]: row for row in process["rows"]}
    for step in range(20):
        allocated = 1024 * (step // 2 + 2)
        peak = allocated + (4096 if step % 2 == 0 else 0)
        row = steps[str(step)]
        assert (row["allocated_bytes"], row["peak_bytes"]) == (allocated, peak), step


def test_running_out_of_memory_reaches_the_disk_before_a_kill(job):
    environment = job.environment(flush_interval="1h")
    environment.run(*job.command("out_of_memory.py"), status=-signal.SIGKILL)
    first = summary(job)["findings"][0]
    assert first["kind"] == "out_of_memory"
    assert "1.00 TB could not be had on GPU 0, with 10.0 MB allocated" in first["text"]


@pytest.mark.pinned_torch
def test_flops_are_pytorchs_and_modules_roll_up(job):
    expected = job.traced("products.py", trace="+shapes,+modules")
    [process] = summary(job, "--by", "shape", "--steps", "1:3")["processes"]
    counted = Counter()
    for row in process["rows"]:
        counted[row["name"].split()[0].replace("::", ".")] += (row["flops"] or 0) // 2
    assert len(expected) == 7 and +counted == expected
    assert process["flops_per_step"] == sum(expected.values())

    [process] = summary(job, "--by", "module", "--steps", "1:3")["processes"]
    model = next(node for node in process["tree"] if node["name"] == "Model")
    within = [row for row in process["rows"] if row["name"].startswith("Model.blocks.")]
    [block] = next(node for node in model["children"] if node["name"] == "blocks")["children"]
    assert (block["name"], block["repeats"]) == ("*", 3)
    assert block["gpu_ns"] == sum(row["gpu_ns"] for row in within)
    assert 0 < block["forward_ns"] < block["backward_ns"]
    assert {node["name"] for node in block["children"]} == {"up", "down"}
    assert "    * x3\n" in job.tape.gputape("summary", job.tape.folder, "--by", "module").stdout
