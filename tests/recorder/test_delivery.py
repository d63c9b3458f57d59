"""The awkward ways in which CUPTI hands over its records."""

import pytest

from tests.support.jobs import only_warning

pytestmark = pytest.mark.simulator


@pytest.mark.parametrize(
    "switches",
    [
        {"SHUFFLE": 7},
        {"LATE_COMPLETION_MS": 150},
        {"COMPLETE_ON_CALLER": 1},
        {"EMPTY_BUFFERS": 1},
        {"NESTED_DRIVER_RECORDS": 1},
        {"INTERNAL_LAUNCH_EVERY": 3},
        {"SHUFFLE": 1, "LATE_COMPLETION_MS": 5, "EMPTY_BUFFERS": 1, "SCRIBBLE_NAMES": 2},
    ],
    ids="+".join,
)
def test_every_kernel_is_joined_to_its_launch(any_tape, switches):
    variables = {f"CUDASIM_{name}": value for name, value in switches.items()}
    awkward = any_tape.with_variables(GPUTAPE_FLUSH_INTERVAL="5ms", **variables)
    trace = awkward.whole_trace("scenarios", "launches", 1500)
    assert trace.names("kernel") == {"spin(unsigned long long)": 1500}
    assert len(trace.launches()) == 1500
    assert len(trace.slices("cuda_runtime", "cuda_driver")) == 1501


def test_the_launch_call_of_nvcc_13(tape):
    new = tape.with_cupti("13.0").with_variables(CUDASIM_NEW_LAUNCH_ID=1)
    launches = new.whole_trace("scenarios", "launches", 10).launches()
    assert [call["name"] for call, _ in launches] == ["cudaLaunchKernel"] * 10


@pytest.mark.parametrize("scribble", [1, 2])
def test_kernel_names_outlive_cuptis_copies(any_tape, scribble):
    scribbled = any_tape.with_variables(
        CUDASIM_SCRIBBLE_NAMES=scribble, GPUTAPE_FLUSH_INTERVAL="1ms"
    )
    kernels = scribbled.whole_trace("scenarios", "basic").slices("kernel")
    names = [kernel["name"].partition("(")[0] for kernel in kernels]
    assert names == ["void kernels::fill<float>", *["scale"] * 10, "spin"]


def test_records_that_cupti_drops_are_counted(any_tape):
    dropping = any_tape.with_variables(CUDASIM_DROP_EVERY=10, GPUTAPE_TRACE="kernel")
    said = dropping.record("scenarios", "launches", 1000)
    assert "records are being dropped" in only_warning(said)
    process = any_tape.process()
    assert process["losses"] == {"dropped_by_cupti": 100}
    assert process["counts"]["kernel"] == 900
    any_tape.gputape("info", "--check", any_tape.folder, status=3)


def test_untimed_records_are_counted_and_not_drawn(any_tape):
    any_tape.with_variables(CUDASIM_ZERO_TIMES_EVERY=4).record("scenarios", "launches", 100)
    process = any_tape.process()
    assert process["losses"] == {"untimed": 25}
    assert process["duration_ns"] < 120e9
    assert len(any_tape.trace().slices("kernel")) == 75


@pytest.mark.parametrize("release", ["12.9", "13.2"])
def test_a_fatal_error_of_cupti_is_reported(tape, release):
    failing = tape.with_cupti(release).with_variables(CUDASIM_FATAL_AFTER=5000)
    assert "CUPTI has failed" in only_warning(failing.record("scenarios", "launches", 5000))
    process = tape.process()
    assert not process["complete"]
    assert "CUPTI has failed" in process["messages"][0]
    assert 0 < len(tape.trace().slices("kernel")) < 5000


def test_a_failure_that_cupti_does_not_announce_is_noticed(tape):
    failing = tape.with_cupti("12.1").with_variables(CUDASIM_FATAL_AFTER=5000)
    only_warning(failing.record("scenarios", "launches", 5000))
    assert not tape.process()["complete"]
