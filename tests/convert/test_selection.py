"""--time and --split, and what else makes a large recording bearable."""

import os
import pty
import subprocess
from collections import Counter

import pytest

from tests.support import kineto
from tests.support.traces import Trace, convert, end

pytestmark = pytest.mark.simulator


def identities(trace, keep=lambda event: True):
    work = filter(keep, trace.slices("kernel", "cuda_runtime"))
    return Counter((e["name"], e["ts"], e["dur"], e["args"]["correlation"]) for e in work)


def test_time_gives_exactly_what_overlaps_the_window(long_recording, gputape):
    recording = long_recording(20_000)
    whole = convert(gputape, recording)
    for text, start, stop in [
        ("300ms:350ms", 300e3, 350e3),
        (":200ms", 0, 200e3),
        ("0.9s:", 9e5, 1e9),
    ]:
        part = convert(gputape, recording, "--time", text)
        expected = identities(whole, lambda e, a=start, b=stop: e["ts"] < b and end(e) > a)
        assert identities(part) == expected
        assert len(part.launches()) >= len(part.slices("kernel")) - 1 > 100
    last = convert(gputape, recording, "--time=-10ms:").slices("kernel")
    assert 50 < len(last) < 200
    assert last[-1] == whole.slices("kernel")[-1]


def test_time_does_not_read_distant_blocks(imported, gputape):
    seconds = range(0, 100_000_000, 1000)
    recording = imported([kineto.call(n + 1, time) for n, time in enumerate(seconds)])
    (segment,) = recording.glob("*/*.tape")
    data = bytearray(segment.read_bytes())
    data[len(data) // 4] ^= 0xFF
    segment.write_bytes(data)
    assert "cannot be read" in convert(gputape, recording).warnings
    late = convert(gputape, recording, "--time", "90s:91s")
    assert len(late.slices()) == 1000
    assert "warning" not in late.warnings


def test_a_range_that_spans_the_window_is_in_it(imported, gputape):
    calls = [kineto.call(n + 1, n * 1000 + 1) for n in range(100_000)]
    recording = imported([*calls, kineto.span("user_annotation", "epoch", 0, 1e8)])
    assert convert(gputape, recording, "--time", "20s:21s").names("user_annotation") == {"epoch": 1}


def test_steps_hold_their_own_work_however_far_the_gpu_lags(imported, gputape):
    """Each step launches a graph of two kernels, which the GPU runs 100 s later."""
    events = []
    for step in range(80_000):
        time = 100 + step * 5000
        events += [kineto.span("user_annotation", f"ProfilerStep#{step}", time, 5000)]
        events += [kineto.call(step + 1, time + 1, name="cudaGraphLaunch")]
        if step >= 20_000:
            events += [kineto.kernel(step - 19_999, time + part, 5) for part in (10, 20)]
    chosen = convert(gputape, imported(events), "--steps", "35000:35002")
    steps = Counter(kernel["args"].get("step") for kernel in chosen.slices("kernel"))
    assert steps == {35_000: 2, 35_001: 2}


def test_files_left_from_another_conversion_are_pointed_out(imported, gputape):
    calls = [kineto.call(n + 1, n * 10 + 1) for n in range(2000)]
    two, one = imported(calls, calls), imported(calls)
    for options, cause in (
        (("--per-rank", "-o", "ranks"), "1 trace from before"),
        (("--split", "50KB", "-o", "part.json"), "left from another conversion"),
    ):
        assert "warning" not in gputape("convert", two, *options).stderr
        assert cause in gputape("convert", one, *options).stderr


def test_ranks_that_are_made_up_are_said_to_be(imported, gputape):
    two = imported([kineto.call(1, 1)], [kineto.call(1, 1)])
    assert "no rank, and is numbered 1" in gputape("convert", two, "--per-rank", "-o", "x").stderr


def test_an_output_that_is_a_link_is_written_through(imported, gputape, tmp_path):
    recording = imported([kineto.call(1, 1)])
    (tmp_path / "latest.json").symlink_to("first.json")
    (tmp_path / "stdout.json").symlink_to("/proc/self/fd/1")
    gputape("convert", recording, "-o", "latest.json")
    with (tmp_path / "second.json").open("w") as output:
        gputape("convert", recording, "-o", "stdout.json", stdout=output)
    for link, target in (("latest.json", "first.json"), ("stdout.json", "second.json")):
        assert (tmp_path / link).is_symlink()
        assert len(Trace(tmp_path / target).slices()) == 1


@pytest.mark.parametrize("extension", [".json", ".json.gz"])
def test_split_parts_open_alone_and_add_up(extension, long_recording, gputape, tmp_path):
    recording = long_recording(10_000)
    said = gputape("convert", recording, "-o", f"part{extension}", "--split", "500KB").stderr
    parts = [Trace(path) for path in sorted(tmp_path.glob(f"part-*{extension}"))]
    assert len(parts) > 3
    assert f"part-001{extension} to part-{len(parts):03}{extension}" in said
    whole = convert(gputape, recording)
    assert sum(map(identities, parts), Counter()) == identities(whole)
    for part in parts:
        assert part.path.stat().st_size <= 500_000
        assert list(part.faults()) == []
        assert {(e["pid"], e["tid"]) for e in part.slices()} <= part.metadata("thread_name").keys()
    cut = len(whole.launches()) - sum(len(part.launches()) for part in parts)
    assert cut < len(parts)
    assert cut == 0 or f"{cut} arrow" in said


def test_split_parts_open_in_perfetto(long_recording, perfetto, gputape, tmp_path):
    gputape("convert", long_recording(4000), "-o", "part.pftrace", "--split", "250KB")
    named = "select count(*) from slice where category = 'kernel' and dur > 0"
    errors = "select name from stats where value > 0 and severity != 'info'"
    answers = [perfetto.query(part, named, errors) for part in tmp_path.glob("part-*.pftrace")]
    assert len(answers) > 1
    assert sum(count for [(count,)], _ in answers) == 2000
    assert not any(errors for _, errors in answers)


def test_large_json_points_to_the_options_and_shows_progress(long_recording, build, bare):
    command = (build.gputape, "convert", long_recording(600_000, options=()), "-o", "-")
    plain = bare.run(*command, stdout=subprocess.DEVNULL).stderr
    assert plain.count("--time A:B") == plain.count("--split") == 1
    assert "\r" not in plain

    # A reader that stalls makes the conversion last long enough for the bar to appear.
    terminal, its_end = pty.openpty()
    with bare.start(
        "sh", "-c", '"$@" | (sleep 1; cat >/dev/null)', "-", *command, stderr=its_end
    ) as job:
        assert job.wait(timeout=120) == 0
    assert b"%" in os.read(terminal, 65536)
    os.close(terminal)
    os.close(its_end)
