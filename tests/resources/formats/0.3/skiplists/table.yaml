version: 1
when: {platform: cpu}
entries:
  - reason: Wrong on purpose
    expect: fail
    error: [listed, another error]
    when: {blas: mkl, torch: ">=2.12"}
    unless: {os: windows}
    issue: https://example.com/1
    owner: kernels
    added: 2026-12-01
    tests: test_stored.py::test_b_listed
  - reason: Hangs
    tests: [test_stored.py::test_c_*]
  - reason: Comes and goes
    expect: flaky
    tests: test_stored.py::test_d_flaky
  - reason: No kernel
    expect: fail
    ops: [erf]
    dtypes: [float16]
    tests: test_green.py::test_*
