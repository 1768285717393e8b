version: 1
defaults: {timeout: 20m}
suites:
  quick: {files: test_a, env: {A: 1}}
