"""A short gpu-check on the simulator, so that the real one does not waste its time on a GPU."""

import json
import sys
import tarfile

import pytest

from scripts import downloads, gpu_check, toolkit
from tests.gpu_check import probes
from tests.gpu_check.main import PARTS

ONE_TEST = "test_a_kernel_takes_the_time_asked_for"


@pytest.fixture(scope="module")
def folder(build, tools, tmp_path_factory):
    if build.sanitizer_runtime:
        pytest.skip("gpu-check packs the plain build")
    packed = tmp_path_factory.mktemp("packed") / "gpu-check"
    pytest_folder = tools.folder(downloads.PORTABLE_PYTEST)
    gpu_check.pack(build.folder, packed, pytest_folder, toolkit.find().libraries)
    return packed.rename(packed.with_name("moved"))


@pytest.fixture
def check(folder, bare, tmp_path):
    def run(*arguments, python=(sys.executable, "-S"), status=0, **variables):
        # By default with -S, which hides every installed package, pytest included.
        no_gpu = bare.with_variables(CUDA_VISIBLE_DEVICES="", **variables)
        no_gpu.run(*python, folder, "--quick", "-o", "out", *arguments, status=status, timeout=600)
        return json.loads((tmp_path / "out" / "report.json").read_text())

    return run


def statuses(report):
    return {name: part["status"] for name, part in report["parts"].items()}


def test_the_folder_is_small_and_has_the_real_cudart(folder):
    assert gpu_check.size_of(folder) < gpu_check.SIZE_LIMIT
    (cudart,) = (folder / "lib").glob("libcudart.so.*")
    assert cudart.read_bytes() == (toolkit.find().libraries / cudart.name).read_bytes()


def test_every_part_runs_and_is_labelled_as_simulated(check, tmp_path):
    report = check("-k", ONE_TEST)

    expected = {name: "skipped" if "pytorch" in name else "passed" for name in PARTS}
    assert statuses(report) == expected
    assert "PyTorch is not installed" in report["parts"]["pytorch"]["notes"][0]
    text = (tmp_path / "out" / "report.txt").read_text()
    for part in report["parts"].values():
        for title, rows in part["tables"].items():
            assert f"{title} (simulated)" in text
            assert rows
            assert all(row["simulated"] for row in rows)
    rows = report["parts"]["overhead"]["tables"]["launch-bound"]
    kernels = {row["variant"]: row["kernels recorded"] for row in rows}
    assert kernels["gputape --trace kernel"] == kernels["gputape"] > 0
    assert kernels["gputape --trace api"] == 0
    with tarfile.open(tmp_path / "out" / "probes.tar.gz") as archive:
        assert archive.getmember("probes-simulated/observed/records/buffer-0.bin").size > 0
    assert len(list((tmp_path / "out").iterdir())) <= 8


@pytest.mark.cuda_torch
def test_the_pytorch_parts_run_on_the_cpu(check, torch_python):
    report = check("pytorch", "pytorch-overhead", python=[torch_python])
    assert statuses(report) == {"pytorch": "passed", "pytorch-overhead": "passed"}


def test_a_gpu_is_found_and_named(check, build):
    """Takes the path meant for a GPU, with the simulator in the place of the machine's driver."""
    cupti = build.simulator / "cupti-12.9" / "libcupti.so.12"
    arguments = ("probes", "tests", "-k", ONE_TEST, "--require-gpu", "--cupti", cupti)
    report = check(*arguments, LD_LIBRARY_PATH=build.simulator)
    machine = report["machine"]
    assert (machine["card"], machine["CUPTI"]) == ("Simulated GPU", str(cupti))
    assert machine["CUPTI version"] == 28
    # With CUDA 13's CUPTI as the reference, the buffers of threads would differ.
    assert statuses(report) == {"probes": "passed", "tests": "passed"}


def test_a_failing_part_does_not_stop_the_next(check):
    report = check("tests", "overhead", "-k", "no_test_has_this_name", status=1)
    assert statuses(report) == {"tests": "failed", "overhead": "passed"}


@pytest.mark.simulator
@pytest.mark.parametrize(
    ("switch", "question"),
    [
        ("CUDASIM_NESTED_DRIVER_RECORDS", "driver records with the id of GPU work"),
        ("CUDASIM_ZERO_TIMES_EVERY", "GPU times are on the wall clock"),
    ],
)
def test_probes_notice_a_cupti_that_behaves_otherwise(switch, question, build, cuda, tmp_path):
    program = build.folder / "tests" / "gpu_check" / "probe"
    usual = cuda.with_variables(PROBE_CUPTI=next(build.simulator.glob("libcupti.so.??")))
    other = usual.with_variables(**{switch: 1})
    rows = probes.compare(
        "records",
        probes.play("records", program, other, tmp_path / "other", timeout=60),
        probes.play("records", program, usual, tmp_path / "usual", timeout=60),
    )
    assert [row["question"] for row in rows if row["verdict"] == "DIFFERS"] == [question]


def test_a_kernel_takes_the_time_asked_for(build, cuda):
    """A lower bound, which no load on the machine can break. It also shows that CUDA works."""
    workload = build.folder / "tests" / "gpu_check" / "workload"
    result = json.loads(cuda.run(workload, 200_000, 2, "none", 0).stdout)
    assert result["elapsed_ns"] >= result["launches"] * 150_000 > 0
