"""A real S3 server, on loopback."""

import json
import os
import signal
import subprocess
import time

import pytest

from scripts.common import ROOT
from tests.support import traces
from tests.support.jobs import ObedientJob, wait_until
from tests.support.s3_server import SECRET

pytestmark = [pytest.mark.services, pytest.mark.usefixtures("unsanitized")]


def test_outputs_go_to_a_bucket_and_inputs_come_from_it(s3, ranks, summary):
    gputape = s3.client.gputape
    said = gputape("convert", ranks, "-o", "s3://bucket/a b/[1]*.json.gz").stderr
    assert "wrote s3://bucket/a b/[1]*.json.gz (" in said
    gputape("convert", ranks, "--per-rank", "-o", "s3://bucket/each/")
    gputape("convert", ranks, "--format", "parquet", "-o", "s3://bucket/tables")
    gputape("report", "s3://bucket/each", "-o", "s3://bucket/report.html")
    gputape("import", "s3://bucket/each", "-o", "tape")
    gputape("upload", "tape", "s3://bucket/tape")
    busy = [process["busy_ns"] for process in summary(ranks)["processes"]]
    for url in ("a b/[1]*.json.gz", "tape"):
        answer = json.loads(gputape("summary", f"s3://bucket/{url}", "--json").stdout)
        assert [process["busy_ns"] for process in answer["processes"]] == busy
    assert s3.client.sql("s3://bucket/tape", "SELECT count(*) FROM kernels") == [(24,)]
    assert s3.client.python("""
        import pandas, s3fs
        store = s3fs.S3FileSystem()
        result = [
            len(pandas.read_parquet("bucket/tables/kernels", filesystem=store)),
            b"gemm" in store.cat("bucket/report.html"),
            len(gputape.open("s3://bucket/each").table("kernels", ranks=1).to_pandas()),
        ]""") == [24, True, 12]

    assert (
        "there is nothing at s3://bucket/ta" in gputape("info", "s3://bucket/ta", status=1).stderr
    )
    wrong = s3.client.with_variables(AWS_SECRET_ACCESS_KEY="swordfish")
    said = wrong.gputape("convert", ranks, "-o", "s3://bucket/t.json", status=1).stderr
    said += gputape("summary", "s3://key:swordfish@bucket/tape", status=2).stderr
    assert ("cannot write s3://bucket/t.json" in said, "swordfish" in said) == (True, False), said


def test_every_folder_of_a_process_is_uploaded(s3):
    gputape = s3.client.gputape
    gputape("import", ROOT / "tests/analysis/cases/two-cycles", "-o", "tape")
    gputape("upload", "tape", "s3://bucket/cycles")
    answer = json.loads(gputape("summary", "s3://bucket/cycles", "--json").stdout)
    assert [process["steps"][0]["count"] for process in answer["processes"]] == [2, 2]


@pytest.mark.simulator
def test_an_outage_loses_nothing_and_nor_does_a_kill(s3, build, tmp_path):
    """OUTAGE_SECONDS makes the outage longer than it takes for segments to pile up."""
    environment = s3.client.environment.with_libraries(build.simulator)
    small = ("--segment-size", "40KB", "--keep-size", "160KB", "--flush-interval", "50ms")
    command = (build.gputape, "run", "-o", "run", "--upload", "s3://bucket/run", *small, "--")
    launched = 0

    def launch_until(condition):
        def has_come():
            nonlocal launched
            job.do("launch", 2000)
            launched += 2000
            time.sleep(0.2)
            return condition()

        wait_until(has_come, timeout=300)

    def files(pattern):
        return list(tmp_path.glob(f"run/*/{pattern}"))

    with environment.start(
        *command, build.program("scenarios"), "obey", stdin=subprocess.PIPE
    ) as run:
        job = ObedientJob(run)
        launch_until(lambda: files("*.tape") and not files("000000.tape"))
        s3.stop()
        end = time.monotonic() + float(os.environ.get("OUTAGE_SECONDS", 0))
        launch_until(lambda: len(files("*.waiting")) >= 8)
        while time.monotonic() < end:
            launch_until(lambda: time.sleep(4) is None)
        s3.start()
        job.do("sync", 0)
        s3.client.gputape("ctl", "run", "snapshot", "-o", "flushed.json", "--timeout", "60s")
        [process] = traces.processes(s3.client.gputape, "run")
        os.kill(process["pid"], signal.SIGKILL)
        said = run.communicate(timeout=300)[1]
    assert run.returncode == -signal.SIGKILL
    assert "not whole" not in said
    [arrived] = traces.processes(s3.client.gputape, "s3://bucket/run")
    assert (arrived["pid"], arrived["counts"]["kernel"], arrived["losses"]) == (
        process["pid"],
        launched,
        {},
    )
    assert arrived["end"]["signal"] == signal.SIGKILL
    assert not any(SECRET.encode() in file.read_bytes() for file in files("*") if file.is_file())
    assert SECRET not in said


@pytest.mark.simulator
def test_a_rank_whose_runner_is_on_another_host_waits_out_an_outage(s3, tmp_path):
    segment = tmp_path / f"node-7-{os.getpid()}-20261231-104527" / "000000.tape"
    segment.parent.mkdir()
    segment.write_text("records")
    segment.with_suffix(".tape.waiting").touch()
    s3.stop()
    script = "import sys; from gputape._upload import *; upload_segment(*sys.argv[1:])"
    command = (s3.client.interpreter, "-c", script, "s3://bucket/run", "elsewhere", segment)
    with s3.client.environment.start(*command) as hook:
        assert "the upload is tried again" in hook.stderr.readline()
        s3.start()
        assert hook.wait(timeout=120) == 0
    assert s3.client.python("""
        import multiprocessing
        from gputape._store import sizes_under
        sizes_under("s3://bucket/run")
        with multiprocessing.get_context("fork").Pool(1) as forked:
            result = list(forked.apply(sizes_under, ["s3://bucket/run"]).values())
    """) == [7]


def test_a_store_that_refuses_costs_the_job_nothing(s3, build):
    wrong = s3.client.with_variables(AWS_SECRET_ACCESS_KEY="wrong").environment.with_libraries(
        build.simulator
    )
    command = ("run", "-o", "run", "--upload", "s3://bucket/run", "--", build.example("pipeline"))
    assert "run: gputape upload " in wrong.run(build.gputape, *command).stderr
    s3.client.gputape("upload", "run", "s3://bucket/run")
    s3.client.gputape("info", "--check", "s3://bucket/run")
