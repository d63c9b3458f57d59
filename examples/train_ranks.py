"""Data-parallel training. With no GPUs it uses Gloo; add --cpu to record that.

gputape run -o tape -- torchrun --standalone --nproc-per-node 2 train_ranks.py
gputape summary tape
gputape convert tape --steps 5:8 -o all-ranks.json.gz
"""

import os

import torch
import torch.distributed as dist
from torch import nn


def main() -> None:
    has_gpus = torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if has_gpus else "cpu")
    if has_gpus:
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if has_gpus else "gloo")
    layers = nn.Sequential(nn.Linear(256, 256), nn.GELU(), nn.Linear(256, 1))
    model = nn.parallel.DistributedDataParallel(layers.to(device))
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(10):
        model(torch.randn(64, 256, device=device)).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
