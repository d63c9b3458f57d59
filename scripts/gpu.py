"""Tells whether this machine has a GPU that CUDA can use."""

import subprocess
import sys

# In a process of its own: starting CUDA cannot be undone, and a broken driver may crash.
_PROBE = """
import ctypes, sys
driver = ctypes.CDLL("libcuda.so.1")
count = ctypes.c_int()
sys.exit(driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) or count.value == 0)
"""


def has_gpu() -> bool:
    probe = subprocess.run([sys.executable, "-I", "-c", _PROBE], capture_output=True, check=False)
    return probe.returncode == 0
