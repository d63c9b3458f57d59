"""Small Kineto traces, for cases that are easier to write down than to provoke. Times are in µs."""

import json
from pathlib import Path
from typing import Any

Event = dict[str, Any]

PID = 4242
BASE_TIME = 1_700_000_000_000_000_000


def span(cat: str, name: str, ts: float, dur: float, tid: int = PID, **args: Any) -> Event:
    return dict(ph="X", cat=cat, name=name, pid=PID, tid=tid, ts=ts, dur=dur, args=args)


def call(
    correlation: int, ts: float, dur: float = 4, name: str = "cudaLaunchKernel", tid: int = PID
) -> Event:
    return span("cuda_runtime", name, ts, dur, tid, cbid=211, correlation=correlation)


def _work(cat: str, name: str, ts: float, dur: float, stream: int, **args: Any) -> Event:
    return span(cat, name, ts, dur, stream, device=0, context=1, stream=stream, **args) | {"pid": 0}


def kernel(
    correlation: int, ts: float, dur: float, name: str = "k", stream: int = 7, **args: Any
) -> Event:
    shape = {"grid": [1, 1, 1], "block": [32, 1, 1]}
    return _work("kernel", name, ts, dur, stream, correlation=correlation, **shape, **args)


def copy(
    correlation: int,
    ts: float,
    dur: float,
    size: int,
    kind: str = "HtoD (Pinned -> Device)",
    stream: int = 7,
) -> Event:
    return _work(
        "gpu_memcpy", f"Memcpy {kind}", ts, dur, stream, correlation=correlation, bytes=size
    )


def write(path: Path, events: list[Event], **keys: Any) -> Path:
    path.write_text(json.dumps({**keys, "baseTimeNanoseconds": BASE_TIME, "traceEvents": events}))
    return path
