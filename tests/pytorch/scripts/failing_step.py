"""A compiled optimizer raises, on a thread that has met modules which have no name yet."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import torch
from threads import wait_until_gone

is_out_of_memory = False


def backend(graph, _inputs):
    def run(*inputs):
        if is_out_of_memory:
            raise MemoryError
        return graph(*inputs)

    return run


def train():
    global is_out_of_memory
    model = torch.nn.Linear(2, 2)
    step = torch.compile(torch.optim.Adam(model.parameters()).step, backend=backend)
    for is_out_of_memory in (False, False, True):  # noqa: B007
        torch.nn.Sequential(model, torch.nn.ReLU())(torch.ones(1, 2)).sum().backward()
        step()


with ThreadPoolExecutor(1) as pool:
    worker = pool.submit(threading.get_native_id).result()
    print(json.dumps(type(pool.submit(train).exception()).__name__))
wait_until_gone(worker)
