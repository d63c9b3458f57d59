"""Keeps a race in PyTorch 2.16 from failing the tests' jobs, traced or not.

backward() can return before autograd's or Gloo's thread has dropped its reference to a Python
object. If that thread gets no processor until Python is exiting, it is ended as it takes the GIL,
within a destructor, and the process aborts. So the exit waits until those threads sleep.
"""

import atexit
import contextlib
import os
import sys
import time

LONGEST_WAIT = 10


def is_runnable_in_pytorch(thread: str) -> bool:
    """Reading lets go of the GIL, which wakes a thread that waits for it."""
    with contextlib.suppress(OSError), open(f"/proc/self/task/{thread}/stat") as status:
        name, _, rest = status.read().partition("(")[2].rpartition(") ")
        return name.startswith(("pt_autograd", "pt_gloo")) and rest[0] in "RD"
    return False


@atexit.register
def let_pytorchs_threads_finish() -> None:
    deadline = time.monotonic() + LONGEST_WAIT
    quiet_looks = 0
    while "torch" in sys.modules and quiet_looks < 3 and time.monotonic() < deadline:
        time.sleep(0.002)
        is_busy = any(map(is_runnable_in_pytorch, os.listdir("/proc/self/task")))
        quiet_looks = 0 if is_busy else quiet_looks + 1
