"""Trains until standard input closes, with a hold after five steps. Iterations are named ranges."""

import itertools
import select
import sys

import hold
import simulated_gpu
import torch

model = torch.nn.Linear(4, 4)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
gpu = simulated_gpu.Gpu(gemm_ns=500_000).attach_to_operators()
for iteration in itertools.count():
    if iteration == 5:
        hold.until_released()
    with torch.profiler.record_function(f"iteration {iteration}"):
        model(torch.ones(2, 4)).sum().backward()
    optimizer.step()
    if select.select([sys.stdin], [], [], 0.005)[0]:
        break
