"""A stand-in for dynolog's daemon, speaking its side of the protocol."""

import contextlib
import socket
import struct
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field


def framed(payload: bytes) -> bytes:
    return struct.pack("Q32s", len(payload), b"req") + payload


def as_dyno_sends(*lines: str) -> bytes:
    """What the daemon makes of the lines of `dyno gputrace`."""
    text = "\n".join(lines)
    return framed(f"\n    {text}\n    REQUEST_TRACE_ID=1234567\n".encode())


@dataclass
class Daemon:
    replies: list[bytes] = field(default_factory=list)  # Whole datagrams, each handed out once.
    polls: list[tuple[int, int, tuple[int, ...]]] = field(default_factory=list)  # Mask, job, pids.

    def serve(self, listener: socket.socket, stopping: threading.Event) -> None:
        while not stopping.is_set():
            with contextlib.suppress(OSError):
                datagram, sender = listener.recvfrom(4096)
                size, kind, mask, count, job = struct.unpack_from("Q32siiq", datagram)
                assert (size, kind.rstrip(b"\0")) == (16 + 4 * count, b"req")
                assert isinstance(sender, str) or sender.endswith(b"\0")
                self.polls.append((mask, job, struct.unpack_from(f"{count}i", datagram, 56)))
                listener.sendto(
                    self.replies.pop(0) if mask and self.replies else framed(b""), sender
                )


@contextlib.contextmanager
def stand_in(address: str) -> Iterator[Daemon]:
    daemon, stopping = Daemon(), threading.Event()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(address)
        listener.settimeout(0.05)
        thread = threading.Thread(target=daemon.serve, args=(listener, stopping))
        thread.start()
        try:
            yield daemon
        finally:
            stopping.set()
            thread.join()
