"""Device masks: the environment variables that choose which devices a process sees."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

NO_DEVICE = "-1"
"""CUDA and HIP read a list only as far as its first invalid index. An empty value would not do,
since Windows and some versions of HIP take it for no mask at all."""


@dataclass(frozen=True)
class Masks:
    """The masks of one platform."""

    own: str = ""
    """The mask that torchgate sets, unless the user has listed devices in `alternative`."""
    alternative: str = ""
    outer: str = ""
    """A mask that is applied first, so that `own` counts within it. torchgate leaves it as it
    is."""
    rivals: tuple[str, ...] = ()
    """Other names for `own`, on which torch and the driver disagree."""
    counts_from_zero: bool = True
    """False where the entries are physical ids, which only the user's own mask can reveal."""
    hiding_all: Mapping[str, str] = field(default_factory=dict)
    """The variables under which a process sees no device, where the vendor documents a way."""

    def __bool__(self) -> bool:
        return bool(self.own)

    def __iter__(self) -> Iterator[str]:
        return filter(None, (self.alternative, self.own))

    def untangled(self, variables: Mapping[str, str]) -> dict[str, str]:
        """The whole environment without the rivals, and with their choice of devices in `own`.

        Slurm copies one list into the outer mask and into each rival. Such a copy chooses nothing.
        """
        kept = {name: value for name, value in variables.items() if name not in self.rivals}
        for name in self.rivals:
            if variables.get(name) not in (None, variables.get(self.outer)):
                kept.setdefault(self.own, variables[name] or NO_DEVICE)
        return kept

    def pin(
        self, chosen: Sequence[int], visible: int, variables: Mapping[str, str]
    ) -> dict[str, str]:
        """The variable that shows only the `chosen` of the visible devices, inside any mask that
        `variables` has. Empty if there is no way to name them."""
        for name in self:
            if _names_devices(variables.get(name, "")):
                narrowed = _narrowed(variables[name], chosen, visible)
                return {name: narrowed} if narrowed else {}
        if self.own and self.counts_from_zero:
            return {self.own: ",".join(map(str, chosen))}
        return {}


def _names_devices(mask: str) -> bool:
    """Whether a mask names devices or their parts. `level_zero:gpu` names only a kind."""
    return re.search(r"[\d.-]", mask) is not None


def _narrowed(mask: str, chosen: Sequence[int], visible: int) -> str:
    """A mask with only its chosen entries. Empty unless each visible device has one entry.

    A mask can have a prefix, as in `level_zero:2,3`. oneAPI also allows wildcards, several terms
    and exclusions, and then only its runtime knows which device an index stands for.
    """
    backend, colon, listed = mask.rpartition(":")
    entries = [entry.strip() for entry in listed.split(",")]
    if re.search("[;!]", mask) or "*" in listed or len(entries) < visible:
        return ""
    return backend + colon + ",".join(entries[index] for index in chosen)
