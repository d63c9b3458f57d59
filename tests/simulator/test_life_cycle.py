"""Starting, subscribing, choosing what to record, and failing."""

import ctypes
import os
import threading
from ctypes import byref, c_int, c_size_t, c_uint32, c_void_p

import pytest

from tests.simulator.probe import (
    CONTEXT,
    DEVICE,
    DRIVER,
    HOUR,
    INTERNAL_LAUNCH,
    KERNEL,
    RESOURCE_DOMAIN,
    RUNTIME,
    RUNTIME_DOMAIN,
    STATE_DOMAIN,
    SYNC,
    of_kind,
)


def test_there_is_room_for_one_subscriber(simulate):
    def act(probe):
        results = [probe.subscribe(), probe.subscribe()]
        return [*results, probe.cupti.cuptiUnsubscribe(probe.subscriber), probe.subscribe()]

    assert simulate(act) == [0, 39, 0, 0]
    assert simulate(act, OTHER_SUBSCRIBER=1) == [39, 39, 1, 39]


@pytest.mark.parametrize(("release", "refusal"), [("12.9", 15), ("13.0", 999)])
def test_no_device_or_an_old_driver_fails_as_the_real_stack_does(simulate, release, refusal):
    def act(probe):
        version = c_int()
        probe.call("cuDriverGetVersion", byref(version))
        return probe.subscribe(), probe.runtime.cudaGetDeviceCount(byref(c_int())), version.value

    assert simulate(act, release=release, DEVICES=0)[:2] == [refusal, 100]
    assert simulate(act, release=release, DRIVER_VERSION=11080) == [refusal, 35, 11080]


def test_a_fatal_error_is_announced_and_ends_the_recording(simulate):
    def act(probe):
        notices = []
        probe.subscribe(lambda domain, cbid, _: notices.append((domain, cbid)))
        enabled = probe.cupti.cuptiEnableDomain(1, probe.subscriber, STATE_DOMAIN)
        probe.start()
        client = probe.collect(KERNEL)
        probe.spin(count=5)
        return enabled, notices, len(client.records), probe.cupti.cuptiActivityEnable(KERNEL)

    assert simulate(act, FATAL_AFTER=3) == [0, [[STATE_DOMAIN, 1]], 3, 15]
    assert simulate(act, FATAL_AFTER=3, release="12.1") == [1, [], 3, 15]


def test_in_a_forked_child_cuda_fails_and_a_flush_hangs(simulate):
    def act(probe):
        import select

        probe.start()
        probe.collect(KERNEL)
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            os.write(writer, bytes([probe.runtime.cudaDeviceSynchronize()]))
            probe.cupti.cuptiActivityFlushAll(0)
            os._exit(0)
        os.close(writer)
        result = os.read(reader, 1)[0]
        ended = bool(select.select([reader], [], [], 0.3)[0])
        os.kill(child, 9)
        return result, ended

    assert simulate(act) == [3, False]


def test_thread_ids_are_pthread_ids_unless_asked(simulate):
    def act(probe):
        probe.start()
        client = probe.collect(DRIVER)
        probe.spin()
        probe.cupti.cuptiSetThreadIdType(1)
        probe.spin()
        threads = [record["thread"] for record in probe.finish(client)]
        return threads, [threading.get_ident() & 0xFFFFFFFF, threading.get_native_id()]

    recorded, expected = simulate(act)
    assert recorded == expected


def test_a_nested_driver_call_shares_the_runtime_calls_id(simulate):
    def act(probe):
        probe.start()
        return probe.finish(probe.collect(RUNTIME, DRIVER))

    assert [record["kind"] for record in simulate(act)] == [RUNTIME]
    inner, outer = simulate(act, NESTED_DRIVER_RECORDS=1)
    assert (inner["kind"], outer["kind"]) == (DRIVER, RUNTIME)
    assert inner["correlation"] == outer["correlation"]
    assert outer["start"] <= inner["start"] <= inner["end"] <= outer["end"]


def test_a_launch_can_have_no_public_call(simulate):
    def act(probe):
        probe.start()
        client = probe.collect(KERNEL, DRIVER, INTERNAL_LAUNCH)
        probe.spin(count=2)
        return [(record["kind"], record["correlation"]) for record in probe.finish(client)]

    records = simulate(act, INTERNAL_LAUNCH_EVERY=2)
    assert records == [[KERNEL, 1], [DRIVER, 1], [KERNEL, 2], [INTERNAL_LAUNCH, 2]]


def test_enabling_the_kind_overrides_the_choice_of_calls(simulate):
    def act(probe):
        def traced_calls():
            client.buffers.clear()
            probe.call("cudaGetDevice", byref(c_int()))
            return [record["cbid"] for record in probe.finish(client)]

        probe.start()
        client = probe.collect()
        probe.cupti.cuptiActivityEnableRuntimeApi(165, 1)
        chosen = traced_calls()
        probe.cupti.cuptiActivityEnable(RUNTIME)
        every = traced_calls()
        probe.cupti.cuptiActivityEnableRuntimeApi(165, 0)
        return chosen, every, traced_calls()

    assert simulate(act) == [[165], [17, 165], [17]]


@pytest.mark.parametrize(
    ("release", "silence", "records"), [("12.1", False, 1), ("13.0", False, 2), ("13.0", True, 1)]
)
def test_queries_leave_sync_records(simulate, release, silence, records):
    def act(probe, silence):
        probe.start()
        client = probe.collect(SYNC)
        if silence:
            probe.cupti.cuptiActivityEnableAllSyncRecords(0)
        assert probe.runtime.cudaStreamQuery(None) == 0
        probe.spin(HOUR)
        assert probe.runtime.cudaStreamQuery(None) == 600
        probe.flush()
        return len(client.records)

    assert simulate(act, silence, release=release) == records


def test_a_late_start_sees_devices_and_contexts_only_by_a_dump(simulate):
    def act(probe):
        probe.start()
        client = probe.collect(DEVICE, CONTEXT)
        before = probe.finish(client)
        for kind in (DEVICE, CONTEXT):
            probe.cupti.cuptiActivityEnableAndDump(kind)
        return before, probe.finish(client)

    before, after = simulate(act, DEVICES=3)
    assert before == []
    assert [device["id"] for device in of_kind(after, DEVICE)] == [0, 1, 2]
    assert [context["context"] for context in of_kind(after, CONTEXT)] == [1]


def test_a_reset_destroys_the_context_and_the_next_has_a_new_id(simulate):
    def act(probe):
        seen = []

        def note(_, cbid, data):
            context = c_uint32()
            probe.cupti.cuptiGetContextId(c_void_p.from_address(data), byref(context))
            seen.append((cbid, context.value))

        probe.subscribe(note)
        for cbid in (1, 2):
            probe.cupti.cuptiEnableCallback(1, probe.subscriber, RESOURCE_DOMAIN, cbid)
        memory = probe.create("cudaMalloc", c_size_t(8))
        probe.call("cudaDeviceReset")
        return probe.runtime.cudaFree(memory), seen

    assert simulate(act) == [1, [[1, 1], [2, 1], [1, 2]]]


def test_api_callbacks_follow_a_switch_made_on_another_thread(simulate):
    def act(probe):
        seen = []

        def note(_, cbid, data):
            name = ctypes.c_char_p.from_address(data + 8).value.decode()
            seen.append((name, c_int.from_address(data).value))

        probe.subscribe(note)
        for on in (1, 0):
            switch = (on, probe.subscriber, RUNTIME_DOMAIN, 171)
            thread = threading.Thread(target=probe.cupti.cuptiEnableCallback, args=switch)
            thread.start()
            thread.join()
            probe.call("cudaProfilerStart")
            probe.call("cudaProfilerStop")
        return seen

    assert simulate(act) == [["cudaProfilerStart", 0], ["cudaProfilerStart", 1]]


def test_a_switch_that_is_no_integer_stops_the_program(simulate):
    def act(probe):
        probe.start()

    assert "CUDASIM_DEVICES must be an integer" in simulate(act, DEVICES="two", status=-6)
