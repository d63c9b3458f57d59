"""usage: python -m tests.compatibility.record

Keeps recordings made by this version, on the simulator, with what it says of them. Run it for a
release that adds a record kind or a column. What an earlier version made is never replaced.
"""

import functools
import gzip
import json
import shutil
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

from scripts import downloads
from scripts.simulated_python import simulated_python
from tests.compatibility.answers import answers_for
from tests.support.build_folder import BuildFolder
from tests.support.environment import Word
from tests.support.jobs import Tape, wait_until
from tests.support.nsys import write_export
from tests.support.torch_jobs import SCRIPTS, TorchTape

HOUR = 3600 * 10**9


def graphs(tape: Tape, scratch: Path) -> None:
    program = shutil.copy(tape.build.example("pipeline"), scratch)
    tape.with_variables(GPUTAPE_TRACE="+api-all,+alloc").traced.run(program)


def copies(tape: Tape, scratch: Path) -> None:
    program = shutil.copy(tape.build.program("scenarios"), scratch)
    for scenario in ("basic", "peer", "threads", "nvtx"):
        tape.with_variables(GPUTAPE_TRACE="+native").traced.run(program, scenario)
    tape.with_variables(CUDASIM_DROP_EVERY=10).traced.run(program, "launches", 30)


def hang(tape: Tape, scratch: Path) -> None:
    settings = {"GPUTAPE_HANG_TIMEOUT": "300ms", "GPUTAPE_STEPS": "1:", "RANK": 3}
    with tape.with_variables(**settings).start() as job:
        for order, count in (("steps", 3), ("validate", 1), ("open", 1), ("queue", HOUR)):
            job.do(order, count)
        print("sync 0", file=job.process.stdin, flush=True)
        wait_until(lambda: tape.written("kernel") and "gputape hang" in str(tape.process()))


def every(tape: Tape, scratch: Path) -> None:
    with tape.with_variables(GPUTAPE_STEPS="24:26", GPUTAPE_EVERY=10).start() as job:
        for _ in range(100):
            time.sleep(0.01)
            job.do("steps", 1)
        job.finish()


def counters(tape: Tape, scratch: Path) -> None:
    with tape.with_variables(GPUTAPE_TRACE="+counters,+telemetry").start() as job:
        job.do("launch", 12)
        wait_until(lambda: tape.written("counter"))
        job.do("queue", 50_000_000)
        job.do("sync", 0)
        job.finish()


def imported(tape: Tape, scratch: Path) -> None:
    with sqlite3.connect(write_export(scratch / "export.sqlite", ranges=8)) as database:
        database.executescript("""
            CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE AS
                SELECT start, end, deviceId, contextId, streamId, correlationId, globalPid,
                       1 AS graphId, 2 AS graphExecId
                FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE correlationId > 6;
            DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE correlationId > 6""")
    tape.gputape("import", "export.sqlite", "-o", tape.folder)


def run_script(tape: Tape, scratch: Path, script: str, *words: Word, **settings: Word) -> None:
    if not (scratch / "venv").exists():
        (scratch / "venv").symlink_to(downloads.TORCH.folder)
        (scratch / "python").symlink_to(sys.base_prefix)
        shutil.copytree(SCRIPTS, scratch / "scripts")
    python = simulated_python(scratch / "venv" / "bin" / "python", scratch / "simulator", scratch)
    job = TorchTape.of(tape.with_variables(PYTHONHOME=scratch / "python"), python)
    job.run(job.environment(**settings), scratch / "scripts" / script, *words)


def pytorch(tape: Tape, scratch: Path) -> None:
    trace = "+shapes,+python,+modules"
    run_script(tape, scratch, "transformer.py", "eager", trace=trace, steps="1:2")


def light(tape: Tape, scratch: Path) -> None:
    run_script(tape, scratch, "long_training.py", "plain", 23, light=1)


def main() -> None:
    build = BuildFolder()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        # A recording has the paths of the job's binaries, which should not be a checkout's.
        simulator = shutil.copytree(build.simulator, scratch / "simulator", symlinks=True)
        host = build.host_environment(scratch)
        gputape = functools.partial(host.run, build.gputape)
        kept = Path(__file__).with_name("recordings") / gputape("--version").stdout.split()[1]
        kept.mkdir(parents=True)
        for make in (graphs, copies, hang, every, counters, imported, pytorch, light):
            folder = scratch / make.__name__
            make(Tape(host.with_libraries(simulator), build, gputape, folder), scratch)
            for segment in folder.glob("*/*.tape"):
                (kept / segment.parent.relative_to(scratch)).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(segment, kept / segment.relative_to(scratch))
            answers = json.dumps(answers_for(gputape, kept / folder.name)).encode()
            (kept / f"{folder.name}.json.gz").write_bytes(gzip.compress(answers, mtime=0))


if __name__ == "__main__":
    main()
