"""What every command needs: the project's folders, and running a program."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "gputape"
CORES = len(os.sched_getaffinity(0))


def say(message: str) -> None:
    print(f"dev: {message}", file=sys.stderr, flush=True)


def run(*command: str | Path, env: Mapping[str, str] | None = None, check: bool = True) -> int:
    """Runs a command in the project's root, with `env` added to our environment."""
    variables = {**os.environ, **(env or {})}
    return subprocess.run(command, cwd=ROOT, env=variables, check=check).returncode


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
