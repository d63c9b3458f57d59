"""The main job: unchanged CUDA PyTorch under LD_PRELOAD, beside torch.profiler."""

import json
import re
from collections import Counter

import pytest

from tests.pytorch.launches import as_gputape_says, as_torch_profiler_saw, count_by
from tests.support import traces
from tests.support.torch_jobs import SCRIPTS, python_path

STACKS = "+python,+modules"
STEPS = range(4)
# By "train.py:N": the line's name, and the modules that it may be in.
LINES = {
    f"train.py:{number}": (found[1], found[2].split())
    for number, text in enumerate((SCRIPTS / "train.py").read_text().splitlines(), 1)
    if (found := re.search(r"  # (\w+): (.*)", text))
}
ROOTS = {
    "compile": "OptimizedModule._orig_mod",
    "ddp": "DistributedDataParallel.module",
    "fsdp": "FSDPModel",
    "data-parallel": "DataParallel.module",
}


def run_both(torch_tape, *command, ranks=1):
    """For each rank, the launches in our trace and in torch.profiler's."""
    torch_tape.run(torch_tape.tape.untraced, *command, "profiled", ranks=ranks)
    said = torch_tape.run(torch_tape.environment(trace=STACKS), *command, ranks=ranks).stderr
    assert "gputape:" not in said
    tape = torch_tape.tape
    tape.gputape("info", "--check", tape.folder)
    for rank in range(ranks):
        only = ("--rank", str(rank)) if ranks > 1 else ()
        ours = as_gputape_says(traces.convert(tape.gputape, tape.folder, *only))
        theirs = as_torch_profiler_saw(traces.Trace(tape.folder.with_name(f"kineto-{rank}.json")))
        printed = tape.gputape("summary", tape.folder, "--by", "range", "--json", *only).stdout
        [process] = json.loads(printed)["processes"]
        yield ours, theirs, {row["name"]: row["count"] for row in process["rows"]}


def check_against_torch_profiler(ours, theirs):
    assert len(ours) > 100
    assert count_by(ours, "name", "grid", "step") == count_by(theirs, "name", "grid", "step")
    # torch.profiler gives a replayed kernel no operator.
    ours, theirs = ([one for one in side if not one.is_replayed] for side in (ours, theirs))
    fields = ("name", "grid", "step", "operator")
    assert count_by(ours, *fields) == count_by(theirs, *fields)


def check_ranges(by_range, theirs):
    expected = Counter(name for launch in theirs for name in launch.ranges)
    del expected["nccl:broadcast"]  # DDP broadcasts before training too.
    assert {name: by_range.get(name) for name in expected} == expected


def short_module(launch, mode):
    root = ROOTS.get(mode, "Model")
    named = {None: "none", root.partition(".")[0]: "wrapper", root: "root"}
    return named.get(launch.module) or launch.module.removeprefix(root + ".")


def check_modules_and_lines(ours, mode):
    for launch in ours:
        assert launch.line in LINES, launch
        assert re.sub(r"\d", "N", short_module(launch, mode)) in LINES[launch.line][1], launch


def check_products(ours, mode):
    """Each Linear has its products, forward and backward, in each step and on its own line."""
    products = [launch for launch in ours if launch.operator in ("aten::addmm", "aten::mm")]
    assert {(p.step, p.operator, short_module(p, mode), LINES[p.line][0]) for p in products} == {
        (step, operator, f"blocks.{block}.{linear}", linear)
        for step in STEPS
        for operator in ("aten::addmm", "aten::mm")
        for block in range(2)
        for linear in ("qkv", "mlp")
    }


def lines_of(ours, part_of_name):
    return {LINES[launch.line][0] for launch in ours if part_of_name in launch.name}


@pytest.mark.parametrize("mode", ["amp", "checkpoint"])
def test_eager(torch_tape, mode):
    [(ours, theirs, by_range)] = run_both(torch_tape, "train.py", mode)
    check_against_torch_profiler(ours, theirs)
    check_ranges(by_range, theirs)
    assert by_range["backward"] > by_range["forward"]
    check_modules_and_lines(ours, mode)
    check_products(ours, mode)


def test_torch_compile(torch_tape):
    [(ours, theirs, by_range)] = run_both(torch_tape, "train.py", "compile")
    check_against_torch_profiler(ours, theirs)
    check_ranges(by_range, theirs)
    check_modules_and_lines(ours, "compile")
    assert lines_of(ours, "triton") == {"compiled"}


def test_a_whole_step_in_a_graph(torch_tape):
    [(ours, theirs, by_range)] = run_both(torch_tape, "train.py", "graph")
    check_against_torch_profiler(ours, theirs)
    check_modules_and_lines(ours, "graph")
    check_products(ours, "graph")
    fields = ("operator", "module", "line")
    eager = [one for one in ours if one.step == 1 and LINES[one.line][0] != "batch"]
    for step in (2, 3):
        replayed = [one for one in ours if one.step == step and one.is_replayed]
        assert count_by(replayed, *fields) == count_by(eager, *fields)
    for name in ("forward", "backward"):
        in_eager_step = sum(name in launch.ranges for launch in theirs if launch.step == 1)
        assert by_range[name] == in_eager_step * len(STEPS)


@pytest.mark.parametrize("mode", ["ddp", "fsdp"])
def test_two_ranks(torch_tape, mode):
    for ours, theirs, by_range in run_both(torch_tape.with_gpus(2), "train.py", mode, ranks=2):
        check_against_torch_profiler(ours, theirs)
        check_ranges(by_range, theirs)
        check_modules_and_lines(ours, mode)
        check_products(ours, mode)
        assert "backward" in lines_of(ours, "AllReduce" if mode == "ddp" else "ReduceScatter")


def test_replicas_have_the_paths_of_their_originals(torch_tape):
    two_gpus = torch_tape.with_gpus(2)
    done = two_gpus.run(two_gpus.environment(trace=STACKS), "train.py", "data-parallel")
    assert "gputape:" not in done.stderr
    ours = as_gputape_says(two_gpus.trace())
    check_products(ours, "data-parallel")
    check_modules_and_lines(ours, "data-parallel")


@pytest.mark.pinned_torch
def test_hugging_faces_trainer(torch_tape, trainer_packages):
    trainer = torch_tape.with_gpus(1).with_variables(
        PYTHONPATH=python_path(trainer_packages), HF_HUB_OFFLINE=1
    )
    [(ours, theirs, by_range)] = run_both(trainer, "trainer.py")
    check_against_torch_profiler(ours, theirs)
    check_ranges(by_range, theirs)
    assert {launch.step for launch in ours} >= set(STEPS)

    def source_of(launch, folder):
        name, number = launch.line.split(":")
        return (folder / name).read_text().splitlines()[int(number) - 1]

    assert None not in {launch.line for launch in ours}
    products = {
        (launch.step, launch.module): launch
        for launch in ours
        if launch.operator == "aten::mm" and launch.module.endswith("_proj")
    }
    linears = [f"self_attn.{n}_proj" for n in "qkvo"] + [
        f"mlp.{n}_proj" for n in ("gate", "up", "down")
    ]
    assert products.keys() == {
        (step, f"LlamaForCausalLM.model.layers.{layer}.{linear}")
        for step in STEPS
        for layer in range(2)
        for linear in linears
    }
    for (_, module), launch in products.items():
        assert f"self.{module.rpartition('.')[2]}(" in source_of(
            launch, trainer_packages / "transformers/models/llama"
        )
    [optimizer] = {
        launch.line: launch for launch in ours if "fused_adam" in (launch.operator or "")
    }.values()
    assert "optimizer.step(" in source_of(optimizer, trainer_packages / "accelerate")
