"""Runs the benchmarks, on the simulator. The exit status is 1 if a target is missed."""

import argparse
import sys
import tempfile
from pathlib import Path

from scripts.common import ROOT
from tests.bench import answering, converting, launching, operators, querying, recording, watching
from tests.bench.measure import Bench
from tests.support.build_folder import BuildFolder

PARTS = {
    "launching": launching.run,
    "recording": recording.run,
    "converting": converting.run,
    "operators": operators.run,
    "answering": answering.run,
    "querying": querying.run,
    "watching": watching.run,
}
DEFAULT_TRACES = [
    ROOT.parent / "shared" / "traces" / f"{name}.json.gz"
    for name in ("a100-ddp-nccl", "h100-qwen", "h100-bert")
]


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument(
        "--trace",
        type=Path,
        action="append",
        help="a Kineto trace to repeat; give it once for each",
    )
    parser.add_argument("--rounds", type=int, default=5, help="for each median (default: 5)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every length")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}; choose from {', '.join(PARTS)}")
    traces = [trace.resolve() for trace in options.trace or DEFAULT_TRACES]
    for trace in traces:
        if not trace.is_file():
            parser.error(f"{trace} does not exist; name a torch.profiler trace with --trace")
    if options.rounds < 1 or options.scale <= 0:
        parser.error("--rounds and --scale must be positive")

    build = BuildFolder()
    with tempfile.TemporaryDirectory(prefix="bench-", dir=build.folder) as scratch:
        host = build.host_environment(Path(scratch))
        bench = Bench(build, host, traces, options.rounds, options.scale)
        for part in options.parts or PARTS:
            print(f"{part} (no GPU)", flush=True)
            PARTS[part](bench)
    return 1 if bench.misses else 0


if __name__ == "__main__":
    sys.exit(main())
