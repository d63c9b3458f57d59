"""The simulated GPU keeps CUDA's order of execution."""

from ctypes import byref, c_uint64, c_void_p
from itertools import pairwise

from tests.simulator.probe import EVENT, KERNEL, RESOURCE_DOMAIN, RUNTIME, SYNC, of_kind

SECOND = 10**9


def test_a_stream_runs_in_order_and_a_wait_returns_after_its_work(simulate):
    def act(probe):
        probe.start()
        client = probe.collect(KERNEL, RUNTIME)
        probe.spin(3_000_000, count=5)
        return probe.finish(client)

    *kernels, wait = simulate(act)
    assert [kernel["end"] - kernel["start"] for kernel in kernels] == [3_000_000] * 5
    assert all(earlier["end"] <= later["start"] for earlier, later in pairwise(kernels))
    assert kernels[-1]["end"] <= wait["end"]


def test_streams_overlap_unless_an_event_or_the_default_stream_orders_them(simulate):
    def act(probe, duration):
        probe.start()
        client = probe.collect(KERNEL, EVENT, SYNC)
        free, waiting = (probe.create("cudaStreamCreateWithFlags", 1) for _ in range(2))
        blocking = probe.create("cudaStreamCreate")
        event = probe.create("cudaEventCreate")
        probe.spin(duration)
        probe.call("cudaEventRecord", event, None)
        probe.call("cudaStreamWaitEvent", waiting, event, 0)
        for stream in (free, waiting, blocking):
            probe.spin(stream=stream)
        return probe.finish(client)

    records = simulate(act, 2 * SECOND)
    long, free, waiting, blocking = of_kind(records, KERNEL)
    assert free["end"] < long["end"] <= min(waiting["start"], blocking["start"])
    [recording], [wait, _] = of_kind(records, EVENT), of_kind(records, SYNC)
    assert (recording["stream"], wait["stream"]) == (long["stream"], waiting["stream"])
    assert recording["event"] == wait["event"]


def test_graph_nodes_share_the_launchs_id_and_are_renumbered(simulate):
    def act(probe):
        created, parents = [], {}

        def node_id(address):
            node = c_uint64()
            assert probe.cupti.cuptiGetGraphNodeId(c_void_p.from_address(address), byref(node)) == 0
            return node.value

        def note(_, cbid, data):
            graph = c_void_p.from_address(data + 16).value
            if cbid == 13:
                created.append(node_id(graph + 16))
            else:
                parents[node_id(graph + 16)] = node_id(graph + 24)

        probe.subscribe(note)
        for cbid in (13, 20):
            probe.cupti.cuptiEnableCallback(1, probe.subscriber, RESOURCE_DOMAIN, cbid)
        probe.start()
        client = probe.collect(KERNEL, RUNTIME)
        stream = probe.create("cudaStreamCreate")
        probe.call("cudaStreamBeginCapture", stream, 0)
        probe.spin(stream=stream, count=2)
        graph = c_void_p()
        probe.call("cudaStreamEndCapture", stream, byref(graph))
        clone = probe.create("cudaGraphClone", graph)
        executable = probe.create("cudaGraphInstantiate", clone, c_uint64(0))
        probe.call("cudaGraphLaunch", executable, stream)
        return probe.finish(client), created[:2], list(parents.items())

    records, captured, parents = simulate(act)
    first, second = kernels = of_kind(records, KERNEL)  # The captured launches left none.
    [launch] = (call for call in of_kind(records, RUNTIME) if call["cbid"] == 311)
    assert first["correlation"] == second["correlation"] == launch["correlation"]
    assert first["end"] <= second["start"]
    parents = dict(parents)
    assert [parents[parents[kernel["node"]]] for kernel in kernels] == captured
    assert not {kernel["node"] for kernel in kernels} & set(captured)
