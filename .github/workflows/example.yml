name: Example

on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # `uses: ./` builds the image from its real base.
  actions:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        include:
          - {edit: gain, expected: commit success}
          - {edit: trade, expected: abstain failure}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Evaluate the example's skill and an edit of it
        working-directory: sage_action/demo/example
        env:
          EDIT: ${{ matrix.edit }}
        run: |
          mkdir "$GITHUB_WORKSPACE/before" "$GITHUB_WORKSPACE/after"
          SAGE_SKILL=skills/ticket-routing SAGE_RESULTS=$GITHUB_WORKSPACE/before python3 evals/run.py
          SAGE_SKILL=../edits/$EDIT.md SAGE_RESULTS=$GITHUB_WORKSPACE/after python3 evals/run.py
      - id: container
        uses: ./
        continue-on-error: true
        with:
          base-results: before
          head-results: after
          comment: false
      - id: host
        uses: ./host
        continue-on-error: true
        with:
          base-results: before
          head-results: after
          comment: false
      - name: Check both verdicts
        env:
          EXPECTED: ${{ matrix.expected }}
          CONTAINER: ${{ steps.container.outputs.verdict }} ${{ steps.container.outcome }}
          HOST: ${{ steps.host.outputs.verdict }} ${{ steps.host.outcome }}
        run: |
          echo "Expected: $EXPECTED. Container: $CONTAINER. Host: $HOST."
          test "$CONTAINER" = "$EXPECTED"
          test "$HOST" = "$EXPECTED"
