"""Small traces with the structure of public ones, each with the answer that is right for it."""

import json
from pathlib import Path

import pytest

from tests.analysis.loops import steps_of
from tests.support import traces
from tests.support.kineto import call, kernel, span

CASES = Path(__file__).with_name("cases")
US = 1000


@pytest.fixture
def only(summary):
    """The figures of a trace's one process."""

    def figures(path, *words):
        [process] = summary(CASES / path, *words)["processes"]
        return process

    return figures


def rows(process):
    return {row["name"]: row for row in process["rows"]}


def findings(answer):
    return {finding["kind"]: finding for finding in answer["findings"]}


def test_nobody_is_blamed_for_waiting_on_an_absent_rank(gputape, summary, written):
    answer = summary(CASES / "two-of-four-ranks")
    assert answer["slow_rank"] is None and "slow_rank" not in findings(answer)
    text = gputape("summary", CASES / "two-of-four-ranks").stdout
    assert "2 of the 4 ranks of group 0 are absent" in text


def test_a_pipelines_sends_are_no_evidence_of_a_slow_rank(summary):
    assert summary(CASES / "even-pipeline")["slow_rank"] is None


def test_an_empty_last_step_is_no_step(gputape, only):
    pair = (CASES / "empty-last-step" / name for name in ("before.json", "after.json"))
    change = json.loads(gputape("diff", *pair, "--fail-above", "10%", "--json", status=3).stdout)
    assert (change["a"]["step_ns"], change["b"]["step_ns"]) == (1000 * US, 3000 * US)
    assert change["a"]["gpu_ns"] == change["b"]["gpu_ns"] == 400 * US
    [steps] = only("empty-last-step/before.json")["steps"]
    assert (steps["count"], steps["median_ns"]) == (1, 1000 * US)


def test_kernels_of_other_libraries_are_communication(only, summary):
    deep_ep = only("expert-parallel.json")
    keys = ("communication_ns", "compute_ns", "exposed_communication_ns")
    assert [deep_ep[key] for key in keys] == [900 * US, 600 * US, 300 * US]
    vllm = summary(CASES / "custom-all-reduce")
    assert [process["communication_ns"] for process in vllm["processes"]] == [1050 * US, 150 * US]
    assert vllm["slow_rank"] == 1
    mixed = only("custom-collectives.json.gz")
    assert mixed["communication_ns"] == 700 * US
    assert "fused_add_rms_norm_kernel" in {row["short_name"] for row in mixed["rows"]}


def test_the_user_can_name_more_communication_kernels(only):
    process = only("expert-parallel.json", "--communication", "absent,gem")
    assert process["compute_ns"] == 0


def test_each_gpu_has_its_own_figures(gputape, only, written):
    process = only("two-gpus.json")
    assert [(gpu["device"], gpu["busy_ns"]) for gpu in process["gpus"]] == [
        (0, 1000 * US),
        (1, 1000 * US),
    ]
    assert gputape("summary", CASES / "two-gpus.json").stdout.count("busy 1.00 ms") == 2
    elsewhere = kernel(2, 10, 100, "ncclDevKernel_AllReduce") | {"pid": 1}
    elsewhere["args"] |= {"device": 1, "context": 2}
    assert only(written([kernel(1, 10, 100), elsewhere]))["overlap_ns"] == 0


def test_a_slow_data_loader_is_named(summary, only):
    finding = summary(CASES / "slow-data-loader.json")["findings"][0]
    assert finding["kind"] == "data_loader" and "enumerate(DataLoader)" in finding["text"]
    assert finding["cost_ns"] == 21_000 * US
    [row] = (r for r in only("slow-data-loader.json", "--by", "range")["rows"] if r["calls"])
    assert (row["calls"], row["cpu_ns"], row["count"]) == (4, 28_000 * US, 0)


def test_an_operator_within_itself_counts_once(only):
    assert (
        rows(only("operator-within-itself.json", "--by", "op"))["aten::copy_"]["cpu_ns"]
        == 1000 * US
    )


def test_an_impossible_duration_gets_a_warning(gputape):
    said = gputape("summary", CASES / "impossible-duration.json").stderr
    assert "warning: 1 kernel cannot have taken as long" in said and "add, 3.00 s" in said


def test_the_gpu_sets_the_pace_of_a_host_that_runs_ahead(gputape, only, summary, written):
    [steps] = only("host-runs-ahead.json")["steps"]
    assert (steps["median_ns"], steps["pace_median_ns"]) == (50 * US, 10_000 * US)
    text = gputape("summary", CASES / "host-runs-ahead.json").stdout
    assert "median 10.0 ms" in text and "50.0 us" in text
    # Every fourth step reads the loss, and so waits for those before it.
    events, time = [], 0
    for number in range(40):
        end = (number + 1) * 10_000 + 20 if number % 4 == 3 else time + 50
        events += [span("user_annotation", f"ProfilerStep#{number}", time, end - time)]
        events += [call(number + 1, time + 1), kernel(number + 1, number * 10_000 + 20 + 10, 9980)]
        time = end
    assert summary(written(events))["findings"] == []


@pytest.mark.parametrize("folder", ["two-cycles", "iteration-folders"])
def test_the_cycles_of_one_process_are_one_process(summary, folder):
    answer = summary(CASES / folder)
    assert [(p["rank"], p["steps"][0]["count"]) for p in answer["processes"]] == [(0, 2), (1, 2)]
    assert all(process["elapsed_ns"] == 2000 * US for process in answer["processes"])
    assert answer["slow_rank"] == 1


def test_other_profilers_dialects(gputape, only):
    jax = only("jax.trace.json")
    assert (rows(jax)["fusion_1"]["count"], jax["busy_ns"]) == (3, 600 * US)
    assert gputape("summary", CASES / "jax.trace.json").stderr == ""
    legacy = rows(only("legacy-array.json", "--by", "op"))["aten::mul"]
    assert (legacy["calls"], legacy["cpu_ns"]) == (3, 150 * US)
    xpu = rows(only("xpu.json", "--by", "op"))["aten::mm"]
    assert (xpu["count"], xpu["gpu_ns"]) == (2, 800 * US)


def test_no_value_is_invented(gputape):
    events = json.loads(gputape("convert", CASES / "rocm.json", "-o", "-").stdout)["traceEvents"]
    args = {e["name"]: e["args"] for e in events if e.get("cat") in ("kernel", "gpu_memcpy")}
    assert args.pop("with_shape")["warps per SM"] == 4.0
    assert [lacking.pop("graph node id") for lacking in args.values()] == [0, 0]  # It means none.
    assert [set(lacking) for lacking in args.values()] == [{"device", "stream", "correlation"}] * 2


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("quote-in-frame.json", "2 stray quotes"),
        ("quote-in-metadata.json", "2 stray quotes"),
        ("cut-short.json", "is cut short"),
        ("side-file", "details.json is JSON but no trace"),
        ("trace.txt", ""),
    ],
)
def test_what_is_whole_of_a_flawed_file_is_read(gputape, only, name, said):
    process = only(name)
    assert (rows(process)["gemm"]["count"], process["busy_ns"]) == (2, 800 * US)
    stderr = gputape("summary", CASES / name).stderr
    assert said in stderr and bool(said) == bool(stderr)


def test_quotes_before_commas_and_brackets(only, written):
    name = 'open("a", "b")["c"](1): <module>'
    path = written([span("cpu_op", "NAME", 1, 5), span("cpu_op", "next", 7, 5)])
    path.write_text(path.read_text().replace("NAME", name))
    assert set(rows(only(path, "--by", "op"))) == {name, "next"}


def test_a_document_for_each_stream(only):
    process = only("one-line-per-stream.json")
    assert (rows(process)["matmul_kernel"]["count"], process["busy_ns"]) == (2, 150 * US)


def test_merged_ranks_are_told_apart_and_so_are_our_own(gputape, summary):
    def figures(path):
        return [
            (p["rank"], p["busy_ns"], rows(p)["gemm"]["count"]) for p in summary(path)["processes"]
        ]

    gputape("convert", CASES / "merged-ranks.json", "-o", "ours.json.gz")
    assert (
        figures(CASES / "merged-ranks.json")
        == figures("ours.json.gz")
        == [(0, 800 * US, 2), (1, 800 * US, 2)]
    )


def test_standard_input(gputape):
    with (CASES / "stall-at-step-start.json.gz").open() as compressed:
        answer = json.loads(gputape("summary", "-", "--json", stdin=compressed).stdout)
    [process] = answer["processes"]
    assert (process["busy_ns"], process["elapsed_ns"]) == (20_000 * US, 1_000_000 * US)


def test_an_archive_is_refused_by_name(gputape):
    said = gputape("summary", CASES / "node.pt.trace.zip", status=1).stderr
    assert "is a zip archive; unpack it with unzip" in said


def test_blame_needs_evidence(summary, only, written):
    assert "blocking_sync" not in findings(summary(CASES / "d2d-is-no-sync.json.gz"))
    queued = only("one-stream-queued.json.gz")
    assert (queued["idle"]["other_stream_ns"], queued["idle"]["queued_ns"]) == (
        0,
        queued["idle_ns"],
    )
    early = only("launched-early-in-gap.json.gz")
    assert (early["idle"]["host_ns"], early["idle"]["queued_ns"]) == (
        40 * US,
        early["idle_ns"] - 40 * US,
    )
    wait = span(
        "cuda_sync", "Stream Wait Event", 11, 1, stream=7, context=1, device=0, correlation=2
    )
    events = [call(1, 0), kernel(1, 5, 100), call(2, 10, name="cudaStreamWaitEvent"), wait]
    assert (
        only(written([*events, call(3, 20), kernel(3, 505, 5)]))["idle"]["other_stream_ns"]
        == 400 * US
    )


def test_exposed_communication_names_the_kernel_with_most_of_it(summary):
    finding = findings(summary(CASES / "most-in-wrong-kernel.json.gz"))["exposed_communication"]
    assert "most in ncclDevKernel_AllGather" in finding["text"]


def test_shares_are_of_the_whole_step(gputape):
    assert "busy 20.0 ms (2.0%)" in gputape("summary", CASES / "stall-at-step-start.json.gz").stdout


def test_a_lasting_slowdown_is_named_with_what_changed(summary):
    [finding] = summary(CASES / "slowdown-from-step-100.json.gz")["findings"]
    assert (finding["kind"], finding["step"]) == ("slowdown", 100)
    assert "1.8 times" in finding["text"] and "gemm" in finding["text"]


def test_a_full_queue_and_module_loading_are_not_cuptis_overhead(only, written):
    names = ["Command Buffer Full", "Lazy Function Loading", "Buffer Flush"]
    events = [span("overhead", name, 100 * index, 10 + index) for index, name in enumerate(names)]
    process = only(written([kernel(1, 5, 5), *events]))
    keys = ("queue_full_ns", "module_loading_ns", "overhead_ns")
    assert [process[key] for key in keys] == [10 * US, 11 * US, 12 * US]


def test_a_long_cuda_call_is_not_the_users_code(only, summary, written):
    events = [call(1, 0), kernel(1, 5, 100)]
    events += [span("cpu_op", "aten::conv2d", 200, 9000), call(2, 2200, 7000), kernel(2, 9200, 100)]
    trace = written(events)
    idle = {
        (row["cause"], row["name"]): row["idle_ns"] for row in only(trace, "--by", "cause")["rows"]
    }
    assert idle["cuda_call", "cudaLaunchKernel"] == 7000 * US
    assert idle["host_code", "aten::conv2d"] == 2000 * US
    assert summary(trace)["findings"][0]["kind"] == "cuda_call"


def test_a_call_that_waits_for_work_from_before_the_trace_is_not_its_cause(only, written):
    events = [kernel(1, 5, 100), kernel(2, 5105, 100), call(3, 50, 5200, "cudaStreamSynchronize")]
    rows = only(written(events), "--by", "cause")["rows"]
    assert [(row["cause"], row["idle_ns"]) for row in rows] == [("unknown", 5000 * US)]


def test_ranges_that_differ_in_a_counter_share_a_row(only, written):
    names = [f"aten::mm, seq = {n}, op_id = {n}" for n in range(3)]
    names += [f"execute_context_{n}({n * 64})_generation_1(1)" for n in range(3)]
    names += [f"sample {n}" for n in range(200)] + ["layer 1", "layer 2"]
    events = [span("user_annotation", name, 10 * index, 5) for index, name in enumerate(names)]
    assert {
        name: row["calls"] for name, row in rows(only(written(events), "--by", "range")).items()
    } == {
        "aten::mm": 3,
        "execute_context_#(#)_generation_#(#)": 3,
        "sample #": 200,
        "layer 1": 1,
        "layer 2": 1,
    }


def test_short_names_are_distinct(only, written):
    names = [f"void scale<{kind}, {n}>(float*)" for kind in ("float", "int") for n in (1, 2)]
    process = only(written([kernel(n, 10 * n, 5, name) for n, name in enumerate(names)]))
    assert len({row["short_name"] for row in process["rows"]}) == 4


def test_evaluation_is_no_part_of_a_training_step(summary, written):
    events, time = [], 0
    for number in range(12):
        passes = [{}] * (20 if number == 6 else 0) + [{"Sequence number": number}]
        events.append(span("user_annotation", f"ProfilerStep#{number}", time, 100 * len(passes)))
        for args in passes:
            events += [span("cpu_op", "aten::linear", time, 100, **args)]
            events += [call(time + 1, time + 1), kernel(time + 1, time + 5, 95)]
            time += 100
    answer = summary(written(events))
    steps = {steps["label"]: steps for steps in answer["processes"][0]["steps"]}
    assert (steps[""]["count"], steps[""]["slowest_ns"]) == (12, 100 * US)
    assert (steps["evaluation"]["count"], steps["evaluation"]["total_ns"]) == (1, 2000 * US)
    assert answer["findings"] == []


def test_an_outlier_and_a_diff_say_what_differs(gputape, summary, written):
    slow = written(steps_of([1000] * 5 + [9000] + [1000] * 5), "slow")
    [detail] = findings(summary(slow))["outlier_steps"]["details"]
    assert detail.split() == ["step", "5", "+8.00", "ms", "gemm"]
    longer = written(steps_of([2000] * 5), "longer")
    assert "in B: +1.00 ms gemm" in gputape("diff", slow, longer).stdout


def test_info_reads_a_trace_too(gputape):
    [process] = traces.processes(gputape, CASES / "cut-short.json")
    assert (process["counts"]["kernel"], process["complete"]) == (2, False)
