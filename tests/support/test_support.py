"""The fixtures themselves: a check that could not fail would make other tests pass for nothing."""

import json
import sys

import pytest

from scripts import downloads
from tests.support.environment import Environment, clean_variables


def write_trace(path, events):
    path.write_text(json.dumps({"distributedInfo": {"rank": 0}, "traceEvents": events}))
    return path


def span(name, ts, dur, cat="kernel", **args):
    return dict(ph="X", cat=cat, name=name, pid=1, tid=7, ts=ts, dur=dur, args=args)


def test_settings_and_ranks_are_not_inherited(monkeypatch, tmp_path):
    names = {"GPUTAPE_TRACE", "RANK", "SLURM_JOB_ID", "OMPI_COMM_WORLD_RANK"}
    for name in (*names, "KEPT"):
        monkeypatch.setenv(name, "1")
    lines = Environment(clean_variables(), tmp_path).run("env").stdout.splitlines()
    assert {line.partition("=")[0] for line in lines} & {*names, "KEPT"} == {"KEPT"}


def test_an_unexpected_exit_status_fails(bare):
    bare.run("sh", "-c", "exit 3", status=3)
    with pytest.raises(AssertionError, match="exit status 3, not 0"):
        bare.run("sh", "-c", "exit 3")


def test_perfetto_answers_and_reports_errors(perfetto, tmp_path):
    count = 60_000  # More rows than fit in one reply.
    trace = write_trace(tmp_path / "t.json", [span(f"k{i}", 2 * i, 1.5) for i in range(count)])
    slices, nothing, mixed = perfetto.query(
        trace,
        "select name, dur from slice order by ts",
        "select id from flow",
        "select -1, 0.5, null",
    )
    assert slices == [(f"k{i}", 1500) for i in range(count)]
    assert nothing == []
    assert mixed == [(-1, 0.5, None)]
    with pytest.raises(AssertionError, match="no such table"):
        perfetto.query(write_trace(trace, [span("k", 0, 1)]), "select * from absent")


def test_temporal_breakdown(temporal_breakdown, tmp_path):
    events = [
        span("cudaLaunchKernel", 0, 5, cat="cuda_runtime", correlation=1),
        span("first", 10, 10, stream=7, correlation=1),
        span("second", 50, 20, stream=7, correlation=2),
    ]
    (row,) = temporal_breakdown(write_trace(tmp_path / "t.json", events))
    assert (row["compute_time(us)"], row["idle_time(us)"]) == (30, 30)


@pytest.mark.parametrize("version", downloads.CUPTIS)
def test_each_cupti_has_the_version_in_its_name(version, real_cupti, bare, tools):
    driver = tools.folder(downloads.DRIVERS["595"]) / "cuda-compat"
    code = (
        "import ctypes, sys; version = ctypes.c_uint32();"
        "ctypes.CDLL(sys.argv[1]).cuptiGetVersion(ctypes.byref(version)); print(version.value)"
    )
    result = bare.with_libraries(driver).run(sys.executable, "-c", code, real_cupti(version))
    number = int(result.stdout)
    assert {18: "12.1", 28: "12.9"}.get(
        number, f"{number // 10000}.{number // 100 % 100}"
    ) == version
