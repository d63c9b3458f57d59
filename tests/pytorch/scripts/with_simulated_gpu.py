"""usage: with_simulated_gpu.py SCRIPT [WORD...]. Each matrix product takes the simulator 4 ms."""

import runpy
import sys

import simulated_gpu
import torch
import torch._dynamo  # noqa: F401 (The first optimizer would import it, between two steps.)

gpu = simulated_gpu.Gpu(gemm_ns=4_000_000).attach_to_operators()
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
gpu.synchronize()
