"""Object stores, through s3fs. It finds the user's credentials as the AWS tools do."""

import contextlib
import functools
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from gputape._extras import require

Result = TypeVar("Result")

SCHEME = "s3://"
# For how long a command that someone waits for tries one transfer again, in seconds.
RETRY_TIME = 20
LONGEST_PAUSE = 5
_CREDENTIALS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


class StoreError(RuntimeError):
    """`will_last`: trying again at once would not help."""

    def __init__(self, message: str, will_last: bool = True) -> None:
        super().__init__(message)
        self.will_last = will_last


def is_url(path: str) -> bool:
    return path.startswith(SCHEME)


def key_of(url: str) -> str:
    """With its bucket."""
    key = url.removeprefix(SCHEME).rstrip("/")
    if re.match("[^/]*[@:]", key):
        raise ValueError("an s3:// URL takes no credentials or host; set them as for the AWS tools")
    if not key or key.startswith("/"):
        raise ValueError(f"{url} names no bucket")
    return key


@functools.cache
def client() -> Any:
    settings = {"connect_timeout": 5, "read_timeout": 20, "retries": {"total_max_attempts": 1}}
    store = require("s3fs", "s3").S3FileSystem(config_kwargs=settings, use_listings_cache=False)
    store.retries = 1
    return store


# s3fs refuses a client that was made before a fork.
os.register_at_fork(after_in_child=client.cache_clear)


def _without_credentials(text: str) -> str:
    for name in _CREDENTIALS:
        if secret := os.environ.get(name, "").strip():
            text = text.replace(secret, f"${name}")
    return re.sub("//[^/ ]*@", "//", text)


@contextlib.contextmanager
def doing(what: str) -> Iterator[Any]:
    """Gives the client, and turns whatever it or its libraries raise into a StoreError."""
    store = client()
    try:
        yield store
    except Exception as error:
        kind = type(error).__name__
        will_last = isinstance(error, PermissionError | FileNotFoundError) or bool(
            re.search("Credential|Profile|Validation|Config", kind)
        )
        cause = _without_credentials(str(error) or kind)
        raise StoreError(f"cannot {what}: {cause}", will_last) from None


def retried(
    action: Callable[[], Result], should_retry: Callable[[StoreError], bool] | None = None
) -> Result:
    deadline, pause = time.monotonic() + RETRY_TIME, 0.25
    while True:
        try:
            return action()
        except StoreError as error:
            if not (
                should_retry(error)
                if should_retry
                else not error.will_last and time.monotonic() < deadline
            ):
                raise
        time.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)


def sizes_under(url: str) -> dict[str, int]:
    """By their path from there. An object at the URL itself has the path ""."""
    key = key_of(url)

    def listed() -> dict[str, Any]:
        with doing(f"list {url}") as store:
            return dict(store.find(key, detail=True))

    return {
        name[len(key) + 1 :]: found["size"]
        for name, found in retried(listed).items()
        if not name.endswith("/") and f"{name}/".startswith(f"{key}/")
    }


def put(file: Path, url: str) -> None:
    with doing(f"write {url}") as store:
        store.put_file(str(file), key_of(url))


def _get(url: str, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with doing(f"read {url}") as store:
        store.get_file(key_of(url), str(file))


def download(url: str, copy: str, choose: Callable[[list[str]], list[str]] = list) -> None:
    """An object, or all that are under a prefix."""
    # Readers pass over hidden files, and so no name can lead out of the copy.
    names = sorted(name for name in sizes_under(url) if not re.search(r"(^|/)\.|^/", name))
    if not names:
        raise StoreError(f"there is nothing at {url}")
    for name in choose([name for name in names if name] or names):
        retried(functools.partial(_get, f"{url.rstrip('/')}/{name}", Path(copy, name)))
