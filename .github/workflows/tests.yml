# The server's tests on each system. Those that need an editor or a model server are skipped; .ci/run has them.
name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    name: Test on ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    permissions:
      contents: read
    defaults:
      run:
        shell: bash
    steps:
      - name: Keep line breaks as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install the sandbox
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0 # Ubuntu denies bubblewrap its namespaces
      - name: Install Pacenote
        run: |
          pipx install uv
          uv venv --python 3.11
          uv pip install --editable '.[dev]'
      - name: Test
        run: |
          unset CI # or a test whose program is missing would fail
          uv run --no-project pytest -n auto -m "not alone" --ignore tests/editors
          uv run --no-project pytest -m alone --ignore tests/editors
