"""Checks gputape, and what its simulator assumes, on this machine's GPU.

With no GPU the same checks run on the simulator, and every figure is labelled as simulated.
"""

import argparse
import tempfile
import time
import traceback
from pathlib import Path

from tests.gpu_check import end_to_end, overhead, probes, training
from tests.gpu_check.machine import examine
from tests.gpu_check.part import Part, brief
from tests.gpu_check.report import Report, Section

# Each part with its share of the time. What one leaves unused goes to those after it.
PARTS = {
    "probes": (probes.run, 2),
    "pytorch": (training.run, 2),
    "tests": (end_to_end.run, 3),
    "overhead": (overhead.run_native, 2),
    "pytorch-overhead": (overhead.run_pytorch, 3),
}


def parse_options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    add("-o", "--output", type=Path, default="gpu-check-results", help="default: %(default)s")
    add("--time-limit", type=float, default=540, metavar="SECONDS", help="default: %(default)s")
    add("--cupti", type=Path, metavar="PATH", help="default: Python's, else the toolkit's")
    add("--quick", action="store_true", help="one short round of each measurement")
    add("--require-gpu", action="store_true", help="fail, and do not simulate, if there is no GPU")
    add("-k", dest="test_filter", default="", metavar="EXPRESSION", help="pytest's -k, for `tests`")
    options = parser.parse_args(arguments)
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if options.cupti and not options.cupti.is_file():
        parser.error(f"no such file: {options.cupti}")
    return options


def run_parts(options: argparse.Namespace, scratch: Path, output: Path) -> int:
    deadline = time.monotonic() + options.time_limit
    machine = examine(scratch, options.cupti and options.cupti.absolute())
    if machine.simulated and options.require_gpu:
        raise SystemExit("gpu-check: CUDA finds no GPU")
    output.mkdir(parents=True, exist_ok=True)
    report = Report(machine.simulated, machine.facts)

    waiting = list(dict.fromkeys(options.parts or PARTS))
    while waiting:
        shares = sum(PARTS[name][1] for name in waiting)
        name = waiting.pop(0)
        run, share = PARTS[name]
        start = time.monotonic()
        end = start + (deadline - start) * share / shares
        print(f"gpu-check: {name}, for at most {end - start:.0f} s", flush=True)
        section = report.sections[name] = Section()
        folder = scratch / name
        folder.mkdir()
        try:
            run(Part(machine, section, folder, output, end, options.quick, options.test_filter))
        except Exception as error:  # Time on a GPU is scarce: the other parts must still run.
            traceback.print_exc()
            section.problems.append(brief(error))
        section.seconds = round(time.monotonic() - start, 1)
        report.write(output)

    print(f"\n{report.text()}The results are in {output}")
    return 1 if any(section.problems for section in report.sections.values()) else 0


def main(arguments: list[str] | None = None) -> int:
    options = parse_options(arguments)
    with tempfile.TemporaryDirectory(prefix="gpu-check-", ignore_cleanup_errors=True) as scratch:
        return run_parts(options, Path(scratch), options.output.absolute())
