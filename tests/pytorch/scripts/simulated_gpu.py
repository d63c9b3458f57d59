"""A simulated GPU for CPU tensors. Import it before torch, so that the tracer finds its CUPTI."""

import contextlib
import ctypes
import os
from ctypes import byref, c_uint64, c_void_p

driver = ctypes.CDLL(os.environ["SIMULATED_DRIVER"])
ctypes.CDLL(os.environ["SIMULATED_CUPTI"])

KERNELS = (b"gemm_spin", b"plain_spin", b"ncclDevKernel_AllReduce_Sum_f32_spin")


def call(name, *arguments):
    result = getattr(driver, name)(*arguments)
    assert result == 0, f"{name} gave {result}"


def made_by(name, *arguments):
    handle = c_void_p()
    call(name, byref(handle), *arguments)
    return handle


class Gpu(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("run", "wait", "stream", "gemm")),
        ("gemm_ns", c_uint64),
    )

    def __init__(self, gemm_ns=2000):
        call("cuInit", 0)
        call("cuCtxSetCurrent", made_by("cuDevicePrimaryCtxRetain", 0))
        module = made_by(
            "cuModuleLoadData", b".version 7" + b"".join(b".entry %s(" % k for k in KERNELS)
        )
        gemm, self.plain, self.all_reduce = (
            made_by("cuModuleGetFunction", module, k) for k in KERNELS
        )
        functions = (
            ctypes.cast(f, c_void_p) for f in (driver.cuLaunchKernel, driver.cuStreamSynchronize)
        )
        super().__init__(*functions, made_by("cuStreamCreate", 0), gemm, gemm_ns)

    def attach_to_operators(self):
        """From now on each matrix product launches a kernel, and .item() waits for the GPU."""
        self.launcher = ctypes.CDLL(os.environ["TORCH_LAUNCHER"])
        self.launcher.launch_from_operators(byref(self))
        return self

    def launch(self, nanoseconds=2000):
        arguments = (c_void_p * 1)(ctypes.addressof(duration := c_uint64(nanoseconds)))
        driver.cuLaunchKernel(
            self.plain, 1, 1, 1, 32, 1, 1, 0, c_void_p(self.stream), arguments, None
        )
        return duration

    def collective(self, nanoseconds, sequence, rank, size):
        self.launcher.launch_collective(
            self.all_reduce, c_uint64(nanoseconds), c_uint64(sequence), rank, size
        )

    def synchronize(self):
        call("cuCtxSynchronize")

    @contextlib.contextmanager
    def capture(self):
        """Gives a function that replays what was launched meanwhile."""
        stream, graph, executable = c_void_p(self.stream), c_void_p(), c_void_p()
        call("cuStreamBeginCapture_v2", stream, 0)
        yield lambda: call("cuGraphLaunch", executable, stream)
        call("cuStreamEndCapture", stream, byref(graph))
        call("cuGraphInstantiateWithFlags", byref(executable), graph, c_uint64(0))
        call("cuGraphDestroy", graph)
