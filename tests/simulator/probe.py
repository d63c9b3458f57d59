"""A CUPTI client in ctypes, for tests of the simulator. It runs in a process of its own.

Offsets and numbers are written out here, not taken from the simulator, so that they check it.
"""

import ctypes
import json
import os
import struct
import sys
import threading
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, byref, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from itertools import pairwise
from pathlib import Path
from typing import Any

Record = dict[str, Any]

MEMCPY, MEMSET, DRIVER, RUNTIME, DEVICE, CONTEXT, KERNEL = 1, 2, 4, 5, 8, 9, 10
OVERHEAD, PEER, EVENT, SYNC, INTERNAL_LAUNCH, MEMORY = 17, 22, 36, 38, 48, 49
DRIVER_DOMAIN, RUNTIME_DOMAIN, RESOURCE_DOMAIN, STATE_DOMAIN = 1, 2, 3, 6
HOUR = 3600 * 10**9

_TIMES = {"start": "16Q", "end": "24Q"}
_TRANSFER = {**_TIMES, "bytes": "8Q", "device": "32I", "context": "36I", "stream": "40I"}
_COPY = {**_TRANSFER, "direction": "4B", "from_memory": "5B", "to_memory": "6B"}
_CALL = {"cbid": "4I", "start": "8Q", "end": "16Q", "thread": "28I", "correlation": "32I"}
# Each field is an offset and a struct format.
FIELDS = {
    KERNEL: {**_TIMES, "registers": "6H", "device": "40I", "context": "44I", "stream": "48I"}
    | {"grid_y": "56i", "block_x": "64i", "static_shared": "76i", "dynamic_shared": "80i"}
    | {"correlation": "92I", "name_at": "104Q", "node": "144Q", "graph": "156I"},
    MEMCPY: {**_COPY, "correlation": "44I"},
    PEER: {**_COPY, "from_device": "44I", "to_device": "52I", "correlation": "60I"},
    MEMSET: {**_TRANSFER, "correlation": "44I", "memory": "50H"},
    RUNTIME: _CALL,
    DRIVER: _CALL,
    INTERNAL_LAUNCH: _CALL,
    SYNC: {"type": "4I", "correlation": "24I", "stream": "32I", "event": "36I", "result": "48I"},
    EVENT: {"correlation": "4I", "context": "8I", "stream": "12I", "event": "16I"},
    OVERHEAD: {"overhead": "4I", "start": "24Q", "end": "32Q", "data_at": "48Q"},
    MEMORY: {"operation": "4I", "memory": "8I", "bytes": "24Q"},
    DEVICE: {"multiprocessors": "44I", "id": "112I", "name_at": "136Q"},
    CONTEXT: {"context": "4I", "device": "8I"},
}

Request = CFUNCTYPE(None, POINTER(c_void_p), POINTER(c_size_t), POINTER(c_size_t))
Complete = CFUNCTYPE(None, c_void_p, c_uint32, c_void_p, c_size_t, c_size_t)
Callback = CFUNCTYPE(None, c_void_p, c_int, c_uint32, c_void_p)


def record_offsets(cupti: ctypes.CDLL, address: int, size: int) -> list[int]:
    """Walks a buffer with that library's iterator, which must reach the end without an error."""
    record = c_void_p()
    offsets = []
    step = cupti.cuptiActivityGetNextRecord
    while (result := step(c_void_p(address), c_size_t(size), byref(record))) == 0:
        offsets.append((record.value or 0) - address)
    assert result == 12, f"the walk ended with {result}"
    return offsets


def decode(data: bytes) -> Record:
    record = {"kind": struct.unpack_from("I", data)[0], "size": len(data)}
    for name, field in FIELDS[record["kind"]].items():
        if int(field[:-1]) < len(data):
            record[name] = struct.unpack_from(field[-1], data, int(field[:-1]))[0]
    return record


def read_dump(path: Path) -> list[Record]:
    """What libwalker.so wrote to WALKER_DUMP."""
    return [decode(bytes.fromhex(line)) for line in path.read_text().split()]


def of_kind(records: list[Record], *kinds: int) -> list[Record]:
    return [record for record in records if record["kind"] in kinds]


class Client:
    """Lends buffers to CUPTI and keeps what comes back."""

    def __init__(self, cupti: ctypes.CDLL, size: int, fill: int) -> None:
        self.declining = False
        self.on_request: Callable[[], object] = lambda: None
        self.on_complete: Callable[[], object] = lambda: None
        self.lent: list[int] = []
        self.requesting_threads: list[int] = []
        self.buffers: list[Record] = []
        self._cupti, self._size, self._fill = cupti, size, fill
        self._memory: list[object] = []
        self.callbacks = Request(self._request), Complete(self._complete)

    @property
    def records(self) -> list[Record]:
        return [record for buffer in self.buffers for record in buffer["records"]]

    def _request(self, buffer: Any, size: Any, max_records: Any) -> None:
        self.on_request()
        self.requesting_threads.append(threading.get_native_id())
        if not self.declining:
            memory = ctypes.create_string_buffer(bytes([self._fill]) * self._size, self._size)
            self._memory.append(memory)
            self.lent.append(ctypes.addressof(memory))
            buffer[0], size[0], max_records[0] = self.lent[-1], self._size, 0

    def _complete(self, _context: int, _stream: int, address: int, _size: int, used: int) -> None:
        data = ctypes.string_at(address, used)
        offsets = record_offsets(self._cupti, address, used)
        records = [decode(data[start:end]) for start, end in pairwise([*offsets, used])]
        for record in of_kind(records, KERNEL, DEVICE):
            record["name"] = ctypes.string_at(record["name_at"]).decode(errors="replace")
        self.buffers.append(
            {
                "number": self.lent.index(address) if address in self.lent else None,
                "thread": threading.get_native_id(),
                "hex": data.hex(),
                "offsets": offsets,
                "records": records,
            }
        )
        self.on_complete()


class Probe:
    def __init__(self, cupti: str, cudart: str) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.runtime = ctypes.CDLL(cudart)
        self.cupti = ctypes.CDLL(cupti)
        self.subscriber = c_void_p()
        self._spin = c_void_p()
        self._kept: list[object] = []

    def collect(self, *kinds: int, size: int = 1 << 16, fill: int = 0) -> Client:
        client = Client(self.cupti, size, fill)
        self._kept.append(client)
        assert self.cupti.cuptiActivityRegisterCallbacks(*client.callbacks) == 0
        for kind in kinds:
            assert self.cupti.cuptiActivityEnable(kind) == 0
        return client

    def subscribe(self, function: Callable[[int, int, int], object] = print) -> int:
        """`function` gets the domain, the callback id and the address of the data."""
        callback = Callback(lambda _, domain, cbid, data: function(domain, cbid, data))
        self._kept.append(callback)
        return int(self.cupti.cuptiSubscribe(byref(self.subscriber), callback, None))

    def set_attribute(self, attribute: int, value: int) -> int:
        size, byte = c_size_t(1), ctypes.c_uint8(value)
        return int(self.cupti.cuptiActivitySetAttribute(attribute, byref(size), byref(byte)))

    def flush(self, forced: bool = False) -> None:
        assert self.cupti.cuptiActivityFlushAll(int(forced)) == 0

    def dropped(self) -> int:
        count = c_size_t()
        assert self.cupti.cuptiActivityGetNumDroppedRecords(None, 0, byref(count)) == 0
        return count.value

    def call(self, name: str, *arguments: object) -> None:
        library = self.runtime if name.startswith("cuda") else self.driver
        result = getattr(library, name)(*arguments)
        assert result == 0, f"{name} returned {result}"

    def create(self, name: str, *arguments: object) -> c_void_p:
        """For calls whose first argument receives a handle."""
        handle = c_void_p()
        self.call(name, byref(handle), *arguments)
        return handle

    def start(self) -> None:
        self.call("cudaSetDevice", 0)
        module = self.create("cuModuleLoadData", b".version 7.0 .entry spin(")
        self._spin = self.create("cuModuleGetFunction", module, b"spin")

    def spin(self, nanoseconds: int = 0, stream: c_void_p | None = None, count: int = 1) -> None:
        duration = c_uint64(nanoseconds)
        arguments = (c_void_p * 1)(ctypes.addressof(duration))
        for _ in range(count):
            self.call("cuLaunchKernel", self._spin, *[1] * 6, 0, stream, arguments, None)

    def finish(self, client: Client) -> list[Record]:
        self.call("cudaDeviceSynchronize")
        self.flush()
        return client.records


def fail_at_once(error: Any) -> None:
    print(repr(error.exc_value), file=sys.stderr, flush=True)
    os._exit(1)


def main() -> None:
    """probe.py CUPTI CUDART SOURCE NAME ARGUMENTS: prints what the function returns, as JSON."""
    cupti, cudart, source, name, arguments = sys.argv[1:]
    # ctypes would only print an exception from a callback, and carry on.
    sys.unraisablehook = fail_at_once
    scope = dict(globals())
    exec(source, scope)
    print(json.dumps(scope[name](Probe(cupti, cudart), *json.loads(arguments))), flush=True)
    os._exit(0)  # CUPTI's worker must not call into an interpreter that is shutting down.


if __name__ == "__main__":
    main()
