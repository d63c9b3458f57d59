"""`gputape sql` and Parquet."""

import csv
import functools
import io
import json
import re
import signal
import sys

import pytest

from scripts.common import ROOT
from tests.support import kineto
from tests.support.kineto import call, kernel
from tests.support.totals import TOTALS, totals_of_rows, totals_of_summary

HOSTILE = ["=cmd|'/C calc'!A0", "'); DROP TABLE kernels; --", 'a,"b"\nc', "\x1b[2Jé", "nul\0byte"]


def test_duckdb_and_parquet_give_the_summarys_totals(data_tools, real_trace, summary):
    answer = summary(real_trace)
    expected = totals_of_summary(answer)
    assert expected
    assert (
        totals_of_rows(
            data_tools.sql(real_trace, TOTALS.format(kernels="kernels", copies="copies"))
        )
        == expected
    )

    data_tools.gputape("convert", real_trace, "--format", "parquet", "-o", "tables")
    work, steps, processes = data_tools.python(
        """
        import duckdb, pyarrow.parquet
        def files(name):
            return f"read_parquet('tables/{name}/*/*.parquet')"
        for name in gputape.open(words[1]).tables:
            assert {"rank", "pid"} <= set(pyarrow.parquet.read_table(f"tables/{name}").column_names)
        result = [duckdb.sql(query).fetchall() for query in (
            words[0].format(kernels=files("kernels"), copies=files("copies")),
            f"SELECT count(*), sum(duration_ns) FROM {files('steps')}",
            f"SELECT count(*) FROM {files('processes')}",
        )]""",
        TOTALS,
        real_trace,
    )
    assert totals_of_rows(work) == expected
    labels = [label for process in answer["processes"] for label in process["steps"]]
    assert steps == [[sum(s["count"] for s in labels), sum(s["total_ns"] for s in labels) or None]]
    assert processes == [[len(answer["processes"])]]


@pytest.fixture
def hostile(tmp_path):
    events = [
        e
        for n, name in enumerate(HOSTILE, 1)
        for e in (call(n, 10 * n), kernel(n, 10 * n + 5, 2, name))
    ]
    return kineto.write(tmp_path / 'it\'s "here".json', events)


def test_names_stay_text(data_tools, hostile):
    query = "SELECT name, duration_ns, rank FROM kernels"
    assert data_tools.sql(hostile, query) == [(name, 2000, None) for name in HOSTILE]
    rows = list(csv.reader(io.StringIO(data_tools.gputape("sql", hostile, query, "--csv").stdout)))
    shown = ["'" + HOSTILE[0], *HOSTILE[1:3], "\\x1b[2Jé", "nul\\x00byte"]
    assert rows == [["name", "duration_ns", "rank"], *([name, "2000", ""] for name in shown)]
    text = data_tools.gputape("sql", hostile, query).stdout
    assert (text.count("\n"), re.findall("[\0\x1b]", text)) == (6, [])
    data_tools.gputape("convert", hostile, "--format", "parquet", "-o", "o'clock")
    assert data_tools.sql(hostile, "SELECT name FROM 'o''clock/kernels/*/*.parquet'") == [
        (name,) for name in HOSTILE
    ]


def test_values_of_any_type_are_printed(data_tools, ranks):
    query = """SELECT sum(duration_ns) AS s, 1.5 AS d, 'nan'::DOUBLE AS n, [1, 2] AS l,
                      DATE '2026-01-02' AS t, true AS b FROM kernels"""
    assert data_tools.sql(ranks, query) == [(12 * 1_498_000, 1.5, None, [1, 2], "2026-01-02", True)]
    assert data_tools.sql(
        ranks,
        "--rank",
        "0",
        "--steps",
        "1:3",
        "SELECT count(*) FROM kernels a JOIN kernels b USING (step)",
    ) == [(8,)]
    assert data_tools.gputape("sql", ranks, "--json", "FROM samples").stdout == "[]\n"


def test_a_trace_can_come_on_standard_input(data_tools, ranks):
    with (ranks / "1.json").open() as trace:
        done = data_tools.gputape(
            "sql", "-", "--csv", "SELECT count(*) AS n FROM kernels", stdin=trace
        )
    assert done.stdout == "n\n12\n"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["SELECT nme FROM kernels"], 1, '"name"'),
        ([" "], 2, "the query is empty"),
        ([], 2, "a recording and then a query"),
        (["--steps", "x", "FROM steps"], 2, "--steps x"),
        (["--rank", "5", "FROM steps"], 1, "no process has --rank 5"),
    ],
)
def test_a_mistake_gets_its_cause(data_tools, ranks, words, status, message):
    said = data_tools.gputape("sql", ranks, *words, status=status).stderr
    assert (message in said, "Traceback" in said) == (True, False), said


def test_a_parent_may_ignore_sigchld(data_tools, ranks):
    ignore = functools.partial(signal.signal, signal.SIGCHLD, signal.SIG_IGN)
    query = "SELECT count(*) AS n FROM kernels"
    printed = data_tools.gputape("sql", "--json", ranks, query, preexec_fn=ignore).stdout
    assert json.loads(printed) == [{"n": 24}]


@pytest.mark.usefixtures("unsanitized")
def test_without_duckdb_the_message_gives_the_install_command(bare, build, ranks, tmp_path):
    (tmp_path / "duckdb.py").write_text("raise SystemExit('the working folder was searched')")
    without = bare.with_variables(GPUTAPE_PYTHON=sys.executable)
    for words in (
        ("sql", ranks, "FROM steps"),
        ("convert", ranks, "--format", "parquet", "-o", "out"),
    ):
        assert (
            f"{sys.executable} -m pip install duckdb pytz"
            in without.run(build.gputape, *words, status=1).stderr
        )
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("unsanitized")
def test_duckdb_that_is_too_old_is_named(bare, build, ranks, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "duckdb.py").write_text("__version__ = '1.4.5'")
    old = bare.with_variables(GPUTAPE_PYTHON=sys.executable, PYTHONPATH=tmp_path / "old")
    refusal = old.run(build.gputape, "sql", ranks, "FROM steps", status=1).stderr
    assert "DuckDB 1.5 or later, not 1.4.5" in refusal


def test_parquet_is_by_rank_and_replaces_only_its_own_files(data_tools, ranks, tmp_path):
    def partitions():
        return sorted(path.parent.name for path in tmp_path.glob("out/kernels/*/*.parquet"))

    command = ("convert", ranks, "--format", "parquet", "-o", "out")
    data_tools.gputape(*command)
    assert partitions() == ["rank=0", "rank=1"]
    data_tools.gputape(*command, "--rank", "1")
    assert partitions() == ["rank=1"]
    (tmp_path / "out/kernels/notes.txt").write_text("mine")
    assert "name a new folder" in data_tools.gputape(*command, status=1).stderr
    assert (tmp_path / "out/kernels/notes.txt").exists()


def test_losses_are_told_once(data_tools):
    cut = ROOT / "tests/analysis/cases/cut-short.json"
    told = data_tools.gputape("summary", cut).stderr
    assert "warning" in told
    assert data_tools.gputape("sql", cut, "SELECT count(*) FROM kernels, calls").stderr == told


def test_the_manual_lists_every_column(data_tools, ranks):
    manual = (ROOT / "docs/tables.md").read_text()
    columns = data_tools.sql(
        ranks, "SELECT DISTINCT table_name, column_name FROM information_schema.columns"
    )
    assert len({table for table, _ in columns}) == 10
    assert {name for pair in columns for name in pair if f"`{name}`" not in manual} == set()


@pytest.mark.simulator
def test_the_manuals_queries_answer_for_a_real_job(data_tools, torch_tape):
    job = torch_tape.with_gpus(2)
    job.run(job.environment(trace="+python,+modules"), "flawed_ranks.py", ranks=2)
    queries = re.findall(r"^```sql\n(.*?)^```", (ROOT / "docs/queries.md").read_text(), re.M | re.S)
    answers = [
        json.loads(data_tools.gputape("sql", "run", "--json", query).stdout) for query in queries
    ]
    assert [bool(answer) for answer in answers] == [True] * 10
    kernels, modules, lines, steps, grown, gaps, waits, copies, late, memory = answers
    source = (ROOT / "tests/pytorch/scripts/flawed_ranks.py").read_text().splitlines()

    def code_at(row):
        return source[int(row["line"].split(":")[1]) - 1]

    assert kernels[0]["launches"] >= 12
    assert {f"DistributedDataParallel.module.{n}" for n in (0, 2)} <= {
        row["module"] for row in modules
    }
    assert any("model(" in code_at(row) for row in lines if row["line"])
    assert (7, 1, "host_code") in [(row["step"], row["rank"], row["idle_cause"]) for row in steps]
    assert grown[0]["later_ms"] > grown[0]["earlier_ms"]
    assert 7 in [row["step"] for row in gaps]
    assert any(".item()" in code_at(row) for row in waits)
    assert any(row["is_pageable"] and ".cuda()" in code_at(row) for row in copies)
    assert late[0]["rank"] == 1
    assert memory[0]["most_mb"] > memory[0]["first_mb"]


def test_pandas_reads_parquet_of_processes_with_and_without_a_rank(tape, data_tools, tmp_path):
    tape.record("nvtx_only", "ranges")
    tape.with_variables(RANK=1).record("scenarios", "basic")
    (tmp_path / "tables" / ".partial-killed").mkdir(parents=True)
    (tmp_path / "tables" / ".partial-killed" / "left").touch()
    data_tools.gputape("convert", "run", "--format", "parquet", "-o", "tables")
    script = "import pandas; result = [len(pandas.read_parquet(f'tables/{w}')) for w in words]"
    assert data_tools.python(script, "kernels", "processes") == [12, 2]
    assert (tmp_path / "tables" / "kernels" / "rank=1").exists()
    plan = data_tools.gputape("sql", "run", "EXPLAIN FROM kernels").stdout
    assert "\\x0a" not in plan
    assert "not UTF-8" in data_tools.gputape("sql", "run", "SELECT '\udcff'", status=2).stderr


def test_parquet_with_doubles_is_of_the_version_that_every_spark_reads(data_tools, ranks):
    data_tools.gputape("convert", ranks, "--format", "parquet", "-o", "tables")
    script = """
        import pathlib, pyarrow, pyarrow.parquet
        files = map(pyarrow.parquet.ParquetFile, pathlib.Path("tables").glob("*/*/*.parquet"))
        result = [
            file.metadata.format_version
            for file in files
            if pyarrow.float64() in file.schema_arrow.types
        ]
    """
    assert set(data_tools.python(script)) == {"1.0"}
