"""Device masks: the environment variables that choose which devices a process sees."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass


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

    def __bool__(self) -> bool:
        return bool(self.own)

    def __iter__(self) -> Iterator[str]:
        return filter(None, (self.alternative, self.own))

    def untangled(self, variables: Mapping[str, str]) -> dict[str, str]:
        """The whole environment without the rivals, and with their choice of devices in `own`.

        Slurm copies one list into the outer mask and into each rival. Such a copy chooses nothing.
        """
        nothing = (None, "", variables.get(self.outer))
        choices = [variables[name] for name in self.rivals if variables.get(name) not in nothing]
        kept = {name: value for name, value in variables.items() if name not in self.rivals}
        return {self.own: choices[0], **kept} if choices else kept

    def pin(
        self, chosen: Sequence[int], visible: int, variables: Mapping[str, str]
    ) -> dict[str, str]:
        """The variable that shows only the `chosen` of the visible devices, inside any mask that
        `variables` has. Empty if there is no way to name them."""
        for name in self:
            # A mask can have a prefix, as in level_zero:2,3.
            backend, colon, mask = variables.get(name, "").rpartition(":")
            entries = [entry.strip() for entry in mask.split(",")]
            if len(entries) >= max(2, visible):
                return {name: backend + colon + ",".join(entries[index] for index in chosen)}
        return {self.own: ",".join(map(str, chosen))} if self.own and self.counts_from_zero else {}
