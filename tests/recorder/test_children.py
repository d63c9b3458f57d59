"""Child processes get recordings of their own, and only if they have something to record."""

import pytest

from tests.support import traces

LOADER = """
import sys, torch

class Numbers(torch.utils.data.Dataset):
    def __len__(self):
        return 8

    def __getitem__(self, index):
        with torch.cuda.nvtx.range("load"):
            return index

if __name__ == "__main__":
    with torch.cuda.nvtx.range("epoch"):
        loader = torch.utils.data.DataLoader(
            Numbers(), batch_size=2, num_workers=2, multiprocessing_context=sys.argv[1]
        )
        print([batch.tolist() for batch in loader])
"""


def range_names(tape, process):
    trace = traces.convert(tape.gputape, tape.folder / process["folder"])
    return {
        name: n for name, n in trace.names("user_annotation").items() if "DataLoader" not in name
    }


@pytest.mark.parametrize("task", ["work", "idle"])
@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("how", ["fork", "exec"])
def test_child(tape, how, when, task):
    tape.whole_trace("scenarios", "child", how, when, task)
    # CUDA does not work in a child that was forked after it started.
    works = task == "work" and (how, when) != ("fork", "after")
    processes = tape.processes()
    assert sorted(p["counts"]["kernel"] for p in processes) == ([3, 10] if works else [10])
    assert len({p["pid"] for p in processes}) == len(list(tape.folder.iterdir())) == 1 + works


def test_a_forked_child_records_only_its_own_ranges(host_tape):
    host_tape.whole_trace("nvtx_only", "fork")
    assert sorted(sorted(range_names(host_tape, p)) for p in host_tape.processes()) == [
        ["in child"],
        ["open at fork", "parent after", "parent before"],
    ]


@pytest.mark.no_tsan("TSan allows no dlopen in a child that is forked from several threads")
def test_a_child_forked_while_we_look_for_pytorch_can_load_libraries(host_tape, build):
    assert host_tape.traced.run(build.program("fork_during_scan")).stdout == "loaded\n"


def test_children_share_the_default_folder_wherever_they_work(tape, build, tmp_path):
    script = 'mkdir elsewhere; "$0" launches 1; cd elsewhere; "$0" launches 2'
    tape.traced.with_variables(GPUTAPE_OUTPUT=None).run(
        "bash", "-c", script, build.program("scenarios")
    )
    [folder] = tmp_path.rglob("gputape-*")
    assert [p["counts"]["kernel"] for p in traces.processes(tape.gputape, folder)] == [1, 2]


def test_ranks_share_the_folder_of_their_job(tape, build, tmp_path):
    job = tape.traced.with_variables(GPUTAPE_OUTPUT=None, SLURM_JOB_ID=77)
    said = [
        job.with_variables(SLURM_PROCID=rank).run(build.program("scenarios"), "basic").stderr
        for rank in (0, 1)
    ]
    folder = tmp_path / "gputape-77"
    assert said == [f"gputape: recording to {folder}\n", ""]
    assert [p["rank"] for p in traces.processes(tape.gputape, folder)] == [0, 1]


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.cuda_torch
def test_data_loader_workers(host_tape, real_driver, torch_python, tmp_path, method):
    script = tmp_path / "loader.py"
    script.write_text(LOADER)
    tape = host_tape.with_environment(real_driver("595"))
    done = tape.traced.with_variables(GPUTAPE_FLUSH_INTERVAL="1ms").run(
        torch_python, script, method, timeout=300
    )
    assert done.stdout == "[[0, 1], [2, 3], [4, 5], [6, 7]]\n"
    parent, *workers = sorted(tape.processes(), key=lambda process: process["start_ns"])
    assert range_names(tape, parent) == {"epoch": 1}
    assert (parent["end"]["kind"], len(workers)) == ("exit", 2)
    for worker in workers:
        names = range_names(tape, worker)
        # Python ends a forked worker with _exit, which costs it the last flush interval.
        assert names == {"load": 4} if method == "spawn" else set(names) <= {"load"}
