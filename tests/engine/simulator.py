"""Writes the log and the journals that run_test.py and the plugin would, with no process."""

import dataclasses
import itertools
import json
from collections import Counter

from runner.attempts.ledger import Ledger
from runner.drivers.launch import Hang, Launch, Supervision
from runner.model.codec import ENCODER
from runner.model.shortcuts import Shortcut
from runner.scheduling.pool import WorkerPool
from runner.scheduling.queue import Queue
from runner.scheduling.workers import make_workers
from runner.support.stop import Stop

# What a test does in its first attempt, and in later ones.
BEHAVIOURS = {
    "passes": ("pass", "pass"),
    "fails": ("fail", "fail"),
    "skips": ("skip", "skip"),
    "aborts": ("abort", "abort"),
    "exits": ("exit", "exit"),
    "quits": ("quit", "quit"),
    "kills_runner": ("kill", "kill"),
    "hangs": ("hang", "hang"),
    "fails_once": ("fail", "pass"),
    "aborts_once": ("abort", "pass"),
    "hangs_once": ("hang", "pass"),
    "fails_then_skips": ("fail", "skip"),
    "spoils": ("pass", "pass"),
    "fails_if_spoilt": ("pass", "pass"),
    "aborts_if_spoilt": ("pass", "pass"),
    "hangs_if_spoilt": ("pass", "pass"),
    "passes_if_spoilt": ("fail", "fail"),
}
# What it does instead in a process that has run a test that `spoils`.
_IF_SPOILT = {
    "fails_if_spoilt": "fail",
    "aborts_if_spoilt": "abort",
    "hangs_if_spoilt": "hang",
    "passes_if_spoilt": "pass",
}
_PARTS = {
    "pass": [],
    "fail": [{"kind": "failure", "message": "no"}],
    "skip": [{"kind": "skipped", "message": ""}],
}


class Simulator:
    """`behaviours` are by test id. Each number in `stops` interrupts the test with that number."""

    def __init__(self, job, folder, behaviours, stops=()):
        self.job, self.folder, self.behaviours, self.stops = job, folder, behaviours, set(stops)
        self.stop, self.results = Stop(), []
        self.attempts = Counter()
        self._launches, self._starts = itertools.count(1), itertools.count()

    def run_batch(self, worker, batch):
        launch = Launch(self.folder, next(self._launches))
        launch.folder.mkdir(parents=True)
        orders = {task.file: task.config for task in batch.tasks}
        launch.plugin_config.write_bytes(ENCODER.encode({"files": orders}))
        names = [file.removesuffix(".py") for file in batch.files]
        log = (
            "Name: tests to run (est\n"
            + "".join(f"    {n} 1/1\n" for n in names)
            + "Name: excluded\n"
        )
        hangs, status = {}, 0
        for task, name in zip(batch.tasks, names, strict=True):
            log += f"Running {name} 1/1 ... [now]\nExecuting []\n"
            events, end = self._process(task, len(log))
            lines = "".join(json.dumps({"time": 0, **event}) + "\n" for event in events)
            (launch.folder / f"{name}.jsonl").write_text(lines)
            if end in ("kill", "stop"):
                status = -9 if end == "kill" else None
                break
            if end == "hang":
                hangs[task.file] = Hang(events[-1]["test"], 1, (len(log), len(log)))
            if end in ("abort", "hang"):
                log += f"Got exit code -6\n{name} 1/1 failed! Received signal: SIGABRT\n"
        else:
            log += "Running test batch 'tests to run' cost 1 seconds\n"
        launch.log.write_text(log)
        supervision = Supervision(
            batch.files,
            worker.number,
            {},
            hangs,
            status,
            was_stopped=status is None,
            room=batch.room,
            warm=batch.is_warm,
        )
        result = self.job.driver.read(launch, supervision)
        self.results.append(result)
        return result

    def _process(self, task, offset):
        """The journal of one test process, and how that process ended."""
        tests = [test for test in self.behaviours if test.file == task.file]
        chosen = [t for t in tests if t not in task.config.settled.get("", ())]
        chosen = chosen if task.config.only is None else task.config.only.get("", ())
        chosen = [test for test in chosen if not self.job.expectations.skips(test)]
        opened = {"pid": 1, "file": task.file, "variant": "", "world_size": "", "offset": offset}
        opened["warm"] = Shortcut.WARM in task.shortcuts
        found = {"tests": tests, "total": len(tests), "chosen": len(chosen), "serial": []}
        found |= {"sites": {}, "parent": False, "xml": "", "idle": False}
        events = [{"event": "open", **opened}, {"event": "collected", **found}]
        is_spoilt = False
        for test in chosen:
            events.append({"event": "start", "test": test})
            if next(self._starts) in self.stops:
                self.stop.request("stopped")
                return events, "stop"
            behaviour = self.behaviours[test]
            deed = BEHAVIOURS[behaviour][self.attempts[test] > 0]
            deed = _IF_SPOILT.get(behaviour, deed) if is_spoilt else deed
            is_spoilt |= behaviour == "spoils"
            self.attempts[test] += test not in task.config.lead_in.get("", ())
            if deed not in _PARTS:
                return events + [{"event": "end"}] * (deed == "quit"), deed
            events.append({"event": "finish", "raw": test, "parts": _PARTS[deed], "offset": 0})
        return [*events, {"event": "end"}], "end"

    def run_to_the_end(self, jobs):
        """Run, and resume after each stop. Returns the last ledger."""
        while True:
            ledger, self.stop = Ledger(self.job), Stop()
            for result in self.results:
                ledger.absorb(dataclasses.replace(result, was_interrupted=True))
            workers = make_workers(self.job, jobs)
            queue = Queue(self.job, ledger, workers, self.stop)
            WorkerPool(queue, workers, self.run_batch, self.stop).run()
            if not self.stop.reason:
                return ledger
