"""Serves one file over HTTP, for `gputape view` and `gputape watch --listen`."""

import contextlib
import os
import shutil
import socket
import socketserver
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler

from gputape._results import tell

LOOPBACK = "127.0.0.1"


def file_server(
    address: tuple[str, int],
    route: str,
    file: str,
    headers: dict[str, str],
    on_sent: Callable[[], None] = lambda: None,
) -> socketserver.TCPServer:
    class Handler(BaseHTTPRequestHandler):
        timeout = 60

        def answer(self, size: int) -> bool:
            if self.path.partition("?")[0] != route:
                self.send_error(HTTPStatus.NOT_FOUND)
                return False
            self.send_response(HTTPStatus.OK)
            for name, value in (headers | {"Content-Length": str(size)}).items():
                self.send_header(name, value)
            self.end_headers()
            return True

        def do_GET(self) -> None:
            with open(file, "rb") as content:
                if self.answer(os.fstat(content.fileno()).st_size):
                    shutil.copyfileobj(content, self.wfile)
                    on_sent()

        def do_OPTIONS(self) -> None:
            self.answer(0)

        def handle(self) -> None:
            with contextlib.suppress(OSError):
                super().handle()

        def log_message(self, format: str, *args: object) -> None:
            pass

    # Not http.server's, which looks up the host's name and may wait for DNS.
    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        allow_reuse_address = daemon_threads = True

    try:
        return Server(address, Handler)
    except OSError as error:
        raise RuntimeError(
            f"cannot listen on {address[0]} port {address[1]}: {error.strerror}; choose another"
        ) from None


def serve_metrics(file: str, address: str) -> None:
    host, _, port = address.rpartition(":")
    if not (port.isascii() and port.isdigit() and int(port) < 65536):
        raise ValueError(f"--listen {address}: expected PORT or HOST:PORT")
    headers = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
    with file_server(
        (host.strip("[]") or LOOPBACK, int(port)), "/metrics", file, headers
    ) as server:
        tell(f"serving http://{host or LOOPBACK}:{server.server_address[1]}/metrics")
        server.serve_forever()
