"""Reading what gputape writes."""

import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

Event = dict[str, Any]
Gputape = Callable[..., Any]

GPU_WORK = ("kernel", "gpu_memcpy", "gpu_memset")
CALLS = ("cuda_runtime", "cuda_driver")


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def end(event: Event) -> Decimal:
    return Decimal(event["ts"] + event.get("dur", 0))


def encloses(outer: Event, inner: Event) -> bool:
    return bool(outer["ts"] <= inner["ts"] and end(inner) <= end(outer))


class Trace:
    """A Chrome trace, which must be strict JSON and UTF-8. Times are exact Decimals."""

    def __init__(self, path: Path) -> None:
        self.path = path
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        self.top = json.loads(data.decode(), parse_float=Decimal, parse_constant=_refuse)
        self.events: list[Event] = self.top["traceEvents"]
        self.warnings = ""

    def phase(self, phase: str) -> list[Event]:
        return [event for event in self.events if event["ph"] == phase]

    def flows(self, phase: str, category: str) -> list[Event]:
        return [event for event in self.phase(phase) if event["cat"] == category]

    def steps(self) -> list[int]:
        names = [e["name"] for e in self.slices() if e["name"].startswith("ProfilerStep#")]
        return [int(name.partition("#")[2]) for name in names]

    def slices(self, *categories: str) -> list[Event]:
        """In order of their start. With no categories, all."""
        chosen = [e for e in self.phase("X") if not categories or e.get("cat") in categories]
        return sorted(chosen, key=lambda event: (event["ts"], -event["dur"]))

    def names(self, *categories: str) -> Counter[str]:
        return Counter(event["name"] for event in self.slices(*categories))

    def metadata(self, name: str) -> dict[tuple[int, int], Any]:
        """The value of each metadata event of that name, by pid and tid."""
        named = [event for event in self.phase("M") if event["name"] == name]
        return {(e["pid"], e["tid"]): next(iter(e["args"].values())) for e in named}

    def counter(self, name: str) -> list[Any]:
        samples = [event for event in self.phase("C") if event["name"] == name]
        return [next(iter(e["args"].values())) for e in sorted(samples, key=lambda e: e["ts"])]

    def launches(self) -> list[tuple[Event, Event]]:
        """The call and the GPU operation at the ends of each arrow that leads to one."""
        calls = {(e["pid"], e["tid"], e["ts"]): e for e in self.slices(*CALLS)}
        starts = {e["id"]: calls[e["pid"], e["tid"], e["ts"]] for e in self.flows("s", "ac2g")}
        work = defaultdict(list)
        for event in self.slices(*GPU_WORK):
            work[event["pid"], event["tid"], event["args"]["correlation"]].append(event)
        pairs = []
        for arrow in self.flows("f", "ac2g"):
            call = starts[arrow["id"]]
            candidates = work[arrow["pid"], arrow["tid"], call["args"]["correlation"]]
            hit = [op for op in candidates if encloses(op, arrow)]
            pairs += [(call, op) for op in hit[-1:]]
        return pairs

    def faults(self) -> Iterator[str]:
        """Whatever would make a viewer drop a slice or an arrow."""
        stacks: dict[tuple[int, int], list[Event]] = defaultdict(list)
        for event in self.slices():
            stack = stacks[event["pid"], event["tid"]]
            while stack and end(stack[-1]) <= event["ts"]:
                stack.pop()
            if event["ts"] < 0 or event["dur"] < 0 or (stack and not encloses(stack[-1], event)):
                yield f"does not nest: {event}"
            stack.append(event)
        starts = {event["id"]: event["ts"] for event in self.phase("s")}
        if len(starts) != len(self.phase("s")):
            yield "a flow id starts twice"
        if starts.keys() != {event["id"] for event in self.phase("f")}:
            yield "a flow lacks one of its ends"
        elif any(event["ts"] < starts[event["id"]] for event in self.phase("f")):
            yield "a flow ends before it starts"


def convert(gputape: Gputape, recording: Path, *options: str) -> Trace:
    """Converts the recording to JSON, which must have no faults."""
    output = recording.with_name(recording.name + ".json")
    done = gputape("convert", recording, "-o", output, *options)
    trace = Trace(output)
    trace.warnings = done.stderr
    assert list(trace.faults()) == []
    return trace


def processes(gputape: Gputape, *recording: Path) -> list[dict[str, Any]]:
    """What `info --json` says of each process."""
    return list(json.loads(gputape("info", "--json", *recording).stdout)["processes"])
