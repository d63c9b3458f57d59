"""`gputape sql`, on DuckDB."""

import contextlib
import gc
import itertools
import os
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from gputape import _results
from gputape._extras import require
from gputape.recordings import Recording, Table


def _names_used(duckdb: Any, query: str) -> set[str] | None:
    """The words of the query's plan, which has each table and column that it reads, or None.

    DuckDB does not tell an Arrow stream which columns it wants, so it plans on empty tables first.
    """
    try:
        with duckdb.connect(config={"enable_external_access": False, "threads": 1}) as empty:
            # The one would plan no scan of an empty table, and the other hides a filter's columns.
            empty.execute("SET disabled_optimizers = 'statistics_propagation,filter_pushdown'")
            statements = empty.extract_statements(query)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                return None
            for name in {name.lower() for name in empty.get_table_names(query)}:
                empty.from_arrow(Table(name, None, None)).create(name)
            [(_, plan)] = empty.execute(f"EXPLAIN (FORMAT json) {query}").fetchall()
    except (duckdb.Error, ValueError):
        return None
    # In JSON, the letter of an escape would join the word after it.
    return set(re.findall(r"\w+", plan.replace("\\n", " ")))


@contextlib.contextmanager
def connected(
    scratch: str, words: Iterable[str], only_query: str | None = None
) -> Iterator[tuple[Any, Recording]]:
    """A database with the tables of the recording that InputOptions::words() describes."""
    # DuckDB imports these if it finds them, which takes longer than most queries do.
    sys.modules.update(dict.fromkeys(("numpy", "pandas", "polars", "pyarrow")))  # type: ignore[arg-type]
    # Imports make objects that last, so collecting among them, now and at exit, is wasted.
    gc.disable()
    duckdb = require("duckdb", "sql", "pytz")
    gc.freeze()
    gc.enable()
    # Older ones need pyarrow to read a stream, and can read it only once.
    if tuple(map(int, duckdb.__version__.split(".")[:2])) < (1, 5):
        raise RuntimeError(f"this needs DuckDB 1.5 or later, not {duckdb.__version__}; upgrade it")
    # Downloads and imports go there too, so that the command can remove them after a signal.
    os.environ["TMPDIR"] = scratch
    pairs = [word.partition("=")[::2] for word in words]
    recording = Recording(
        [value for name, value in pairs if name == "path"],
        {name: value for name, value in pairs if name != "path"},
        used=None if only_query is None else _names_used(duckdb, only_query),
    )
    try:
        with duckdb.connect(config={"temp_directory": f"{scratch}/spill"}) as database:
            database.execute(
                "SET python_enable_replacements = false; SET enable_progress_bar = false"
            )
            for name in recording.tables:
                database.register(name, recording.table(name))
            yield database, recording
    except duckdb.Error as error:
        raise RuntimeError(str(error)) from None


def run_query(scratch: str, form: str, query: str, *words: str) -> None:
    printers = {"json": _results.print_json, "csv": _results.print_csv, "text": _results.print_text}
    if query.encode(errors="replace").decode() != query:
        raise ValueError("the query is not UTF-8")
    with connected(scratch, words, query) as (database, _):
        if not database.extract_statements(query):
            raise ValueError("the query is empty")
        result = database.execute(query)
        rows: Iterable[_results.Row] = itertools.chain.from_iterable(
            iter(lambda: result.fetchmany(2048), [])
        )
        names = [column[0] for column in result.description or []]
        if form == "text" and names == ["explain_key", "explain_value"]:
            plans = [str(plan) for _, plan in rows]
            names, rows = ["plan"], ((line,) for plan in plans for line in plan.splitlines())
        printers[form](names, rows)
