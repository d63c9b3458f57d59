"""./dev demo: traces an example, converts the recording and says where to open it."""

import argparse
import os
import shlex
import shutil
from pathlib import Path

from scripts import toolkit
from scripts.build import build
from scripts.common import ROOT, run
from scripts.gpu import describe_gpu


def show_and_run(*command: str | Path, env: dict[str, str] | None = None) -> None:
    words = [str(word.relative_to(ROOT)) if isinstance(word, Path) else word for word in command]
    print(f"\n$ {shlex.join(words)}", flush=True)
    run(*words, env=env)


def main(arguments: list[str]) -> int:
    argparse.ArgumentParser(prog="./dev demo", description=__doc__).parse_args(arguments)
    folder = build()
    gputape = folder / "tools" / "gputape"
    recording = folder / "demo" / "recording"
    trace = folder / "demo" / "trace.json.gz"
    shutil.rmtree(folder / "demo", ignore_errors=True)
    recording.parent.mkdir()

    simulated = describe_gpu() is None
    libraries = os.environ.get("LD_LIBRARY_PATH", "")
    if simulated:
        print("\nThere is no GPU here, so the example runs on the simulator in tests/simulator.")
        simulator = str(folder / "tests" / "simulator")
        variables = {"LD_LIBRARY_PATH": f"{simulator}:{libraries}".rstrip(":")}
    else:
        # Lets gputape find CUPTI when the toolkit came from wheels.
        variables = {"CUDA_HOME": str(toolkit.find_or_install().home)}

    example = folder / "examples" / "pipeline"
    show_and_run(gputape, "run", "--quiet", "-o", recording, "--", example, env=variables)
    show_and_run(gputape, "info", recording)
    show_and_run(gputape, "convert", recording, "-o", trace)
    print(f"\nOpen {trace} in https://ui.perfetto.dev")
    if simulated:
        print("Its GPU times are simulated.")
    return 0
