"""`gputape watch` beside running jobs, with the real Prometheus and promtool."""

import json
import os
import pty
import re
import signal
import subprocess
import urllib.parse

import pytest

from scripts.common import ROOT
from tests.analysis.loops import steps_of
from tests.support import kineto, traces
from tests.support.jobs import wait_until
from tests.support.loopback import fetch, free_ports

HOSTILE = 'node"0\\\n\x1b[2J'


def samples_in(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return {
        name: float(value)
        for name, _, value in (line.rpartition(" ") for line in lines if line[0] != "#")
    }


@pytest.fixture
def watch(host, build):
    """Its server is in Python, which loads our reader, and so needs any sanitizer's runtime."""
    return lambda *words, **options: host.start(build.gputape, "watch", *words, **options)


@pytest.fixture
def finished(gputape, tmp_path):
    events = steps_of([1000] * 20)
    kineto.write(tmp_path / "t.json", events, host_name=HOSTILE, distributedInfo={"rank": 0})
    gputape("import", "t.json", "-o", "finished")
    return "finished"


def test_totals_are_the_summarys_through_new_segments_and_a_restart(
    tape, watch, gputape, prometheus_folder, bare, tmp_path
):
    metrics = tmp_path / "gputape.prom"
    job = tape.with_variables(RANK=0, GPUTAPE_FLUSH_INTERVAL="20ms", GPUTAPE_SEGMENT_SIZE="20KB")
    with watch("run", "--metrics-file", metrics, "--stay") as watching:
        assert "waiting for a job" in watching.stderr.readline()
        kernels = 0
        for _attempt in range(2):
            with job.start() as running:
                for _ in range(3):
                    running.do("steps", 50)
                    running.do("launch", 9000)
                    kernels += 9150
                    wait_until(
                        lambda n=kernels: (
                            samples_in(metrics).get('gputape_kernels_total{rank="0"}') == n
                        )
                    )
                running.finish()
        wait_until(lambda: [v for k, v in samples_in(metrics).items() if "running" in k] == [0])
    samples = samples_in(metrics)
    processes = json.loads(gputape("summary", "run", "--attempt", "all", "--json").stdout)[
        "processes"
    ]
    assert samples['gputape_gpu_busy_seconds_total{rank="0",gpu="0"}'] * 1e9 == pytest.approx(
        sum(p["busy_ns"] for p in processes), abs=1
    )
    assert samples['gputape_step_seconds_count{rank="0"}'] == 300
    assert samples['gputape_lost_records_total{rank="0"}'] == 0
    with metrics.open() as text:
        bare.run(prometheus_folder / "promtool", "check", "metrics", stdin=text)


def test_prometheus_scrapes_it_and_answers_the_dashboard(
    finished, watch, bare, prometheus_folder, tmp_path
):
    with watch(finished, "--listen", "0") as watching:
        address = re.search(r"http://(127\.0\.0\.1:\d+)/metrics", watching.stderr.readline())[1]
        assert fetch(f"http://{address}/") is None
        target = {
            "job_name": "gputape",
            "scrape_interval": "1s",
            "static_configs": [{"targets": [address]}],
        }
        (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [target]}))
        [port] = free_ports(1)

        def query(expression):
            reply = fetch(
                f"http://127.0.0.1:{port}/api/v1/query?query={urllib.parse.quote(expression)}"
            )
            return reply and json.loads(reply)["data"]["result"]

        with bare.start(
            prometheus_folder / "prometheus",
            f"--web.listen-address=127.0.0.1:{port}",
            *("--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=error"),
        ):
            wait_until(lambda: query("rate(gputape_gpu_busy_seconds_total[1m])"), timeout=180)
            assert query("gputape_gpu_busy_seconds_total")[0]["value"][1] == "0.01996"
            assert query("gputape_rank_running")[0]["metric"]["host"] == 'node"0\\\\x0a\\x1b[2J'
            dashboard = json.loads((ROOT / "examples/grafana_dashboard.json").read_text())
            described = fetch(f"http://{address}/metrics").decode()
            for target in (target for panel in dashboard["panels"] for target in panel["targets"]):
                expression = (
                    target["expr"].replace("$__rate_interval", "1m").replace("$job", "gputape")
                )
                [name] = set(re.findall(r"gputape_\w+", expression))
                assert f"# TYPE {name.removesuffix('_bucket')} " in described
                assert query(expression) or "memory" in name, expression
        watching.terminate()
        assert watching.wait(timeout=60) == -signal.SIGTERM
        wait_until(lambda: fetch(f"http://{address}/metrics") is None)


def test_a_terminal_gets_a_table_and_a_pipe_gets_lines(finished, gputape, bare, build):
    [line] = gputape("watch", finished).stdout.splitlines()
    assert re.fullmatch(
        r"\S+ rank 0: step 19, step time 1.00 ms, busy 99.8%, memory -, imported", line
    )
    ours, theirs = pty.openpty()
    with bare.with_variables(TERM="xterm").start(
        build.gputape, "watch", finished, "--stay", stdout=theirs
    ):
        shown = ""
        while shown.count("imported") < 2:
            shown += os.read(ours, 4096).decode()
    os.close(ours), os.close(theirs)
    assert re.search(
        r"process +step +step time +busy.*rank 0 +19 +1.00 ms +99.8%.*\x1b\[2F\x1b\[J", shown, re.S
    )


def test_a_slow_step_is_saved_with_its_explanation(tape, watch, tmp_path):
    job = tape.with_variables(GPUTAPE_FLUSH_INTERVAL="50ms", GPUTAPE_KEEP_TIME="60s")
    with job.start() as running, watch("run", "--on-slow-step", "2x", "-o", "slow") as watching:
        running.do("steps", 40)
        running.do("queue", 3_000_000_000)
        running.do("steps", 3)
        running.do("sync", 0)
        running.finish()
        said = watching.communicate(timeout=120)[1]
    [saved] = tmp_path.glob("slow/*-step-40")
    assert f"saved in {saved}" in said
    # Jitter may have been saved too, but only so long as each was far worse than the last.
    assert len(list(tmp_path.glob("slow/*"))) <= 6
    assert traces.Trace(saved / "trace.json.gz").steps() == [39, 40, 41]
    explanation = (saved / "explanation.txt").read_text()
    assert re.match(r"step 40 took 3\.\d+ s", explanation)
    assert re.search(r"step 40 +\+[23]\.\d+ s .*spin", explanation)


@pytest.mark.simulator
def test_a_hang_is_saved(tape, watch, tmp_path):
    job = tape.with_variables(GPUTAPE_FLUSH_INTERVAL="50ms", GPUTAPE_HANG_TIMEOUT="2s")
    with job.start() as running:
        running.do("steps", 3)
        running.do("queue", 3600 * 10**9)
        with watch("run", "--on-slow-step", "2x", "-o", "slow"):
            wait_until(lambda: list(tmp_path.glob("slow/*-hang")), timeout=120)
    [saved] = tmp_path.glob("slow/*-hang")
    assert "1 operation not finished" in (saved / "explanation.txt").read_text()
    assert traces.Trace(saved / "trace.json.gz").slices("cuda_runtime")


@pytest.mark.simulator
@pytest.mark.no_tsan("the sampler is off, as it cannot have descriptors of its own")
def test_a_real_job_shows_its_slow_rank_cause_and_memory(torch_tape, watch, tmp_path):
    job = torch_tape.with_gpus(2)
    with watch("run", "--metrics-file", "metrics") as watching:
        job.run(job.environment(), "flawed_ranks.py", ranks=2)
        shown = watching.communicate(timeout=120)[0]
    assert "in each step for rank 1 on " in shown
    assert re.search(r"rank 1: step \d+, .*memory [\d.]+ MB", shown)
    samples = samples_in(tmp_path / "metrics")
    idle = {
        cause: samples[f'gputape_gpu_idle_seconds_total{{rank="1",cause="{cause}"}}']
        for cause in ("host_code", "cpu_starved", "data_loader")
    }
    assert (idle["host_code"] + idle["cpu_starved"] > 0.8, idle["data_loader"]) == (True, 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--on-slow-step", "2x"], "go together"),
        (["--on-slow-step", "0.5x", "-o", "slow"], "a factor above 1"),
        (["--listen", "nowhere"], "expected PORT or HOST:PORT"),
    ],
)
def test_a_mistake_gets_its_cause(host, build, finished, words, message):
    assert message in host.run(build.gputape, "watch", finished, *words, status=2).stderr


def test_it_goes_on_while_run_is_between_two_processes(cuda, build, watch, tmp_path):
    script = '"$0" basic >/dev/null; echo between; read -r _; RANK=5 "$0" basic'
    command = (
        build.gputape,
        "run",
        "-o",
        "run",
        "--",
        "sh",
        "-c",
        script,
        build.program("scenarios"),
    )
    metrics = tmp_path / "out" / "metrics"
    metrics.parent.mkdir()
    with cuda.start(*command, stdin=subprocess.PIPE) as job:
        assert job.stdout.readline() == "between\n"
        with watch("run/", "--metrics-file", metrics) as watching:
            for _look in range(3):
                wait_until(metrics.exists)
                metrics.unlink()
            metrics.parent.rename(tmp_path / "away")
            assert "it is tried again" in watching.stderr.readline()
            (tmp_path / "away").rename(metrics.parent)
            job.communicate("\n", timeout=60)
            assert watching.wait(timeout=60) == 0
    assert samples_in(metrics)['gputape_kernels_total{rank="5"}'] == 12


def test_a_late_rank_gets_its_totals_and_a_helper_does_not_end_the_job(tape, watch, tmp_path):
    metrics = tmp_path / "metrics"
    job = tape.with_variables(GPUTAPE_FLUSH_INTERVAL="20ms")
    with job.start() as running, watch("run", "--metrics-file", metrics):
        running.do("steps", 10)
        job.record("scenarios", "basic")
        wait_until(lambda: samples_in(metrics).get('gputape_kernels_total{rank="none"}') == 42)
        assert [value for name, value in samples_in(metrics).items() if "running" in name] == [1]
        running.do("rank", 3)
        running.do("device", 1)  # The rank is looked for with each new context.
        wait_until(
            lambda: (
                running.do("steps", 1) or samples_in(metrics).get('gputape_kernels_total{rank="3"}')
            )
        )


def test_a_slow_step_is_taken_from_its_own_attempt(tape, gputape, tmp_path):
    for stall_ns in (2_000_000_000, 1):
        with tape.with_variables(RANK=0).start() as running:
            running.do("steps", 20)
            running.do("queue", stall_ns)
            running.do("steps", 3)
            running.do("sync", 0)
            running.finish()
    gputape("watch", "run", "--on-slow-step", "2x", "-o", "slow")
    [saved] = tmp_path.glob("slow/*-step-20")
    kernels = traces.Trace(saved / "trace.json.gz").slices("kernel")
    assert max(kernel["dur"] for kernel in kernels) > 1_500_000
