version: 1
facts: {blas: [mkl, openblas]}
defaults: {timeout: 10m, max_recovered: 5}
suites:
  nightly: {files: [test_green, test_stored], shards: 2}
  ours: {root: ., pytest_flags: -ra}
