"""What the gputape command starts Python for. The other side is tools/launch/python_task.cpp."""

import importlib.util
import io
import os
import signal
import sys

from gputape import _store
from gputape._extras import require
from gputape._results import tell

EXIT_ERROR, EXIT_USAGE = 1, 2


def check_store(url: str) -> None:
    """Without reaching the store, which may be down for now."""
    _store.key_of(url)
    if importlib.util.find_spec("s3fs") is None:
        require("s3fs", "s3")


def run(task: str, words: list[str]) -> None:
    # Each is imported only when it is needed, since a query takes less time than all the imports.
    module, function = {
        "check-store": ("_tasks", "check_store"),
        "download": ("_store", "download"),
        "finish-upload": ("_upload", "finish_upload"),
        "parquet": ("_parquet", "write_tables"),
        "serve-metrics": ("_serve", "serve_metrics"),
        "sql": ("_sql", "run_query"),
        "upload-output": ("_upload", "upload_output"),
        "upload-processes": ("_upload", "upload_processes"),
        "upload-segment": ("_upload", "upload_segment"),
        "view": ("_view", "view"),
    }[task]
    getattr(importlib.import_module(f"gputape.{module}"), function)(*words)
    sys.stdout.flush()


def main() -> None:
    # The command removes whatever is left.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        run(sys.argv[1], sys.argv[2:])
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        tell(str(error))
        os._exit(EXIT_USAGE if isinstance(error, ValueError) else EXIT_ERROR)
