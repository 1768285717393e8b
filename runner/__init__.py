"""torchgate: PyTorch's test suite, judged against a table of known failures.

The public Python API is `runner.sessions.add_sessions` and `runner.cli.main`.
"""

__version__ = "0.4.0"
