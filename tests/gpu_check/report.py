"""The results, as JSON and as text."""

import dataclasses
import json
from pathlib import Path

Row = dict[str, object]


@dataclasses.dataclass
class Section:
    """One part's results. It is filled as the part goes, so a crash keeps what came before."""

    tables: dict[str, list[Row]] = dataclasses.field(default_factory=dict)
    problems: list[str] = dataclasses.field(default_factory=list)
    notes: list[str] = dataclasses.field(default_factory=list)
    skipped: bool = False
    seconds: float = 0

    @property
    def status(self) -> str:
        return "failed" if self.problems else "skipped" if self.skipped else "passed"

    def skip(self, reason: str) -> None:
        self.skipped = True
        self.notes.append(reason)


def format_cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(format_cell, value)) or "none"
    return "-" if value is None else str(value)


def format_table(rows: list[Row]) -> list[str]:
    columns = list({column: None for row in rows for column in row})
    grid = [columns, *([format_cell(row.get(column)) for column in columns] for row in rows)]
    # One long cell should not push the rest of every row off the screen.
    widths = [min(max(map(len, cells)), 72) for cells in zip(*grid, strict=True)]
    return ["  " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in grid]


@dataclasses.dataclass
class Report:
    simulated: bool
    machine: dict[str, object]
    sections: dict[str, Section] = dataclasses.field(default_factory=dict)

    def text(self) -> str:
        title = "gputape gpu-check"
        lines = [f"{title}: SIMULATED, as there is no GPU" if self.simulated else title, ""]
        lines += [f"{name}: {format_cell(value)}" for name, value in self.machine.items()]
        for name, section in self.sections.items():
            lines += ["", f"== {name}: {section.status} in {section.seconds:.0f} s"]
            for table, rows in section.tables.items():
                lines += ["", f"{table} (simulated)" if self.simulated else table]
                lines += format_table(rows)
            lines += [f"note: {note}" for note in section.notes]
            lines += [f"PROBLEM: {problem}" for problem in section.problems]
        where = "the simulator" if self.simulated else self.machine["card"]
        statuses = ", ".join(f"{name} {section.status}" for name, section in self.sections.items())
        return "\n".join([*lines, "", f"On {where}: {statuses}", ""])

    def write(self, folder: Path) -> None:
        parts = {}
        for name, section in self.sections.items():
            # On each row, so that a figure keeps its label when it is copied out.
            tables = {
                table: [row | {"simulated": self.simulated} for row in rows]
                for table, rows in section.tables.items()
            }
            parts[name] = {"status": section.status, **vars(section), "tables": tables}
        document = {"simulated": self.simulated, "machine": self.machine, "parts": parts}
        (folder / "report.json").write_text(json.dumps(document, indent=1) + "\n")
        (folder / "report.txt").write_text(self.text(), encoding="utf-8")
