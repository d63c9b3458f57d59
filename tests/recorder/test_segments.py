"""Rotation, deletion of old segments, and the command that is run on finished ones."""

import shlex
import sys
from dataclasses import replace

from tests.support import qemu, traces
from tests.support.jobs import wait_until

SPIN = "spin(unsigned long long)"


def test_each_segment_is_small_and_converts_alone(tape):
    rotating = tape.with_variables(GPUTAPE_SEGMENT_SIZE="10KB")
    assert len(rotating.whole_trace("scenarios", "launches", 10_000).launches()) == 10_000
    segments = tape.segments()
    assert len(segments) >= 3
    assert max(segment.stat().st_size for segment in segments) <= 11_000
    alone = [traces.convert(tape.gputape, segment) for segment in segments]
    assert sum(trace.names("kernel")[SPIN] for trace in alone) == 10_000
    assert all(trace.top["deviceProperties"] for trace in alone[1:])


def test_keep_size_deletes_the_oldest(tape):
    with tape.with_variables(GPUTAPE_KEEP_SIZE="40KB", GPUTAPE_TRACE="kernel,nvtx").start() as job:
        job.do("open", 1)
        for _ in range(90):
            job.do("launch", 1000)
            job.do("ranges", 100)
        assert job.finish() == ""
    segments = tape.segments()
    assert 20_000 < sum(segment.stat().st_size for segment in segments) <= 41_000
    assert int(segments[0].stem) > 0
    process = tape.process()
    # Beside the kernels and ranges, the context's creation is a record.
    assert process["records"] + process["losses"]["deleted"] == 99_001
    assert "--keep-size" in tape.gputape("info", tape.folder).stdout
    trace = tape.trace()
    assert set(trace.names("kernel")) == {SPIN}
    assert {"request 0", "request 9000"} <= set(trace.names("user_annotation"))


def test_keep_time_deletes_the_oldest(tape):
    brief = tape.with_variables(GPUTAPE_KEEP_TIME="200ms", GPUTAPE_FLUSH_INTERVAL="10ms")
    with brief.start() as job:

        def first_segment_has_gone():
            job.do("launch", 1)
            return [int(segment.stem) for segment in tape.segments()][:1] > [0]

        wait_until(first_segment_has_gone)
        job.do("ranges", 1)
        assert job.finish() == ""
    assert tape.process()["losses"]["deleted"] > 0
    assert tape.trace().names("user_annotation") == {"request 0": 1}


@qemu.needs_helper_process
def test_on_segment_gets_each_finished_segment_as_an_argument(tape, tmp_path):
    odd = replace(tape, folder=tmp_path / "it's $(touch spliced); `touch spliced` run")
    shipped = tmp_path / "shipped"
    shipped.mkdir()
    upload = 'upload() { echo noise; env > "$TO/env"; mv "$1" "$TO"; }; upload'
    shipping = odd.with_variables(
        GPUTAPE_SEGMENT_SIZE="10KB", GPUTAPE_ON_SEGMENT=upload, TO=shipped
    )
    # The command holds standard error open, so this returns once the last one has ended.
    noise = shipping.record("scenarios", "launches", 10_000).split()
    assert noise == ["noise"] * len(list(shipped.glob("*.tape"))) and len(noise) >= 3
    assert odd.segments() == [] and not (tmp_path / "spliced").exists()
    variables = (shipped / "env").read_text()
    assert "libtrace" not in variables and "GPUTAPE_" not in variables
    [process] = traces.processes(tape.gputape, shipped)
    assert (process["counts"]["kernel"], process["complete"]) == (10_000, True)


@qemu.needs_helper_process
def test_an_on_segment_command_that_fails_is_reported(tape):
    said = tape.with_variables(GPUTAPE_ON_SEGMENT="false").record("scenarios", "basic")
    assert (
        said == f"gputape: the --on-segment command failed with status 1 for {tape.segments()[0]}\n"
    )


@qemu.needs_helper_process
def test_a_segment_whose_mark_cannot_be_made_yet_is_kept(tape, tmp_path):
    shipped = tmp_path / "shipped"
    shipped.mkdir()
    upload = f"cp -t {shlex.quote(str(shipped))}"
    with tape.with_variables(GPUTAPE_KEEP_SIZE="20KB", GPUTAPE_ON_SEGMENT=upload).start() as job:
        job.do("launch", 1)
        wait_until(tape.segments)
        mark = tape.segments()[-1].with_suffix(".tape.waiting")
        mark.symlink_to("no folder/mark")
        job.do("launch", 20_000)
        wait_until(lambda: tape.written("kernel") == 20_001)
        mark.unlink()
        assert "cannot be started" in job.finish()
    [process] = traces.processes(tape.gputape, shipped)
    assert (process["counts"]["kernel"], process["losses"]) == (20_001, {})


@qemu.needs_helper_process
def test_the_job_never_sees_the_on_segment_command_as_its_child(tape, on_gpu, tmp_path):
    script = """
import ctypes, os, signal, time
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD})
ctypes.CDLL("libcuda.so.1").cuInit(0)
while not os.path.exists("ran"):
    ctypes.CDLL("libcuda.so.1").cuMemFree_v2(None)
    time.sleep(0.005)
try:
    print(os.waitpid(-1, os.WNOHANG))
except ChildProcessError:
    print("no child", signal.sigpending())
"""
    # This Python's environment may have NVIDIA's CUPTI, which crashes on the simulator's driver.
    hooked = (tape if on_gpu else tape.with_cupti("13.0")).traced.with_variables(
        GPUTAPE_ON_SEGMENT=f"touch {shlex.quote(str(tmp_path / 'ran'))}",
        GPUTAPE_SEGMENT_SIZE="1KB",
        GPUTAPE_FLUSH_INTERVAL="10ms",
    )
    assert hooked.run(sys.executable, "-c", script).stdout == "no child set()\n"


@qemu.needs_helper_process
def test_a_slow_on_segment_command_runs_alone_and_misses_nothing(tape, tmp_path):
    shipped = tmp_path / "shipped"
    shipped.mkdir()
    upload = (
        'upload() { mkdir "$TO/busy" || echo twice; until [ -e "$TO/go" ]; do sleep 0.02; done; '
        'cp "$1" "$TO"; rmdir "$TO/busy"; }; upload'
    )
    slow = tape.with_variables(GPUTAPE_KEEP_SIZE="20KB", GPUTAPE_ON_SEGMENT=upload, TO=shipped)
    with slow.start() as job:
        job.do("launch", 20_000)
        wait_until(lambda: tape.written("kernel") == 20_000)
        assert sum(segment.stat().st_size for segment in tape.segments()) > 30_000
        (shipped / "go").touch()
        wait_until(lambda: job.do("ranges", 100) or tape.segments()[0].stem != "000000")
        assert job.finish() == ""
    [process] = traces.processes(tape.gputape, shipped)
    assert (process["counts"]["kernel"], process["losses"]) == (20_000, {})
