"""--light observes few steps, and says of the others what the defaults would have."""

import json
import shutil
from collections import Counter

import pytest

from tests.support import traces

STEPS = 210
OBSERVED = {*range(20), 101, 202}
ODD_STEP = 50
STACKS = "+python,+modules"


def work_of(trace):
    return [*trace.slices("kernel"), *trace.slices("gpu_memcpy")]


def described(work):
    keys = ("step", "operator", "module", "line", "range")
    return Counter((one["name"], *(one["args"].get(key) for key in keys)) for one in work)


def steps_with_operators(trace):
    steps = [one for one in trace.slices("user_annotation") if "ProfilerStep#" in one["name"]]
    starts = [one["ts"] for one in trace.slices("cpu_op") if one["name"] == "aten::linear"]
    assert len(steps) == STEPS
    return {
        int(step["name"].partition("#")[2])
        for step in steps
        if any(0 <= start - step["ts"] < step["dur"] for start in starts)
    }


def summary(job, *words):
    return json.loads(job.tape.gputape("summary", job.tape.folder, "--json", *words).stdout)


@pytest.mark.parametrize("mode", ["plain", "scaled"])
def test_work_has_the_launcher_that_observing_it_gives(torch_tape, mode):
    tape = torch_tape.tape
    losses = torch_tape.traced("long_training.py", mode, STEPS, trace=STACKS)
    whole = work_of(tape.trace())
    assert not any("inferred" in one["args"] for one in whole)
    shutil.rmtree(tape.folder)
    assert torch_tape.traced("long_training.py", mode, STEPS, trace=STACKS, light=1) == losses
    tape.gputape("info", "--check", tape.folder)

    trace = tape.trace()
    assert steps_with_operators(trace) == OBSERVED
    light = work_of(trace)
    odd = [one for one in light if one["args"].get("step") == ODD_STEP]
    assert len(odd) > 10 and not any({"operator", "line"} & one["args"].keys() for one in odd)
    usual = [
        [one for one in side if one["args"].get("step") != ODD_STEP] for side in (light, whole)
    ]
    assert described(usual[0]) == described(usual[1])
    inferred = {one["args"]["step"] for one in light if one["args"].get("inferred")}
    assert inferred == set(range(STEPS)) - OBSERVED - {ODD_STEP}

    part = work_of(traces.convert(tape.gputape, tape.folder, "--steps", "190:192"))
    assert described(part) == described(w for w in whole if w["args"].get("step") in (190, 191))
    [process] = summary(torch_tape, "--steps", "49:51")["processes"]
    for key, step in (("inferred_ns", 49), ("without_operator_ns", ODD_STEP)):
        durations = [one["dur"] for one in light if one["args"].get("step") == step]
        assert process[key] == pytest.approx(sum(durations) * 1000)
    counts = {one["label"]: one["count"] for one in summary(torch_tape)["processes"][0]["steps"]}
    assert counts == {"": STEPS - len(OBSERVED), "observed": len(OBSERVED)}
    converted = tape.trace().path
    for command in (["summary"], ["report", "-o", "-"]):
        for source in (tape.folder, converted):
            assert "has inferred operators" in tape.gputape(*command, source).stdout
    [read_back] = json.loads(tape.gputape("summary", converted, "--json").stdout)["processes"]
    assert read_back["inferred_ns"] == summary(torch_tape)["processes"][0]["inferred_ns"]


@pytest.mark.no_tsan("the sampler is off, as it cannot have descriptors of its own")
def test_a_stall_in_an_unobserved_step_has_its_cause(torch_tape):
    torch_tape.traced("long_training.py", "plain", 70, light=1)
    [process] = summary(torch_tape, "--by", "cause", "--steps", "60:61")["processes"]
    [stall] = [row for row in process["rows"] if row["name"].startswith("tokenize at long_")]
    starved = sum(row["idle_ns"] for row in process["rows"] if row["cause"] == "cpu_starved")
    assert stall["idle_ns"] + starved > 0.27e9


def test_collectives_of_unobserved_steps_are_matched(torch_tape):
    job = torch_tape.with_gpus(2)
    job.run(job.environment(light=1), "long_training.py", "ddp", 48, ranks=2)
    answer = summary(job, "--steps", "25:45", "--by", "collective")
    assert answer["collectives"]["matched"] == 20
    ranks = [process for process in answer["processes"] if process["busy_ns"]]
    assert [[row["bytes"] for row in rank["rows"]] for rank in ranks] == [[4 * 1072]] * 2
    assert [rank["without_operator_ns"] for rank in ranks] == [0, 0]
