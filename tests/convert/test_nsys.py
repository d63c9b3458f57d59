"""SQLite exports of Nsight Systems."""

import json
import sqlite3
import sys
from collections import Counter

import pytest

from tests.support import traces
from tests.support.nsys import EPOCH, unpacked, write_export

# Kernels, copies, memsets, calls, NVTX ranges, and the kernels' nanoseconds.
REAL = {
    "pytorch-2gpu-nccl": (4010, 1020, 269, 7466, 19_118, 535_200_650),
    "h100-2gpu-queue-full": (3442, 904, 22, 5796, 16_782, 44_829_522),
    "h100-pytorch-training": (25_378, 426, 12, 28_462, 2, 92_349_154),
    "rtx2080ti-tensorrt": (15_194, 348, 76, 19_705, 25_629, 13_917_399_057),
    "rtx3060-whole-graphs": (3, 1, 0, 33, 0, 3840),
    "a100-mpi-2022-schema": (5, 15, 0, 57, 22, 88_573_480),
    "a5000-metrics-only": (0, 0, 0, 0, 0, 0),
}


@pytest.fixture
def real(shared, tmp_path):
    return lambda name: unpacked(shared, name, tmp_path)


@pytest.mark.parametrize("name", REAL)
def test_real_exports_give_their_counts_and_a_sound_trace(gputape, bare, shared, real, name):
    trace = traces.convert(gputape, real(name))
    groups = [
        ["kernel"],
        ["gpu_memcpy"],
        ["gpu_memset"],
        ["cuda_runtime", "cuda_driver"],
        ["user_annotation"],
    ]
    counts = [len(trace.slices(*categories)) for categories in groups]
    assert (*counts, sum(e["dur"] for e in trace.slices("kernel")) * 1000) == REAL[name]
    bare.run(sys.executable, shared / "tools/check_trace.py", trace.path)
    assert "(blanked)" not in trace.path.read_text()


def test_real_graphs_metrics_and_waits(gputape, real):
    assert len(traces.convert(gputape, real("rtx3060-whole-graphs")).slices("cuda_graph")) == 2
    [metrics] = traces.processes(gputape, real("a5000-metrics-only"))
    assert (metrics["counts"]["counter"], len(metrics["devices"])) == (134_299, 2)
    # This exporter calls a stream's sync a wait for an event.
    waits = traces.convert(gputape, real("h100-pytorch-training")).names("cuda_sync")
    assert set(waits) == {"Stream Sync", "Context Sync"}


def test_real_ranges_get_the_kernels_that_sql_gives_them(gputape, real):
    path = real("pytorch-2gpu-nccl")
    query = """
        SELECT count(*), sum(k.end - k.start) FROM CUPTI_ACTIVITY_KIND_KERNEL k
        JOIN CUPTI_ACTIVITY_KIND_RUNTIME r
          ON r.correlationId = k.correlationId AND r.globalTid >> 24 = k.globalPid >> 24
        WHERE EXISTS (SELECT 1 FROM ranges n
                      WHERE n.globalTid = r.globalTid AND n.start <= r.start AND r.end <= n.end)"""
    with sqlite3.connect(path) as database:
        database.execute(
            "CREATE TEMP TABLE ranges AS SELECT * FROM NVTX_EVENTS WHERE text LIKE 'aten::mul,%'"
        )
        expected = database.execute(query).fetchone()
    answer = json.loads(gputape("summary", path, "--by", "range", "--json").stdout)
    found = [row for p in answer["processes"] for row in p["rows"] if row["name"] == "aten::mul"]
    assert (sum(row["count"] for row in found), sum(row["gpu_ns"] for row in found)) == expected
    assert max(len(process["rows"]) for process in answer["processes"]) < 300


def test_processes_whose_ids_clash_are_kept_apart(gputape, tmp_path):
    path = write_export(tmp_path / "no extension", ranges=10, pids=(100, 200))
    trace = traces.convert(gputape, path)
    assert Counter(launch["pid"] for launch, _ in trace.launches()) == {100: 10, 200: 10}
    assert trace.top["baseTimeNanoseconds"] == EPOCH - 1000
    assert "swordfish" not in trace.path.read_text() + str(traces.processes(gputape, path))
    for process in json.loads(gputape("summary", path, "--by", "range", "--json").stdout)[
        "processes"
    ]:
        [row] = process["rows"]
        assert (row["name"], row["calls"], row["count"], row["gpu_ns"]) == (
            "aten::mm",
            10,
            10,
            20_000,
        )


def test_the_unit_of_a_metric_stays_text(gputape, tmp_path):
    path = write_export(tmp_path / "metrics.sqlite", ranges=1)
    database = sqlite3.connect(path)
    database.executescript(r"""
        CREATE TABLE TARGET_INFO_GPU_METRICS (typeId, metricId, metricName);
        INSERT INTO TARGET_INFO_GPU_METRICS VALUES (0, 1, 'Reads [a"b\]');
        CREATE TABLE GPU_METRICS (typeId, metricId, timestamp, value);
        INSERT INTO GPU_METRICS VALUES (0, 1, 10, 7);""")
    database.close()
    events = json.loads(gputape("convert", path, "-o", "-").stdout)["traceEvents"]
    assert {'a"b\\': 7} in [event["args"] for event in events if event["ph"] == "C"]


def test_a_damaged_or_foreign_database_gets_a_clear_error(gputape, tmp_path):
    whole = write_export(tmp_path / "whole.sqlite", ranges=2000).read_bytes()
    (tmp_path / "cut.sqlite").write_bytes(whole[: len(whole) // 2])
    assert "copy or export it again" in gputape("summary", "cut.sqlite", status=1).stderr
    with sqlite3.connect(tmp_path / "other.db") as database:
        database.execute("CREATE TABLE users (name)")
    assert "no export of Nsight Systems" in gputape("summary", "other.db", status=1).stderr
    with sqlite3.connect(tmp_path / "whole.sqlite") as database:
        database.execute("ALTER TABLE NVTX_EVENTS RENAME COLUMN eventType TO kind")
    assert "no column eventType" in gputape("summary", "whole.sqlite", status=1).stderr


def test_a_report_is_exported_by_nsys_or_the_user_is_told_how(bare, build, tmp_path):
    (tmp_path / "my run.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report 2026")
    without = bare.with_variables(PATH=tmp_path)
    command = (build.gputape, "summary", "my run.nsys-rep")
    assert "nsys export -t sqlite 'my run.nsys-rep'" in without.run(*command, status=1).stderr
    write_export(tmp_path / "made", ranges=3)
    (tmp_path / "nsys").write_text('#!/bin/sh\necho progress; [ -f "$6" ] && /bin/cp made "$5"\n')
    (tmp_path / "nsys").chmod(0o755)
    assert json.loads(without.run(*command, "--json").stdout)["processes"][0]["busy_ns"] == 6000


@pytest.mark.parametrize(
    ("name", "count"),
    [("h100-2gpu-queue-full", 0), ("pytorch-2gpu-nccl", 0), ("a100-mpi-2022-schema", 5)],
)
def test_iterations_are_steps_and_layers_are_not(name, count, real, gputape):
    for process in json.loads(gputape("summary", real(name), "--json").stdout)["processes"]:
        assert sum(steps["count"] for steps in process["steps"]) == (
            count if process["gpus"] else 0
        )


def test_wait_is_for_the_latest_record_of_its_event_though_that_has_no_call(gputape, tmp_path):
    path = write_export(tmp_path / "events.sqlite", 1)
    process = (1 << 48) | 100 << 24
    with sqlite3.connect(path) as database:
        database.executescript(f"""
            INSERT INTO StringIds VALUES (5, 'cudaEventRecord'), (6, 'cudaEventSynchronize'),
                (7, 'cudaDeviceSynchronize');
            INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES
                (10000, 11000, 0, {process | 100}, 2, 5), (12000, 50000, 0, {process | 101}, 3, 7),
                (20000, 21000, 0, {process | 100}, 5, 6);
            CREATE TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT
                (globalPid, correlationId, contextId, streamId, eventId);
            INSERT INTO CUPTI_ACTIVITY_KIND_CUDA_EVENT VALUES
                ({process}, 2, 1, 7, 9), ({process}, 4, 1, 8, 9);
            CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION
                (globalPid, correlationId, contextId, streamId, eventId, start, end);
            INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION VALUES
                ({process}, 5, 1, 4294967295, 9, 20100, 20900);
        """)
    events = json.loads(gputape("convert", path, "-o", "-").stdout)["traceEvents"]
    [wait] = [event["args"] for event in events if event.get("cat") == "cuda_sync"]
    assert (wait["wait_on_stream"], wait["wait_on_cuda_event_record_corr_id"]) == (8, 4)
