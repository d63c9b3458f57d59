"""Ten iterations are ten steps."""

import pytest

from tests.support import traces


def check_steps(trace, numbers=range(10)):
    assert trace.steps() == list(numbers)
    ranges = {event["name"]: event for event in trace.slices("user_annotation")}
    for number in numbers:
        assert traces.encloses(ranges[f"ProfilerStep#{number}"], ranges[f"iteration {number}"])


@pytest.mark.parametrize(
    "kind", ["one", "two", "sometimes-two", "gan", "subclass", "scaler", "profiler"]
)
def test_steps_are_found(torch_tape, kind):
    torch_tape.traced("loops.py", kind, cpu=1)
    check_steps(torch_tape.trace())


def test_a_compiled_optimizer_has_steps_and_compiles_as_it_does_untraced(torch_tape):
    counts = torch_tape.untraced("loops.py", "compiled")
    assert counts["stats"]["unique_graphs"] >= 2
    assert (
        torch_tape.traced("loops.py", "compiled", cpu=1, trace="+python,+modules,+shapes") == counts
    )
    check_steps(torch_tape.trace())


def test_an_optimizer_that_compiles_into_one_graph_still_does(torch_tape):
    counts = torch_tape.untraced("loops.py", "compiled-whole")
    assert counts["graph_break"] == {}
    assert torch_tape.traced("loops.py", "compiled-whole", cpu=1) == counts


@pytest.mark.parametrize("kind", ["compiled", "scaler"])
def test_a_paused_job_counts_the_same_steps(torch_tape, kind):
    torch_tape.traced("loops.py", kind, "start at 7", cpu=1, paused=1)
    check_steps(torch_tape.trace(), range(7, 10))


def test_explicit_steps_outrank_the_optimizer_and_carry_labels(torch_tape):
    torch_tape.traced("loops.py", "explicit", cpu=1)
    check_steps(torch_tape.trace())
    labelled = traces.convert(
        torch_tape.tape.gputape, torch_tape.tape.folder, "--label", "validation"
    )
    assert labelled.steps() == [8, 9]


def test_step_on_a_record_function(torch_tape):
    torch_tape.traced("loops.py", "two", cpu=1, step_on="iteration *")
    check_steps(torch_tape.trace())
