"""The oracle: random stories of a team's nights, in which every answer is held against the truth.

world.py       A small PyTorch: files, tests and variants, and what each test does.
errors.py      The messages with which its tests fail.
deeds.py       What becomes of one attempt.
truth/         The invariants, which use no code of torchgate.
steps/         What can happen: a change of the world, or a real command whose answer is checked.
plots.py       Makes up the story of a seed.
author.py      Draws the choices of each step.
stories.py     Records steps, replays them, and shortens a story that breaks an invariant.
team.py        The state of one story.
workplace.py   The folder in which the real commands run, in this process.
simulator.py   Stands in for every process that torchgate starts.
process.py     One simulated test process.
clock.py       Simulated time, in which the workers take turns.
"""
