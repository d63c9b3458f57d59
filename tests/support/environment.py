"""Running programs with known environment variables."""

import contextlib
import dataclasses
import os
import shlex
import signal
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

Word = str | int | Path

# Whatever would steer gputape or the simulator, or tell gputape of a rank or a job.
_DROPPED_NAMES = {"LD_PRELOAD", "RANK", "LOCAL_RANK", "WORLD_SIZE", "JOB_ID"}
_DROPPED_PREFIXES = (
    *("GPUTAPE_", "CUDASIM_", "CUDA_INJECTION", "NVTX_INJECTION", "KINETO_"),
    *("SLURM_", "OMPI_", "PMI_", "PMIX_", "PBS_", "LSB_", "FLUX_", "TORCHELASTIC_"),
)


def clean_variables() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name not in _DROPPED_NAMES and not name.startswith(_DROPPED_PREFIXES)
    }


@dataclasses.dataclass(frozen=True)
class Environment:
    """Variables and a working folder. The `with_` methods return a changed copy."""

    variables: Mapping[str, str] = dataclasses.field(repr=False)
    folder: Path

    def with_variables(self, **changes: Word | None) -> "Environment":
        """Sets each variable, or removes it when its value is None."""
        merged = {**self.variables, **changes}
        variables = {name: str(value) for name, value in merged.items() if value is not None}
        return dataclasses.replace(self, variables=variables)

    def with_libraries(self, *folders: Path) -> "Environment":
        """Puts folders at the front of LD_LIBRARY_PATH."""
        paths = [*map(str, folders), self.variables.get("LD_LIBRARY_PATH", "")]
        return self.with_variables(LD_LIBRARY_PATH=":".join(filter(None, paths)))

    def with_preload(self, library: Path) -> "Environment":
        """Adds to the end of LD_PRELOAD, since a sanitizer's runtime has to stay first."""
        if " " in str(library.parent):
            # The loader splits LD_PRELOAD at spaces, but not LD_LIBRARY_PATH.
            return self.with_libraries(library.parent).with_preload(Path(library.name))
        paths = [self.variables.get("LD_PRELOAD", ""), str(library)]
        return self.with_variables(LD_PRELOAD=":".join(filter(None, paths)))

    @contextlib.contextmanager
    def start(self, *command: Word, **options: Any) -> Iterator["subprocess.Popen[str]"]:
        """Starts a command with its output piped, and kills its process group on leaving."""
        defaults: dict[str, Any] = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "cwd": self.folder,
            "errors": "backslashreplace",
        }
        words = [str(word) for word in command]
        with subprocess.Popen(
            words, env=self.variables, start_new_session=True, **(defaults | options)
        ) as process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def run(
        self, *command: Word, status: int | None = 0, timeout: float = 120, **options: Any
    ) -> "subprocess.CompletedProcess[str]":
        """Runs a command, which must exit with `status`: -N for signal N, or None for any."""
        with self.start(*command, **options) as process:
            stdout, stderr = process.communicate(timeout=timeout)
        if status is not None and process.returncode != status:
            raise AssertionError(
                f"exit status {process.returncode}, not {status}: {shlex.join(map(str, command))}\n"
                f"--- stdout\n{(stdout or '')[-4000:]}\n--- stderr\n{(stderr or '')[-8000:]}"
            )
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
