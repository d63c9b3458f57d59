"""Training loops as Kineto events, with times in µs."""

from tests.support.kineto import call, kernel, span


def steps_of(durations, names=("gemm",), labels=None):
    """Each step launches its kernels at once, and they fill all but 2 µs of it."""
    events, time = [], 100
    for number, duration in enumerate(durations):
        label = {"label": labels[number]} if labels and labels[number] else {}
        events.append(span("user_annotation", f"ProfilerStep#{number}", time, duration, **label))
        share = (duration - 2) / len(names)
        for index, name in enumerate(names):
            correlation = number * 100 + index + 1
            events.append(span("cpu_op", f"aten::{name}", time + index * 0.1, 0.08))
            events += [
                call(correlation, time + index * 0.1, 0.05),
                kernel(correlation, time + 2 + index * share, share, name),
            ]
        time += duration
    return events
