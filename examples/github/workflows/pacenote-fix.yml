# When the workflow named CI fails on a branch of this repository, offers a fix as a draft pull request.
name: Pacenote fix

on:
  # The branch's code runs only if it is not from a fork, and only in the job that has no write token.
  workflow_run: # zizmor: ignore[dangerous-triggers]
    workflows: [CI]
    types: [completed]

permissions: {}

concurrency:
  group: pacenote-fix-${{ github.event.workflow_run.head_sha }}
  cancel-in-progress: false

env:
  PACENOTE_SOURCE: ${{ vars.PACENOTE_SOURCE }}
  PACENOTE_CONFIG: ${{ github.workspace }}/.github/pacenote/config.toml

jobs:
  fix:
    name: Find a fix
    if: >-
      github.event.workflow_run.conclusion == 'failure' &&
      github.event.workflow_run.head_repository.full_name == github.repository &&
      !startsWith(github.event.workflow_run.head_branch, 'ai-fix/') &&
      !startsWith(github.event.workflow_run.head_branch, 'ai-tests/')
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    environment: pacenote # which holds MODEL_API_KEY
    permissions:
      contents: read
      actions: read # the failed run's log
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.workflow_run.head_sha }}
          fetch-depth: 0
          persist-credentials: false
      - name: Install Pacenote and its sandbox
        run: |
          pipx install "pacenote @ $PACENOTE_SOURCE"
          sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0 # Ubuntu denies bubblewrap its namespaces
      - name: Take the settings from the default branch
        env:
          DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        run: git worktree add --detach "$RUNNER_TEMP/base" "origin/$DEFAULT_BRANCH"
      - name: Install the project's dependencies # replace this with your own; the sandbox has no network
        run: python3 -m venv .venv && .venv/bin/pip install --editable . pytest
      - name: Fix
        env:
          RUN: ${{ github.event.workflow_run.id }}
          PACENOTE_CONFIG: ${{ runner.temp }}/base/.github/pacenote/config.toml
          GITHUB_TOKEN: ${{ github.token }}
          MODEL_API_KEY: ${{ secrets.MODEL_API_KEY }}
        run: pacenote fix --verify ".venv/bin/python -m pytest -q" --run "$RUN" --out "$RUNNER_TEMP/out"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with:
          name: fix
          path: ${{ runner.temp }}/out
          retention-days: 7

  publish:
    name: Open a draft pull request
    needs: fix
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write # the new branch
      pull-requests: write # the draft
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }} # the patch is never checked out, or run
          fetch-depth: 0
          persist-credentials: false
      - name: Install Pacenote
        run: pipx install "pacenote @ $PACENOTE_SOURCE"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: fix
          path: ${{ runner.temp }}/out
      - name: Publish
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: pacenote publish "$RUNNER_TEMP/out" --only fix
