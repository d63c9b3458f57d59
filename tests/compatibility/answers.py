"""What gputape says of a recording: the part that later releases must go on saying."""

import json
from pathlib import Path
from typing import Any

from tests.support.traces import Gputape


def answers_for(gputape: Gputape, recording: Path) -> dict[str, Any]:
    """Run it in the recording's parent folder, so that paths come out the same everywhere."""
    answers = {
        command: json.loads(gputape(command, recording.name, "--json", cwd=recording.parent).stdout)
        for command in ("info", "summary", "hang")
    }
    trace = json.loads(gputape("convert", recording, "-o", "-").stdout)
    slices = [event for event in trace["traceEvents"] if event["ph"] == "X"]
    for event in slices:
        # Its names depend on which binaries this machine has.
        if "Native stack" in event.get("args", {}):
            event["args"]["Native stack"] = True
    answers["slices"] = sorted(slices, key=lambda e: (e["ts"], e["dur"], e["cat"], e["name"]))
    answers["flows"] = sum(event["ph"] == "f" for event in trace["traceEvents"])
    return answers
