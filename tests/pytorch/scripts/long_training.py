"""usage: long_training.py plain|scaled|ddp STEPS. Prints the losses.

Each step reads its loss. Step 50 has a layer more than any other, and step 60 stalls.
"""

import json
import sys
import time

import torch
from torch import nn

MODE, STEPS = sys.argv[1], int(sys.argv[2])


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(16, 32), nn.Linear(32, 16)

    def forward(self, x):
        x = self.up(x).relu()
        return self.down(x)


def tokenize():
    time.sleep(0.3)


if MODE == "ddp":
    torch.distributed.init_process_group("nccl")
    torch.cuda.set_device(torch.distributed.get_rank())
torch.manual_seed(0)
model, batch, losses = Model().cuda(), torch.ones(4, 16, device="cuda"), []
if MODE == "ddp":
    model = nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, fused=MODE == "scaled")
scaler = torch.amp.GradScaler(enabled=MODE == "scaled")
for step in range(STEPS):
    if step == 60:
        tokenize()
    if MODE == "ddp" and torch.distributed.get_rank() == 1:
        time.sleep(0.01)
    with torch.profiler.record_function("forward"):
        output = model(batch)
        loss = (output.tanh() if step == 50 else output).sum()
    with torch.profiler.record_function("backward"):
        scaler.scale(loss).backward()
    losses.append(loss.item().hex())
    scaler.step(optimizer)
    scaler.update()
    optimizer.zero_grad()
if MODE == "ddp":
    torch.distributed.destroy_process_group()
print(json.dumps(losses))
