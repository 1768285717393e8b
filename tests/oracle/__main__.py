"""`nox -s fuzz`: search with new seeds, and print a short story for each kind of violation."""

import argparse
import itertools
import json
import os
import random
import signal
import sys
import time
from collections import Counter
from pathlib import Path

from tests.oracle.plots import tell
from tests.oracle.stories import parse, replay, shortened


def main():
    parser = argparse.ArgumentParser(prog="nox -s fuzz --", description=__doc__)
    parser.add_argument("--minutes", type=float, default=5, help="the CPU time (default: 5)")
    parser.add_argument("--seed", type=int, help="the first seed (default: a random one)")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="tell a saved story again")
    parser.add_argument(
        "--out", type=Path, default=Path("test-results/fuzz"), help="where stories are saved"
    )
    parser.add_argument(
        "--first", action="store_true", help="only say, as JSON, what the first violation is"
    )
    options = parser.parse_args()
    if options.replay:
        story = replay(*parse(options.replay.read_text()))
        print(story.account)
        return bool(story.violation)
    first_seed = random.randrange(10**9) if options.seed is None else options.seed
    stories = stories_from(first_seed, options.minutes)
    return find_first(stories) if options.first else fuzz(stories, options.out)


def stories_from(first_seed, minutes):
    """Each seed with its story, until the time is up, a signal arrives, or nox has gone."""
    signals, parent = [], os.getppid()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    end = time.process_time() + 60 * minutes
    for seed in itertools.count(first_seed):
        yield seed, tell(seed)
        if signals or os.getppid() != parent or time.process_time() > end:
            return


def fuzz(stories, out):
    kinds, seeds, commands = Counter(), [], 0
    for seed, story in stories:
        seeds.append(seed)
        commands += story.team.commands
        if story.violation:
            kinds[story.violation.kind] += 1
            if kinds[story.violation.kind] == 1:
                show(shortened(story), out / f"{seed}.story")
    print(f"Seeds {seeds[0]} to {seeds[-1]}: {len(seeds):,} stories, with {commands:,} commands.")
    for kind, number in kinds.most_common():
        print(f"{number:>6} x {kind}")
    print("Some stories broke an invariant." if kinds else "No story broke an invariant.")
    return bool(kinds)


def find_first(stories):
    seed, kind = next(
        ((n, story.violation.kind) for n, story in stories if story.violation), (0, "")
    )
    print(json.dumps({"seed": seed, "violation": kind, "seconds": time.process_time()}))
    return bool(kind)


def show(story, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"# {story.violation.kind}\n{story}\n")
    print(f"{story.account}\n\nTo see it again: nox -s fuzz -- --replay {path}\n", flush=True)


if __name__ == "__main__":
    sys.exit(main())
