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
    who = count(workers, "worker")
    if devices := max(info.worker_devices):
        who += f"{', each' if workers > 1 else ''} with {count(devices, 'device')}"
        who += "," if workers > 1 else ""
    file = _longest_of_last_worker(info.spans)
    own = [span for span in info.spans if span.file == file]
    helpers = len({span.worker for span in own})
    took = f"{duration(_covered(own))}{f' on {helpers} workers' if helpers > 1 else ''}"
    verb = "were" if workers > 1 else "was"
    return f"{who} {verb} {busy:.0%} busy; the run waited for {file} ({took})"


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
        seconds[span.file] += span.end - span.start if span.worker == last else 0
    return max(seconds, key=seconds.__getitem__)
