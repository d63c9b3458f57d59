"""`gputape view`, which hands a trace to Perfetto's site."""

import contextlib
import getpass
import os
import secrets
import socket
import threading
import webbrowser

from gputape._results import tell
from gputape._serve import LOOPBACK, file_server

PERFETTO = "https://ui.perfetto.dev"
# The only local port from which that site's security policy lets it load.
PERFETTO_PORT = 9001


def view(trace: str, port: str, browser: str) -> None:
    """Until the trace has been fetched once."""
    # Other users of this host can reach the port, but cannot guess this.
    route = f"/{secrets.token_hex(16)}/{os.path.basename(trace)}"
    headers = {
        "Access-Control-Allow-Origin": PERFETTO,
        "Access-Control-Allow-Private-Network": "true",
        "Cache-Control": "no-cache",
        "Content-Type": "application/octet-stream",
    }
    sent = threading.Event()
    with file_server((LOOPBACK, int(port)), route, trace, headers, sent.set) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        link = f"{PERFETTO}/#!/?url=http://{LOOPBACK}:{PERFETTO_PORT}{route}"
        login = socket.gethostname()
        with contextlib.suppress(KeyError, OSError):
            login = f"{getpass.getuser()}@{login}"
        tell("if your browser is on another machine, first run this there:")
        tell(f"  ssh -N -L {PERFETTO_PORT}:{LOOPBACK}:{server.server_address[1]} {login}")
        tell("waiting until this link has been opened:")
        print(link, flush=True)
        # Without a display it would start a text browser.
        if browser == "open" and os.environ.keys() & {"BROWSER", "DISPLAY", "WAYLAND_DISPLAY"}:
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        sent.wait()
        server.shutdown()
