#!/usr/bin/env python3
"""Turn a Kineto trace into a script that the simulator's replay program plays through CUPTI.

    replay.py TRACE.json.gz -o SCRIPT
    replay.py TRACE.json.gz --play build/tests/simulator/replay [its options]

The second form converts and then becomes the replay program, so a tracer can be put in front.
"""

import argparse
import gzip
import json
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote

Json = dict[str, Any]

NONE = 0xFFFFFFFF
OLD_CATEGORIES = {
    "Kernel": "kernel",
    "Memcpy": "gpu_memcpy",
    "Memset": "gpu_memset",
    "Runtime": "cuda_runtime",
}
CALLS = {"cuda_runtime": "runtime", "cuda_driver": "driver"}
CATEGORIES = {*CALLS, *OLD_CATEGORIES.values(), "cuda_sync", "cuda_event", "overhead"}

# Kineto's names for CUPTI's enumerations, in the order of their values.
DIRECTIONS = ["", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP"]
MEMORIES = ["Unknown", "Pageable", "Pinned", "Device", "Array", "Managed"]
MEMORIES += ["Device Static", "Managed Static"]
SYNCS = ["Unknown Sync", "Event Sync", "Stream Wait Event", "Stream Sync", "Context Sync"]
OVERHEADS = {
    "Driver Compiler": 1,
    "Buffer Flush": 1 << 16,
    "Instrumentation": 2 << 16,
    "Resource": 3 << 16,
    "Runtime Triggered Module Loading": 4 << 16,
    "Lazy Function Loading": 5 << 16,
    "Command Buffer Full": 6 << 16,
    "Activity Buffer Request": 7 << 16,
}
# In the script's order, with an A100's values for what a trace leaves out.
DEVICE_PROPERTIES = {
    "totalGlobalMem": 40 << 30,
    "computeMajor": 8,
    "computeMinor": 0,
    "numSms": 108,
    "maxThreadsPerBlock": 1024,
    "maxThreadsPerMultiprocessor": 2048,
    "regsPerBlock": 65536,
    "regsPerMultiprocessor": 65536,
    "sharedMemPerBlock": 49152,
    "sharedMemPerMultiprocessor": 167936,
}
MOST_STATIC_SHARED_MEMORY = 48 << 10


def unsigned(value: Any) -> int:
    """Kineto writes some 32-bit ids as signed numbers, and older versions wrote strings."""
    return int(value) & NONE


def value_of(name: str, enumeration: list[str]) -> int:
    return enumeration.index(name) if name in enumeration else 0


def escaped(name: str) -> str:
    return quote(name, safe=" <>(),:*&", errors="surrogatepass")


def line(*fields: object) -> str:
    return " ".join(map(str, fields))


@dataclass
class Span:
    category: str
    name: str
    start: int
    duration: int
    event: Json

    @property
    def args(self) -> Json:
        return self.event.get("args") or {}

    @property
    def correlation(self) -> int:
        return unsigned(self.args.get("correlation", 0))


def read_spans(events: list[Json]) -> list[Span]:
    spans = []
    for event in events:
        category = OLD_CATEGORIES.get(event.get("cat", ""), event.get("cat"))
        if event.get("ph") == "X" and category in CATEGORIES:
            start, duration = (round(Decimal(event[key]) * 1000) for key in ("ts", "dur"))
            spans.append(Span(str(category), event["name"], start, max(duration, 0), event))
    origin = min((span.start for span in spans), default=0)
    for span in spans:
        span.start -= origin
    return spans


def in_cupti_order(spans: list[Span]) -> list[Span]:
    """CUPTI writes a call's record when it returns, after those of the work that it started."""
    returns = {s.correlation: s.start + s.duration for s in spans if s.category in CALLS}
    returns.pop(0, None)

    def written_at(span: Span) -> tuple[int, int, bool, int]:
        if span.category in CALLS:
            return span.start + span.duration, span.correlation, True, span.start
        return returns.get(span.correlation, span.start), span.correlation, False, span.start

    return sorted(spans, key=written_at)


class Script:
    def __init__(self, trace: Json) -> None:
        listed = trace.get("deviceProperties") or trace.get("computeProperties") or []
        self._devices: dict[int, Json] = {device["id"]: device for device in listed}
        self._contexts: dict[int, int] = {}
        self._names: dict[str, int] = {}
        spans = in_cupti_order(read_spans(trace["traceEvents"]))
        self._recordings = self._event_recordings(spans)
        self._steps = [step for span in spans for step in self._steps_of(span)]

    def text(self) -> str:
        lines = ["cudasim-script 1"]
        for number, device in sorted(self._devices.items()):
            values = (device.get(key, default) for key, default in DEVICE_PROPERTIES.items())
            lines.append(line("device", number, *values, escaped(device.get("name", "GPU"))))
        lines += [line("context", device, context) for context, device in self._contexts.items()]
        lines += [line("name", escaped(name)) for name in self._names]
        return "\n".join([*lines, *self._steps, ""])

    def _place(self, device: Any, context: Any) -> tuple[int, int]:
        device = unsigned(device)
        context = device + 1 if context is None else unsigned(context)
        self._devices.setdefault(device, {})
        self._contexts.setdefault(context, device)
        return device, context

    def _place_of(self, span: Span) -> tuple[int, int]:
        args = span.args
        device = args.get("device", args.get("inDevice", span.event["pid"]))
        return self._place(device, args.get("context", args.get("inContext")))

    def _event_recordings(self, spans: list[Span]) -> dict[int, str]:
        """By correlation id. Most traces show a recording only in the waits that refer to it."""
        recordings = {}
        for span in spans:
            args = span.args
            if span.category == "cuda_event":
                recorded, stream, event = span.correlation, args["stream"], args["event_id"]
            elif unsigned(args.get("wait_on_cuda_event_record_corr_id", -1)) != NONE:
                recorded = unsigned(args["wait_on_cuda_event_record_corr_id"])
                stream, event = args["wait_on_stream"], args["wait_on_cuda_event_id"]
            else:
                continue
            where = (*self._place_of(span), unsigned(stream))
            recordings[recorded] = line("event", recorded, *where, unsigned(event))
        return recordings

    def _steps_of(self, span: Span) -> Iterator[str]:
        args = span.args
        recorded = unsigned(args.get("wait_on_cuda_event_record_corr_id", -1))
        # With the call that made it, or failing that just before the first wait for it.
        for correlation in (span.correlation, recorded):
            if correlation in self._recordings:
                yield self._recordings.pop(correlation)
        timing = (span.start, span.duration, span.correlation)
        if span.category in CALLS:
            thread = unsigned(span.event["tid"])
            yield line(CALLS[span.category], *timing, unsigned(args.get("cbid", 0)), thread)
        elif span.category == "overhead":
            yield line("overhead", *timing, OVERHEADS.get(span.name, 0))
        elif span.category == "cuda_sync":
            kind = value_of(args.get("cuda_sync_kind", span.name), SYNCS)
            stream, event = (unsigned(args.get(k, -1)) for k in ("stream", "wait_on_cuda_event_id"))
            serial = 0 if recorded == NONE else recorded
            yield line("sync", *timing, kind, self._place_of(span)[1], stream, event, serial)
        elif span.category != "cuda_event":
            word, *details = self._work(span)
            stream = unsigned(args["stream"] if "stream" in args else span.event["tid"])
            graph = (args.get("graph id", 0), args.get("graph node id", 0))
            yield line(word, *timing, *self._place_of(span), stream, *graph, *details)

    def _work(self, span: Span) -> tuple[object, ...]:
        args = span.args
        if span.category == "kernel":
            name = self._names.setdefault(span.name, len(self._names))
            shape = (*args.get("grid", [1, 1, 1]), *args.get("block", [1, 1, 1]))
            # The trace has only the sum of the two.
            shared = args.get("shared memory", 0)
            split = (shared, 0) if shared <= MOST_STATIC_SHARED_MEMORY else (0, shared)
            return "kernel", name, *shape, args.get("registers per thread", 0), *split
        size = args.get("bytes", 0)
        if span.category == "gpu_memset":
            return "memset", size, value_of(span.name.removeprefix("Memset (")[:-1], MEMORIES)
        parts = re.fullmatch(r"Memcpy (\S+) \((.*) -> (.*)\)", span.name)
        direction, *memories = parts.groups() if parts else ("", "", "")
        copy = (size, value_of(direction, DIRECTIONS), *(value_of(m, MEMORIES) for m in memories))
        if "fromDevice" not in args:
            return "copy", *copy
        source = self._place(args["fromDevice"], args.get("fromContext"))
        return "peer", *copy, *source, *self._place(args["toDevice"], args.get("toContext"))


def convert(path: Path) -> str:
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    # Floats would lose nanoseconds, and Kineto lets control bytes into its strings.
    trace = json.loads(data.decode(errors="replace"), parse_float=Decimal, strict=False)
    return Script(trace if isinstance(trace, dict) else {"traceEvents": trace}).text()


def play(script: str, command: list[str]) -> NoReturn:
    descriptor = os.memfd_create("script", flags=0)
    with open(descriptor, "w", closefd=False) as file:
        file.write(script)
    # Nothing but the simulator's CUPTI can receive a replay.
    folders = [str(Path(command[0]).resolve().parent), os.environ.get("LD_LIBRARY_PATH")]
    variables = {**os.environ, "LD_LIBRARY_PATH": ":".join(filter(None, folders))}
    os.execve(command[0], [*command, f"/proc/self/fd/{descriptor}"], variables)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("trace", type=Path)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("-o", "--output", type=Path, metavar="SCRIPT")
    action.add_argument("--play", nargs=argparse.REMAINDER, help="the program and its options")
    args = parser.parse_args()
    if args.play == []:
        parser.error("--play needs the path of the replay program")
    try:
        script = convert(args.trace)
        if args.play:
            play(script, args.play)
        args.output.write_text(script)
    except OSError as error:
        sys.exit(f"replay.py: {error}")
    except (ValueError, KeyError, TypeError, EOFError) as error:
        sys.exit(f"replay.py: {args.trace} is not a Kineto trace: {error!r}")


if __name__ == "__main__":
    main()
