"""usage: torchrun ranks.py healthy|slow|item|missing|endless. Rank 2 has the flaw.

The simulator's kernels cannot wait for one another, so the ranks agree over Gloo on when each
all-reduce would end, and launch a kernel that lasts until then.
"""

import os
import sys
import time

import simulated_gpu
import torch
import torch.distributed as dist

FLAW = sys.argv[1]
MILLISECOND = 1_000_000
dist.init_process_group("gloo")
rank, size = dist.get_rank(), dist.get_world_size()
parameter = torch.nn.Parameter(torch.ones(1))
optimizer = torch.optim.SGD([parameter], lr=0.01)
gpu = simulated_gpu.Gpu().attach_to_operators()
dist.barrier()

busy_until = 0
for step in range(10**6 if FLAW == "endless" else 20):
    compute = (60 if FLAW == "slow" and rank == 2 else 40) * MILLISECOND
    ready = max(time.time_ns(), busy_until) + compute
    gpu.launch(compute)
    votes = torch.tensor([ready, os.path.exists("stop")])
    dist.all_reduce(votes, dist.ReduceOp.MAX)
    last_ready, stops = votes.tolist()
    busy_until = last_ready + MILLISECOND
    if FLAW == "missing" and step == 5:
        if rank != 2:
            gpu.collective(3600_000 * MILLISECOND, step, rank, size)
        gpu.synchronize()
        time.sleep(3600)
    gpu.collective(busy_until - ready, step, rank, size)
    if FLAW == "item":
        parameter.sum().item()  # The planted sync.
    optimizer.step()
    # Loading the next batch, which the GPU's queue hides unless the host has waited for it.
    time.sleep(0.02)
    if stops:
        break
gpu.synchronize()
dist.destroy_process_group()
