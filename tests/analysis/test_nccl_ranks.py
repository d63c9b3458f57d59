"""Slow ranks and hangs in jobs that call NCCL with no PyTorch. Their waits are acted out."""

import dataclasses
import json
from pathlib import Path

import pytest

from tests.support.nccl_ranges import Ranks

# A GPU would go on spinning after a hang, and may not be two.
pytestmark = pytest.mark.simulator

HOUR = 3600 * 10**9
LONG, SHORT = 10_000_000, 100_000


@pytest.fixture
def ranks(tape):
    return Ranks.on(tape)


def all_reduce(communicator, nanoseconds=SHORT):
    return f"AllReduce {communicator} 64 {nanoseconds}"


def matching(ranks):
    found = ranks.answer("summary")
    return found["collectives"]["matched"], found["collectives"]["by_order"], found["slow_rank"]


def test_collectives_are_matched_within_their_communicator(ranks):
    """Ranks 0 and 2 share one, and 1 and 3 another that is busier."""
    ranks.run(
        5 * [all_reduce(1)],
        20 * [all_reduce(2, LONG)],
        5 * [all_reduce(1)],
        20 * [all_reduce(2, SHORT)],
    )
    assert matching(ranks) == (25, False, 3)


def test_an_exported_trace_is_matched_as_its_recording_is(ranks, gputape, summary):
    ranks.run(20 * [all_reduce(1, LONG)], 20 * [all_reduce(1, SHORT)])
    gputape("convert", "run", "--per-rank", "-o", "traces")
    found = summary("traces")
    assert found["collectives"] == {
        "matched": 20,
        "by_order": False,
        "unknown_groups": [],
        "groups_with_absent_ranks": [],
    }
    assert found["processes"][0]["waiting_ns"] == pytest.approx(20 * (LONG - SHORT), rel=0.01)


def test_windows_that_open_apart_are_matched_where_they_overlap(ranks):
    def orders(unrecorded, nanoseconds):
        calls = 20 * [all_reduce(1, nanoseconds)]
        return [*calls[:unrecorded], "sync", "start", *calls[unrecorded:]]

    ranks.with_variables(GPUTAPE_CAPTURE_RANGE="cuda-profiler").run(
        orders(2, SHORT), orders(5, LONG)
    )
    assert matching(ranks) == (15, False, 0)


def test_ranks_that_number_different_collectives_alike_are_not_matched(ranks):
    ranks.run(5 * [all_reduce(1)], 5 * [f"AllGather 1 64 {LONG}"])
    assert ranks.answer("summary")["collectives"]["unknown_groups"] == ["0x1"]
    assert matching(ranks) == (0, False, None)


def test_nccl_before_2_25_is_matched_by_order(ranks):
    ranks.run(20 * [all_reduce(0, LONG)], 20 * [all_reduce(0, SHORT)])
    assert matching(ranks) == (20, True, 1)


def graph_orders(nanoseconds, replays):
    graph = ("capture", all_reduce(1, nanoseconds), "captured")
    return [all_reduce(1), *graph, *replays * ["replay"], all_reduce(1)]


@pytest.mark.parametrize("replays", [20, 17], ids=["alike", "one ends early"])
def test_replays_are_matched_among_eager_collectives(ranks, replays):
    ranks.run(graph_orders(LONG, 20), graph_orders(SHORT, replays))
    assert matching(ranks) == (2 + replays, True, 1)


def test_replays_in_unequal_windows_are_unknown(ranks):
    paused = ranks.with_variables(GPUTAPE_CAPTURE_RANGE="cuda-profiler")
    paused.run(["start", *graph_orders(LONG, 20)], ["start", *graph_orders(SHORT, 17)])
    found = ranks.answer("summary")["collectives"]
    assert (found["matched"], found["unknown_groups"]) == (2, ["graph replays of 0x1"])


@pytest.mark.parametrize("tells_of_ranks", [True, False])
def test_a_process_with_two_gpus_counts_by_the_one_that_came_last(ranks, tells_of_ranks):
    def orders(first_rank, second_gpu):
        made = [f"init 1 4 {first_rank}", f"init 1 4 {first_rank + 1}"] if tells_of_ranks else []
        both = ["group", "device 0", all_reduce(1, LONG), "device 1", all_reduce(1, second_gpu)]
        return [*made, *20 * [*both, "end"], "sync", "device 0"]

    ranks.run(orders(0, LONG), orders(2, SHORT))
    assert matching(ranks) == (20, True, 1)


def verdict(ranks, stuck, finished):
    with ranks.hung(stuck, finished) as answer:
        [collective] = answer["collectives"]
        return collective


@pytest.mark.parametrize("before", [0, 2], ids=["its first", "a later one"])
def test_the_absent_rank_is_named_by_its_rank_in_the_job(ranks, before):
    """Rank 3 is the communicator's rank 0, and ranks 0 and 2 are not in it."""
    earlier = before * [all_reduce(7)]
    found = verdict(
        ranks,
        {1: ["init 7 2 1", *earlier, all_reduce(7, HOUR)]},
        {0: [all_reduce(8)], 2: [all_reduce(8)], 3: ["init 7 2 0", *earlier]},
    )
    assert (found["waiting"], found["missing"], found["number"]) == ([1], [3], before + 1)
    assert f"rank 3 did not enter AllReduce #{before + 1} of communicator 0x7" in found["text"]


def test_a_rank_whose_recording_has_stopped_is_not_blamed(ranks):
    assert verdict(ranks, {0: ["init 7 2 0", STUCK]}, {1: ["init 7 2 1"]})["missing"] == [1]
    [absent] = [process for process in ranks.tape.processes() if process["rank"] == 1]
    # The disk was too full for its last facts, so only `gputape run` could say why it stopped.
    [segment] = Path(absent["folder"]).glob("*.tape")
    whole = segment.read_bytes()
    segment.write_bytes(whole[: whole.rindex(b"\x89TPB")])
    segment.with_name("exit-status").write_text("signal 9\nthe disk is full")
    [collective] = json.loads(ranks.tape.gputape("hang", "run", "--json").stdout)["collectives"]
    assert collective["missing"] is None


def test_a_process_with_no_rank_is_named_by_its_pid(ranks):
    unranked = dataclasses.replace(ranks, has_ranks=False)
    found = verdict(unranked, {0: ["init 7 2 0", all_reduce(7, HOUR)]}, {1: ["init 7 2 1"]})
    [absent] = [p for p in ranks.tape.processes() if not p["losses"]]
    assert [process["pid"] for process in found["missing_without_rank"]] == [absent["pid"]]


STUCK = all_reduce(7, HOUR)


@pytest.mark.parametrize(
    ("stuck", "other", "reason"),
    [
        (["init 7 3 0", STUCK], ["init 7 3 1", all_reduce(7)], "1 of its 3 ranks is unrecorded"),
        ([STUCK], [all_reduce(7)], "the size of the group is not recorded"),
        (
            ["init 7 2 0", all_reduce(7), "group", f"Recv 7 8 {HOUR} 1", "end"],
            ["init 7 2 1", all_reduce(7)],
            "sends and receives are not matched",
        ),
        (
            ["init 7 2 0", STUCK],
            ["init 7 2 1", "group", all_reduce(7), all_reduce(8), "end"],
            "does not show all that rank 1 launched",
        ),
        (
            ["init 7 2 0", "capture", STUCK, all_reduce(8), "captured", "replay"],
            ["init 7 2 1"],
            "may be of more than one group",
        ),
        (
            [STUCK],
            [all_reduce(7), "sync", "device 1", all_reduce(7)],
            "one process communicates on several GPUs",
        ),
    ],
    ids=["unrecorded", "no size", "receive", "mixed group", "mixed graph", "two GPUs"],
)
def test_without_evidence_who_is_missing_is_unknown(ranks, stuck, other, reason):
    found = verdict(ranks, {0: stuck}, {1: other})
    assert (found["waiting"], found["missing"]) == ([0], None)
    assert reason in found["text"]


@pytest.mark.parametrize("is_split", [False, True])
def test_every_rank_has_launched_only_if_all_are_accounted_for(ranks, is_split):
    def made(rank):
        return [f"init 6 2 {rank}", f"split 7 6 2 {rank}"] if is_split else [f"init 7 2 {rank}"]

    found = verdict(ranks, {0: [*made(0), STUCK]}, {1: [*made(1), all_reduce(7)]})
    assert found["missing"] == []
    assert "every rank has launched" in found["text"]


def test_the_rank_that_did_not_replay_a_graph_is_named(ranks):
    def orders(rank):
        return [f"init 7 2 {rank}", all_reduce(7), "capture", STUCK, "captured"]

    found = verdict(ranks, {0: [*orders(0), "replay"]}, {1: orders(1)})
    assert (found["group"], found["number"], found["missing"]) == ("0x7", 1, [1])
