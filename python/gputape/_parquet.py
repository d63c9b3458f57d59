"""`gputape convert --format parquet`, on DuckDB."""

from pathlib import Path

from gputape._sql import connected


def _format_for(table: str) -> str:
    # In version 2 DuckDB codes doubles as BYTE_STREAM_SPLIT, which Spark 4.0 cannot read.
    return f"FORMAT parquet, COMPRESSION zstd, PARQUET_VERSION v{1 if table == 'counters' else 2}"


def _quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def write_tables(scratch: str, folder: str, *words: str) -> None:
    with connected(scratch, words) as (database, recording):
        # With one thread the rows stay in order of time, which compresses and prunes well.
        database.execute("SET threads = 1; SET partitioned_write_flush_threshold = 100000")
        query = "SELECT min(rank), min(pid), count(rank) < count(*) FROM processes"
        rank, pid, lacks_ranks = database.execute(query).fetchone()
        for name in recording.tables:
            # pyarrow cannot read a partitioning with a null among its values.
            unranked = f"SELECT 1 FROM {name} WHERE rank IS NULL LIMIT 1"
            by_pid = rank is None or (lacks_ranks and database.execute(unranked).fetchall())
            key, first = ("pid", pid) if by_pid else ("rank", rank)
            table = Path(folder, name).absolute()
            partitions = f"PARTITION_BY ({key}), FILENAME_PATTERN 'gputape_{{i}}'"
            database.execute(f"COPY {name} TO {_quoted(table)} ({_format_for(name)}, {partitions})")
            if any(table.glob("*/*")):
                continue
            # A table with no rows still needs a file, for its columns.
            file = table / f"{key}={first}" / "gputape_0.parquet"
            file.parent.mkdir(parents=True)
            empty = f"SELECT * EXCLUDE ({key}) FROM {name} LIMIT 0"
            database.execute(f"COPY ({empty}) TO {_quoted(file)} ({_format_for(name)})")
