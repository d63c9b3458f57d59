"""The Kineto traces in ../shared/traces that have today's format."""

REAL_TRACES = [
    *("a100-alexnet-syncs", "a100-cuda-graphs", "a100-ddp-nccl", "a100-event-waits", "a100-triton"),
    *("b200-overlapping-kernels", "h100-bert", "h100-qwen"),
    *(f"dlrm-8-ranks/rank{rank}" for rank in range(8)),
]
