"""What is under test: the checkout, the interpreter, its devices, and the suites.

Start with `target`. A `Target` brings together:

- a `tree` of test files: PyTorch's `checkout`, or a team's own root. `fetch` gets a checkout from a
  git URL, and `sample` installs a CPU build that ships with one.
- an `interpreter`. It runs `inspect_torch`, whose answers `machine` turns into facts. `platforms`
  says how each kind of accelerator differs.
- the tests' `environment`, by the groups of variables in `switches`.

`suites` has the built-in suites, `suites_yaml` reads a team's changes to them, and `suite_files`
says which files a suite has. `preflight` finds errors in the set-up before anything runs.
"""
