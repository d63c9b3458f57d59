"""Plays each scenario on the GPU and on the simulator, and compares what CUPTI did."""

import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.gpu_check.part import Part, brief
from tests.gpu_check.probe_log import Log
from tests.gpu_check.questions import SCENARIOS, Measured, refusals
from tests.gpu_check.report import Row
from tests.support.environment import Environment

SECONDS_PER_SCENARIO = 20
RAN = "the scenario runs to its end"


def play(scenario: str, program: Path, cuda: Environment, folder: Path, timeout: float) -> Row:
    """Leaves the log and the raw buffers in `folder`, and returns the answers."""
    folder.mkdir(parents=True)
    answers: Row = {}
    try:
        with (folder / "log.jsonl").open("w") as file:
            cuda.run(program, scenario, cwd=folder, stdout=file, timeout=timeout)
        answers[RAN] = True
    except (AssertionError, subprocess.TimeoutExpired) as error:
        answers[RAN] = brief(error)
    log = Log.read(folder / "log.jsonl")
    answers["CUPTI calls that fail"] = refusals(log)
    try:
        for question, answer in SCENARIOS[scenario](log):
            answers[question] = answer
    except LookupError as error:
        if answers[RAN] is True:
            answers[RAN] = brief(error)
    return answers


def compare(scenario: str, observed: Row, assumed: Row) -> list[Row]:
    rows = []
    for question in observed | assumed:
        seen, expected = observed.get(question), assumed.get(question)
        verdict = "same" if seen == expected else "DIFFERS"
        if isinstance(seen, Measured) or isinstance(expected, Measured):
            seen, expected = getattr(seen, "value", None), getattr(expected, "value", None)
            verdict = "measured"
        if question == RAN and not (seen is True and expected is True):
            verdict = "FAILED"
        elif (
            verdict == "same" and question in (RAN, "CUPTI calls that fail") and seen in (True, [])
        ):
            continue
        row = {"scenario": scenario, "verdict": verdict, "question": question}
        rows.append({**row, "observed": seen, "simulator": expected})
    return rows


def run(part: Part) -> None:
    machine = part.machine
    sides = {"observed": machine.cuda, "simulator": machine.simulator}
    rows = part.section.tables["CUPTI, and what the simulator assumes"] = []

    def play_side(scenario: str, side: str) -> Row:
        folder = part.scratch / side / scenario
        timeout = part.seconds_left(SECONDS_PER_SCENARIO)
        return play(scenario, machine.tool("probe"), sides[side], folder, timeout)

    try:
        with ThreadPoolExecutor(len(sides)) as pool:
            for scenario in SCENARIOS:
                rows += compare(scenario, *pool.map(play_side, [scenario] * len(sides), sides))
    finally:
        with tarfile.open(part.output / "probes.tar.gz", "w:gz") as archive:
            archive.add(part.scratch, "probes-simulated" if machine.simulated else "probes")

    for verdict, problem in {
        "FAILED": "did not finish",
        "DIFFERS": "the simulator differs",
    }.items():
        if names := sorted({str(row["scenario"]) for row in rows if row["verdict"] == verdict}):
            part.section.problems.append(f"{problem}: {', '.join(names)}")
    if machine.simulated:
        part.section.notes.append("both columns are the simulator's, so agreement proves nothing")
