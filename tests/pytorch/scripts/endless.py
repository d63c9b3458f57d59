"""Trains until standard input closes. Each iteration is in a range that has its number."""

import itertools
import select
import sys

import simulated_gpu
import torch

model = torch.nn.Linear(4, 4)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
gpu = simulated_gpu.Gpu(gemm_ns=500_000).attach_to_operators()
for iteration in itertools.count():
    with torch.profiler.record_function(f"iteration {iteration}"):
        model(torch.ones(2, 4)).sum().backward()
    optimizer.step()
    if select.select([sys.stdin], [], [], 0.02 if iteration < 200 else 0.005)[0]:
        break
