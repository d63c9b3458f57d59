"""Copies from and to pinned memory that keep the job waiting."""

import pytest

from tests.support.kineto import PID, call, copy, kernel, span

US = 1000
MB = 10**6
DOWN = "DtoH (Device -> Pinned)"


@pytest.fixture
def exposed(summary, written):
    def find(events, *options):
        findings = summary(written(events), *options)["findings"]
        return next((found for found in findings if found["kind"] == "exposed_transfer"), None)

    return find


def queued(*work, at=1):
    """With launches that all come before it."""
    return [*work, *(call(e["args"]["correlation"], at + n, 0.5) for n, e in enumerate(work))]


def just_in_time(*work):
    return [*work, *(call(e["args"]["correlation"], e["ts"] - 2, 1) for e in work)]


def step(number):
    return span("user_annotation", f"ProfilerStep#{number}", 1000 * number, 1000)


def on_gpu(device, event):
    return event | {"pid": device, "args": event["args"] | {"device": device}}


@pytest.mark.parametrize("kind", ["HtoD (Pinned -> Device)", DOWN])
def test_the_cost_is_the_time_with_no_other_work(exposed, kind):
    transfer = copy(2, 110, 500, 5 * MB, kind, stream=9)
    finding = exposed(queued(kernel(1, 10, 200), transfer, kernel(3, 610, 400)))
    assert finding["cost_ns"] == 400 * US
    assert finding["text"].endswith(
        f"5.00 MB moved from or to the host in 1 transfer, the worst by Memcpy {kind}."
    )


@pytest.mark.parametrize(
    "transfer",
    [
        pytest.param(copy(2, 1010, 900, MB, "DtoD (Device -> Device)"), id="within the GPU"),
        pytest.param(copy(2, 1010, 900, MB, "HtoD (Pageable -> Device)"), id="pageable"),
        pytest.param(copy(2, 1010, 900, 63_999), id="small"),
        pytest.param(copy(2, 1810, 100, MB), id="under a tenth of the time"),
        pytest.param(copy(2, 50, 900, MB, stream=9), id="beside a kernel"),
        pytest.param(on_gpu(1, copy(2, 50, 900, MB)), id="beside another GPU's kernel"),
        pytest.param(copy(2, 1010, 950, MB, stream=9), id="still running at the next kernel"),
    ],
)
def test_other_copies_are_not_blamed(exposed, transfer):
    assert exposed(queued(kernel(1, 10, 1000), transfer, kernel(3, 1910, 10))) is None


def test_copies_in_both_directions_at_once_count_once(exposed):
    up, down = copy(2, 110, 500, MB), copy(3, 210, 500, MB, DOWN, stream=9)
    assert exposed(queued(kernel(1, 10, 100), up, down, kernel(4, 710, 10)))["cost_ns"] == 600 * US


def test_gpus_that_get_their_input_in_turn_add_up(exposed):
    work = [on_gpu(n, copy(n + 1, 100 + 90 * n, 90, MB)) for n in range(8)]
    assert exposed(queued(*work, kernel(9, 820, 280)))["cost_ns"] == 720 * US


@pytest.mark.parametrize(
    ("wait", "cost"),
    [
        pytest.param([], None, id="in the background"),
        pytest.param([call(9, 50, 565, "cudaStreamSynchronize")], 500, id="a sync before it"),
        pytest.param([call(9, 310, 305, "cudaStreamSynchronize")], 300, id="a sync within it"),
        pytest.param([call(9, 50, 300, "cudaStreamSynchronize")], None, id="another stream's sync"),
        pytest.param([call(9, 50, 565, "cudaStreamSynchronize", PID + 1)], None, id="a helper's"),
    ],
)
def test_with_no_work_queued_the_launching_thread_must_wait(exposed, wait, cost):
    events = queued(kernel(1, 10, 100), copy(2, 110, 500, MB, DOWN, stream=9))
    finding = exposed(events + wait + just_in_time(kernel(3, 700, 100)))
    assert (finding and finding["cost_ns"] / US) == cost


@pytest.mark.parametrize(("stream", "cost"), [(7, 500), (9, None)])
def test_work_with_no_launch_waited_only_on_the_same_stream(exposed, stream, cost):
    finding = exposed([copy(1, 10, 500, MB, stream=stream), kernel(2, 511, 100)])
    assert (finding and finding["cost_ns"] / US) == cost


def test_the_worst_is_the_most_exposed_and_a_hidden_one_is_not_counted(exposed):
    events = queued(kernel(1, 1010, 980), copy(2, 1020, 900, 9 * MB, stream=9), at=1001)
    events += queued(copy(3, 2010, 400, 4 * MB, DOWN), kernel(4, 2410, 590), at=2001)
    events += queued(copy(5, 3010, 100, MB), kernel(6, 3110, 890), at=3001)
    finding = exposed([*events, step(1), step(2), step(3)])
    assert (finding["cost_ns"], finding["step"]) == (500 * US, 2)
    assert finding["text"].endswith(
        f"5.00 MB moved from or to the host in 2 transfers, the worst by Memcpy {DOWN}."
    )


def test_a_kernel_of_a_step_that_is_not_chosen_hides_a_copy(exposed):
    events = [step(1), step(2), *queued(kernel(1, 1010, 1890), at=1001)]
    events += queued(copy(2, 2010, 890, MB, stream=9), kernel(3, 2900, 100), at=2001)
    assert exposed(events, "--steps", "2:3") is None


@pytest.mark.parametrize(("number", "is_blamed"), [(0, False), (1, True)])
def test_loading_the_weights_in_step_0_is_not_blamed(exposed, number, is_blamed):
    start = 1000 * number
    events = queued(copy(1, start + 10, 900, MB), kernel(2, start + 910, 90), at=start + 1)
    events += just_in_time(kernel(3, start + 1010, 990), kernel(4, start + 2010, 990))
    assert bool(exposed(events + [step(number + n) for n in range(3)])) == is_blamed
