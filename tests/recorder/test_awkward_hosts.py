"""A job does the same traced as untraced, whatever it does to its own process."""

import os
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support.jobs import obedient_job, status_field, wait_until

pytestmark = pytest.mark.simulator


@pytest.fixture
def program(build):
    return build.program("awkward_host")


def behaviour(environment, command, seed):
    """Its output and status, when it is sent a few signals from outside."""
    chance = random.Random(seed)
    with environment.start(*command, "random", seed, stderr=subprocess.DEVNULL) as job:
        lines = []
        while (line := job.stdout.readline()) not in ("ready\n", ""):
            lines.append(line)
        for number in chance.sample([signal.SIGRTMIN] * 2 + [signal.SIGTERM, signal.SIGINT], 2):
            chance.choice([os.kill, os.killpg])(job.pid, number)
        job.send_signal(signal.SIGRTMIN + 1)
        return lines, job.communicate(timeout=60)[0], job.returncode


@pytest.mark.usefixtures("unsanitized")
def test_random_hosts_do_the_same_traced(tape, build, program):
    def compare(seed):
        chance = random.Random(seed)
        run = replace(tape, folder=tape.folder.with_name(f"run-{seed}"))
        run = run.with_cupti(chance.choice(["12.1", "12.9", "13.0", "13.2"])).with_variables(
            GPUTAPE_FLUSH_INTERVAL=chance.choice(["1ms", "10ms", "1s"]),
            GPUTAPE_SEGMENT_SIZE=chance.choice(["2KB", "64MB"]),
            GPUTAPE_ON_SEGMENT=chance.choice([None, None, "true"]),
            GPUTAPE_HANG_TIMEOUT=chance.choice([None, None, "1s"]),
        )
        launcher = (build.gputape, "run", "-o", run.folder)
        environment, prefix = chance.choice(
            [
                (run.traced, ()),
                (run.untraced, (*launcher, "--")),
                (run.untraced, (*launcher, "--no-preload", "--")),
            ]
        )
        expected = behaviour(run.untraced, (program,), seed)
        assert behaviour(environment, (*prefix, program), seed) == expected, f"seed {seed}"
        return expected[2]

    with ThreadPoolExecutor(6) as pool:
        statuses = set(pool.map(compare, range(int(os.environ.get("AWKWARD_HOSTS", "100")))))
    assert statuses == {0, 5, 6, 7, 9, -signal.SIGABRT}


@pytest.mark.usefixtures("unsanitized")
@pytest.mark.parametrize("state", ["loaded", "started"])
def test_exit_in_a_signal_handler_that_has_interrupted_malloc(tape, program, state):
    with ThreadPoolExecutor(6) as pool:
        list(
            pool.map(
                lambda _: tape.traced.run(program, "exit-in-handler", state, status=9), range(12)
            )
        )
    if state == "started":
        assert [process["end"]["status"] for process in tape.processes()] == [9] * 12


@pytest.mark.no_tsan("our threads then share the job's descriptors")
@pytest.mark.parametrize("how", ["descriptors", "user"])
def test_recording_goes_on_when_the_job_can_open_no_file(tape, program, how):
    if (
        how == "user"
        and tape.untraced.run("setpriv", "--reuid=54321", "true", status=None).returncode
    ):
        pytest.skip("changing the user needs root")
    eager = tape.with_variables(GPUTAPE_FLUSH_INTERVAL="10ms")
    with eager.traced.start(program, "obstruct", how, stdin=subprocess.PIPE) as job:
        for stage, kernels in [("before\n", 10), ("during\n", 20)]:
            assert job.stdout.readline() == stage
            wait_until(lambda kernels=kernels: tape.written("kernel") == kernels)
            print(file=job.stdin, flush=True)
        assert job.communicate(timeout=60) == ("", "")
    process = tape.process()
    assert (process["counts"]["kernel"], process["complete"]) == (30, True)


@pytest.mark.no_tsan("our threads then share the job's descriptors")
def test_a_job_that_closes_every_descriptor_keeps_its_files(tape, program):
    eager = tape.with_variables(GPUTAPE_FLUSH_INTERVAL="1ms")
    assert len(eager.whole_trace(program, "close-descriptors", 20_000).slices("kernel")) == 1000


@pytest.mark.parametrize("way", ["preload", "run", "closed before run"])
def test_no_message_lands_in_a_file_that_has_the_number_of_stderr(
    tape, build, program, tmp_path, way
):
    noisy = tape.with_variables(GPUTAPE_KEEP_TIME="never", GPUTAPE_ON_SEGMENT="echo")
    run = (build.gputape, "run", "-o", tape.folder)
    if way == "preload":
        noisy.traced.run(program, "data-as-stderr")
    elif way == "run":
        noisy.untraced.run(*run, "--", program, "data-as-stderr")
    else:
        closed = ("sh", "-c", 'exec "$@" 2>&-', "sh")
        noisy.untraced.run(*closed, *run, "--no-preload", "--", program, "data-as-stderr")
    assert (tmp_path / "result.bin").read_text() == "DATA"
    assert "GPUTAPE_KEEP_TIME" in tape.process()["messages"][0]


def test_whoever_reads_stderr_sees_its_end_when_the_job_closes_it(tape, program):
    with tape.traced.start(program, "obstruct", "stderr", stdin=subprocess.PIPE) as job:
        print(file=job.stdin, flush=True)
        assert job.stderr.read() == ""
        assert job.poll() is None


@pytest.mark.usefixtures("unsanitized")
def test_our_threads_take_little_address_space(tape, build):
    def size(environment):
        with obedient_job(environment, build.program("scenarios")) as job:
            job.do("launch", 10)
            if environment is not baseline:
                wait_until(lambda: tape.written("kernel"))
            return int(status_field(Path(f"/proc/{job.process.pid}/status"), "VmSize")) * 1024

    # The baseline holds CUPTI and its thread too.
    baseline = tape.untraced.with_variables(CUDA_INJECTION64_PATH=build.simulator / "libwalker.so")
    added = size(tape.traced) - size(baseline)
    print(f"added {added / 1e6:.1f} MB")
    # glibc reserves 64 MiB for each of the two threads that call the loader and CUPTI.
    assert added < 2 * 2**26 + 24e6


@pytest.mark.usefixtures("unsanitized")
def test_a_thread_that_could_not_start_is_tried_again(tape, build, tmp_path):
    scarce = tmp_path / "scarce"
    scarce.write_text("four")
    limited = tape.untraced.with_preload(build.program("libscarce_threads.so"))
    with tape.with_environment(limited.with_variables(SCARCE_THREADS=scarce)).start() as job:
        job.do("launch", 1)
        assert "cannot be steered until the thread gputape-control" in job.process.stderr.readline()
        scarce.unlink()
        assert "recording" in tape.gputape("ctl", tape.folder, "status", "--timeout", "60s").stdout
        job.finish()
    assert "gputape-control" in tape.process()["messages"][0]


@pytest.mark.usefixtures("unsanitized")
@pytest.mark.parametrize(
    ("threads", "variables"), [(3000, {}), (5000, {"GPUTAPE_MEMORY_LIMIT": "128MB"})]
)
def test_thousands_of_live_threads_lose_nothing(tape, threads, variables):
    """Each thread holds two buffers if a flush of its first one is slow to be delivered."""
    assert tape.with_variables(**variables).record("scenarios", "crowd", threads) == ""
    process = tape.process()
    assert (process["counts"]["kernel"], process["counts"]["range"]) == (2 * threads, threads)
    assert process["complete"]


OWN_OPTIONS = 'extern "C" const char* __asan_default_options() { return "protect_shadow_gap=0"; }'


@pytest.mark.usefixtures("unsanitized")
@pytest.mark.parametrize(
    ("sanitizer", "more", "way"),
    [("address", "", "preload"), ("address", OWN_OPTIONS, "run"), ("thread", "", "preload")],
)
def test_a_sanitized_program_runs_and_is_recorded(tape, build, tmp_path, sanitizer, more, way):
    source = tmp_path / "job.cpp"
    source.write_text(f"""#include "gputape.h"
{more}
int main() {{ for (int i = 0; i < 5000; ++i) gputape_push("range"), gputape_pop(); }}""")
    headers = Path(__file__).parents[2] / "inject"
    command = ("g++", f"-fsanitize={sanitizer}", f"-I{headers}", source, "-o", "job", "-ldl")
    if tape.untraced.run("sh", "-c", '"$@" && ./job', "sh", *command, status=None).returncode:
        pytest.skip(f"no program with -fsanitize={sanitizer} can be built and run here")
    run = (build.gputape, "run", "--quiet", "-o", tape.folder, "--")
    done = tape.untraced.run(*run, "./job") if way == "run" else tape.traced.run("./job")
    assert done.stderr == ""
    assert tape.process()["counts"]["range"] == 5000


def test_a_bare_exit_call_is_named_with_its_remedy(tape, build, program):
    tape.untraced.run(build.gputape, "run", "-o", tape.folder, "--", program, "bare-exit", status=9)
    end = tape.process()["end"]
    assert (end["kind"], end["status"]) == ("quick-exit", 9)
    assert "bare system call; end it with exit()" in end["text"]


def test_workers_of_python_keep_their_records(tape):
    script = """
import ctypes, multiprocessing
def work():
    ctypes.CDLL(None).gputape_push(b"work"), ctypes.CDLL(None).gputape_pop()
for _ in range(3):
    worker = multiprocessing.get_context("fork").Process(target=work)
    worker.start(), worker.join()
"""
    assert tape.whole_trace(Path(sys.executable), "-c", script).names("user_annotation") == {
        "work": 3
    }


def test_without_preloading_the_variable_is_left_alone(tape, build):
    run = (build.gputape, "run", "--quiet", "--no-preload", "-o", tape.folder, "--")
    script = 'echo "$LD_PRELOAD"; "$0" close-descriptors 60'
    command = ("sh", "-c", script, build.program("awkward_host"))
    assert tape.untraced.run(*run, *command).stdout == tape.untraced.run(*command).stdout
    trace = tape.trace()
    assert len(trace.slices("kernel")) == 3 and trace.names("user_annotation")["work"] == 3
    assert trace.steps()[:3] == [0, 1, 2]
    assert "--no-preload" in tape.gputape("run", "--cpu", "--no-preload", "true", status=2).stderr
