"""`nox -s mutants`: plant faults that can turn a verdict or an edit, and try the oracle on each."""

import argparse
import random
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.mutants.faults import draw_faults
from tests.mutants.trials import Bench
from tests.mutants.witness import CRASHES, NOTHING, TURNS

_CHECKOUT = Path(__file__).parents[2]
_SHARE_TO_CATCH = 0.8


def main():
    parser = argparse.ArgumentParser(prog="nox -s mutants --", description=__doc__)
    parser.add_argument("--seed", type=int, help="draws faults and stories (default: a random one)")
    parser.add_argument("--faults", type=int, default=30, help="how many to plant (default: 30)")
    parser.add_argument("--seconds", type=float, default=60, help="CPU time for each (default: 60)")
    parser.add_argument("--jobs", type=int, default=2, help="faults at a time (default: 2)")
    options = parser.parse_args()
    seed = random.randrange(10**9) if options.seed is None else options.seed
    with tempfile.TemporaryDirectory(prefix="mutants-") as folder:
        print(f"Seed {seed}. Recording what the sound code decides...", flush=True)
        bench = Bench(_CHECKOUT, Path(folder), options.jobs)
        trials = []
        for trial in try_faults(bench, seed, options.seconds, options.jobs):
            trials.append(trial)
            show(trial)
            if len(with_effect(trials, TURNS)) == options.faults:
                break
    return summarize(trials)


def try_faults(bench, seed, seconds, jobs):
    """The trials in the order in which their faults were drawn, however long each takes."""
    faults = draw_faults(bench.root, seed)
    with ThreadPoolExecutor(jobs) as pool:
        try:
            yield from pool.map(lambda fault: bench.try_fault(fault, seed, seconds), faults)
        finally:
            pool.shutdown(cancel_futures=True)


def with_effect(trials, effect):
    return [trial for trial in trials if trial.effect == effect]


def show(trial):
    if trial.effect == NOTHING:
        return
    outcome = f"caught in {trial.seconds:.0f} s" if trial.violation else "SURVIVED"
    print(f"{trial.fault}: {outcome}{' (it only crashes)' if trial.effect == CRASHES else ''}")
    print(f"    - {trial.before}\n    + {trial.after}")
    print(f"    {trial.violation or f'it matters in {trial.witness}'}", flush=True)


def summarize(trials):
    turning, crashing = with_effect(trials, TURNS), with_effect(trials, CRASHES)
    caught = [trial for trial in turning if trial.violation]
    crashes_caught = [trial for trial in crashing if trial.violation]
    print(f"\nOf {len(trials)} faults that were drawn:")
    print(f"{len(with_effect(trials, NOTHING)):>4} change no verdict or edit in any test")
    print(f"{len(crashing):>4} only crash, and the oracle catches {len(crashes_caught)}")
    print(f"{len(turning):>4} turn a verdict or an edit, and the oracle catches {len(caught)}")
    return int(len(caught) < _SHARE_TO_CATCH * len(turning))


if __name__ == "__main__":
    sys.exit(main())
