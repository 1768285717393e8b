"""One `Report` of some runs: their findings, problems and notes, and the verdict."""
