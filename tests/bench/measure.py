"""Running a command for its cost, and reporting figures against their targets."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tests.support.build_folder import BuildFolder
from tests.support.environment import Environment, Word

Result = TypeVar("Result")


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int
    ended_ns: int
    stdout: str


def cost_of(environment: Environment, *command: Word, output: Path | None = None) -> Cost:
    """Includes the children that the command waits for."""
    with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as errors:
        destination = (
            os.open(output, os.O_WRONLY | os.O_CREAT) if output else os.dup(printed.fileno())
        )
        began = time.monotonic()
        with environment.start(*command, stdout=destination, stderr=errors) as process:
            _, status, usage = os.wait4(process.pid, 0)
            ended_ns, wall = time.time_ns(), time.monotonic() - began
            process.returncode = os.waitstatus_to_exitcode(status)
        os.close(destination)
        printed.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            print(errors.read())
            raise subprocess.CalledProcessError(process.returncode, process.args)
        cpu = usage.ru_utime + usage.ru_stime
        return Cost(cpu, wall, usage.ru_maxrss * 1024, ended_ns, printed.read())


@dataclass
class Bench:
    """What the benchmarks share. `scale` shrinks every length, to try them out quickly."""

    build: BuildFolder
    host: Environment
    traces: list[Path]  # Long runs repeat only the first.
    rounds: int
    scale: float
    misses: int = 0

    @property
    def scratch(self) -> Path:
        return self.host.folder

    @property
    def simulator(self) -> Environment:
        return self.host.with_libraries(self.build.simulator)

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def in_turns(self, variants: Mapping[str, Callable[[], Result]]) -> dict[str, list[Result]]:
        """Runs each variant once a round, so that a change of load falls on all alike."""
        results: dict[str, list[Result]] = {name: [] for name in variants}
        for _ in range(self.rounds):
            for name, variant in variants.items():
                results[name].append(variant())
        return results

    def report(
        self,
        measure: str,
        value: float,
        unit: str,
        baseline: str = "",
        at_most: float | None = None,
        at_least: float | None = None,
    ) -> None:
        target = ""
        if at_most is not None or at_least is not None:
            holds = (at_most is None or value <= at_most) and (
                at_least is None or value >= at_least
            )
            self.misses += not holds
            bound = f"<= {at_most:g}" if at_least is None else f">= {at_least:g}"
            target = f"{bound} {'ok' if holds else 'MISSED'}"
        print(f"  {measure:<56}{value:>9.2f} {unit:<5} {target:<15} {baseline}", flush=True)


def median_of(results: list[Result], figure: Callable[[Result], float]) -> float:
    return statistics.median(map(figure, results))


def name_of(trace: Path) -> str:
    return trace.name.partition(".")[0]


def short(count: int) -> str:
    return f"{count / 1e6:g}M"
