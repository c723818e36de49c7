# On the label ai-tests, writes tests for up to three changed files, and offers them as a draft pull request.
name: Pacenote tests

on:
  pull_request:
    types: [labeled]

permissions: {}

concurrency:
  group: pacenote-tests-${{ github.event.pull_request.head.sha }}-${{ github.event.label.name }}
  cancel-in-progress: false

env:
  PACENOTE_SOURCE: ${{ vars.PACENOTE_SOURCE }}
  PACENOTE_CONFIG: ${{ github.workspace }}/.github/pacenote/config.toml

jobs:
  write:
    name: Write tests
    if: >-
      github.event.label.name == 'ai-tests' &&
      github.event.pull_request.head.repo.full_name == github.repository &&
      !startsWith(github.event.pull_request.head.ref, 'ai-fix/') &&
      !startsWith(github.event.pull_request.head.ref, 'ai-tests/')
    runs-on: ubuntu-24.04
    timeout-minutes: 100
    environment: pacenote # which holds MODEL_API_KEY
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - name: Install Pacenote and its sandbox
        run: |
          pipx install "pacenote[mutation] @ $PACENOTE_SOURCE"
          sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0 # Ubuntu denies bubblewrap its namespaces
      - name: Take the settings from the default branch
        env:
          DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        run: git worktree add --detach "$RUNNER_TEMP/base" "origin/$DEFAULT_BRANCH"
      - name: Install the project's dependencies # replace this with your own; the sandbox has no network
        run: python3 -m venv .venv && .venv/bin/pip install --editable . pytest
      - name: Write tests
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          PACENOTE_CONFIG: ${{ runner.temp }}/base/.github/pacenote/config.toml
          MODEL_API_KEY: ${{ secrets.MODEL_API_KEY }}
        run: |
          source=('src/*.py' ':!*/__init__.py') # replace this with your own
          mapfile -d '' files < <(git diff -z --name-only --diff-filter=AM "$BASE...HEAD" -- "${source[@]}")
          echo "Changed source files: ${#files[@]}"
          failed=0
          for number in "${!files[@]}"; do
            [ "$number" -lt 3 ] || break
            pacenote tests --out "$RUNNER_TEMP/out/$number" -- "${files[number]}" || failed=$((failed + 1))
          done
          [ "$failed" -lt "${#files[@]}" ] && [ "$failed" -lt 3 ] # unless there was no file, or every one failed
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with:
          name: tests
          path: ${{ runner.temp }}/out
          retention-days: 7

  publish:
    name: Open a draft pull request
    needs: write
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
          name: tests
          path: ${{ runner.temp }}/out
      - name: Publish
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: pacenote publish "$RUNNER_TEMP"/out/* --only tests
