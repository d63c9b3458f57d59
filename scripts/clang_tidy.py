"""Runs clang-tidy in parallel, and remembers by content which files were clean."""

import functools
import hashlib
import json
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from scripts import toolkit
from scripts.build import outputs_of
from scripts.common import CACHE, CORES, ROOT, run, say
from scripts.downloads import LINT_TOOLS

CLEAN_RESULTS = CACHE / "clang-tidy-clean"
# Options that name an output, with the number of values that each takes.
OUTPUT_OPTIONS = {"-o": 1, "-MF": 1, "-MQ": 1, "-MD": 0, "-c": 0}


@dataclass(frozen=True)
class Unit:
    """A source file, and how the build compiles it."""

    source: Path
    folder: Path
    compiler: str
    flags: list[str]
    clang_flags: tuple[str, ...] = ()


def parse_entry(entry: dict[str, str]) -> Unit:
    words = shlex.split(entry["command"])
    if Path(words[0]).name in ("ccache", "sccache"):
        words.pop(0)
    compiler = words.pop(0)
    flags = []
    while words:
        word = words.pop(0)
        if word in OUTPUT_OPTIONS:
            del words[: OUTPUT_OPTIONS[word]]
        elif word != entry["file"]:
            flags.append(word)
    folder = Path(entry["directory"])
    return Unit((folder / entry["file"]).resolve(), folder, compiler, flags)


def units_of(build: Path) -> list[Unit]:
    run("ninja", "-C", build, "build.ninja")
    if headers := [file for file in outputs_of(build) if file.suffix in (".h", ".hpp", ".inc")]:
        run("ninja", "-C", build, *(header.relative_to(build) for header in headers))
    entries = json.loads((build / "compile_commands.json").read_text())
    # A file that several targets compile is checked once.
    return list({unit.source: unit for unit in map(parse_entry, entries)}.values())


def cuda_units(build: Path, files: list[Path]) -> list[Unit]:
    """nvcc's commands are not in the compilation database, and clang could not read them."""
    cuda = toolkit.find_or_install()
    flags = ["-std=c++20", f"-I{ROOT}", *(f"-isystem{folder}" for folder in cuda.includes)]
    clang_flags = ("-xcuda", "--cuda-host-only", "-nocudalib", f"--cuda-path={cuda.home}")
    return [Unit(file, build, "c++", flags, clang_flags) for file in files if file.suffix == ".cu"]


def inputs_of(unit: Unit) -> list[Path]:
    """The source and all that it includes. A missing header is left for clang-tidy to report."""
    command: list[str | Path] = [unit.compiler, *unit.flags, "-M", "-xc++", unit.source]
    rule = subprocess.run(command, cwd=unit.folder, capture_output=True, text=True, check=False)
    names = shlex.split(rule.stdout.replace("\\\n", " "))[1:]
    return [unit.source, *((unit.folder / name).resolve() for name in names)]


@functools.cache
def digest_of(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def cache_key(unit: Unit, inputs: list[Path]) -> str:
    settings = [folder / ".clang-tidy" for folder in unit.source.parents]
    files = [*inputs, *filter(Path.exists, settings), Path(__file__)]
    parts = [*LINT_TOOLS.pins, *unit.flags, *(f"{file} {digest_of(file)}" for file in files)]
    # Without the checkout's own path, so that a fresh clone finds the same results.
    return hashlib.sha256("\n".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def is_clean(clang_tidy: Path, unit: Unit, inputs: list[Path]) -> bool:
    marker = CLEAN_RESULTS / cache_key(unit, inputs)
    if marker.exists():
        return True
    # The build's flags are GCC's, and the build itself reports compiler warnings.
    command: list[str | Path] = [clang_tidy, "--quiet", unit.source, "--", "-w"]
    command += [*unit.flags, *unit.clang_flags]
    result = subprocess.run(command, cwd=unit.folder, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        marker.touch()
        return True
    noise = re.compile(r"^\d+ warnings? generated\.\n", re.MULTILINE)
    print(result.stdout + noise.sub("", result.stderr), end="", flush=True)
    return False


def check(clang_tidy: Path, build: Path, files: list[Path]) -> int:
    """Checks sources directly, and each header through the sources that include it."""
    CLEAN_RESULTS.mkdir(parents=True, exist_ok=True)
    units = units_of(build) + cuda_units(build, files)
    wanted = set(files)
    with ThreadPoolExecutor(CORES) as pool:
        inputs = dict(zip((unit.source for unit in units), pool.map(inputs_of, units), strict=True))
        chosen = [unit for unit in units if unit.source in wanted]
        unseen = wanted.difference(*(inputs[unit.source] for unit in chosen))
        for unit in units:
            if not unseen.isdisjoint(inputs[unit.source]):
                chosen.append(unit)
                unseen.difference_update(inputs[unit.source])
        results = list(pool.map(lambda u: is_clean(clang_tidy, u, inputs[u.source]), chosen))
    if unseen:
        names = " ".join(sorted(str(file.relative_to(ROOT)) for file in unseen))
        say(f"not in the compilation database, so clang-tidy did not see: {names}")
    return results.count(False)
