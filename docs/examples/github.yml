# Plan, run a matrix of shards, and merge them into one verdict.
# It assumes that this repository has a noxfile.py, a skiplists/ folder and a requirements.txt with
# torchgate in it, and that the GPU runners have torch installed and a checkout in /opt/pytorch.
# Name those runners with `runner:` in skiplists/suites.yaml. Without it, the tests go to
# ubuntu-latest, which has no GPU and no torch.
# These versions of the actions need a runner of version 2.327.1 or later.
name: PyTorch tests

on:
  schedule:
    - cron: "0 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  plan:
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@v6
      - run: pip install -r requirements.txt
      # Upstream's file of durations. Your own history does better: --history history.db
      - id: plan
        run: torchgate plan default distributed inductor --times ci/test-times.json
      - uses: actions/upload-artifact@v6
        with:
          name: plan
          path: plan.json
          overwrite: true

  test:
    needs: plan
    name: ${{ matrix.name }}
    # The suite's `runner` in suites.yaml.
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    env:
      PYTORCH_DIR: /opt/pytorch
      SUITE: ${{ matrix.suite }}
      SHARD: ${{ matrix.shard }}
      # Not the runner's home, where a pull request's job could write to the nightly's compile store.
      TORCHGATE_CACHE: ${{ github.workspace }}/.torchgate
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with:
          name: plan
      - run: pip install -r requirements.txt
      - uses: actions/cache/restore@v5
        id: store
        with:
          path: .torchgate/compile-store
          key: compile-store-${{ matrix.name }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: compile-store-${{ matrix.name }}-
      # Cancelling signals only the step's own process. With exec that is torchgate, which reports.
      - run: exec nox -s "$SUITE" -- --shard "$SHARD" --plan plan.json --deadline 5h30m
      # The store holds code that will run. So only the nightly saves it, and never a pull request.
      - uses: actions/cache/save@v5
        if: always() && github.event_name == 'schedule'
        with:
          path: .torchgate/compile-store
          key: ${{ steps.store.outputs.cache-primary-key }}
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: results-${{ matrix.name }}
          path: test-results
          overwrite: true

  verdict:
    needs: test
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v7
        with:
          name: plan
      # Not the `merged` artifact, which is still there after "Re-run failed jobs".
      - uses: actions/download-artifact@v7
        with:
          pattern: results-*
          path: artifacts
      - run: pip install -r requirements.txt
      - run: torchgate report artifacts --plan plan.json --out merged --html merged/report.html
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: merged
          path: merged
          overwrite: true
