"""Runs the end-to-end tests for `meson test`, with whatever is installed already."""

import importlib.util
import sys

from scripts.common import run
from scripts.downloads import TEST_TOOLS

SKIPPED = 77  # Meson's exit status for a skipped test.


def main() -> int:
    if TEST_TOOLS.is_installed():
        return run(TEST_TOOLS.python, "-m", "pytest", check=False)
    if importlib.util.find_spec("pytest"):
        return run(sys.executable, "-m", "pytest", check=False)
    print("pytest is not installed; ./dev test installs it")
    return SKIPPED


if __name__ == "__main__":
    sys.exit(main())
