"""The log of one run of native/probe.cpp."""

import json
from pathlib import Path
from types import SimpleNamespace

Event = SimpleNamespace


class Log:
    def __init__(self, events: list[Event]) -> None:
        self.events = events

    @staticmethod
    def read(path: Path) -> "Log":
        lines = path.read_text().splitlines()
        return Log([Event(**json.loads(line)) for line in lines if line.endswith("}")])

    def all(self, *types: str) -> list[Event]:
        return [event for event in self.events if event.type in types]

    def marks(self, name: str) -> list[Event]:
        return [mark for mark in self.all("mark") if mark.name == name]

    def mark(self, name: str) -> Event:
        for mark in self.marks(name):
            return mark
        raise LookupError(f"the probe did not get as far as '{name}'")

    def between(self, first: str, last: str) -> "Log":
        start, end = (self.events.index(self.mark(name)) for name in (first, last))
        return Log(self.events[start:end])

    def during(self, flush: str) -> "Log":
        """What a flush brought, late completions included."""
        return self.between(flush, f"{flush} settled")

    def until(self, mark: str) -> "Log":
        return self.between("main", mark)

    def names_by_correlation(self, *types: str) -> dict[int, list[str]]:
        """The calls that have each correlation ID, without version suffixes such as _v3020."""
        names: dict[int, list[str]] = {}
        for call in self.all(*types):
            names.setdefault(call.correlation, []).append(call.name.partition("_v")[0])
        return names

    def threads_of(self, event_type: str) -> list[str]:
        ours = {mark.seen_by for mark in self.all("mark")}
        return sorted({"program" if e.seen_by in ours else "CUPTI" for e in self.all(event_type)})

    def unreturned_buffers(self) -> int:
        return len(self.all("requested")) - len(self.all("completed"))
