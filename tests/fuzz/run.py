"""Builds the fuzz targets with Clang, libFuzzer, ASan and UBSan, and runs each in turn.

    python3 -m tests.fuzz.run [--seconds N] [TARGET...]

It needs Clang 19 and its runtime, or another that CXX names. Clang 14 cannot compile libstdc++'s
views. What a target has learnt stays in build-fuzz/corpus for the next run, and an input that
breaks it is written to build-fuzz/findings. Once fixed, it goes in tests/fuzz/regressions/TARGET.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

from scripts.build import configure
from scripts.common import ROOT, run, say

FOLDER = ROOT / "build-fuzz"
COMPILER = os.environ.get("CXX", "clang++-19")
SOURCES = Path(__file__).parent
TARGETS = sorted(path.name.removesuffix("_fuzzer.cpp") for path in SOURCES.glob("*_fuzzer.cpp"))


def build(targets: list[str]) -> None:
    os.environ["CXX"] = COMPILER
    configure(
        FOLDER,
        *(
            "-Db_sanitize=address,undefined",
            "-Db_lundef=false",
            "-Doptimization=1",
            "-Ddebug=false",
        ),
        "-Dcpp_args=-g1 -fsanitize=fuzzer-no-link -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS",
    )
    run("ninja", "-C", FOLDER, "tests/fuzz/seeds", *(f"tests/fuzz/{t}_fuzzer" for t in targets))


def survives(target: str, seconds: int) -> bool:
    corpus, findings = FOLDER / "corpus" / target, FOLDER / "findings"
    for folder in (corpus, findings):
        folder.mkdir(parents=True, exist_ok=True)
    seeds = [*FOLDER.glob(f"tests/fuzz/seeds/{target}"), *SOURCES.glob(f"*/{target}")]
    status = run(
        FOLDER / "tests" / "fuzz" / f"{target}_fuzzer",
        *(f"-max_total_time={seconds}", "-max_len=8192", "-timeout=30", "-malloc_limit_mb=256"),
        *("-print_final_stats=1", f"-artifact_prefix={findings}/{target}-"),
        *(corpus, *seeds),
        env={"UBSAN_OPTIONS": "print_stacktrace=1"},
        check=False,
    )
    return status == 0


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seconds", type=int, default=600, help="for each target (default: 600)")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    options = parser.parse_args()
    targets = options.targets or TARGETS
    if unknown := set(targets) - set(TARGETS):
        parser.error(f"there is no target {min(unknown)}; choose from {', '.join(TARGETS)}")
    if options.seconds < 1:
        parser.error("--seconds must be at least 1")
    if not shutil.which(COMPILER):
        parser.error(f"{COMPILER} is missing; on Debian: apt install clang-19 libclang-rt-19-dev")

    build(targets)
    failed = [target for target in targets if not survives(target, options.seconds)]
    say(f"fuzzing FAILED: {', '.join(failed)}" if failed else "fuzzing found nothing")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
