"""Uploads of recordings, and of what the commands write."""

import contextlib
import functools
import os
import re
from pathlib import Path

from gputape import _store
from gputape._results import tell

# The recorder keeps a segment for as long as it has one of these beside it.
WAITING, FAILED = ".waiting", ".failed"
PARTS = ("*.tape", "exit-status", "gpu-errors")


def _url_of(file: Path, url: str) -> str:
    return f"{url.rstrip('/')}/{file.parent.name}/{file.name}"


def upload_segment(url: str, runner: str, segment: str) -> None:
    """The --on-segment command of `gputape run --upload`."""
    file = Path(segment)
    has_warned = False
    # The folder is HOST-PID-DATE-TIME. Under a launcher, the runner is on another host.
    owners = (runner, *re.findall(r"-(\d+)-\d{8}-\d{6}(?:-\d+)?$", file.parent.name))

    def is_taken_over() -> bool:
        return not os.path.exists(segment + WAITING)

    def should_retry(error: _store.StoreError) -> bool:
        nonlocal has_warned
        is_job_alive = any(os.path.exists(f"/proc/{pid}") for pid in owners)
        if is_taken_over() or not is_job_alive or not file.exists():
            return False
        if not has_warned:
            # The job's standard error may have been closed.
            with contextlib.suppress(OSError):
                tell(f"warning: {error}; the segments are kept, and the upload is tried again")
        has_warned = True
        return True

    try:
        _store.retried(functools.partial(_store.put, file, _url_of(file, url)), should_retry)
    except _store.StoreError:
        if not is_taken_over():
            raise


def upload_processes(url: str, *folders: str) -> None:
    """What the store lacks of the processes' folders."""
    for folder in map(Path, folders):
        try:
            arrived = _store.sizes_under(f"{url.rstrip('/')}/{folder.name}")
        except _store.StoreError as error:
            if not error.will_last:
                raise
            arrived = {}  # The credentials may only allow writing.
        for file in sorted(file for pattern in PARTS for file in folder.glob(pattern)):
            if arrived.get(file.name) != file.stat().st_size:
                _store.retried(functools.partial(_store.put, file, _url_of(file, url)))


def finish_upload(url: str, *folders: str) -> None:
    """Takes over from the hooks of processes that have ended, and so delete no more."""
    for folder in map(Path, folders):
        for mark in (*folder.glob(f"*{WAITING}"), *folder.glob(f"*{FAILED}")):
            mark.unlink(missing_ok=True)
    upload_processes(url, *folders)


def upload_output(folder: str, url: str) -> None:
    """All that is in the folder."""
    for output in sorted(Path(folder).iterdir()):
        files = sorted(filter(Path.is_file, [output, *output.rglob("*")]))
        for file in files:
            _store.retried(functools.partial(_store.put, file, f"{url}/{file.relative_to(folder)}"))
        # The credentials may only allow writing.
        with contextlib.suppress(_store.StoreError):
            if output.is_dir() and (
                others := len(_store.sizes_under(f"{url}/{output.name}")) - len(files)
            ):
                tell(
                    f"warning: {url}/{output.name} also holds {others} other files, "
                    "which its readers may load too; use a new prefix"
                )
