"""Tells whether CUDA finds a GPU, and which."""

import json
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass

# In a process of its own: starting CUDA cannot be undone, and a broken driver may crash.
_QUERY = """
import ctypes, json
driver = ctypes.CDLL("libcuda.so.1")
name, count, version = ctypes.create_string_buffer(256), ctypes.c_int(), ctypes.c_int()
assert driver.cuInit(0) == 0 and driver.cuDeviceGetName(name, len(name), 0) == 0
driver.cuDeviceGetCount(ctypes.byref(count))
driver.cuDriverGetVersion(ctypes.byref(version))
print(json.dumps([name.value.decode(), count.value, version.value]))
"""


@dataclass(frozen=True)
class Gpu:
    name: str
    count: int
    cuda_version: int


def describe_gpu(variables: Mapping[str, str] | None = None) -> Gpu | None:
    command = [sys.executable, "-I", "-c", _QUERY]
    query = subprocess.run(command, env=variables, capture_output=True, check=False)
    return Gpu(*json.loads(query.stdout)) if query.returncode == 0 else None
