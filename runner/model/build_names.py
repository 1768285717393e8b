"""What people call a build, so that they can read "broke between llvm-a1 and llvm-b2"."""

from typing import NamedTuple

from msgspec import Struct

_LONGEST_LABEL = 100
_SHORT_COMMIT = 10


class BuildName(Struct, frozen=True, omit_defaults=True):
    label: str = ""
    """The team's own name for the build, from `--label`."""
    torch: str = ""
    """torch's version, with the commit that it was built from where torch tells it."""
    commit: str = ""
    """The commit of the checkout, which can move on while the installed torch stays the same."""

    def __str__(self) -> str:
        return self.label or self.torch


class Between(NamedTuple):
    """Two builds, by names that tell them apart."""

    before: str
    after: str

    def __str__(self) -> str:
        return f"between {self.before} and {self.after}"


def between(before: BuildName, after: BuildName) -> Between | None:
    """None if nothing that is known of the two builds differs."""
    candidates = [
        Between(str(before), str(after)),
        Between(before.torch, after.torch),
        Between(before.commit[:_SHORT_COMMIT], after.commit[:_SHORT_COMMIT]),
    ]
    for names in candidates:
        if names.before and names.after and names.before != names.after:
            return names
    return None


def are_other_labels(label: str, other: str) -> bool:
    """Two labels are two builds, whatever else is the same. No label contradicts none."""
    return bool(label and other) and label != other


def parse_label(text: str) -> str:
    label = text.strip()
    if len(label) > _LONGEST_LABEL or not label.isprintable():
        raise ValueError(f"a label is one line of at most {_LONGEST_LABEL} characters; shorten it")
    return label
