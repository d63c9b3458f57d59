"""./dev build: configures a build folder when that is needed, and compiles."""

import argparse
import functools
import json
import shutil
from pathlib import Path

from scripts import toolkit
from scripts.common import ROOT, output_of, run, say
from scripts.downloads import MESON

DEFAULT_FOLDER = ROOT / "build"


@functools.cache
def meson() -> Path:
    """The machine's own Meson, so that plain `meson` commands work in our build folders too."""
    found = shutil.which("meson")
    if found and not output_of(found, "--version").startswith("0."):
        return Path(found)
    return MESON.install() / "bin" / "meson"


def configured_options(folder: Path) -> dict[str, object]:
    path = folder / "meson-info" / "intro-buildoptions.json"
    return {option["name"]: option["value"] for option in json.loads(path.read_text())}


def outputs_of(folder: Path) -> list[Path]:
    targets = json.loads((folder / "meson-info" / "intro-targets.json").read_text())
    return [Path(name) for target in targets for name in target["filename"]]


def configure(folder: Path = DEFAULT_FOLDER, *options: str) -> None:
    home = str(toolkit.find_or_install().home)
    if not (folder / "build.ninja").exists():
        run(meson(), "setup", folder, f"-Dtoolkit={home}", *options)
    elif configured_options(folder).get("toolkit") not in (home, "", None):
        run(meson(), "setup", "--reconfigure", folder, f"-Dtoolkit={home}")


def build(folder: Path = DEFAULT_FOLDER, *options: str) -> Path:
    configure(folder, *options)
    run("ninja", "-C", folder)
    return folder


def main(arguments: list[str]) -> int:
    argparse.ArgumentParser(prog="./dev build", description=__doc__).parse_args(arguments)
    build()
    say("built build/inject/libtrace.so and build/tools/gputape")
    return 0
