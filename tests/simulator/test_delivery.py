"""Each awkward way in which CUPTI delivers records really happens."""

import ctypes
import signal
import threading
from ctypes import c_void_p

import pytest

from tests.simulator.probe import DEVICE, DRIVER, HOUR, KERNEL, OVERHEAD, of_kind


def test_a_kernel_comes_before_its_launch(simulate):
    def act(probe):
        probe.start()
        client = probe.collect(KERNEL, DRIVER)
        probe.spin()
        return probe.finish(client)

    kernel, launch = simulate(act)
    assert (kernel["kind"], launch["kind"]) == (KERNEL, DRIVER)
    assert kernel["correlation"] == launch["correlation"]
    assert launch["start"] < kernel["start"] < kernel["end"]


def test_shuffle_reorders_records_and_loses_none(simulate):
    def act(probe):
        probe.start()
        client = probe.collect(KERNEL, DRIVER)
        probe.spin(count=50)
        return [(record["correlation"], record["kind"]) for record in probe.finish(client)]

    plain, shuffled = simulate(act), simulate(act, SHUFFLE=1)
    assert shuffled != plain
    assert sorted(shuffled) == sorted(plain)


def test_an_unfinished_record_holds_back_its_buffer_until_a_forced_flush(simulate):
    def act(probe):
        probe.start()
        client = probe.collect(KERNEL, size=2 * 216)
        other = probe.create("cudaStreamCreateWithFlags", 1)
        probe.spin(stream=other)
        probe.spin(HOUR)
        probe.spin(stream=other, count=3)
        probe.spin()
        probe.call("cudaStreamSynchronize", other)
        probe.flush()
        after_plain = [buffer["number"] for buffer in client.buffers]
        probe.flush(forced=True)
        return after_plain, {buffer["number"]: buffer["records"] for buffer in client.buffers}

    after_plain, buffers = simulate(act)
    assert after_plain == [1]  # It overtakes the first.
    finished, running = buffers["0"]
    assert 0 < finished["start"] < finished["end"]
    assert (running["start"] > 0, running["end"]) == (True, 0)
    queued = buffers["2"][1]
    assert (queued["start"], queued["end"]) == (0, 0)


def test_disabling_strands_work_in_flight(simulate):
    def act(probe):
        probe.start()
        client = probe.collect(KERNEL)
        probe.spin(2 * 10**9)
        probe.cupti.cuptiActivityDisable(KERNEL)
        after_plain = probe.finish(client)
        probe.flush(forced=True)
        return after_plain, client.records

    after_plain, [kernel] = simulate(act)
    assert (after_plain, kernel["end"]) == ([], 0)


@pytest.mark.parametrize("on_caller", [0, 1])
def test_requests_come_on_the_launching_thread_and_completions_on_another(simulate, on_caller):
    def act(probe):
        probe.start()
        client = probe.collect(KERNEL)
        probe.spin()
        probe.finish(client)
        return threading.get_native_id(), client.requesting_threads, client.buffers[0]["thread"]

    main, requesting, completing = simulate(act, COMPLETE_ON_CALLER=on_caller)
    assert requesting == [main]
    assert (completing == main) == bool(on_caller)


def test_cupti_holds_its_lock_during_a_request_but_not_a_completion(simulate):
    def act(probe):
        blocked = []

        def call_from_another_thread(patience):
            thread = threading.Thread(target=probe.dropped)
            thread.start()
            thread.join(patience)
            blocked.append(thread.is_alive())

        probe.start()
        client = probe.collect(KERNEL)
        client.on_request = lambda: call_from_another_thread(0.2)
        client.on_complete = lambda: call_from_another_thread(None)
        probe.spin()
        probe.finish(client)
        return blocked

    assert simulate(act) == [True, False]


@pytest.mark.parametrize(
    ("release", "attribute", "buffers"), [("12.9", None, 1), ("12.9", 1, 4), ("13.0", None, 4)]
)
def test_each_thread_takes_a_buffer_on_13(simulate, release, attribute, buffers):
    def act(probe, attribute):
        probe.start()
        if attribute is not None:
            assert probe.set_attribute(9, attribute) == 0
        client = probe.collect(KERNEL)
        for _ in range(4):
            thread = threading.Thread(target=lambda: (probe.start(), probe.spin()))
            thread.start()
            thread.join()
        return len(probe.finish(client)), len(client.buffers)

    assert simulate(act, attribute, release=release) == [4, buffers]


def test_a_late_completion_comes_after_the_flush_has_returned(simulate):
    def act(probe):
        probe.start()
        client = probe.collect(KERNEL)
        returned, completed = threading.Event(), threading.Event()
        client.on_complete = lambda: (returned.wait(), completed.set())
        probe.spin()
        probe.finish(client)  # A flush that waited for the completion would never return.
        returned.set()
        completed.wait()
        return len(client.records)

    assert simulate(act, LATE_COMPLETION_MS=10) == 1


def test_a_buffer_can_come_back_empty(simulate):
    def act(probe):
        client = probe.collect(KERNEL)
        probe.flush()
        return [buffer["hex"] for buffer in client.buffers]

    assert simulate(act) == []
    assert simulate(act, EMPTY_BUFFERS=1) == [""]


def six_launches(probe):
    probe.start()
    client = probe.collect(KERNEL, DRIVER)
    probe.spin(count=6)
    return probe.finish(client)


def test_timestamps_can_be_zero(simulate):
    kernels = of_kind(simulate(six_launches, ZERO_TIMES_EVERY=3), KERNEL)
    assert [(k["start"], k["end"]) == (0, 0) for k in kernels] == [False, False, True] * 2


def test_skew_puts_a_kernel_before_its_launch(simulate):
    kernel, launch, *_ = simulate(six_launches, GPU_SKEW_NS=-HOUR)
    assert kernel["start"] < kernel["end"] < launch["start"]


def test_correlation_ids_wrap(simulate):
    kernels = of_kind(simulate(six_launches, FIRST_CORRELATION=2**32 - 3), KERNEL)
    assert [k["correlation"] for k in kernels] == [2**32 - 3, 2**32 - 2, 2**32 - 1, 1, 2, 3]


def decline(probe):
    probe.start()
    client = probe.collect(KERNEL)
    client.declining = True
    probe.spin(count=3)
    client.declining = False
    probe.spin()
    return len(probe.finish(client)), probe.dropped(), probe.dropped()


def test_declining_a_buffer_drops_records_and_the_count_resets(simulate):
    assert simulate(decline, release="12.9") == [1, 3, 0]


def test_declining_a_buffer_crashes_an_old_release(simulate):
    assert "declined" in simulate(decline, release="12.1", status=-signal.SIGABRT)


def test_cupti_can_drop_records_of_its_own_accord(simulate):
    def act(probe):
        probe.start()
        client = probe.collect(KERNEL)
        probe.spin(count=10)
        return len(probe.finish(client)), probe.dropped()

    assert simulate(act, DROP_EVERY=5) == [8, 2]


def test_a_broken_promise_of_zeroed_buffers_aborts(simulate):
    def act(probe, promised, fill):
        probe.start()
        assert probe.set_attribute(5, promised) == 0
        client = probe.collect(KERNEL, fill=fill)
        probe.spin()
        return len(probe.finish(client))

    assert simulate(act, 1, 0) == simulate(act, 0, 0xFF) == 1
    assert "not zeroed" in simulate(act, 1, 0xFF, status=-signal.SIGABRT)


@pytest.mark.parametrize(("scribble", "later"), [(0, "spin"), (1, "####")])
def test_names_can_end_with_the_completion_callback(simulate, scribble, later):
    def act(probe):
        probe.start()
        client = probe.collect(KERNEL)
        probe.spin()
        [kernel] = probe.finish(client)
        return kernel["name"], ctypes.string_at(kernel["name_at"]).decode()

    assert simulate(act, SCRIBBLE_NAMES=scribble) == ["spin", later]


def test_the_client_frees_overhead_data_and_on_13_device_names(simulate):
    def act(probe):
        client = probe.collect(DEVICE, OVERHEAD)
        probe.start()
        probe.spin(2 * 10**9)
        probe.spin()
        records = probe.finish(client)
        owned = [r["name_at"] for r in of_kind(records, DEVICE)]
        owned += [r["data_at"] for r in of_kind(records, OVERHEAD) if r["overhead"] == 6 << 16]
        for address in owned:
            ctypes.CDLL(None).free(c_void_p(address))  # Aborts on what malloc did not give.
        return owned

    assert len(set(simulate(act, QUEUE_DEPTH=1)) - {0}) == 3


def test_a_second_client_silently_gets_the_first_ones_buffer(simulate):
    def act(probe):
        probe.start()
        first = probe.collect(KERNEL)
        probe.spin()
        second = probe.collect()
        probe.spin()
        return len(probe.finish(second)), second.buffers[0]["number"], first.buffers

    assert simulate(act) == [2, None, []]
