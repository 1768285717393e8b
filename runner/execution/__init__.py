"""Carrying out a job from start to end, anew, with `--resume` or with `--rerun`."""
