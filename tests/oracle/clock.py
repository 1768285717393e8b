"""Simulated time, in which the workers' threads take turns, so that a story always goes one way."""

import heapq
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

_IDLE_SECONDS = 5


class Clock:
    """Only one worker runs at a time. When it sleeps, the worker that is due first goes on."""

    def __init__(self):
        self.now = 1_800_000_000.0
        self._alarms = []
        self._order = itertools.count()

    def read(self):
        self.now += 0.001
        return self.now

    def sleep(self, seconds):
        alarm = self.set_alarm(seconds)
        self.wake_next()
        alarm.acquire()

    def set_alarm(self, seconds):
        alarm = threading.Semaphore(0)
        heapq.heappush(self._alarms, (self.now + seconds, next(self._order), alarm))
        return alarm

    def wake_next(self):
        if self._alarms:
            due, _, alarm = heapq.heappop(self._alarms)
            self.now = max(self.now, due)
            alarm.release()


class TurnTakingPool(ThreadPoolExecutor):
    """The first worker starts once all workers have been submitted."""

    def __init__(self, clock, workers):
        super().__init__(workers)
        self._clock, self._still_to_come = clock, workers

    def submit(self, function, *arguments):
        future = super().submit(self._work, self._clock.set_alarm(0), function, arguments)
        self._still_to_come -= 1
        if not self._still_to_come:
            self._clock.wake_next()
        return future

    def _work(self, alarm, function, arguments):
        alarm.acquire()
        try:
            return function(*arguments)
        finally:
            self._clock.wake_next()


class TurnTakingCondition:
    """The queue's condition needs no lock here, and an idle worker looks again after a while."""

    def __init__(self, clock):
        self._clock = clock

    def __enter__(self):
        pass

    def __exit__(self, *exception):
        pass

    def wait(self, seconds):
        self._clock.sleep(_IDLE_SECONDS)

    def notify_all(self):
        pass
