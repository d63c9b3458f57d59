"""Under `gputape run`, each signal reaches the job once, however it was sent."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.common import ROOT
from tests.support.jobs import status_field, wait_until

# `run` passes signals on in order of their numbers, so a copy too many would come before the last.
ECHO = """
import os, signal
numbers = {signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGRTMIN}
signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
print(os.getpid(), flush=True)
while True:
    print(signal.Signals(signal.sigwait(numbers)).name, flush=True)
"""


@pytest.fixture
def command(build, tape):
    return (build.gputape, "run", "-o", tape.folder, "--", sys.executable, "-c", ECHO)


def state(pid):
    return status_field(Path(f"/proc/{pid}/status"), "State")


def signal_each_process(launcher, number):
    """As systemd and Slurm do with the processes of a cgroup."""
    for child in Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split():
        os.kill(int(child), number)
    os.kill(launcher, number)


def assert_arrives_once(launcher, number):
    assert launcher.stdout.readline() == f"{number.name}\n"
    launcher.send_signal(signal.SIGRTMIN)
    assert launcher.stdout.readline() == "SIGRTMIN\n"


def test_to_the_group_the_launcher_or_each_process(tape, command):
    senders = [os.killpg, os.kill, os.killpg]
    if Path(f"/proc/self/task/{os.getpid()}/children").exists():
        senders += [signal_each_process, os.kill]
    with tape.untraced.start(*command) as launcher:
        launcher.stdout.readline()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
            for send in senders:
                send(launcher.pid, number)
                assert_arrives_once(launcher, number)


def test_two_to_the_group_in_quick_succession_are_not_three(tape, command):
    """A recorder makes `run` wait for a flush, during which the second comes."""
    with tape.untraced.with_variables(PYTHONPATH=ROOT / "python").start(
        *command[:-1], "import gputape; gputape.step()" + ECHO
    ) as launcher:
        launcher.stdout.readline()
        for _ in range(10):
            os.killpg(launcher.pid, signal.SIGTERM)
            assert launcher.stdout.readline() == "SIGTERM\n"
            os.killpg(launcher.pid, signal.SIGTERM)
            assert_arrives_once(launcher, signal.SIGTERM)


def test_from_a_terminal(tape, command):
    keyboard, terminal = pty.openpty()

    def take_terminal():
        os.close(os.open(os.ttyname(terminal), os.O_RDWR))

    with tape.untraced.start(*command, stdin=terminal, preexec_fn=take_terminal) as launcher:
        launcher.stdout.readline()
        os.write(keyboard, b"\x03")
        assert_arrives_once(launcher, signal.SIGINT)
        # A terminal that goes away tells only the leader of its session.
        os.close(keyboard)
        assert_arrives_once(launcher, signal.SIGHUP)
    os.close(terminal)


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGSTOP])
@pytest.mark.parametrize("target", ["group", "launcher", "job"])
def test_the_launcher_stops_and_continues_with_its_job(tape, command, number, target):
    # In a group of its own within our session, since the kernel ignores SIGTSTP in an orphaned one.
    with subprocess.Popen(
        command,
        env=tape.untraced.variables,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=os.setpgrp,
    ) as launcher:
        try:
            job = int(launcher.stdout.readline())
            receiver = {"group": -launcher.pid, "launcher": launcher.pid, "job": job}[target]
            for _ in range(2):
                os.kill(receiver, number)
                wait_until(lambda: state(job) == state(launcher.pid) == "T")
                os.kill(receiver, signal.SIGCONT)
                wait_until(lambda: "T" not in (state(job), state(launcher.pid)))
                launcher.terminate()
                assert_arrives_once(launcher, signal.SIGTERM)
        finally:
            os.killpg(launcher.pid, signal.SIGKILL)


@pytest.mark.no_tsan("TSan writes a file of its own as it starts")
def test_a_limit_on_file_size_does_not_keep_the_job_from_starting(tape, build):
    run = (build.gputape, "run", "-o", tape.folder, "--", "echo", "ran")
    done = tape.untraced.run("sh", "-c", 'ulimit -f 0; exec "$@" 2>log', "sh", *run)
    assert done.stdout == "ran\n"
