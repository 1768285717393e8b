"""How test files are launched, and how the outcome of a launch is read.

Start with `driver`. A `Driver` knows one program: `run_test` has PyTorch's `run_test.py`, and
`plain_pytest` has pytest. It builds the command line, and finds each file's section in the `log`.

`launch` names the files that a launch leaves behind, and a `transcript` follows them as they grow.
Once the launch has ended, `reader` and `file_reader` turn them into one `FileRun` for each test
file. That record is all that the scheduler sees.
"""
