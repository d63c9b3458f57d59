"""What `summary` should say of a real trace, worked out the plain way, in nanoseconds."""

import functools
import gzip
import json
import re
import sqlite3
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from contextlib import closing
from decimal import Decimal

WORK = {"kernel", "graph", "gpu_memcpy", "gpu_memset", "Kernel", "Memcpy", "Memset"}
CALLS = {"cuda_runtime", "cuda_driver", "Runtime"}


def merged(events):
    spans = []
    for event in sorted(events, key=lambda e: e["start"]):
        if spans and event["start"] <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], event["end"])
        else:
            spans.append([event["start"], event["end"]])
    return spans


def length(events):
    return sum(end - start for start, end in merged(events))


def kineto_events(path):
    with gzip.open(path) as file:
        events = json.load(file, parse_float=Decimal)["traceEvents"]
    return [
        e | {"start": round(e["ts"] * 1000), "end": round((e["ts"] + e["dur"]) * 1000)}
        for e in events
        if e.get("ph") == "X" and (e["ts"] or e["dur"])
    ]


def nsys_events(path):
    """By pid, with Kineto's categories. Copies have only the part of their name that is checked."""
    name = "(SELECT value FROM StringIds WHERE id = {})".format
    copy = """CASE WHEN 0 IN (srcKind, dstKind) THEN 'Memcpy Pageable'
              WHEN 1 IN (srcKind, dstKind) THEN 'Memcpy Pinned' ELSE 'Memcpy' END"""
    kind = "CUPTI_ACTIVITY_KIND_"
    of_work = "globalPid, correlationId"
    # Each gives a name, an owner, a correlation id and bytes.
    sources = {
        "kernel": (f"{name('demangledName')}, {of_work}, 0", f"{kind}KERNEL", "1"),
        "graph": (f"'graph', {of_work}, 0", f"{kind}GRAPH_TRACE", "1"),
        "gpu_memcpy": (f"{copy}, {of_work}, bytes", f"{kind}MEMCPY", "1"),
        "gpu_memset": (f"'Memset', {of_work}, bytes", f"{kind}MEMSET", "1"),
        "cuda_runtime": (
            f"{name('nameId')}, globalTid, correlationId, 0",
            f"{kind}RUNTIME",
            "eventClass < 2",
        ),
        "user_annotation": (
            f"coalesce(text, {name('textId')}), globalTid, 0, 0",
            "NVTX_EVENTS",
            "eventType IN (59, 60) AND end NOT NULL",
        ),
    }
    events = defaultdict(list)
    with closing(sqlite3.connect(path)) as database:
        tables = {table for (table,) in database.execute("SELECT name FROM sqlite_master")}
        for category, (columns, table, condition) in sources.items():
            if table not in tables:
                continue
            # Of a runtime call and the driver's within it, the outer one comes last and counts.
            for start, end, text, owner, correlation, size in database.execute(
                f"SELECT start, end, {columns} FROM {table} WHERE {condition} ORDER BY start DESC"
            ):
                events[owner >> 24 & 0xFFFFFF].append(
                    {
                        "cat": category,
                        "name": re.sub(r"_v\d{4,}$", "", text or ""),
                        "start": start,
                        "end": end,
                        "args": {"correlation": correlation, "bytes": size},
                    }
                )
    return events


class Reckoning:
    def __init__(self, events):
        self.events = events
        self.work = sorted(
            (e for e in self.events if e["cat"] in WORK), key=lambda e: (e["start"], -e["end"])
        )
        self.calls = {e["args"].get("correlation"): e for e in self.events if e["cat"] in CALLS}
        self.copies = [e for e in self.work if e["name"].lower().startswith(("memcpy", "memset"))]
        self.communication = [
            e for e in self.work if re.match("(void )?nccl|.*multimem_all_reduce", e["name"])
        ]
        others = {id(e) for e in self.copies + self.communication}
        self.compute = [e for e in self.work if id(e) not in others]
        self.steps = sorted(
            (
                e
                for e in self.events
                if e["name"].startswith(("ProfilerStep#", "execute_context_"))
                and e["cat"] != "gpu_user_annotation"
            ),
            key=lambda e: e["start"],
        )
        hosts = [e for e in self.events if e["cat"] in ("cpu_op", "Operator")]
        hosts += [launch for e in self.work if (launch := self.launch_of(e))]
        if len(self.steps) > 1 and not any(
            self.steps[-1]["start"] <= e["start"] < self.steps[-1]["end"] for e in hosts
        ):
            self.steps.pop()
        self.bounds = [
            f(e[key] for e in self.work + self.steps) for f, key in ((min, "start"), (max, "end"))
        ]
        self.busy = merged(self.work)

    def launch_of(self, work):
        return self.calls.get(work["args"].get("correlation"))

    def figures(self):
        busy, kernels = length(self.work), length(self.compute + self.communication)
        span = self.busy[-1][1] - self.busy[0][0]
        return {
            "elapsed_ns": self.bounds[1] - self.bounds[0],
            "span_ns": span,
            "busy_ns": busy,
            "idle_ns": span - busy,
            "compute_ns": length(self.compute),
            "communication_ns": length(self.communication),
            "copy_ns": length(self.copies),
            "exposed_communication_ns": kernels - length(self.compute),
            "overlap_ns": length(self.communication) + length(self.compute) - kernels,
            "exposed_copy_ns": busy - kernels,
        }

    def rows(self):
        times = Counter()
        for work in self.work:
            times[work["name"]] += work["end"] - work["start"]
        return {
            name: (count, times[name])
            for name, count in Counter(e["name"] for e in self.work).items()
        }

    @functools.cached_property
    def gaps(self):
        """Each with the launch of the work that ended it, or None."""
        return list(self._gaps())

    def _gaps(self):
        starts = [work["start"] for work in self.work]
        edges = [self.bounds[0], *(time for span in self.busy for time in span), self.bounds[1]]
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            index = bisect_left(starts, end)
            if end > start:
                yield start, end, self.launch_of(self.work[index]) if index < len(starts) else None

    def idle_by_evidence(self):
        """The host's time ends with a launch, and includes up to 1 ms of latency after it."""
        idle = Counter()
        for start, end, launch in self.gaps:
            before = 0
            if launch:
                is_slow = min(launch["end"] - launch["start"], end - start) > 30_000
                launched = launch["end" if is_slow else "start"]
                if launched > start:
                    before = (end if end - launched <= 1_000_000 else launched) - start
            idle["host"] += before
            idle["queued" if launch or end - start < 30_000 else "unknown"] += end - start - before
        return idle

    def idle_within(self, name):
        """In the host's events of that name, whatever counters emit_nvtx has added."""
        spans = merged(
            e
            for e in self.events
            if re.split(", (?:seq|op_id) = ", e["name"])[0] == name
            and e["cat"] not in WORK
            and e["cat"] != "gpu_user_annotation"
        )
        ends = [end for _, end, _ in self.gaps]
        return sum(
            max(0, min(end, b) - max(start, a))
            for a, b in spans
            for start, end, _ in self.gaps[bisect_right(ends, a) : bisect_left(ends, b) + 1]
        )

    def pageable(self):
        return [e for e in self.copies if "Pageable" in e["name"] and e["args"]["bytes"] >= 64_000]

    def exposed_transfers(self):
        """Whether or not anything waited for them."""
        others = [e for e in self.work if "Pinned" not in e["name"] or e["args"]["bytes"] < 64_000]
        return length(self.work) - length(others)
