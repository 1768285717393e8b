"""The real queue, ledger and board on simulated devices, under a simulated clock."""

import dataclasses
import heapq
import itertools
import json
import random
from types import SimpleNamespace
from unittest import mock

from runner.attempts.ledger import Ledger
from runner.drivers.file_run import Collected, FileRun, LaunchResult
from runner.model.ids import ResultKey, TestId, file_name
from runner.model.plan import PlannedFile
from runner.model.records import Attempt, Outcome
from runner.plugin.board import Board
from runner.pytorch import sample
from runner.scheduling.pace import Pace, seconds_for_each
from runner.scheduling.queue import Queue
from runner.scheduling.shards import balance
from runner.scheduling.workers import make_workers
from runner.support.stop import Stop
from tests.bench.measure import Row
from tests.engine.jobs import Tree, make_job
from tests.support import GFX942

IMPORT_SECONDS, RUN_TEST_SECONDS, LOOK_SECONDS = 30, 5, 5
DEVICES, MACHINES, TARGET = 8, 8, 1.15
PASSED = Attempt(Outcome.PASSED)


def generated_times():
    """Seconds for each file, in the shape of a night on a GPU. Upstream runs test_torch.py and
    test_nn.py alone, so they cannot be shared."""
    numbers = random.Random(1)
    long_files = [11_500 * 0.7**rank for rank in range(7)]
    inductor = {f"test_{rank}.py": seconds for rank, seconds in enumerate(long_files)}
    default = [13_000 / (rank + 1) ** 0.75 for rank in range(20)]
    default += [numbers.lognormvariate(5, 1) for _ in range(150)]
    default += [numbers.uniform(0, 20) for _ in range(640)]
    numbers.shuffle(default)
    default = {f"test_{number}.py": seconds for number, seconds in enumerate(default)}
    return {
        "inductor": inductor | {"test_torch.py": 2400},
        "default": default | {"test_nn.py": 3300},
    }


def read_times(path):
    """The first job of a file like upstream's test-times.json. The distributed files that upstream
    runs on one device are renamed, or the suite would get a single worker."""
    suites = next(iter(json.loads(path.read_text()).values()))
    return {
        suite: {
            file_name(name.replace("distributed/", "distributed_")): seconds
            for name, seconds in suites[suite].items()
        }
        for suite in ("inductor", "default")
    }


class Machine:
    """One worker on each device. A batch is a generator that yields the seconds of each step."""

    def __init__(self, folder, pieces, seconds):
        """`pieces` are planned files, and `seconds` says how long each one really takes."""
        self._folder, self._now = folder, 0.0
        self._tests = {piece.file: _tests_of(piece.file, seconds[piece.file]) for piece in pieces}
        job = make_job(list(self._tests), facts=GFX942.updated({"devices": str(DEVICES)}))
        # The sample's tree tells which files are serial, and how large the real ones are.
        tree = Tree(sample.install().tree).having(list(self._tests))
        target = dataclasses.replace(job.target, known_checkout=tree)
        self._job = dataclasses.replace(job, target=target, files=pieces)
        self._running = {}

    def run(self):
        """Returns the seconds that the whole job takes."""
        clock = SimpleNamespace(monotonic=lambda: self._now)
        with (
            mock.patch("runner.scheduling.packer.time", clock),
            mock.patch("runner.scheduling.queue.time", clock),
        ):
            ledger, workers = Ledger(self._job), make_workers(self._job, None)
            self._run_workers(Queue(self._job, ledger, workers, Stop()), workers)
        tests = [record for record in ledger.records() if not record.id.is_file]
        assert len(tests) == sum(map(len, self._tests.values()))
        assert {len(record.attempts) for record in tests} == {1}
        return self._now

    def _run_workers(self, queue, idle):
        events, order, next_look = [], itertools.count(), 0.0
        while True:
            if idle and self._now >= next_look:
                next_look = self._now + LOOK_SECONDS
                self._look()
                for worker in list(idle):
                    if batch := queue.offer(worker):
                        idle.remove(worker)
                        heapq.heappush(events, (self._now, next(order), worker, self._run(batch)))
            if not events:
                return
            if idle and next_look < events[0][0]:
                self._now = next_look
                continue
            self._now, _, worker, steps = heapq.heappop(events)
            try:
                heapq.heappush(events, (self._now + next(steps), next(order), worker, steps))
            except StopIteration as end:
                queue.settle(worker, end.value)
                idle.append(worker)
                next_look = self._now

    def _look(self):
        for report in self._running.values():
            report()

    def _run(self, batch):
        yield RUN_TEST_SECONDS
        runs = []
        for task in sorted(batch.tasks, key=lambda task: task.file):
            yield IMPORT_SECONDS
            runs.append((yield from self._run_file(batch, task)))
        return LaunchResult(runs)

    def _run_file(self, batch, task):
        tests, config, starts = self._tests[task.file], task.config, []
        keys = list(tests)
        pace = Pace(
            start_seconds=RUN_TEST_SECONDS + IMPORT_SECONDS,
            total=len(keys),
            running="a test",
            is_on_board=bool(config.board),
        )
        round_ = batch.rounds[task.file]
        while config.joins and not round_.has_opened:
            if batch.came_too_late:
                return FileRun(task.file, has_joined=True)
            self._look()
            yield LOOK_SECONDS

        def report():
            each = seconds_for_each([*starts[-200:], self._now])
            done = max(len(starts) - 1, 0)
            batch.set_pace(task.file, dataclasses.replace(pace, done=done, seconds_for_each=each))

        self._running[batch] = report
        results = {key: [] for key in keys}
        board = Board(self._folder / task.file, [key.id for key in keys], joins=config.joins)
        for (index, _), _ in itertools.pairwise(itertools.chain(board, [None])):  # one ahead
            starts.append(self._now)
            yield tests[keys[index]]
            results[keys[index]].append(PASSED)
        del self._running[batch]
        ended = dataclasses.replace(pace, done=len(starts), found_no_more=True, is_over=True)
        batch.set_pace(task.file, ended)
        return FileRun(
            task.file,
            tests=results,
            own=PASSED,
            collections=[Collected("", len(keys))],
            board=config.board,
            has_joined=config.joins,
        )


def _tests_of(file, seconds):
    """A test for every three seconds. Times are uneven, and neighbours resemble each other."""
    numbers, weights = random.Random(file), []
    while len(weights) < (number := max(round(seconds / 3), 1)):
        of_class = numbers.lognormvariate(0, 1)
        weights += [of_class * numbers.lognormvariate(0, 1) for _ in range(50)]
    scale = seconds / sum(weights[:number])
    return {ResultKey(TestId(f"{file}::test_{n}")): weights[n] * scale for n in range(number)}


def scheduler(folder, repeat, times=None):
    for suite, seconds in (read_times(times) if times else generated_times()).items():
        work = sum(seconds.values()) + IMPORT_SECONDS * len(seconds)
        took = Machine(folder, [PlannedFile(file) for file in seconds], seconds).run()
        yield _row(f"{suite}, {DEVICES} devices, no known times", took, work / DEVICES, TARGET)
        shards = balance(list(seconds), seconds, MACHINES)
        took = max(
            Machine(folder, pieces, {piece.file: piece.seconds for piece in pieces}).run()
            for pieces in shards
        )
        devices = MACHINES * DEVICES
        yield _row(
            f"{suite}, {devices} devices over {MACHINES} planned shards", took, work / devices
        )


def _row(work, took, least, target=None):
    return Row(
        work,
        f"{took / 60:.0f} min",
        f"work / workers: {least / 60:.0f} min",
        f"{took / least:.2f}",
        f"{target:.2f}" if target else "",
        not target or took / least <= target,
    )
