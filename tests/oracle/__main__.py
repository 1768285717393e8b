"""`nox -s fuzz`: search with new seeds, and print a short story for each kind of violation."""

import argparse
import itertools
import random
import sys
import time
from collections import Counter
from pathlib import Path

from tests.oracle.search import search
from tests.oracle.stories import parse, replay, shortened


def main():
    parser = argparse.ArgumentParser(prog="nox -s fuzz --", description=__doc__)
    parser.add_argument("--minutes", type=float, default=5, help="how long to search (default: 5)")
    parser.add_argument("--seed", type=int, help="the first seed (default: a random one)")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="tell a saved story again")
    parser.add_argument(
        "--out", type=Path, default=Path("test-results/fuzz"), help="where stories are saved"
    )
    options = parser.parse_args()
    if options.replay:
        story = replay(*parse(options.replay.read_text()))
        print(story.account)
        return bool(story.violation)
    first_seed = random.randrange(10**9) if options.seed is None else options.seed
    return fuzz(first_seed, options.minutes, options.out)


def fuzz(first_seed, minutes, out):
    kinds, stories, commands = Counter(), 0, 0
    end = time.monotonic() + 60 * minutes
    for seed in itertools.count(first_seed):
        for story in search(seed):
            stories, commands = stories + 1, commands + story.team.commands
            if story.violation:
                kinds[story.violation.kind] += 1
                if kinds[story.violation.kind] == 1:
                    show(shortened(story), out / f"{seed}-{len(kinds)}.story")
        if time.monotonic() > end:
            break
    print(f"Seeds {first_seed} to {seed}: {stories:,} stories, with {commands:,} commands.")
    for kind, number in kinds.most_common():
        print(f"{number:>6} x {kind}")
    print("Some stories broke an invariant." if kinds else "No story broke an invariant.")
    return bool(kinds)


def show(story, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"# {story.violation}\n{story}\n")
    print(f"{story.account}\n\nTo see it again: nox -s fuzz -- --replay {path}\n", flush=True)


if __name__ == "__main__":
    sys.exit(main())
