"""Threads that are really gone when they have been joined."""

import os
import time


def wait_until_gone(native_id):
    """
    join() returns before a thread's C++ destructors run. In PyTorch 2.16 one of them takes the GIL
    after torch.compile, and aborts the process, traced or not, if Python is exiting by then.
    """
    while os.path.exists(f"/proc/self/task/{native_id}"):
        time.sleep(0.01)
