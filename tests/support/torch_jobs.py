"""PyTorch scripts under libtrace.so."""

import contextlib
import dataclasses
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from scripts.common import ROOT
from scripts.gpu import describe_gpu
from tests.support import traces
from tests.support.environment import Environment, Word
from tests.support.jobs import Tape

SCRIPTS = ROOT / "tests" / "pytorch" / "scripts"
TIMEOUT = 600


def python_path(*folders: Path) -> str:
    """With the sitecustomize that every job of PyTorch's needs for a sure exit."""
    return ":".join(map(str, (*folders, ROOT / "tests" / "support" / "site")))


def release(job: "subprocess.Popen[str]") -> None:
    """Lets a script go on from its hold."""
    assert job.stdin
    print(file=job.stdin, flush=True)


@dataclasses.dataclass(frozen=True)
class TorchTape:
    tape: Tape
    python: Path

    @staticmethod
    def of(tape: Tape, python: Path) -> "TorchTape":
        ready = tape.with_variables(
            PYTHONPATH=python_path(ROOT / "python"),
            PYTHONDONTWRITEBYTECODE=1,
            OMP_NUM_THREADS=1,
            GLOO_SOCKET_IFNAME="lo",
            NCCL_SOCKET_IFNAME="lo",
        )
        if options := ready.untraced.variables.get("TSAN_OPTIONS"):
            # PyTorch is not instrumented, so its frees after an atomic count would pass for races.
            # Every access by our own code is still checked.
            ready = ready.with_variables(TSAN_OPTIONS=f"{options}:ignore_interceptors_accesses=1")
        return TorchTape(ready, python)

    def with_variables(self, **changes: Word | None) -> "TorchTape":
        return dataclasses.replace(self, tape=self.tape.with_variables(**changes))

    def with_gpus(self, count: int) -> "TorchTape":
        """With just so many. The test is skipped on a machine that has fewer."""
        listed = self.tape.untraced.variables.get("CUDA_VISIBLE_DEVICES")
        visible = listed.split(",")[:count] if listed else map(str, range(count))
        limited = self.with_variables(CUDASIM_DEVICES=count, CUDA_VISIBLE_DEVICES=",".join(visible))
        gpu = describe_gpu(limited.tape.untraced.variables)
        if gpu is None or gpu.count < count:
            pytest.skip(f"needs {count} GPUs")
        return limited

    def command(self, script: str | Path, *words: Word, ranks: int = 1) -> tuple[Word, ...]:
        """Under torchrun, if there are several ranks."""
        torchrun = ("-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1")
        launcher = (*torchrun, f"--nproc-per-node={ranks}") if ranks > 1 else ()
        return (self.python, *launcher, SCRIPTS / script, *words)

    @contextlib.contextmanager
    def start(
        self, environment: Environment, script: str | Path, *words: Word, ranks: int = 1
    ) -> Iterator["subprocess.Popen[str]"]:
        with environment.start(
            *self.command(script, *words, ranks=ranks), stdin=subprocess.PIPE
        ) as job:
            try:
                yield job
            finally:
                # The ranks have sessions of their own, and torchrun ends them.
                if ranks > 1 and job.poll() is None:
                    job.terminate()
                    job.communicate(timeout=60)

    def run(
        self, environment: Environment, script: str | Path, *words: Word, ranks: int = 1
    ) -> "subprocess.CompletedProcess[str]":
        with self.start(environment, script, *words, ranks=ranks) as job:
            stdout, stderr = job.communicate(timeout=TIMEOUT)
        assert job.returncode == 0, stderr[-8000:]
        return subprocess.CompletedProcess(job.args, job.returncode, stdout, stderr)

    def environment(self, **settings: Word) -> Environment:
        """With each setting as a variable: trace="+python" is GPUTAPE_TRACE."""
        variables = {f"GPUTAPE_{name.upper()}": value for name, value in settings.items()}
        return self.tape.traced.with_variables(**variables)

    def untraced(self, script: str, *words: Word) -> Any:
        """The JSON that the script prints."""
        return json.loads(self.run(self.tape.untraced, script, *words).stdout)

    def traced(self, script: str, *words: Word, **settings: Word) -> Any:
        """The same, from a run of which we warn of nothing."""
        done = self.run(self.environment(**settings), script, *words)
        assert "gputape:" not in done.stderr, done.stderr
        return json.loads(done.stdout)

    @contextlib.contextmanager
    def held(
        self, environment: Environment, script: str, *words: Word
    ) -> Iterator["subprocess.Popen[str]"]:
        """A running script that has reached its hold."""
        with self.start(environment, script, *words) as job:
            assert job.stdout
            assert job.stdout.readline() == "held\n", job.communicate(timeout=60)[1]
            yield job

    def trace(self) -> traces.Trace:
        return self.tape.trace()
