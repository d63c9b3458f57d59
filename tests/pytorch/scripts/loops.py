"""usage: loops.py KIND ["start at 7"]. Ten iterations of one kind of training loop."""

import json
import re
import sys
import time

import gputape
import torch
from torch import nn

KIND = sys.argv[1]
model, other = nn.Linear(4, 4), nn.Linear(4, 4)


class Subclass(torch.optim.SGD):
    def step(self, closure=None):
        torch.optim.SGD([nn.Parameter(torch.ones(1))], lr=1)  # Has PyTorch wrap SGD.step too.
        super().step(closure)
        torch.ones(1).neg_()


class Unbroken(torch.optim.SGD):
    @torch.no_grad()
    def step(self):
        for parameter in self.param_groups[0]["params"]:
            parameter.sub_(parameter.grad)


optimizer = {"subclass": Subclass, "compiled-whole": Unbroken}.get(KIND, torch.optim.SGD)(
    model.parameters(), lr=0.01
)
if KIND == "compiled-fused":
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
second = torch.optim.SGD(other.parameters(), lr=0.01)
scaler = torch.amp.GradScaler("cpu", enabled=KIND == "scaler")
step, forward = optimizer.step, model
if KIND.startswith("compiled"):
    step = torch.compile(
        lambda: optimizer.step(), backend="eager", fullgraph=KIND == "compiled-whole"
    )
    forward = torch.compile(nn.Sequential(model, nn.ReLU()), backend="eager", fullgraph=True)
profiler = torch.profiler.profile(
    activities=[torch.profiler.ProfilerActivity.CPU],
    schedule=torch.profiler.schedule(wait=1, warmup=1, active=2),
)
if KIND == "profiler":
    profiler.start()

began = time.monotonic()
for iteration in range(10):
    if sys.argv[2:] == ["start at 7"]:
        if iteration == 7:
            gputape.start()
            # Step 7 began before the window, and counts only if half of it lies inside.
            time.sleep(time.monotonic() - began)
        time.sleep(0.1)
        began = time.monotonic()
    with torch.profiler.record_function(f"iteration {iteration}"):
        loss = forward(torch.ones(4)).sum() * (
            float("inf") if KIND == "scaler" and iteration % 3 == 0 else 1
        )
        scaler.scale(loss).backward()
    if KIND == "scaler":
        scaler.step(optimizer)
        scaler.update()
    else:
        step()
    if KIND == "gan":
        other(torch.ones(4)).sum().backward()
    if KIND in ("two", "gan") or (KIND == "sometimes-two" and iteration % 4 == 2):
        second.step()
    optimizer.zero_grad()
    if KIND == "profiler":
        profiler.step()
    if KIND == "explicit":
        gputape.step("validation" if iteration >= 8 else "")
if KIND == "profiler":
    profiler.stop()

counters = sys.modules["torch._dynamo.utils"].counters if KIND.startswith("compiled") else {}
counts = {name: dict(counters.get(name, {})) for name in ("frames", "stats", "graph_break")}
# The reason for a graph break can hold an object's address.
print(re.sub("0x[0-9a-f]+", "ADDRESS", json.dumps(counts)))
