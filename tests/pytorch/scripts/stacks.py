"""Launches from awkward places. Prints, for each launch, its stack as `traceback` sees it."""

import asyncio
import json
import threading
import traceback

import simulated_gpu

gpu, stacks = simulated_gpu.Gpu(), []


def launch():
    stacks.append((gpu.launch(), traceback.extract_stack())[1])


def generator():
    yield launch()


async def coroutine():
    await asyncio.sleep(0)
    launch()


class Größe:
    def __init__(self):
        [launch() for _ in range(2)]


def 递归(depth):  # noqa: N802
    return (
        launch()
        if depth == 0
        else 递归(
            depth - 1,
        )
    )


launch()
list(generator())
asyncio.run(coroutine())
for _ in range(20):  # Until the interpreter has specialised the call.
    Größe()
递归(60)
# Code objects that take one another's addresses.
for number in range(300):
    exec(compile("\n" * (number * 7 % 500) + "launch()", f"made-{number}-🙂.py", "exec"))
context = simulated_gpu.made_by("cuCtxGetCurrent")
thread = threading.Thread(target=lambda: (simulated_gpu.call("cuCtxSetCurrent", context), launch()))
thread.start()
thread.join()
gpu.synchronize()
print(
    json.dumps(
        [[f"{f.filename}({f.lineno}): {f.name}" for f in reversed(stack)] for stack in stacks]
    )
)
