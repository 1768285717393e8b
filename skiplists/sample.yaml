# yaml-language-server: $schema=../runner/table/schema.json
#
# Failures observed on the sample: conda-forge's PyTorch 2.8.0 for the CPU, with NumPy 2.4.
version: 1
when: {platform: cpu, os: linux, torch: 2.8.0, python: "3.11"}
entries:
  - reason: NumPy 2.4 no longer takes its bool for an integer
    expect: fail
    error: "'numpy.bool' object cannot be interpreted as an integer"
    added: 2026-12-25
    tests:
      - test_numpy_interop.py::TestNumPyInteropCPU::test_ctor_with_numpy_scalar_ctor_cpu

  # These can never pass here, so there is nothing to watch.
  - reason: It reads a part of the wheel or the source tree that the conda package lacks
    expect: skip
    added: 2026-12-25
    tests:
      - test_license.py::TestLicense::test_distinfo_license
      - test_namedtuple_return_api.py::TestNamedTupleAPI::test_native_functions_yaml

  - reason: The package does not ship PyTorch's C++ test libraries
    expect: fail
    error: cannot open shared object file
    added: 2026-12-25
    tests:
      - test_weak.py # at import
      - test_jit.py::TestBackends::test_errors
      - test_jit.py::TestBackends::test_execution
      - test_jit.py::TestBackends::test_save_load
      - test_jit.py::TestBackendsWithCompiler::test_errors
      - test_jit.py::TestBackendsWithCompiler::test_execution

  - reason: It needs the solver PuLP, which the sample lacks
    expect: fail
    error: Please install pulp
    added: 2026-12-25
    tests:
      - distributed/_tools/test_sac_ilp.py # at import

  - reason: Inductor takes the size [1] and torch.Size([1]) to differ
    expect: fail
    error: Tensor sizes mismatch
    when: {suite: inductor}
    added: 2026-12-25
    tests:
      - test_comparison_utils.py::TestComparisonUtils::test_all_equal_no_assert

  - reason: It expects the store's address to read localhost, which depends on the network set-up
    expect: flaky
    added: 2026-12-25
    tests:
      - distributed/test_store.py::TCPStoreTest::test_repr
      - distributed/test_store.py::LibUvTCPStoreTest::test_repr
