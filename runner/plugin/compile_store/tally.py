"""The hits and misses of one run. Every process adds its lines to one file."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field
from pathlib import Path

from ..appending import append


@dataclass
class Totals:
    hits: int = 0
    misses: int = 0
    seconds_saved: float = 0.0
    notes: list[str] = field(default_factory=list)


class StoreTally:
    def __init__(self, run_folder: Path) -> None:
        self._path = run_folder / "tally"

    def hit(self, seconds: float) -> None:
        """`seconds` is what the compile took when it was stored."""
        self._add(f"hit {seconds:.3f}")

    def miss(self) -> None:
        self._add("miss")

    def note(self, text: str) -> None:
        self._add(f"note {text}")

    def totals(self) -> Totals:
        totals = Totals()
        text = self._path.read_text("utf-8", "replace") if self._path.exists() else ""
        for line in text.splitlines():
            kind, _, rest = line.partition(" ")
            if kind == "hit":
                totals.hits += 1
                with contextlib.suppress(ValueError):  # A full disk may have cut the line.
                    totals.seconds_saved += float(rest)
            elif kind == "miss":
                totals.misses += 1
            elif kind == "note" and rest not in totals.notes:
                totals.notes.append(rest)
        return totals

    def _add(self, line: str) -> None:
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab", buffering=0) as stream:
                append(stream, f"{line}\n".encode(errors="replace"))
