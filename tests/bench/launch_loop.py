"""usage: launch_loop.py plain|profiler

A launch-bound training loop on CUDA. For each line of its input it runs that many steps, and prints
the seconds that they took. It ends without exporting anything.
"""

import os
import sys
import time

import torch
from torch import nn

WIDTH = 64
LAYERS = 16


def main(mode: str) -> None:
    layers = (nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU()) for _ in range(LAYERS))
    model = nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    inputs, targets = torch.ones(2, 32, WIDTH, device="cuda")
    if mode == "profiler":
        kinds = torch.profiler.ProfilerActivity
        profiler = torch.profiler.profile(activities=[kinds.CPU, kinds.CUDA])
        profiler.start()
    for steps in sys.stdin:
        began = time.perf_counter()
        for _ in range(int(steps)):
            nn.functional.mse_loss(model(inputs), targets).backward()
            optimizer.step()
            optimizer.zero_grad()
        torch.cuda.synchronize()
        print(time.perf_counter() - began, flush=True)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
