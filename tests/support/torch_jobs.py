"""PyTorch scripts under libtrace.so, whose operators launch kernels on the simulator."""

import contextlib
import dataclasses
import json
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scripts.common import ROOT
from tests.support import traces
from tests.support.environment import Environment, Word
from tests.support.jobs import Tape

SCRIPTS = ROOT / "tests" / "pytorch" / "scripts"


def _package_of(python: Path) -> Path:
    return next(python.parent.parent.glob("lib/python3.??/site-packages/torch"))


def build_launcher(python: Path, folder: Path) -> Path:
    """Meson cannot build it, since it needs the headers of whichever PyTorch is tested."""
    package = _package_of(python)
    includes = [
        f"-isystem{path}" for path in (package / "include", python.parent.parent / "include")
    ]
    compiler = ["ccache", "g++"] if shutil.which("ccache") else ["g++"]
    source, compiled = str(SCRIPTS / "launcher.cpp"), str(folder / "launcher.o")
    subprocess.run(
        [*compiler, "-std=c++20", "-fPIC", *includes, "-c", source, "-o", compiled], check=True
    )
    libraries = [
        f"-L{package / 'lib'}",
        f"-L{python.parent.parent / 'lib'}",
        "-ltorch_cpu",
        "-lc10",
    ]
    subprocess.run(
        ["g++", "-shared", compiled, *libraries, "-o", str(folder / "launcher.so")], check=True
    )
    return folder / "launcher.so"


def release(job: "subprocess.Popen[str]") -> None:
    """Lets a script go on from its hold."""
    assert job.stdin
    print(file=job.stdin, flush=True)


@dataclasses.dataclass(frozen=True)
class TorchTape:
    tape: Tape
    python: Path

    @staticmethod
    def of(tape: Tape, python: Path, launcher: Path) -> "TorchTape":
        # A soname other than that of PyTorch's own CUPTI, which needs the real one.
        has_cupti_12 = (_package_of(python).parent / "nvidia" / "cuda_cupti").exists()
        cupti = "cupti-13.0/libcupti.so.13" if has_cupti_12 else "cupti-12.9/libcupti.so.12"
        ready = tape.with_variables(
            PYTHONPATH=f"{SCRIPTS}:{ROOT / 'python'}",
            PYTHONDONTWRITEBYTECODE=1,
            OMP_NUM_THREADS=1,
            SIMULATED_DRIVER=tape.build.simulator / "libcuda.so.1",
            SIMULATED_CUPTI=tape.build.simulator / cupti,
            TORCH_LAUNCHER=launcher,
        )
        return TorchTape(ready, python)

    def environment(self, **settings: Word) -> Environment:
        """With each setting as a variable: trace="+python" is GPUTAPE_TRACE."""
        variables = {f"GPUTAPE_{name.upper()}": value for name, value in settings.items()}
        return self.tape.traced.with_variables(**variables)

    def untraced(self, script: str, *words: Word) -> Any:
        """The JSON that the script prints."""
        return json.loads(
            self.tape.untraced.run(self.python, SCRIPTS / script, *words, timeout=600).stdout
        )

    def traced(self, script: str, *words: Word, **settings: Word) -> Any:
        """The same, from a run of which we warn of nothing."""
        done = self.environment(**settings).run(self.python, SCRIPTS / script, *words, timeout=600)
        assert "gputape:" not in done.stderr, done.stderr
        return json.loads(done.stdout)

    @contextlib.contextmanager
    def held(
        self, environment: Environment, script: str, *words: Word
    ) -> Iterator["subprocess.Popen[str]"]:
        """A running script that has reached its hold."""
        with environment.start(self.python, SCRIPTS / script, *words, stdin=subprocess.PIPE) as job:
            assert job.stdout
            assert job.stdout.readline() == "held\n", job.communicate(timeout=60)[1]
            yield job

    def trace(self) -> traces.Trace:
        return self.tape.trace()
