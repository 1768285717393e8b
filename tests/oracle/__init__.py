"""The oracle: random stories of a team's nights, in which every verdict is held against the truth.

world.py       The truth: files, tests and variants, and what each test does.
truth/         The invariants, which use no code of torchgate.
steps/         What can happen: a change of the world, or a real command whose answer is checked.
rules.py       The state machine, which draws the steps of each night.
search.py      Runs the state machine with a seed.
stories.py     Records steps, replays them, and shortens a story that breaks an invariant.
team.py        The state of one story.
workplace.py   The folder in which the real commands run, in this process.
simulator.py   Stands in for every process that torchgate starts.
process.py     One simulated test process.
clock.py       Simulated time, in which the workers take turns.
"""
