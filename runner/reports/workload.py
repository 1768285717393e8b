"""How well a run used its workers, in one line."""

import math
from collections import defaultdict
from collections.abc import Sequence

from runner.model.runs import RunInfo, Span
from runner.support.text import count, duration


def workload(info: RunInfo) -> str:
    """Such as `8 workers, each with 1 device, were 96% busy; the run waited for a.py (3 h)`."""
    length = _covered(info.spans)
    if not (length and info.worker_devices):
        return ""
    # A run that was resumed with fewer workers has the spans of the others too.
    workers = max(len(info.worker_devices), *(span.worker for span in info.spans))
    busy = sum(span.end - span.start for span in info.spans) / (workers * length)
    who = _workers_were(workers, devices=max(info.worker_devices))
    file = _longest_of_last_worker(info.spans)
    took = _time_taken([span for span in info.spans if span.file == file])
    return f"{who} {busy:.0%} busy; the run waited for {file} ({took})"


def _workers_were(workers: int, devices: int) -> str:
    if workers == 1:
        return f"1 worker with {count(devices, 'device')} was" if devices else "1 worker was"
    if devices:
        return f"{workers:,} workers, each with {count(devices, 'device')}, were"
    return f"{workers:,} workers were"


def _time_taken(spans: Sequence[Span]) -> str:
    """Such as `3 h`, or `40 min on 4 workers`."""
    time = duration(_covered(spans))
    workers = len({span.worker for span in spans})
    return f"{time} on {workers} workers" if workers > 1 else time


def _covered(spans: Sequence[Span]) -> float:
    """The seconds during which at least one of the spans was under way."""
    seconds, reached = 0.0, -math.inf
    for span in sorted(spans, key=lambda span: span.start):
        seconds += max(0, span.end - max(span.start, reached))
        reached = max(reached, span.end)
    return seconds


def _longest_of_last_worker(spans: Sequence[Span]) -> str:
    """The file that took the most time of the worker that ended last."""
    last = max(spans, key=lambda span: span.end).worker
    seconds: defaultdict[str, float] = defaultdict(float)
    for span in spans:
        if span.worker == last:
            seconds[span.file] += span.end - span.start
    return max(seconds, key=lambda file: seconds[file])
