"""The test programs print and launch what README.md says, as a minimal CUPTI client counts it."""

import signal

import pytest

from tests.simulator.probe import RUNTIME, of_kind, read_dump

# 513 + ... + 1024: the first half of 1..1024 has been set to zero.
HALF_CLEARED = "sum 393472\n"


@pytest.mark.parametrize(
    ("command", "output", "work"),
    [
        ("scenarios basic", HALF_CLEARED, (12, 3, 0, 2)),
        ("scenarios launches 5000", "ran 5000 kernels\n", (5000, 0, 0, 0)),
        ("scenarios streams", "3 rounds\n", (6, 0, 0, 0)),
        ("scenarios graph", HALF_CLEARED, (10, 7, 0, 5)),
        ("scenarios peer", "sum 524800\n", (2, 2, 1, 0)),
        ("scenarios reset", "ran 3 kernels before the reset and 5 after\n", (8, 0, 0, 0)),
        ("scenarios profiler", "ran 3 kernels before the range, 5 in it", (15, 0, 0, 0)),
        ("scenarios threads", "4 workers and 20 brief threads\n", (120, 0, 0, 0)),
        ("scenarios nvtx", "ran 8 kernels\n", (8, 0, 0, 0)),
        ("driver_only", HALF_CLEARED, (11, 3, 0, 1)),
        ("device_count_shared", "cudaSuccess, 2 devices\n", (0, 0, 0, 0)),
    ],
)
def test_known_counts(build, walk, command, output, work):
    program, *words = command.split()
    printed, [counts] = walk(build.program(program), *words)
    assert printed.startswith(output)
    assert tuple(counts[kind] for kind in ("kernel", "memcpy", "peer", "memset")) == work


def test_the_example(build, walk):
    printed, [counts] = walk(build.example("pipeline"))
    assert printed == "processed 12 frames of 2048x2048 pixels\n"
    assert (counts["kernel"], counts["memcpy"]) == (36, 24)


def test_peer_says_when_it_cannot_run(build, simulator):
    simulator.with_variables(CUDASIM_DEVICES=1).run(build.program("scenarios"), "peer", status=77)


@pytest.mark.parametrize(
    ("words", "kernels"),
    [
        ("fork before work", [3, 10]),
        ("fork before idle", [10]),
        ("fork after work", [10]),
        ("fork after idle", [10]),
        ("exec before work", [3, 10]),
        ("exec after work", [3, 10]),
        ("exec after idle", [10]),
    ],
)
def test_children(build, walk, words, kernels):
    printed, processes = walk(build.program("scenarios"), "child", *words.split())
    assert printed.endswith("child exited with 0\nparent ran 10 kernels\n")
    assert [counts["kernel"] for counts in processes] == kernels


@pytest.mark.parametrize(
    ("how", "status", "kernels"),
    [
        ("return", 7, [10]),
        ("exit", 7, [10]),
        ("_exit", 7, []),
        ("exec", 0, [3]),
        ("abort", -signal.SIGABRT, []),
        ("segfault", -signal.SIGSEGV, []),
        ("sigterm", -signal.SIGTERM, []),
        ("sigkill", -signal.SIGKILL, []),
        ("unfinished", 7, [11]),
        ("pthread-exit", 7, [15]),
    ],
)
def test_endings(build, walk, how, status, kernels):
    printed, processes = walk(build.program("scenarios"), "end", how, status=status)
    assert printed.startswith("ran 10 kernels\n")
    assert [counts["kernel"] for counts in processes] == kernels


def test_the_simulator_lets_the_last_thread_end_the_process(build, walk):
    if "tsan" in str(build.sanitizer_runtime):
        pytest.skip("ThreadSanitizer has a thread of its own that never ends")
    _, [counts] = walk(build.program("scenarios"), "end", "last-thread")
    assert counts["kernel"] == 15


@pytest.mark.parametrize(("how", "last"), [("exit-busy", "kernels"), ("fork-busy", " 0 failed")])
def test_endings_while_other_threads_launch(build, walk, how, last):
    printed, [counts] = walk(build.program("scenarios"), "end", how, status=7)
    assert printed.endswith(last + "\n")
    assert counts["kernel"] >= 13


def test_busy_reports_progress(build, simulator):
    with simulator.start(build.program("scenarios"), "busy") as process:
        lines = [process.stdout.readline().split() for _ in range(3)]
    assert [int(line[1]) for line in lines] == [25, 50, 75]
    assert int(lines[0][3]) <= int(lines[2][3])


@pytest.mark.parametrize("program", ["cupti_client_linked", "cupti_client_dlsym"])
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_lone_cupti_client_gets_its_profile(build, simulator, program, when):
    printed = simulator.run(build.program(program), when, "subscribe").stdout
    assert printed == "subscribe 0\nkernels 20\nforeign buffers 0\nunreturned buffers 0\n"


def test_a_cupti_client_notices_a_tracer_that_does_not_step_aside(build, walk):
    printed, _ = walk(build.program("cupti_client_linked"), "after", "no-subscribe")
    assert printed.startswith("kernels 0\nforeign buffers 1\n")


@pytest.mark.parametrize(
    "scenario",
    ["ranges", "threads", "domains", "wide", "unbalanced", "odd-names", "freed-names", "fork"],
)
def test_nvtx_only_runs_with_no_cuda(build, host, scenario):
    assert host.run(build.program("nvtx_only"), scenario).stdout.endswith("done\n")


def test_a_launch_can_be_reported_under_cuda_13s_new_id(build, simulator, tmp_path):
    if not (build.simulator / "libcudart.so.13").exists():
        pytest.skip("built with CUDA 12")

    def launch_id(switch):
        dump = tmp_path / f"records-{switch}"
        simulator.with_variables(
            CUDA_INJECTION64_PATH=build.simulator / "libwalker.so",
            WALKER_DUMP=dump,
            CUDASIM_NEW_LAUNCH_ID=switch,
        ).run(build.program("scenarios"), "launches", 1)
        return of_kind(read_dump(dump), RUNTIME)[0]["cbid"]

    assert (launch_id(0), launch_id(1)) == (211, 505)
