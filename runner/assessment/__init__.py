"""One `Report` of some runs: their findings, problems and notes, and the verdict.

Start with `report.assess`, which takes the steps in order. `hindsight` compares each night with the
night before it, `findings` groups the results that need attention, and `notes` has what changes no
verdict. `joining` makes one report of those of several suites.
"""
