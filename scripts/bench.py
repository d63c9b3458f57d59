"""./dev bench: builds, then runs the benchmarks with the arguments given."""

from scripts.build import build
from scripts.common import run
from scripts.downloads import TEST_TOOLS


def main(arguments: list[str]) -> int:
    TEST_TOOLS.install()
    variables = {"GPUTAPE_BUILD": str(build())}
    return run(TEST_TOOLS.python, "-m", "tests.bench.run", *arguments, env=variables, check=False)
