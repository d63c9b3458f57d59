"""Fixtures of the end-to-end tests. A test reads like this:

def test_kernels_are_recorded(cuda, libtrace, build, gputape, tmp_path):
    traced = cuda.with_preload(libtrace).with_variables(GPUTAPE_OUTPUT=tmp_path / "run")
    traced.run(build.example("pipeline"))
    assert "kernel" in gputape("info", tmp_path / "run").stdout
"""

import functools
import importlib.util
import json
import shutil
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import pytest

from scripts import downloads
from scripts.common import ROOT
from scripts.installers import Download
from scripts.simulated_python import UnfitTorchError, compiler_variables, simulated_python
from tests.support.build_folder import BuildFolder
from tests.support.data_tools import DataTools
from tests.support.environment import Environment, clean_variables
from tests.support.jobs import Tape
from tests.support.perfetto_sql import Perfetto
from tests.support.torch_jobs import TorchTape


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--gpu", action="store_true", help="use the real GPU, not the simulator")
    parser.addoption("--matrix", action="store_true", help="use three Pythons and PyTorches")
    parser.addoption("--packages", action="store_true", help="build and try the wheels too")
    parser.addoption("--services", action="store_true", help="start an S3 server and Spark too")
    parser.addoption("--arm", action="store_true", help="the build is for aarch64, under qemu")
    parser.addoption("--require-tools", action="store_true", help="fail if a tool is missing")


def pytest_configure() -> None:
    # A background job and nohup ignore these, and the programs that we signal would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if metafunc.config.getoption("--matrix") and "torch_python" in metafunc.fixturenames:
        if metafunc.definition.get_closest_marker("pinned_torch"):
            return
        needs_cuda = (
            "cuda_python" in metafunc.fixturenames
            or metafunc.definition.get_closest_marker("cuda_torch")
        )
        names = [
            name
            for name, environment in downloads.TORCH_MATRIX.items()
            if not needs_cuda or isinstance(environment, downloads.PipTorch)
        ]
        metafunc.parametrize("torch_python", names, indirect=True, scope="session")


@pytest.hookimpl(tryfirst=True)  # Before -m selects by marker.
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Function]) -> None:
    unmet = "simulator" if config.getoption("--gpu") else "gpu"
    for item in items:
        if "cuda" in item.fixturenames:
            item.add_marker("cuda")
        if "cuda_python" in item.fixturenames:
            item.add_marker("cuda_torch")
        if item.get_closest_marker("packages") and not config.getoption("--packages"):
            item.add_marker(pytest.mark.skip(reason="builds a wheel; ask with --packages"))
        if item.get_closest_marker("services") and not config.getoption("--services"):
            item.add_marker(pytest.mark.skip(reason="starts a service; ask with --services"))
        if (marker := item.get_closest_marker("no_qemu")) and config.getoption("--arm"):
            item.add_marker(pytest.mark.skip(reason=marker.args[0]))
        if item.get_closest_marker(unmet):
            item.add_marker(pytest.mark.skip(reason=f"needs the {unmet}"))


class Tools:
    """What ./dev test installs. A missing one skips the test, or fails it under ./dev test."""

    def __init__(self, required: bool) -> None:
        self._required = required

    def missing(self, name: str) -> NoReturn:
        stop = pytest.fail if self._required else pytest.skip
        stop(f"{name} is not installed; ./dev test installs it")

    def folder(self, download: Download) -> Path:
        return download.folder if download.is_installed() else self.missing(download.name)

    def need_module(self, name: str) -> None:
        if importlib.util.find_spec(name) is None:
            self.missing(name)


@pytest.fixture(scope="session")
def tools(pytestconfig: pytest.Config) -> Tools:
    return Tools(pytestconfig.getoption("--require-tools"))


@pytest.fixture(scope="session")
def build() -> BuildFolder:
    """The build under test: GPUTAPE_BUILD, or build/."""
    folder = BuildFolder()
    if not folder.folder.exists():
        pytest.exit(f"{folder.folder} is missing: run ./dev build", pytest.ExitCode.USAGE_ERROR)
    return folder


@pytest.fixture(scope="session")
def libtrace(build: BuildFolder) -> Path:
    return build.libtrace


@pytest.fixture(scope="session")
def on_gpu(pytestconfig: pytest.Config) -> bool:
    """Whether `cuda` is the real GPU."""
    return bool(pytestconfig.getoption("--gpu"))


@pytest.fixture
def bare(tmp_path: Path) -> Environment:
    """This machine with no sanitizer runtime preloaded: for programs that load none of ours."""
    return Environment(clean_variables(), tmp_path)


@pytest.fixture
def host(build: BuildFolder, tmp_path: Path) -> Environment:
    """This machine, with whatever CUDA it has, working in tmp_path. It can load libtrace.so."""
    return build.host_environment(tmp_path)


@pytest.fixture
def cuda(build: BuildFolder, host: Environment, on_gpu: bool) -> Environment:
    """Where CUDA programs run: the simulator, or with --gpu the real GPU."""
    return host if on_gpu else host.with_libraries(build.simulator)


@pytest.fixture
def gputape(build: BuildFolder, bare: Environment) -> Callable[..., Any]:
    """gputape("info", folder, status=0). To trace, use cuda.run(build.gputape, "run", ...)."""
    strict = bare.with_variables(UBSAN_OPTIONS="halt_on_error=1:print_stacktrace=1")
    return functools.partial(strict.run, build.gputape)


@pytest.fixture
def data_tools(tools: Tools, build: BuildFolder, bare: Environment) -> DataTools:
    """The command and the Python module, with DuckDB, pandas, Polars, pyarrow and s3fs."""
    return DataTools.of(bare, build, tools.folder(downloads.DATA_TOOLS) / "bin" / "python")


@pytest.fixture
def real_driver(tools: Tools, host: Environment) -> Callable[[str], Environment]:
    """real_driver("595" or "575"): NVIDIA's driver, which sees no device even if there is one."""

    def environment(version: str) -> Environment:
        folder = tools.folder(downloads.DRIVERS[version]) / "cuda-compat"
        return host.with_libraries(folder).with_variables(CUDA_VISIBLE_DEVICES="")

    return environment


@pytest.fixture(scope="session")
def real_cupti(tools: Tools) -> Callable[[str], Path]:
    """real_cupti("12.1", "12.9", "13.2" or "13.5"): the library. Its headers are in ../include."""

    def library(version: str) -> Path:
        return next(tools.folder(downloads.CUPTIS[version]).glob("nvidia/*/lib/libcupti.so.*"))

    return library


@pytest.fixture(scope="session")
def torch_python(request: pytest.FixtureRequest, tools: Tools, on_gpu: bool) -> Path:
    """A Python with pip's CUDA build of PyTorch. On a GPU, the machine's own comes first."""
    if hasattr(request, "param"):
        return tools.folder(downloads.TORCH_MATRIX[request.param]) / "bin" / "python"
    if (on_gpu or not downloads.TORCH.is_installed()) and importlib.util.find_spec("torch"):
        return Path(sys.executable)
    return tools.folder(downloads.TORCH) / "bin" / "python"


@pytest.fixture
def tape(
    cuda: Environment, build: BuildFolder, gputape: Callable[..., Any], tmp_path: Path
) -> Tape:
    return Tape(cuda, build, gputape, tmp_path / "run")


@pytest.fixture
def host_tape(
    host: Environment, build: BuildFolder, gputape: Callable[..., Any], tmp_path: Path
) -> Tape:
    """For programs that need no GPU."""
    return Tape(host, build, gputape, tmp_path / "run")


@pytest.fixture
def unsanitized(build: BuildFolder) -> None:
    if build.sanitizer_runtime is not None:
        pytest.skip("a sanitizer changes what this measures")


@pytest.fixture(autouse=True)
def _skip_what_tsan_cannot_run(request: pytest.FixtureRequest) -> None:
    if marker := request.node.get_closest_marker("no_tsan"):
        runtime = request.getfixturevalue("build").sanitizer_runtime
        if runtime is not None and runtime.name.startswith("libtsan"):
            pytest.skip(marker.args[0])


@pytest.fixture(scope="session")
def cuda_python(torch_python: Path, build: BuildFolder, on_gpu: bool) -> Path:
    """A Python whose PyTorch runs where `cuda` does."""
    try:
        return (
            torch_python
            if on_gpu
            else simulated_python(torch_python, build.simulator, build.folder)
        )
    except UnfitTorchError as error:
        pytest.skip(str(error))


@pytest.fixture
def torch_tape(tape: Tape, cuda_python: Path, build: BuildFolder, on_gpu: bool) -> TorchTape:
    """For the CUDA scripts in tests/pytorch/scripts."""
    variables = {} if on_gpu else compiler_variables(cuda_python, build.simulator)
    return TorchTape.of(tape.with_variables(**variables), cuda_python)


@pytest.fixture
def cpu_torch_tape(host_tape: Tape, torch_python: Path) -> TorchTape:
    """For scripts that need no GPU, and so run on every PyTorch of --matrix."""
    return TorchTape.of(host_tape, torch_python)


@pytest.fixture(scope="session", params=downloads.PERFETTOS)
def perfetto(request: pytest.FixtureRequest, tools: Tools) -> Perfetto:
    """perfetto.query(trace, "SQL", ...). The test runs once for each version of Perfetto."""
    tools.need_module("perfetto")
    node = downloads.system_node() or tools.folder(downloads.NODE) / "bin" / "node"
    return Perfetto(node, tools.folder(downloads.PERFETTOS[request.param]))


@pytest.fixture
def browser(tools: Tools) -> Iterator[Any]:
    tools.need_module("playwright")
    from playwright.sync_api import sync_playwright

    chromium = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or pytest.skip("there is no Chromium")
    )
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium)
        yield launched
        launched.close()


@pytest.fixture
def temporal_breakdown(tools: Tools, bare: Environment) -> Callable[..., list[dict[str, float]]]:
    """temporal_breakdown(trace, ...): HolisticTraceAnalysis's, a row for each rank."""
    tools.need_module("hta")

    def breakdown(*traces: Path, round_to_microseconds: bool = True) -> list[dict[str, float]]:
        output = bare.folder / "temporal_breakdown.json"
        script = ROOT / "tests" / "support" / "hta_breakdown.py"
        hta = bare.with_variables(HTA_DISABLE_NS_ROUNDING=int(not round_to_microseconds))
        hta.run(sys.executable, script, output, *traces)
        return list(json.loads(output.read_text()))

    return breakdown


@pytest.fixture(scope="session")
def shared() -> Path:
    """../shared, which holds real traces that are not ours to distribute."""
    folder = ROOT.parent / "shared"
    if not (folder / "traces").is_dir():
        pytest.skip(f"there are no real traces in {folder / 'traces'}")
    return folder


@pytest.fixture
def replay(build: BuildFolder, host: Environment, tmp_path: Path) -> Callable[..., Path]:
    """replay(trace, "--records", N): the recording of a Kineto trace played through CUPTI."""

    def recording(trace: Path, *player_options: Any, options: Any = (), **variables: Any) -> Path:
        folder, script = tmp_path / "replayed", tmp_path / "script"
        host.run(sys.executable, ROOT / "tests/simulator/replay.py", trace, "-o", script)
        run = (build.gputape, "run", "-o", folder, "--trace", "+api-all", *options, "--")
        # The player does not wait for an encoder that a crowded machine holds up.
        variables = {"GPUTAPE_MEMORY_LIMIT": "2GB"} | variables
        simulator = host.with_libraries(build.simulator).with_variables(**variables)
        simulator.run(*run, build.simulator / "replay", script, *player_options)
        return folder

    return recording
