"""usage: torch_loop.py OPERATORS plain|profiler|profiler-with-stacks

Trains a tiny model on the CPU, so that nearly all the time goes to dispatching operators.
"""

import contextlib
import json
import sys
import time

import torch
from torch import nn

# What either tracer records for one iteration, roughly. The benchmark counts them afterwards.
OPERATORS_PER_ITERATION = 620
STRETCHES = 40


def main(operators: str, mode: str) -> None:
    model = nn.Sequential(*(nn.Sequential(nn.Linear(8, 8), nn.ReLU()) for _ in range(12)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.ones(2, 8)

    def train(iterations: int) -> None:
        for _ in range(iterations):
            model(batch).sum().backward()
            optimizer.step()
            optimizer.zero_grad()

    train(3)
    stacks = mode == "profiler-with-stacks"
    cpu = [torch.profiler.ProfilerActivity.CPU]
    profiler = torch.profiler.profile(activities=cpu, with_stack=stacks, with_modules=stacks)
    set_up = time.process_time()
    with contextlib.nullcontext() if mode == "plain" else profiler:
        stretches = []
        for _ in range(STRETCHES):
            began = time.thread_time()
            train(int(operators) // OPERATORS_PER_ITERATION // STRETCHES + 1)
            stretches.append(time.thread_time() - began)
    if mode != "plain":
        profiler.export_chrome_trace("kineto.json")
    print(json.dumps({"set_up_seconds": set_up, "stretch_seconds": stretches}))


if __name__ == "__main__":
    main(*sys.argv[1:])
