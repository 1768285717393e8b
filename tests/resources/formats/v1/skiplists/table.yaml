version: 1
when: {platform: rocm}
entries:
  - {reason: inexact, expect: fail, error: not close, tests: test_a.py::test_fails}
  - {reason: hangs, when: {torch: ">=2.12"}, tests: test_a.py::T::test_skipped}
