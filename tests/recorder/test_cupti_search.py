"""Which CUPTI is used. Each place gets a release of its own, which the recording then names."""

import sys
from pathlib import Path

import pytest

from tests.support.jobs import only_warning

pytestmark = pytest.mark.simulator

VERSIONS = {"12.1": 18, "12.9": 28, "13.0": 130001, "13.2": 130202}
PLACES = ["mapped", "named", "python", "loader", "toolkit"]
START_CUDA = """
import ctypes, os
if "MAPPED" in os.environ:
    ctypes.CDLL(os.environ["MAPPED"])
print(ctypes.CDLL("libcuda.so.1").cuInit(0))
"""


@pytest.fixture
def driver_only(tape, host, build, tmp_path):
    """The simulator's driver with no CUPTI beside it."""
    folder = tmp_path / "driver"
    folder.mkdir()
    (folder / "libcuda.so.1").symlink_to(build.simulator / "libcuda.so.1")
    unset = dict.fromkeys(
        ["LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"]
    )
    return tape.with_environment(host.with_variables(HOME=tmp_path, **unset).with_libraries(folder))


def with_cupti_in(tape, place, release):
    library = next((tape.build.simulator / f"cupti-{release}").glob("libcupti.so.1?"))
    root = tape.folder.with_name(place)
    package = "cu13" if release.startswith("13") else "cuda_cupti"
    inside = {"python": f"lib/python3.12/site-packages/nvidia/{package}/lib", "toolkit": "lib64"}
    link = root / inside.get(place, "") / library.name
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(library)
    if place == "loader":
        return tape.with_environment(tape.untraced.with_libraries(root))
    variables = {
        "mapped": {"MAPPED": link},
        "named": {"GPUTAPE_CUPTI": link},
        "python": {"VIRTUAL_ENV": root},
        "toolkit": {"CUDA_HOME": root},
    }
    return tape.with_variables(**variables[place])


def version_used(tape, python=Path(sys.executable)):
    assert tape.record(python, "-c", START_CUDA) == ""
    return tape.process()["cupti_version"]


def need_no_system_cupti_12(bare):
    found = bare.run("/sbin/ldconfig", "-p").stdout
    if "libcupti.so.12" in found or list(Path("/usr/local/cuda").glob("**/libcupti.so.12")):
        pytest.skip("this machine has a CUPTI 12 of its own")


@pytest.mark.parametrize("first", PLACES)
def test_order(driver_only, bare, first):
    if first == "toolkit":
        need_no_system_cupti_12(bare)
    tape = driver_only.with_variables(CUDASIM_DRIVER_VERSION=12090)
    for place in PLACES[PLACES.index(first) :]:
        tape = with_cupti_in(tape, place, "12.1" if place == first else "12.9")
    assert version_used(tape) == VERSIONS["12.1"]


@pytest.mark.parametrize(("driver", "release"), [(13020, "13.2"), (12090, "12.9")])
def test_the_newest_that_the_driver_can_run(driver_only, driver, release):
    tape = with_cupti_in(with_cupti_in(driver_only, "python", "12.9"), "python", "13.2")
    assert version_used(tape.with_variables(CUDASIM_DRIVER_VERSION=driver)) == VERSIONS[release]


def test_an_environment_that_was_not_activated(driver_only, tmp_path):
    with_cupti_in(driver_only, "python", "13.2")
    python = tmp_path / "python" / "bin" / "python"
    python.parent.mkdir()
    python.symlink_to(Path(sys.executable).resolve())
    assert version_used(driver_only, python) == VERSIONS["13.2"]


def test_no_cupti(driver_only, bare):
    need_no_system_cupti_12(bare)
    tape = driver_only.with_variables(CUDASIM_DRIVER_VERSION=12090)
    said = tape.record(Path(sys.executable), "-c", START_CUDA)
    assert "pip install nvidia-cuda-cupti-cu12" in only_warning(said)
    assert not tape.folder.exists()
