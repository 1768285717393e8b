"""Version 1 of the counts, in which one number held the tests that ran and those skipped."""

from msgspec.structs import replace

from runner.model.counts import Count, Counts


def split_counts(counts: Counts, tonight: Counts) -> dict[str, Count]:
    """The counts, with the tests that the table skips `tonight` set apart from those that ran."""
    split = dict(counts)
    for file, now in tonight.items():
        old = counts.get(file)
        if old and not old.skipped and old.ran >= now.skipped:
            split[file] = replace(old, ran=old.ran - now.skipped, skipped=now.skipped)
    return split
