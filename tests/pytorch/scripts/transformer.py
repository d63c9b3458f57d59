"""usage: transformer.py cpu|profiled|eager|graph|thread [STEPS [HOLD_AT]]. Prints the losses."""

import contextlib
import json
import sys
import threading

import hold
from threads import wait_until_gone

MODE = sys.argv[1]
STEPS = int(sys.argv[2]) if sys.argv[2:] else 3
HOLD_AT = int(sys.argv[3]) if sys.argv[3:] else None
if MODE not in ("cpu", "profiled"):
    import simulated_gpu

import torch  # noqa: E402
from torch import nn  # noqa: E402


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.kv = nn.Linear(16, 16), nn.Linear(16, 32)

    def forward(self, x):
        q = self.q(x)  # attn.q
        k, v = self.kv(x).chunk(2, dim=-1)  # attn.kv
        return nn.functional.scaled_dot_product_attention(q[:, None], k[:, None], v[:, None])[:, 0]


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.attn, self.mlp = nn.LayerNorm(16), Attention(), nn.Linear(16, 16)

    def forward(self, x):
        x = x + self.attn(self.norm(x))
        return x + nn.functional.gelu(self.mlp(x))  # mlp


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(16, 16)
        self.layers = nn.ModuleList(Block() for _ in range(4))

    def forward(self, tokens):
        x = self.embedding(tokens)
        for layer in self.layers:
            x = layer(x)
        return x


def forward_and_backward():
    with torch.profiler.record_function("forward"):
        loss = nn.CrossEntropyLoss()(model(tokens).flatten(0, 1), tokens.flatten())
    loss.backward()
    return loss.detach()


def train(run):
    with torch.profiler.record_function("training"):
        for step in range(STEPS):
            if step == HOLD_AT:
                gpu.synchronize()
                hold.until_released()
            losses.append(run())
            optimizer.step()
            optimizer.zero_grad()


torch.manual_seed(0)
model, tokens, losses = Model(), torch.randint(16, (2, 8)), []
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
gpu = simulated_gpu.Gpu().attach_to_operators() if "simulated_gpu" in sys.modules else None

if MODE == "graph":
    with gpu.capture() as replay:
        static_loss = forward_and_backward()
    train(lambda: (replay(), static_loss)[1])
elif MODE == "thread":
    context = simulated_gpu.made_by("cuCtxGetCurrent")
    thread = threading.Thread(
        target=lambda: (simulated_gpu.call("cuCtxSetCurrent", context), train(forward_and_backward))
    )
    thread.start()
    thread.join()
    wait_until_gone(thread.native_id)
else:
    cpu = [torch.profiler.ProfilerActivity.CPU]
    profiler = (
        torch.profiler.profile(activities=cpu, record_shapes=True) if MODE == "profiled" else None
    )
    with profiler or contextlib.nullcontext():
        train(forward_and_backward)
    if profiler:
        profiler.export_chrome_trace("kineto.json")
if gpu:
    gpu.synchronize()
print(json.dumps([loss.item().hex() for loss in losses]))
